"""From a chunk of ids (-1 ends a line) to examples: subsampling, then windows.

Whether a token survives depends only on the epoch's key and its position. A chunk can therefore look into
its neighbours and see exactly what they see, and no window is ever cut at a chunk's edge.
"""

import numpy as np
from numba import uint64

from w2v_cli.kernels.jit import helper
from w2v_cli.kernels.plan import Plan
from w2v_cli.kernels.random import below, random_bits
from w2v_cli.kernels.simd import ID_RUN, copy_ids, fill_ids
from w2v_cli.kernels.state import DYNAMIC, Examples, Windows


@helper
def survives(keep: np.ndarray, word: int, key: int, position: int) -> bool:
    return (random_bits(key, position) >> uint64(32)) <= keep[min(uint64(word), uint64(len(keep) - 1))]


@helper
def margin(ids: np.ndarray, windows: Windows, key: int, position: int, step: int) -> tuple[int, int]:
    """Walk from `position` over all that a window could reach: returns where it stopped, and the survivors."""
    found = 0
    while 0 <= position < len(ids) and found < windows.reach and ids[position] >= 0:
        found += survives(windows.keep, ids[position], key, position)
        position += step
    return position, found


@helper
def subsample(
    ids: np.ndarray, windows: Windows, key: int, start: int, stop: int, examples: Examples
) -> tuple[int, int, int]:
    """Collect the survivors of ids[start:stop] and of its margins: returns the first, the end, and all."""
    before, left = margin(ids, windows, key, start - 1, -1)
    after, right = margin(ids, windows, key, stop, 1)
    words, lines, survivors, kept, line = examples.words, examples.lines, examples.survivors, 0, 0
    # Deciding and collecting are separate loops, so that no lookup waits for the address of a store.
    for base in range(before + 1, after, len(survivors)):
        stretch = ids[base : min(base + len(survivors), after)]
        for i in range(len(stretch)):
            word = stretch[uint64(i)]
            survivors[uint64(i)] = (word >= 0) & survives(windows.keep, word, key, base + i)
        for i in range(len(stretch)):
            word = stretch[uint64(i)]
            words[uint64(kept)], lines[uint64(kept)] = word, line
            line += word < 0
            kept += survivors[uint64(i)]
    words[kept] = 0
    return left, kept - right, kept


@helper
def form_examples(
    plan: Plan, windows: Windows, key: int, first: int, last: int, kept: int, examples: Examples
) -> tuple[int, int]:
    """List the contexts of the centres words[first:last]: returns the numbers of examples and of pairs."""
    words, lines, contexts, centres = examples.words, examples.lines, examples.contexts, examples.centres
    pairs = count = line_start = line_end = 0
    side = min(windows.reach, windows.most)
    for centre in range(first, last):
        while line_end <= centre:
            line_start = line_end
            while line_end < kept and lines[uint64(line_end)] == lines[uint64(line_start)]:
                line_end += 1
        reach = 1 + below(random_bits(key, centre), windows.reach) if windows.mode == DYNAMIC else windows.reach
        low = max(line_start, centre - reach)
        high = centre + 1 if windows.forward else min(line_end, centre + reach + 1)
        size = high - low - 1
        if size <= windows.most:
            # Copying a fixed length, and then overwriting the excess, spares a mispredicted branch.
            for i in range(0, side, ID_RUN):
                copy_ids(contexts, pairs + i, words, low + i, 0)
            for i in range(0, side, ID_RUN):
                copy_ids(contexts, pairs + centre - low + i, words, centre + 1 + i, 0)
        else:
            for i in range(windows.most):
                other = low + below(random_bits(random_bits(key, centre), i), size)
                contexts[uint64(pairs + i)] = words[uint64(other + (other >= centre))]
            size = windows.most
        if plan.cbow:
            examples.starts[uint64(count)], centres[uint64(count)] = pairs, centre
            count += size > 0
        else:
            for i in range(0, windows.most, ID_RUN):
                fill_ids(centres, pairs + i, centre)
            count += size
        pairs += size
    if plan.cbow:
        examples.starts[count] = pairs
    return count, pairs


@helper
def mark_inputs(windows: Windows, examples: Examples, first: int, last: int, kept: int, trained: np.ndarray) -> None:
    """Flag the words that stand next to a centre, and so are inputs. Only a change is written to `trained`,
    which keeps its cache lines shared between the threads."""
    words, lines = examples.words, examples.lines
    for i in range(first, last):
        if not trained[uint64(words[uint64(i)])]:
            before_a_centre = i + 1 < kept and lines[i + 1] == lines[i]
            if before_a_centre or (not windows.forward and i > 0 and lines[i - 1] == lines[i]):
                trained[words[i]] = True
