"""The kernel of CBOW with an exponential window, in which a context fades with distance and has no width.

Within a tile of consecutive tokens, a token's context is the weighted mean of the other tokens of its line, with weight
d^(k - 1) at distance k. Two running sums, s = d s + x from the left and from the right, give every token's context at a
cost that does not depend on how far it reaches. `update` trains those means as it does any CBOW's. Their gradients go
back through the same two sums, so each token's input row is written once.
"""

from typing import Any, NamedTuple

import numpy as np

from w2v_cli.kernels.batches import draw_columns, padded, use_own_rows
from w2v_cli.kernels.compiler.jit import helper, kernel
from w2v_cli.kernels.compiler.pointers import with_pointers
from w2v_cli.kernels.compiler.simd import fma, load, opaque, store, zeros
from w2v_cli.kernels.plan import Plan, Span
from w2v_cli.kernels.random import random_bits
from w2v_cli.kernels.state import (
    Batch,
    Examples,
    Network,
    Scratch,
    Sides,
    Stream,
    Windows,
    aligned_zeros,
    new_workspace,
)
from w2v_cli.kernels.train import Job
from w2v_cli.kernels.update import prefetch_span, update
from w2v_cli.kernels.weight_decay import decay_rows
from w2v_cli.kernels.windows import mark_inputs, subsample

FILTER_TILE = 256  # Tokens. The means of a tile stay in the second-level cache.
INPUT_RATE = 0.5  # An input row is in several contexts, and learns best at this share of the rate.
# All of a word's steps in a tile come from the same stale row, so its rate times its occurrences is held to this.
MOST_INPUT_STEP = 0.4
# The words of a line that is repeated also push each other the same way, so the rate times their copies is limited.
MOST_TILE_STEP = 0.2
_REPEAT_SLOTS = 1 << 14


class Filters(NamedTuple):
    """One thread's buffers for a tile. All but the last two have an entry for each of its tokens."""

    links: np.ndarray  # 1 if the token is on the same line as the one before it, and otherwise 0.
    scales: np.ndarray  # The reciprocal of the sum of its context's weights.
    input_rates: np.ndarray
    centres: np.ndarray  # The places of the tokens that have a context.
    repeats: np.ndarray  # The number of the tile's tokens with each hash of a word.
    decay: float


def new_filter_buffers(plan: Plan, network: Network, windows: Windows) -> tuple[Examples, Scratch, Filters]:
    examples, scratch = new_workspace(plan, network, windows._replace(chunk=windows.chunk + 2 * FILTER_TILE))
    links, scales, input_rates = np.zeros((3, FILTER_TILE + 1), np.float32)
    centres = np.zeros(FILTER_TILE, np.int32)
    filters = Filters(links, scales, input_rates, centres, np.zeros(_REPEAT_SLOTS, np.int16), network.context_decay)
    return examples, scratch._replace(hidden=aligned_zeros(FILTER_TILE * plan.pitch)), filters


@helper
def weigh_contexts(filters: Filters, lines: np.ndarray, size: int) -> tuple[int, float]:
    """Fill in the links, scales and centres. Return the number of centres, and the sum of their contexts' weights."""
    decay = np.float32(filters.decay)
    weight = np.float32(0)
    for t in range(size):
        filters.links[t] = t > 0 and lines[t] == lines[t - 1]
        weight = filters.links[t] * (weight * decay + np.float32(1))
        filters.scales[t] = weight
    filters.links[size] = 0
    all_weights = 0.0
    for t in range(size - 1, -1, -1):
        weight = filters.links[t + 1] * (weight * decay + np.float32(1))
        all_weights += filters.scales[t] + weight
        filters.scales[t] = np.float32(1) / max(filters.scales[t] + weight, np.float32(1))
    count = 0
    for t in range(size):
        filters.centres[count] = t
        count += filters.links[t] + filters.links[t + 1] > 0
    return count, all_weights


@helper
def limit_rates(plan: Plan, network: Network, filters: Filters, words: np.ndarray, size: int, rate: float) -> Any:
    """Fill in the factors on the input rows' steps, and return the tile's rate, which is lower if its words repeat."""
    same_word = 0  # The number of pairs of tokens that are the same word.
    for t in range(size):
        same_word += filters.repeats[words[t] & (_REPEAT_SLOTS - 1)]
        filters.repeats[words[t] & (_REPEAT_SLOTS - 1)] += 1
    copies = 2 * same_word / size  # On average, a token's word occurs this many more times in the tile.
    tile_rate = np.float32(min(rate, MOST_TILE_STEP / (copies * (1 + network.column_load) + 1e-9)))
    for t in range(size):
        factor = np.float32(INPUT_RATE) * network.rates[2 * words[t]]
        occurrences = np.float32(filters.repeats[words[t] & (_REPEAT_SLOTS - 1)])
        filters.input_rates[t] = min(factor, np.float32(MOST_INPUT_STEP) / (tile_rate * occurrences))
    for t in range(size):
        filters.repeats[words[t] & (_REPEAT_SLOTS - 1)] = 0
    return tile_rate


@helper
def filter_inputs(
    plan: Plan, span: Span, filters: Filters, inputs: np.ndarray, words: np.ndarray, size: int, means: np.ndarray
) -> None:
    """Write one span of each token's context to its row of `means`."""
    decay = np.float32(filters.decay)
    running = zeros(plan, 1, span.width)
    t = 0
    while t < size:
        running = running * filters.links[t]
        store(means + t * plan.pitch, running)
        running = fma(running, decay, load(plan, inputs + words[t] * plan.pitch, span.width))
        t = opaque(t + 1)
    while t > 0:
        running = running * filters.links[t]
        t = opaque(t - 1)
        mean = means + t * plan.pitch
        store(mean, (load(plan, mean, span.width) + running) * filters.scales[t])
        running = fma(running, decay, load(plan, inputs + words[t] * plan.pitch, span.width))


@helper
def filter_changes(
    plan: Plan, span: Span, filters: Filters, inputs: np.ndarray, words: np.ndarray, size: int, changes: np.ndarray
) -> None:
    """Add one span of each context's change to the input rows in it, times their weights.

    As in word2vec.c, the change is not divided by the sum of the weights.
    """
    decay = np.float32(filters.decay)
    running = zeros(plan, 1, span.width)
    t = 0
    while t < size:
        running = running * filters.links[t]
        row = inputs + words[t] * plan.pitch
        store(row, fma(running, filters.input_rates[t], load(plan, row, span.width)))
        running = fma(running, decay, load(plan, changes + t * plan.pitch, span.width))
        t = opaque(t + 1)
    while t > 0:
        running = running * filters.links[t]
        t = opaque(t - 1)
        row = inputs + words[t] * plan.pitch
        store(row, fma(running, filters.input_rates[t], load(plan, row, span.width)))
        running = fma(running, decay, load(plan, changes + t * plan.pitch, span.width))


@helper
def form_batch(
    plan: Plan,
    network: Network,
    examples: Examples,
    scratch: Scratch,
    centres: np.ndarray,
    gap: int,
    size: int,
    words: np.ndarray,
    later: np.ndarray,
    columns: np.ndarray,
) -> Batch:
    """Return a batch of `size` centres that lie `gap` apart, and arrange for the rows `later` to be prefetched."""
    for i in range(size):
        examples.rows[i] = centres[i * gap]
        examples.targets[i] = words[centres[i * gap]]
        scratch.prefetch_offsets[2 * i] = later[i] * plan.pitch - plan.stride
        scratch.prefetch_offsets[2 * i + 1] = later[i] * plan.pitch
    width = padded(plan, network.column_count)
    for column in range(network.column_count):
        prefetch_span(network.outputs + columns[width + column] * plan.pitch, plan.stride)
    rows = examples.rows
    targets = examples.targets
    return Batch(rows, targets, size, columns, network.column_count, width, size, True, rows, targets, columns)


@kernel
def train_filtered(
    plan: Plan,
    network: Network,
    windows: Windows,
    ids: np.ndarray,
    job: Job,
    examples: Examples,
    scratch: Scratch,
    filters: Filters,
) -> tuple[int, int, float]:
    """Train on the centres in ids[job.start : job.stop], and mark the input words that took part.

    Returns the sum of the contexts' weights, and the number and summed loss of the centres that were measured.
    """
    network = with_pointers(network)
    windows = with_pointers(windows)
    stream = with_pointers(Stream(ids, len(ids), 0))
    examples = with_pointers(examples)
    scratch = with_pointers(scratch)
    filters = with_pointers(filters)
    inputs = network.weights
    means = scratch.hidden
    sides = Sides(means, network.rates, network.outputs, network.rates + 1, network.outputs)
    spans = plan.long_spans
    pairs = loss = 0.0
    measured = batches_done = 0
    for start in range(job.start, job.stop, windows.chunk):
        stop = min(start + windows.chunk, job.stop)
        key = random_bits(~job.key, start)
        first, last, kept = subsample(stream, windows, job.key, start, stop, examples)
        mark_inputs(windows, examples, first, last, kept, network.trained)
        use_own_rows(network, examples.words, kept)
        draw_columns(plan, network, scratch, last - first, key)
        columns = scratch.columns
        rate = job.rate + job.rate_slope * ((start + stop) / 2 - job.start)
        for at in range(first, last, FILTER_TILE):
            words = examples.words + at
            size = min(FILTER_TILE, last - at)
            count, weights = weigh_contexts(filters, examples.lines + at, size)
            tile_rate = limit_rates(plan, network, filters, words, size, rate)
            if spans.several:
                for d in range(0, spans.last_start, spans.body.width * plan.lanes):
                    filter_inputs(plan, spans.body, filters, inputs + d, words, size, means + d)
            filter_inputs(plan, spans.last, filters, inputs + spans.last_start, words, size, means + spans.last_start)

            # A batch shares its noise words, so it takes centres that lie far apart: see `batches.interleave`.
            batches = (count + plan.batch - 1) // plan.batch
            for number in range(batches):
                later = words + (FILTER_TILE + number * plan.batch)
                centres = filters.centres + number
                members = (count - number + batches - 1) // batches
                batch = form_batch(plan, network, examples, scratch, centres, batches, members, words, later, columns)
                measure = batches_done % job.measure_every == 0
                loss += update(plan, sides, network, batch, scratch, tile_rate, measure)
                measured += members if measure else 0
                batches_done += 1
                columns = columns + batch.padded_count

            if spans.several:
                for d in range(0, spans.last_start, spans.body.width * plan.lanes):
                    filter_changes(plan, spans.body, filters, inputs + d, words, size, means + d)
            filter_changes(plan, spans.last, filters, inputs + spans.last_start, words, size, means + spans.last_start)
            decay_rows(plan, network, words, size, tile_rate, random_bits(key, -at))
            pairs += weights
    return int(pairs + 0.5), measured, loss
