"""Telling a table's header from its titles and its data."""

import collections
import re
import statistics
from collections.abc import Sequence

from w2v_cli.tabular.cells import SPACES, count_filled
from w2v_cli.tabular.numerals import is_number, looks_numeric
from w2v_cli.tabular.options import column_index
from w2v_cli.tabular.shapes import MOST_CELLS_EXAMINED, NUMBER_HEADING, WORD_HEADING, Shape

Cells = Sequence[str]
MOST_TITLES = 10  # The most rows above a header that nobody named.
_MOSTLY = 0.8
_MISSING_VALUES = {"na", "n/a", "nan", "null", "none", "inf", "infinity"}


def find_header(rows: Sequence[Cells], shape: Shape, delimiter: str) -> int | None:
    """Return the index of the header among the first rows of a file. It comes before any row of data."""
    usual_width = statistics.mode(map(count_filled, rows))
    numeric = numeric_columns(rows)
    for index, cells in enumerate(rows[:-1][: MOST_TITLES + 1]):
        below = rows[index + 1 :]
        if cells[0].startswith(": ") or (cells[0] == ":" and shape.names == 4):  # A section of questions has begun.
            return None
        if _is_title_over_headings(cells, below[0]) and not shape.of_nodes:
            continue
        if is_header(cells, below, shape):
            # Between spaces, a title has as many cells as it has words.
            if delimiter == SPACES or all(count_filled(title) < len(cells) for title in rows[:index]):
                return index
        elif (
            shape.matches(cells)
            and count_filled(cells) >= usual_width
            or numeric
            and all(looks_numeric(_cell(cells, column)) for column in numeric)
        ):
            return None
    return None


def is_header(cells: Cells, below: Sequence[Cells], shape: Shape) -> bool:
    """Whether a row names the columns of the rows below it.

    It does if it numbers them as pandas does, has words where they have numbers, or has the shape's usual headings.
    """
    below = [row for row in below if row != cells]
    if not below:
        return shape.has_usual_headings(cells)
    if _numbers_the_columns(cells):
        return not cells[0] or (len(cells) > 2 and not any(all(map(looks_numeric, row[:2])) for row in below))
    if len(cells) == 1:  # R writes one heading over its row names and a column of words.
        has_row_names = [row[0] for row in below[:3]] in (["0", "1", "2"], ["1", "2", "3"])
        return has_row_names and shape.names == 1 and len(below[0]) == 2 and not looks_numeric(below[0][1])
    if shape.of_nodes and any(cell in row for cell in filter(None, cells[:2]) for row in below):
        return False
    is_title = count_filled(cells) < 2 and bool(cells[0])
    is_split_quote = len(cells) > len(below[0]) and cells[0].startswith('"')
    if is_title or is_split_quote or looks_numeric(cells[0]):
        return False
    numeric = numeric_columns(below)
    value_columns = [column for column in numeric if column >= shape.names]
    if value_columns and not shape.of_nodes:
        return _has_words_over_numbers(cells, below, value_columns, 0 in numeric)
    if shape.has_usual_headings(cells) or (not cells[0] and 0 in numeric and not shape.of_nodes):
        return True
    # A name may be a number, so it takes several rows to show that the first column holds nothing else.
    enough = len(below) > (2 if shape.names > 1 else 1)
    return enough and all(looks_numeric(row[0]) for row in below) and not any(map(is_number, cells))


def has_header_over_categories(rows: Sequence[Cells]) -> bool:
    """Whether the first row names the columns of ids and their labels or attributes, whatever its words.

    None of its cells may be a number or recur. It must also differ from the other rows: their ids all hold digits, or
    in some column most of them share their value with another.
    """
    if len(rows) < 3 or re.search(r"\d", rows[0][0]) or len(rows[0]) < max(map(len, rows)):
        return False
    top, *below = rows
    counts = collections.Counter(value.strip() for cells in rows for cell in cells for value in cell.split("|"))
    if any(counts[cell] != 1 or looks_numeric(cell) for cell in filter(None, top)):
        return False
    shared = collections.Counter(
        column for cells in below for column, cell in enumerate(cells) if cell and counts[cell.split("|")[0]] > 1
    )
    return all(re.search(r"\d", cells[0]) for cells in below) or max(shared.values(), default=0) >= _MOSTLY * len(below)


def count_named(names: Sequence[str], cells: Cells) -> int:
    """Score a row by the column names that it holds. An exact name counts twice, and one in another case once."""
    return sum(2 if name in cells else int(column_index(name, cells) is not None) for name in names)


def numeric_columns(rows: Sequence[Cells]) -> list[int]:
    """Return the columns that mostly hold numbers in the later half of the rows, which is clear of titles."""
    later = rows[len(rows) // 2 :]
    return sorted(column for column, count in count_numbers(later).items() if 2 * count >= len(later))


def count_numbers(rows: Sequence[Cells]) -> collections.Counter[int]:
    """Count the numbers in each column."""
    return collections.Counter(
        column for cells in rows for column, cell in enumerate(cells[:MOST_CELLS_EXAMINED]) if looks_numeric(cell)
    )


def _has_words_over_numbers(cells: Cells, below: Sequence[Cells], columns: Sequence[int], has_ids: bool) -> bool:
    """Whether headings, and not faulty values, stand over these columns of numbers."""
    over = [_cell(cells, column) for column in columns]
    if any(map(looks_numeric, over)):  # The columns of single raters may be numbered.
        all_numbers = len(below) > 2 and not has_ids and all(looks_numeric(_cell(row, columns[0])) for row in below)
        return _is_heading(over[0]) and (all_numbers or any(map(NUMBER_HEADING.fullmatch, over)))
    has_row_names = len(below[0]) == len(cells) + 1 and below[0][0].isdecimal()
    return _is_heading(cells[-1] if has_row_names else over[0]) and _MISSING_VALUES.isdisjoint(map(str.lower, over))


def _is_heading(cell: str) -> bool:
    """Whether a cell can name a column. `n/a` and `about 6` are faulty values, but `Word 1` is a name."""
    if not cell[:1].isalpha() or cell.lower() in _MISSING_VALUES:
        return False
    is_usual = bool(WORD_HEADING.fullmatch(cell) or NUMBER_HEADING.fullmatch(cell))
    return is_usual or not any(map(is_number, cell.split()))


def _is_title_over_headings(cells: Cells, next_row: Cells) -> bool:
    """Whether a row of several words, such as `Pair,,Result`, stands over the row that names the score."""
    return any(map(NUMBER_HEADING.fullmatch, next_row[1:])) and not any(map(looks_numeric, (*cells[1:3], *next_row)))


def _numbers_the_columns(cells: Cells) -> bool:
    names = list(filter(None, cells))
    return len(cells) > 1 and names == list(map(str, range(len(names))))


def _cell(cells: Cells, column: int) -> str:
    return cells[column] if column < len(cells) else ""
