"""Words with their counts, and what follows from the counts alone."""

import functools
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from w2v_cli.model.matrix import tile_slices


class RaggedLists(NamedTuple):
    """Lists of integers stored end to end: list i is members[starts[i] : starts[i + 1]]."""

    starts: np.ndarray
    members: np.ndarray

    @classmethod
    def from_sizes(cls, sizes: np.ndarray, members: np.ndarray) -> "RaggedLists":
        return cls(np.concatenate([[0], np.cumsum(sizes)]), members)

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def owners(self) -> np.ndarray:
        """For each member, the number of the list that holds it."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), self.sizes)

    def take(self, which: np.ndarray | slice) -> "RaggedLists":
        """Return the lists with these numbers."""
        firsts = self.starts[:-1][which]
        sizes = self.starts[1:][which] - firsts
        starts = np.concatenate([[0], np.cumsum(sizes)])
        return RaggedLists(starts, self.members.take(np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], sizes)))

    def only(self, kept: np.ndarray) -> "RaggedLists":
        """Return the same lists with only the members that `kept` flags."""
        return RaggedLists(np.concatenate([[0], np.cumsum(kept)])[self.starts], self.members[kept])

    def sums(self, table: np.ndarray) -> np.ndarray:
        """Return, for each list, the sum of the rows of `table` that it names."""
        sizes = self.sizes
        totals = np.zeros((len(sizes), table.shape[1]), np.float32)
        for size in np.unique(sizes[sizes > 0]):  # Lists of one size make a rectangular block.
            alike = np.flatnonzero(sizes == size)
            for part in tile_slices(len(alike), size * table.shape[1]):
                members = self.members[self.starts[alike[part], None] + np.arange(size)]
                totals[alike[part]] = table[members].sum(axis=1)
        return totals


@dataclass(frozen=True)
class PackedWords:
    """Words as UTF-8 stored end to end: word i is data[offsets[i] : offsets[i + 1]]."""

    data: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, words: Iterable[str]) -> "PackedWords":
        return cls.of_bytes([word.encode() for word in words])

    @classmethod
    def of_bytes(cls, encoded: list[bytes]) -> "PackedWords":
        offsets = np.fromiter(itertools.accumulate(map(len, encoded), initial=0), np.int64)
        return cls(np.frombuffer(b"".join(encoded), np.uint8), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, which: np.ndarray | slice) -> "PackedWords":
        """Return the words with these numbers."""
        offsets, data = RaggedLists(self.offsets, self.data).take(which)
        return PackedWords(data, offsets)

    def decode(self) -> list[str]:
        """Return the words as strings. No word holds a line break, so all are decoded at once with one between them."""
        return np.insert(self.data, self.offsets[1:], ord("\n")).tobytes().decode().split("\n")[:-1]


class Vocabulary:
    """Words in falling order of count. Words with equal counts keep the order in which they first appeared.

    The words are given either as strings or packed, and the other form is made when it is first used.
    """

    def __init__(self, words: PackedWords | list[str], counts: np.ndarray) -> None:
        self.counts = counts
        if isinstance(words, PackedWords):
            self.packed = words
        else:
            self.words = words

    @classmethod
    def ranked(cls, words: list[str]) -> "Vocabulary":
        """Return a vocabulary for words whose counts are unknown. Its counts only express the words' order."""
        return cls(words, np.arange(len(words), 0, -1))

    def __len__(self) -> int:
        return len(self.counts)

    @functools.cached_property
    def words(self) -> list[str]:
        return self.packed.decode()

    @functools.cached_property
    def packed(self) -> PackedWords:
        return PackedWords.of(self.words)

    def count_of(self, word: str) -> int:
        """Return the count of one word, or 0. It scans the words, which is cheaper than building an index."""
        wanted = word.encode(errors="replace")
        offsets = self.packed.offsets
        matches = np.flatnonzero(np.diff(offsets) == len(wanted))
        for at, byte in enumerate(wanted):
            matches = matches[self.packed.data[offsets[matches] + at] == byte]
        return int(self.counts[matches].sum())

    def keep_probabilities(self, sample: float) -> np.ndarray:
        """Return, for each word, the chance that one of its tokens survives subsampling."""
        if sample == 0:
            return np.ones(len(self))
        rarity = sample * self.counts.sum(dtype=np.float64) / self.counts
        return np.minimum(np.sqrt(rarity) + rarity, 1)

    def stream_frequencies(self, sample: float) -> np.ndarray:
        """Return each word's share of the tokens that survive subsampling."""
        kept = self.counts * self.keep_probabilities(sample)
        return kept / kept.sum()
