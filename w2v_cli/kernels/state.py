"""The records that the training kernel works on."""

from typing import NamedTuple

import numpy as np

from w2v_cli.kernels.plan import EVERY_WORD, SAMPLED, Plan
from w2v_cli.kernels.simd import ID_RUN

DYNAMIC, FIXED, LINE = range(3)  # window modes
LEAD = 2  # batches between prefetching a row and using it
MAX_TREE_DEPTH = 96  # a Huffman tree over positive 64-bit counts is never deeper


class Network(NamedTuple):
    """The weights, and what picks their rows. Matrices are flat, with rows `plan.stride` apart.

    Rows 0 to `hot` are also copied past the end of each matrix, once for every thread. A thread trains its
    own copies, found `private` rows further on, so that cores do not fight over the commonest words.
    """

    weights: np.ndarray  # the input rows, then as many output rows
    outputs: np.ndarray  # its second half
    height: int  # rows in each half
    frozen: np.ndarray  # for each input row, whether it stays as it is
    trained: np.ndarray  # for each word, whether it has been an input
    alias: np.ndarray  # the noise distribution
    tree: np.ndarray  # for each leaf and then each inner node: 2 * parent + branch, or -1 at the root
    column_count: int  # shared columns in a batch; for a tree, the most there can be
    column_load: float  # how hard the shared columns of one example bear on a single word
    hot: int = 0
    private: int = 0


class Windows(NamedTuple):
    """How a stream of ids becomes examples."""

    keep: np.ndarray  # a token survives if 32 random bits are at most its entry; the last serves all rarer words
    mode: int
    reach: int  # the furthest a context can be from its centre
    most: int  # the most contexts a centre can have
    forward: bool
    chunk: int  # tokens turned into examples at a time


class Examples(NamedTuple):
    """One chunk on its way from tokens to batches."""

    survivors: np.ndarray  # for a short stretch of tokens: 1 for each that survives subsampling
    words: np.ndarray  # the rows of the tokens that survived
    lines: np.ndarray  # the line of each
    contexts: np.ndarray  # every window's context words, end to end
    starts: np.ndarray  # CBOW: where each example's contexts begin
    centres: np.ndarray  # the position in `words` that each example predicts
    rows: np.ndarray  # in batch order: the input word, or for CBOW the example's number
    targets: np.ndarray  # in batch order: the word to predict


class Scratch(NamedTuple):
    """One thread's room for a batch."""

    columns: np.ndarray  # sampled: every batch's noise words; otherwise this batch's columns
    signs: np.ndarray  # tree: +1 or -1, for the branch taken at each column
    scores: np.ndarray  # the targets' scores, then each column's; overwritten by the steps
    losses: np.ndarray
    soon: np.ndarray
    hidden: np.ndarray
    gradient: np.ndarray
    counting: np.ndarray  # 0, 1, 2...: the row ids of `hidden`, which holds CBOW's means


class Batch(NamedTuple):
    """Examples that meet the same columns."""

    rows: np.ndarray
    targets: np.ndarray
    size: int
    columns: np.ndarray  # padded to whole tiles with a repeat that takes no step
    column_count: int
    soon: np.ndarray  # rows of `Network.weights` to prefetch, `plan.prefetches` for each row of the batch


def aligned_zeros(size: int) -> np.ndarray:
    """Floats that start on a cache line."""
    block = np.zeros(size + 16, np.float32)
    start = -block.ctypes.data % 64 // 4
    return block[start : start + size]


def new_workspace(plan: Plan, network: Network, windows: Windows) -> tuple[Examples, Scratch]:
    """A thread's buffers. Loops read and write a little past their ends, and find valid ids there."""

    def ids(size: int) -> np.ndarray:
        return np.zeros(size + plan.batch_room + 2 * ID_RUN, np.int32)

    tokens, pairs = windows.chunk + 2 * windows.reach, windows.chunk * windows.most
    count = windows.chunk if plan.cbow else pairs
    examples = Examples(
        survivors=ids(512),
        words=ids(tokens + windows.most + windows.reach),
        lines=ids(tokens),
        contexts=ids(pairs + windows.most),
        starts=ids(windows.chunk),
        centres=ids(count + windows.most),
        rows=ids(count),
        targets=ids(count),
    )
    padded = -(-network.column_count // plan.column_tile) * plan.column_tile
    columns = ids(padded * (count // plan.batch + 1 + LEAD if plan.columns == SAMPLED else 1))
    if plan.columns == EVERY_WORD:
        columns[:padded] = np.minimum(np.arange(padded), network.column_count - 1)
        columns[columns < network.hot] += network.private
    staged = plan.batch_room * plan.stride if plan.staged else 0
    scratch = Scratch(
        columns=columns,
        signs=aligned_zeros(MAX_TREE_DEPTH),
        scores=aligned_zeros((padded + 1) * plan.batch_room),
        losses=aligned_zeros(2 * plan.loss_rows),
        soon=ids(2 * plan.streams * ID_RUN + plan.prefetches * plan.batch + padded),
        hidden=aligned_zeros(staged),
        gradient=aligned_zeros(staged),
        counting=np.arange(plan.batch_room + 1, dtype=np.int32),
    )
    return examples, scratch
