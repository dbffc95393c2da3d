"""The matrices as the kernel wants them: padded, aligned, with room for each thread's own hot rows."""

from typing import NamedTuple

import numpy as np

from w2v_cli.config.settings import Settings
from w2v_cli.files.machine import require_memory
from w2v_cli.kernels.plan import EVERY_WORD, SAMPLED, TREE_PATH, Plan
from w2v_cli.kernels.random import alias_table
from w2v_cli.kernels.state import Network, aligned_zeros
from w2v_cli.kernels.train import merge_rows
from w2v_cli.model.features import Composition, RaggedLists
from w2v_cli.model.huffman import huffman_tree, path_table
from w2v_cli.model.subwords import CharacterNgrams
from w2v_cli.model.vocabulary import Vocabulary
from w2v_cli.training.parts import Parts
from w2v_cli.training.planning import choose_plan, chunk_tokens

MAX_HOT_ROWS = 256
# A word gets private rows only if it is trained this often, so that it settles although merging slows it.
HOT_OCCURRENCES = 2500
# Threads that each correct the same error would overshoot if their changes were simply added.
MERGED_CHANGES = 1.4  # how many threads' worth a merge lets through


class Rows(NamedTuple):
    """How many rows of each kind a run trains. The output rows of hierarchical softmax are a tree's inner nodes."""

    inputs: int
    outputs: int
    features: int


def _rows_for_kernel(composition: Composition, first_feature_row: int) -> RaggedLists:
    """List each word's own row and then its feature rows, as rows of `Network.weights`.

    The lists are padded at the end, since the kernel's prefetching reads past the end of a list.
    """
    lists = composition.rows_of_words
    words = np.arange(len(lists.starts))
    members = np.insert(lists.members + first_feature_row, lists.starts[:-1], 2 * words[:-1])
    return RaggedLists(lists.starts + words, np.pad(members, (0, lists.sizes.max() + 1)))


class Matrices:
    """Two matrices in one block. Each has `height` rows: the shared ones, and then each thread's own.

    The rows of any n-grams come after them.
    """

    def __init__(self, plan: Plan, rows: Rows, private: int) -> None:
        self.shared = max(rows.inputs, rows.outputs)
        self.height = self.shared + private
        paired, ngrams = 2 * self.height, f" and {rows.features:,} n-grams" * bool(rows.features)
        require_memory(
            4 * (paired + rows.features) * plan.stride,
            f"a model of {rows.inputs:,} words{ngrams} by {plan.dim:,} dimensions",
            f"lower --dim{' or --buckets' * bool(ngrams)}, or shrink the vocabulary with --min-count or --max-vocab",
        )
        self.flat = aligned_zeros((paired + rows.features) * plan.stride)
        self.all_rows, self.all_rates = self.flat.reshape(-1, plan.stride), np.ones(paired + rows.features, np.float32)
        self.inputs, self.outputs = self.all_rows[:paired].reshape(self.height, 2, plan.stride).swapaxes(0, 1)
        self.rates = self.all_rates[:paired].reshape(self.height, 2).T
        self.features, self.feature_rates = self.all_rows[paired:, : plan.dim], self.all_rates[paired:]
        self.biases, self.self_offsets = np.zeros((2, self.height), np.float32)
        self.output_start = plan.stride


class SeparateMatrices(Matrices):
    """For blocks: the input rows that this process holds, the same output rows, and then room for guests."""

    def __init__(self, plan: Plan, words: int, parts: Parts) -> None:
        self.shared, self.height = parts.held, parts.held + parts.guest_room * len(parts.own)
        require_memory(
            4 * (self.shared + self.height) * plan.stride,
            f"{'this share of ' * parts.shared}a model of {words:,} words by {plan.dim:,} dimensions",
            "lower --dim, shrink the vocabulary with --min-count or --max-vocab, or use more machines with --mpi",
        )
        self.flat, self.output_start = (
            aligned_zeros((self.shared + self.height) * plan.stride),
            self.shared * plan.stride,
        )
        self.all_rows, self.all_rates = self.flat.reshape(-1, plan.stride), np.ones(2 * self.height, np.float32)
        self.inputs, self.outputs, self.features = np.split(self.all_rows, [self.shared, len(self.all_rows)])
        self.rates, self.self_offsets = self.all_rates.reshape(-1, 2).T, np.zeros(words, np.float32)
        self.biases = np.zeros(self.height * plan.bias_gap, np.float32)


class Weights:
    """`inputs`, `outputs` and `bias_column` are views of what the kernel trains.

    The bias column holds bias - log Q, so the kernel's scores need no further correction.
    """

    def __init__(
        self,
        settings: Settings,
        vocabulary: Vocabulary,
        log_noise: np.ndarray,
        threads: int,
        counts: np.ndarray | None = None,
        rated: bool = False,
        parts: Parts | None = None,
    ) -> None:
        """An update passes the `counts` of the words in its new text. Only if `rated` do rates have any effect."""
        counts = vocabulary.counts if counts is None else counts
        self.paths = path_table(huffman_tree(vocabulary.counts)) if settings.traits.tree else np.zeros((0, 1), np.int32)
        self.depth = self.paths.shape[1] - 1
        self.plan, self.threads = choose_plan(settings, rated, self.depth), threads
        self.composition = Composition(scheme, vocabulary.packed) if (scheme := CharacterNgrams.of(settings)) else None
        output_rows = len(vocabulary) - 1 if settings.traits.tree else len(vocabulary)
        self.rows = Rows(len(vocabulary), output_rows, len(self.composition.keys) if self.composition else 0)
        self.log_q = (
            log_noise + np.log(settings.negative) if settings.traits.subtracts_log_q else np.zeros(len(log_noise))
        )
        self.share = min(1, MERGED_CHANGES / threads)
        visits = counts * vocabulary.keep_probabilities(settings.sample) * settings.epochs * self.share
        self.hot = (
            int(np.argmin(np.append(visits[:MAX_HOT_ROWS] >= HOT_OCCURRENCES, False)))
            if threads > 1 and not parts
            else 0
        )

        table = min(len(vocabulary), chunk_tokens(settings, threads) + 2 * settings.reach) if self.composition else 0
        self.private_rows = self.hot + table  # of each thread

        self.parts = parts
        self.matrices = matrices = (
            SeparateMatrices(self.plan, len(vocabulary), parts)
            if parts
            else Matrices(self.plan, self.rows, threads * self.private_rows)
        )
        # A model's two matrices have one shape, so a tree's ends in a row of zeros.
        self.inputs, self.outputs = (
            side[: matrices.shared, : settings.dim] for side in (matrices.inputs, matrices.outputs)
        )
        self.bias_column = matrices.biases[:: self.plan.bias_gap][: matrices.shared]
        if settings.effective_self_noise:
            matrices.self_offsets[: len(vocabulary)] = self.log_q - np.logaddexp(
                self.log_q, np.log(settings.effective_self_noise)
            )
        self.frozen, self.trained = np.zeros(self.rows.inputs, bool), np.zeros(self.rows.inputs, bool)

        noise, kind = np.exp(log_noise), self.plan.columns
        draws = 1 if self.plan.softmax or kind == EVERY_WORD else settings.negative
        pieces = (
            _rows_for_kernel(self.composition, 2 * matrices.height)
            if self.composition
            else (np.zeros(0, np.int64), np.zeros(0, np.int32))
        )
        self.network = Network(
            weights=matrices.flat,
            outputs=matrices.flat[matrices.output_start :],
            output_start=matrices.output_start,
            rates=matrices.all_rates,
            biases=matrices.biases,
            self_offsets=matrices.self_offsets,
            self_noise=settings.effective_self_noise,
            trained=self.trained.view(np.uint8),
            alias=alias_table(noise) if kind == SAMPLED else np.zeros(0, np.uint64),
            alias_size=len(noise),
            word_count=len(vocabulary),
            paths=self.paths.reshape(-1),
            path_capacity=self.paths.shape[1],
            column_count={
                SAMPLED: settings.negative,
                EVERY_WORD: self.rows.outputs,
                TREE_PATH: self.plan.batch,
            }[kind],
            column_load=1.0 if kind == TREE_PATH else draws * float(np.sqrt(np.square(noise).sum())),
            component_starts=pieces[0],
            components=pieces[1],
            threads=threads,
            hot=self.hot,
        )

    def set_rates(self, inputs: np.ndarray, outputs: np.ndarray) -> None:
        """Call it once the frozen rows are known."""
        self.put(self.matrices.rates[0], slice(len(inputs)), np.where(self.frozen, 0, inputs))
        self.put(self.matrices.rates[1], slice(len(outputs)), outputs)
        if self.composition and self.plan.has_row_rates:
            self.matrices.feature_rates[:] = self.composition.lowest_rates(inputs)

    def put(self, target: np.ndarray, words: np.ndarray | slice, values: np.ndarray) -> None:
        """Set the rows of those of the words that this process holds."""
        if self.parts and self.parts.shared:
            rows = self.parts.rows[words]
            words, values = rows[rows >= 0], values[rows >= 0]
        target[words] = values


class HotRows:
    """One thread's copies of the most used rows."""

    def __init__(self, weights: Weights, thread: int) -> None:
        matrices, hot = weights.matrices, weights.hot
        private = matrices.shared + thread * weights.private_rows
        self.network = weights.network._replace(private=private)
        matrices.rates[:, private : private + hot] = matrices.rates[:, :hot]
        matrices.self_offsets[private : private + hot] = matrices.self_offsets[:hot]
        shares = np.where(matrices.rates[:, :hot], np.float32(weights.share), np.float32(0))
        shares[0] *= not weights.composition  # inputs are then trained in the thread's table
        # Each is a table whose first rows are the shared ones, with a share for each of those.
        tables = [(matrices.all_rows, 2, shares.T.reshape(-1))]
        tables += [(matrices.biases.reshape(-1, 1), 1, shares[1].copy())] * weights.plan.bias
        self._merges = []
        for table, per_word, share in tables if hot else ():
            shared, own = table[: len(share)], table[per_word * private :][: len(share)]
            own[:] = shared
            self._merges.append((shared, own, shared.copy(), share))

    def merge(self) -> None:
        """Publish this thread's changes, and take up everyone else's."""
        for arguments in self._merges:
            merge_rows(*arguments)
