"""The matrices as the kernel wants them: padded, aligned, with room for each thread's own hot rows."""

import numpy as np

from w2v_cli.huffman import huffman_tree
from w2v_cli.kernels.jit import vector_lanes
from w2v_cli.kernels.plan import EVERY_WORD, MAX_COLUMN_TILE, SAMPLED, TREE_PATH, Plan
from w2v_cli.kernels.random import alias_table
from w2v_cli.kernels.state import MAX_TREE_DEPTH, Network, aligned_zeros
from w2v_cli.kernels.train import merge_rows
from w2v_cli.machine import require_memory
from w2v_cli.settings import FULL_OBJECTIVES, HIERARCHICAL, Settings
from w2v_cli.vocabulary import Vocabulary

MAX_HOT_ROWS = 256
# A word gets private rows only if it is trained this often, so that it settles although merging slows it.
HOT_OCCURRENCES = 2500


def choose_plan(settings: Settings) -> Plan:
    cbow, objective = settings.architecture == "cbow", settings.objective
    if objective == HIERARCHICAL:
        columns, tile, streams, run = TREE_PATH, 4, 1, 1 if cbow else 16
    elif objective in FULL_OBJECTIVES:
        columns, tile, streams, run = EVERY_WORD, MAX_COLUMN_TILE, 64, 1
    else:
        tiles = -(-settings.negative // MAX_COLUMN_TILE)
        columns, tile = SAMPLED, -(-settings.negative // tiles)
        # A batch's rows must fit the first-level cache.
        streams, run = (8, 1) if cbow else (4, 8) if settings.dim <= 160 else (4, 4)
    return Plan(
        lanes=vector_lanes(),
        dim=settings.dim,
        bias=settings.has_bias,
        cbow=cbow,
        columns=columns,
        softmax=objective in ("sampled-softmax", "full-softmax"),
        mask_hits=objective in ("neg", "sampled-logistic", *FULL_OBJECTIVES),
        column_tile=tile,
        staged=cbow or columns != SAMPLED or tile < settings.negative or settings.freeze,
        streams=streams,
        run=run,
    )


class Weights:
    """`inputs`, `outputs` and `bias_column` are views of what the kernel trains.

    The bias column holds bias - log Q, so the kernel's scores need no further correction.
    """

    def __init__(self, settings: Settings, vocabulary: Vocabulary, log_noise: np.ndarray, threads: int) -> None:
        self.plan, self.threads, size = choose_plan(settings), threads, len(vocabulary)
        self.log_q = log_noise + np.log(settings.negative) if settings.subtracts_log_q else np.zeros(size)
        # Threads that each correct the same error would overshoot if their changes were simply added.
        self._share = min(1, 1.4 / threads)
        visits = vocabulary.counts * vocabulary.keep_probabilities(settings.sample) * settings.epochs * self._share
        self.hot = min(int((visits >= HOT_OCCURRENCES).sum()), MAX_HOT_ROWS) if threads > 1 else 0

        rows, stride = size + threads * self.hot, self.plan.stride
        fix = "lower --dim, or shrink the vocabulary with --min-count or --max-vocab"
        require_memory(8 * rows * stride, f"a model of {size:,} words by {settings.dim:,} dimensions", fix)
        flat = aligned_zeros(2 * rows * stride)
        self._matrices = flat.reshape(2, rows, stride)
        self.inputs, self.outputs = self._matrices[:, :size, : settings.dim]
        self.bias_column = np.zeros(size, np.float32)
        if self.plan.bias:
            self._matrices[0, :size, settings.dim] = 1
            self.bias_column = self._matrices[1, :size, settings.dim]
        self._frozen, self.trained = np.zeros(rows, bool), np.zeros(size, bool)
        self.frozen = self._frozen[:size]

        noise, kind = np.exp(log_noise), self.plan.columns
        draws = 1 if self.plan.softmax or kind == EVERY_WORD else settings.negative
        self.network = Network(
            weights=flat,
            outputs=flat[rows * stride :],
            frozen=self._frozen,
            trained=self.trained,
            alias=alias_table(noise) if kind == SAMPLED else np.zeros(0, np.uint64),
            tree=huffman_tree(vocabulary.counts) if kind == TREE_PATH else np.zeros(0, np.int32),
            column_count={SAMPLED: settings.negative, EVERY_WORD: size, TREE_PATH: MAX_TREE_DEPTH}[kind],
            column_load=1.0 if kind == TREE_PATH else draws * float(np.sqrt(np.square(noise).sum())),
            hot=self.hot,
        )

    @property
    def biases(self) -> np.ndarray:
        return (self.bias_column + self.log_q).astype(np.float32)


class HotRows:
    """One thread's copies of the commonest words' rows."""

    def __init__(self, weights: Weights, thread: int) -> None:
        hot, private = weights.hot, len(weights.inputs) + thread * weights.hot
        self.network = weights.network._replace(private=private)
        weights._frozen[private : private + hot] = weights.frozen[:hot]
        shares = np.full((2, hot), weights._share, np.float32)
        shares[0, weights.frozen[:hot]] = 0
        self._merges = []
        for matrix, share in zip(weights._matrices, shares, strict=True) if hot else ():
            base = matrix[:hot].copy()
            matrix[private : private + hot] = base
            self._merges.append((matrix[:hot], matrix[private : private + hot], base, share))

    def merge(self) -> None:
        """Publish this thread's changes, and take up everyone else's."""
        for arguments in self._merges:
            merge_rows(*arguments)
