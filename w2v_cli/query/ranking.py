"""Selecting the best n of many scores, for many queries at once. Of equal scores, the earlier candidate wins.

Scores come as arrays of shape (candidate, query). Rankings go out as ids and scores of shape (query, rank).
A score of -inf marks a candidate that is excluded.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

Ranked = list[tuple[str, float]]  # Words with their scores, best first.
_Entries = tuple[np.ndarray, np.ndarray, np.ndarray]  # The query, the id and the score of each of some candidates.

_GROUP = 64  # The number of consecutive candidates that `top` represents by their maximum.
_SCORES_AT_ONCE = 1 << 24


def query_slices(queries: int, candidates: int, scores_at_once: int = _SCORES_AT_ONCE) -> Iterator[slice]:
    """Cut the queries into batches whose scores take a bounded amount of memory."""
    step = max(1, scores_at_once // candidates)
    return (slice(start, start + step) for start in range(0, queries, step))


def top(scores: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the ids and the scores of each query's best n candidates."""
    size, queries = scores.shape
    groups = size // _GROUP
    if groups > 4 * n:
        # The best n lie in the n groups with the highest maxima, and maxima cost far less than selection.
        maxima = scores[: groups * _GROUP].reshape(groups, _GROUP, queries).max(axis=1)
        best_groups = _places_of_best(np.ascontiguousarray(maxima.T), n)
        in_best_groups = (best_groups[:, :, None] * _GROUP + np.arange(_GROUP)).reshape(queries, -1)
        in_no_group = np.tile(np.arange(groups * _GROUP, size), (queries, 1))
        ids = np.hstack([in_best_groups, in_no_group])
    else:
        ids = np.tile(np.arange(size), (queries, 1))
    values = scores[ids, np.arange(queries)[:, None]]
    if n < values.shape[1]:
        best = _places_of_best(values, n)
        ids = np.take_along_axis(ids, best, 1)
        values = np.take_along_axis(values, best, 1)
    order = np.argsort(-values, axis=1, kind="stable")
    return np.take_along_axis(ids, order, 1), np.take_along_axis(values, order, 1)


def _places_of_best(values: np.ndarray, n: int) -> np.ndarray:
    """Return the columns of each row's n highest values, from left to right."""
    places = np.argpartition(values, -n, axis=1)[:, -n:]
    # Partitioning breaks ties arbitrarily, so a row with a tie at the cut is sorted instead.
    nth_best = np.take_along_axis(values, places[:, :1], 1)
    tied = np.count_nonzero(values >= nth_best, axis=1) > n
    places[tied] = np.argsort(-values[tied], axis=1, kind="stable")[:, :n]
    return np.sort(places, axis=1)


def best_of(scores: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the ids and the scores of the best n in one query's scores, without any that are excluded."""
    # The commonest words come first and tend to score well, so their n-th best score rules out most of the others.
    sample = scores[: _GROUP * n]
    threshold = np.partition(sample, -n)[-n] if n <= len(sample) else -np.inf
    ids = np.flatnonzero(scores >= threshold if threshold > -np.inf else scores > threshold)
    ids = ids[np.argsort(-scores[ids], kind="stable")[:n]]
    return ids, scores[ids]


def top_of_tiles(tiles: Iterable[np.ndarray], n: int) -> tuple[np.ndarray, np.ndarray]:
    """Do the work of `top` for scores that come in tiles of consecutive candidates.

    The first tile must hold at least n candidates, or all of them. A later score is kept only if it beats its query's
    n-th best so far, which soon few do. The kept scores are merged into the rankings when enough have gathered.
    """
    tiles = iter(tiles)
    first = next(tiles)
    start, queries = first.shape
    ids, scores = top(first, n)
    waiting: list[_Entries] = []
    for tile in tiles:
        rows, columns = np.divmod(np.flatnonzero(tile > scores[:, -1].copy()), queries)  # A contiguous copy is quicker.
        waiting.append((columns, start + rows, tile[rows, columns]))
        start += len(tile)
        if sum(len(entries[0]) for entries in waiting) >= ids.size:
            ids, scores = _merged(ids, scores, waiting)
            waiting = []
    return _merged(ids, scores, waiting) if waiting else (ids, scores)


def _merged(ids: np.ndarray, scores: np.ndarray, candidates: list[_Entries]) -> tuple[np.ndarray, np.ndarray]:
    """Return the rankings after further candidates have competed for their places."""
    queries, n = ids.shape
    ranked = np.repeat(np.arange(queries), n), ids.ravel(), scores.ravel()
    owners, ids, scores = map(np.concatenate, zip(ranked, *candidates, strict=True))
    order = np.lexsort((-scores, owners))
    best = order[owners[order].searchsorted(np.arange(queries))[:, None] + np.arange(n)]
    return ids[best], scores[best]


def named(words: Sequence[str], ids: np.ndarray, scores: np.ndarray) -> list[Ranked]:
    """Return rankings with words in place of ids, and without the excluded candidates."""
    return [
        [(words[i], score) for i, score in zip(row, values, strict=True) if score > -np.inf]
        for row, values in zip(ids.tolist(), scores.tolist(), strict=True)
    ]
