"""Finding the columns of the words and of the score, in a table of rated pairs or of weighted words."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from w2v_cli.errors import W2VError, excerpt, excerpts
from w2v_cli.tabular.cells import SPACES, count_filled
from w2v_cli.tabular.headers import MOST_TITLES, count_numbers
from w2v_cli.tabular.numerals import column_values, looks_numeric
from w2v_cli.tabular.reader import SAMPLE, Row, Table
from w2v_cli.tabular.shapes import NUMBER_HEADING, WORD_HEADING

_INDEX_HEADING = re.compile(r"|#|index|idx|row|rank|n[or]\.?|unnamed: 0", re.I)


class ScoredRow(NamedTuple):
    line_number: int
    words: list[str]
    score: float


def scored_rows(table: Table, rows: Iterable[Row], words: int, form: str, choice: str | None = None) -> list[ScoredRow]:
    """Read the table's `rows`, each of so many `words` and a number.

    `form` describes a row in messages. `choice` is the score's column, if the user gave it.
    """
    _skip_titles(table)
    score = table.find_column(choice) if choice and table.sample else None
    columns = word_columns(table, words, score)
    if score is None:
        score = _score_column(table, columns)
    if score is None:
        raise W2VError(
            f"{table.name} has no {form} row in its first {SAMPLE} lines; "
            "check that it is the right file, or pick its columns with `cut -f`"
        )
    numbers = []
    keys = []
    cells = []
    for row in rows:
        key = list(map(row.cell, columns))
        if not all(key) or not looks_numeric(row.cell(score)):
            raise table.fault(row, f"{form}, with a number in column {score + 1}")
        numbers.append(row.number)
        keys.append(key)
        cells.append(row.cells[score])
    values = column_values(cells, table.delimiter, lambda index: table.place(numbers[index]))
    for number, cell, value in zip(numbers, cells, values, strict=True):
        if not math.isfinite(value):
            raise W2VError(f"{table.place(number)}: {excerpt(cell)} is not a number; correct that line")
    return list(map(ScoredRow, numbers, keys, values))


def word_columns(table: Table, words: int, score: int | None = None) -> list[int]:
    """Return the columns of a row's words: those with the usual headings, or else the first after any row index."""
    start = _first_word_column(table, words)
    if start == 0 and _may_be_index(table, words):
        if score is None:
            fix = "pass --score-column 4 if it is an index, or else 3" if words == 2 else "head the words `word`"
            raise W2VError(f"{table.name}: column 1 counts the rows, so it could be an index or words; {fix}")
        if score > words:
            start = 1
    named = table.columns_headed(WORD_HEADING)
    if len(named) == words and (start + words in named or start + words not in table.numeric_columns()):
        return named
    return [column for column in range(start, start + words + 1) if column != score][:words]


def _skip_titles(table: Table) -> None:
    """Pass over leading rows of one cell, unless they end in a score and so are faulty rows."""

    def is_title(row: Row) -> bool:
        return count_filled(row.cells) == 1 and not re.search(r"[\s,;]-?\d*[.,]\d+$", row.line)

    if not table.header and table.delimiter != SPACES:
        table.skip(len(list(itertools.takewhile(is_title, table.sample[:-1][:MOST_TITLES]))))


def _first_word_column(table: Table, words: int) -> int:
    """Return the first column that is neither empty nor a row index."""
    start = next((column for column in range(table.width) if any(table.column(column))), 0)
    heading = table.heading(start)
    if table.width <= start + words or not all(map(str.isdecimal, table.column(start))):
        return start
    if table.header and _INDEX_HEADING.fullmatch(heading):
        # In `,count`, pandas's index is the words themselves.
        only_counts_follow = NUMBER_HEADING.fullmatch(table.heading(start + 1)) and table.width == start + words + 1
        return start if only_counts_follow else start + 1
    if WORD_HEADING.fullmatch(heading):
        return start
    following = range(start + 1, start + 1 + words)
    if all(WORD_HEADING.fullmatch(table.heading(column)) for column in following):
        return start + 1
    if set(following) & set(table.numeric_columns()):
        return start
    if words == 1 and table.header and not NUMBER_HEADING.fullmatch(heading):
        raise W2VError(
            f"{table.name}: the words could be in column {excerpt(heading)} or {excerpt(table.heading(start + 1))}; "
            "name the right one `word`"
        )
    return start + 1


def _may_be_index(table: Table, words: int) -> bool:
    """Whether the first column counts the rows, and numeric ids and a score follow it."""
    first = table.column(0)
    if len(first) <= 2 or table.width <= words + 1 or WORD_HEADING.fullmatch(table.heading(0)):
        return False
    counts_rows = any(first == list(map(str, range(start, start + len(first)))) for start in (0, 1))
    return counts_rows and all(cell.isdecimal() for column in range(1, words + 1) for cell in table.column(column))


def _score_column(table: Table, words: Sequence[int]) -> int | None:
    """Return the column that the header names as the score, or else the only one that can hold it."""
    counts = count_numbers([row.cells for row in table.sample])
    named = [column for column in table.columns_headed(NUMBER_HEADING) if column not in words]
    later = sorted(column for column in counts if column > words[-1])
    if later:
        _refuse_split_numbers(table)
    if len(named) == 1 and (counts[named[0]] or not later):
        return named[0]
    if not later:
        return None
    candidates = [column for column in later if column in named] or later
    has_decimals = not all(map(str.isdecimal, filter(None, table.column(candidates[0]))))
    # Published benchmarks with no header put the mean first, and then its spread or the single votes.
    if len(candidates) > 1 and (table.header or not has_decimals):
        listed = excerpts([table.heading(column) or str(column + 1) for column in candidates])
        fix = "choose one with --score-column" if len(words) == 2 else "name the right one `weight` in a header row"
        raise W2VError(f"{table.name} has several columns of numbers, {listed}; {fix}")
    return candidates[0]


def _refuse_split_numbers(table: Table) -> None:
    if table.delimiter != "," or not table.header:
        return
    for row in table.sample:
        if len(row.cells) > len(table.header) and row.cells[-1].isdecimal() and row.cells[-2].isdecimal():
            raise W2VError(
                f"{table.place(row.number)}: more cells than the header has; "
                "if a comma is inside a number, put the number in quotes"
            )
