"""Ranking items for a basket or a session.

Each given item scores every candidate, as a rule with P(candidate | item). Those scores are called its votes. A
candidate's final score is the weighted mean of the votes for it.
"""

import collections
import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from w2v_cli.config.settings import Rules
from w2v_cli.files.machine import usable_cpus
from w2v_cli.model.matrix import unit_rows
from w2v_cli.model.model import Model
from w2v_cli.query.links import KnownLinks
from w2v_cli.query.probabilities import Predictor
from w2v_cli.query.ranking import best_of, query_slices

Votes = Callable[[np.ndarray], np.ndarray]  # Given item ids, it returns a new array of shape (item, candidate).
Ranking = tuple[np.ndarray, np.ndarray]  # Ids and their scores, best first.

SEQUENCE_DECAY = 0.4  # The weight of an item in a session, relative to the item after it.
_NEGLIGIBLE_WEIGHT = 1e-4
# These bound memory. An item's votes are computed once for all the baskets whose scores fit, so more room is faster.
_MIXED_SCORES = 1 << 27
_VOTES_AT_ONCE = 1 << 23
_MOST_QUERIES = 1 << 14
_MOST_THREADS = 8


class Query(NamedTuple):
    """A basket or a session, in terms of the model's ids."""

    weights: dict[int, float]  # The weight of each known item. They sum to 1.
    excluded: list[int]  # The items that must not be recommended.
    unknown: list[str]  # The given items that the model does not know.
    linked: Sequence[np.ndarray] = ()  # In a graph, further nodes that must not be recommended.


@dataclass(frozen=True)
class Recommender:
    """Ranks a model's items by mixing votes. A baseline is the same with other `votes`."""

    vectors: Model
    votes: Votes
    popularity: np.ndarray  # The scores for a basket with no known item.
    decay: float = 1.0  # Each given item weighs this much as the next.
    # A model that was trained on the mean of a user's recent items scores whole queries with this, in place of votes.
    history: Predictor | None = None
    links: KnownLinks | None = None

    @classmethod
    def of(cls, model: Model) -> "Recommender":
        """Return a model's recommender. Vectors alone vote with cosines, and their order stands for popularity."""
        if not model.has_outputs:
            inverse_ranks = 1 / np.arange(1, len(model) + 1)
            return cls(model, functools.partial(_cosines, model), inverse_ranks / inverse_ranks.sum())
        counts = model.vocabulary.counts
        predictor = Predictor(model)
        recommender = cls(model, predictor.chances_of_others, counts / counts.sum())
        if model.settings.models_history:
            return replace(recommender, decay=model.settings.context_decay, history=predictor)
        return replace(recommender, decay=SEQUENCE_DECAY) if model.ordered else recommender

    @property
    def queries_at_once(self) -> int:
        """The number of queries that are scored together."""
        return max(1, min((_VOTES_AT_ONCE if self.history else _MIXED_SCORES) // len(self.vectors), _MOST_QUERIES))

    def query(self, items: Sequence[str], rules: Rules, had: Sequence[str] | None = None) -> Query:
        """Look up and weigh the items of a basket or a session. Those that a user has `had` are excluded, if given."""
        if rules.last:
            items = items[-rules.last :]
        ids = list(map(self.vectors.find, items))
        known = [i for i in ids if i is not None]
        excluded = [i for i in map(self.vectors.row_of, items if had is None else had) if i is not None]
        if self.history:
            known = known[-self.vectors.settings.window :]
        decay = rules.decay or self.decay
        weights = dict.fromkeys(known, 0.0)
        weight = 1.0
        for i in reversed(known):
            # Buying two of a thing says no more about a basket, but coming back to it in a session does.
            weights[i] = weights[i] + weight if self.vectors.ordered else max(weights[i], weight)
            weight *= decay
        weights = {i: weight for i, weight in weights.items() if weight >= _NEGLIGIBLE_WEIGHT}
        total = sum(weights.values())
        return Query(
            weights={i: weight / total for i, weight in weights.items()},
            excluded=[] if rules.repeats else excluded,
            unknown=[item for item, i in zip(items, ids, strict=True) if i is None],
            linked=self.links.ruled_out(known) if self.links else (),
        )

    def rank(self, queries: Sequence[Query], n: int, excluded: np.ndarray | None = None) -> Iterator[Ranking]:
        """Yield the best n items for each query, or fewer if that is all there are. `excluded` flags items to omit."""
        unpredictable = ~self.vectors.predictable
        omitted = np.flatnonzero(unpredictable if excluded is None else excluded | unpredictable)
        threads = min(usable_cpus(), _MOST_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            for part in query_slices(len(queries), 1, self.queries_at_once):
                asked = queries[part]
                mixed = self._score_histories(asked) if self.history else self._mix(asked, pool, threads)
                for query, scores in zip(asked, mixed, strict=True):
                    for ids in (query.excluded, omitted, *query.linked):
                        scores[ids] = -np.inf
                    yield best_of(scores, n)

    def _score_histories(self, queries: Sequence[Query]) -> np.ndarray:
        """Return P(candidate | the weighted mean of the query's items), with shape (query, candidate)."""
        assert self.history
        inputs = self.vectors.inputs
        means = np.zeros((len(queries), inputs.shape[1]), np.float32)
        for mean, query in zip(means, queries, strict=True):
            mean[:] = np.array(list(query.weights.values()), np.float32) @ inputs[list(query.weights)]
        scores = self.history.chances_after(means)
        scores[[not query.weights for query in queries]] = self.popularity
        return scores

    def _mix(self, queries: Sequence[Query], pool: ThreadPoolExecutor, threads: int) -> np.ndarray:
        """Return the final scores, with shape (query, candidate)."""
        mixed = np.zeros((len(queries), len(self.vectors)), np.float32)
        uses: dict[int, list[tuple[int, float]]] = collections.defaultdict(list)  # Each item's queries and weights.
        for number, query in enumerate(queries):
            if not query.weights:
                mixed[number] = self.popularity
            for item, weight in query.weights.items():
                uses[item].append((number, weight))

        def add_votes(items: list[int], votes: np.ndarray, thread: int) -> None:
            """Add the votes to this thread's share of the queries, so that no two threads write to one row."""
            for item, row in zip(items, votes, strict=True):
                for number, weight in uses[item]:
                    if number % threads == thread:
                        mixed[number] += row * np.float32(weight)

        voters = np.array(sorted(uses), np.int64)
        for part in query_slices(len(voters), len(self.vectors), _VOTES_AT_ONCE):
            task = functools.partial(add_votes, voters[part].tolist(), self.votes(voters[part]))
            list(pool.map(task, range(threads)))
        return mixed


def _cosines(model: Model, ids: np.ndarray) -> np.ndarray:
    return unit_rows(model.matrix[ids]) @ model.matrix.T / model.lengths
