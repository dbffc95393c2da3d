"""The questions that cosines answer. Scores are divided by the rows' lengths, so the matrix is never copied."""

from collections.abc import Iterator, Sequence

import numpy as np

from w2v_cli.errors import W2VError
from w2v_cli.model.matrix import unit_rows
from w2v_cli.model.model import Model
from w2v_cli.query.ranking import Ranked, named, query_slices, top_of_tiles

_TILE_SCORES, _TILE_WORDS = 1 << 19, 1024  # scores are ranked in tiles that fit the cache


def row_cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", unit_rows(first), unit_rows(second))


def nearest(
    vectors: Model,
    queries: np.ndarray,
    n: int,
    method: str = "add",
    barred: np.ndarray | None = None,
    rows: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The best n ids and scores for each row of ids: one word, or the a, b and c of an analogy.

    A query's own words score -inf, as do those that `barred` flags. Given `rows`, as (query, word, dimension), those
    are asked about, and the ids only say what to leave out.
    """
    if n < 1 or method not in ("add", "mul"):
        raise W2VError(f"n must be at least 1 and method add or mul, not {n!r} and {method!r}")
    parts = query_slices(len(queries), max(n, _TILE_WORDS), _TILE_SCORES)
    found = []
    for part in parts:
        probes = vectors.matrix[queries[part]] if rows is None else rows[part]
        found.append(top_of_tiles(_score_tiles(vectors, queries[part], probes, n, method, barred), n))
    return np.vstack([ids for ids, _ in found]), np.vstack([values for _, values in found])


def nearest_to(
    vectors: Model, rows: np.ndarray, n: int, barred: np.ndarray | None = None, own: Sequence[Sequence[int]] = ()
) -> list[Ranked]:
    """For raw vectors, leaving out any ids of their `own`. A row of zeros has no direction, and gets no answer."""
    ids = np.full((len(rows), max(map(len, own), default=1) or 1), -1)
    for row, some in zip(ids, own, strict=False):
        row[: len(some)] = some
    rankings = named(vectors.words, *nearest(vectors, ids, n, "add", barred, rows[:, None])) if len(rows) else []
    return [ranked * bool(row.any()) for ranked, row in zip(rankings, rows, strict=True)]


def combined(plus: np.ndarray, minus: np.ndarray) -> np.ndarray:
    """Each row counts at length 1, as in gensim."""
    return unit_rows(plus).sum(axis=0) - unit_rows(minus).sum(axis=0)


def _score_tiles(
    vectors: Model, queries: np.ndarray, rows: np.ndarray, n: int, method: str, barred: np.ndarray | None
) -> Iterator[np.ndarray]:
    """Scores as (word, query), for at least n words at a time."""
    probes = list(map(unit_rows, rows.swapaxes(0, 1)))
    if len(probes) == 3 and method == "add":
        a, b, c = probes
        probes = [unit_rows(b - a + c)]
    step = max(n, _TILE_SCORES // len(queries))
    for start in range(0, len(vectors), step):
        tile = slice(start, start + step)
        scores, *others = (_cosines(vectors, tile, probe) for probe in probes)
        if others:
            # With each cosine shifted to [0, 1]: cos(b) * cos(c) / (cos(a) + 1e-6).
            scores = (others[0] + 1) * (others[1] + 1) / (2 * scores + (2 + 4e-6))
        owners, places = np.nonzero((start <= queries) & (queries < start + step))
        scores[queries[owners, places] - start, owners] = -np.inf
        if barred is not None:
            scores[barred[tile]] = -np.inf
        yield scores


def _cosines(vectors: Model, tile: slice, probes: np.ndarray) -> np.ndarray:
    """The division goes to whichever is smaller, the tile or its scores."""
    rows, lengths = vectors.matrix[tile], vectors.lengths[tile, None]
    return (rows / lengths) @ probes.T if len(probes) > vectors.dim else rows @ probes.T / lengths
