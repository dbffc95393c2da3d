"""Agreement between cosines and people's ratings of word pairs, counted as gensim counts it."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from w2v_cli.evaluation.intervals import comparison, interval
from w2v_cli.evaluation.lexicon import Lexicon
from w2v_cli.model.model import Model
from w2v_cli.query import neighbours
from w2v_cli.query.lookup import TAG
from w2v_cli.tabular.benchmarks import Pairs

_ENDS_IN_TAG = re.compile(f"{TAG}$")


def score_pairs(
    vectors: Model,
    pairs: Pairs,
    restrict: int,
    keep_case: bool = False,
    *,
    intervals: bool = False,
    against: Model | None = None,
) -> dict[str, Any]:
    """Score the pairs whose words are among the first `restrict`, or anywhere in the model if that is 0."""
    words = np.array([pair[:2] for pair in pairs], object)
    ratings = np.array([score for *_, score in pairs])
    cosines, known, guessed = _cosines(Lexicon(vectors, restrict, keep_case), words.tolist())
    spearman, influences = _spearman(cosines[known], ratings[known])
    result: dict[str, Any] = {
        "spearman": spearman,
        "pearson": _correlation(cosines[known], ratings[known]),
        "coverage": float(known.mean()),
        "answered": int(known.sum()),
        "total": len(pairs),
        "guessed": int(guessed[known].sum()),
    }
    if intervals:
        result["interval"] = None if spearman is None else interval(spearman, influences, words[known].tolist(), -1, 1)
    if against is not None:
        other_cosines, other_known, _ = _cosines(Lexicon(against, restrict, keep_case), words.tolist())
        both = known & other_known
        own, influences = _spearman(cosines[both], ratings[both])
        other, other_influences = _spearman(other_cosines[both], ratings[both])
        bounds = None
        if own is not None and other is not None:
            bounds = interval(own - other, influences - other_influences, words[both].tolist(), -2, 2)
        result["against"] = comparison(int(both.sum()), own, other, bounds)
    return result


def _cosines(lexicon: Lexicon, words: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each pair's cosine, whether both its words have vectors, and whether either vector is a guess."""
    # Some benchmarks tag every word, as MEN does with `sun-n`, and most models tag none.
    if all(_ENDS_IN_TAG.search(word) and lexicon.id_of(word) < 0 for pair in words for word in pair):
        words = [[_ENDS_IN_TAG.sub("", word) for word in pair] for pair in words]
    found = lexicon.look_up(words, 2)
    cosines = neighbours.row_cosines(found.rows[:, 0], found.rows[:, 1])
    return cosines, found.usable.min(axis=1), found.guessed.max(axis=1)


def _spearman(one: np.ndarray, other: np.ndarray) -> tuple[float | None, np.ndarray]:
    """Return Spearman's rho, and its influence function at each item, give or take a constant."""
    x, y = mean_ranks(one), mean_ranks(other)
    if (rho := _correlation(x, y)) is None:
        return None, x
    x, y = ((ranks - ranks.mean()) / len(ranks) for ranks in (x, y))
    on_variances = _influence(x, x) / x.var() + _influence(y, y) / y.var()
    return rho, _influence(x, y) / (x.std() * y.std()) - rho / 2 * on_variances


def _influence(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return each item's influence on the covariance of centred ranks, by its own term and the ranks it raises."""
    total = x * y
    for ranks, factors in ((x, y), (y, x)):
        _, group = np.unique(ranks, return_inverse=True)
        sums = np.bincount(group, factors)
        total -= (sums.cumsum() - sums / 2)[group] / len(x)
    return total


def mean_ranks(values: np.ndarray) -> np.ndarray:
    """Return the rank of each value, from 1. Equal values share the mean of their ranks."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[group]


def _correlation(one: np.ndarray, other: np.ndarray) -> float | None:
    if len(one) < 2 or np.ptp(one) == 0 or np.ptp(other) == 0:
        return None
    return float(np.corrcoef(one, other / np.abs(other).max())[0, 1])
