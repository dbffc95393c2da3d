"""Grouping a chunk's examples into batches, and choosing the columns that each batch meets."""

from collections.abc import Callable
from typing import Any

import numpy as np

from w2v_cli.kernels.compiler.jit import chosen_by_plan, helper
from w2v_cli.kernels.compiler.memory import ID_RUN, LINE_FLOATS, copy_ids, list_rows, prefetch
from w2v_cli.kernels.plan import SAMPLED, TREE_PATH, Plan
from w2v_cli.kernels.random import below, draw_alias, prefetch_alias, random_bits
from w2v_cli.kernels.state import LEAD, Batch, Examples, Network, Scratch
from w2v_cli.kernels.update import prefetch_span

CROWDING_PROBES = 256
SAFE_LOAD = 8.0
CACHED_NODES = 256  # nodes this near the root are used too often to need prefetching
ALIAS_LEAD = 64  # draws


@helper
def use_own_rows(network: Network, ids: np.ndarray, count: int) -> None:
    """Point the hot words among ids[:count] at this thread's copies of their rows."""
    for i in range(count):
        ids[i] += network.private if ids[i] < network.hot else 0


@helper
def interleave(plan: Plan, examples: Examples, count: int) -> None:
    """Put the examples in batch order: each batch takes a short run from each of several far-apart streams.

    Neighbouring windows hold the same words. If they shared noise too, a word would meet fewer distinct
    noise words, which costs several points of analogy accuracy.
    """
    batches, slot = count // plan.batch, 0
    while slot < count:
        source = slot
        if slot < batches * plan.batch:
            source = (slot // plan.run % plan.streams * batches + slot // plan.batch) * plan.run
        for i in range(0, plan.run, ID_RUN):  # any excess is overwritten by the next run
            copy_ids(examples.targets + (slot + i), examples.predicted + (source + i))
            copy_ids(examples.rows + (slot + i), (examples.numbers if plan.cbow else examples.contexts) + (source + i))
        slot += plan.run


@helper
def damping(plan: Plan, network: Network, examples: Examples, count: int, pairs: int, key: int) -> float:
    """A factor for the chunk's rate, below 1 when a batch would pile many gradients on one pair of words.

    A batch sums its gradients before any is seen, so with few distinct words it overshoots where single
    steps would not. The load estimates the spectral norm of the batch's matrix of (input, output) counts.
    On ordinary text, with up to 32 noise words, the factor is 1. It scales all of a chunk's steps alike, so
    it moves no optimum.
    """
    same_input = same_target = 0
    for probe in range(CROWDING_PROBES):
        one, other = random_bits(key, 2 * probe), random_bits(key, 2 * probe + 1)
        same_input += examples.contexts[below(one, pairs)] == examples.contexts[below(other, pairs)]
        same_target += examples.targets[below(one, count)] == examples.targets[below(other, count)]
    top_share = (max(same_input, same_target) / CROWDING_PROBES) ** 0.5
    load = min(plan.batch, count) * top_share * (1 + network.column_load) * (pairs / count) ** 0.5
    if plan.columns == SAMPLED and not plan.bias:
        # With no bias to start them low, all of a batch's noise scores push the same way at once.
        load = max(load, (plan.batch * network.column_count) ** 0.5 / 4)
    return SAFE_LOAD / max(load, SAFE_LOAD)


@helper
def padded(plan: Plan, columns: int) -> int:
    return (columns + plan.column_tile - 1) // plan.column_tile * plan.column_tile


def arrange_with_noise(plan: Plan, network: Network, examples: Examples, scratch: Scratch, count: int, key: int) -> int:
    """Also draws the noise words of every batch, and of some more for the prefetch to find."""
    end = arrange_plainly(plan, network, examples, scratch, count, key)
    width, columns = padded(plan, network.column_count), scratch.columns
    total = (count // plan.batch + 1 + LEAD) * width
    for at in range(total):
        prefetch_alias(network.alias, network.alias_size, key, at + ALIAS_LEAD)
        columns[at] = draw_alias(network.alias, network.alias_size, key, at)
    for i in range(network.column_count, width):
        for at in range(i, total, width):
            columns[at] = columns[at - 1]
    use_own_rows(network, columns, total)
    if plan.self_noise:
        # After the real examples come some inputs, each with itself as a false target.
        end += int(count * network.self_noise + below(random_bits(~key, 0), 2**20) / 2**20)
        for slot in range(count, end):
            examples.rows[slot] = examples.targets[slot] = examples.contexts[below(random_bits(~key, slot), count)]
    return end


@helper
def arrange_plainly(plan: Plan, network: Network, examples: Examples, scratch: Scratch, count: int, key: int) -> int:
    interleave(plan, examples, count)
    return count


@chosen_by_plan
def arrange(plan: Plan) -> Callable[..., Any]:
    """Make a chunk's examples ready for `next_batch`: returns where they end."""
    return arrange_with_noise if plan.columns == SAMPLED else arrange_plainly


@helper
def spread_fetches(plan: Plan, network: Network, scratch: Scratch, listed: int, size: int) -> None:
    """Share out the rows scratch.soon[:listed] among a batch's rows, for the update to prefetch a span at a time.

    A core has about ten cache lines in flight, and a burst of more stalls it. What there is no room for is
    fetched now, and spare room names a row that is in the cache anyway.
    """
    room, soon = plan.prefetches * size, scratch.soon
    for i in range(room, listed):
        prefetch_span(network.weights + soon[i] * plan.stride, plan.stride)
    for i in range(room):
        scratch.fetched[i] = (soon[0] - 1) * plan.stride
    at, pace = 0, int(np.float32(room << 16) / np.float32(min(room, listed) + 0.01))
    for i in range(min(room, listed)):
        if plan.has_row_rates:
            prefetch(network.rates, soon[i], False)
        prefetch(network.weights, soon[i] * plan.stride, True)  # asked for together, the pages are looked up together
        scratch.fetched[at >> 16], at = (soon[i] - 1) * plan.stride, at + max(pace, 1 << 16)


def shared_batch(
    plan: Plan, network: Network, examples: Examples, scratch: Scratch, start: int, count: int, end: int, lead: int
) -> tuple[Batch, int]:
    """The batch at `start`, against its noise words or every word; and where the next one starts."""
    real, batches, soon = start < count, count // plan.batch, scratch.soon
    number, width = min(start // plan.batch, batches), padded(plan, network.column_count)
    listed = drawn = width if plan.columns == SAMPLED else 0
    for i in range(0, drawn, ID_RUN):
        list_rows(soon + i, scratch.columns + ((number + LEAD) * drawn + i), 1)
    # A later batch brings in its new centres, and the front edges of their windows.
    for stream in range(plan.streams if number + LEAD < batches else 0):
        centres = examples.centres + ((stream * batches + number + LEAD) * plan.run - 1)
        new, words = min(centres[plan.run] - centres[0], ID_RUN), examples.words + (centres[0] + 1)
        list_rows(soon + listed, words, 1)
        list_rows(soon + (listed + new), words + lead, 0)
        listed += 2 * new
    size = min(plan.batch, (count if real else end) - start)
    spread_fetches(plan, network, scratch, listed, size)
    rows, targets, columns = examples.rows + start, examples.targets + start, scratch.columns + number * drawn
    inputs = examples.slots + start if plan.has_features and not plan.cbow else rows
    batch = Batch(inputs, targets, size, columns, network.column_count, width, size, real, rows, targets, columns)
    return batch, start + size


@helper
def path_of(network: Network, row: int) -> np.ndarray:
    return network.paths + (row - (network.private if row >= network.word_count else 0)) * network.path_capacity


def path_batch(
    plan: Plan, network: Network, examples: Examples, scratch: Scratch, start: int, count: int, end: int, lead: int
) -> tuple[Batch, int]:
    """The inner nodes above a target, against a run of the examples at `start` that share it."""
    targets, nodes, soon, size = examples.targets + start, scratch.columns, scratch.soon, 1
    while size < min(plan.batch, count - start) and targets[size] == targets[0]:
        size += 1
    path, listed = path_of(network, targets[0]), 0
    depth = int(path[0])
    if start == 0 or examples.centres[start - 1] != examples.centres[start]:
        for i in range(depth):
            node = path[i + 1] >> 1
            nodes[i], scratch.signs[i] = (
                node + (network.private if node < network.hot else 0),
                2 * (path[i + 1] & 1) - 1,
            )
        words = examples.words + examples.centres[start]
        for line in range(2):
            prefetch(path_of(network, words[LEAD + 2]), line * LINE_FLOATS, False)
        path, soon[0], listed = path_of(network, words[LEAD]), 2 * words[LEAD + lead], 1
        while listed <= path[0] and path[listed] >= 2 * CACHED_NODES:
            soon[listed], listed = path[listed] | 1, listed + 1
    spread_fetches(plan, network, scratch, listed, depth)
    rows = examples.rows + start
    return Batch(nodes, nodes, depth, rows, size, plan.column_tile, size, True, nodes, nodes, rows), start + size


@chosen_by_plan
def next_batch(plan: Plan) -> Callable[..., Any]:
    return path_batch if plan.columns == TREE_PATH else shared_batch
