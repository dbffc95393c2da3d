"""Training a batch on gathered copies of its vectors, which serves attributes, dropout, decaying windows and Adagrad.

A word's vector, on either side, is its own row plus a multiple of each of its attributes' rows. The batch's hidden
vectors, targets and noise words are first gathered into small tables. `update` then takes one step at rate 1 on those
tables, so that their change is exactly the gradient. Last, each gradient is scattered to the rows that it came from.
"""

import math

import numpy as np

from w2v_cli.kernels.compiler.jit import helper
from w2v_cli.kernels.compiler.simd import fma, load, opaque, store, total, zeros
from w2v_cli.kernels.plan import Plan
from w2v_cli.kernels.random import below, random_bits
from w2v_cli.kernels.state import DROPOUT_PERIOD, Batch, Examples, Network, Scratch, Sides
from w2v_cli.kernels.update import update

INPUT, OUTPUT = range(2)  # An output row lies just after the matching input row.
_TINY = 1e-8  # This keeps Adagrad's first step finite.


@helper
def clear(plan: Plan, vector: np.ndarray) -> None:
    for d in range(0, plan.stride, plan.lanes):
        store(vector + d, zeros(plan, 1, 1))


@helper
def add_scaled(plan: Plan, target: np.ndarray, source: np.ndarray, factor: float) -> None:
    """Add `factor` times one row to another."""
    scale = np.float32(factor)
    d = 0
    while d < plan.stride:
        store(target + d, fma(load(plan, source + d, 1), scale, load(plan, target + d, 1)))
        d = opaque(d + plan.lanes)


@helper
def multiply(plan: Plan, vector: np.ndarray, factors: np.ndarray) -> None:
    for d in range(0, plan.stride, plan.lanes):
        store(vector + d, load(plan, vector + d, 1) * load(plan, factors + d, 1))


@helper
def mean_square(plan: Plan, vector: np.ndarray) -> float:
    squares = zeros(plan, 1, 1)
    for d in range(0, plan.stride, plan.lanes):
        values = load(plan, vector + d, 1)
        squares = fma(values, values, squares)
    return total(squares) / plan.dim


@helper
def gather_word(plan: Plan, network: Network, word: int, side: int, weight: float, vector: np.ndarray) -> None:
    """Add `weight` times a word's input or output vector to `vector`."""
    for at in range(network.component_starts[word], network.component_starts[word + 1]):
        row = network.weights + (network.components[at] + side) * plan.stride
        add_scaled(plan, vector, row, weight * network.component_weights[at])


@helper
def scatter_word(
    plan: Plan, network: Network, word: int, side: int, weight: float, gradient: np.ndarray, size: float, rate: float
) -> None:
    """Move the rows of a word that had this `weight` in a vector. `size` is the mean square of the gradient."""
    for at in range(network.component_starts[word], network.component_starts[word + 1]):
        row = network.components[at] + side
        share = weight * network.component_weights[at]
        step = rate * network.rates[row] * share
        if plan.adagrad:  # Each row keeps one sum of squared gradients, for all of its dimensions.
            network.squares[row] += share * share * size
            step /= math.sqrt(network.squares[row] + _TINY)
        add_scaled(plan, network.weights + row * plan.stride, gradient, step)


@helper
def context_of(plan: Plan, examples: Examples, batch: Batch, row: int) -> tuple[np.ndarray, int]:
    """Return the input words of one of the batch's examples, earliest first, and their number."""
    if plan.cbow:
        start = examples.starts[batch.rows[row]]
        return examples.contexts + start, int(examples.starts[batch.rows[row] + 1] - start)
    return batch.rows + row, 1


@helper
def latest_weight(decay: float, size: int) -> float:
    """Return the weight of the last of `size` words, if each weighs `decay` times the next and they sum to 1."""
    weights = 0.0
    for _ in range(size):
        weights = weights * decay + 1
    return 1 / weights


@helper
def dropout_mask(scratch: Scratch, key: int, row: int) -> np.ndarray:
    """Return an example's factors for dropout, which start at a random place in a long table of them."""
    return scratch.dropout + below(random_bits(key, row), DROPOUT_PERIOD)


def train_gathered(
    plan: Plan, network: Network, examples: Examples, batch: Batch, scratch: Scratch, rate: float, measure: bool
) -> float:
    """Train a batch of skip-gram pairs or CBOW windows."""
    key = random_bits(batch.columns[0] * network.word_count + batch.targets[0], int(rate * 2.0**40) + batch.rows[0])
    for row in range(batch.size):
        hidden = scratch.hidden + row * plan.pitch
        words, size = context_of(plan, examples, batch, row)
        weight = latest_weight(network.context_decay, size)
        clear(plan, hidden)
        for i in range(size - 1, -1, -1):
            gather_word(plan, network, words[i], INPUT, weight, hidden)
            weight *= network.context_decay
        multiply(plan, hidden, dropout_mask(scratch, key, row))

    # The table holds the targets and then the noise words. Beside each vector is a copy, to find its change from.
    for slot in range(batch.size + batch.padded_count):
        word = batch.targets[slot] if slot < batch.size else batch.columns[slot - batch.size]
        output = scratch.table + slot * plan.pitch
        clear(plan, output)
        clear(plan, output + plan.stride)
        gather_word(plan, network, word, OUTPUT, 1.0, output)
        add_scaled(plan, output + plan.stride, output, 1.0)
        scratch.table_biases[slot] = network.biases[word]

    numbers = scratch.row_numbers
    ones = scratch.table_rates
    table = Network(network.weights, scratch.table, network.output_start, ones, scratch.table_biases, *network[5:])
    sides = Sides(scratch.hidden, ones, scratch.table, ones, scratch.table)
    gathered = Batch(numbers, numbers, batch.size, numbers + batch.size, *batch[4:])
    loss = update(plan, sides, table, gathered, scratch, np.float32(1), measure)  # type: ignore[arg-type]

    for row in range(batch.size):
        gradient = scratch.hidden + row * plan.pitch
        multiply(plan, gradient, dropout_mask(scratch, key, row))
        squared = mean_square(plan, gradient)
        words, size = context_of(plan, examples, batch, row)
        weight = latest_weight(network.context_decay, size)
        if not plan.adagrad:  # As in word2vec.c, the mean of the words' steps is the whole gradient.
            weight *= size
        for i in range(size - 1, -1, -1):
            scatter_word(plan, network, words[i], INPUT, weight, gradient, squared, rate)
            weight *= network.context_decay
    for slot in range(batch.size + batch.column_count):
        word = batch.targets[slot] if slot < batch.size else batch.columns[slot - batch.size]
        gradient = scratch.table + slot * plan.pitch
        add_scaled(plan, gradient, gradient + plan.stride, -1.0)
        scatter_word(plan, network, word, OUTPUT, 1.0, gradient, mean_square(plan, gradient), rate)
        if plan.bias and not plan.adagrad:  # With Adagrad the biases stay as they start.
            bias_gradient = scratch.table_biases[slot] - network.biases[word]
            network.biases[word] += rate * network.rates[2 * word + 1] * bias_gradient
    return loss
