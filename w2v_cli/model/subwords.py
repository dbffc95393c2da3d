"""Vectors made of n-grams, as fastText defines them: a word's is the mean of its own row and its n-grams' rows."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from w2v_cli.config.settings import Settings
from w2v_cli.errors import W2VError
from w2v_cli.model.rows import tile_slices
from w2v_cli.model.vocabulary import PackedWords

_FNV_START, _FNV_PRIME = 2166136261, np.uint32(16777619)
_LINE_END = np.frombuffer(b"<</s>>", np.uint8)  # fastText's token for it has no n-grams
_WORDS_AT_ONCE = 1 << 14


class Lists(NamedTuple):
    """A list of numbers for each word, end to end."""

    starts: np.ndarray
    members: np.ndarray

    @classmethod
    def sized(cls, sizes: np.ndarray, members: np.ndarray) -> "Lists":
        return cls(np.concatenate([[0], np.cumsum(sizes)]), members)

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def owners(self) -> np.ndarray:
        """The list that each member is in."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), self.sizes)

    def only(self, kept: np.ndarray) -> "Lists":
        return Lists(np.concatenate([[0], np.cumsum(kept)])[self.starts], self.members[kept])

    def sums(self, table: np.ndarray) -> np.ndarray:
        """Of the rows that each list names."""
        sizes = self.sizes
        totals = np.zeros((len(sizes), table.shape[1]), np.float32)
        for size in np.unique(sizes[sizes > 0]):
            alike = np.flatnonzero(sizes == size)
            for part in tile_slices(len(alike), size * table.shape[1]):
                totals[alike[part]] = table[self.members[self.starts[alike[part], None] + np.arange(size)]].sum(axis=1)
        return totals


@dataclass(frozen=True)
class Hashing:
    shortest: int
    longest: int
    buckets: int

    @classmethod
    def of(cls, settings: Settings) -> "Hashing | None":
        return cls(*settings.ngram_lengths, settings.buckets) if settings.ngram_lengths else None

    @property
    def options(self) -> dict[str, Any]:
        return {"subwords": f"{self.shortest}-{self.longest}", "buckets": self.buckets}

    def buckets_of(self, words: PackedWords) -> Lists:
        starts = range(0, max(len(words), 1), _WORDS_AT_ONCE)
        parts = [self._hash(words.take(slice(start, start + _WORDS_AT_ONCE))) for start in starts]
        return Lists.sized(*map(np.concatenate, zip(*parts, strict=True)))

    def _hash(self, words: PackedWords) -> tuple[np.ndarray, np.ndarray]:
        """32-bit FNV-1a over the sign-extended bytes of `<word>`'s runs of characters. All runs grow in step."""
        brackets = np.tile(np.frombuffer(b"<>", np.uint8), len(words))
        data = np.insert(words.data, np.repeat(words.offsets, 2)[1:-1], brackets)
        edges, signed = words.offsets + 2 * np.arange(len(words) + 1), data.view(np.int8).astype(np.uint32)
        characters = np.append(np.flatnonzero(data & 0xC0 != 0x80), len(data))
        firsts = characters.searchsorted(edges)
        owners = np.repeat(np.arange(len(words)), np.diff(firsts))
        left = firsts[owners + 1] - np.arange(len(owners))
        six = np.flatnonzero(np.diff(edges) == len(_LINE_END))
        left[np.isin(owners, six[(data[edges[six, None] + np.arange(len(_LINE_END))] == _LINE_END).all(axis=1)])] = 0
        longest = min(self.longest, left.max(initial=0))
        hashes, found = np.full(len(owners), _FNV_START, np.uint32), np.full((len(owners), longest), -1, np.int32)
        for length in range(1, longest + 1):
            runs = growing = np.flatnonzero(left >= length)
            at, end = characters[runs + length - 1], characters[runs + length]
            while len(growing):
                hashes[growing] = (hashes[growing] ^ signed[at]) * _FNV_PRIME
                growing, at, end = (array[at + 1 < end] for array in (growing, at + 1, end))
            if length >= self.shortest:
                found[runs, length - 1] = hashes[runs] % self.buckets
        found[firsts[:-1], :1] = found[firsts[1:] - 1, :1] = -1  # a bracket alone
        return np.bincount(owners, (found >= 0).sum(axis=1), len(words)).astype(np.int64), found[found >= 0]


@dataclass(frozen=True)
class NgramRows:
    matrix: np.ndarray
    buckets: np.ndarray | None = None  # of each row, unless every bucket has one

    @functools.cached_property
    def _order(self) -> np.ndarray:
        assert self.buckets is not None
        return np.argsort(self.buckets).astype(np.int32)

    def find(self, buckets: np.ndarray) -> np.ndarray:
        """The row of each, or -1."""
        if self.buckets is None:
            return buckets
        if not len(self.buckets):
            return np.full(len(buckets), -1)
        rows = self._order.take(self.buckets.searchsorted(buckets, sorter=self._order), mode="clip")
        return np.where(self.buckets[rows] == buckets, rows, -1)


@dataclass(frozen=True)
class Subwords:
    hashing: Hashing
    rows: Callable[[], NgramRows]  # a file's are read when they are first needed
    offset: np.ndarray | float = 0.0  # what centring took off the words' vectors

    def sums(self, words: PackedWords) -> tuple[np.ndarray, np.ndarray]:
        """For each word: the sum of its n-grams' rows, and how many n-grams it has, as a column."""
        lists, stored = self.hashing.buckets_of(words), self.rows()
        rows = stored.find(lists.members)
        return Lists(lists.starts, rows).only(rows >= 0).sums(stored.matrix), lists.sizes[:, None].astype(np.float32)

    def guess(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Vectors for words that have no row of their own, and whether each has a trained n-gram."""
        sums, sizes = self.sums(PackedWords.of(word.encode(errors="replace").decode() for word in words))
        return sums / np.maximum(sizes, 1) - self.offset, np.count_nonzero(sums, axis=1) > 0

    def own_rows(self, words: PackedWords, vectors: np.ndarray) -> np.ndarray:
        """The rows that would give the words these vectors."""
        sums, sizes = self.sums(words)
        return (sizes + 1) * vectors - (sums - sizes * self.offset)


@dataclass(frozen=True)
class Composed:
    """Word vectors that a file holds as their parts."""

    name: str  # of the file
    words: PackedWords
    own: np.ndarray
    subwords: Subwords | None

    def rows(self, ids: np.ndarray) -> np.ndarray:
        sums, sizes = self.subwords.sums(self.words.take(ids)) if self.subwords else (0, 0)
        matrix = (sums + self.own[ids]) / (sizes + 1)
        if not np.isfinite(matrix).all():
            raise W2VError(f"{self.name} holds NaN or infinity; train or fetch it again")
        return matrix
