"""Splitting lines of delimited text into cells. Quotes are read by the standard `csv` module."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from w2v_cli.files.sources import MAX_LINE

TAB = "\t"
SPACES = " "  # As a delimiter, this stands for any run of whitespace.
WHOLE_LINE = "\n"  # No line holds this delimiter, so each line is one cell.
# Databases, pandas and spreadsheets write these for a missing value.
MISSING = ("NULL", "null", "\\N", "NaN", "<NA>", "N/A", "#N/A")
# So do R, Python and JavaScript with the further ones, which may also name an item, as NA names Namibia.
MAYBE_MISSING = (*MISSING, "NA", "nan", "None", "undefined")
TOTAL_LABEL = re.compile(r"((grand|sub)[ -]?)?totals?:?|sum:?", re.I)
_STAND_IN = "\x1f"  # `csv` takes a delimiter of one character, so this one replaces any other.

# A cell may hold a whole document, and by default `csv` refuses one of over 128 KiB.
csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))


class Row(NamedTuple):
    number: int  # The line that it starts on, from 1.
    cells: list[str]
    open_quote: bool = False  # Whether a quoted cell never ends.

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def split_rows(lines: Iterable[str], delimiter: str, comment: re.Pattern[str] | None, first: int = 1) -> Iterator[Row]:
    """Yield the rows that are neither blank nor a `comment`, without padding or quotes. Lines count from `first`."""
    numbered = enumerate(lines, first)
    while entry := next(numbered, None):
        number, line = entry
        if comment and comment.match(line):
            continue
        row = Row(number, line.split() if delimiter == SPACES else [cell.strip() for cell in line.split(delimiter)])
        if '"' in line:
            numbered, ahead = itertools.tee(numbered)  # type: ignore[assignment]
            row, length = _quoted_row(row, itertools.chain([line], (text for _, text in ahead)), delimiter)
            next(itertools.islice(numbered, length - 1, length - 1), None)
        if any(row.cells):
            yield row


def _quoted_row(plain: Row, lines: Iterator[str], delimiter: str) -> tuple[Row, int]:
    """Return the row that `lines` start with, and its number of lines. If its quotes are not CSV's, it is `plain`."""
    mark = delimiter if len(delimiter) == 1 and delimiter not in '"\n' else _STAND_IN
    if delimiter == SPACES:
        lines = iter([next(lines).strip().replace(TAB, " ")])
    texts = (line.replace(delimiter, mark).rstrip(" ") + "\n" for line in lines)
    reader = csv.reader(texts, delimiter=mark, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error as error:  # Text between tabs or spaces often has no quoting, so a stray quote is no fault there.
        is_open = reader.line_num > 1 or "end of data" in str(error)
        return plain._replace(open_quote=is_open and delimiter not in (TAB, SPACES)), 1
    if delimiter == TAB and (len(cells) == 1 or any("\n" in cell and TAB in cell for cell in cells)):
        return plain, 1
    return Row(plain.number, [cell.replace(mark, delimiter).strip() for cell in cells]), reader.line_num
