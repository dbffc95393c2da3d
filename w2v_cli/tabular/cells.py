"""Splitting lines of delimited text into cells. Quotes are read by the standard `csv` module."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from w2v_cli.files.sources import MAX_LINE

TAB = "\t"
SPACES = " "  # As a delimiter, this stands for any run of whitespace.
WHOLE_LINE = "\n"  # No line holds this delimiter, so each line is one cell.
DELIMITERS = (TAB, ";", ",", "|", SPACES)
DOUBLE_COLON = "::"  # MovieLens's delimiter. It is common inside names, so it is the last to be tried.
# Databases, pandas and spreadsheets write these for a missing value.
MISSING = ("NULL", "null", "\\N", "NaN", "<NA>", "N/A", "#N/A")
# So do R, Python and JavaScript with the further ones, which may also name an item, as NA names Namibia.
MAYBE_MISSING = (*MISSING, "NA", "nan", "None", "undefined")

_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_QUOTED_OR_BARE_WORD = re.compile(r'"(?:[^"]|"")+"(?!\S)|\S+')
_STAND_IN = "\x1f"  # `csv` takes a delimiter of one character, so this one replaces any other.

# A cell may hold a whole document, and by default `csv` refuses one of over 128 KiB.
csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))


class OpenQuote(Exception):
    """A line ends inside a quoted cell."""


def split_cells(line: str, delimiter: str, padding: str | None = None) -> list[str]:
    """Return the cells of one line, without the padding and the quotes around them.

    A quote that does not enclose a whole cell is an ordinary character. `padding` is any whitespace by default.
    """
    try:
        return _split_closed(line, delimiter, padding)
    except OpenQuote:
        return list(map(unquoted, raw_cells(line, delimiter)))


def split_record(lines: Sequence[str], start: int, delimiter: str) -> tuple[list[str], int]:
    """Return the cells of the row that begins with `lines[start]`, and the number of lines that it takes.

    A quoted cell may run over several lines. OpenQuote is raised if it never ends, except between tabs: much
    tab-separated text has no quoting, so a stray quote there must not swallow the rows below it.
    """
    try:
        return _split_closed(lines[start], delimiter), 1
    except OpenQuote:
        pass
    try:
        cells, length = _read_csv((lines[index] for index in range(start, len(lines))), delimiter)
    except csv.Error:
        if delimiter != TAB:
            raise OpenQuote from None
    else:
        each_is_a_row = all(line.count(TAB) == len(cells) - 1 for line in lines[start : start + length] if line)
        if delimiter != TAB or not each_is_a_row:
            return cells, length
    return split_cells(lines[start], delimiter), 1


def raw_cells(line: str, delimiter: str, padding: str | None = None) -> list[str]:
    """Return the cells of a line with any quotes still on them."""
    if delimiter != SPACES:
        return [cell.strip(padding) for cell in line.split(delimiter)]
    return _QUOTED_OR_BARE_WORD.findall(line) if '"' in line else line.split()


def is_quoted(cell: str) -> bool:
    return bool(_QUOTED.fullmatch(cell))


def unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if is_quoted(cell) else cell


def count_filled(cells: Iterable[str]) -> int:
    """Count the cells that are not empty."""
    return sum(map(bool, cells))


def _split_closed(line: str, delimiter: str, padding: str | None = None) -> list[str]:
    """Split a line as `split_cells` does, but raise OpenQuote if it ends inside a quoted cell."""
    if '"' not in line:
        return raw_cells(line, delimiter, padding)
    if delimiter not in (SPACES, WHOLE_LINE):  # `csv` has no dialect for runs of whitespace, or for one column.
        without_padding = re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', line)
        for text in dict.fromkeys([line, without_padding]):
            try:
                return _read_csv([text], delimiter, padding)[0]
            except csv.Error as error:
                if "end of data" in str(error):
                    raise OpenQuote from None
    return list(map(unquoted, raw_cells(line, delimiter)))


def _read_csv(lines: Iterable[str], delimiter: str, padding: str | None = None) -> tuple[list[str], int]:
    """Return the cells of the first row, and the number of lines that it takes."""
    mark = delimiter if len(delimiter) == 1 and delimiter != '"' else _STAND_IN
    texts = (line.replace(delimiter, mark) + "\n" for line in lines)
    reader = csv.reader(texts, delimiter=mark, skipinitialspace=True, strict=True)
    cells = itertools.chain.from_iterable(itertools.islice(reader, 1))
    return [cell.replace(mark, delimiter).strip(padding) for cell in cells], reader.line_num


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
