"""The grouping of a chunk's examples into batches.

The examples of a batch share their negative samples, or whatever else the objective scores them against, which turns
their dot products into one small matrix product. `arrange` orders a chunk's examples and draws their negatives, and
`next_batch` then yields one batch at a time, along with the rows to prefetch for a later one.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from w2v_cli.kernels.compiler.jit import chosen_by_plan, helper
from w2v_cli.kernels.compiler.memory import ID_RUN, LINE_FLOATS, copy_ids, list_rows, prefetch
from w2v_cli.kernels.plan import SAMPLED, TREE_PATH, Plan
from w2v_cli.kernels.random import below, draw_alias, prefetch_alias, random_bits
from w2v_cli.kernels.state import LEAD, Batch, Examples, Network, Scratch
from w2v_cli.kernels.update import prefetch_span

COLLISION_SAMPLES = 256  # This many random pairs of examples are compared to estimate how often words repeat.
SAFE_LOAD = 8.0  # A batch may sum about this many gradients for one pair of words without overshooting.
CACHED_NODES = 256  # Nodes this near the root of the tree are used too often to need prefetching.
ALIAS_LEAD = 64  # An entry of the alias table is prefetched this many draws before it is used.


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
    batches = count // plan.batch
    slot = 0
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
    """Return a factor on the chunk's learning rate, which is below 1 if a batch would overshoot.

    A batch computes all of its gradients from the same weights and sums them, so with few distinct words it overshoots
    where single steps would not. The load estimates the spectral norm of the batch's matrix of (input, output) counts,
    from how often two random examples have the same word. On ordinary text, with up to 32 noise words, the factor is 1.
    It scales all of a chunk's steps alike, so it moves no optimum.
    """
    same_input = same_target = 0
    for sample in range(COLLISION_SAMPLES):
        one = random_bits(key, 2 * sample)
        other = random_bits(key, 2 * sample + 1)
        same_input += examples.contexts[below(one, pairs)] == examples.contexts[below(other, pairs)]
        same_target += examples.targets[below(one, count)] == examples.targets[below(other, count)]
    top_share = (max(same_input, same_target) / COLLISION_SAMPLES) ** 0.5
    load = min(plan.batch, count) * top_share * (1 + network.column_load) * (pairs / count) ** 0.5
    if plan.columns == SAMPLED and not plan.bias:
        # With no bias to start them low, all of a batch's noise scores push the same way at once.
        load = max(load, (plan.batch * network.column_count) ** 0.5 / 4)
    return SAFE_LOAD / max(load, SAFE_LOAD)


@helper
def padded(plan: Plan, columns: int) -> int:
    """Return the number of columns, rounded up to whole tiles."""
    return (columns + plan.column_tile - 1) // plan.column_tile * plan.column_tile


@helper
def draw_columns(plan: Plan, network: Network, scratch: Scratch, count: int, key: int) -> None:
    """Draw the noise words for `count` examples, and for `LEAD` more batches, so that prefetching finds valid ids."""
    width = padded(plan, network.column_count)
    columns = scratch.columns
    total = (count // plan.batch + 1 + LEAD) * width
    for at in range(total):
        prefetch_alias(network.alias, network.alias_size, key, at + ALIAS_LEAD)
        columns[at] = draw_alias(network.alias, network.alias_size, key, at)
    # The last tile of each batch is padded with repeats of its last noise word.
    for i in range(network.column_count, width):
        for at in range(i, total, width):
            columns[at] = columns[at - 1]
    use_own_rows(network, columns, total)


def arrange_with_noise(plan: Plan, network: Network, examples: Examples, scratch: Scratch, count: int, key: int) -> int:
    """Order the examples, draw every batch's noise words, and append the self-noise examples."""
    end = arrange_without_noise(plan, network, examples, scratch, count, key)
    draw_columns(plan, network, scratch, count, key)
    if plan.self_noise:
        # Self-noise examples follow the real ones: each is an input with itself as a negative target.
        # Their number is rounded up or down at random, which keeps its mean exact.
        end += int(count * network.self_noise + below(random_bits(~key, 0), 2**20) / 2**20)
        for slot in range(count, end):
            examples.rows[slot] = examples.targets[slot] = examples.contexts[below(random_bits(~key, slot), count)]
    return end


@helper
def arrange_without_noise(
    plan: Plan, network: Network, examples: Examples, scratch: Scratch, count: int, key: int
) -> int:
    """Order the examples, for an objective that samples no noise."""
    interleave(plan, examples, count)
    return count


@chosen_by_plan
def arrange(plan: Plan) -> Callable[..., Any]:
    """Make a chunk's examples ready for `next_batch`. It returns their number, including any self-noise examples."""
    return arrange_with_noise if plan.columns == SAMPLED else arrange_without_noise


@helper
def schedule_prefetches(plan: Plan, network: Network, scratch: Scratch, listed: int, size: int) -> None:
    """Spread the rows scratch.upcoming[:listed] over a batch's `size` rows, for `update` to prefetch as it goes.

    A core can have about ten cache lines in flight, and a burst of more stalls it. Rows for which the batch has no room
    are prefetched at once, and unused room repeats a row that is being fetched anyway.
    """
    room = plan.prefetches * size
    upcoming = scratch.upcoming
    for i in range(room, listed):
        prefetch_span(network.weights + upcoming[i] * plan.stride, plan.stride)
    for i in range(room):
        scratch.prefetch_offsets[i] = (upcoming[0] - 1) * plan.stride
    # `at` and `pace` are fixed-point numbers with 16 bits of fraction.
    at = 0
    pace = int(np.float32(room << 16) / np.float32(min(room, listed) + 0.01))
    for i in range(min(room, listed)):
        if plan.has_row_rates:
            prefetch(network.rates, upcoming[i], False)
        # The first line of every row is requested at once, so that the CPU looks up their pages together.
        prefetch(network.weights, upcoming[i] * plan.stride, True)
        scratch.prefetch_offsets[at >> 16] = (upcoming[i] - 1) * plan.stride
        at += max(pace, 1 << 16)


def shared_batch(
    plan: Plan, network: Network, examples: Examples, scratch: Scratch, start: int, count: int, end: int, lead: int
) -> tuple[Batch, int]:
    """Return the batch at `start`, whose columns are its noise words or every word, and the start of the next.

    The real examples end at `count`, and the self-noise examples at `end`. A batch holds only one of the two kinds.
    """
    real = start < count
    batches = count // plan.batch
    upcoming = scratch.upcoming
    number = min(start // plan.batch, batches)
    width = padded(plan, network.column_count)
    listed = drawn = width if plan.columns == SAMPLED else 0
    for i in range(0, drawn, ID_RUN):
        list_rows(upcoming + i, scratch.columns + ((number + LEAD) * drawn + i), 1)
    # A later batch brings in its new centres, and the front edges of their windows.
    for stream in range(plan.streams if number + LEAD < batches else 0):
        centres = examples.centres + ((stream * batches + number + LEAD) * plan.run - 1)
        new = min(centres[plan.run] - centres[0], ID_RUN)
        words = examples.words + (centres[0] + 1)
        list_rows(upcoming + listed, words, 1)
        list_rows(upcoming + (listed + new), words + lead, 0)
        listed += 2 * new
    size = min(plan.batch, (count if real else end) - start)
    schedule_prefetches(plan, network, scratch, listed, size)
    rows = examples.rows + start
    targets = examples.targets + start
    columns = scratch.columns + number * drawn
    inputs = examples.slots + start if plan.has_features and not plan.cbow else rows
    batch = Batch(
        rows=inputs,
        targets=targets,
        size=size,
        columns=columns,
        column_count=network.column_count,
        padded_count=width,
        examples=size,
        real=real,
        row_words=rows,
        target_words=targets,
        column_words=columns,
    )
    return batch, start + size


@helper
def path_of(network: Network, row: int) -> np.ndarray:
    """Return the tree path of the word in `row`, which may be a thread's copy of a hot row."""
    return network.paths + (row - (network.private if row >= network.word_count else 0)) * network.path_capacity


def path_batch(
    plan: Plan, network: Network, examples: Examples, scratch: Scratch, start: int, count: int, end: int, lead: int
) -> tuple[Batch, int]:
    """Return the hierarchical softmax batch at `start`, and the start of the next.

    Its rows are the inner nodes above a target, and its columns are a run of examples that share that target.
    """
    targets = examples.targets + start
    nodes = scratch.columns
    upcoming = scratch.upcoming
    size = 1
    while size < min(plan.batch, count - start) and targets[size] == targets[0]:
        size += 1
    path = path_of(network, targets[0])
    listed = 0
    depth = int(path[0])
    # The previous batch has left the path in `scratch`, unless this one begins a new centre.
    if start == 0 or examples.centres[start - 1] != examples.centres[start]:
        for i in range(depth):
            node = path[i + 1] >> 1
            nodes[i] = node + (network.private if node < network.hot else 0)
            scratch.signs[i] = 2 * (path[i + 1] & 1) - 1
        # List what a later centre needs: a new context's input row, and the nodes of its path that are rarely used.
        words = examples.words + examples.centres[start]
        for line in range(2):
            prefetch(path_of(network, words[LEAD + 2]), line * LINE_FLOATS, False)
        path = path_of(network, words[LEAD])
        upcoming[0] = 2 * words[LEAD + lead]
        listed = 1
        while listed <= path[0] and path[listed] >= 2 * CACHED_NODES:
            upcoming[listed] = path[listed] | 1
            listed += 1
    schedule_prefetches(plan, network, scratch, listed, depth)
    rows = examples.rows + start
    batch = Batch(
        rows=nodes,
        targets=nodes,
        size=depth,
        columns=rows,
        column_count=size,
        padded_count=plan.column_tile,
        examples=size,
        real=True,
        row_words=nodes,
        target_words=nodes,
        column_words=rows,
    )
    return batch, start + size


@chosen_by_plan
def next_batch(plan: Plan) -> Callable[..., Any]:
    """Form the batch at `start` for the plan's objective. It returns the batch and the start of the next."""
    return path_batch if plan.columns == TREE_PATH else shared_batch
