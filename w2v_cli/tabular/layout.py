"""Settling the layout of any delimited file from its opening lines. docs/tables.md states the rules for users."""

import itertools
import re
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.tabular.cells import MAYBE_MISSING, SPACES, TAB, WHOLE_LINE, Row, split_rows
from w2v_cli.tabular.numerals import looks_numeric
from w2v_cli.tabular.options import TableOptions, column_index

SAMPLE = 200  # This many rows decide the layout.
COMMENT = re.compile(r'\s*("# |[#%]([ #%]|$)|%MatrixMarket)')  # `#tag,7` and `#,7` are rows.
_MARKS = (TAB, ";", "::", ",", "|")
_MOST_TITLES = 10
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?!\d)")
_NO_NUMBER = {*map(str.lower, MAYBE_MISSING), "inf", "unknown", "missing"}  # These stand for values, not headings.
HeaderTest = Callable[[list[str], Sequence[Row]], bool]  # Given a row and those below it, whether it is a header.


@dataclass(frozen=True)
class TableLayout:
    """How a file's lines make a table."""

    delimiter: str  # SPACES stands for any run of whitespace, and WHOLE_LINE for a single column.
    start: int  # The number of lines above the first row of data: titles, comments and any header.
    header: list[str]  # Empty if there is none. An unnamed index, as pandas and R write, has the heading "".
    width: int  # The header's number of cells, or else the commonest one.
    sample: list[Row]  # The first rows of data.

    @property
    def has_index(self) -> bool:
        return self.header[:1] in ([""], ["Unnamed: 0"])


def settle_layout(
    name: str,
    lines: Sequence[str],
    options: TableOptions,
    columns: Sequence[str] = (),
    is_header: HeaderTest | None = None,
    comment: re.Pattern[str] = COMMENT,
) -> TableLayout:
    """Return the layout of the file `name` that opens with these `lines`, or refuse it and name the flag.

    `columns` are those that the user asked for, by name or number; the row that holds the names is the header. With
    no names, a header has words where the rows below have numbers. If they have none, `is_header` decides, and
    without that the file is refused. Lines that match `comment` are skipped, except in a single column. A file with
    no rows gets an empty sample, and a wrong name is left for `find_column` to refuse.
    """
    hint = re.fullmatch(r'"?sep=(.)"?', lines[0]) if lines else None  # Excel's note of its delimiter.
    given = options.delimiter or (hint and hint[1])
    skipped = 1 if hint else 0
    splits = {}
    for mark in [given] if given else [*_MARKS, SPACES, WHOLE_LINE]:
        split = split_rows(lines[skipped:], mark, None if mark == WHOLE_LINE else comment, skipped + 1)
        splits[mark] = list(itertools.islice(split, SAMPLE))
    names = [column for column in columns if not column.isdecimal()] if options.header is not False else []
    delimiter, index = _row_with_names(splits, names) or (given or _delimiter(name, splits, options, columns), None)
    rows = splits[delimiter]
    if not rows:
        return TableLayout(delimiter, len(lines), [], 0, [])
    width = max(statistics.multimode(len(row.cells) for row in rows[len(rows) // 3 :]))
    top = next((at for at, row in enumerate(rows) if width == 1 or any(row.cells[1:])), 0)
    if index is None and options.header is not False:
        test = (lambda *_: True) if options.header or names else is_header
        index = _header_index(name, rows, top, width, delimiter, test)
        if index is None and (options.header or names):
            above = lines[rows[top].number - 2] if rows[top].number > 1 else ""
            commented = next(split_rows([above.lstrip("#% ")], delimiter, None), None) if comment.match(above) else None
            if commented and len(commented.cells) == width:  # SNAP's files name their columns in a comment.
                return TableLayout(delimiter, rows[top].number - 1, commented.cells, width, rows[top:])
            index = top
    if index is None:
        return TableLayout(delimiter, rows[top].number - 1, [], width, rows[top:])
    header = rows[index].cells
    if delimiter == SPACES and len(header) > width and not (options.header or names):  # Those are a title's words.
        return TableLayout(delimiter, rows[index].number, [], width, rows[index + 1 :])
    below = [row for row in rows[index + 1 :] if row.cells != header]  # Files that were joined repeat the header.
    if below and all(len(row.cells) == len(header) + 1 and row.cells[0].isdecimal() for row in below):
        header = ["", *header] if len({row.cells[0] for row in below}) == len(below) else header  # R's row names.
    start = rows[index].number + sum(cell.count("\n") for cell in header)
    return TableLayout(delimiter, start, header, len(header), below)


def numeric_columns(rows: Sequence[Row], share: float, is_value: Callable[[str], bool] = looks_numeric) -> list[int]:
    """Return the columns, among the first 50, in which this share of the cells that are not missing are numbers."""
    columns = itertools.islice(itertools.zip_longest(*(row.cells for row in rows), fillvalue=""), 50)
    filled = ([cell for cell in cells if cell and cell not in MAYBE_MISSING] for cells in columns)
    return [at for at, cells in enumerate(filled) if cells and statistics.fmean(map(is_value, cells)) >= share]


def _row_with_names(splits: dict[str, list[Row]], names: Sequence[str]) -> tuple[str, int] | None:
    """Return the delimiter and the index of the first row that holds all the names."""
    found = []
    for mark, rows in splits.items() if names else ():
        for index, row in enumerate(rows[:100]):
            is_split = len(row.cells) > 1 or mark == WHOLE_LINE or len(splits) == 1
            # A title may mention the names, so a header between spaces must be about as wide as the row below it.
            fits = mark != SPACES or all(0 <= len(r.cells) - len(row.cells) <= 1 for r in rows[index + 1 : index + 2])
            if is_split and fits and all(column_index(name, row.cells) is not None for name in names):
                found.append((row.number, mark, index))
    return min(found, key=lambda entry: entry[0])[1:] if found else None


def _delimiter(name: str, splits: dict[str, list[Row]], options: TableOptions, columns: Sequence[str]) -> str:
    """Return a tab if it splits most rows, or else the first mark that splits them evenly, or else whitespace."""
    most = [mark for mark in _MARKS if 2 * sum(map(_is_split, splits[mark])) >= len(splits[mark]) > 0]
    even = {mark: _even_rows(splits[mark]) for mark in (*most, SPACES)}
    if TAB in most:
        return TAB
    # Rows of labels or neighbours differ in length, but bars and colons are too common in names to be trusted then.
    chosen = next(filter(even.get, most), None) or next((mark for mark in most if mark in ";,"), None)
    if not chosen:
        return WHOLE_LINE if list(columns) == ["1"] else SPACES
    rows = even[chosen] or splits[chosen]
    for rival in (",", SPACES) if chosen in (";", "::") else (SPACES,):
        others = even.get(rival)
        if not others or others[0].number > rows[0].number:
            continue
        in_cells = all(any(rival in cell and not looks_numeric(cell) for cell in row.cells) for row in rows[-3:])
        # In `ann,New York` the space is plainly part of a name, which it is not in `a,1 b,2` or `a b 0,5`.
        is_plain = rival == SPACES and chosen in ";," and even[chosen] and not _has_marks_in_cells(others, chosen)
        if in_cells and rival == "," and others[0].number < rows[0].number and others == splits[rival]:
            return rival  # Only commas split the header too.
        if in_cells and not is_plain:
            raise W2VError(
                f"{name}, line {rows[-1].number}: {excerpt(chosen.join(rows[-1].cells))} can be split at {chosen!r} or "
                f"at {rival!r}; say which with {options.flag('delimiter')}"
            )
    return chosen


def _is_split(row: Row) -> bool:
    """Whether a row has several cells, and was not cut inside a quoted one."""
    return len(row.cells) > 1 and not row.open_quote and sum(cell.count('"') % 2 for cell in row.cells) < 2


def _even_rows(rows: Sequence[Row]) -> list[Row]:
    """Return the rows of the commonest width, if that is 2 or more and nearly all below any titles have it."""
    width = max(statistics.multimode(len(row.cells) for row in rows), default=0)
    full = [row for row in rows if len(row.cells) == width]
    return full if width > 1 and len(full) >= 0.9 * (len(rows) - min(rows.index(full[0]), _MOST_TITLES)) else []


def _has_marks_in_cells(rows: Sequence[Row], mark: str) -> bool:
    """Whether every row has the mark in both of its first two cells, or in a number at its end."""
    return all(
        (mark in cells[0].strip(mark) and mark in cells[1]) or (mark in cells[-1] and looks_numeric(cells[-1]))
        for _, cells, _ in rows
    )


def _header_index(name: str, rows: list[Row], top: int, width: int, mark: str, test: HeaderTest | None) -> int | None:
    """Return the index of the header, which comes before any full row of data."""
    for index, (number, cells, _) in enumerate(rows[top : top + _MOST_TITLES], top):
        below = [row for row in rows[index + 1 :] if row.cells != cells]
        filled = [sum(map(bool, row.cells)) for row in rows[index : index + 2]]
        is_short = filled[0] < min(width, filled[-1])
        is_title = (is_short and cells[0] != "") or (mark == SPACES and len(cells) != width)
        verdict = _has_words_over_numbers(cells, below)
        if verdict is None and mark == SPACES and below and not is_title:  # A title may have as many words as cells.
            is_title = bool(_has_words_over_numbers(below[0].cells, below[1:]))
        if verdict is None and not is_title:
            if test is None:
                raise W2VError(
                    f"{name}, line {number}: {excerpt(mark.join(cells))} could be a header or a row of data; "
                    "pass --header or --no-header"
                )
            verdict = test(cells, below)
        if verdict or not is_title:
            return index if verdict else None
    return None


def _has_words_over_numbers(cells: list[str], below: Sequence[Row]) -> bool | None:
    """Whether a row names the columns below it, or None if their numbers and dates do not show that."""
    usual_width = statistics.median_low([len(row.cells) for row in below] or [0])  # Rows of attributes are ragged.
    numeric = [column for column in numeric_columns(below, 0.8, _is_value) if column < usual_width]
    numbers = [cell for cell in cells if _is_value(cell)]
    counts_up = len(numbers) > 1 and numbers in ([str(n + first) for n in range(len(numbers))] for first in (0, 1))
    if (
        len(cells) > 1
        and not cells[0]
        and (counts_up or numbers in ([], ["0"]))
        and below
        and all(row.cells[0] for row in below)
    ):
        return True  # pandas and R leave the heading of their index empty.
    if len(numbers) == len(cells) > 1 and len(below) > 1 and not {0, 1} <= set(numeric):
        return counts_up and (len(cells) > 2 or not numeric)  # pandas numbers the columns that have no names.
    if not numeric or (not numbers and all(_is_word(below[0].cell(column)) for column in numeric)):
        return None
    words = [cell for column, cell in enumerate(cells) if column in numeric and _is_word(cell)]
    # A few ids or values may not be numbers, but a heading does not recur below itself.
    values = {row.cell(column) for row in below for column in numeric}
    repeats = (
        cell == other for row in below for cell, other in zip(cells[1:], row.cells[1:], strict=False) if _is_word(cell)
    )
    if not words or values.intersection(words) or any(repeats):
        return False
    return not numbers or (counts_up and not _is_value(cells[0]))  # The columns of single raters may be numbered.


def _is_word(cell: str) -> bool:
    return cell[:1].isalpha() and cell.lower() not in _NO_NUMBER


def _is_value(cell: str) -> bool:
    return looks_numeric(cell) or bool(_DATE.match(cell))
