"""Which of a small table's columns hold the words, and which the score."""

import logging
import re
from collections.abc import Sequence

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.tabular.numerals import column_values, looks_numeric, numbers_by_column
from w2v_cli.tabular.tables import (
    NUMBER_NAME,
    SAMPLE,
    WORD_NAME,
    Table,
)

log = logging.getLogger(__name__)
_INDEX_NAME = re.compile(r"|#|index|idx|row|rank|n[or]\.?|unnamed: 0", re.I)


def _first_word(table: Table, words: int) -> int:
    """The first column that is neither empty nor a row index."""
    start = next((column for column in range(table.width) if any(table.column(column))), 0)
    first, heading = table.column(start), table.heading(start)
    if table.is_vocabulary or table.width <= start + words or not all(map(str.isdecimal, first)):
        return start
    if table.header and _INDEX_NAME.fullmatch(heading):
        return start + (not NUMBER_NAME.fullmatch(table.heading(start + 1)) or table.width > start + words + 1)
    if WORD_NAME.fullmatch(heading):
        return start
    after = range(start + 1, start + 1 + words)
    if all(WORD_NAME.fullmatch(table.heading(column)) for column in after):
        return start + 1
    if set(after) & set(table.numeric_columns()):
        return start
    if words == 1 and table.header and not NUMBER_NAME.fullmatch(heading):
        raise W2VError(
            f"{table.name}: the words could be in column {excerpt(heading)} or {excerpt(table.heading(start + 1))}; "
            "name the right one `word`"
        )
    return start + 1


def _may_be_index(table: Table, words: int) -> bool:
    """Whether the first column counts the rows, with ids and a number after it."""
    first = table.column(0)
    counts = any(first == list(map(str, range(start, start + len(first)))) for start in (0, 1))
    ids = all(cell.isdecimal() for column in range(1, words + 1) for cell in table.column(column))
    return counts and ids and len(first) > 2 and table.width > words + 1 and not WORD_NAME.fullmatch(table.heading(0))


def word_columns(table: Table, words: int, score: int | None = None) -> list[int]:
    start, numeric = _first_word(table, words), table.numeric_columns()
    if not start and _may_be_index(table, words):
        start = int(score is not None and score > words)
        if score is None:
            fix = "pass --score-column 4" if words == 2 else "remove that column"
            log.warning(f"{table.name}: column 1 counts the rows, and is read as words; if it is an index, {fix}")
    named = [column for column, name in enumerate(table.header) if WORD_NAME.fullmatch(name)]
    if len(named) == words and (start + words in named or start + words not in numeric):
        return named
    return [column for column in range(start, start + words + 1) if column != score][:words]


def _named_column(table: Table, choice: str) -> int:
    names = [name.casefold() for name in table.header]
    if choice.isdecimal() and len(choice) < 9 and 0 < int(choice) <= table.width:
        return int(choice) - 1
    if names.count(choice.strip().casefold()) == 1:
        return names.index(choice.strip().casefold())
    known = f" or one of {excerpt(', '.join(filter(None, table.header)), 200)}" if names else ", as it has no header"
    raise W2VError(
        f"{table.name} has no single column {excerpt(choice)}; "
        f"give --score-column a number from 1 to {table.width}{known}"
    )


def _score_column(table: Table, words: Sequence[int]) -> int | None:
    """The column that the header names as the score, or else the first numbers after the words."""
    counts = numbers_by_column(row.cells for row in table.sample)
    named = [at for at, name in enumerate(table.header) if NUMBER_NAME.fullmatch(name) and at not in words]
    later = sorted(column for column in counts if column > words[-1])
    if table.separator == "," and table.header and later:
        for row in table.sample:
            if len(row.cells) > len(table.header) and row.cells[-1].isdecimal() and row.cells[-2].isdecimal():
                log.warning(
                    f"{table.name}, line {row.number}: more cells than the header has; "
                    "if a comma is inside a number, put the number in quotes"
                )
                break
    if len(named) == 1 and (counts[named[0]] or not later):
        return named[0]
    column = next((column for column in later if column in named), later[0] if later else None)
    if column is not None and len(later) > 1:
        heading = f" ({table.heading(column)})" * bool(table.heading(column))
        fix = "--score-column chooses" if len(words) == 2 else "name the right one `weight` in a header row"
        log.warning(f"{table.name} has several columns of numbers; using column {column + 1}{heading}; {fix}")
    return column


def scored_rows(table: Table, words: int, shape: str, choice: str | None = None) -> list[tuple[int, list[str], float]]:
    """Each row's line number, words and score. `choice` is the score's column, by name or number from 1."""
    table.drop_titles()
    score = _named_column(table, choice) if choice and table.sample else None
    columns = word_columns(table, words, score)
    score = _score_column(table, columns) if score is None else score
    if score is None:
        raise W2VError(
            f"{table.name} has no {shape} row in its first {SAMPLE} lines; "
            "check that it is the right file, or pick its columns with `cut -f`"
        )
    keys, cells = [], []
    for row in table:
        if not all(key := list(map(row.cell, columns))) or not looks_numeric(cell := row.cell(score)):
            raise table.fault(row, f"{shape}, with a number in column {score + 1}")
        keys.append(key)
        cells.append((row.number, cell))
    values = column_values(table.name, table.separator, cells)
    return [(number, key, value) for (number, _), key, value in zip(cells, keys, values, strict=True)]
