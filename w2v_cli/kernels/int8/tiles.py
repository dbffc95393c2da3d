"""The entry point of the int8 kernel, which trains one job as a sequence of tiles.

It subsamples a chunk of tokens as the float kernel does, but forms no list of pairs. Each tile of consecutive tokens is
quantised and scored against its neighbours and its noise words (see `products`), the scores become steps (see `steps`),
and the steps move the rows. A job takes nothing over from the one before it, so a resumed run repeats an unbroken one.
"""

import math

import numpy as np

from w2v_cli.kernels.batches import use_own_rows
from w2v_cli.kernels.compiler.integers import BYTE_OFFSET, LARGEST_SIGNED
from w2v_cli.kernels.compiler.jit import helper, kernel
from w2v_cli.kernels.compiler.pointers import with_pointers
from w2v_cli.kernels.compiler.simd import fma, load, opaque, store, total
from w2v_cli.kernels.features import compose, list_inputs, scatter
from w2v_cli.kernels.int8.buffers import DITHER_PERIOD, REPEAT_SLOTS, TILE, Tile, TilePlan
from w2v_cli.kernels.int8.products import quantise, score, update_columns, update_inputs
from w2v_cli.kernels.int8.steps import (
    add_to_bias,
    band_steps,
    noise_steps,
    pack_steps,
    self_noise_steps,
    update_biases,
)
from w2v_cli.kernels.plan import Real
from w2v_cli.kernels.random import below, draw_alias, prefetch_alias, random_bits
from w2v_cli.kernels.state import Examples, Network, Stream, Windows
from w2v_cli.kernels.train import Job
from w2v_cli.kernels.weight_decay import decay_rows
from w2v_cli.kernels.windows import mark_inputs, subsample

# A matrix's peak is the magnitude that is quantised to LARGEST_SIGNED. It follows the largest of the recent tiles.
SMALLEST_PEAK = 1e-6
LARGEST_PEAK = 1e6  # Rows that outgrow this have diverged.
PEAK_DECAY = 0.98
# A value above its peak is clipped, unless it would be a byte this large. A job's first tile has to find the peaks.
_RESCALE_AT = 127
_RESCALE_FIRST_AT = LARGEST_SIGNED + 4


@helper
def tile_size(plan: TilePlan, network: Network, tile: Tile, words: np.ndarray, longest: int, rate: float) -> int:
    """Return how many tokens the next tile takes: as many as keep its repeats within both limits, up to `longest`."""
    most_repeats = np.float32(tile.word_budget / rate)
    most_copies = np.float32(tile.most_copies)
    copies = np.float32(0)  # For each token so far, this adds up the other tokens of the same word.
    scanned = 0
    size = 1
    while scanned < longest:
        word = words[scanned]
        earlier = tile.repeats[word & (REPEAT_SLOTS - 1)]
        repeats = np.float32(earlier) * network.rates[2 * word + 1] if plan.has_row_rates else np.float32(earlier)
        if repeats >= most_repeats:
            break
        tile.repeats[word & (REPEAT_SLOTS - 1)] = earlier + 1
        copies += repeats + repeats
        scanned += 1
        size = scanned if copies <= most_copies * np.float32(scanned) else size
    for t in range(scanned):
        tile.repeats[words[t] & (REPEAT_SLOTS - 1)] = 0
    return size


@helper
def draw_noise(plan: TilePlan, network: Network, tile: Tile, key: int, number: int) -> None:
    """Move the next tile's noise words up to be this tile's, and draw those of tile `number` in their place."""
    count = tile.noise_count
    coming = tile.noise + count
    for j in range(count):
        tile.noise[j] = coming[j]
        prefetch_alias(network.alias, network.alias_size, key, (number + 1) * count + j)
        coming[j] = draw_alias(network.alias, network.alias_size, key, number * count + j)
    use_own_rows(network, coming, count)


@helper
def next_peak(peak: Real, scale: Real, largest_byte: int) -> float:
    """Return a matrix's peak for the next tile, given the largest byte that `scale` gave in this one."""
    return max(float(largest_byte / scale), float(peak * PEAK_DECAY), SMALLEST_PEAK)


@helper
def gather_biases(plan: TilePlan, network: Network, tile: Tile, words: np.ndarray, size: int) -> None:
    """Copy the biases of the tile's neighbour columns, and its inputs' corrections for self-noise."""
    columns = words + -tile.margin
    for c in range(size + 2 * tile.margin):
        tile.biases[c] = network.biases[columns[c]]
    if plan.self_noise:
        for t in range(size):
            tile.self_offsets[t] = network.self_offsets[words[t]]


@helper
def update_self_noise(
    plan: TilePlan, network: Network, tile: Tile, inputs: np.ndarray, words: np.ndarray, size: int, rate: Real
) -> None:
    """Push apart the input and output rows of the tokens that take a self-noise step. This is done in float32."""
    for t in range(size):
        if tile.self_steps[t]:
            step = np.float32(-rate * tile.self_steps[t])
            input_step = step * network.rates[2 * inputs[t]] if plan.has_row_rates else step
            output_step = step * network.rates[2 * words[t] + 1] if plan.has_row_rates else step
            input_row = network.weights + inputs[t] * plan.pitch
            output_row = network.outputs + words[t] * plan.pitch
            d = 0
            while d < plan.stride:
                x = load(plan, input_row + d, 1)
                y = load(plan, output_row + d, 1)
                store(input_row + d, fma(y, input_step, x))
                store(output_row + d, fma(x, output_step, y))
                d = opaque(d + plan.lanes)
            add_to_bias(plan, network, words[t], step)


@helper
def quantise_tile(
    plan: TilePlan,
    network: Network,
    tile: Tile,
    inputs: np.ndarray,
    words: np.ndarray,
    size: int,
    input_scale: Real,
    output_scale: Real,
) -> tuple[int, int]:
    """Quantise the tile's inputs and columns, and return the largest byte of each. Noise rows are negated."""
    outputs = network.outputs
    groups = tile.columns_by_dimension
    gap = tile.column_gap
    quads = tile.columns_by_quad
    first_noise = TILE + 2 * tile.margin
    largest_input = quantise(
        plan, network.weights, inputs, size, input_scale, tile.inputs_by_dimension, TILE, 0, tile.inputs_by_quad
    )
    largest_neighbour = quantise(
        plan, outputs, words + -tile.margin, size + 2 * tile.margin, output_scale, groups, gap, BYTE_OFFSET, quads
    )
    groups = groups + first_noise
    quads = quads + (first_noise >> 2) * plan.stride
    largest_noise = quantise(
        plan, outputs, tile.noise, tile.noise_count, -output_scale, groups, gap, BYTE_OFFSET, quads
    )
    return largest_input, max(largest_neighbour, largest_noise)


@helper
def train_tile(
    plan: TilePlan,
    network: Network,
    tile: Tile,
    inputs: np.ndarray,
    words: np.ndarray,
    lines: np.ndarray,
    size: int,
    input_scale: Real,
    output_scale: Real,
    rate: Real,
    dither_at: int,
    measure: bool,
) -> tuple[Real, Real]:
    """Take one SGD step on a quantised tile of `size` tokens.

    Return its expected number of pairs, and its loss if `measure` is set.
    """
    for t in range(TILE):
        tile.input_lines[t] = lines[t] if t < size else -2
    if plan.bias:
        gather_biases(plan, network, tile, words, size)
    to_score = np.float32(1 / (input_scale * output_scale))
    score(plan, tile, size, to_score)

    loss = band_steps(plan, tile, words, lines, to_score, dither_at, measure)
    loss += noise_steps(plan, network, tile, words, lines, to_score, dither_at + DITHER_PERIOD // 2, measure)
    pack_steps(plan, tile)

    rate_per_step = rate / tile.step_unit
    update_inputs(plan, network, tile, inputs, size, np.float32(rate_per_step / output_scale))
    update_columns(plan, network, tile, words + -tile.margin, size, np.float32(rate_per_step / input_scale))
    if plan.self_noise:
        self_noise_steps(plan, network, tile, to_score, dither_at)
        update_self_noise(plan, network, tile, inputs, words, size, rate)
    if plan.bias:
        update_biases(plan, network, tile, words + -tile.margin, size, np.float32(rate_per_step))

    weight = np.float32(0)
    for t in range(0, TILE, plan.block):
        weight += total(load(plan, tile.token_weights + t, plan.width))
    return weight / tile.step_unit, loss / tile.step_unit


@helper
def pad_chunk(tile: Tile, examples: Examples, kept: int) -> None:
    """Surround the chunk's tokens with some that are on no line, so that a tile may reach past either end."""
    for at in range(1, tile.margin + 1):
        examples.words[-at] = examples.words[0]
        examples.lines[-at] = -1
    for at in range(kept, kept + TILE + tile.margin):
        examples.words[at] = examples.words[0]
        examples.lines[at] = -1


@kernel
def train_tiles(
    plan: TilePlan, network: Network, windows: Windows, ids: np.ndarray, job: Job, examples: Examples, tile: Tile
) -> tuple[int, int, float]:
    """Train on the inputs in ids[job.start : job.stop], and mark those that took part.

    Returns the expected number of pairs, and the number and summed loss of the pairs that were measured. The loss is
    infinite if the rows have diverged.
    """
    network = with_pointers(network)
    windows = with_pointers(windows)
    stream = with_pointers(Stream(ids, len(ids), 0))
    examples = with_pointers(examples)
    tile = with_pointers(tile)
    all_pairs = measured = all_loss = 0.0
    input_peak = output_peak = SMALLEST_PEAK
    key = random_bits(~job.key, job.start)
    noise_key = random_bits(key, -1)
    number = 0  # This counts the job's tiles.
    drawn = -2  # The number of the tile whose noise words are ready.
    for start in range(job.start, job.stop, windows.chunk):
        stop = min(start + windows.chunk, job.stop)
        first, last, kept = subsample(stream, windows, job.key, start, stop, examples)
        if first == last:
            continue
        mark_inputs(windows, examples, first, last, kept, network.trained)
        use_own_rows(network, examples.words, kept)
        pad_chunk(tile, examples, kept)

        rate = job.rate + job.rate_slope * ((start + stop) / 2 - job.start)
        longest = int(min(max(tile.noise_budget / rate + 0.01, 1), TILE))

        inputs = examples.words
        if plan.has_features:
            inputs = examples.slots
            table_size = list_inputs(network, examples, examples.words + first, inputs + first, last - first)
            compose(plan, network, examples, table_size, rate * tile.full_weight, 1.0)

        at = first
        while at < last:
            while drawn < number:
                drawn += 1
                draw_noise(plan, network, tile, noise_key, drawn + 1)
            words = examples.words + at
            size = tile_size(plan, network, tile, words, min(longest, last - at), rate)
            # Varying the scales at random keeps a row that hardly moves from being rounded the same way every time.
            bits = random_bits(key, number)
            headroom = 1 + (bits & np.uint64(0xFFFF)) / 2**20
            input_scale = np.float32(LARGEST_SIGNED / (input_peak * headroom))
            output_scale = np.float32(LARGEST_SIGNED / (output_peak * headroom))
            largest_input, largest_output = quantise_tile(
                plan, network, tile, inputs + at, words, size, input_scale, output_scale
            )
            input_peak = next_peak(input_peak, input_scale, largest_input)
            output_peak = next_peak(output_peak, output_scale, largest_output)
            if max(input_peak, output_peak) > LARGEST_PEAK:
                return 1, 1, math.inf
            if max(largest_input, largest_output) >= (_RESCALE_AT if number else _RESCALE_FIRST_AT):
                continue  # The peaks were too low, so the tile is quantised again.

            measure = number % job.measure_every == 0
            pairs, loss = train_tile(
                plan,
                network,
                tile,
                inputs + at,
                words,
                examples.lines + at,
                size,
                input_scale,
                output_scale,
                rate,
                below(bits, DITHER_PERIOD),
                measure,
            )
            decay_rows(plan, network, words, size, rate, random_bits(bits, 0))
            all_pairs += float(pairs)
            all_loss += float(loss)
            measured += float(pairs) if measure else 0.0
            number += 1
            at += size
        if plan.has_features:
            scatter(plan, network, examples, table_size)
    return int(all_pairs + 0.5), int(measured + 0.5), all_loss
