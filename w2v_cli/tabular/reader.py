"""The one reader of delimited text. docs/tables.md gives its rules for users.

`Lines` holds the start of a file, and streams the rest. `find_layout` tries each delimiter on that start, takes the one
whose rows best fit the caller's `Shape`, and looks for a header. `Table` then streams the rows, so a wrong file fails
at its first wrong row.
"""

import contextlib
import dataclasses
import itertools
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.sources import Source, line_batches, open_source
from w2v_cli.tabular.cells import (
    DELIMITERS,
    DOUBLE_COLON,
    SPACES,
    TAB,
    WHOLE_LINE,
    OpenQuote,
    count_filled,
    raw_cells,
    split_cells,
    split_record,
    unquoted,
)
from w2v_cli.tabular.headers import (
    MOST_TITLES,
    count_named,
    find_header,
    has_header_over_categories,
    is_header,
    numeric_columns,
)
from w2v_cli.tabular.numerals import has_fraction, is_number, looks_numeric
from w2v_cli.tabular.options import TableOptions, find_column
from w2v_cli.tabular.shapes import Shape

log = logging.getLogger(__name__)
SAMPLE = 200  # This many rows decide the layout.
_BLOCK = 1 << 18  # This many characters are read at a time.
_MOST_HEAD_CHARACTERS = 1 << 20
_MOST_ROWS_ABOVE_NAMED_HEADER = 100
_EXCEL_HINT = re.compile(r'"?sep=([^"]?)"?')
_OPENING_COMMENT = re.compile(r"# +[^\d\s](?!.*\t\d+$).*")  # In a word list, `# 12` is the word `#` and its count.
_REMARK = re.compile(r"\s#(\s.*)?$")
_REMARK_AMONG_TABS = re.compile(r"(\t|(?<=\d) +| +(?!# \d))#( [^\t]*)?$")  # `Route # 5` is a name.
_BREAKS_TO_SPACES = str.maketrans("\t\n", "  ")
_DELIMITER_NAMES = {TAB: "tabs", ";": "semicolons", ",": "commas", "|": "bars", SPACES: "spaces"}


class Row(NamedTuple):
    """A row of a table, with the line that it starts on."""

    number: int  # The number of that line, from 1.
    line: str
    cells: list[str]
    end: int  # The number of the row's last line.
    open_quote: bool = False  # Whether a quoted cell never ends, which is a fault.

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Batch(NamedTuple):
    """Consecutive rows in a lighter form, for files with millions of them. No row ends in an empty cell."""

    numbers: Sequence[int]
    rows: list[list[str]]


class Lines:
    """The lines of a text file, which can be read once. `head` holds the first, and `rest` batches of the others."""

    def __init__(self, name: str, batches: Iterable[list[str]], options: TableOptions | None = None) -> None:
        self.name = name
        self.options = options or TableOptions()
        self.rest = iter(batches)
        self.head: list[str] = []
        rows = 0
        for batch in self.rest:
            self.head += batch
            rows += sum(bool(line.strip()) and line[0] not in "#%" for line in batch[: 100 * SAMPLE])
            if rows > SAMPLE or sum(map(len, self.head)) + len(self.head) > _MOST_HEAD_CHARACTERS:
                break

    @classmethod
    def of(cls, source: Source, options: TableOptions | None = None) -> "Lines":
        options = options or TableOptions()
        blocks = source.blocks(options.encoding, options.encoding_errors, _BLOCK)
        return cls(source.name, line_batches(source.name, blocks), options)

    def __iter__(self) -> Iterator[str]:
        return itertools.chain(self.head, itertools.chain.from_iterable(self.rest))

    def opening_comments(self) -> list[str]:
        """Return the lines at the top that start with # or %, stripped."""
        return list(itertools.takewhile(lambda text: text[0] in "#%", self.first_texts()))

    def first_texts(self) -> list[str]:
        """Return the first lines that are not blank, stripped."""
        return list(itertools.islice(filter(None, map(str.strip, self.head)), SAMPLE))


@contextlib.contextmanager
def open_lines(path: str, options: TableOptions | None = None) -> Iterator[Lines]:
    """Open a text file, or standard input for `-`, for one of the readers in this package."""
    with open_source(path) as source:
        yield Lines.of(source, options)


@dataclass(frozen=True)
class Dialect:
    """One way to turn a file's lines into rows."""

    shape: Shape
    delimiter: str
    quotes: bool  # Whether quotes around a cell are removed.
    given: bool  # Whether the user chose the delimiter.
    hashtags: bool  # Whether names may start with `#`, as far as the file or the user shows.

    def rows(self, lines: Sequence[str], start: int, stop: int, offset: int = 0) -> Iterator[Row]:
        """Yield the rows that begin in `lines[start:stop]`. The file has `offset` lines before `lines`."""
        index = start
        while index < stop:
            line = lines[index]
            number = offset + index + 1
            length = 1
            if not self.is_comment(line):
                try:
                    cells, length = self._split(lines, index)
                except OpenQuote:
                    yield Row(number, line.strip(), [line], number, open_quote=True)
                else:
                    if any(cells):
                        yield Row(number, line.strip(), cells, number + length - 1)
            index += length

    def is_comment(self, line: str) -> bool:
        if "#" not in line and "%" not in line:
            return False
        text = line.lstrip()
        if text.startswith('"# '):  # A spreadsheet quotes a comment that holds the delimiter.
            return "#" in self.shape.comment_marks and not self.shape.matches(split_cells(text, self.delimiter))
        if text[0] not in self.shape.comment_marks or re.match("%[0-9A-F]{2}", text):  # `%C3` starts an escaped name.
            return False
        if re.match(r"#\w", text) and (self.hashtags or self.shape.hashtags):
            return not self.shape.matches(split_cells(text, self.delimiter), usual_only=not self.hashtags)
        return True

    def _split(self, lines: Sequence[str], index: int) -> tuple[list[str], int]:
        """Return the cells of the row that begins at `index`, and the number of lines that it takes."""
        line = self._without_remark(self.shape.rewrite(lines[index], self.delimiter))
        length = 1
        if '"' not in line or not self.quotes:
            cells = raw_cells(line, self.delimiter) if self.delimiter != SPACES else line.split()
        elif line != lines[index]:
            cells = split_cells(line, self.delimiter)
        else:
            cells, length = split_record(lines, index, self.delimiter)
            if self.delimiter == TAB and length == 1 and not self.shape.matches(cells):
                cells = list(map(unquoted, raw_cells(line, TAB)))  # The quotes of `"a<tab>b"` belong to two names.
        if length > 1 or (TAB in line and (self.delimiter != TAB or '"' in line)):
            cells = [cell.translate(_BREAKS_TO_SPACES) for cell in cells]  # They would break every printed table.
        return cells, length

    def _without_remark(self, line: str) -> str:
        if "#" not in line or not self.shape.of_nodes or self.delimiter not in (TAB, SPACES):
            return line
        if self.given and self.delimiter == TAB:
            return line.partition("\t# ")[0]
        remark = (_REMARK_AMONG_TABS if TAB in line else _REMARK).search(line)
        is_quoted = remark and line.count('"', 0, remark.start()) % 2 and '"' in remark[0]
        return line[: remark.start()] if remark and not is_quoted else line


@dataclass(frozen=True)
class Layout:
    """What the start of a file shows about its table."""

    dialect: Dialect
    sample: list[Row]  # The first rows below the header.
    start: int  # The number of lines above the rows.
    header: list[str] = dataclasses.field(default_factory=list)
    header_line: int = 0

    @property
    def cells(self) -> list[list[str]]:
        return [row.cells for row in self.sample]


def find_layout(lines: Lines, shape: Shape, columns: Sequence[str] = ()) -> Layout:
    """Find the delimiter and the header of a file. `columns` are those that the user asked for, by name or number."""
    options = lines.options
    names = [column for column in columns if not column.isdecimal()]
    readings = _readings(lines, shape)
    if names and options.header is not False:
        layout = _layout_with_names(readings, names)
        if layout:
            return layout
    layout = _best_reading(lines.name, readings)
    if options.header is False or not layout.sample:
        return layout
    required = bool(options.header or names)
    index = (
        None if layout.dialect.delimiter == WHOLE_LINE else find_header(layout.cells, shape, layout.dialect.delimiter)
    )
    if index is None and required:
        commented = commented_header(lines, layout)
        if commented and (count_named(names, commented) or is_header(commented, layout.cells, shape)):
            return dataclasses.replace(layout, header=commented)
        index = next((index for index, cells in enumerate(layout.cells[:MOST_TITLES]) if count_filled(cells) > 1), 0)
    return layout if index is None else with_header(layout, index)


def with_header(layout: Layout, index: int) -> Layout:
    """Return the layout in which row `index` of the sample is the header, and the rows above it are titles."""
    row = layout.sample[index]
    below = [other for other in layout.sample[index + 1 :] if other.cells != row.cells]
    return Layout(layout.dialect, below, row.end, row.cells, row.number)


def commented_header(lines: Lines, layout: Layout) -> list[str]:
    """Return the cells of the comment just above the rows, if it has as many as they do, as SNAP's files have."""
    if not layout.sample:
        return []
    first = layout.sample[0]
    above = next(filter(None, map(str.strip, reversed(lines.head[: first.number - 1]))), "")
    if not above.startswith(("#", "%")) or (above[1:2] == " " and not is_number(first.cells[0])):
        return []
    cells = split_cells(above.lstrip("#% "), layout.dialect.delimiter)
    return cells if len(cells) == len(first.cells) else []


def _readings(lines: Lines, shape: Shape) -> list[Layout]:
    """Return the start of the file as each possible delimiter splits it, in order of preference."""
    head = lines.head
    given = lines.options.delimiter
    start = 0
    while start < len(head):
        text = head[start].strip()
        hint = _EXCEL_HINT.fullmatch(text)
        if hint:
            given = given or hint[1] or None
        elif text and not (not shape.comment_marks and shape.names == 1 and _OPENING_COMMENT.fullmatch(text)):
            break
        start += 1
    texts = list(itertools.islice(filter(None, map(str.strip, head[start:])), SAMPLE))
    hashtags = bool(given) or any(re.match(r'(?!# )\S+?[\s,;]+"?#\w', text) for text in texts)
    delimiters = [given] if given else [*DELIMITERS, WHOLE_LINE, DOUBLE_COLON]
    readings = []
    for delimiter in delimiters:
        dialect = Dialect(shape, delimiter, shape.uses_quotes(texts, delimiter), bool(given), hashtags)
        readings.append(Layout(dialect, _sample(dialect.rows(head, start, len(head))), start))
    return readings


def _sample(rows: Iterable[Row]) -> list[Row]:
    """Return the first rows. If cells run over several lines, the head may end inside one, which is left out."""
    sample: list[Row] = []
    for row in itertools.islice(rows, SAMPLE):
        if row.open_quote and any(earlier.end > earlier.number for earlier in sample):
            break
        sample.append(row)
    return sample


def _layout_with_names(readings: Sequence[Layout], names: Sequence[str]) -> Layout | None:
    """Take for the header the first row that holds most of the names. That also settles the delimiter."""
    ranked = []
    for reading in readings:
        spaced = reading.dialect.delimiter == SPACES and not reading.dialect.given
        rows = reading.cells
        for index, cells in enumerate(rows[:_MOST_ROWS_ABOVE_NAMED_HEADER]):
            found = count_named(names, cells)
            # A title may mention a column's name, so a header between spaces must be as wide as the row below it.
            is_prose = spaced and any(len(below) != len(cells) for below in rows[index + 1 : index + 2])
            if found and not is_prose:
                is_split = len(cells) > 1 or reading.dialect.delimiter == WHOLE_LINE
                rank = (found, not spaced, -reading.sample[index].number, is_split, len(cells))
                ranked.append((rank, reading, index))
    if not ranked:
        return None
    _, reading, index = max(ranked, key=lambda entry: entry[0])
    return with_header(reading, index)


def _best_reading(name: str, readings: Sequence[Layout]) -> Layout:
    """Return the reading that best fits its shape. Refuse the file if another, with different cells, is as good."""
    if len(readings) == 1:
        return readings[0]
    fits = {each.dialect.delimiter: each.dialect.shape.fit(each.dialect.delimiter, each.cells) for each in readings}
    by_delimiter = {reading.dialect.delimiter: reading for reading in readings}
    double_colon_fit = fits.pop(DOUBLE_COLON)
    best_fit = max(fits.values())
    if not best_fit:
        return by_delimiter[DOUBLE_COLON if double_colon_fit else _commonest_delimiter(readings)]
    tabbed = by_delimiter[TAB]
    if fits[TAB] and _ends_in_weights(tabbed, by_delimiter[SPACES]):
        return by_delimiter[SPACES]
    # A faulty cell in a regular table of tabs must be reported, and not let spaces win.
    if fits[TAB] == best_fit or (fits[TAB] and _has_regular_tabs(tabbed)):
        return tabbed
    best, *others = (by_delimiter[delimiter] for delimiter, fit in fits.items() if fit == best_fit)
    for other in others:
        preferred = _preferred(best, other)
        if preferred is None:
            one, another = (_DELIMITER_NAMES[reading.dialect.delimiter] for reading in (best, other))
            row = next((row for row in best.sample if row.cells not in other.cells), best.sample[0])
            raise W2VError(
                f"{name}, line {row.number}: {excerpt(row.line)} can be split at {one} or at {another}; say which with "
                "--delimiter or --separator, or put tabs between the cells"
            )
        best = preferred
    return best


def _preferred(one: Layout, other: Layout) -> Layout | None:
    """Choose between two readings that fit equally well, of which `one` has the earlier delimiter."""
    if one.cells == other.cells or _explains(one, other.dialect.delimiter):
        return one
    if _explains(other, one.dialect.delimiter):
        return other
    shape = one.dialect.shape
    mark = one.dialect.delimiter
    # Spaces and bars are ordinary inside names. Commas and semicolons are not, unless every name has one.
    in_every_name = all(mark in cell for cells in other.cells for cell in cells[: shape.names])
    if mark in ",;" and other.dialect.delimiter in "| " and not in_every_name:
        return one
    usual = [sum(shape.matches(cells, usual_only=True) for cells in reading.cells) for reading in (one, other)]
    if usual[0] == usual[1]:
        return None
    return one if usual[0] > usual[1] else other


def _explains(reading: Layout, mark: str) -> bool:
    """Whether a reading takes every `mark` for padding, for part of a quoted cell or for part of a number."""
    names = reading.dialect.shape.names
    return not any(
        mark in cell and not (column >= names and looks_numeric(cell)) and cell.replace('"', '""') + '"' not in row.line
        for row in reading.sample
        for column, cell in enumerate(row.cells)
    )


def _has_regular_tabs(reading: Layout) -> bool:
    """Whether all lines but a few titles hold the same number of tabs."""
    counts = [row.line.count(TAB) for row in reading.sample if TAB in row.line]
    size = len(reading.sample)
    return len(set(counts)) == 1 and len(counts) > max(0.8 * size, size - MOST_TITLES)


def _ends_in_weights(tabbed: Layout, spaced: Layout) -> bool:
    """Whether the rows are like `a b<tab>0.5`, whose tab would make a fraction the second name."""
    return tabbed.dialect.shape.of_nodes and all(
        len(by_tab) == 2 and len(by_space) == 3 and is_number(by_tab[1]) and has_fraction(by_tab[1])
        for by_tab, by_space in zip(tabbed.cells, spaced.cells, strict=False)
    )


def _commonest_delimiter(readings: Sequence[Layout]) -> str:
    """Return the delimiter that splits most rows. It serves to describe a file that nothing fits."""
    splitting = max(readings, key=lambda reading: sum(len(cells) > 1 for cells in reading.cells))
    return splitting.dialect.delimiter if any(len(cells) > 1 for cells in splitting.cells) else SPACES


class Table:
    """The rows of a file below any titles and header. They can be read once, by iterating or with `batches`."""

    def __init__(self, lines: Lines, shape: Shape, columns: Sequence[str | None] = ()) -> None:
        """Find the file's layout. `columns` are those that the user asked for, by name or number."""
        self.name = lines.name
        self._lines = lines
        self._longest_line = shape.longest_line
        self._check_lengths(lines.head, 0)
        asked_for = [column for column in columns if column is not None]
        layout = find_layout(lines, shape, asked_for)
        self.delimiter = layout.dialect.delimiter
        self.header = layout.header
        self.sample = layout.sample
        self.commented_header = commented_header(lines, layout)
        self._dialect = layout.dialect
        self._header_cells = layout.header
        self._lines_read = layout.start
        if shape.of_nodes and layout.header and lines.options.header is None and all(map(str.isdecimal, asked_for)):
            log.info(
                f"{self.place(layout.header_line)}: taking {excerpt(','.join(self.header))} for a header; "
                "if it is not, pass --no-header"
            )
        has_row_names = all(len(row.cells) == len(self.header) + 1 and row.cells[0].isdecimal() for row in self.sample)
        if self.header and self.sample and has_row_names and not shape.of_nodes:  # R writes no heading over them.
            self.header = ["", *self.header]

    @property
    def width(self) -> int:
        return max((len(row.cells) for row in self.sample), default=len(self.header))

    def column(self, column: int) -> list[str]:
        """Return a column's cells in the sample."""
        return [row.cell(column) for row in self.sample]

    def heading(self, column: int) -> str:
        return self.header[column] if column < len(self.header) else ""

    def numeric_columns(self) -> list[int]:
        return numeric_columns([row.cells for row in self.sample])

    def find_column(self, choice: str) -> int:
        """Return the index of the column that the user gave by name or by number."""
        return find_column(self.name, choice, self.header, max(self.width, len(self.header)))

    def columns_headed(self, pattern: re.Pattern[str]) -> list[int]:
        return [column for column, heading in enumerate(self.header) if pattern.fullmatch(heading)]

    def find_header_over_categories(self) -> None:
        """In a table of labels or attributes, look for a header that has none of the usual headings."""
        may_have_header = not self.header and self._lines.options.header is None
        if may_have_header and has_header_over_categories([row.cells for row in self.sample]):
            top = self.sample[0]
            log.info(f"{self.place(top.number)}: taking {excerpt(top.line)} for a header; if not, put one above it")
            self.header = self._header_cells = top.cells
            self.skip(1)

    def skip(self, count: int) -> None:
        """Pass over the first `count` rows."""
        if count and self.sample:
            self._lines_read = self.sample[:count][-1].end
            self.sample = self.sample[count:]

    def place(self, number: int) -> str:
        return f"{self.name}, line {number}"

    def fault(self, row: Row, form: str, fix: str = "correct or remove that line") -> W2VError:
        """Return the error for a row that does not have the expected `form`."""
        return W2VError(f"{self.place(row.number)}: {excerpt(row.line)} is not {form}; {fix}")

    def __iter__(self) -> Iterator[Row]:
        for offset, lines, following in self._pieces():
            yield from self._rows(offset, lines, following)

    def batches(self) -> Iterator[Batch]:
        """Yield the rows in batches, none of which is empty. Plain lines are split without looking at each."""
        for offset, lines, following in self._pieces():
            start = max(self._lines_read - offset, 0)
            rows = self._plain_rows(lines[start:])
            if rows:
                yield Batch(range(offset + start + 1, offset + len(lines) + 1), rows)
                continue
            rows = []
            numbers = []
            for row in self._rows(offset, lines, following):
                while not row.cells[-1]:
                    row.cells.pop()
                numbers.append(row.number)
                rows.append(row.cells)
            if numbers:
                yield Batch(numbers, rows)

    def _pieces(self) -> Iterator[tuple[int, list[str], list[str]]]:
        """Yield each batch of lines with the number of lines before it, and the next batch, which a cell may reach."""
        offset = 0
        for lines, following in itertools.pairwise(itertools.chain([self._lines.head], self._lines.rest, [[]])):
            self._check_lengths(lines, offset)
            yield offset, lines, following
            offset += len(lines)

    def _plain_rows(self, lines: list[str]) -> list[list[str]] | None:
        """Return the rows of lines that need no more than `str.split`, or None if any line may need more."""
        text = "".join(lines)
        if not lines or any(mark in text for mark in '"#%{'):
            return None
        if self.delimiter == SPACES:
            rows = list(map(str.split, lines))
        elif re.search(r"\s", text.replace(self.delimiter, "")):
            return None
        else:
            rows = [line.split(self.delimiter) for line in lines]
        is_plain = min(map(len, rows)) > 1 and all(map(all, rows))
        return rows if is_plain and not (self._header_cells and self._header_cells in rows) else None

    def _rows(self, offset: int, lines: list[str], following: list[str]) -> Iterator[Row]:
        dialect = self._dialect
        start = max(self._lines_read - offset, 0)
        spaces_for_tabs = self.delimiter == TAB and dialect.shape.of_nodes and not dialect.given
        for row in dialect.rows(lines + following, start, len(lines), offset):
            if row.number > self._lines_read + 1:
                self._doubt_comments(lines, offset, row.number - 1)
            self._lines_read = row.end
            if row.open_quote:
                raise W2VError(
                    f"{self.place(row.number)}: {excerpt(row.line)} has a quote that is not closed at the end of its "
                    f"cell; put the whole cell in quotes, with its own quotes doubled, and keep it under {_BLOCK:,} "
                    "characters"
                )
            if spaces_for_tabs and len(row.cells) == 1 and row.cells[0].count(" ") == 1 and '"' not in row.line:
                row = row._replace(cells=row.cells[0].split())  # This line was typed with a space for its tab.
            if row.cells != self._header_cells:  # Files that were joined repeat the header.
                yield row
        self._doubt_comments(lines, offset, offset + len(lines))

    def _doubt_comments(self, lines: list[str], offset: int, stop: int) -> None:
        """Refuse a comment, after the last row and up to line `stop`, that could be a row of `#names`."""
        shape = self._dialect.shape
        if not shape.of_nodes or all(map(is_number, self.column(0))):
            return
        for index in range(max(self._lines_read - offset, 0), stop - offset):
            line = lines[index]
            if line[:1] != "#" or not re.match(r"#\w", line) or not self._dialect.is_comment(line):
                continue
            cells = split_cells(line, self.delimiter)
            names_columns = [cells[0][1:], *cells[1:]] == self.header or shape.has_usual_headings(cells)
            if 2 <= len(cells) <= 3 and not names_columns:
                raise W2VError(
                    f"{self.place(offset + index + 1)}: {excerpt(line)} could be a comment or a row; put a space after "
                    "the # of a comment or, if names start with #, pass --delimiter or --separator"
                )

    def _check_lengths(self, lines: list[str], offset: int) -> None:
        longest = max(lines, key=len, default="")
        if len(longest) > self._longest_line:
            place = self.place(offset + lines.index(longest) + 1)
            raise W2VError(f"{place}: over a table's {self._longest_line:,} characters; is this the right file?")
