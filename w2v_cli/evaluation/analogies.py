"""Analogy accuracy, counted as gensim counts it."""

import itertools
import operator
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.evaluation.lexicon import Lexicon
from w2v_cli.formats.text import is_number, values_in
from w2v_cli.model.model import Model
from w2v_cli.query.neighbours import nearest
from w2v_cli.tabular.tables import MAX_ROWS, Line, Row, Table, at_most, with_cells

Sections = dict[str, list[list[str]]]  # a question is a, b, c and every right answer
_COLUMN_NAME = re.compile(
    r"[a-d]|(w|word|term)[ _]?[1-4a-d]|section|category|relation|type|question|target|answers?|expected|id|index", re.I
)
_MAX_NAME = 6  # words in one cell, on average, over which the cells are clauses of running text
_QUESTIONS_AT_ONCE = 4096
_CANDIDATES = 5  # looked at in turn, until one is not a case variant of a, b or c


def opens_with_section(text: str) -> bool:
    """A GloVe file may open with the vector of the word `:`, which is no section line."""
    lines = (line.strip() for line in text.replace("\ufeff", "").splitlines())
    first = next((line for line in lines if line and not line.startswith("#")), "")
    return first.startswith((":", '": ')) and not 1 < values_in(first) == len(first.split()) - 1


def parse_questions(name: str, lines: Iterable[Line]) -> Sections:
    """`a b c d` rows, or BATS's `word answer/answer` rows, under `: section` lines or a column of sections."""
    lines = at_most(name, (line for line in lines if not _is_comment(line[1])))
    table = Table(name, lines, with_cells(4, 5, 6, 2), is_header=_is_header)
    sample = [cells for row in table.sample if _section(row) is None and len(cells := _words(row)) > 1]
    width = Counter(map(len, sample)).most_common(1)[0][0] if sample else 4
    if width not in (2, 5, 6) or not _is_layout(table, [cells for cells in sample if len(cells) == width]):
        width = 4
    if sum(len(cell.split()) for cells in sample for cell in cells) > _MAX_NAME * sum(map(len, sample)):
        raise W2VError(f"{name} looks like running text, at over {_MAX_NAME} words a cell; is this the right file?")
    sections: Sections = {}
    loose, current = list[list[str]](), None
    for row in table:
        words = _words(row)
        if (section := _section(row)) is not None:
            if loose:
                raise W2VError(
                    f"{name}, line {row.number}: the first `: section` line comes after {excerpt(' '.join(loose[0]))}; "
                    "remove that if it is a header row, or put a section line above it"
                )
            current = sections.setdefault(section, [])
        elif len(words) == width > 4:
            label = next((word for word in words[:-4] if not word.isdecimal()), "all")
            (sections.setdefault(label.lstrip(": "), []) if current is None else current).append(words[-4:])
        elif len(words) == width:
            (loose if current is None else current).append(words)
        elif not row.line.startswith("#") and (sections or loose or not _is_title(table, row)):
            shape = "a pair, `word answer/answer`" if width == 2 else "four words"
            raise table.fault(row, f"`: section` or {shape}")
    sections = sections or {"all": loose}
    if width == 2:
        sections = _from_pairs(name, sections)
    if not any(sections.values()):
        raise W2VError(f"{name} holds no questions; write `a b c d` lines under `: section` lines")
    return sections


def _is_comment(line: str) -> bool:
    """A hashtag may open a question."""
    return line.startswith("#") and (line.split()[0] == "#" or len(line.split()) != 4)


def _is_header(row: Row) -> bool:
    names = _words(row)
    return len(names) > 1 and row.line.split() != list("abcd") and all(map(_COLUMN_NAME.fullmatch, names))


def _words(row: Row) -> list[str]:
    return list(filter(None, row.cells))


def _section(row: Row) -> str | None:
    if not row.cell(0).startswith(":") or (row.cells[0] != ":" and len(_words(row)) > 4 and " " in row.cells[0]):
        return None
    return (row.cells[0] if len(_words(row)) == 1 else row.line)[1:].strip()


def _is_title(table: Table, row: Row) -> bool:
    """One cell, or any text just above the first section line."""
    top = table.sample[:6]
    if row not in top:
        return False
    return (len(_words(row)) == 1 and table.separator != " ") or any(_section(other) is not None for other in top)


def _is_layout(table: Table, rows: list[list[str]]) -> bool:
    """Whether rows of two are pairs of words, or longer ones open with an index or a section's name."""
    if len(rows[0]) == 2:
        return not all(is_number(cells[1]) for cells in rows)
    leading = zip(*(cells[:-4] for cells in rows), strict=True)
    return not all(is_number(cells[-1]) for cells in rows) and all(
        all(map(str.isdecimal, column)) or re.search("section|categ|relation|type", " ".join(table.header[:-4]), re.I)
        for column in leading
    )


def _from_pairs(name: str, sections: Sections) -> Sections:
    """Every pair of a section asks about every other."""
    if sum(len(pairs) * (len(pairs) - 1) for pairs in sections.values()) > MAX_ROWS:
        raise W2VError(
            f"{name} has pairs of words that make over the limit of {MAX_ROWS:,} questions; "
            "check that it is the right file, or divide it with `: section` lines"
        )
    return {
        section: [[a, b.split("/")[0], c, *d.split("/")] for (a, b), (c, d) in itertools.permutations(pairs, 2)]
        for section, pairs in sections.items()
    }


def score_analogies(
    vectors: Model, sections: Sections, restrict: int, method: str = "add", keep_case: bool = False
) -> dict[str, Any]:
    """Only the first `restrict` words (0 for all) are asked about or offered as answers."""
    lexicon, rows, guessed = Lexicon(vectors, restrict, keep_case), list[dict[str, Any]](), 0
    first_variant = lexicon.first_variants()
    for name, questions in sections.items():
        correct = answered = 0
        for start in range(0, len(questions), _QUESTIONS_AT_ONCE):
            some = questions[start : start + _QUESTIONS_AT_ONCE]
            found, right = lexicon.look_up(some, 3), [list(map(lexicon.id_of, words[3:])) for words in some]
            known = found.answerable & np.array([max(ids) >= 0 for ids in right])
            if known.any():
                asked = found.only(known)
                ids, scores = nearest(lexicon.vectors, asked.ids, _CANDIDATES, method, rows=asked.rows)
                answers = first_variant[ids]
                fresh = (answers[:, :, None] != asked.ids[:, None]).all(axis=2) & (scores > -np.inf)
                chosen = answers[np.arange(len(ids)), np.where(fresh.any(axis=1), fresh.argmax(axis=1), -1)]
                hits = list(map(operator.contains, itertools.compress(right, known), chosen.tolist()))
                correct += int((hits & (scores[:, 0] > -np.inf)).sum())
                answered, guessed = answered + len(ids), guessed + int(asked.guessed.any(axis=1).sum())
        rows.append({"name": name} | _counts(correct, answered, len(questions)))
    totals = _counts(*(sum(row[field] for row in rows) for field in ("correct", "answered", "total")))
    facts = {"guessed": guessed, "restrict": restrict, "words": len(lexicon.vectors), "method": method}
    return totals | facts | {"sections": rows}


def no_answers(name: str) -> str:
    return f"{name} has no accuracy: no question has all four of its words in the model"


def _counts(correct: int, answered: int, total: int) -> dict[str, Any]:
    return {
        "accuracy": correct / answered if answered else 0.0,
        "correct": correct,
        "answered": answered,
        "total": total,
    }
