"""The one update that every architecture and objective shares.

A batch's hidden rows meet the shared columns as a small matrix product, and each meets its own target:

    scores = hidden · outputs;   steps = loss(scores);   hidden += steps · outputs;   outputs += stepsᵀ · hidden

If the plan has rates, each row's change is then scaled by its own.
"""

import numpy as np

from w2v_cli.kernels.compiler.jit import helper
from w2v_cli.kernels.compiler.memory import LINE_FLOATS, prefetch
from w2v_cli.kernels.compiler.simd import (
    add_product,
    add_to_rows,
    beside,
    broadcast,
    fma,
    load,
    load_rows,
    opaque,
    store,
    store_sums,
    total,
    transpose,
    zeros,
)
from w2v_cli.kernels.losses import scores_to_steps
from w2v_cli.kernels.plan import Plan, Span
from w2v_cli.kernels.state import Batch, Network, Scratch, Sides


@helper
def score_tile(plan: Plan, sides: Sides, batch: Batch, scores: np.ndarray, column: int, targets: bool) -> None:
    """Score every row against one tile of columns and, if asked, against its target."""
    hidden = sides.rows
    outputs = sides.columns
    columns = batch.columns + column
    for row in range(0, batch.size, plan.row_tile):
        own = zeros(plan, plan.row_tile, 1)
        shared = zeros(plan, plan.row_tile, plan.column_tile)
        d = 0
        while d < plan.stride:
            x = load_rows(plan, hidden, batch.rows + row, plan.row_tile, d, 1)
            if targets:
                own = fma(x, load_rows(plan, outputs, batch.targets + row, plan.row_tile, d, 1), own)
            shared = add_product(shared, x, transpose(load_rows(plan, outputs, columns, plan.column_tile, d, 1)))
            d = opaque(d + plan.lanes)
        if targets:
            store_sums(scores + row, plan.batch_capacity, beside(own, shared))
        else:
            store_sums(scores + ((column + 1) * plan.batch_capacity + row), plan.batch_capacity, shared)


@helper
def score_targets(plan: Plan, sides: Sides, batch: Batch, scores: np.ndarray) -> None:
    """Score every row against its own target, for a batch that has no columns."""
    for row in range(0, batch.size, plan.row_tile):
        own = zeros(plan, plan.row_tile, 1)
        d = 0
        while d < plan.stride:
            x = load_rows(plan, sides.rows, batch.rows + row, plan.row_tile, d, 1)
            own = fma(x, load_rows(plan, sides.columns, batch.targets + row, plan.row_tile, d, 1), own)
            d = opaque(d + plan.lanes)
        store_sums(scores + row, plan.batch_capacity, own)


@helper
def gather_rates(plan: Plan, sides: Sides, batch: Batch, scratch: Scratch) -> None:
    """Look up each row's rate factor, and scale each target's step by the target's own factor."""
    for row in range(batch.size):
        if not plan.mean_rows:
            scratch.row_rates[row] = sides.row_rates[2 * batch.rows[row]]
        if plan.own_target:
            scratch.target_steps[row] = scratch.scores[row] * sides.column_rates[2 * batch.targets[row]]


@helper
def step_tiles(plan: Plan, span: Span, sides: Sides, batch: Batch, scratch: Scratch, d: int) -> None:
    """Update one span of every column, a tile at a time, and sum the hidden rows' change in `hidden_gradient`.

    The registers hold a tile's change and then the tile itself, but never both, so the span can be twice as wide.
    """
    width = span.width
    for column in range(0, batch.column_count, plan.column_tile):
        steps = scratch.scores + (column + 1) * plan.batch_capacity
        change = zeros(plan, plan.column_tile, width)
        row = 0
        while row < batch.size:
            x = load(plan, sides.rows + (batch.rows[row] * plan.pitch + d), width)
            change = add_product(change, broadcast(plan, steps + row, plan.column_tile), x)
            row = opaque(row + 1)
        y = add_to_rows(plan, sides.columns + d, sides.column_rates, batch.columns + column, change, 1.0)
        row = 0
        while row < batch.size:
            gradient = scratch.hidden_gradient + row * width * plan.lanes
            step = broadcast(plan, steps + row, plan.column_tile)
            store(gradient, add_product(load(plan, gradient, width), transpose(step), y))
            row = opaque(row + 1)


@helper
def step_span(plan: Plan, span: Span, sides: Sides, network: Network, batch: Batch, scratch: Scratch, d: int) -> None:
    """Apply the steps to one span of the batch's rows, targets and columns, from float `d` of each on.

    A lone tile of columns stays in registers throughout, together with its change.
    """
    width = span.width
    steps = scratch.scores
    if plan.multi_tile:
        step_tiles(plan, span, sides, batch, scratch, d)
    if plan.columns_in_registers:
        y = load_rows(plan, sides.columns, batch.columns, plan.column_tile, d, width)
        change = zeros(plan, plan.column_tile, width)
    hidden = sides.rows + d
    outputs = network.outputs + d
    row = 0
    next_word = batch.rows[0] * plan.pitch
    next_target = batch.targets[0] * plan.pitch
    while row < batch.size:
        # Ids are fetched an iteration early, since some CPUs delay a load until all earlier stores have addresses.
        word, target = next_word, next_target
        next_word = batch.rows[row + 1] * plan.pitch
        next_target = batch.targets[row + 1] * plan.pitch
        for i in range(plan.prefetches):
            prefetch_span(outputs + scratch.prefetch_offsets[plan.prefetches * row + i], width * plan.lanes)
        x = moved = load(plan, hidden + word, width)
        if plan.separate_gradient:
            moved = zeros(plan, 1, width)
        if plan.multi_tile:
            moved = moved + load(plan, scratch.hidden_gradient + row * width * plan.lanes, width)
            store(scratch.hidden_gradient + row * width * plan.lanes, zeros(plan, 1, width))
        if plan.own_target:
            own = load(plan, outputs + target, width)
            moved = fma(own, steps[row], moved)
            store(outputs + target, fma(x, scratch.target_steps[row] if plan.has_row_rates else steps[row], own))
        if plan.columns_in_registers:
            step = broadcast(plan, steps + (plan.batch_capacity + row), plan.column_tile)
            moved = add_product(moved, transpose(step), y)
            change = add_product(change, step, x)
        if plan.has_row_rates and not plan.mean_rows:
            moved = fma(moved, scratch.row_rates[row], x)
        store(hidden + word, moved)
        row = opaque(row + 1)
    if plan.columns_in_registers:
        add_to_rows(plan, sides.column_changes + d, sides.column_rates, batch.columns, change, 1.0)


@helper
def prefetch_span(start: np.ndarray, floats: int) -> None:
    """Prefetch `floats` floats from `start` on, to be written."""
    for line in range(0, floats, LINE_FLOATS):
        prefetch(start, line, True)


@helper
def add_biases(plan: Plan, network: Network, batch: Batch, scores: np.ndarray) -> None:
    """Add the biases of the targets and the columns to their scores."""
    if plan.own_target:
        for row in range(batch.size):
            scores[row] += network.biases[batch.targets[row] * plan.bias_gap]
    for column in range(batch.column_count):
        column_values = scores + (column + 1) * plan.batch_capacity
        store(
            column_values,
            load(plan, column_values, plan.batch_vectors) + network.biases[batch.columns[column] * plan.bias_gap],
        )


@helper
def step_biases(plan: Plan, network: Network, batch: Batch, steps: np.ndarray) -> None:
    """Add each output's steps to its bias, since the derivative of a score by its bias is 1."""
    rates = network.rates + 1
    if plan.own_target:
        for row in range(batch.size):
            network.biases[batch.targets[row] * plan.bias_gap] += steps[row] * rates[2 * batch.targets[row]]
    for column in range(batch.column_count):
        column_values = steps + (column + 1) * plan.batch_capacity
        word = batch.columns[column]
        for row in range(batch.size, plan.batch_capacity):
            column_values[row] = 0
        network.biases[word * plan.bias_gap] += total(load(plan, column_values, plan.batch_vectors)) * rates[2 * word]


@helper
def update(
    plan: Plan, sides: Sides, network: Network, batch: Batch, scratch: Scratch, rate: float, measure: bool
) -> float:
    """Take one SGD step on a batch. Return its summed loss if `measure` is set, and otherwise 0.

    Rows that are CBOW's means are replaced by their change, for the caller to pass on to the input rows.
    """
    scores = scratch.scores
    if plan.has_negatives:
        score_tile(plan, sides, batch, scores, 0, plan.own_target)
    else:
        score_targets(plan, sides, batch, scores)
    if plan.multi_tile:
        for column in range(plan.column_tile, batch.column_count, plan.column_tile):
            score_tile(plan, sides, batch, scores, column, False)
    if plan.bias:
        add_biases(plan, network, batch, scores)
    loss = scores_to_steps(plan, network, batch, scratch, rate, measure)
    if plan.bias:
        step_biases(plan, network, batch, scores)
    if plan.has_row_rates:
        gather_rates(plan, sides, batch, scratch)
    if plan.ragged:
        for column in range(batch.column_count, batch.padded_count):
            store(scores + (column + 1) * plan.batch_capacity, zeros(plan, 1, plan.batch_vectors))
    if plan.spans.several:
        for d in range(0, plan.spans.last_start, plan.spans.body.width * plan.lanes):
            step_span(plan, plan.spans.body, sides, network, batch, scratch, d)
    step_span(plan, plan.spans.last, sides, network, batch, scratch, plan.spans.last_start)
    return loss
