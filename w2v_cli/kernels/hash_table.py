"""A hash table from byte strings to ids, which it assigns in order of first appearance.

It uses open addressing with linear probing. The caller allocates the arrays and grows them. Every buffer of strings
must have PADDING readable bytes after its last string.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from w2v_cli.kernels.compiler.jit import helper, kernel
from w2v_cli.kernels.compiler.memory import add_atomically, eight_bytes, prefetch

MISSING, TOO_LONG = -1, -2  # These stand in for the id of a string that is not in the table, or is over the limit.
PADDING = 8  # Strings are read 8 bytes at a time, so a buffer needs this many bytes after its last string.
INLINE_BYTES = 11  # A string of up to this many bytes is held whole in its slot.
AHEAD = 16  # An entry is prefetched this many strings before it is used.


class HashTable(NamedTuple):
    """The arrays of a table.

    A slot is two 64-bit numbers. The first holds a string's first 8 bytes. The second holds a tag, made of the string's
    last 3 bytes and its length, above its id + 1; it is 0 in an empty slot. A slot thus holds the whole of nearly every
    word, so most lookups touch nothing else.
    """

    slots: np.ndarray  # The number of slots is a power of two.
    data: np.ndarray  # The strings' bytes, end to end.
    offsets: np.ndarray  # String i is data[offsets[i] : offsets[i + 1]].
    counts: np.ndarray


@helper
def first_bytes(data: np.ndarray, start: int, end: int) -> int:
    """Return the first 8 bytes of data[start:end], which must not be empty, as an integer padded with zeros."""
    return eight_bytes(data, start) & (~uint64(0) >> uint64(64 - 8 * min(end - start, 8)))


@helper
def mix(value: int) -> int:
    """Scramble the bits of a 64-bit integer."""
    value = (value ^ (value >> uint64(32))) * uint64(0x9E3779B97F4A7C15)
    return (value ^ (value >> uint64(29))) * uint64(0xBF58476D1CE4E5B9)


@helper
def home_slot(table: HashTable, data: np.ndarray, start: int, end: int) -> tuple[int, int]:
    """Return the slot at which the search for the string data[start:end] begins, and the string's tag."""
    tag = first_bytes(data, max(start, end - (INLINE_BYTES - 8)), end) << uint64(8) | uint64(min(end - start, 0xFF))
    hashed = mix(first_bytes(data, start, end) + tag * uint64(0x94D049BB133111EB))
    if end - start > INLINE_BYTES:
        for at in range(start + 8, end, 8):
            hashed = mix(hashed ^ first_bytes(data, at, end))
    return (hashed >> uint64(31)) & uint64(len(table.slots) - 2), tag


@helper
def same_rest(table: HashTable, word: int, data: np.ndarray, start: int, end: int) -> bool:
    """Return whether data[start:end] has the same length as the string `word`, and the same bytes after the first 8."""
    stored, stop = table.offsets[word], table.offsets[word + 1]
    same = stop - stored == end - start
    for at in range(8, end - start if same else 0, 8):
        same &= first_bytes(data, start + at, end) == first_bytes(table.data, stored + at, stop)
    return same


@helper
def probe(table: HashTable, data: np.ndarray, start: int, end: int) -> tuple[int, int, int]:
    """Search for data[start:end]. Return its id or MISSING, the slot where it is or belongs, and its tag."""
    first = first_bytes(data, start, end)
    mask = uint64(len(table.slots) - 2)
    slot, tag = home_slot(table, data, start, end)
    while table.slots[slot + uint64(1)]:
        entry = table.slots[slot + uint64(1)]
        if table.slots[slot] == first and entry >> uint64(32) == tag:
            word = int64(entry & uint64(0xFFFFFFFF)) - 1
            if end - start <= INLINE_BYTES or same_rest(table, word, data, start, end):
                return word, slot, tag
        slot = (slot + uint64(2)) & mask
    return MISSING, slot, tag


@helper
def occupy(table: HashTable, slot: int, tag: int, word: int) -> None:
    """Enter the stored string `word` in an empty slot."""
    table.slots[slot] = first_bytes(table.data, table.offsets[word], table.offsets[word + 1])
    table.slots[slot + uint64(1)] = tag << uint64(32) | uint64(word + 1)


@kernel
def look_up(
    table: HashTable, data: np.ndarray, starts: np.ndarray, ends: np.ndarray, limit: int, ids: np.ndarray
) -> tuple[int, int]:
    """Set ids[i] to the id of data[starts[i] : ends[i]], to MISSING, or to TOO_LONG if it is over `limit` bytes.

    The table is not changed, so threads may share it. Return the number of misses and their total bytes.
    """
    misses = size = 0
    for i in range(len(ids)):
        later = uint64(min(i + AHEAD, len(ids) - 1))
        prefetch(table.slots, home_slot(table, data, int64(starts[later]), int64(ends[later]))[0], False)
        start, end = int64(starts[uint64(i)]), int64(ends[uint64(i)])
        word = probe(table, data, start, end)[0] if end - start <= limit else TOO_LONG
        ids[uint64(i)] = word
        # Misses are counted without a branch, which would be mispredicted.
        misses += word == MISSING
        size += (word == MISSING) * (end - start)
    return misses, size


@kernel
def add_and_count(
    table: HashTable, size: int, data: np.ndarray, starts: np.ndarray, ends: np.ndarray, ids: np.ndarray, step: int
) -> tuple[int, int]:
    """Insert the strings that `look_up` missed, add `step` to each string's count, and drop TOO_LONG from `ids`.

    Return the table's new size and the number of ids that are left.
    """
    kept = 0
    for i in range(len(ids)):
        later = uint64(min(i + AHEAD, len(ids) - 1))
        prefetch(table.slots, home_slot(table, data, int64(starts[later]), int64(ends[later]))[0], True)
        word = int64(ids[uint64(i)])
        if word == TOO_LONG:
            continue
        if word == MISSING:
            start, end = int64(starts[i]), int64(ends[i])
            word, slot, tag = probe(table, data, start, end)
            if word == MISSING:
                word = size
                size += 1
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
def count_ids(counts: np.ndarray, ids: np.ndarray, own: np.ndarray) -> None:
    """Count each id that is not negative. The lowest are first summed in `own`, which holds zeros."""
    for i in range(len(ids)):
        prefetch(counts, ids[uint64(min(i + AHEAD, len(ids) - 1))], False)
        word = ids[uint64(i)]
        if word >= len(own):
            add_atomically(counts, word, 1)
        elif word >= 0:
            own[uint64(word)] += 1
    for word in range(len(own)):
        if own[word]:
            add_atomically(counts, word, own[word])


@kernel
def reindex(table: HashTable, size: int) -> None:
    """Enter the first `size` stored strings in a table whose slots are all empty."""
    for word in range(size):
        later = min(word + AHEAD, size - 1)
        prefetch(table.slots, home_slot(table, table.data, table.offsets[later], table.offsets[later + 1])[0], True)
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
    """Replace each id by its entry in `mapping`, remove those that become `dropped`, and return how many are left."""
    kept = 0
    for i in range(len(ids)):
        ids[uint64(i)] = mapping[uint64(ids[uint64(i)])]
    for i in range(len(ids)):
        word = ids[uint64(kept)] = ids[uint64(i)]
        kept += word != dropped
    return kept
