"""Comparing two models. Their axes differ, so the second is first rotated to fit the first (orthogonal Procrustes)."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from w2v_cli.errors import W2VError
from w2v_cli.model.matrix import tile_slices, unit_rows
from w2v_cli.model.model import Model
from w2v_cli.query.lookup import Found, look_up
from w2v_cli.query.neighbours import nearest
from w2v_cli.query.ranking import named

log = logging.getLogger(__name__)
_WORDS_FOR_EACH_DIMENSION = 5  # With fewer shared words than this, the rotation overfits.


class Alignment:
    """The rotation that takes b's vectors into a's space, fitted on the unit vectors of the words that they share."""

    def __init__(self, a: Model, b: Model) -> None:
        shared = np.array([(i, b.index[word]) for word, i in a.index.items() if word in b.index], np.int64)
        dim = max(a.dim, b.dim)
        if len(shared) < 2:
            raise W2VError(f"the models share {len(shared)} words; check their language, case and --tokenize")
        if len(shared) < _WORDS_FOR_EACH_DIMENSION * dim:
            log.warning(
                f"the models share only {len(shared):,} words for {dim:,} dimensions, so even unrelated "
                "vectors could be rotated to fit; trust the neighbours more than the cosines"
            )
        self.a = a
        self.b = b
        # The shared words' ids in each model. The words that are frequent in both come first.
        self._ids_in_a, self._ids_in_b = shared[np.argsort(shared.max(axis=1), kind="stable")].T
        covariance = np.zeros((b.dim, a.dim))
        for rows_of_a, rows_of_b in self._shared_rows():
            covariance += unit_rows(rows_of_b).T @ unit_rows(rows_of_a)
        left, _, right = np.linalg.svd(covariance, full_matrices=False)
        self.rotation = (left @ right).astype(np.float32)

    def _shared_rows(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for tile in tile_slices(len(self._ids_in_a), self.a.dim):
            yield self.a.rows(self._ids_in_a[tile]), self.b.rows(self._ids_in_b[tile])

    def _cosines(self, rows_of_a: np.ndarray, rows_of_b: np.ndarray) -> np.ndarray:
        """Return the cosine of each pair of rows. If a has fewer dimensions, the length that b loses lowers it."""
        return np.einsum("ij,ij->i", unit_rows(rows_of_a), unit_rows(rows_of_b) @ self.rotation)

    def summary(self, n: int, frequent: int, moved: int) -> dict[str, Any]:
        """Return how far the models agree, and the `moved` words that differ most among the `frequent` commonest."""
        shared = len(self._ids_in_a)
        cosines = np.concatenate([self._cosines(*rows) for rows in self._shared_rows()])
        in_a = _neighbours_among(self.a, self._ids_in_a, frequent, n)
        in_b = _neighbours_among(self.b, self._ids_in_b, frequent, n)
        overlaps = list(map(_overlap, in_a, in_b))
        most_moved = np.argsort(cosines[:frequent], kind="stable")[:moved].tolist()
        return {
            "shared_words": shared,
            "only_in_a": len(self.a.index) - shared,
            "only_in_b": len(self.b.index) - shared,
            "mean_cosine": float(cosines.mean(dtype=np.float64)),
            "neighbour_overlap": float(np.mean(overlaps)),
            "n": n,
            "frequent": len(overlaps),
            "moved": [
                {"word": self.a.words[self._ids_in_a[i]], "cosine": float(cosines[i]), "neighbour_overlap": overlaps[i]}
                for i in most_moved
            ],
        }

    def side_by_side(self, word: str, n: int) -> dict[str, Any]:
        """Return a word's neighbours among all the words of each model."""
        found_in_a, found_in_b = look_up(self.a, [word]), look_up(self.b, [word])
        in_a, in_b = _neighbours_of(self.a, found_in_a, n), _neighbours_of(self.b, found_in_b, n)
        cosine = float(self._cosines(found_in_a.rows, found_in_b.rows)[0])
        return {"word": word, "cosine": cosine, "neighbour_overlap": _overlap(in_a, in_b), "a": in_a, "b": in_b}

    def aligned(self) -> Model:
        """Return b in a's space. Rotating both of its matrices leaves a model's probabilities as they were."""
        if self.b.dim > self.a.dim:
            log.warning(
                f"aligning drops {self.b.dim - self.a.dim:,} of the {self.b.dim:,} dimensions, so cosines will change"
            )
        return self.b.rotated(self.rotation)


def _neighbours_among(model: Model, ids: np.ndarray, count: int, n: int) -> list[list[str]]:
    """Return the n nearest of the words `ids`, for each of the first `count` of them."""
    excluded = np.ones(len(model), bool)
    excluded[ids] = False
    rankings = named(model.words, *nearest(model, ids[:count, None], n, excluded=excluded))
    return [[word for word, _ in ranked] for ranked in rankings]


def _neighbours_of(model: Model, word: Found, n: int) -> list[str]:
    query = word.grouped(1)
    (ranked,) = named(model.words, *nearest(model, query.ids, n, rows=query.rows))
    return [neighbour for neighbour, _ in ranked]


def _overlap(one: Sequence[str], other: Sequence[str]) -> float:
    """Return the share of the longer list that the other list also holds."""
    return len(set(one) & set(other)) / max(len(one), len(other), 1)
