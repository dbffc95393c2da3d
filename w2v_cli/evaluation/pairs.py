"""Agreement between cosines and people's ratings of word pairs, counted as gensim counts it."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from w2v_cli.evaluation.lexicon import Lexicon
from w2v_cli.model.model import Model
from w2v_cli.query import neighbours
from w2v_cli.query.lookup import TAG
from w2v_cli.tabular.benchmarks import Pairs

_ENDS_IN_TAG = re.compile(f"{TAG}$")


def score_pairs(vectors: Model, pairs: Pairs, restrict: int, keep_case: bool = False) -> dict[str, Any]:
    """Score the pairs whose words are among the first `restrict`, or anywhere in the model if that is 0."""
    lexicon = Lexicon(vectors, restrict, keep_case)
    words: list[Sequence[str]] = [pair[:2] for pair in pairs]
    # Some benchmarks tag every word, as MEN does with `sun-n`, and most models tag none.
    if all(_ENDS_IN_TAG.search(word) and lexicon.id_of(word) < 0 for pair in words for word in pair):
        words = [[_ENDS_IN_TAG.sub("", word) for word in pair] for pair in words]
    found = lexicon.look_up(words, 2)
    known = found.usable.all(axis=1)
    cosines = neighbours.row_cosines(found.rows[known, 0], found.rows[known, 1])
    ratings = np.array([score for *_, score in pairs])[known]
    return {
        "spearman": _correlation(mean_ranks(cosines), mean_ranks(ratings)),
        "pearson": _correlation(cosines, ratings),
        "coverage": float(known.mean()),
        "answered": int(known.sum()),
        "total": len(pairs),
        "guessed": int(found.guessed[known].any(axis=1).sum()),
    }


def mean_ranks(values: np.ndarray) -> np.ndarray:
    """Return the rank of each value, from 1. Equal values share the mean of their ranks."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[group]


def _correlation(one: np.ndarray, other: np.ndarray) -> float | None:
    if len(one) < 2 or np.ptp(one) == 0 or np.ptp(other) == 0:
        return None
    return float(np.corrcoef(one, other / np.abs(other).max())[0, 1])
