"""The baseline that a recommender has to beat: counting which items occur together."""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np

from w2v_cli.errors import W2VError
from w2v_cli.model.model import Model
from w2v_cli.query.recommending import Recommender

SHRINKAGE = 10  # Added to an item's count, so that a rare item's few partners are not taken as certain.
REACH = 5  # In a sequence, items are paired with those up to this many places away.
BACKWARD_WEIGHT = 0.5  # An earlier item counts this much as a later one.
DECAY = 0.5  # In a user's history, each item weighs this much as the next.


def counting_recommender(vocabulary: Model, lines: Iterable[Sequence[str]]) -> Recommender:
    """Return the baseline over a model's items."""
    vocabulary = dataclasses.replace(vocabulary, trained=np.ones(len(vocabulary), bool))  # Counting needs no vectors.
    counts = Cooccurrence(vocabulary, lines, vocabulary.ordered)
    if not counts.totals.any():
        raise W2VError("--baselines holds no item that the model knows; give it the data that the model learned from")
    baseline = Recommender(vocabulary, counts.votes, counts.totals / counts.totals.sum())
    return dataclasses.replace(baseline, decay=DECAY) if vocabulary.ordered else baseline


class Cooccurrence:
    """An item x votes for another with count(x, other) / (count(x) + SHRINKAGE).

    A pair counts 1 / (size - 1) in a basket, and 1 / distance in a sequence. Only the lines and an index of their
    items are held in memory, and never the pairs.
    """

    def __init__(self, vectors: Model, lines: Iterable[Sequence[str]], sequences: bool) -> None:
        def known_ids(line: Sequence[str]) -> list[int]:
            ids = [i for i in map(vectors.index.get, line) if i is not None]
            return [*(ids if sequences else dict.fromkeys(ids)), -1]

        self._size = len(vectors)
        self._sequences = sequences
        self._ids = np.fromiter((i for line in lines for i in known_ids(line)), np.int32)  # Each line ends in -1.
        self._line_ends = np.flatnonzero(self._ids < 0)
        self._positions = np.argsort(self._ids, kind="stable")[len(self._line_ends) :]  # Grouped by item.
        self.totals = np.bincount(self._ids[self._positions], minlength=self._size)
        self._first_positions = np.cumsum(self.totals) - self.totals

    def votes(self, ids: np.ndarray) -> np.ndarray:
        table = np.empty((len(ids), self._size), np.float32)
        for row, item in zip(table, ids, strict=True):
            first = self._first_positions[item]
            partners, weights = self._partners(self._positions[first : first + self.totals[item]])
            row[:] = np.bincount(partners, weights / (self.totals[item] + SHRINKAGE), self._size)
        return table

    def _partners(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the items that are paired with those at these positions, and the weight of each pair."""
        lines = self._line_ends.searchsorted(positions)
        starts = np.where(lines, self._line_ends[lines - 1] + 1, 0)
        stops = self._line_ends[lines]
        if self._sequences:
            starts = np.maximum(starts, positions - REACH)
            stops = np.minimum(stops, positions + REACH + 1)
        sizes = stops - starts
        nearby = np.arange(sizes.sum()) + np.repeat(stops - np.cumsum(sizes), sizes)
        offsets = nearby - np.repeat(positions, sizes)
        others = offsets != 0
        if self._sequences:
            weights = np.where(offsets[others] > 0, 1, BACKWARD_WEIGHT) / np.abs(offsets[others])
        else:
            weights = 1 / np.repeat(sizes - 1, sizes)[others]
        return self._ids[nearby[others]], weights
