"""Scoring a recommender, beside popularity and counting.

There are two protocols. `score_items` hides one item of each held-out line. `score_future` asks with each user's events
before some time, and looks for those after it.
"""

import collections
import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from w2v_cli.config.settings import DEFAULT_RECOMMENDATIONS
from w2v_cli.corpus.source import History
from w2v_cli.errors import W2VError
from w2v_cli.evaluation.cooccurrence import counting_recommender
from w2v_cli.model.matrix import ArrayMatrix
from w2v_cli.model.model import Model
from w2v_cli.model.overlap import EventSample, keys_of, name_hashes
from w2v_cli.query.recommending import Query, Recommender, Rules

Lines = Iterable[Sequence[str]]
SEED = 0


class ItemTest(NamedTuple):
    """The options of an evaluation of items."""

    n: int = DEFAULT_RECOMMENDATIONS
    hide: str | None = None  # "last" or "random". None means the last for a model of sequences.
    rules: Rules = Rules()

    def hiding(self, ordered: bool) -> str:
        return self.hide or ("last" if ordered else "random")


class Question(NamedTuple):
    given: Sequence[str]
    hidden: str
    line: Sequence[str]
    place: int  # Where the hidden item stands in the line.


def hide_items(name: str, lines: Lines, hide: str, repeats: bool) -> list[Question]:
    """Make a question of each line. The choice does not depend on the model, so all models get the same questions.

    When an item is hidden at random, its other occurrences in the line are removed too, unless `repeats` is set.
    """
    random = np.random.RandomState(SEED)  # Its stream is the same in every NumPy version.
    questions = []
    for line in lines:
        if hide == "random" and not repeats:
            distinct = list(dict.fromkeys(line))
            if len(distinct) > 1:
                hidden = distinct[random.randint(len(distinct))]
                questions.append(Question([item for item in line if item != hidden], hidden, line, line.index(hidden)))
        elif len(line) > 1:
            at = len(line) - 1 if hide == "last" else random.randint(len(line))
            questions.append(Question([*line[:at], *line[at + 1 :]], line[at], line, at))
    if not questions:
        raise W2VError(
            f"{name} has no line with two items, one to hide and one to ask with; put each basket or session on a "
            "line, and pass --separator, or --item and --group, if that is how it is laid out"
        )
    return questions


def require_held_out(
    name: str, sample: EventSample, items: Sequence[str], asked: Iterable[tuple[Sequence[str], Iterable[int]]]
) -> None:
    """Refuse a test whose answers were trained on. `asked` has each line, and the places of the answers in it."""
    index = {item: i for i, item in enumerate(items)}
    ids: list[int] = []
    is_answer: list[bool] = []
    for line, places in asked:
        answers = {at for at in places if line[at] in index}
        if answers:  # Training closed the gaps that items outside the vocabulary left.
            known = [at for at, item in enumerate(line) if item in index]
            ids += [*(index[line[at]] for at in known), -1]
            is_answer += [at in answers for at in known]
    joined = np.array(ids, int)
    runs, lines = keys_of(joined, name_hashes(items))
    chosen = np.flatnonzero(is_answer)
    if sample.was_trained_on(runs[chosen], joined[joined >= 0][chosen]) or sample.was_trained_on(lines, lines):
        raise _not_held_out(name, "many of its answers are in the training data")


def require_other_counts(name: str, model: Model, lines: Lines) -> None:
    """Refuse a test whose counts show it to be most of the training data, in whatever order.

    Among many items, a fresh test of such a size would have some item more often than training had it.
    """
    if not model.has_outputs:
        return
    in_test = collections.Counter(item for line in lines for item in line)
    counts = np.array([in_test[item] for item in model.words])
    trained = model.vocabulary.counts
    least_share = 0.7 if np.count_nonzero(counts) >= 200 else 0.99
    if (counts <= trained).all() and counts.sum() >= least_share * trained.sum():
        raise _not_held_out(name, "it has most of the trained events, and no item more often than training had it")


def _not_held_out(name: str, evidence: str) -> W2VError:
    return W2VError(
        f"{name} is not held out, so its score would be too high: {evidence}; train without the lines that you score, "
        "or train with --where 'time < TIME' and score with `w2v eval items --from TIME`"
    )


def score_items(
    recommender: Recommender, name: str, lines: Lines, test: ItemTest, training: Lines | None = None
) -> dict[str, Any]:
    """Score a question for each line. Counting learns from `training`.

    If the model lacks the hidden item, or all the given ones, the question is a miss for every method.
    """
    model = recommender.vectors
    hide = test.hiding(model.ordered)
    questions = hide_items(name, lines, hide, test.rules.repeats)
    if model.event_sample:
        require_held_out(name, model.event_sample, model.words, ((each.line, [each.place]) for each in questions))
    known = [each for each in questions if model.row_of(each.hidden) is not None]
    answerable = [(each, query) for each in known if (query := recommender.query(each.given, test.rules)).weights]
    queries = [query for _, query in answerable]
    hidden = [model.row_of(each.hidden) for each, _ in answerable]

    def score(ranker: Recommender, asked: Sequence[Query]) -> dict[str, Any]:
        return _hit_metrics([ids for ids, _ in ranker.rank(asked, test.n)], hidden, len(questions), len(model))

    baselines = {"popularity": score(recommender, [query._replace(weights={}) for query in queries])}
    if training is not None:
        counting = counting_recommender(model, training)
        baselines["counting"] = score(counting, [counting.query(each.given, test.rules) for each, _ in answerable])
    return score(recommender, queries) | {
        "answered": len(queries),
        "total": len(questions),
        "coverage": len(queries) / len(questions),
        "n": test.n,
        "repeats_left_out": sum(item in query.excluded for query, item in zip(queries, hidden, strict=True)),
        "hide": hide,
        "baselines": baselines,
    }


def _hit_metrics(rankings: Sequence[np.ndarray], hidden: Sequence[Any], total: int, catalogue: int) -> dict[str, Any]:
    ranks = np.array([at + 1 for ids, item in zip(rankings, hidden, strict=True) for at in np.flatnonzero(ids == item)])
    hit_rate = len(ranks) / total
    return {
        "hit_rate": hit_rate,
        "standard_error": (hit_rate * (1 - hit_rate) / total) ** 0.5,
        "mrr": float((1 / ranks).sum()) / total,
        "ndcg": float((1 / np.log2(ranks + 1)).sum()) / total,
        "catalogue_share": len(np.unique(np.concatenate([np.zeros(0, np.int64), *rankings]))) / catalogue,
        "hit_rate_of_all": hit_rate,
    }


def score_future(
    recommender: Recommender, name: str, histories: Sequence[History], test: ItemTest, training: Lines | None = None
) -> dict[str, Any]:
    """Score every user who has both a past and a future. An item that a method does not know counts as a miss.

    The baselines learn from `training`, or else from everybody's past.
    """
    users = []
    wanted = []
    for history in histories:
        items = set(history.future) if test.rules.repeats else set(history.future).difference(history.had)
        if history.past and items:
            users.append(history)
            wanted.append(items)
    if not users:
        raise W2VError(f"no user of {name} has both events before --from and new items after it; choose another time")
    model = recommender.vectors
    if model.event_sample:
        events = [(len(user.past), [*user.past, *user.future]) for user in users]
        require_held_out(name, model.event_sample, model.words, ((line, range(at, len(line))) for at, line in events))

    def score(ranker: Recommender, personal: bool = True) -> dict[str, Any]:
        queries = [ranker.query(user.past if personal else [], test.rules, user.had) for user in users]
        words = ranker.vectors.words
        return _list_metrics([[words[i] for i in ids] for ids, _ in ranker.rank(queries, test.n)], wanted, test.n)

    lines = [history.past for history in histories] if training is None else list(training)
    counting = counting_recommender(_catalogue_of(lines, model.ordered), lines)
    future_items = sum(map(len, wanted))
    return score(recommender) | {
        "answered": len(users),
        "total": sum(bool(history.future) for history in histories),
        "future_items": future_items,
        "coverage": sum(model.row_of(item) is not None for items in wanted for item in items) / future_items,
        "n": test.n,
        "baselines": {"popularity": score(counting, personal=False), "counting": score(counting)},
    }


def _catalogue_of(lines: Lines, ordered: bool) -> Model:
    """Return a model with no vectors to speak of, whose vocabulary is every item of the lines, commonest first."""
    counts = collections.Counter(item for line in lines for item in line)
    items = [item for item, _ in counts.most_common()]
    model = Model.of_vectors(items, ArrayMatrix(np.zeros((len(items), 1), np.float32)))
    return dataclasses.replace(model, ordered=ordered)


def _list_metrics(rankings: Sequence[Sequence[str]], wanted: Sequence[set[str]], n: int) -> dict[str, Any]:
    """Return the means over users of recall and NDCG, and the share of users with any hit."""
    discounts = 1 / np.log2(np.arange(2, max(map(len, [*rankings, *wanted])) + 2))
    recalls = []
    gains = []
    for ranked, items in zip(rankings, wanted, strict=True):
        hits = [at for at, item in enumerate(ranked) if item in items]
        recalls.append(len(hits) / len(items))
        gains.append(discounts[hits].sum() / discounts[: min(n, len(items))].sum())
    return {
        "recall": float(np.mean(recalls)),
        "standard_error": float(np.std(recalls) / np.sqrt(len(recalls))),
        "ndcg": float(np.mean(gains)),
        "hit_rate": float(np.mean(np.array(recalls) > 0)),
    }
