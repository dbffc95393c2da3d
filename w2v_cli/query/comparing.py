"""Two models side by side, once one is turned to fit the other (orthogonal Procrustes)."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from w2v_cli.errors import W2VError
from w2v_cli.model.matrix import tile_slices, unit_rows
from w2v_cli.model.model import Model
from w2v_cli.query.neighbours import nearest
from w2v_cli.query.ranking import named
from w2v_cli.query.spelling import require_vectors

log = logging.getLogger(__name__)
_ENOUGH = 5  # shared words for each dimension


class Alignment:
    """`turn` takes b's vectors into a's space. It is fitted on the unit vectors of all the words that they share."""

    def __init__(self, a: Model, b: Model, names: str = "the models") -> None:
        shared = np.array([(i, b.index[word]) for i, word in enumerate(a.words) if word in b.index], np.int64)
        if len(shared) < 2:
            raise W2VError(f"{names} share {len(shared)} words; check their language, case and --tokenize")
        if len(shared) < _ENOUGH * max(a.dim, b.dim):
            log.warning(
                f"{names} share only {len(shared):,} words for {max(a.dim, b.dim):,} dimensions, so even unrelated "
                "vectors could be turned to fit; trust the neighbours more than the cosines"
            )
        self.a, self.b = a, b
        self.shared = shared[np.argsort(shared.max(axis=1), kind="stable")]  # frequent in both first
        self._parts = [self.shared[part] for part in tile_slices(len(shared), a.dim)]
        products = np.zeros((b.dim, a.dim))
        for part in self._parts:
            products += unit_rows(b.rows(part[:, 1])).T @ unit_rows(a.rows(part[:, 0]))
        left, _, right = np.linalg.svd(products, full_matrices=False)
        self.turn = (left @ right).astype(np.float32)

    def cosines(self, in_a: np.ndarray, in_b: np.ndarray) -> np.ndarray:
        """What b loses in a smaller space counts against it."""
        return np.einsum("ij,ij->i", unit_rows(in_a), unit_rows(in_b) @ self.turn)

    def summary(self, n: int, frequent: int, moved: int) -> dict[str, Any]:
        """Neighbours are sought among the shared words, for the most `frequent`."""
        a, b, ids = self.a, self.b, self.shared[:frequent]
        cosines = np.concatenate([self.cosines(a.rows(part[:, 0]), b.rows(part[:, 1])) for part in self._parts])
        overlaps = list(map(_overlap, self._neighbours(a, 0, ids, n), self._neighbours(b, 1, ids, n)))
        return {
            "shared_words": len(self.shared),
            "only_in_a": len(a) - len(self.shared),
            "only_in_b": len(b) - len(self.shared),
            "mean_cosine": float(cosines.mean(dtype=np.float64)),
            "neighbour_overlap": float(np.mean(overlaps)),
            "n": n,
            "frequent": len(ids),
            "moved": [
                {"word": a.words[ids[at, 0]], "cosine": float(cosines[at]), "neighbour_overlap": overlaps[at]}
                for at in np.argsort(cosines[: len(ids)], kind="stable")[:moved].tolist()
            ],
        }

    def _neighbours(self, vectors: Model, side: int, ids: np.ndarray, n: int) -> list[list[str]]:
        barred = np.ones(len(vectors), bool)
        barred[self.shared[:, side]] = False
        found = named(vectors.words, *nearest(vectors, ids[:, side, None], n, barred=barred))
        return [[word for word, _ in ranked] for ranked in found]

    def side_by_side(self, word: str, n: int) -> dict[str, Any]:
        """Here each model offers all of its words."""
        found = [require_vectors(vectors, [word]).grouped(1) for vectors in (self.a, self.b)]
        in_a, in_b = (
            [near for near, _ in named(vectors.words, *nearest(vectors, one.ids, n, rows=one.rows))[0]]
            for vectors, one in zip((self.a, self.b), found, strict=True)
        )
        cosine = float(self.cosines(found[0].rows[0], found[1].rows[0])[0])
        return {"word": word, "cosine": cosine, "neighbour_overlap": _overlap(in_a, in_b), "a": in_a, "b": in_b}

    def aligned(self) -> Model:
        """Return b in a's space. Rotating both of its matrices leaves a model's probabilities as they were."""
        if self.b.dim > self.a.dim:
            log.warning(
                f"aligning drops {self.b.dim - self.a.dim:,} of the {self.b.dim:,} dimensions, so cosines will change"
            )
        return self.b.rotated(self.turn)


def _overlap(one: Sequence[str], other: Sequence[str]) -> float:
    return len(set(one) & set(other)) / max(len(one), len(other), 1)
