"""The one update that every architecture and objective shares.

A batch's hidden rows meet the shared columns as a small matrix product, and each meets its own target:

    scores = hidden · outputs;   steps = loss(scores);   hidden += steps · outputs;   outputs += stepsᵀ · hidden
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import uint64

from w2v_cli.kernels.jit import chosen_by_plan, helper
from w2v_cli.kernels.losses import scores_to_steps
from w2v_cli.kernels.plan import Plan, Span
from w2v_cli.kernels.simd import (
    LINE_FLOATS,
    add_product,
    add_to_rows,
    beside,
    broadcast,
    clear_float,
    fma,
    load,
    load_rows,
    load_span,
    opaque,
    prefetch,
    store,
    store_sums,
    transpose,
    zeros,
)
from w2v_cli.kernels.state import Batch, Examples, Network, Scratch


@helper
def score_tile(
    plan: Plan, hidden: np.ndarray, network: Network, batch: Batch, scores: np.ndarray, column: int, targets: bool
) -> None:
    """Score every row against one tile of columns and, if asked, against its target."""
    for row in range(0, batch.size, plan.row_tile):
        own, shared = zeros(plan, plan.row_tile, 1), zeros(plan, plan.row_tile, plan.column_tile)
        d = 0
        while d < plan.stride:
            x = load_rows(plan, hidden, batch.rows, row, plan.row_tile, d, 1)
            if targets:
                own = fma(x, load_rows(plan, network.outputs, batch.targets, row, plan.row_tile, d, 1), own)
            y = load_rows(plan, network.outputs, batch.columns, column, plan.column_tile, d, 1)
            shared = add_product(shared, x, transpose(y))
            d = opaque(d + plan.lanes)
        if targets:
            store_sums(scores, row, plan.batch_room, beside(own, shared))
        else:
            store_sums(scores, (column + 1) * plan.batch_room + row, plan.batch_room, shared)


@helper
def step_span(
    plan: Plan,
    span: Span,
    hidden: np.ndarray,
    gradient: np.ndarray,
    network: Network,
    batch: Batch,
    steps: np.ndarray,
    column: int,
    targets: bool,
    d: int,
) -> None:
    """Move both sides along one span of their rows, with a tile of columns and its change in registers."""
    # The bias column of the input rows is a constant, so it is left out of their gradient.
    y = clear_float(
        load_rows(plan, network.outputs, batch.columns, column, plan.column_tile, d, span.width), span.bias_at
    )
    change = zeros(plan, plan.column_tile, span.width)
    row, next_word, next_target = 0, batch.rows[0] * plan.stride, batch.targets[0] * plan.stride
    while row < batch.size:
        # Ids are fetched a turn early: some CPUs hold back every load until all earlier stores' addresses are known.
        word, target = next_word + d, next_target + d
        next_word, next_target = batch.rows[uint64(row + 1)] * plan.stride, batch.targets[uint64(row + 1)] * plan.stride
        x = moved = load_span(plan, hidden, word, span.width)
        if plan.staged:
            word = row * plan.stride + d
            moved = load_span(plan, gradient, word, span.width) if column else zeros(plan, 1, span.width)
        if targets and d % LINE_FLOATS == 0:
            for i in range(plan.prefetches):
                soon = batch.soon[uint64(plan.prefetches * row + i)] * plan.stride + d
                for line in range(0, span.width * plan.lanes, LINE_FLOATS):
                    prefetch(network.weights, soon + line, True)
        if targets:
            own = load_span(plan, network.outputs, target, span.width)
            own_step = broadcast(plan, steps, row, plan.batch_room, 1)
            moved = add_product(moved, own_step, clear_float(own, span.bias_at))
            store(network.outputs, target, add_product(own, own_step, x))
        step = broadcast(plan, steps, (column + 1) * plan.batch_room + row, plan.batch_room, plan.column_tile)
        store(gradient, word, add_product(moved, transpose(step), y))
        change = add_product(change, step, x)
        row = opaque(row + 1)
    add_to_rows(plan, network.outputs, batch.columns, column, d, change)


@helper
def step_tile(
    plan: Plan,
    hidden: np.ndarray,
    gradient: np.ndarray,
    network: Network,
    batch: Batch,
    steps: np.ndarray,
    column: int,
    targets: bool,
) -> None:
    for d in range(0, plan.tail_start, plan.body.width * plan.lanes):
        step_span(plan, plan.body, hidden, gradient, network, batch, steps, column, targets, d)
    step_span(plan, plan.tail, hidden, gradient, network, batch, steps, column, targets, plan.tail_start)


@helper
def update(
    plan: Plan,
    hidden: np.ndarray,
    gradient: np.ndarray,
    network: Network,
    batch: Batch,
    scratch: Scratch,
    rate: float,
    measure: bool,
) -> float:
    """One SGD step. A staged plan leaves the hidden rows' share in `gradient`; otherwise that is `hidden` itself."""
    scores = scratch.scores
    # An unstaged plan has one tile; saying so lets the compiler drop the loops over further ones.
    last = batch.column_count if plan.staged else 0
    score_tile(plan, hidden, network, batch, scores, 0, plan.own_target)
    for column in range(plan.column_tile, last, plan.column_tile):
        score_tile(plan, hidden, network, batch, scores, column, False)
    loss = scores_to_steps(plan, batch, scratch, rate, measure)
    padding = -batch.column_count % plan.column_tile
    for at in range(0, padding * plan.batch_room, plan.lanes):
        store(scores, (batch.column_count + 1) * plan.batch_room + at, zeros(plan, 1, 1))
    step_tile(plan, hidden, gradient, network, batch, scores, 0, plan.own_target)
    for column in range(plan.column_tile, last, plan.column_tile):
        step_tile(plan, hidden, gradient, network, batch, scores, column, False)
    return loss


@helper
def add_gradient(plan: Plan, network: Network, word: int, gradient: np.ndarray, row: int) -> None:
    if not network.frozen[uint64(word)]:
        for d in range(0, plan.stride, plan.lanes):
            at = word * plan.stride + d
            store(network.weights, at, load(plan, network.weights, at) + load(plan, gradient, row * plan.stride + d))


def update_skipgram(
    plan: Plan, network: Network, examples: Examples, batch: Batch, scratch: Scratch, rate: float, measure: bool
) -> float:
    """The hidden rows are the input rows."""
    gradient = scratch.gradient if plan.staged else network.weights
    loss = update(plan, network.weights, gradient, network, batch, scratch, rate, measure)
    for row in range(batch.size if plan.staged else 0):
        add_gradient(plan, network, batch.rows[uint64(row)], gradient, row)
    return loss


def update_cbow(
    plan: Plan, network: Network, examples: Examples, batch: Batch, scratch: Scratch, rate: float, measure: bool
) -> float:
    """A hidden row is the mean of a window's input rows. As in word2vec.c, each of them takes its whole gradient."""
    words, starts = examples.contexts, examples.starts
    for row in range(batch.size):
        start, stop = starts[uint64(batch.rows[uint64(row)])], starts[uint64(batch.rows[uint64(row)] + 1)]
        share, to = np.float32(1) / np.float32(stop - start), row * plan.stride
        for d in range(0, plan.stride, plan.lanes):
            store(scratch.hidden, to + d, zeros(plan, 1, 1))
        for member in range(start, stop):
            at = words[uint64(member)] * plan.stride
            for d in range(0, plan.stride, plan.lanes):
                mean = fma(load(plan, network.weights, at + d), share, load(plan, scratch.hidden, to + d))
                store(scratch.hidden, to + d, mean)
    means = Batch(scratch.counting, *batch[1:])
    loss = update(plan, scratch.hidden, scratch.gradient, network, means, scratch, rate, measure)
    for row in range(batch.size):
        example = batch.rows[uint64(row)]
        for member in range(starts[uint64(example)], starts[uint64(example + 1)]):
            add_gradient(plan, network, words[uint64(member)], scratch.gradient, row)
    return loss


@chosen_by_plan
def train_batch(plan: Plan) -> Callable[..., Any]:
    return update_cbow if plan.cbow else update_skipgram
