"""Exact nearest neighbours and analogies, by cosine.

The matrix is not copied to normalise it. It is scored a tile at a time, and the rows' lengths are divided out there.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from w2v_cli.errors import W2VError
from w2v_cli.files.machine import usable_cpus
from w2v_cli.model.matrix import ArrayMatrix, unit_rows
from w2v_cli.model.model import Model
from w2v_cli.parallel import bounded_map
from w2v_cli.progress import Stopwatch, Watcher
from w2v_cli.query.ranking import query_slices, top_of_tiles

# A tile of scores fits the cache. Queries are batched so that it spans at least this many words.
_SCORES_IN_A_TILE = 1 << 19
_WORDS_IN_A_TILE = 1024


def row_cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the cosine of each row of one array with the same row of another."""
    return np.einsum("ij,ij->i", unit_rows(first), unit_rows(second))


def nearest(
    model: Model,
    queries: np.ndarray,
    n: int,
    method: str = "add",
    excluded: np.ndarray | None = None,
    rows: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ids and the scores of the best n answers to each query.

    A query is a row of ids: one word, or the a, b and c of an analogy. Its own words score -inf, as do untrained
    words and those that `excluded` flags. If `rows` is given, with shape (query, word, dimension), it supplies the
    queries' vectors, and the ids only say what to leave out.
    """
    if n < 1 or method not in ("add", "mul"):
        raise W2VError(f"n must be at least 1 and method add or mul, not {n!r} and {method!r}")
    excluded = ~model.trained if excluded is None else excluded | ~model.trained
    found = []
    for part in query_slices(len(queries), max(n, _WORDS_IN_A_TILE), _SCORES_IN_A_TILE):
        vectors = model.matrix[queries[part]] if rows is None else rows[part]
        found.append(top_of_tiles(_score_tiles(model, queries[part], vectors, n, method, excluded), n))
    if not found:
        return np.zeros((0, n), np.int64), np.zeros((0, n), np.float32)
    return np.vstack([ids for ids, _ in found]), np.vstack([scores for _, scores in found])


def all_nearest(
    model: Model, n: int, excluded: np.ndarray, watch: Watcher
) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Yield the result of `nearest` for every word, a run of words at a time and in order.

    Each thread takes its own run, and multiplies on one core, so that selecting the best is spread over the cores too.
    """
    from threadpoolctl import threadpool_limits

    allowed = np.flatnonzero(model.trained & ~excluded)
    # Neighbours often lie close together in a vocabulary. Spreading each tile over all of it lets the first tiles set
    # thresholds that few later scores pass.
    order = allowed[np.argsort(np.arange(len(allowed)) % max(1, len(allowed) // _WORDS_IN_A_TILE), kind="stable")]
    place_of = np.full(len(model), -1)
    place_of[order] = np.arange(len(order))
    candidates = Model.of_vectors([model.words[i] for i in order], ArrayMatrix(model.matrix[order]))

    def search(part: slice) -> tuple[slice, np.ndarray, np.ndarray]:
        if not len(order):
            nothing = np.zeros((len(place_of[part]), 0), int)
            return part, nothing, nothing
        places, scores = nearest(candidates, place_of[part, None], n, rows=model.matrix[part, None])
        scores[~model.trained[part]] = -np.inf
        ids = order[places]
        by_rank = np.lexsort((ids, -scores))
        return part, np.take_along_axis(ids, by_rank, 1), np.take_along_axis(scores, by_rank, 1)

    stopwatch = Stopwatch("searching", watch)
    threads = usable_cpus()
    parts = query_slices(len(model), max(n, _WORDS_IN_A_TILE), _SCORES_IN_A_TILE)
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        for result in bounded_map(pool, search, parts, 2 * threads):
            yield result
            done = min(result[0].stop, len(model))
            stopwatch.report(done / len(model), done)


def _score_tiles(
    model: Model, own_ids: np.ndarray, vectors: np.ndarray, n: int, method: str, excluded: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield scores of shape (word, query), for at least n words at a time."""
    terms = list(map(unit_rows, vectors.swapaxes(0, 1)))
    if len(terms) == 3 and method == "add":
        a, b, c = terms
        terms = [unit_rows(b - a + c)]
    step = max(n, _SCORES_IN_A_TILE // len(own_ids))
    for start in range(0, len(model), step):
        tile = slice(start, start + step)
        if len(terms) == 1:
            scores = _cosines(model, tile, terms[0])
        else:
            # 3CosMul shifts each cosine to [0, 1], and then scores cos(b) * cos(c) / (cos(a) + 1e-6).
            a, b, c = (_cosines(model, tile, term) for term in terms)
            scores = (b + 1) * (c + 1) / (2 * a + (2 + 4e-6))
        queries, places = np.nonzero((start <= own_ids) & (own_ids < start + step))
        scores[own_ids[queries, places] - start, queries] = -np.inf
        scores[excluded[tile]] = -np.inf
        yield scores


def _cosines(model: Model, tile: slice, units: np.ndarray) -> np.ndarray:
    """Return the cosines of a tile of words with some unit vectors.

    The division by the words' lengths is applied to whichever array is smaller, their rows or their scores.
    """
    rows = model.matrix[tile]
    lengths = model.lengths[tile, None]
    if len(units) > model.dim:
        return (rows / lengths) @ units.T
    return rows @ units.T / lengths
