"""Ranking items for a basket or a session: each given item votes for every candidate, and the votes are mixed."""

import collections
import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from w2v_cli.files.machine import usable_cpus
from w2v_cli.model.matrix import unit_rows
from w2v_cli.model.model import Model
from w2v_cli.query.probabilities import Predictor
from w2v_cli.query.ranking import best_of, query_slices

Votes = Callable[[np.ndarray], np.ndarray]  # from ids to a new array of scores, as (id, candidate)
Ranking = tuple[np.ndarray, np.ndarray]  # ids and scores, best first
SEQUENCE_DECAY = 0.4  # the weight of an item of a session against the one after it
_NEGLIGIBLE = 1e-4  # a weight
_MIXED_SCORES = 1 << 27  # held at once. An item votes once for all the baskets that fit, so more room is quicker.
_VOTES_AT_ONCE = 1 << 23


@dataclass(frozen=True)
class Rules:
    """How a basket is read."""

    last: int | None = None  # only this many of its last items are looked at, and left out
    repeats: bool = False  # its own items may be recommended
    decay: float | None = None  # by default, as suits the model


class Query(NamedTuple):
    weights: dict[int, float]  # of its known items; they sum to 1
    barred: list[int]
    unknown: list[str]


@dataclass(frozen=True)
class Recommender:
    vectors: Model
    votes: Votes
    popularity: np.ndarray  # the scores for a basket with no known item

    @classmethod
    def of(cls, model: Model) -> "Recommender":
        """A model votes with P(candidate | item). Vectors alone have only cosines, and their order for popularity."""
        if not model.has_outputs:
            ranks = 1 / np.arange(1, len(model) + 1)
            return cls(model, functools.partial(_cosines, model), ranks / ranks.sum())
        counts = model.vocabulary.counts
        return cls(model, Predictor(model).chances_of_others, counts / counts.sum())

    def query(self, items: Sequence[str], rules: Rules) -> Query:
        items = items[-rules.last :] if rules.last else items
        ids = list(map(self.vectors.find, items))
        known = [i for i in ids if i is not None]
        decay = rules.decay or (SEQUENCE_DECAY if self.vectors.ordered else 1)
        weights, weight = dict.fromkeys(known, 0.0), 1.0
        for i in reversed(known):
            # Buying two of a thing says no more about the basket, but coming back to it in a session does.
            weights[i] = weights[i] + weight if self.vectors.ordered else max(weights[i], weight)
            weight *= decay
        weights = {i: weight for i, weight in weights.items() if weight >= _NEGLIGIBLE}
        total, unknown = sum(weights.values()), [item for item, i in zip(items, ids, strict=True) if i is None]
        return Query({i: weight / total for i, weight in weights.items()}, [] if rules.repeats else known, unknown)

    def rank(self, queries: Sequence[Query], n: int, barred: np.ndarray | None = None) -> Iterator[Ranking]:
        """The best n for each query, or as many as it has candidates. `barred` flags those that are ruled out."""
        threads = min(usable_cpus(), 8)
        with ThreadPoolExecutor(threads) as pool:
            for part in query_slices(len(queries), len(self.vectors), _MIXED_SCORES):
                mixed = self._mix(queries[part], pool, threads)
                for query, scores in zip(queries[part], mixed, strict=True):
                    scores[query.barred] = -np.inf
                    if barred is not None:
                        np.putmask(scores, barred, -np.inf)
                    yield best_of(scores, n)

    def _mix(self, queries: Sequence[Query], pool: ThreadPoolExecutor, threads: int) -> np.ndarray:
        mixed = np.zeros((len(queries), len(self.vectors)), np.float32)
        takers: dict[int, list[tuple[int, float]]] = collections.defaultdict(list)
        for number, query in enumerate(queries):
            if not query.weights:
                mixed[number] = self.popularity
            for item, weight in query.weights.items():
                takers[item].append((number, weight))
        items = np.array(sorted(takers), np.int64)

        def add(voters: list[int], votes: np.ndarray, thread: int) -> None:
            for item, vote in zip(voters, votes, strict=True):
                for number, weight in takers[item]:
                    if number % threads == thread:
                        mixed[number] += vote * np.float32(weight)

        for part in query_slices(len(items), len(self.vectors), _VOTES_AT_ONCE):
            list(pool.map(add, [items[part].tolist()] * threads, [self.votes(items[part])] * threads, range(threads)))
        return mixed


def _cosines(vectors: Model, ids: np.ndarray) -> np.ndarray:
    return unit_rows(vectors.matrix[ids]) @ vectors.matrix.T / vectors.lengths
