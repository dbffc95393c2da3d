"""A small sample of the events that a model of items was trained on, by which a test on those events is noticed.

Each run of up to four consecutive items has a key, and so has each whole line, whatever its order. A key is a hash of
the items' names, and its lowest bits give its kind: the number of items, and whether they are a whole line. The sample
holds the smallest keys, so it does not depend on the order of the lines, and two samples can be merged.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

SIZE = 1 << 15
_RUN = 4
_KINDS = 2 * _RUN
_MIXER = 0x9E3779B97F4A7C15
_MARGIN = 0.1  # The share of a test that is in the sample may exceed the expected share by this much.


def name_hashes(names: Iterable[str]) -> np.ndarray:
    return np.frombuffer(b"".join(hashlib.blake2b(name.encode(), digest_size=8).digest() for name in names), "<u8")


def keys_of(ids: np.ndarray, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the key of the run that ends at each item, and the key of each line.

    Each line of `ids` ends in -1, and `hashes` has the hash of each id. Empty lines get no key.
    """
    sizes = np.diff(np.flatnonzero(ids < 0), prepend=-1) - 1
    sizes = sizes[sizes > 0]
    starts = np.cumsum(sizes) - sizes
    items = hashes[ids[ids >= 0]]
    places = np.arange(len(items)) - np.repeat(starts, sizes)
    runs = items.copy()
    for back in range(1, _RUN):
        runs[back:] += items[:-back] * (places[back:] >= back) * np.uint64(pow(_MIXER, back, 2**64))
    runs = runs // _KINDS * _KINDS + np.minimum(places, _RUN - 1).astype(np.uint64)
    lines = np.add.reduceat(items, starts) // _KINDS * _KINDS + (np.minimum(sizes, _RUN) + _RUN - 1).astype(np.uint64)
    return runs, lines


@dataclass(frozen=True, eq=False)
class EventSample:
    """The smallest keys of some events, in rising order, and how often each occurred."""

    keys: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint64))
    counts: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))

    def _covered(self, keys: np.ndarray) -> np.ndarray:
        """Flag the keys that the sample would hold if they had occurred."""
        return keys <= self.keys[-1] if len(self.keys) >= SIZE else np.ones(len(keys), bool)

    def with_keys(self, keys: np.ndarray) -> "EventSample":
        return self.merged(EventSample(*np.unique(keys[self._covered(keys)], return_counts=True)))

    def merged(self, other: "EventSample", combine: np.ufunc = np.add) -> "EventSample":
        keys, places = np.unique(np.concatenate([self.keys, other.keys]), return_inverse=True)
        counts = np.zeros(len(keys), np.int64)
        combine.at(counts, places, np.concatenate([self.counts, other.counts]))
        return EventSample(keys[:SIZE], counts[:SIZE])

    def updated(self, new: "EventSample") -> "EventSample":
        """Return the sample after an update. Events that are trained on again must not pass for ones that recur."""
        return self.merged(new, np.maximum if self.was_trained_on(new.keys, new.keys) else np.add)

    def was_trained_on(self, keys: np.ndarray, answers: np.ndarray) -> bool:
        """Whether more of a test's keys are in the sample than new events could explain.

        A key that recurs in training says nothing, so only those seen once or never count. By Good and Turing's
        estimate, the odds that a new key is of the first sort are 2 N2 to N1, where Nr keys of its kind occurred r
        times. Each of the `answers` counts once, since sessions that end alike, as at a checkout, often share runs.
        """
        is_telling = self._covered(keys) & ~np.isin(keys, self.keys[self.counts > 1])
        keys = keys[is_telling][np.unique(answers[is_telling], return_index=True)[1]]
        once, twice = (np.bincount(_kinds(self.keys), self.counts == r, _KINDS) for r in (1, 2))
        expected = (2 * twice / np.maximum(once + 2 * twice, 1))[_kinds(keys)].sum()
        four_standard_errors = 2 * np.sqrt(len(keys))
        return bool(np.isin(keys, self.keys).sum() - expected > max(_MARGIN * len(keys), four_standard_errors))


def _kinds(keys: np.ndarray) -> np.ndarray:
    return (keys % _KINDS).astype(int)
