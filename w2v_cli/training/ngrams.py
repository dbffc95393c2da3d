"""The n-grams of a run's vocabulary: which have rows, and what those start from."""

import numpy as np

from w2v_cli.model.rows import tile_slices
from w2v_cli.model.subwords import Hashing, Lists, NgramRows, Subwords
from w2v_cli.model.vocabulary import PackedWords


class Ngrams:
    """Only the buckets in use have rows. They come in order of first use, so a word's own n-grams lie together."""

    def __init__(self, hashing: Hashing, words: PackedWords) -> None:
        lists = hashing.buckets_of(words)
        used, firsts, places = np.unique(lists.members, return_index=True, return_inverse=True)
        order = np.argsort(firsts)
        self.hashing, self.buckets = hashing, used[order]
        self.of_words = Lists(lists.starts, np.argsort(order).astype(np.int32)[places])

    def pieces(self, first_row: int) -> Lists:
        """As the kernel wants them: see `Network`. Its prefetching reads past the end of a list."""
        starts, words = self.of_words.starts, np.arange(len(self.of_words.starts))
        members = np.insert(self.of_words.members + first_row, starts[:-1], 2 * words[:-1])
        return Lists(starts + words, np.pad(members, (0, self.of_words.sizes.max() + 1)))

    def slowest(self, rates: np.ndarray) -> np.ndarray:
        """An n-gram moves no faster than any word that it is part of."""
        lowest = np.full(len(self.buckets), np.inf, rates.dtype)
        np.minimum.at(lowest, self.of_words.members, rates[self.of_words.owners])
        return lowest

    def subwords(self, matrix: np.ndarray) -> Subwords:
        rows = NgramRows(matrix, self.buckets)
        return Subwords(self.hashing, lambda: rows)

    def take(self, matrix: np.ndarray, subwords: Subwords) -> None:
        """Copy the rows that another model has for these n-grams."""
        other = subwords.rows()
        found = other.find(self.buckets)
        rows = np.flatnonzero(found >= 0)
        for part in tile_slices(len(rows), matrix.shape[1]):
            matrix[rows[part]] = other.matrix[found[rows[part]]] - subwords.offset

    def imitate(self, matrix: np.ndarray, vectors: np.ndarray, given: np.ndarray) -> None:
        """Start each n-gram at the mean vector of its words, of those that are `given`."""
        lists = self.of_words.only(given[self.of_words.owners])
        sizes = np.bincount(lists.members, minlength=len(self.buckets))
        words = Lists.sized(sizes, lists.owners[np.argsort(lists.members)])
        matrix[sizes > 0] = words.sums(vectors)[sizes > 0] / sizes[sizes > 0, None]

    def to_own_rows(self, matrix: np.ndarray, inputs: np.ndarray, given: np.ndarray) -> None:
        """Replace the vectors of the `given` words by the rows that compose to them."""
        own = inputs * (self.of_words.sizes[:, None] + 1).astype(np.float32)
        own -= self.of_words.sums(matrix)
        np.copyto(inputs, own, where=given[:, None])

    def compose(self, matrix: np.ndarray, own_rows: np.ndarray) -> np.ndarray:
        vectors = self.of_words.sums(matrix)
        vectors += own_rows
        vectors /= (self.of_words.sizes[:, None] + 1).astype(np.float32)
        return vectors
