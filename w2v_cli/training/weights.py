"""The matrices as the kernel wants them: padded, aligned, with room for each thread's own hot rows."""

import numpy as np

from w2v_cli.config.settings import Settings
from w2v_cli.files.machine import require_memory
from w2v_cli.kernels.plan import EVERY_WORD, SAMPLED, TREE_PATH, Plan
from w2v_cli.kernels.random import alias_table
from w2v_cli.kernels.state import Network, aligned_zeros
from w2v_cli.kernels.train import merge_rows
from w2v_cli.model.huffman import huffman_tree, path_table
from w2v_cli.model.rows import Rows
from w2v_cli.model.vocabulary import Vocabulary
from w2v_cli.training.planning import choose_plan

MAX_HOT_ROWS = 256
# A word gets private rows only if it is trained this often, so that it settles although merging slows it.
HOT_OCCURRENCES = 2500
# Threads that each correct the same error would overshoot if their changes were simply added.
MERGED_CHANGES = 1.4  # how many threads' worth a merge lets through


class Matrices:
    """Two matrices in one block. Each has `height` rows: the shared ones, and then each thread's copies."""

    def __init__(self, plan: Plan, rows: Rows, copies: int) -> None:
        self.shared = max(rows.inputs, rows.outputs)
        self.height = self.shared + copies
        require_memory(
            4 * self.height * plan.pitch,
            f"a model of {rows.inputs:,} words by {plan.dim:,} dimensions",
            "lower --dim, or shrink the vocabulary with --min-count or --max-vocab",
        )
        self.flat = aligned_zeros(2 * self.height * plan.stride)
        self.inputs, self.outputs = self.flat.reshape(self.height, 2, plan.stride).swapaxes(0, 1)
        self.rates = np.ones((self.height, 2), np.float32).T
        self.biases, self.self_offsets = np.zeros((2, self.height), np.float32)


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
    ) -> None:
        """An update passes the `counts` of the words in its new text. Only if `rated` do rates have any effect."""
        counts = vocabulary.counts if counts is None else counts
        self.paths = path_table(huffman_tree(vocabulary.counts)) if settings.traits.tree else np.zeros((0, 1), np.int32)
        self.depth = self.paths.shape[1] - 1
        self.plan, self.threads, self.rows = (
            choose_plan(settings, rated, self.depth),
            threads,
            Rows.of(settings, len(vocabulary)),
        )
        self.log_q = (
            log_noise + np.log(settings.negative) if settings.traits.subtracts_log_q else np.zeros(len(log_noise))
        )
        self.share = min(1, MERGED_CHANGES / threads)
        visits = counts * vocabulary.keep_probabilities(settings.sample) * settings.epochs * self.share
        self.hot = int(np.argmin(np.append(visits[:MAX_HOT_ROWS] >= HOT_OCCURRENCES, False))) if threads > 1 else 0

        self.matrices = matrices = Matrices(self.plan, self.rows, threads * self.hot)
        # A model's two matrices have one shape, so a tree's ends in a row of zeros.
        self.inputs, self.outputs = (
            side[: matrices.shared, : settings.dim] for side in (matrices.inputs, matrices.outputs)
        )
        self.bias_column = matrices.biases[: matrices.shared]
        if settings.mirrors:
            matrices.self_offsets[: matrices.shared] = self.log_q - np.logaddexp(self.log_q, np.log(settings.mirrors))
        self.frozen, self.trained = np.zeros(self.rows.inputs, bool), np.zeros(self.rows.inputs, bool)

        noise, kind = np.exp(log_noise), self.plan.columns
        draws = 1 if self.plan.softmax or kind == EVERY_WORD else settings.negative
        self.network = Network(
            weights=matrices.flat,
            outputs=matrices.flat[self.plan.stride :],
            rates=matrices.rates.T.reshape(-1),
            biases=matrices.biases,
            self_offsets=matrices.self_offsets,
            self_noise=settings.mirrors,
            trained=self.trained.view(np.uint8),
            alias=alias_table(noise) if kind == SAMPLED else np.zeros(0, np.uint64),
            alias_size=len(noise),
            leaves=len(vocabulary),
            paths=self.paths.reshape(-1),
            path_room=self.paths.shape[1],
            column_count={
                SAMPLED: settings.negative,
                EVERY_WORD: self.rows.outputs,
                TREE_PATH: self.plan.batch,
            }[kind],
            column_load=1.0 if kind == TREE_PATH else draws * float(np.sqrt(np.square(noise).sum())),
            hot=self.hot,
        )

    def set_rates(self, inputs: np.ndarray, outputs: np.ndarray) -> None:
        """Call it once the frozen rows are known."""
        self.matrices.rates[0, : len(inputs)] = np.where(self.frozen, 0, inputs)
        self.matrices.rates[1, : len(outputs)] = outputs

    @property
    def biases(self) -> np.ndarray:
        return (self.bias_column + self.log_q).astype(np.float32)


class HotRows:
    """One thread's copies of the most used rows."""

    def __init__(self, weights: Weights, thread: int) -> None:
        matrices, hot = weights.matrices, weights.hot
        private = matrices.shared + thread * hot
        self.network = weights.network._replace(private=private)
        matrices.rates[:, private : private + hot] = matrices.rates[:, :hot]
        matrices.self_offsets[private : private + hot] = matrices.self_offsets[:hot]
        shares = np.where(matrices.rates[:, :hot], np.float32(weights.share), np.float32(0))
        # Each is a table whose first rows are the shared ones, with a share for each of those.
        tables = [(matrices.flat.reshape(2 * matrices.height, -1), 2, shares.T.reshape(-1))]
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
