"""Analogy accuracy, counted as gensim counts it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.formats.text import values_in
from w2v_cli.model.vectors import Vectors
from w2v_cli.query.neighbours import nearest

Sections = dict[str, list[list[str]]]
_CANDIDATES = 5  # looked at in turn, until one is not a case variant of a, b or c


def opens_with_section(text: str) -> bool:
    """A GloVe file may open with the vector of the word `:`, which is no section line."""
    lines = (line.strip() for line in text.replace("\ufeff", "").splitlines())
    first = next((line for line in lines if line and not line.startswith("#")), "")
    return first.startswith(":") and not 1 < values_in(first) == len(first.split()) - 1


def parse_questions(name: str, lines: Iterable[tuple[int, str]]) -> Sections:
    """`a b c d` lines under `: section` lines. A file with no section lines is one section."""
    sections: Sections = {}
    loose, current = list[list[str]](), None
    for number, line in lines:
        words = line.split()
        if line.startswith(":"):
            if loose:
                raise W2VError(
                    f"{name}, line {number}: the first `: section` line comes after {excerpt(' '.join(loose[0]))}; "
                    "remove that if it is a header row, or put a section line above it"
                )
            current = sections.setdefault(line[1:].strip(), [])
        elif len(words) == 4 and words[0] != "#":
            (loose if current is None else current).append(words)
        elif not line.startswith("#"):
            raise W2VError(
                f"{name}, line {number}: {excerpt(line)} is not `: section` or four words separated by spaces; "
                "correct or remove that line"
            )
    if not loose and not any(sections.values()):
        raise W2VError(f"{name} holds no questions; write `a b c d` lines under `: section` lines")
    return sections or {"all": loose}


def score_analogies(vectors: Vectors, sections: Sections, restrict: int, method: str = "add") -> dict[str, Any]:
    """Only the first `restrict` words (0 for all) are asked about or offered as answers. Case is folded."""
    vectors = vectors.first(restrict or None)
    index, rows = vectors.caseless_index, list[dict[str, Any]]()
    first_variant = np.array([index[word.upper()] for word in vectors.words])
    for name, questions in sections.items():
        asked = np.array([[index.get(word.upper(), -1) for word in words] for words in questions], int).reshape(-1, 4)
        asked, correct = asked[(asked >= 0).all(axis=1)], 0
        if len(asked):
            ids, scores = nearest(vectors, asked[:, :3], _CANDIDATES, method)
            answers = first_variant[ids]
            fresh = (answers[:, :, None] != asked[:, None, :3]).all(axis=2) & (scores > -np.inf)
            chosen = answers[np.arange(len(asked)), np.where(fresh.any(axis=1), fresh.argmax(axis=1), -1)]
            correct = int(((chosen == asked[:, 3]) & (scores[:, 0] > -np.inf)).sum())
        rows.append({"name": name} | _counts(correct, len(asked), len(questions)))
    totals = _counts(*(sum(row[field] for row in rows) for field in ("correct", "answered", "total")))
    return totals | {"restrict": restrict, "words": len(vectors), "method": method, "sections": rows}


def _counts(correct: int, answered: int, total: int) -> dict[str, Any]:
    return {
        "accuracy": correct / answered if answered else 0.0,
        "correct": correct,
        "answered": answered,
        "total": total,
    }
