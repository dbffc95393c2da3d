"""The records that the training kernels work on, and the allocation of a thread's buffers.

They are named tuples because Numba can pass those to compiled code. Kernels allocate nothing themselves.
"""

from typing import NamedTuple

import numpy as np

from w2v_cli.kernels.compiler.memory import ID_RUN
from w2v_cli.kernels.plan import EVERY_WORD, SAMPLED, Plan

DYNAMIC, FIXED, HARMONIC = range(3)  # The window modes: see `windows.draw_reach`.
LEAD = 1  # A row is prefetched this many batches before it is used.
DROPOUT_PERIOD = 1 << 14  # A dropout mask starts at one of this many places in a table.
STRETCH = 512  # This many tokens are subsampled at a time.
CONTEXT_ONLY = 1 << 30  # This is added to the id of a token that may be a context, but is never predicted.


class Network(NamedTuple):
    """The model's weights, and the tables that choose among their rows. Matrices are flat, with rows `plan.pitch`
    apart.

    The rows of the `hot` commonest words are also copied past the end of each matrix, once for every thread. A thread
    trains its own copies, so that cores do not contend for them. With subwords, a thread's copies are followed by its
    table of composed vectors (see `features`).
    """

    weights: np.ndarray  # All the rows, starting with the first input row.
    outputs: np.ndarray  # The same memory, from the first output row on.
    output_start: int  # `outputs` starts this many floats into `weights`.
    # Each row's factor on its steps, with a word's input and output side by side. 0 freezes a row.
    rates: np.ndarray
    biases: np.ndarray  # Each output row's bias - log Q.
    self_offsets: np.ndarray  # This is added to a word's score against itself, to correct for self-noise.
    self_noise: float  # There are this many self-noise examples for each real one.
    trained: np.ndarray  # This marks each word that has been an input.
    alias: np.ndarray  # The alias table of the noise distribution.
    alias_size: int  # That table has this many slots.
    word_count: int
    paths: np.ndarray  # Each word's tree path is its depth, and then 2 * node + branch from the leaf up.
    path_capacity: int  # Two words' paths lie this far apart.
    column_count: int  # A batch has this many shared columns.
    # This estimates how much of an example's gradient on the columns falls on one word: see `batches.damping`.
    column_load: float
    component_starts: np.ndarray  # With subwords, this is where each word's list starts in `components`.
    # Each list holds the rows of `weights` whose mean is the word's vector, with the word's own row first.
    components: np.ndarray
    threads: int  # This many threads change those rows at once.
    component_weights: np.ndarray  # With gathering, a word's vector is the sum of its components times these.
    squares: np.ndarray  # With Adagrad, this is each row's sum of squared gradients.
    context_decay: float  # With gathering, each word of a window weighs this much as the next.
    dropout: float  # With gathering, this share of a hidden vector's values is set to zero.
    weight_decay: float
    hot: int = 0  # This many words have a copy of their rows for each thread.
    private: int = 0  # This thread's copy of hot word i is row `private` + i.


class Stream(NamedTuple):
    """The corpus as word ids."""

    ids: np.ndarray  # The id -1 ends a line.
    length: int  # The position at which the ids end.
    first: int  # The position at which they begin, since a process may hold only a share of the corpus.


class Windows(NamedTuple):
    """The settings by which a stream of ids becomes examples."""

    keep: np.ndarray  # A token survives subsampling if 32 random bits are at most its word's entry.
    thinned: int  # The index of the last entry of `keep`, which serves all rarer words too.
    mode: int  # This is DYNAMIC, FIXED or HARMONIC.
    reach: int  # A context is at most this far from its centre.
    max_contexts: int  # A centre has at most this many contexts.
    # Unless this is 0, a centre with n words in reach samples partners * n ** partner_power of them as contexts.
    partners: float
    partner_power: float
    forward: bool  # If set, a word predicts only the words that follow it.
    lead: int  # A window's newest word is usually this far past its centre, so that word is prefetched.
    chunk: int  # This many tokens are turned into examples at a time.
    has_context_only: bool  # Whether any id may have CONTEXT_ONLY added. Such a token is never subsampled.


class Examples(NamedTuple):
    """A thread's buffers for one chunk, on its way from tokens to batches.

    An example is a centre word to predict, with one context word in skip-gram or a whole window in CBOW. The fields
    from `slots` on are used only by `features`.
    """

    survivors: np.ndarray  # For a stretch of tokens, this is 1 for each that survives subsampling.
    words: np.ndarray  # The rows of the tokens that survived.
    lines: np.ndarray  # The line number of each of those.
    context_only: np.ndarray  # With `Windows.has_context_only`, this is nonzero for those that are not predicted.
    contexts: np.ndarray  # Every window's context words, end to end.
    starts: np.ndarray  # In CBOW, this is where each example's contexts begin.
    centres: np.ndarray  # The position in `words` that each example predicts.
    predicted: np.ndarray  # The word at that position.
    numbers: np.ndarray  # In CBOW, these are the examples' numbers: 0, 1, 2 and so on.
    rows: np.ndarray  # In batch order, this is each example's input word, or in CBOW its number.
    targets: np.ndarray  # In batch order, this is the word that each example predicts.
    slots: np.ndarray  # The table's row for each of `rows`.
    slot_of: np.ndarray  # Each word's place in the table, counted from 1, or 0 if it has none.
    table_words: np.ndarray  # The word at each place of the table.
    uses: np.ndarray  # The number of pairs in which each of those words is the input.
    # Each row of `Network.weights` has two sums over the words that it is a component of: corrections and tokens.
    loads: np.ndarray


class Scratch(NamedTuple):
    """A thread's buffers for training one batch."""

    # The noise words of all the chunk's batches, or every word, or the nodes of one path.
    columns: np.ndarray
    signs: np.ndarray  # In a tree, this is +1 or -1 for the branch that is taken at each node.
    scores: np.ndarray  # The targets' scores come first, and then each column's. The loss replaces them with steps.
    losses: np.ndarray  # A vector of losses is stored here to be summed.
    row_rates: np.ndarray  # The rate factor of each of the batch's rows.
    unit_rate: np.ndarray  # This holds the number 1, which is the rate factor of a CBOW mean.
    target_steps: np.ndarray  # The targets' steps, times their own rate factors.
    upcoming: np.ndarray  # The rows of `Network.weights` that a later batch needs.
    # The offsets from `Network.outputs` to prefetch, `plan.prefetches` for each row of the batch.
    prefetch_offsets: np.ndarray
    hidden: np.ndarray  # This holds CBOW's means.
    hidden_gradient: np.ndarray  # One span of the hidden rows' change, summed over the tiles of columns.
    row_numbers: np.ndarray  # The ids of the rows of `hidden` and `table`: 0, 1, 2 and so on.
    # The remaining fields are used only by `gathered`.
    table: np.ndarray  # The batch's output vectors.
    table_biases: np.ndarray
    table_rates: np.ndarray  # All 1.
    dropout: np.ndarray  # Each of these is either 0 or the factor that keeps a value's mean unchanged.


class Batch(NamedTuple):
    """Some examples that are trained together, as a matrix of scores.

    A row is an example's hidden vector. It is scored against its own target, and against the columns, which are the
    output vectors that all the examples share. A tree's batch is transposed: its few examples are the columns and the
    nodes on their path are the rows, because the nodes fill a vector of scores far better.

    The last three fields hold the words that `rows`, `targets` and `columns` stand for. The loss compares those to find
    accidental hits, and words that meet themselves.
    """

    rows: np.ndarray  # These are ids in `Sides.rows`.
    targets: np.ndarray  # Each row's target, as an id in `Sides.columns`.
    size: int
    columns: np.ndarray  # These are ids in `Sides.columns`, padded to whole tiles with ids that take no step.
    column_count: int  # The number of columns without the padding.
    padded_count: int  # Their number with it.
    examples: int  # The number of examples, which is `size` except in a tree.
    # If false, this is self-noise: each row's target is its own word as a negative, and the columns take no step.
    real: bool
    row_words: np.ndarray
    target_words: np.ndarray
    column_words: np.ndarray


class Sides(NamedTuple):
    """The two matrices that a batch's row ids and column ids refer to, and their rate factors.

    The rate factor of id i is at index 2 * i.
    """

    rows: np.ndarray
    row_rates: np.ndarray
    columns: np.ndarray
    column_rates: np.ndarray
    # The columns' changes are added here. It is `columns` itself, unless those are CBOW's means.
    column_changes: np.ndarray


def aligned_zeros(size: int) -> np.ndarray:
    """Return `size` float32 zeros that start on a cache line."""
    block = np.zeros(size + 16, np.float32)
    start = -block.ctypes.data % 64 // 4
    return block[start : start + size]


def new_examples(plan: Plan, network: Network, windows: Windows, padding: int) -> Examples:
    """Allocate one thread's buffers for a chunk.

    Loops read and write a little outside the ids that they need, so each list has `padding` more on both sides.
    """

    def ids(size: int) -> np.ndarray:
        return np.zeros(size + 2 * padding, np.int32)[padding:]

    tokens = windows.chunk + 2 * windows.reach
    pairs = windows.chunk * windows.max_contexts
    count = windows.chunk if plan.cbow else pairs
    with_self_noise = count + 1 + int(count * network.self_noise)
    # Buffers that the plan does not use are left at their smallest size.
    cbow_count = count if plan.cbow else 0
    table_size = tokens if plan.has_features else 0
    return Examples(
        survivors=ids(STRETCH),
        words=ids(tokens + windows.max_contexts + windows.reach),
        lines=ids(tokens),
        context_only=ids(tokens if windows.has_context_only else 0),
        contexts=ids(pairs + windows.max_contexts),
        starts=ids(windows.chunk),
        centres=ids(count + windows.max_contexts),
        predicted=ids(count + windows.max_contexts),
        numbers=np.arange(len(ids(cbow_count)), dtype=np.int32),
        rows=ids(with_self_noise),
        targets=ids(with_self_noise),
        slots=ids(with_self_noise if plan.has_features else 0),
        slot_of=ids(network.word_count if plan.has_features else 0),
        table_words=ids(table_size),
        uses=ids(table_size),
        loads=np.zeros(2 * len(network.rates) if plan.has_features else 0, np.float32),
    )


def new_workspace(plan: Plan, network: Network, windows: Windows) -> tuple[Examples, Scratch]:
    """Allocate one thread's buffers for the float kernel."""
    padding = plan.batch_capacity + 2 * ID_RUN

    def ids(size: int) -> np.ndarray:
        return np.zeros(size + padding, np.int32)

    count = windows.chunk if plan.cbow else windows.chunk * windows.max_contexts
    padded = -(-network.column_count // plan.column_tile) * plan.column_tile
    columns = ids(padded * (count // plan.batch + 1 + LEAD if plan.columns == SAMPLED else 1))
    if plan.columns == EVERY_WORD:
        columns[:padded] = np.minimum(np.arange(padded), network.column_count - 1)
        columns[columns < network.hot] += network.private
    table_rows = 2 * plan.batch_capacity + padded if plan.gathers else 0
    kept = (
        np.random.RandomState(0).random_sample(DROPOUT_PERIOD + plan.stride if plan.gathers else 0) >= network.dropout
    )
    scratch = Scratch(
        columns=columns,
        signs=aligned_zeros(plan.batch_capacity),
        scores=aligned_zeros((padded + 1) * plan.batch_capacity),
        losses=aligned_zeros(2 * plan.loss_rows),
        row_rates=aligned_zeros(plan.batch_capacity),
        unit_rate=np.ones(1, np.float32),
        target_steps=aligned_zeros(plan.batch_capacity),
        upcoming=ids(2 * plan.streams * ID_RUN + (0 if plan.columns == EVERY_WORD else padded) + plan.path_capacity),
        prefetch_offsets=np.zeros(plan.prefetches * plan.batch_capacity, np.int64),
        hidden=aligned_zeros(plan.batch_capacity * plan.pitch if plan.cbow or plan.gathers else 0),
        hidden_gradient=aligned_zeros(plan.batch_capacity * plan.spans.body.width * plan.lanes),
        row_numbers=np.arange(plan.batch_capacity + 1 + table_rows, dtype=np.int32),
        table=aligned_zeros(table_rows * plan.pitch),
        table_biases=aligned_zeros(table_rows),
        table_rates=np.ones(2 * table_rows, np.float32),
        dropout=np.where(kept, np.float32(1 / (1 - network.dropout)), np.float32(0)),
    )
    return new_examples(plan, network, windows, padding), scratch
