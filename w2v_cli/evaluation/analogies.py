"""Analogy accuracy, counted as gensim counts it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from w2v_cli.evaluation.lexicon import Lexicon
from w2v_cli.model.model import Model
from w2v_cli.query.lookup import Found
from w2v_cli.query.neighbours import nearest
from w2v_cli.tabular.benchmarks import Sections

_QUESTIONS_AT_ONCE = 4096
_CANDIDATES = 5  # The answer is the first of this many that is not a, b or c in another case.


def score_analogies(
    vectors: Model, sections: Sections, restrict: int, method: str = "add", keep_case: bool = False
) -> dict[str, Any]:
    """Score each section. Only the first `restrict` words, or all if that is 0, are asked about or given as answers."""
    lexicon = Lexicon(vectors, restrict, keep_case)
    rows: list[dict[str, Any]] = []
    all_guessed = 0
    for name, questions in sections.items():
        outcomes = np.zeros(3, int)
        for start in range(0, len(questions), _QUESTIONS_AT_ONCE):
            outcomes += _answer(lexicon, questions[start : start + _QUESTIONS_AT_ONCE], method)
        correct, answered, guessed = outcomes.tolist()
        rows.append({"name": name} | _counts(correct, answered, len(questions)))
        all_guessed += guessed
    totals = _counts(*(sum(row[field] for row in rows) for field in ("correct", "answered", "total")))
    facts = {"guessed": all_guessed, "restrict": lexicon.restrict, "words": len(lexicon.vectors), "method": method}
    return totals | facts | {"sections": rows}


def _answer(lexicon: Lexicon, questions: Sequence[Sequence[str]], method: str) -> tuple[int, int, int]:
    """Return the number of questions that were right, that could be answered, and that needed a guessed vector."""
    found = lexicon.look_up(questions, 3)
    right_answers = [list(map(lexicon.id_of, words[3:])) for words in questions]
    answerable = found.usable.all(axis=1) & np.array([max(ids) >= 0 for ids in right_answers])
    if not answerable.any():
        return 0, 0, 0
    asked = Found(*(array[answerable] for array in found))
    ids, scores = nearest(lexicon.vectors, asked.ids, _CANDIDATES, method, rows=asked.rows)
    candidates = lexicon.commonest_variants[ids]
    allowed = (candidates[:, :, None] != asked.ids[:, None]).all(axis=2) & (scores > -np.inf)
    answers = candidates[np.arange(len(ids)), np.where(allowed.any(axis=1), allowed.argmax(axis=1), -1)]
    is_right = [answer in right_answers[i] for i, answer in zip(np.flatnonzero(answerable), answers, strict=True)]
    correct = np.array(is_right) & (scores[:, 0] > -np.inf)
    return int(correct.sum()), len(ids), int(asked.guessed.any(axis=1).sum())


def _counts(correct: int, answered: int, total: int) -> dict[str, Any]:
    return {"accuracy": correct / max(answered, 1), "correct": correct, "answered": answered, "total": total}
