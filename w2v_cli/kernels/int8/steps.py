"""The logistic loss of a tile, which replaces its integer scores with steps of one byte.

A token meets every neighbour in its window, with the chance that a drawn window would have reached that neighbour as
its weight. It meets each noise word once, with a weight that makes all of them together count as much as `--negative`
noise words for each of those neighbours. The expected gradient is therefore that of the float kernel.

The noise rows are negated when they are quantised, so every step is weight * σ(-score), which is never negative. It is
rounded to a whole number after a uniform number in (0, 1) is added, so the rounding has no bias.
"""

import numpy as np

from w2v_cli.kernels.compiler.integers import (
    add_dots,
    filled_integers,
    join_bytes,
    load_integers,
    skew_bytes,
    store_low_bytes,
    to_floats,
    to_integers,
    where_equal,
)
from w2v_cli.kernels.compiler.jit import helper
from w2v_cli.kernels.compiler.simd import Block, fma, load, opaque, store, total, zeros
from w2v_cli.kernels.int8.buffers import DITHER_PERIOD, TILE, Tile, TilePlan
from w2v_cli.kernels.losses import exp, softplus
from w2v_cli.kernels.plan import Real
from w2v_cli.kernels.state import Network

_DITHER_STRIDE = 67  # Each column reads the table of rounding offsets this much further on than the last.


@helper
def block_of(plan: TilePlan, integers: np.ndarray) -> Block:
    """Load one integer for each of a block of tokens."""
    return load_integers(plan, integers, 1, 0, plan.width)


@helper
def scores_of(plan: TilePlan, tile: Tile, sums: np.ndarray, t: int, to_score: Real) -> Block:
    """Return a column's scores against the block of inputs from `t` on, given its integer sums."""
    return fma(to_floats(block_of(plan, sums + t)), to_score, load(plan, tile.score_offsets + t, plan.width))


@helper
def rounded_steps(plan: TilePlan, tile: Tile, scores: Block, weights: Block, dither_at: int) -> Block:
    """Return weights * σ(-scores), rounded at random to whole numbers."""
    dither = load(plan, tile.dither + (dither_at & (DITHER_PERIOD - 1)), plan.width)
    return to_integers(weights / (exp(scores) + 1.0) + dither)


@helper
def neighbour_weights(plan: TilePlan, tile: Tile, lines: np.ndarray, t: int, offset: int) -> Block:
    """Return the weights of a block's neighbours at one offset. A neighbour on another line weighs nothing."""
    weight = tile.offset_weights[tile.window + offset]
    return where_equal(block_of(plan, tile.input_lines + t), block_of(plan, lines + (t + offset)), weight)


@helper
def band_steps(
    plan: TilePlan, tile: Tile, words: np.ndarray, lines: np.ndarray, to_score: Real, dither_at: int, measure: bool
) -> Real:
    """Compute the steps between inputs and their neighbours, and sum each input's weights.

    Return the weighted loss if `measure` is set, and otherwise 0.
    """
    loss = np.float32(0)
    for t in range(0, TILE, plan.block):
        summed = zeros(plan, 1, plan.width)
        for offset in range(-tile.window, tile.window + 1):
            if offset:
                column = tile.band + (tile.margin + offset) * tile.band_gap
                scores = scores_of(plan, tile, column, t, to_score)
                if plan.bias:
                    scores = scores + load(plan, tile.biases + (tile.margin + t + offset), plan.width)
                if plan.self_noise:
                    scores = scores + self_correction(plan, tile, words, t, block_of(plan, words + (t + offset)))
                weights = neighbour_weights(plan, tile, lines, t, offset)
                store(column + t, rounded_steps(plan, tile, scores, weights, dither_at + offset * _DITHER_STRIDE + t))
                summed = summed + weights
                if measure:
                    loss += total(weights * softplus(0.0 - scores))
        store(tile.token_weights + t, summed)
    return loss


@helper
def self_correction(plan: TilePlan, tile: Tile, words: np.ndarray, t: int, others: Block) -> Block:
    """Return what self-noise adds to a block's scores against the words `others`: see `losses`."""
    return where_equal(block_of(plan, words + t), others, load(plan, tile.self_offsets + t, plan.width))


@helper
def is_a_neighbour(plan: TilePlan, tile: Tile, words: np.ndarray, word: int) -> bool:
    """Return whether `word` stands in the tile or within a window of it."""
    wanted = filled_integers(plan, 1, 1, word)
    found = zeros(plan, 1, 1)
    at = -tile.window
    while at < TILE + tile.window:
        found = found + where_equal(load_integers(plan, words + at, 1, 0, 1), wanted, 1.0)
        at = opaque(at + plan.lanes)
    return total(found) > 0


@helper
def weights_without(plan: TilePlan, tile: Tile, words: np.ndarray, lines: np.ndarray, t: int, word: int) -> Block:
    """Return the sum of each input's neighbour weights, for a block, without the neighbours that are `word`."""
    wanted = filled_integers(plan, 1, plan.width, word)
    summed = zeros(plan, 1, plan.width)
    for offset in range(-tile.window, tile.window + 1):
        weights = neighbour_weights(plan, tile, lines, t, offset)
        summed = summed + (weights - where_equal(block_of(plan, words + (t + offset)), wanted, weights))
    return summed


@helper
def noise_steps(
    plan: TilePlan,
    network: Network,
    tile: Tile,
    words: np.ndarray,
    lines: np.ndarray,
    to_score: Real,
    dither_at: int,
    measure: bool,
) -> Real:
    """Compute the steps between inputs and noise words.

    Return the weighted loss if `measure` is set, and otherwise 0.
    """
    loss = np.float32(0)
    for j in range(tile.noise_count):
        word = tile.noise[j]
        column = tile.noise_steps + j * TILE
        # An accidental hit is a noise word that is also a pair's target. It is not noise for that pair.
        hit = is_a_neighbour(plan, tile, words, word) if plan.mask_hits else False
        summed = zeros(plan, 1, plan.width)
        for t in range(0, TILE, plan.block):
            scores = scores_of(plan, tile, column, t, to_score)
            if plan.bias:
                scores = scores - network.biases[word]
            if plan.self_noise:
                scores = scores - self_correction(plan, tile, words, t, filled_integers(plan, 1, plan.width, word))
            weights = load(plan, tile.token_weights + t, plan.width)
            if plan.mask_hits and hit:
                weights = weights_without(plan, tile, words, lines, t, word)
            weights = weights * tile.noise_share
            steps = rounded_steps(plan, tile, scores, weights, dither_at + j * _DITHER_STRIDE + t)
            store(column + t, steps)
            store_low_bytes(tile.steps_of_noise, j * TILE + t, steps)
            summed = summed + to_floats(steps)
            if measure:
                loss += total(weights * softplus(0.0 - scores))
        if plan.bias:
            tile.noise_sums[j] = total(summed)
    return loss


@helper
def self_noise_steps(plan: TilePlan, network: Network, tile: Tile, to_score: Real, dither_at: int) -> None:
    """Compute each input's step away from its own output row, in whole pairs, so that most inputs take none."""
    for t in range(0, TILE, plan.block):
        scores = scores_of(plan, tile, tile.self_steps, t, to_score) + load(plan, tile.self_offsets + t, plan.width)
        scores = scores + load(plan, tile.biases + (tile.margin + t), plan.width)
        weights = load(plan, tile.token_weights + t, plan.width) * (network.self_noise / tile.step_unit)
        store(tile.self_steps + t, rounded_steps(plan, tile, 0.0 - scores, weights, dither_at + t))


@helper
def pack_band(plan: TilePlan, tile: Tile, source: np.ndarray, gap: int, count: int, target: np.ndarray) -> None:
    """Pack the band's steps into bytes that line up with quads, for `count` rows of the model.

    source[i * gap + t] is row t's step with row t + i of the other matrix. Its first quad there starts at the multiple
    of four at or before t, so its bytes are moved up by t % 4 places.
    """
    t = 0
    while t < count:
        before = filled_integers(plan, 1, 1, 0)
        quad = 0
        while quad < tile.band_quads:
            joined = join_bytes(load_integers(plan, source + (4 * quad * gap + t), 4, gap, 1))
            store(target + (quad * tile.band_gap + t), skew_bytes(joined, before))
            before = joined
            quad = opaque(quad + 1)
        t += plan.lanes


@helper
def pack_steps(plan: TilePlan, tile: Tile) -> None:
    """Pack the steps into bytes, once for the inputs' gradient and once, transposed, for their neighbours'."""
    gap = tile.band_gap
    reach = 2 * tile.margin
    pack_band(plan, tile, tile.band, gap, TILE, tile.steps_of_inputs)
    # A column's steps lie on a diagonal of the band, which starts in its last row.
    pack_band(plan, tile, tile.band + reach * (gap - 1), 1 - gap, TILE + reach, tile.steps_of_neighbours)
    for quad in range(tile.noise_count >> 2):
        for t in range(0, TILE, plan.block):
            four = load_integers(plan, tile.noise_steps + (4 * quad * TILE + t), 4, TILE, plan.width)
            store(tile.steps_of_inputs + ((tile.band_quads + quad) * gap + t), join_bytes(four))


@helper
def update_biases(plan: TilePlan, network: Network, tile: Tile, columns: np.ndarray, size: int, factor: Real) -> None:
    """Add the sum of each column's steps, times `factor`, to its bias. Noise words move the other way."""
    count = size + 2 * tile.margin
    ones = filled_integers(plan, 1, 1, 0x01010101)
    c = 0
    while c < count:
        sums = filled_integers(plan, 1, 1, 0)
        for quad in range(tile.band_quads):
            steps = load_integers(plan, tile.steps_of_neighbours + (quad * tile.band_gap + c), 1, 0, 1)
            sums = add_dots(plan, sums, steps, ones)
        store(tile.biases + c, to_floats(sums))
        c += plan.lanes
    for c in range(count):
        add_to_bias(plan, network, columns[c], tile.biases[c] * factor)
    for j in range(tile.noise_count):
        add_to_bias(plan, network, tile.noise[j], tile.noise_sums[j] * -factor)


@helper
def add_to_bias(plan: TilePlan, network: Network, word: int, change: Real) -> None:
    """Add `change`, times the rate factor of the word's output row, to its bias."""
    network.biases[word] += change * network.rates[2 * word + 1] if plan.has_row_rates else change
