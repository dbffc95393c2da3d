"""What the hidden rows are: the input rows themselves, or the means of windows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from w2v_cli.kernels.compiler.jit import chosen_by_plan, helper
from w2v_cli.kernels.compiler.simd import fma, load, opaque, store, zeros
from w2v_cli.kernels.plan import Plan, Span
from w2v_cli.kernels.state import Batch, Examples, Network, Scratch, Sides
from w2v_cli.kernels.update import update


def train_pairs(
    plan: Plan, network: Network, examples: Examples, batch: Batch, scratch: Scratch, rate: float, measure: bool
) -> float:
    inputs, outputs, rates = network.weights, network.outputs, network.rates
    if plan.own_target:
        sides = Sides(inputs, rates, outputs, rates + 1, outputs)
    else:
        sides = Sides(outputs, rates + 1, inputs, rates, inputs)
    return update(plan, sides, network, batch, scratch, rate, measure)


@helper
def take_mean(plan: Plan, span: Span, inputs: np.ndarray, members: np.ndarray, size: int, mean: np.ndarray) -> None:
    whole, i = zeros(plan, 1, span.width), 0
    while i < size:
        whole, i = whole + load(plan, inputs + members[i] * plan.pitch, span.width), opaque(i + 1)
    store(mean, whole * (np.float32(1) / np.float32(size)))


@helper
def hand_out(
    plan: Plan, span: Span, inputs: np.ndarray, rates: np.ndarray, members: np.ndarray, size: int, change: np.ndarray
) -> None:
    """As in word2vec.c, each member of a window takes the whole of its mean's change."""
    step, i, next_word = load(plan, change, span.width), 0, members[0]
    while i < size:
        word, next_word, i = next_word, members[i + 1], opaque(i + 1)
        store(
            inputs + word * plan.pitch,
            fma(
                step,
                rates[2 * word] if plan.has_row_rates else np.float32(1),
                load(plan, inputs + word * plan.pitch, span.width),
            ),
        )


def train_windows(
    plan: Plan, network: Network, examples: Examples, batch: Batch, scratch: Scratch, rate: float, measure: bool
) -> float:
    spans, inputs, last = plan.long_spans, network.weights, plan.long_spans.last_start
    numbers = batch.rows if plan.own_target else batch.columns
    for row in range(batch.examples):
        start, mean = examples.starts[numbers[row]], scratch.hidden + row * plan.pitch
        members, size = examples.contexts + start, examples.starts[numbers[row] + 1] - start
        if spans.several:
            for d in range(0, last, spans.body.width * plan.lanes):
                take_mean(plan, spans.body, inputs + d, members, size, mean + d)
        take_mean(plan, spans.last, inputs + last, members, size, mean + last)
    if plan.own_target:
        changes, means = scratch.hidden, Batch(scratch.counting, *batch[1:])
        sides = Sides(scratch.hidden, network.rates, network.outputs, network.rates + 1, network.outputs)
    else:
        changes, means = (
            scratch.hidden + plan.stride,
            Batch(batch.rows, batch.targets, batch.size, scratch.counting, *batch[4:]),
        )
        sides = Sides(network.outputs, network.rates + 1, scratch.hidden, scratch.unit_rate, changes)
        for d in range(0, plan.stride, plan.lanes):
            store(changes + d, zeros(plan, 1, 1))
    loss = update(plan, sides, network, means, scratch, rate, measure)
    for row in range(batch.examples):
        start, change = examples.starts[numbers[row]], changes + row * plan.pitch
        members, size = examples.contexts + start, examples.starts[numbers[row] + 1] - start
        if spans.several:
            for d in range(0, last, spans.body.width * plan.lanes):
                hand_out(plan, spans.body, inputs + d, network.rates, members, size, change + d)
        hand_out(plan, spans.last, inputs + last, network.rates, members, size, change + last)
    return loss


@chosen_by_plan
def train_batch(plan: Plan) -> Callable[..., Any]:
    """Returns the batch's summed loss when asked to measure it."""
    return train_windows if plan.cbow else train_pairs
