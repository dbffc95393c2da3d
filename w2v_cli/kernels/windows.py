"""The forming of examples from a chunk of word ids: first subsampling, and then windows.

Whether a token survives depends only on the epoch's key and its position. A chunk can therefore look into its
neighbours and see exactly what they see, and no window is ever cut at a chunk's edge.
"""

import numpy as np
from numba import uint64

from w2v_cli.kernels.compiler.jit import helper
from w2v_cli.kernels.compiler.memory import ID_RUN, copy_ids, fill_ids
from w2v_cli.kernels.plan import Plan
from w2v_cli.kernels.random import below, random_bits
from w2v_cli.kernels.state import CONTEXT_ONLY, DYNAMIC, HARMONIC, STRETCH, Examples, Stream, Windows


@helper
def survives(windows: Windows, word: int, key: int, position: int) -> bool:
    """Return whether the token `word` at `position` survives subsampling."""
    return (random_bits(key, position) >> uint64(32)) <= windows.keep[min(uint64(word), uint64(windows.thinned))]


@helper
def margin(stream: Stream, windows: Windows, key: int, position: int, step: int) -> tuple[int, int]:
    """Scan from `position` in the direction `step`, over all the tokens that a window could reach.

    Return the position at which the scan stopped, and the number of survivors that it passed.
    """
    found = 0
    while stream.first <= position < stream.length and found < windows.reach and stream.ids[position] >= 0:
        found += survives(windows, stream.ids[position], key, position)
        position += step
    return position, found


@helper
def subsample(
    stream: Stream, windows: Windows, key: int, start: int, stop: int, examples: Examples
) -> tuple[int, int, int]:
    """Collect the survivors of ids[start:stop], and of the margin on each side, in `examples.words`.

    Return (first, last, kept). There are `kept` survivors in all, and the chunk's own are words[first:last].
    """
    before, left = margin(stream, windows, key, start - 1, -1)
    after, right = margin(stream, windows, key, stop, 1)
    words = examples.words
    lines = examples.lines
    survivors = examples.survivors
    kept = 0
    line = 0
    # Deciding and collecting are separate loops, so that no lookup waits for the address of a store.
    for base in range(before + 1, after, STRETCH):
        ids = stream.ids + base
        size = min(STRETCH, after - base)
        for i in range(size):
            survivors[i] = (ids[i] >= 0) & survives(windows, ids[i], key, base + i)
        for i in range(size):
            word = ids[i]
            # Every token is written, and overwritten unless it survives, which avoids a branch.
            words[kept] = word
            lines[kept] = line
            line += word < 0
            kept += survivors[i]
    words[kept] = 0
    if windows.has_context_only:
        for i in range(kept):
            examples.context_only[i] = words[i] & CONTEXT_ONLY
            words[i] &= CONTEXT_ONLY - 1
    return left, kept - right, kept


@helper
def draw_reach(windows: Windows, bits: int) -> int:
    """Return how far one centre's window reaches.

    A dynamic window's reach is uniform, as in word2vec.c. A harmonic window reaches d or further with
    probability 1 / d.
    """
    if windows.mode == DYNAMIC:
        return 1 + below(bits, windows.reach)
    if windows.mode == HARMONIC:
        return min(2**31 // (1 + below(bits, 2**31)), windows.reach)
    return windows.reach


@helper
def mean_partners(windows: Windows, in_reach: int) -> float:
    """Return the mean number of contexts to sample for a centre that has `in_reach` words in its window."""
    if not windows.partners:
        return float(windows.max_contexts)
    return windows.partners * float(in_reach) ** windows.partner_power if in_reach else 0.0


@helper
def form_examples(
    plan: Plan, windows: Windows, key: int, first: int, last: int, kept: int, examples: Examples
) -> tuple[int, int]:
    """List the contexts of the centres words[first:last], and return the numbers of examples and of pairs.

    A pair is a centre with one of its contexts. In skip-gram each pair is an example, and in CBOW each window is.
    """
    words = examples.words
    lines = examples.lines
    contexts = examples.contexts
    centres = examples.centres
    pairs = count = line_start = line_end = 0
    side = min(windows.reach, windows.max_contexts)
    in_reach = 0
    expected = 0.0
    for centre in range(first, last):
        if windows.has_context_only and examples.context_only[centre]:
            continue
        while line_end <= centre:
            line_start = line_end
            while line_end < kept and lines[line_end] == lines[line_start]:
                line_end += 1
        bits = random_bits(key, centre)
        reach = draw_reach(windows, bits)
        low = max(line_start, centre - reach)
        high = centre + 1 if windows.forward else min(line_end, centre + reach + 1)
        size = high - low - 1
        if size <= windows.max_contexts and not windows.partners:
            # Copying a fixed length, and then overwriting the excess, spares a mispredicted branch.
            for i in range(0, side, ID_RUN):
                copy_ids(contexts + (pairs + i), words + (low + i))
            for i in range(0, side, ID_RUN):
                copy_ids(contexts + (pairs + centre - low + i), words + (centre + 1 + i))
        else:
            if size != in_reach:  # The power is computed again only when the number in reach changes.
                in_reach = size
                expected = mean_partners(windows, size)
            size = min(int(expected + (bits & uint64(0xFFFFFFFF)) / 2**32), min(windows.max_contexts, in_reach))
            # Contexts are evenly spaced from a random start, so all are equally likely and none comes twice.
            offset = below(random_bits(bits, 0), in_reach)
            for i in range(size):
                other = low + (offset + i * in_reach) // size
                contexts[pairs + i] = words[uint64(other + (other >= centre))]
        if plan.cbow:
            word = words[centre]
            examples.starts[count] = pairs
            centres[count] = centre
            examples.predicted[count] = word
            count += size > 0
        else:
            for i in range(0, windows.max_contexts, ID_RUN):
                fill_ids(centres + (pairs + i), centre)
                fill_ids(examples.predicted + (pairs + i), words[centre])
            count += size
        pairs += size
    if plan.cbow:
        examples.starts[count] = pairs
    return count, pairs


@helper
def mark_inputs(windows: Windows, examples: Examples, first: int, last: int, kept: int, trained: np.ndarray) -> None:
    """Mark in `trained` the words that stand next to a centre, and so are inputs.

    An entry is written only when it changes, so that the threads' caches can go on sharing the array.
    """
    words = examples.words
    lines = examples.lines
    for i in range(first, last):
        if not trained[words[i]]:
            before_a_centre = i + 1 < kept and lines[i + 1] == lines[i]
            if before_a_centre or (not windows.forward and i > 0 and lines[i - 1] == lines[i]):
                trained[words[i]] = True
