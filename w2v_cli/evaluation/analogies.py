"""Analogy accuracy, counted as gensim counts it."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from w2v_cli.evaluation.intervals import comparison, interval
from w2v_cli.evaluation.lexicon import Lexicon
from w2v_cli.model.model import Model
from w2v_cli.query.lookup import Found
from w2v_cli.query.neighbours import nearest
from w2v_cli.tabular.benchmarks import Sections

_QUESTIONS_AT_ONCE = 4096
_CANDIDATES = 5  # The answer is the first of this many that is not a, b or c in another case.


def score_analogies(
    vectors: Model,
    sections: Sections,
    restrict: int,
    method: str = "add",
    keep_case: bool = False,
    *,
    intervals: bool = False,
    against: Model | None = None,
) -> dict[str, Any]:
    """Score each section. Only the first `restrict` words, or all if that is 0, are asked about or given as answers."""
    lexicon = Lexicon(vectors, restrict, keep_case)
    questions = [question for some in sections.values() for question in some]
    right, answered, guessed = _answer_all(lexicon, questions, method)

    def interval_of(values: np.ndarray, chosen: np.ndarray, lowest: int) -> list[float] | None:
        # Questions share their word pairs, and pairs may share their second word, as cities do their state.
        words = [questions[i][1:4:2] for i in chosen]
        return interval(values[chosen].mean(), values[chosen], words, lowest, 1) if words else None

    def counts(start: int, end: int) -> dict[str, Any]:
        chosen = start + np.flatnonzero(answered[start:end])
        correct = int(right[chosen].sum())
        row = {"accuracy": correct / max(len(chosen), 1), "correct": correct, "answered": len(chosen)}
        return row | {"total": end - start} | ({"interval": interval_of(right, chosen, 0)} if intervals else {})

    spans = itertools.pairwise(itertools.accumulate(map(len, sections.values()), initial=0))
    rows = [{"name": name} | counts(*span) for name, span in zip(sections, spans, strict=True)]
    facts = {"guessed": int(guessed.sum()), "restrict": lexicon.restrict, "words": len(lexicon.vectors)}
    result = counts(0, len(questions)) | facts | {"method": method, "sections": rows}
    if against is not None:
        other_right, other_answered, _ = _answer_all(Lexicon(against, restrict, keep_case), questions, method)
        both = np.flatnonzero(answered & other_answered)
        own, other = (float(each[both].mean()) if len(both) else None for each in (right, other_right))
        result["against"] = comparison(len(both), own, other, interval_of(right - other_right, both, -1))
    return result


def _answer_all(lexicon: Lexicon, questions: Sequence[Sequence[str]], method: str) -> np.ndarray:
    """Return three rows of 0 or 1: whether each question was right, could be answered, and needed a guessed vector."""
    outcomes = np.zeros((3, len(questions)), int)
    for start in range(0, len(questions), _QUESTIONS_AT_ONCE):
        part = slice(start, start + _QUESTIONS_AT_ONCE)
        _answer(lexicon, questions[part], method, outcomes[:, part])
    return outcomes


def _answer(lexicon: Lexicon, questions: Sequence[Sequence[str]], method: str, outcomes: np.ndarray) -> None:
    found = lexicon.look_up(questions, 3)
    right_answers = [list(map(lexicon.id_of, words[3:])) for words in questions]
    answerable = found.usable.all(axis=1) & np.array([max(ids) >= 0 for ids in right_answers])
    if not answerable.any():
        return
    asked = Found(*(array[answerable] for array in found))
    ids, scores = nearest(lexicon.vectors, asked.ids, _CANDIDATES, method, rows=asked.rows)
    candidates = lexicon.commonest_variants[ids]
    allowed = (candidates[:, :, None] != asked.ids[:, None]).all(axis=2) & (scores > -np.inf)
    answers = candidates[np.arange(len(ids)), np.where(allowed.any(axis=1), allowed.argmax(axis=1), -1)]
    is_right = [answer in right_answers[i] for i, answer in zip(np.flatnonzero(answerable), answers, strict=True)]
    correct = np.array(is_right) & (scores[:, 0] > -np.inf)
    outcomes[:, answerable] = correct, np.ones_like(correct), asked.guessed.any(axis=1)
