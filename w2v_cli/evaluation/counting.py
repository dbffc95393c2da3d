"""The baseline that a recommender has to beat: counting which items turn up together."""

from collections.abc import Iterable, Sequence

import numpy as np

from w2v_cli.model.model import Model

SHRINKAGE = 10  # added to an item's count, so that a rare one's few partners are not taken for certain
REACH = 5  # places each way in a sequence


class Counts:
    """Votes c(x, item) / (c(x) + SHRINKAGE). A pair weighs 1 / (size - 1) in a basket, and 1 / distance in a sequence.

    Only the lines and an index are held, never the pairs.
    """

    def __init__(self, vectors: Model, lines: Iterable[Sequence[str]], sequences: bool) -> None:
        def known(line: Sequence[str]) -> list[int]:
            ids = [i for i in map(vectors.index.get, line) if i is not None]
            return [*(ids if sequences else dict.fromkeys(ids)), -1]

        self._size, self._sequences = len(vectors), sequences
        self._ids = np.fromiter((i for line in lines for i in known(line)), np.int32)
        self._ends = np.flatnonzero(self._ids < 0)
        self._places = np.argsort(self._ids, kind="stable")[len(self._ends) :]
        self.totals = np.bincount(self._ids[self._places], minlength=self._size)
        self._firsts = np.cumsum(self.totals) - self.totals

    def votes(self, ids: np.ndarray) -> np.ndarray:
        table = np.empty((len(ids), self._size), np.float32)
        for row, item in zip(table, ids, strict=True):
            partners, weights = self._partners(self._places[self._firsts[item] :][: self.totals[item]])
            row[:] = np.bincount(partners, weights / (self.totals[item] + SHRINKAGE), self._size)
        return table

    def _partners(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lines = self._ends.searchsorted(places)
        starts, stops = np.where(lines, self._ends[lines - 1] + 1, 0), self._ends[lines]
        if self._sequences:
            starts, stops = np.maximum(starts, places - REACH), np.minimum(stops, places + REACH + 1)
        sizes = stops - starts
        near = np.arange(sizes.sum()) + np.repeat(stops - np.cumsum(sizes), sizes)
        distances = np.abs(near - np.repeat(places, sizes))
        divisors = distances if self._sequences else np.repeat(sizes - 1, sizes)
        return self._ids[near[distances > 0]], 1 / divisors[distances > 0]
