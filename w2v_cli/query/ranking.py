"""The best few of many scores, for many queries at once. Of equal scores, the earlier candidate wins."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

Ranked = list[tuple[str, float]]
_GROUP = 64
_SCORES_AT_ONCE = 1 << 24


def query_slices(queries: int, candidates: int, scores_at_once: int = _SCORES_AT_ONCE) -> Iterator[slice]:
    """Runs of queries whose scores take a bounded amount of memory."""
    step = max(1, scores_at_once // candidates)
    return (slice(start, start + step) for start in range(0, queries, step))


def top(scores: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """From scores (candidate, query): the ids and the scores of each query's best n, as (query, rank)."""
    size, queries = scores.shape
    groups = size // _GROUP
    if groups > 4 * n:
        # The best n lie in the n groups with the highest maxima, and maxima cost far less than selection.
        maxima = scores[: groups * _GROUP].reshape(groups, _GROUP, queries).max(axis=1)
        chosen = _places_of_best(np.ascontiguousarray(maxima.T), n)
        grouped = (chosen[:, :, None] * _GROUP + np.arange(_GROUP)).reshape(queries, -1)
        ids = np.hstack([grouped, np.tile(np.arange(groups * _GROUP, size), (queries, 1))])
    else:
        ids = np.tile(np.arange(size), (queries, 1))
    values = scores[ids, np.arange(queries)[:, None]]
    if n < values.shape[1]:
        best = _places_of_best(values, n)
        ids, values = np.take_along_axis(ids, best, 1), np.take_along_axis(values, best, 1)
    order = np.argsort(-values, axis=1, kind="stable")
    return np.take_along_axis(ids, order, 1), np.take_along_axis(values, order, 1)


def best_of(scores: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The ids and scores of one query's best n, leaving out those at -inf."""
    sample = scores[: _GROUP * n]  # the commonest words come first, so these set a high bar
    bar = np.partition(sample, -n)[-n] if n <= len(sample) else -np.inf
    ids = np.flatnonzero(scores >= bar if bar > -np.inf else scores > bar)
    ids = ids[np.argsort(-scores[ids], kind="stable")[:n]]
    return ids, scores[ids]


def _places_of_best(values: np.ndarray, n: int) -> np.ndarray:
    """Where each row's n highest values are, from left to right."""
    places = np.argpartition(values, -n, axis=1)[:, -n:]
    tied = np.count_nonzero(values >= np.take_along_axis(values, places[:, :1], 1), axis=1) > n
    places[tied] = np.argsort(-values[tied], axis=1, kind="stable")[:, :n]
    return np.sort(places, axis=1)


def top_of_tiles(tiles: Iterable[np.ndarray], n: int) -> tuple[np.ndarray, np.ndarray]:
    """As `top`, for scores that come a run of candidates at a time. The first run holds at least n, or all.

    Only a score that beats its query's n-th best so far is looked at again, and soon few do.
    """
    tiles = iter(tiles)
    first = next(tiles)
    (ids, values), (start, queries) = top(first, n), first.shape
    floor, rivals = values[:, -1].copy(), list[tuple[np.ndarray, ...]]()
    for tile in tiles:
        rows, owners = np.divmod(np.flatnonzero(tile > floor), queries)
        rivals.append((owners, start + rows, tile[rows, owners]))
        start += len(tile)
        if sum(len(owners) for owners, *_ in rivals) >= ids.size:
            ids, values = _merged(ids, values, rivals)
            floor, rivals = values[:, -1].copy(), []
    return _merged(ids, values, rivals) if rivals else (ids, values)


def _merged(ids: np.ndarray, values: np.ndarray, rivals: list[tuple[np.ndarray, ...]]) -> tuple[np.ndarray, np.ndarray]:
    """The rankings after further (queries, ids, scores) have competed for their places."""
    queries, n = ids.shape
    held = np.repeat(np.arange(queries), n), ids.ravel(), values.ravel()
    owners, ids, values = map(np.concatenate, zip(held, *rivals, strict=True))
    order = np.lexsort((-values, owners))
    best = order[owners[order].searchsorted(np.arange(queries))[:, None] + np.arange(n)]
    return ids[best], values[best]


def named(words: Sequence[str], ids: np.ndarray, scores: np.ndarray) -> list[Ranked]:
    """Rankings with words in place of ids, less the excluded entries."""
    return [
        [(words[i], score) for i, score in zip(row, values, strict=True) if score > -np.inf]
        for row, values in zip(ids.tolist(), scores.tolist(), strict=True)
    ]
