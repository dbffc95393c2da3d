"""Grouping a chunk's examples into batches, and choosing the columns that each batch meets."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import uint64

from w2v_cli.kernels.jit import chosen_by_plan, helper
from w2v_cli.kernels.plan import SAMPLED, TREE_PATH, Plan
from w2v_cli.kernels.random import below, draw_alias, prefetch_alias, random_bits
from w2v_cli.kernels.simd import ID_RUN, LINE_FLOATS, copy_ids, fill_ids, prefetch
from w2v_cli.kernels.state import LEAD, Batch, Examples, Network, Scratch

CROWDING_PROBES = 256
SAFE_LOAD = 8.0
CACHED_NODES = 512  # nodes this near the root are used too often to need prefetching


@helper
def use_own_rows(network: Network, ids: np.ndarray, count: int) -> None:
    """Point the hot words among ids[:count] at this thread's copies of their rows."""
    for i in range(count):
        ids[uint64(i)] += network.private if ids[uint64(i)] < network.hot else 0


@helper
def interleave(plan: Plan, examples: Examples, count: int) -> None:
    """Put the examples in batch order: each batch takes a short run from each of several far-apart streams.

    Neighbouring windows hold the same words. If they shared noise too, a word would meet fewer distinct
    noise words, which costs several points of analogy accuracy.
    """
    batches = count // plan.batch
    for batch in range(batches):
        for stream in range(plan.streams):
            for i in range(plan.run):
                source = (stream * batches + batch) * plan.run + i
                place(plan, examples, batch * plan.batch + i * plan.streams + stream, source)
    for source in range(batches * plan.batch, count):
        place(plan, examples, source, source)


@helper
def place(plan: Plan, examples: Examples, slot: int, source: int) -> None:
    examples.rows[uint64(slot)] = source if plan.cbow else examples.contexts[uint64(source)]
    examples.targets[uint64(slot)] = examples.words[uint64(examples.centres[uint64(source)])]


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
    top_share = np.sqrt(max(same_input, same_target) / CROWDING_PROBES)
    load = min(plan.batch, count) * top_share * (1 + network.column_load) * np.sqrt(pairs / count)
    if plan.columns == SAMPLED and not plan.bias:
        # With no bias to start them low, all of a batch's noise scores push the same way at once.
        load = max(load, np.sqrt(plan.batch * network.column_count) / 4)
    return SAFE_LOAD / max(load, SAFE_LOAD)


@helper
def padded(plan: Plan, columns: int) -> int:
    return (columns + plan.column_tile - 1) // plan.column_tile * plan.column_tile


@helper
def draw_noise(plan: Plan, network: Network, count: int, key: int, columns: np.ndarray) -> None:
    """Draw the noise words of every batch, and of one more for the prefetch to find."""
    width = padded(plan, network.column_count)
    total = (count // plan.batch + 1 + LEAD) * width
    for at in range(total):
        prefetch_alias(network.alias, key, at + 64)
        columns[uint64(at)] = draw_alias(network.alias, key, at)
    for i in range(network.column_count, width):
        for at in range(i, total, width):
            columns[uint64(at)] = columns[uint64(at - 1)]
    use_own_rows(network, columns, total)


@helper
def prefetch_row(plan: Plan, matrix: np.ndarray, word: int) -> None:
    for d in range(0, plan.stride, LINE_FLOATS):
        prefetch(matrix, word * plan.stride + d, True)


@helper
def list_upcoming(
    plan: Plan,
    network: Network,
    examples: Examples,
    soon: np.ndarray,
    number: int,
    batches: int,
    reach: int,
    listed: int,
) -> None:
    """Add to soon[:listed] the rows that batch `number` brings in: new centres, and their windows' front edges.

    The update prefetches the list a cache line or two at a time, since a burst would stall the core.
    """
    if number < batches:
        for stream in range(plan.streams):
            end = (stream * batches + number) * plan.run - 1
            before, after = examples.centres[uint64(end)], examples.centres[uint64(end + plan.run)]
            new = min(after - before, ID_RUN)
            copy_ids(soon, listed, examples.words, before + 1, network.height)
            copy_ids(soon, listed + new, examples.words, before + 1 + reach, 0)
            listed += 2 * new
    room = plan.prefetches * plan.batch
    for i in range(room, listed):
        prefetch_row(plan, network.weights, soon[uint64(i)])
    for i in range(0, room, ID_RUN):
        fill_ids(soon, min(listed + i, room), soon[0])


def shared_batch(
    plan: Plan, network: Network, examples: Examples, scratch: Scratch, start: int, count: int, reach: int
) -> Batch:
    """The batch at `start`, against its noise words or every word."""
    number = start // plan.batch
    width = padded(plan, network.column_count) if plan.columns == SAMPLED else 0
    for i in range(0, width, ID_RUN):
        copy_ids(scratch.soon, i, scratch.columns, (number + LEAD) * width + i, network.height)
    list_upcoming(plan, network, examples, scratch.soon, number + LEAD, count // plan.batch, reach, width)
    rows, targets, size = examples.rows[start:], examples.targets[start:], min(plan.batch, count - start)
    return Batch(rows, targets, size, scratch.columns[number * width :], network.column_count, scratch.soon)


def path_batch(
    plan: Plan, network: Network, examples: Examples, scratch: Scratch, start: int, count: int, reach: int
) -> Batch:
    """The run of examples at `start` that share a target, against the inner nodes above that target."""
    targets, columns = examples.targets[start:], scratch.columns
    size = 1
    while size < min(plan.batch, count - start) and targets[size] == targets[0]:
        size += 1
    prefetch_row(plan, network.weights, examples.words[examples.centres[start] + 1 + reach])
    words = (len(network.tree) + 1) // 2
    link, depth = network.tree[targets[0] - (network.private if targets[0] >= words else 0)], 0
    while link >= 0:
        node = link >> 1
        columns[depth] = node + (network.private if node < network.hot else 0)
        scratch.signs[depth] = 2 * (link & 1) - 1
        if node >= CACHED_NODES:
            prefetch_row(plan, network.outputs, columns[depth])
        link, depth = network.tree[words + node], depth + 1
    for i in range(depth, padded(plan, depth)):
        columns[i] = columns[0]
    return Batch(examples.rows[start:], targets, size, columns, depth, scratch.soon)


@chosen_by_plan
def next_batch(plan: Plan) -> Callable[..., Any]:
    return path_batch if plan.columns == TREE_PATH else shared_batch
