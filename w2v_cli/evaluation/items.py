"""Hiding one item of each held-out line, and seeing where the recommendations put it."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from w2v_cli.errors import W2VError
from w2v_cli.evaluation.counting import Counts
from w2v_cli.query.recommending import Query, Recommender, Rules

SEED = 0


class Question(NamedTuple):
    given: Sequence[str]
    hidden: str


def hide_items(name: str, lines: Iterable[Sequence[str]], hide: str, repeats: bool) -> list[Question]:
    """The choice does not depend on the model, so all models get the same questions.

    An item hidden at random takes its copies with it, unless `repeats` lets it be recommended beside them.
    """
    random, questions = np.random.RandomState(SEED), []  # its stream is the same in every NumPy version
    for line in lines:
        if hide == "random" and not repeats:
            if len(distinct := list(dict.fromkeys(line))) > 1:
                hidden = distinct[random.randint(len(distinct))]
                questions.append(Question([item for item in line if item != hidden], hidden))
        elif len(line) > 1:
            at = len(line) - 1 if hide == "last" else random.randint(len(line))
            questions.append(Question([*line[:at], *line[at + 1 :]], line[at]))
    if not questions:
        raise W2VError(
            f"{name} has no line with two items, one to hide and one to ask with; put each basket or session on a "
            "line, and pass --separator, or --item and --group, if that is how it is laid out"
        )
    return questions


def score_items(
    recommender: Recommender,
    name: str,
    lines: Iterable[Sequence[str]],
    n: int,
    hide: str | None,
    rules: Rules,
    training: Iterable[Sequence[str]] | None = None,
) -> dict[str, Any]:
    """A question is answered if the model knows its hidden item and one of the others. Baselines get the same ones."""
    hide = hide or ("last" if recommender.vectors.ordered else "random")
    questions = hide_items(name, lines, hide, rules.repeats)
    asked = ((recommender.query(given, rules), recommender.vectors.find(hidden)) for given, hidden in questions)
    answerable = [(query, hidden) for query, hidden in asked if query.weights and hidden is not None]
    queries, hidden = [query for query, _ in answerable], [hidden for _, hidden in answerable]

    def score(ranker: Recommender, queries: Sequence[Query]) -> dict[str, Any]:
        return _metrics([ids for ids, _ in ranker.rank(queries, n)], hidden, len(questions), len(ranker.vectors))

    counted = {}
    if training is not None:
        counts = Counts(recommender.vectors, training, recommender.vectors.ordered)
        if not counts.totals.any():
            raise W2VError(
                "--baselines holds no item that the model knows; give it the data that the model learned from"
            )
        counted = {"counting": score(dataclasses.replace(recommender, votes=counts.votes), queries)}
    baselines = {"popularity": score(recommender, [query._replace(weights={}) for query in queries])} | counted
    totals = {"answered": len(queries), "total": len(questions), "coverage": len(queries) / len(questions), "n": n}
    totals["repeats_left_out"] = sum(item in query.barred for query, item in answerable)
    return score(recommender, queries) | totals | {"hide": hide, "baselines": baselines}


def _metrics(rankings: Sequence[np.ndarray], hidden: Sequence[int], total: int, catalogue: int) -> dict[str, Any]:
    ranks = np.array(
        [rank + 1 for ids, item in zip(rankings, hidden, strict=True) for rank in np.flatnonzero(ids == item)]
    )
    answered = max(len(hidden), 1)
    hit_rate = len(ranks) / answered
    return {
        "hit_rate": hit_rate,
        "standard_error": (hit_rate * (1 - hit_rate) / answered) ** 0.5,
        "mrr": float((1 / ranks).sum()) / answered,
        "ndcg": float((1 / np.log2(ranks + 1)).sum()) / answered,
        "catalogue_share": len(np.unique(np.concatenate([np.zeros(0, np.int64), *rankings]))) / catalogue,
        "hit_rate_of_all": len(ranks) / total,
    }


def no_items(name: str) -> str:
    return (
        f"the model knows too few items of {name} to answer any line; check that the ids are written as in "
        "training, and read with the same flags"
    )
