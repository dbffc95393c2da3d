"""The loss functions, which replace a batch's scores with steps.

A step is -rate * dLoss/dScore. The scores already include -log Q, which is folded into the biases. Each lane of a
vector holds a different row of the batch, so all of the arithmetic is elementwise.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from w2v_cli.kernels.compiler.jit import chosen_by_plan, helper
from w2v_cli.kernels.compiler.simd import (
    Block,
    add_to_exponent,
    at_least,
    at_most,
    fma,
    load,
    replace_where_id,
    store,
    zeros,
)
from w2v_cli.kernels.plan import Plan
from w2v_cli.kernels.state import Batch, Network, Scratch

MASKED = -1e30  # An accidental hit is given this score, so that it takes no step and adds no loss.
ROUNDER = 1.5 * 2**23  # Adding this rounds a float32 to an integer, which lands in the low bits.
LOG2_E = 1.4426950408889634
# Beyond this a probability is under 1e-13; smaller ones would cause slow denormal numbers in the update.
EXP_LIMIT = 30.0


@helper
def exp(x: Block) -> Block:
    """Return e**x, as a power of two times a quartic in the remainder. The relative error is under 1e-5."""
    power = at_most(at_least(x, -EXP_LIMIT), EXP_LIMIT) * LOG2_E
    carrier = power + ROUNDER
    rest = power - (carrier - ROUNDER)
    series = fma(fma(fma(fma(rest, 0.00957007, 0.05591786), rest, 0.24024745), rest, 0.69312181), rest, 0.99999926)
    return add_to_exponent(series, carrier)


@helper
def softplus(x: Block) -> Block:
    """Return log(1 + e**x), as max(x, 0) + 2 artanh(s), where s = t / (2 + t) and t = exp(-|x|)."""
    small = exp(at_most(x, 0.0 - x))
    s = small / (small + 2.0)
    square = s * s
    series = fma(fma(fma(fma(square, 2 / 9, 2 / 7), square, 2 / 5), square, 2 / 3), square, 2.0)
    return fma(s, series, at_least(x, 0.0))


@helper
def column_score(plan: Plan, batch: Batch, scores: np.ndarray, column: int, row: int) -> Block:
    """Return a column's scores against the rows from `row` on.

    An accidental hit is a noise word that is also the row's target. If the plan says so, its score is masked.
    """
    score = load(plan, scores + ((column + 1) * plan.batch_capacity + row), plan.loss_width)
    if plan.mask_hits:
        score = replace_where_id(score, batch.target_words + row, batch.column_words[column], MASKED)
    return score


@helper
def correct_for_self_noise(plan: Plan, network: Network, batch: Batch, scores: np.ndarray) -> None:
    """Lower the score wherever a word meets itself.

    With self-noise, a word is its own noise more often than Q says, so its log Q correction is larger there.
    """
    for row in range(batch.size if plan.own_target else 0):
        if batch.row_words[row] == batch.target_words[row]:
            scores[row] += network.self_offsets[batch.row_words[row]]
    for column in range(batch.column_count):
        column_scores = scores + (column + 1) * plan.batch_capacity
        word = batch.column_words[column]
        score = load(plan, column_scores, plan.batch_vectors)
        store(column_scores, replace_where_id(score, batch.row_words, word, score + network.self_offsets[word]))


def logistic_steps(plan: Plan, network: Network, batch: Batch, scratch: Scratch, rate: float, measure: bool) -> float:
    """Compute the steps of a logistic loss, in which each score is a binary decision of its own.

    With sign +1 for a positive and -1 for a negative, loss = softplus(-sign * score) and step = rate * sign * σ(-sign *
    score). In a tree, the sign is the branch that is taken at the node.
    """
    scores = scratch.scores
    summed_loss = 0.0
    if plan.self_noise:
        correct_for_self_noise(plan, network, batch, scores)
    real = batch.real or not plan.self_noise
    for row in range(0, batch.size, plan.loss_rows):
        loss = zeros(plan, 1, plan.loss_width)
        if plan.own_target:
            sign = np.float32(1 if real else -1)
            margin = load(plan, scores + row, plan.loss_width) * sign
            store(scores + row, (rate * sign) / (exp(margin) + 1.0))
            if measure:
                loss = softplus(0.0 - margin)
        for column in range(batch.column_count):
            signs = load(plan, scratch.signs + row, plan.loss_width) if plan.tree else np.float32(-1)
            margin = column_score(plan, batch, scores, column, row) * signs
            # Multiplying by `real` zeroes the columns' steps in a self-noise batch, with no branch in this loop.
            step = signs * np.float32(rate * real) / (exp(margin) + 1.0)
            store(scores + ((column + 1) * plan.batch_capacity + row), step)
            if measure:
                loss = loss + softplus(0.0 - margin)
        if measure:
            store(scratch.losses, loss)
            for lane in range(min(plan.loss_rows, batch.size - row)):
                summed_loss += scratch.losses[lane]
    return summed_loss


def softmax_steps(plan: Plan, network: Network, batch: Batch, scratch: Scratch, rate: float, measure: bool) -> float:
    """Compute the steps of a softmax over each row's target and the columns.

    Here loss = log Σ e**score - the target's score, and step = rate * (label - softmax). Each row's highest score is
    subtracted first, so that nothing overflows.
    """
    scores = scratch.scores
    loss = 0.0
    for row in range(0, batch.size, plan.loss_rows):
        top = target = load(plan, scores + row, plan.loss_width)
        for column in range(batch.column_count):
            top = at_least(column_score(plan, batch, scores, column, row), top)
        denominator = exp(target - top)
        others = zeros(plan, 1, plan.loss_width)
        for column in range(batch.column_count):
            weight = exp(column_score(plan, batch, scores, column, row) - top)
            denominator = denominator + weight
            # A kept hit's step is netted against the target's, since large opposed steps would not quite cancel.
            weight = replace_where_id(weight, batch.target_words + row, batch.column_words[column], 0.0)
            store(scores + ((column + 1) * plan.batch_capacity + row), weight)
            others = others + weight
        scale = (0.0 - rate) / denominator
        store(scores + row, 0.0 - others * scale)
        for at in range(plan.batch_capacity + row, (batch.column_count + 1) * plan.batch_capacity, plan.batch_capacity):
            store(scores + at, load(plan, scores + at, plan.loss_width) * scale)
        if measure:
            store(scratch.losses, denominator)
            store(scratch.losses + plan.loss_rows, top - target)
            for lane in range(min(plan.loss_rows, batch.size - row)):
                loss += math.log(scratch.losses[lane]) + scratch.losses[plan.loss_rows + lane]
    return loss


@chosen_by_plan
def scores_to_steps(plan: Plan) -> Callable[..., Any]:
    """Replace the scores with the plan's steps. It returns the summed loss if `measure` is set, and otherwise 0."""
    return softmax_steps if plan.softmax else logistic_steps
