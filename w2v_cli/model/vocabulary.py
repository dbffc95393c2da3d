"""Words with their counts, and what follows from the counts alone."""

import functools
import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class PackedWords:
    """Words as UTF-8 end to end: word i is data[offsets[i] : offsets[i + 1]]."""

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
        starts = self.offsets[:-1][which]
        sizes = self.offsets[1:][which] - starts
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        return PackedWords(self.data[np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)], offsets)

    def decode(self) -> list[str]:
        """No word holds a line break, so one can part them."""
        return np.insert(self.data, self.offsets[1:], ord("\n")).tobytes().decode().split("\n")[:-1]


@dataclass(frozen=True)
class Vocabulary:
    """Words in falling order of count; ties keep the order in which the words first appeared."""

    packed: PackedWords
    counts: np.ndarray

    def __len__(self) -> int:
        return len(self.counts)

    @functools.cached_property
    def words(self) -> list[str]:
        return self.packed.decode()

    def count_of(self, word: str) -> int:
        """0 if it is not here. One search, for when an index would not pay."""
        wanted, offsets = word.encode(errors="replace"), self.packed.offsets
        places = np.flatnonzero(np.diff(offsets) == len(wanted))
        for at, byte in enumerate(wanted):
            places = places[self.packed.data[offsets[places] + at] == byte]
        return int(self.counts[places].sum())

    def keep_probabilities(self, sample: float) -> np.ndarray:
        """The chance that a token of each word survives subsampling."""
        if sample == 0:
            return np.ones(len(self))
        rarity = sample * self.counts.sum(dtype=np.float64) / self.counts
        return np.minimum(np.sqrt(rarity) + rarity, 1)

    def stream_frequencies(self, sample: float) -> np.ndarray:
        """Each word's share of the subsampled stream."""
        kept = self.counts * self.keep_probabilities(sample)
        return kept / kept.sum()
