"""Counts of byte strings, in a table that grows and that can forget its rarest entries."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from w2v_cli.kernels import hash_table as kernels
from w2v_cli.kernels.hash_table import PADDING, HashTable
from w2v_cli.model.vocabulary import PackedWords, Vocabulary

_BYTES_PER_ENTRY = 80  # This covers an entry's slot at the lowest load, its count, its offset and working copies.
_NO_LIMIT = 0xFFFF
_OWN_COUNTS = 1 << 15  # The first ids are the commonest tokens, for whose counts threads would contend.


@dataclass
class Strings:
    """Byte strings that are spans of one padded buffer, with their ids once they have been looked up."""

    data: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    ids: np.ndarray
    misses: int = 0  # This many are not in the tally yet,
    missed_bytes: int = 0  # and they have this many bytes.

    @classmethod
    def of(cls, words: PackedWords) -> "Strings":
        data = np.concatenate([words.data, np.zeros(PADDING, np.uint8)])
        return cls.at(data, words.offsets[:-1], words.offsets[1:])

    @classmethod
    def at(cls, data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> "Strings":
        starts, ends = (np.require(edges, np.uint32, ["C", "W"]) for edges in (starts, ends))
        return cls(data, starts, ends, np.empty(len(starts), np.int32))


class Tally:
    """A hash table of counts. Each string's id is its position in the order of first appearance."""

    def __init__(self) -> None:
        self.size = 0
        self.table = HashTable(
            np.zeros(2048, np.uint64), np.zeros(PADDING, np.uint8), np.zeros(1, np.int64), np.zeros(0, np.int64)
        )

    @property
    def counts(self) -> np.ndarray:
        return self.table.counts[: self.size]

    @property
    def memory(self) -> int:
        """An upper estimate of the bytes that the tally takes."""
        return self.size * _BYTES_PER_ENTRY + 2 * int(self.table.offsets[self.size])

    def look_up(self, strings: Strings, limit: int = _NO_LIMIT) -> Strings:
        """Fill in the ids of the strings already here. Threads may do this together, while nothing is added."""
        found = kernels.look_up(self.table, strings.data, strings.starts, strings.ends, limit, strings.ids)
        strings.misses, strings.missed_bytes = found
        return strings

    def add(self, strings: Strings, increment: int = 1) -> np.ndarray:
        """Add `increment` to the count of each looked-up string. Return the ids of those within the length limit."""
        self._reserve(self.size + strings.misses, self.table.offsets[self.size] + strings.missed_bytes + PADDING)
        self.size, kept = kernels.add_and_count(
            self.table, self.size, strings.data, strings.starts, strings.ends, strings.ids, increment
        )
        return strings.ids[:kept]

    def count_known(self, ids: np.ndarray) -> None:
        """Count the ids that are not negative. Threads may do this together, while nothing is added."""
        kernels.count_ids(self.table.counts, ids, np.zeros(min(len(ids), self.size, _OWN_COUNTS), np.int32))

    def add_counts(self, words: PackedWords, counts: np.ndarray) -> np.ndarray:
        ids = self.add(self.look_up(Strings.of(words)), increment=0)
        np.add.at(self.table.counts, ids, counts)
        return ids

    def find(self, words: PackedWords) -> np.ndarray:
        """Return the id of each word, which is negative if it is absent."""
        return self.look_up(Strings.of(words)).ids

    def join(self, ids: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """Return the bytes of the strings, each followed by its byte of `gaps` unless that is 0."""
        offsets = self.table.offsets
        out = np.empty((offsets[ids + 1] - offsets[ids]).sum() + len(ids) + PADDING, np.uint8)
        return out[: kernels.gather(self.table.data, offsets, ids.astype(np.int32, copy=False), gaps, out)]

    def vocabulary(self, ids: np.ndarray) -> Vocabulary:
        offsets = np.concatenate([[0], np.cumsum(self.table.offsets[ids + 1] - self.table.offsets[ids])])
        return Vocabulary(PackedWords(self.join(ids, np.zeros(len(ids), np.uint8)), offsets), self.counts[ids])

    def id_ranges(self, start: int = 0, size: int = 1 << 16) -> Iterator[np.ndarray]:
        """Yield the ids from `start` on, a manageable number at a time."""
        return (np.arange(first, min(first + size, self.size)) for first in range(start, self.size, size))

    def commonest(self, ids: np.ndarray, most: int | None = None) -> np.ndarray:
        """Return the `most` commonest of `ids`, which must ascend, by falling count and then by id."""
        counts = self.counts[ids]
        if most is not None and 0 < most < len(ids):
            floor = np.partition(counts, -most)[-most]
            chosen = counts > floor
            chosen[np.flatnonzero(counts == floor)[: most - chosen.sum()]] = True
            ids, counts = ids[chosen], counts[chosen]
        return ids[np.argsort(-counts, kind="stable")[:most]]

    def forget_rarest(self) -> tuple[np.ndarray, int]:
        """Keep entry 0 and the commoner half of the rest, in their order.

        Returns a mask of the survivors among the old ids, and the highest count that was lost.
        """
        survives = np.zeros(self.size, bool)
        survives[0] = survives[self.commonest(np.arange(1, self.size), self.size // 2 - 1)] = True
        lost = int(self.counts[~survives].max(initial=0))
        self.table = self.table._replace(slots=np.zeros(0, np.uint64))
        kept = self.vocabulary(np.flatnonzero(survives))
        self.size = len(kept)
        self.table = HashTable(self.table.slots, kept.packed.data, kept.packed.offsets, kept.counts)
        self._reserve(self.size, len(kept.packed.data) + PADDING)
        return survives, lost

    def _reserve(self, entries: int, size: int) -> None:
        self.table = self.table._replace(data=_grown(self.table.data, size))
        self.table = self.table._replace(offsets=_grown(self.table.offsets, entries + 1))
        self.table = self.table._replace(counts=_grown(self.table.counts, entries))
        if entries > 0.7 * len(self.table.slots) / 2:
            # The old slots are released before the new ones are touched.
            self.table = self.table._replace(slots=np.zeros(2 << int(entries / 0.7).bit_length(), np.uint64))
            kernels.reindex(self.table, self.size)


def _grown(array: np.ndarray, size: int) -> np.ndarray:
    if size <= len(array):
        return array
    larger = np.zeros(size * 3 // 2, array.dtype)
    larger[: len(array)] = array
    return larger
