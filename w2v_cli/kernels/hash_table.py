"""An open-addressing table from byte strings to ids, which it hands out in order of first appearance.

Every buffer of strings must have 8 readable bytes after its last string.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from w2v_cli.kernels.compiler.jit import helper, kernel
from w2v_cli.kernels.compiler.memory import eight_bytes, prefetch

MISSING, TOO_LONG = -1, -2
PADDING = 8
WHOLE = 11  # bytes of a string that its slot holds
AHEAD = 16  # strings between prefetching an entry and using it


class HashTable(NamedTuple):
    # Two numbers a slot: a string's first 8 bytes; then a tag of its last 3 bytes and its length, and its id + 1.
    # That is the whole of nearly every word, so most lookups touch nothing else.
    slots: np.ndarray
    data: np.ndarray  # the strings, end to end
    offsets: np.ndarray
    counts: np.ndarray


@helper
def piece(data: np.ndarray, start: int, end: int) -> int:
    """The first 8 bytes of data[start:end], which is not empty, padded with zeros."""
    return eight_bytes(data, start) & (~uint64(0) >> uint64(64 - 8 * min(end - start, 8)))


@helper
def mix(value: int) -> int:
    value = (value ^ (value >> uint64(32))) * uint64(0x9E3779B97F4A7C15)
    return (value ^ (value >> uint64(29))) * uint64(0xBF58476D1CE4E5B9)


@helper
def home(table: HashTable, data: np.ndarray, start: int, end: int) -> tuple[int, int]:
    """The first slot that the string could be in, and its tag."""
    tag = piece(data, max(start, end - (WHOLE - 8)), end) << uint64(8) | uint64(min(end - start, 0xFF))
    hashed = mix(piece(data, start, end) + tag * uint64(0x94D049BB133111EB))
    if end - start > WHOLE:
        for at in range(start + 8, end, 8):
            hashed = mix(hashed ^ piece(data, at, end))
    return (hashed >> uint64(31)) & uint64(len(table.slots) - 2), tag


@helper
def same_rest(table: HashTable, word: int, data: np.ndarray, start: int, end: int) -> bool:
    """Whether data[start:end] has the length of the string `word`, and its bytes after the first 8."""
    stored, stop = table.offsets[word], table.offsets[word + 1]
    same = stop - stored == end - start
    for at in range(8, (end - start) * same, 8):
        same &= piece(data, start + at, end) == piece(table.data, stored + at, stop)
    return same


@helper
def probe(table: HashTable, data: np.ndarray, start: int, end: int) -> tuple[int, int, int]:
    """Returns the string's id or MISSING, the slot where it is or belongs, and its tag."""
    first, mask = piece(data, start, end), uint64(len(table.slots) - 2)
    slot, tag = home(table, data, start, end)
    while table.slots[slot + uint64(1)]:
        entry = table.slots[slot + uint64(1)]
        if table.slots[slot] == first and entry >> uint64(32) == tag:
            word = int64(entry & uint64(0xFFFFFFFF)) - 1
            if end - start <= WHOLE or same_rest(table, word, data, start, end):
                return word, slot, tag
        slot = (slot + uint64(2)) & mask
    return MISSING, slot, tag


@helper
def occupy(table: HashTable, slot: int, tag: int, word: int) -> None:
    table.slots[slot] = piece(table.data, table.offsets[word], table.offsets[word + 1])
    table.slots[slot + uint64(1)] = tag << uint64(32) | uint64(word + 1)


@kernel
def look_up(
    table: HashTable, data: np.ndarray, starts: np.ndarray, ends: np.ndarray, limit: int, ids: np.ndarray
) -> tuple[int, int]:
    """Fill `ids` without changing the table, so threads may share it. Returns the misses and their bytes."""
    misses = size = 0
    for i in range(len(ids)):
        later = uint64(min(i + AHEAD, len(ids) - 1))
        prefetch(table.slots, home(table, data, int64(starts[later]), int64(ends[later]))[0], False)
        start, end = int64(starts[uint64(i)]), int64(ends[uint64(i)])
        word = probe(table, data, start, end)[0] if end - start <= limit else TOO_LONG
        ids[uint64(i)] = word
        misses += word == MISSING
        size += (word == MISSING) * (end - start)
    return misses, size


@kernel
def add_and_count(
    table: HashTable, size: int, data: np.ndarray, starts: np.ndarray, ends: np.ndarray, ids: np.ndarray, step: int
) -> tuple[int, int]:
    """Insert what `look_up` missed, add `step` to each string's count, and squeeze TOO_LONG out of `ids`.

    Returns the table's new size and the number of ids left.
    """
    kept = 0
    for i in range(len(ids)):
        later = uint64(min(i + AHEAD, len(ids) - 1))
        prefetch(table.counts, ids[later], True)
        word = int64(ids[uint64(i)])
        if word == TOO_LONG:
            continue
        if word == MISSING:
            start, end = int64(starts[i]), int64(ends[i])
            word, slot, tag = probe(table, data, start, end)
            if word == MISSING:
                word, size = size, size + 1
                to = table.offsets[word]
                for at in range(end - start):
                    table.data[uint64(to + at)] = data[uint64(start + at)]
                table.offsets[size] = to + end - start
                occupy(table, slot, tag, word)
        table.counts[uint64(word)] += step
        ids[uint64(kept)] = word
        kept += 1
    return size, kept


@kernel
def reindex(table: HashTable, size: int) -> None:
    """Enter the first `size` strings in empty slots."""
    for word in range(size):
        _, slot, tag = probe(table, table.data, table.offsets[word], table.offsets[word + 1])
        occupy(table, slot, tag, word)


@kernel
def gather(data: np.ndarray, offsets: np.ndarray, ids: np.ndarray, gaps: np.ndarray, out: np.ndarray) -> int:
    """Write the strings `ids` to `out`, each followed by its byte of `gaps` unless that is 0.

    Returns the number of bytes written.
    """
    to = 0
    for i in range(len(ids)):
        word = uint64(ids[uint64(i)])
        for at in range(offsets[word], offsets[word + uint64(1)]):
            out[uint64(to)] = data[uint64(at)]
            to += 1
        out[uint64(to)] = gaps[uint64(i)]
        to += gaps[uint64(i)] != 0
    return to


@kernel
def translate(ids: np.ndarray, mapping: np.ndarray, dropped: int) -> int:
    """Replace each id by its entry in `mapping`, squeezing out `dropped`: returns how many are left."""
    kept = 0
    for i in range(len(ids)):
        ids[uint64(i)] = mapping[uint64(ids[uint64(i)])]
    for i in range(len(ids)):
        word = ids[uint64(kept)] = ids[uint64(i)]
        kept += word != dropped
    return kept
