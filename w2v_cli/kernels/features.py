"""Training a chunk against a small table of its words' vectors, in place of their many rows.

Each distinct input is composed once, into a row of the thread's table, with a copy in the output row beside it.
After the chunk, the difference is added to every row that it was composed from.

Words that share an n-gram, and threads that share a word, have each corrected the same error, and the sum of their
changes would overshoot. So each word's correction is estimated from its steps, and changes are scaled to two limits.
"""

from typing import Any

import numpy as np

from w2v_cli.kernels.compiler.jit import helper
from w2v_cli.kernels.compiler.simd import fma, load, opaque, store, zeros
from w2v_cli.kernels.plan import Plan, Span
from w2v_cli.kernels.state import Examples, Network
from w2v_cli.kernels.update import prefetch_span

ROW_LIMIT = 3.5  # times over that a row may correct an error
WORD_LIMIT = 1.8  # and the mean of a word's rows, which would oscillate past 2


@helper
def list_inputs(network: Network, examples: Examples, inputs: np.ndarray, slots: np.ndarray, count: int) -> int:
    """Give each distinct input a place in the table: returns how many there are."""
    size, first = 0, network.private + network.hot - 1
    for i in range(count):
        word = inputs[i] - (network.private if inputs[i] >= network.word_count else 0)
        if not examples.slot_of[word]:
            examples.tabled[size], examples.uses[size] = word, 0
            size += 1
            examples.slot_of[word] = size
        examples.uses[examples.slot_of[word] - 1] += 1
        slots[i] = first + examples.slot_of[word]
    return size


@helper
def compose_span(
    plan: Plan, span: Span, weights: np.ndarray, pieces: np.ndarray, count: int, later: np.ndarray, vector: np.ndarray
) -> None:
    whole, i = zeros(plan, 1, span.width), 0
    while i < count:
        prefetch_span(weights + later[i] * plan.stride, span.width * plan.lanes)
        whole, i = whole + load(plan, weights + pieces[i] * plan.stride, span.width), opaque(i + 1)
    mean = whole * (np.float32(1) / np.float32(count))
    store(vector, mean)
    store(vector + plan.stride, mean)


@helper
def compose(plan: Plan, network: Network, examples: Examples, size: int, pull: float, spread: float) -> None:
    """`pull` is the share of its error that a word loses at each use, and `spread` the uses of one token."""
    spans, starts, last = plan.long_spans, network.component_starts, plan.long_spans.last_start
    for place in range(size):
        word, slot = examples.tabled[place], network.private + network.hot + place
        pieces, count = network.components + starts[word], starts[word + 1] - starts[word]
        later, vector = network.components + starts[examples.tabled[place + 1]], network.weights + slot * plan.pitch
        examples.slot_of[word], network.rates[2 * slot] = 0, network.rates[2 * word]
        settled, tokens = np.float32(pull * examples.uses[place]), np.float32(examples.uses[place] / spread)
        for i in range(count):
            faster = max(network.rates[pieces[i]], np.float32(1)) if plan.has_row_rates else np.float32(1)
            examples.loads[2 * pieces[i]] += min(settled * faster, np.float32(1))
            examples.loads[2 * pieces[i] + 1] += tokens
        if spans.several:
            for d in range(0, last, spans.body.width * plan.lanes):
                compose_span(plan, spans.body, network.weights + d, pieces, count, later, vector + d)
        compose_span(plan, spans.last, network.weights + last, pieces, count, later, vector + last)


@helper
def load_on(network: Network, loads: np.ndarray, row: int) -> Any:
    """From all threads. The others' chunks are taken to be like ours, less one token, which may be here by chance."""
    own, tokens = loads[2 * row], max(loads[2 * row + 1], np.float32(1))
    return own + own * np.float32(network.threads - 1) * (tokens - np.float32(1)) / tokens


@helper
def scatter_span(
    plan: Plan, span: Span, network: Network, loads: np.ndarray, pieces: np.ndarray, count: int, later: np.ndarray,
    vector: np.ndarray, scale: float, d: int,
) -> None:  # fmt: skip
    change, i = (load(plan, vector + d, span.width) - load(plan, vector + (plan.stride + d), span.width)) * scale, 0
    weights, most = network.weights + d, np.float32(ROW_LIMIT)
    while i < count:
        row, share = weights + pieces[i] * plan.stride, most / max(load_on(network, loads, pieces[i]), most)
        if plan.has_row_rates:
            share *= network.rates[pieces[i]]
        prefetch_span(weights + later[i] * plan.stride, span.width * plan.lanes)
        store(row, fma(change, share, load(plan, row, span.width)))
        i = opaque(i + 1)


@helper
def scatter(plan: Plan, network: Network, examples: Examples, size: int) -> None:
    spans, starts, loads = plan.long_spans, network.component_starts, examples.loads
    for place in range(size):
        word, slot = examples.tabled[place], network.private + network.hot + place
        pieces, count = network.components + starts[word], starts[word + 1] - starts[word]
        later, vector = network.components + starts[examples.tabled[place + 1]], network.weights + slot * plan.pitch
        gain = np.float32(0)
        for i in range(count):
            gain += min(load_on(network, loads, pieces[i]), np.float32(ROW_LIMIT))
        scale = min(1.0, WORD_LIMIT * count / gain) / network.rates[2 * word]
        if spans.several:
            for d in range(0, spans.last_start, spans.body.width * plan.lanes):
                scatter_span(plan, spans.body, network, loads, pieces, count, later, vector, scale, d)
        scatter_span(plan, spans.last, network, loads, pieces, count, later, vector, scale, spans.last_start)
    for place in range(size):
        for at in range(starts[examples.tabled[place]], starts[examples.tabled[place] + 1]):
            loads[2 * network.components[at]] = loads[2 * network.components[at] + 1] = 0
