"""Rated pairs and analogy questions."""

import itertools
import re

from w2v_cli.errors import W2VError
from w2v_cli.tabular import columns
from w2v_cli.tabular.layout import COMMENT
from w2v_cli.tabular.numerals import is_number
from w2v_cli.tabular.reader import Lines, SmallTable

Pairs = list[tuple[str, str, float]]
Sections = dict[str, list[list[str]]]  # Each question is a, b and c, followed by every right answer.
Labels = dict[str, list[str]]  # Each node has one label or more.
_SECTION = re.compile(r'\s*"?:')
_SECTION_HEADING = "section|category|relation|type"
_QUESTION_HEADING = re.compile(rf"|(w|word|term)[ _]?[1-4a-d]|[a-d]|id|target|answers?|{_SECTION_HEADING}", re.I)


def read_pairs(lines: Lines, score_column: str | None = None) -> Pairs:
    """Read `word word score` rows. `score_column` gives the score's column, by name or by number from 1."""
    rows = columns.scored_rows(SmallTable(lines, lambda *_: False, [score_column]), 2, score_column)
    if not rows:
        raise W2VError(f"{lines.name} holds no pairs; write `word word score` rows")
    return [(row.cells[0], row.cells[1], score) for row, score in rows]


def opens_with_section(text: str) -> bool:
    """Whether text starts as a file of questions does. A GloVe file may start with the vector of the word `:`."""
    first = next((line for line in text.lstrip("\ufeff").splitlines() if line.strip() and line[0] != "#"), "")
    values = first.split()[1:]
    return bool(_SECTION.match(first)) and not (len(values) > 1 and all(map(is_number, values)))


def read_questions(lines: Lines) -> Sections:
    """Read `a b c d` rows, or BATS's `word answer/answer` rows, under `: section` lines or beside a section's name."""
    # BATS has a file for each relation, whose pairs are not to be asked about those of another.
    of_members = {
        member.name if name == "all" else f"{member.name}: {name}": questions
        for member in lines.members
        for name, questions in read_questions(member).items()
    }
    if of_members:
        return of_members
    is_spaced = "a b c d" in lines.head  # Between spaces, that is a question and no header.
    table = SmallTable(
        lines,
        lambda cells, _: not is_spaced and len(cells) != 3 and all(map(_QUESTION_HEADING.fullmatch, cells)),
        comment=re.compile(f"{COMMENT.pattern}|{_SECTION.pattern}"),
    )
    table.comment = COMMENT  # Section lines have no say in the layout, but they are read.
    named = table.headed(_SECTION_HEADING)
    words = [column for column in table.columns(2) if column not in named]
    words = words[1:] if len(words) == 5 and words[0] in table.numeric else words
    is_prose = sum(len(row.cell(words[-1]).split()) for row in table.layout.sample) > 6 * len(table.layout.sample)
    are_pairs = len(words) == 2 and words[1] not in table.numeric
    if table.layout.sample and (is_prose or not (are_pairs or len(words) == 4)):
        fix = f"use {lines.options.flag('delimiter')}, or FILE@columns=A,B,C,D in a wider table"
        raise table.fault(table.layout.sample[0], "four words or a pair, `word answer/answer`", fix)
    above = [line for line in lines.head[: table.layout.start] if _SECTION.match(line)]
    section = above[-1].strip(':",;\t ') if above else "all"
    sections: Sections = {}
    for count, row in enumerate(table):
        question = list(map(row.cell, words))
        if row.cells[0].startswith(":") and not (named and all(question)):
            if section == "all" and sections and not above:
                raise table.fault(row, "above all the questions", "remove any header row, or put a section line first")
            section = " ".join(row.cells)[1:].strip()
        elif all(question) and len(row.cells) <= table.layout.width:
            sections.setdefault(row.cell(named[0]).lstrip(": ") if named else section, []).append(question)
        elif count or above:  # The first row may be a title.
            raise table.fault(row, f"`: section` or {'a pair of words' if are_pairs else 'four words'}")
        if count == columns.MAX_ROWS:
            raise W2VError(f"{table.name} is over the limit of {count:,} rows; is this the right file?")
    if are_pairs:
        sections = _questions_from_pairs(table.name, sections)
    if not any(sections.values()):
        raise W2VError(f"{table.name} holds no questions; write `a b c d` lines under `: section` lines")
    return sections


def _questions_from_pairs(name: str, sections: Sections) -> Sections:
    """Ask about every pair of a section by means of every other."""
    if sum(len(pairs) * (len(pairs) - 1) for pairs in sections.values()) > columns.MAX_ROWS:
        raise W2VError(
            f"{name} has pairs of words that make over the limit of {columns.MAX_ROWS:,} questions; "
            "check that it is the right file, or divide it with `: section` lines"
        )
    return {
        section: [[a, b.split("/")[0], c, *d.split("/")] for (a, b), (c, d) in itertools.permutations(pairs, 2)]
        for section, pairs in sections.items()
    }
