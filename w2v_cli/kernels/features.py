"""The training of words whose input vector is the mean of several component rows, as it is with subwords.

Updating every component at every step would be slow, so a chunk is trained against a small table that belongs to its
thread. `list_inputs` gives each distinct input word a row of the table. `compose` writes the word's mean there, and
keeps a copy in the output row beside it. After the chunk, `scatter` adds the difference between the two to each of the
word's components.

Words that share an n-gram, and threads that share a word, have each corrected the same error, so the sum of their
changes would overshoot. Each word's correction is therefore estimated from its number of steps, and the changes are
scaled down to two limits.
"""

from typing import Any

import numpy as np

from w2v_cli.kernels.compiler.jit import helper
from w2v_cli.kernels.compiler.simd import fma, load, opaque, store, zeros
from w2v_cli.kernels.int8.buffers import TilePlan
from w2v_cli.kernels.plan import Plan, Span
from w2v_cli.kernels.state import Examples, Network
from w2v_cli.kernels.update import prefetch_span

ROW_LIMIT = 3.5  # A component row may correct an error at most this many times over.
WORD_LIMIT = 1.8  # The same limit for the mean of a word's rows, which would oscillate past 2.
# With long output rows a step corrects more than its rate suggests. If the estimate fell to zero with the rate, words
# that share many n-grams would lose their damping and overshoot at the end of a run.
LEAST_CORRECTION = 0.005


@helper
def list_inputs(network: Network, examples: Examples, inputs: np.ndarray, slots: np.ndarray, count: int) -> int:
    """Give each distinct word of inputs[:count] a row of the table, and return the number of such words.

    `slots` receives each input's row in the table.
    """
    size = 0
    first = network.private + network.hot - 1
    for i in range(count):
        word = inputs[i] - (network.private if inputs[i] >= network.word_count else 0)
        if not examples.slot_of[word]:
            examples.table_words[size] = word
            examples.uses[size] = 0
            size += 1
            examples.slot_of[word] = size
        examples.uses[examples.slot_of[word] - 1] += 1
        slots[i] = first + examples.slot_of[word]
    return size


@helper
def compose_span(
    plan: Plan | TilePlan,
    span: Span,
    weights: np.ndarray,
    components: np.ndarray,
    count: int,
    next_components: np.ndarray,
    vector: np.ndarray,
) -> None:
    """Write one span of the mean of a word's components to its row of the table, and to the copy beside it."""
    summed = zeros(plan, 1, span.width)
    i = 0
    while i < count:
        prefetch_span(weights + next_components[i] * plan.stride, span.width * plan.lanes)
        summed = summed + load(plan, weights + components[i] * plan.stride, span.width)
        i = opaque(i + 1)
    mean = summed * (np.float32(1) / np.float32(count))
    store(vector, mean)
    store(vector + plan.stride, mean)


@helper
def compose(
    plan: Plan | TilePlan,
    network: Network,
    examples: Examples,
    size: int,
    correction_per_use: float,
    uses_per_token: float,
) -> None:
    """Fill the table with its words' vectors, and add each word's estimated correction to its components' loads.

    `correction_per_use` is the share of its error that a word loses each time it is an input, and `uses_per_token` is
    the number of times that one token is an input, on average.
    """
    spans = plan.long_spans
    starts = network.component_starts
    last = plan.long_spans.last_start
    for place in range(size):
        word = examples.table_words[place]
        slot = network.private + network.hot + place
        components = network.components + starts[word]
        count = starts[word + 1] - starts[word]
        next_components = network.components + starts[examples.table_words[place + 1]]
        vector = network.weights + slot * plan.pitch
        examples.slot_of[word] = 0
        network.rates[2 * slot] = network.rates[2 * word]
        correction = np.float32(max(correction_per_use, LEAST_CORRECTION) * examples.uses[place])
        tokens = np.float32(examples.uses[place] / uses_per_token)
        for i in range(count):
            row_rate = max(network.rates[components[i]], np.float32(1)) if plan.has_row_rates else np.float32(1)
            examples.loads[2 * components[i]] += min(correction * row_rate, np.float32(1))
            examples.loads[2 * components[i] + 1] += tokens
        if spans.several:
            for d in range(0, last, spans.body.width * plan.lanes):
                compose_span(plan, spans.body, network.weights + d, components, count, next_components, vector + d)
        compose_span(plan, spans.last, network.weights + last, components, count, next_components, vector + last)


@helper
def load_on(network: Network, loads: np.ndarray, row: int) -> Any:
    """Estimate how many times over all the threads together correct a component row's error.

    The other threads' chunks are taken to be like this one, less one token, which may be here by chance.
    """
    own = loads[2 * row]
    tokens = max(loads[2 * row + 1], np.float32(1))
    return own + own * np.float32(network.threads - 1) * (tokens - np.float32(1)) / tokens


@helper
def scatter_span(
    plan: Plan | TilePlan,
    span: Span,
    network: Network,
    loads: np.ndarray,
    components: np.ndarray,
    count: int,
    next_components: np.ndarray,
    vector: np.ndarray,
    scale: float,
    d: int,
) -> None:
    """Add one span of a word's change, times `scale`, to each of its components, within ROW_LIMIT."""
    trained = load(plan, vector + d, span.width)
    original = load(plan, vector + (plan.stride + d), span.width)
    change = (trained - original) * scale
    i = 0
    weights = network.weights + d
    limit = np.float32(ROW_LIMIT)
    while i < count:
        row = weights + components[i] * plan.stride
        share = limit / max(load_on(network, loads, components[i]), limit)
        if plan.has_row_rates:
            share *= network.rates[components[i]]
        prefetch_span(weights + next_components[i] * plan.stride, span.width * plan.lanes)
        store(row, fma(change, share, load(plan, row, span.width)))
        i = opaque(i + 1)


@helper
def scatter(plan: Plan | TilePlan, network: Network, examples: Examples, size: int) -> None:
    """Add each table row's change to its word's components, within WORD_LIMIT, and then clear the loads."""
    spans = plan.long_spans
    starts = network.component_starts
    loads = examples.loads
    for place in range(size):
        word = examples.table_words[place]
        slot = network.private + network.hot + place
        components = network.components + starts[word]
        count = starts[word + 1] - starts[word]
        next_components = network.components + starts[examples.table_words[place + 1]]
        vector = network.weights + slot * plan.pitch
        gain = np.float32(0)
        for i in range(count):
            gain += min(load_on(network, loads, components[i]), np.float32(ROW_LIMIT))
        scale = min(1.0, WORD_LIMIT * count / gain) / network.rates[2 * word]
        if spans.several:
            for d in range(0, spans.last_start, spans.body.width * plan.lanes):
                scatter_span(plan, spans.body, network, loads, components, count, next_components, vector, scale, d)
        scatter_span(
            plan, spans.last, network, loads, components, count, next_components, vector, scale, spans.last_start
        )
    for place in range(size):
        for at in range(starts[examples.table_words[place]], starts[examples.table_words[place] + 1]):
            loads[2 * network.components[at]] = loads[2 * network.components[at] + 1] = 0
