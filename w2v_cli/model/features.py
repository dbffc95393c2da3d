"""Vectors that are composed from other rows.

A feature is something that several words share, and that has a row of its own. The vector of a word is the mean of
its own row and its features' rows. The features are character n-grams.
"""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from w2v_cli.model.matrix import ArrayMatrix, Matrix, multiplied, tile_slices
from w2v_cli.model.subwords import CharacterNgrams
from w2v_cli.model.vocabulary import PackedWords, RaggedLists


@dataclass(frozen=True, eq=False)
class FeatureVectors:
    """The trained rows of a model's features."""

    scheme: CharacterNgrams
    matrix: Matrix
    keys: np.ndarray | None = None  # The key of each row. None means that a key is its own row number.
    offset: np.ndarray | float = 0.0  # The mean that centring subtracted from words, and that a guess loses too.

    @functools.cached_property
    def _key_order(self) -> np.ndarray:
        assert self.keys is not None
        return np.argsort(self.keys).astype(np.int32)

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Return the row of each key, or -1 for a feature that was never trained."""
        if self.keys is None:
            return keys
        if not len(self.keys):
            return np.full(len(keys), -1)
        rows = self._key_order.take(self.keys.searchsorted(keys, sorter=self._key_order), mode="clip")
        return np.where(self.keys[rows] == keys, rows, -1)

    def sums(self, words: PackedWords) -> tuple[np.ndarray, np.ndarray]:
        """Return the sum of each word's feature rows, and a column that holds its number of features."""
        keys = self.scheme.keys_of(words)
        rows = self.find(keys.members)
        sums = RaggedLists(keys.starts, rows).only(rows >= 0).sums(self.matrix.array())
        return sums, keys.sizes[:, None].astype(np.float32)

    def guess(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return vectors for words that have no row of their own, and whether each word has a trained feature."""
        sums, sizes = self.sums(PackedWords.of(word.encode(errors="replace").decode() for word in words))
        return sums / np.maximum(sizes, 1) - self.offset, np.count_nonzero(sums, axis=1) > 0

    def own_rows(self, words: PackedWords, vectors: np.ndarray) -> np.ndarray:
        """Undo the composition: return the own rows that would give the words these vectors."""
        sums, sizes = self.sums(words)
        return (sizes + 1) * vectors - (sums - sizes * self.offset)

    def shifted(self, mean: np.ndarray) -> "FeatureVectors":
        """Return the features that go with word vectors from which `mean` has been subtracted."""
        return dataclasses.replace(self, offset=self.offset + mean)

    def multiplied(self, transform: np.ndarray) -> "FeatureVectors":
        """Return the features that go with word vectors that have been multiplied by `transform`."""
        offset = (np.zeros(self.matrix.shape[1], np.float32) + self.offset) @ transform
        return dataclasses.replace(self, matrix=multiplied(self.matrix, transform), offset=offset)


class Composition:
    """Which feature rows each word of a vocabulary is composed from, during training.

    Only the features in use have rows. They are in order of first use, so that a word's features lie close together
    in memory. Methods take the matrix of those rows as `feature_rows`.
    """

    def __init__(self, scheme: CharacterNgrams, words: PackedWords) -> None:
        keys = scheme.keys_of(words)
        used, first_uses, positions = np.unique(keys.members, return_index=True, return_inverse=True)
        order = np.argsort(first_uses)
        self.scheme = scheme
        self.keys = used[order]
        self.rows_of_words = RaggedLists(keys.starts, np.argsort(order).astype(np.int32)[positions])

    def lowest_rates(self, word_rates: np.ndarray) -> np.ndarray:
        """Return a learning rate for each feature: the lowest rate among the words that have it."""
        lowest = np.full(len(self.keys), np.inf, word_rates.dtype)
        np.minimum.at(lowest, self.rows_of_words.members, word_rates[self.rows_of_words.owners])
        return lowest

    def feature_vectors(self, feature_rows: np.ndarray) -> FeatureVectors:
        """Return the features as a model holds them."""
        return FeatureVectors(self.scheme, ArrayMatrix(feature_rows), self.keys)

    def copy_rows(self, feature_rows: np.ndarray, source: FeatureVectors) -> None:
        """Fill in the rows of the features that another model has trained."""
        found = source.find(self.keys)
        rows = np.flatnonzero(found >= 0)
        for part in tile_slices(len(rows), feature_rows.shape[1]):
            feature_rows[rows[part]] = source.matrix.rows(found[rows[part]]) - source.offset

    def start_from_words(self, feature_rows: np.ndarray, vectors: np.ndarray, given: np.ndarray) -> None:
        """Set each feature's row to the mean vector of its words, among the words that `given` flags."""
        lists = self.rows_of_words.only(given[self.rows_of_words.owners])
        sizes = np.bincount(lists.members, minlength=len(self.keys))
        words = RaggedLists.from_sizes(sizes, lists.owners[np.argsort(lists.members)])
        feature_rows[sizes > 0] = words.sums(vectors)[sizes > 0] / sizes[sizes > 0, None]

    def decompose(self, feature_rows: np.ndarray, vectors: np.ndarray, given: np.ndarray) -> None:
        """Replace the vectors of the words that `given` flags by the own rows that compose to them."""
        own_rows = vectors * (self.rows_of_words.sizes[:, None] + 1).astype(np.float32)
        own_rows -= self.rows_of_words.sums(feature_rows)
        np.copyto(vectors, own_rows, where=given[:, None])

    def compose(self, feature_rows: np.ndarray, own_rows: np.ndarray) -> np.ndarray:
        """Return the vector of every word."""
        vectors = self.rows_of_words.sums(feature_rows)
        vectors += own_rows
        vectors /= (self.rows_of_words.sizes[:, None] + 1).astype(np.float32)
        return vectors
