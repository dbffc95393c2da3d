"""The records that the training kernel works on."""

from typing import NamedTuple

import numpy as np

from w2v_cli.kernels.compiler.memory import ID_RUN
from w2v_cli.kernels.plan import EVERY_WORD, SAMPLED, Plan

DYNAMIC, FIXED, HARMONIC = range(3)  # window modes
LEAD = 1  # batches between prefetching a row and using it
STRETCH = 512  # tokens subsampled at a time


class Network(NamedTuple):
    """The weights, and what picks their rows. Matrices are flat, with rows `plan.pitch` apart.

    Rows 0 to `hot` are also copied past the end of each matrix, once for every thread. A thread trains its
    own copies, found `private` rows further on, so that cores do not fight over the commonest words.
    With subwords, its copies are followed by a table of the vectors that it is training.
    """

    weights: np.ndarray  # input and output rows in turn
    outputs: np.ndarray  # the same, from the first output row on
    output_start: int  # which is this far in
    rates: np.ndarray  # for each row of `weights`, a factor on its steps; 0 freezes it
    biases: np.ndarray  # for each output row: its bias - log Q
    self_offsets: np.ndarray  # for each row: what else comes off its score against itself
    self_noise: float  # how often for each pair a word is set against itself
    trained: np.ndarray  # for each word, whether it has been an input
    alias: np.ndarray  # the noise distribution
    alias_size: int
    word_count: int
    paths: np.ndarray  # for each word, `path_capacity` numbers: its depth, then 2 * node + branch from the leaf up
    path_capacity: int
    column_count: int  # shared columns in a batch
    column_load: float  # how hard the shared columns of one example bear on a single word
    # Subwords: for each word, the rows of `weights` that its vector is the mean of, its own first.
    component_starts: np.ndarray
    components: np.ndarray
    threads: int  # threads that change those rows at once
    hot: int = 0
    private: int = 0


class Stream(NamedTuple):
    ids: np.ndarray  # -1 ends a line
    length: int
    first: int  # a machine may hold only the ids from here on


class Windows(NamedTuple):
    """How a stream of ids becomes examples."""

    keep: np.ndarray  # a token survives if 32 random bits are at most its entry; the last serves all rarer words
    thinned: int  # the index of that last entry
    mode: int
    reach: int  # the furthest a context can be from its centre
    max_contexts: int  # the most contexts a centre can have
    partners: float  # if not 0, a centre draws partners * (the number in its reach) ** partner_power contexts
    partner_power: float
    forward: bool
    lead: int  # how far past its centre a window usually brings in new words
    chunk: int  # tokens turned into examples at a time


class Examples(NamedTuple):
    """One chunk on its way from tokens to batches."""

    survivors: np.ndarray  # for a short stretch of tokens: 1 for each that survives subsampling
    words: np.ndarray  # the rows of the tokens that survived
    lines: np.ndarray  # the line of each
    contexts: np.ndarray  # every window's context words, end to end
    starts: np.ndarray  # CBOW: where each example's contexts begin
    centres: np.ndarray  # the position in `words` that each example predicts
    predicted: np.ndarray  # the word at that position
    numbers: np.ndarray  # CBOW: 0, 1, 2...
    rows: np.ndarray  # in batch order: the input word, or for CBOW the example's number
    targets: np.ndarray  # in batch order: the word to predict
    # Subwords:
    slots: np.ndarray  # `rows`, as rows of the table
    slot_of: np.ndarray  # for each word, its place in the table from 1, or 0
    tabled: np.ndarray  # the word in each place
    uses: np.ndarray  # the pairs that each is the input of
    loads: np.ndarray  # for each row of `Network.weights`: how many times over its words correct an error; their tokens


class Scratch(NamedTuple):
    """One thread's room for a batch."""

    columns: np.ndarray  # sampled: every batch's noise words; otherwise every word, or a path
    signs: np.ndarray  # tree: +1 or -1, for the branch taken at each node
    scores: np.ndarray  # the targets' scores, then each column's; overwritten by the steps
    losses: np.ndarray
    row_rates: np.ndarray
    unit_rate: np.ndarray  # of a mean
    target_steps: np.ndarray  # the targets' steps, at their own rates
    soon: np.ndarray  # rows of `Network.weights` that a later batch needs
    fetched: np.ndarray  # where in `Network.outputs` to prefetch, `plan.prefetches` for each row of the batch
    hidden: np.ndarray
    pulls: np.ndarray  # one span of the hidden rows' gradient, from the tiles of columns so far
    counting: np.ndarray  # 0, 1, 2...: the row ids of `hidden`, which holds CBOW's means


class Batch(NamedTuple):
    """Examples that meet the same columns. A tree's batch is turned round: its few examples are the columns, and the
    nodes on their path are the rows, which fill a vector of scores far better."""

    rows: np.ndarray
    targets: np.ndarray
    size: int
    columns: np.ndarray  # padded to whole tiles with a repeat that takes no step
    column_count: int
    padded_count: int
    examples: int
    real: bool  # otherwise each row's target is the row's own word, as noise, and the columns take no step
    # The words that those three sets of rows stand for, by which the loss tells when a word meets itself.
    row_words: np.ndarray
    target_words: np.ndarray
    column_words: np.ndarray


class Sides(NamedTuple):
    """The matrices in which a batch's ids are found. Rates are two apart."""

    rows: np.ndarray
    row_rates: np.ndarray
    columns: np.ndarray
    column_rates: np.ndarray
    column_changes: np.ndarray  # where the columns' changes are added: to themselves, unless they are only means


def aligned_zeros(size: int) -> np.ndarray:
    """Floats that start on a cache line."""
    block = np.zeros(size + 16, np.float32)
    start = -block.ctypes.data % 64 // 4
    return block[start : start + size]


def new_workspace(plan: Plan, network: Network, windows: Windows) -> tuple[Examples, Scratch]:
    """A thread's buffers. Loops read and write a little past their ends, and find valid ids there."""

    def ids(size: int) -> np.ndarray:
        return np.zeros(size + plan.batch_capacity + 2 * ID_RUN, np.int32)

    tokens, pairs = windows.chunk + 2 * windows.reach, windows.chunk * windows.max_contexts
    count = windows.chunk if plan.cbow else pairs
    with_mirrors = count + 1 + int(count * network.self_noise)
    examples = Examples(
        survivors=ids(STRETCH),
        words=ids(tokens + windows.max_contexts + windows.reach),
        lines=ids(tokens),
        contexts=ids(pairs + windows.max_contexts),
        starts=ids(windows.chunk),
        centres=ids(count + windows.max_contexts),
        predicted=ids(count + windows.max_contexts),
        numbers=np.arange(len(ids(count * plan.cbow)), dtype=np.int32),
        rows=ids(with_mirrors),
        targets=ids(with_mirrors),
        slots=ids(with_mirrors * plan.has_features),
        slot_of=ids(network.word_count * plan.has_features),
        tabled=ids(tokens * plan.has_features),
        uses=ids(tokens * plan.has_features),
        loads=np.zeros(2 * len(network.rates) * plan.has_features, np.float32),
    )
    padded = -(-network.column_count // plan.column_tile) * plan.column_tile
    columns = ids(padded * (count // plan.batch + 1 + LEAD if plan.columns == SAMPLED else 1))
    if plan.columns == EVERY_WORD:
        columns[:padded] = np.minimum(np.arange(padded), network.column_count - 1)
        columns[columns < network.hot] += network.private
    scratch = Scratch(
        columns=columns,
        signs=aligned_zeros(plan.batch_capacity),
        scores=aligned_zeros((padded + 1) * plan.batch_capacity),
        losses=aligned_zeros(2 * plan.loss_rows),
        row_rates=aligned_zeros(plan.batch_capacity),
        unit_rate=np.ones(1, np.float32),
        target_steps=aligned_zeros(plan.batch_capacity),
        soon=ids(2 * plan.streams * ID_RUN + (0 if plan.columns == EVERY_WORD else padded) + plan.path_capacity),
        fetched=np.zeros(plan.prefetches * plan.batch_capacity, np.int64),
        hidden=aligned_zeros(plan.batch_capacity * plan.pitch * plan.cbow),
        pulls=aligned_zeros(plan.batch_capacity * plan.spans.body.width * plan.lanes),
        counting=np.arange(plan.batch_capacity + 1, dtype=np.int32),
    )
    return examples, scratch
