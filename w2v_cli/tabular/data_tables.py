"""The layout of a table whose columns the user names, such as a log of events or a set of documents."""

import collections
import dataclasses
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.tabular.cells import SPACES, WHOLE_LINE, count_filled
from w2v_cli.tabular.numerals import looks_numeric
from w2v_cli.tabular.reader import Layout, Lines, find_layout, with_header
from w2v_cli.tabular.shapes import Shape

log = logging.getLogger(__name__)
_REGULAR = 0.9  # A delimiter fits if it gives this share of the rows one width.
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b.*")


@dataclass(frozen=True)
class _DataShape(Shape):
    """Rows of one width, which is at least `least_width`."""

    least_width: int = 1

    def fit(self, delimiter: str, rows: Sequence[list[str]]) -> float:
        if delimiter == WHOLE_LINE or not rows:
            return 0.5 if self.least_width == 1 else 0
        ((width, count),) = collections.Counter(map(len, rows)).most_common(1)
        is_regular = count >= _REGULAR * len(rows) - 1 and 2 * count > len(rows)
        if not is_regular or width < max(self.least_width, 2) or (delimiter == SPACES and self.least_width == 1):
            return 0
        return count


def data_table_layout(lines: Lines, columns: Sequence[str]) -> Layout:
    """Find the delimiter and the header of a table of which these columns are wanted, by name or by number.

    The header is the row that holds the names. With numbers alone, only the first row can be the header.
    """
    numbers = [int(column) for column in columns if column.isdecimal() and len(column) < 10]
    least_width = max([*numbers, len(columns)])
    if len(numbers) < len(columns):
        layout = find_layout(lines, regular_shape(least_width), columns)
    else:
        layout = _layout_for_numbers(lines, columns, least_width)
    if not layout.header and not layout.sample:
        raise W2VError(f"{lines.name} is empty: it has no rows; check the export")
    return layout if layout.header else dataclasses.replace(layout, start=layout.sample[0].number - 1)


def regular_shape(least_width: int) -> Shape:
    """Return the shape of a table whose rows all have the same number of cells, which is at least `least_width`."""
    return _DataShape(("... name ...",), comment_marks="#%", hashtags=True, least_width=least_width)


def _layout_for_numbers(lines: Lines, columns: Sequence[str], least_width: int) -> Layout:
    has_header = lines.options.header
    lines.options = dataclasses.replace(lines.options, header=False)
    layout = find_layout(lines, regular_shape(least_width))
    if layout.sample and len(layout.sample[-1].cells) < least_width:  # The numbers can then only be names.
        layout = find_layout(lines, regular_shape(len(columns)))
    if has_header is False or not layout.sample:
        return layout
    widest = max(map(count_filled, layout.cells))
    header_index = next(index for index, cells in enumerate(layout.cells) if count_filled(cells) >= min(widest, 2))
    if has_header or _first_row_is_header(lines.name, layout, header_index, columns):
        return with_header(layout, header_index)
    return layout


def _first_row_is_header(name: str, layout: Layout, index: int, columns: Sequence[str]) -> bool:
    """Judge by the columns whose later rows hold only numbers or dates. Refuse a row that could be either."""
    first, *below = layout.sample[index:]
    value_columns = [
        column
        for column in range(len(first.cells))
        if any(row.cell(column) for row in below) and all(_is_value(row.cell(column) or "0") for row in below)
    ]
    over_values = [first.cells[column] for column in value_columns]
    over_text = [cell for column, cell in enumerate(first.cells) if column not in value_columns]
    holds_the_names = all(column in first.cells for column in columns)
    has_words_over_values = any(cell and not _is_value(cell) for cell in over_values)
    has_numbers_over_text = holds_the_names and len(below) > 1 and any(map(str.isdecimal, over_text))
    has_values_too = any(_is_value(cell) and cell not in columns for cell in over_values)
    if has_numbers_over_text or first.cells[:2] == ["", "0"] or (has_words_over_values and not has_values_too):
        log.info(f"{name}, line {first.number}: taking {excerpt(first.line)} for a header; if not, pass --no-header")
        return True
    if any(over_values) and not has_words_over_values and not holds_the_names:
        return False
    raise W2VError(
        f"{name}, line {first.number}: {excerpt(first.line)} could be a header or a row of data; "
        "pass --header or --no-header"
    )


def _is_value(cell: str) -> bool:
    return looks_numeric(cell) or bool(_DATE.fullmatch(cell))
