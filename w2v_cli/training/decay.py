"""Choosing the decay and window of the history preset, by how well counts then predict the last item of each line."""

from typing import Any

import numpy as np

SAMPLED_EVENTS = 1_000_000
_WINDOWS = {0.65: 20, 0.5: 20, 0.8: 25, 0.9: 50, 0.97: 100}  # The window of each decay. The first is the preset's.
_NEAR = 3  # Two items count as a pair if they are at most this far apart.
# A prediction takes one of these shares from popularity, since most pairs are never seen. Each decay gets its best
# share, or else the slowest would win merely by averaging away the noise in the counts.
_SHARES = np.array([0.1, 0.3, 0.5, 0.7, 0.9, 1])
_LEAST_GAIN = 0.02  # In nats. Counts only approximate the model, so a smaller gain does not outweigh the preset.


def choose_context(ids: np.ndarray) -> dict[str, Any]:
    """Return the settings for some lines of ids. They are the preset's, unless another decay is clearly better."""
    scores = _log_likelihoods(ids)
    best = scores.sum(axis=1).argmax()
    gains = scores[best] - scores[0]
    is_clear = gains.sum() > max(_LEAST_GAIN * len(gains), 3 * np.linalg.norm(gains))
    decay = list(_WINDOWS)[best if is_clear else 0]
    return {"context_decay": decay, "window": _WINDOWS[decay]}


def window_for(decay: float) -> int:
    """Return the window that goes with the nearest of the decays that are tried."""
    return _WINDOWS[min(_WINDOWS, key=lambda each: abs(each - decay))]


def _log_likelihoods(ids: np.ndarray) -> np.ndarray:
    """Return, for each decay and line, the log of the weighted mean of P(last item | x) over the earlier items x."""
    lines = np.cumsum(ids < 0)
    lasts = np.flatnonzero((ids[:-2] >= 0) & (ids[1:-1] >= 0) & (ids[2:] < 0)) + 1
    rest = ids.copy()
    rest[lasts] = -1  # The last items are held out of the counts.
    lasts = lasts[~np.isin(_keys(lines[lasts], ids[lasts]), _keys(lines, rest))]  # A repeat is never recommended.
    near = [np.stack([rest[d:], rest[:-d]])[:, lines[d:] == lines[:-d]] for d in range(1, _NEAR + 1)]
    one, other = np.hstack([pairs[:, pairs.min(axis=0) >= 0] for pairs in near])
    pairs = np.sort(_keys(np.r_[one, other], np.r_[other, one]))
    totals = np.bincount(np.r_[one, other], minlength=ids.max() + 1) + 1
    sums, weights = np.zeros((2, len(_WINDOWS), len(lasts)))
    before = lasts - np.flatnonzero(np.r_[True, ids < 0])[lines[lasts]]
    for distance in range(1, max(_WINDOWS.values()) + 1):
        has = np.flatnonzero(before >= distance)
        given = ids[lasts[has] - distance]
        keys = _keys(given, ids[lasts[has]])
        weight = np.array([[decay**distance * (distance <= window)] for decay, window in _WINDOWS.items()])
        sums[:, has] += weight * (pairs.searchsorted(keys, "right") - pairs.searchsorted(keys)) / totals[given]
        weights[:, has] += weight
    popularity = np.outer(_SHARES, totals[ids[lasts]] / totals.sum())
    return np.array(
        [max(np.log(np.outer(1 - _SHARES, chances) + popularity), key=np.sum) for chances in sums / weights]
    )


def _keys(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    return high.astype(np.int64) << 32 | low
