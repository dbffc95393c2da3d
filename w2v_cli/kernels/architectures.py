"""Skip-gram and CBOW: the choice of the hidden vectors that a batch is trained with.

In skip-gram, a hidden vector is a word's input row, which `update` changes in place. In CBOW, it is the mean of a
window's input rows, so the means are computed first and their changes are added to those rows afterwards.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from w2v_cli.kernels.compiler.jit import chosen_by_plan, helper
from w2v_cli.kernels.compiler.simd import fma, load, opaque, store, zeros
from w2v_cli.kernels.gathered import train_gathered
from w2v_cli.kernels.plan import Plan, Span
from w2v_cli.kernels.state import Batch, Examples, Network, Scratch, Sides
from w2v_cli.kernels.update import update


def train_pairs(
    plan: Plan, network: Network, examples: Examples, batch: Batch, scratch: Scratch, rate: float, measure: bool
) -> float:
    """Train a batch of skip-gram pairs. Against a tree, the two sides are swapped: see `Batch`."""
    inputs = network.weights
    outputs = network.outputs
    rates = network.rates
    if plan.own_target:
        sides = Sides(rows=inputs, row_rates=rates, columns=outputs, column_rates=rates + 1, column_changes=outputs)
    else:
        sides = Sides(rows=outputs, row_rates=rates + 1, columns=inputs, column_rates=rates, column_changes=inputs)
    return update(plan, sides, network, batch, scratch, rate, measure)


@helper
def take_mean(plan: Plan, span: Span, inputs: np.ndarray, members: np.ndarray, size: int, mean: np.ndarray) -> None:
    """Write one span of the mean of the input rows members[:size] to `mean`."""
    summed = zeros(plan, 1, span.width)
    i = 0
    while i < size:
        summed = summed + load(plan, inputs + members[i] * plan.pitch, span.width)
        i = opaque(i + 1)
    store(mean, summed * (np.float32(1) / np.float32(size)))


@helper
def add_to_members(
    plan: Plan, span: Span, inputs: np.ndarray, rates: np.ndarray, members: np.ndarray, size: int, change: np.ndarray
) -> None:
    """Add one span of a mean's change to each of the input rows members[:size].

    As in word2vec.c, each row takes the whole change, which is not divided by the size of the window.
    """
    step = load(plan, change, span.width)
    i = 0
    next_word = members[0]
    while i < size:
        word = next_word
        next_word = members[i + 1]
        i = opaque(i + 1)
        row = inputs + word * plan.pitch
        row_rate = rates[2 * word] if plan.has_row_rates else np.float32(1)
        store(row, fma(step, row_rate, load(plan, row, span.width)))


def train_windows(
    plan: Plan, network: Network, examples: Examples, batch: Batch, scratch: Scratch, rate: float, measure: bool
) -> float:
    """Train a batch of CBOW windows: take their means, update those, and pass the changes on to the input rows."""
    spans = plan.long_spans
    inputs = network.weights
    last = plan.long_spans.last_start
    numbers = batch.rows if plan.own_target else batch.columns
    for row in range(batch.examples):
        start = examples.starts[numbers[row]]
        mean = scratch.hidden + row * plan.pitch
        members = examples.contexts + start
        size = examples.starts[numbers[row] + 1] - start
        if spans.several:
            for d in range(0, last, spans.body.width * plan.lanes):
                take_mean(plan, spans.body, inputs + d, members, size, mean + d)
        take_mean(plan, spans.last, inputs + last, members, size, mean + last)
    if plan.own_target:
        # The means are the batch's rows, and the update replaces each by its change.
        changes = scratch.hidden
        means = Batch(scratch.row_numbers, *batch[1:])
        sides = Sides(
            rows=scratch.hidden,
            row_rates=network.rates,
            columns=network.outputs,
            column_rates=network.rates + 1,
            column_changes=network.outputs,
        )
    else:
        # Against a tree the means are the columns, and the change of each is collected in the row after it.
        changes = scratch.hidden + plan.stride
        means = Batch(batch.rows, batch.targets, batch.size, scratch.row_numbers, *batch[4:])
        sides = Sides(
            rows=network.outputs,
            row_rates=network.rates + 1,
            columns=scratch.hidden,
            column_rates=scratch.unit_rate,
            column_changes=changes,
        )
        for d in range(0, plan.stride, plan.lanes):
            store(changes + d, zeros(plan, 1, 1))
    loss = update(plan, sides, network, means, scratch, rate, measure)
    for row in range(batch.examples):
        start = examples.starts[numbers[row]]
        change = changes + row * plan.pitch
        members = examples.contexts + start
        size = examples.starts[numbers[row] + 1] - start
        if spans.several:
            for d in range(0, last, spans.body.width * plan.lanes):
                add_to_members(plan, spans.body, inputs + d, network.rates, members, size, change + d)
        add_to_members(plan, spans.last, inputs + last, network.rates, members, size, change + last)
    return loss


@chosen_by_plan
def train_batch(plan: Plan) -> Callable[..., Any]:
    """Train one batch with the plan's architecture. It returns the summed loss if `measure` is set, and otherwise 0."""
    if plan.gathers:
        return train_gathered
    return train_windows if plan.cbow else train_pairs
