"""The matrices as the kernels want them: padded, aligned, and with room for each thread's own rows."""

from typing import NamedTuple

import numpy as np

from w2v_cli.config.settings import Settings
from w2v_cli.files.machine import require_memory
from w2v_cli.kernels.plan import EVERY_WORD, SAMPLED, TREE_PATH, Plan
from w2v_cli.kernels.random import alias_table
from w2v_cli.kernels.state import Network, aligned_zeros
from w2v_cli.model.attributes import AttributeLists
from w2v_cli.model.features import Composition
from w2v_cli.model.huffman import huffman_tree, path_table
from w2v_cli.model.subwords import CharacterNgrams
from w2v_cli.model.vocabulary import RaggedLists, Vocabulary
from w2v_cli.training.kernel_choice import choose_plan, chunk_tokens
from w2v_cli.training.repeatable.parts import Parts

MAX_HOT_ROWS = 256
# A word's rows are copied for each thread only if it is trained this often, so that it settles although merging
# slows it.
HOT_OCCURRENCES = 2500
# Threads that each correct the same error would overshoot if their changes were simply added. So a merge lets through
# only this many threads' worth.
MERGED_CHANGES = 1.4


class Rows(NamedTuple):
    """How many rows of each kind a run trains. The output rows of hierarchical softmax are a tree's inner nodes."""

    inputs: int
    outputs: int
    features: int


class Matrices:
    """Hogwild's memory: one block, in which each word's input row is followed by its output row.

    Each matrix has `height` rows, of which `shared` belong to the words and the rest to single threads. The rows of
    any features come after both.
    """

    def __init__(self, plan: Plan, rows: Rows, private: int) -> None:
        self.shared = max(rows.inputs, rows.outputs)
        self.height = self.shared + private
        paired = 2 * self.height
        size = (
            f"{rows.inputs:,} words and {rows.features:,} rows for n-grams or attributes"
            if rows.features
            else f"{rows.inputs:,} words"
        )
        flags = "--dim or --buckets" if rows.features else "--dim"
        require_memory(
            4 * (paired + rows.features) * plan.stride,
            f"a model of {size} by {plan.dim:,} dimensions",
            f"lower {flags}, or shrink the vocabulary with --min-count or --max-vocab",
        )
        self.flat = aligned_zeros((paired + rows.features) * plan.stride)
        self.output_start = plan.stride
        self.all_rows = self.flat.reshape(-1, plan.stride)
        self.inputs, self.outputs = self.all_rows[:paired].reshape(self.height, 2, plan.stride).swapaxes(0, 1)
        self.features = self.all_rows[paired:, : plan.dim]
        self.all_rates = np.ones(paired + rows.features, np.float32)
        self.rates = self.all_rates[:paired].reshape(self.height, 2).T  # Row 0 is for inputs, and row 1 for outputs.
        self.feature_rates = self.all_rates[paired:]
        self.biases = np.zeros(self.height, np.float32)
        self.self_offsets = np.zeros(self.height, np.float32)


class SeparateMatrices(Matrices):
    """The repeatable scheduler's memory: this process's input rows, its output rows, and room for borrowed ones."""

    def __init__(self, plan: Plan, words: int, parts: Parts) -> None:
        self.shared = parts.held
        self.height = parts.held + parts.borrowed_room * len(parts.own)
        model = f"a model of {words:,} words by {plan.dim:,} dimensions"
        require_memory(
            4 * (self.shared + self.height) * plan.stride,
            f"this share of {model}" if parts.distributed else model,
            "lower --dim, shrink the vocabulary with --min-count or --max-vocab, or use more machines with --mpi",
        )
        self.flat = aligned_zeros((self.shared + self.height) * plan.stride)
        self.output_start = self.shared * plan.stride
        self.all_rows = self.flat.reshape(-1, plan.stride)
        self.inputs, self.outputs, self.features = np.split(self.all_rows, [self.shared, len(self.all_rows)])
        self.all_rates = np.ones(2 * self.height, np.float32)
        self.rates = self.all_rates.reshape(-1, 2).T
        self.biases = np.zeros(self.height * plan.bias_gap, np.float32)
        self.self_offsets = np.zeros(words, np.float32)


class Weights:
    """Everything that a kernel trains, with views of it for the code that initialises and saves a model.

    The views are `inputs`, `outputs` and `bias_column`. The last holds bias - log Q, so that the kernel's scores need
    no further correction.
    """

    def __init__(
        self,
        settings: Settings,
        vocabulary: Vocabulary,
        log_noise: np.ndarray,
        threads: int,
        counts: np.ndarray | None = None,
        row_rates: bool = False,
        parts: Parts | None = None,
        attributes: AttributeLists | None = None,
    ) -> None:
        """An update passes the `counts` of the words in its new text. Rates have an effect only with `row_rates`."""
        traits = settings.traits
        size = len(vocabulary)
        self.threads = threads
        self.parts = parts
        self.paths = path_table(huffman_tree(vocabulary.counts)) if traits.tree else np.zeros((0, 1), np.int32)
        self.depth = self.paths.shape[1] - 1
        self.plan = choose_plan(settings, row_rates, self.depth)
        scheme = CharacterNgrams.of(settings)
        self.composition = Composition(scheme, vocabulary.packed) if scheme else None
        self.attributes = attributes
        features = len(self.composition.keys) if self.composition else 0
        if attributes:  # Like a word, each has an input row and then an output row.
            features = 2 * len(attributes.names)
        self.rows = Rows(size, size - 1 if traits.tree else size, features)
        self.log_q = log_noise + np.log(settings.negative) if traits.subtracts_log_q else np.zeros(size)

        self.merge_share = min(1, MERGED_CHANGES / threads)
        self.hot = 0  # This many of the commonest words have a copy of their rows for each thread.
        if threads > 1 and not parts and not self.plan.gathers:
            kept = (vocabulary.counts if counts is None else counts) * vocabulary.keep_probabilities(settings.sample)
            is_hot = kept[:MAX_HOT_ROWS] * settings.epochs * self.merge_share >= HOT_OCCURRENCES
            self.hot = int(np.argmin(np.append(is_hot, False)))
        composed_rows = min(size, chunk_tokens(settings, threads) + 2 * settings.reach) if self.composition else 0
        self.private_rows = self.hot + composed_rows  # Each thread has this many.

        if parts:
            self.matrices: Matrices = SeparateMatrices(self.plan, size, parts)
        else:
            self.matrices = Matrices(self.plan, self.rows, threads * self.private_rows)
        # A model's two matrices have one shape, so the outputs of a tree end in a row of zeros.
        shared = self.matrices.shared
        self.inputs = self.matrices.inputs[:shared, : settings.dim]
        self.outputs = self.matrices.outputs[:shared, : settings.dim]
        self.bias_column = self.matrices.biases[:: self.plan.bias_gap][:shared]
        if settings.effective_self_noise:
            with_self_noise = np.logaddexp(self.log_q, np.log(settings.effective_self_noise))
            self.matrices.self_offsets[:size] = self.log_q - with_self_noise
        self.frozen = np.zeros(size, bool)
        self.trained = np.zeros(size, bool)
        self.squares = np.zeros(len(self.matrices.all_rates) if self.plan.adagrad else 0, np.float32)
        noise = np.exp(log_noise)
        if attributes and counts is not None:  # An item that nobody has had says nothing as a negative.
            noise[(counts == 0) & (vocabulary.counts == 1)] = 0
            noise /= noise.sum()
        self.network = self._network(settings, noise)

    def _network(self, settings: Settings, noise: np.ndarray) -> Network:
        plan = self.plan
        matrices = self.matrices
        column_counts = {SAMPLED: settings.negative, EVERY_WORD: self.rows.outputs, TREE_PATH: plan.batch}
        draws = 1 if plan.softmax or plan.columns == EVERY_WORD else settings.negative
        components = RaggedLists(np.zeros(0, np.int64), np.zeros(0, np.int32))
        if self.composition:
            components = _component_rows(self.composition, 2 * matrices.height)
        component_weights = np.zeros(0, np.float32)
        if plan.gathers:
            components, component_weights = _gathered_rows(self.rows.inputs, self.attributes, 2 * matrices.height)
        return Network(
            weights=matrices.flat,
            outputs=matrices.flat[matrices.output_start :],
            output_start=matrices.output_start,
            rates=matrices.all_rates,
            biases=matrices.biases,
            self_offsets=matrices.self_offsets,
            self_noise=settings.effective_self_noise,
            trained=self.trained.view(np.uint8),
            alias=alias_table(noise) if plan.columns == SAMPLED else np.zeros(0, np.uint64),
            alias_size=len(noise),
            word_count=self.rows.inputs,
            paths=self.paths.reshape(-1),
            path_capacity=self.paths.shape[1],
            column_count=column_counts[plan.columns],
            column_load=1.0 if plan.tree else draws * float(np.sqrt(np.square(noise).sum())),
            component_starts=components.starts,
            components=components.members,
            threads=self.threads,
            component_weights=component_weights,
            squares=self.squares,
            context_decay=settings.context_decay if settings.models_history or settings.filters_contexts else 1.0,
            dropout=settings.dropout,
            weight_decay=settings.weight_decay,
            hot=self.hot,
        )

    @property
    def attribute_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """The input rows and the output rows of the attributes."""
        return self.matrices.features[0::2], self.matrices.features[1::2]

    def set_rates(self, inputs: np.ndarray, outputs: np.ndarray) -> None:
        """Set each row's factor on the learning rate. The frozen rows must be known by now."""
        self.put(self.matrices.rates[0], slice(len(inputs)), np.where(self.frozen, 0, inputs))
        self.put(self.matrices.rates[1], slice(len(outputs)), outputs)
        if self.composition and self.plan.has_row_rates:
            self.matrices.feature_rates[:] = self.composition.lowest_rates(inputs)

    def put(self, target: np.ndarray, words: np.ndarray | slice, values: np.ndarray) -> None:
        """Set the rows of some words in `target`, skipping any word that another process holds."""
        if self.parts and self.parts.distributed:
            rows = self.parts.rows[words]
            target[rows[rows >= 0]] = values[rows >= 0]
        else:
            target[words] = values


def _component_rows(composition: Composition, first_feature_row: int) -> RaggedLists:
    """List each word's own row and then its feature rows, as rows of `Network.weights`.

    The lists are padded at the end, since the kernel's prefetching reads past the end of a list.
    """
    lists = composition.rows_of_words
    words = np.arange(len(lists.starts))
    members = np.insert(lists.members + first_feature_row, lists.starts[:-1], 2 * words[:-1])
    return RaggedLists(lists.starts + words, np.pad(members, (0, lists.sizes.max() + 1)))


def _gathered_rows(words: int, attributes: AttributeLists | None, first_row: int) -> tuple[RaggedLists, np.ndarray]:
    """List each word's own input row and then those of its attributes, and return the weight of each too."""
    own_rows = 2 * np.arange(words, dtype=np.int32)
    if attributes is None:
        return RaggedLists(np.arange(words + 1), own_rows), np.ones(words, np.float32)
    lists = attributes.of_words
    members = np.insert(2 * lists.members + first_row, lists.starts[:-1], own_rows)
    weights = np.insert(attributes.shares[lists.owners], lists.starts[:-1], 1)
    return RaggedLists(lists.starts + np.arange(words + 1), members), weights
