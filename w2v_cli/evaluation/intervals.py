"""95% confidence intervals for a score over test items that share words, and so are not independent."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def interval(
    score: float, influences: np.ndarray, words: Sequence[Sequence[str]], lowest: float, highest: float
) -> list[float]:
    """Return the interval of a score that errs as the mean of its items' `influences` does, and lies within bounds.

    Each item has two `words`, and the items that share one form a cluster. The variance is the jackknife's over those
    clusters, less what it counts twice because each item is in two.
    """
    size = len(influences)
    errors = influences - influences.mean()
    numbers: dict[str, int] = {}
    ends = np.sort([[numbers.setdefault(word.upper(), len(numbers)) for word in two] for two in words])
    _, cells = np.unique(ends[:, 0] * len(numbers) + ends[:, 1], return_inverse=True)
    sizes, sums = np.bincount(ends.ravel()), np.bincount(ends.ravel(), errors.repeat(2))
    counted_twice = np.square(np.bincount(cells, errors) / size).sum()
    variance = max(np.square(sums / np.maximum(size - sizes, 1)).sum() - counted_twice, counted_twice)
    clusters = min(size, 4 * size**2 / np.square(sizes).sum())  # Unequal clusters count as fewer equal ones.
    freedom = max(clusters - 1, 1)
    t = 1.96 + 2.4 / freedom + 3 / freedom**2  # This approximates Student's quantile.
    # Items that all agree show no variance, so each side also gets its share of the width of Wilson's interval at 0%.
    widening = t**2 / (clusters + t**2) / (highest - lowest)
    below, above = np.hypot(t * np.sqrt(variance), widening * np.array([score - lowest, highest - score]))
    return [float(max(lowest, score - below)), float(min(highest, score + above))]


def comparison(answered: int, own: float | None, other: float | None, bounds: list[float] | None) -> dict[str, Any]:
    """Return the fields that compare two models' scores on the items that both answered."""
    difference = None if own is None or other is None else own - other
    return {"answered": answered, "score": own, "other_score": other, "difference": difference, "interval": bounds}
