"""The matrices as the kernel wants them: padded, aligned, with room for each thread's own hot rows."""

import numpy as np

from w2v_cli.config.settings import Settings
from w2v_cli.files.machine import require_memory
from w2v_cli.kernels.plan import EVERY_WORD, SAMPLED, TREE_PATH, Plan
from w2v_cli.kernels.random import alias_table
from w2v_cli.kernels.state import MAX_TREE_DEPTH, Network, aligned_zeros
from w2v_cli.kernels.train import merge_rows
from w2v_cli.model.huffman import huffman_tree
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
            4 * (rows.inputs + rows.outputs + 2 * copies) * plan.stride,
            f"a model of {rows.inputs:,} words by {plan.dim:,} dimensions",
            "lower --dim, or shrink the vocabulary with --min-count or --max-vocab",
        )
        self.flat = aligned_zeros(2 * self.height * plan.stride)
        self.inputs, self.outputs = self.flat.reshape(2, self.height, plan.stride)
        self.frozen = np.zeros(self.height, bool)  # of the input rows


class Weights:
    """`inputs`, `outputs` and `bias_column` are views of what the kernel trains.

    The bias column holds bias - log Q, so the kernel's scores need no further correction.
    """

    def __init__(self, settings: Settings, vocabulary: Vocabulary, log_noise: np.ndarray, threads: int) -> None:
        self.plan, self.threads, self.rows = choose_plan(settings), threads, Rows.of(settings, len(vocabulary))
        self.log_q = (
            log_noise + np.log(settings.negative) if settings.traits.subtracts_log_q else np.zeros(len(log_noise))
        )
        self.share = min(1, MERGED_CHANGES / threads)
        visits = vocabulary.counts * vocabulary.keep_probabilities(settings.sample) * settings.epochs * self.share
        self.hot = min(int((visits >= HOT_OCCURRENCES).sum()), MAX_HOT_ROWS) if threads > 1 else 0

        self.matrices = matrices = Matrices(self.plan, self.rows, threads * self.hot)
        # A model's two matrices have one shape, so a tree's ends in a row of zeros.
        self.inputs, self.outputs = (
            side[: matrices.shared, : settings.dim] for side in (matrices.inputs, matrices.outputs)
        )
        self.bias_column = np.zeros(matrices.shared, np.float32)
        if self.plan.bias:
            matrices.inputs[: self.rows.inputs, settings.dim] = 1
            self.bias_column = matrices.outputs[: self.rows.outputs, settings.dim]
        self.frozen, self.trained = matrices.frozen[: self.rows.inputs], np.zeros(self.rows.inputs, bool)

        noise, kind = np.exp(log_noise), self.plan.columns
        draws = 1 if self.plan.softmax or kind == EVERY_WORD else settings.negative
        self.network = Network(
            weights=matrices.flat,
            outputs=matrices.outputs.reshape(-1),
            height=matrices.height,
            frozen=matrices.frozen,
            trained=self.trained,
            alias=alias_table(noise) if kind == SAMPLED else np.zeros(0, np.uint64),
            tree=huffman_tree(vocabulary.counts) if kind == TREE_PATH else np.zeros(0, np.int32),
            column_count={SAMPLED: settings.negative, EVERY_WORD: self.rows.outputs, TREE_PATH: MAX_TREE_DEPTH}[kind],
            column_load=1.0 if kind == TREE_PATH else draws * float(np.sqrt(np.square(noise).sum())),
            hot=self.hot,
        )

    @property
    def biases(self) -> np.ndarray:
        return (self.bias_column + self.log_q).astype(np.float32)


class HotRows:
    """One thread's copies of the most used rows."""

    def __init__(self, weights: Weights, thread: int) -> None:
        matrices, hot = weights.matrices, weights.hot
        private = matrices.shared + thread * hot
        self.network = weights.network._replace(private=private)
        matrices.frozen[private : private + hot] = matrices.frozen[:hot]
        shares = np.full((2, hot), weights.share, np.float32)
        shares[0, matrices.frozen[:hot]] = 0
        self._merges = []
        for matrix, share in zip((matrices.inputs, matrices.outputs), shares, strict=True) if hot else ():
            base = matrix[:hot].copy()
            matrix[private : private + hot] = base
            self._merges.append((matrix[:hot], matrix[private : private + hot], base, share))

    def merge(self) -> None:
        """Publish this thread's changes, and take up everyone else's."""
        for arguments in self._merges:
            merge_rows(*arguments)
