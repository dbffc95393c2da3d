"""Small tables of words and numbers, as people and spreadsheets save them.

`Table` finds the separator, the quoting and the header from the first lines, and streams the rest, so a wrong file
fails at its first wrong row.
"""

import collections
import csv
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.tabular.cells import is_number
from w2v_cli.tabular.numerals import looks_numeric, numbers_by_column

Line = tuple[int, str]
Fit = Callable[[str, list[list[str]]], float]  # how well lines split at a separator suit a reader

SAMPLE = 200  # lines that decide the layout
MAX_LINE = 100_000  # characters
MAX_ROWS = 2_000_000  # of pairs or questions; a vocabulary may be longer
_MAX_TITLES = 10
WHOLE, SPACE = "\n", " "
_SEPARATORS = ("\t", ";", ",", "|", SPACE)  # in order of preference

QUOTED = r'"(?:[^"]|"")+"'
EXCEL_HINT = re.compile(r'"?sep=.?"?')
_NO_VALUE = {"na", "n/a", "nan", "null", "none", "inf", "infinity"}
WORD_NAME = re.compile(r"(w|word|term|token|item|node|concept|lemma|verb)s?[ _]?[1-4a-d]?", re.I)
NUMBER_NAME = re.compile(
    r"((score|sim|similarity|simlex|simverb|relatedness|rating|human|gold|mean|average|avg|weight|count|freq|frequency)"
    r"s?[\W\d_]*)+",
    re.I,
)


class Row(NamedTuple):
    number: int
    line: str
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Table:
    """The rows under any titles and header, to be iterated once. `sample` holds the first of them."""

    def __init__(
        self,
        name: str,
        lines: Iterable[Line],
        fit: Fit,
        literal_quotes: bool = False,
        is_header: Callable[[Row], bool] | None = None,
    ) -> None:
        """With `literal_quotes`, quotes belong to the words unless the whole table is quoted as CSV would be.

        A header is known by its names over numbers. A table of words alone can bring its own test, `is_header`.
        """
        self.name, self._lines = name, _short(name, lines)
        first = list(itertools.islice(self._lines, SAMPLE))
        if first and EXCEL_HINT.fullmatch(first[0][1]):
            del first[0]
        texts = [line for _, line in first]
        self.is_vocabulary = literal_quotes and _is_vocabulary(texts)
        self.separator = "\t" if self.is_vocabulary else _best_separator(texts, fit)
        self._unquote = not self.is_vocabulary and (not literal_quotes or _uses_quotes(texts, self.separator))
        self.sample, self.header = list(self._rows(first)), list[str]()
        if self.separator != WHOLE and not self.is_vocabulary:
            self._take_header(is_header)

    def __iter__(self) -> Iterator[Row]:
        return itertools.chain(self.sample, self._rows(self._lines))

    def _rows(self, lines: Iterable[Line]) -> Iterator[Row]:
        rows = (Row(number, line, split_row(line, self.separator, self._unquote)) for number, line in lines)
        return (row for row in rows if any(row.cells))

    def _take_header(self, is_header: Callable[[Row], bool] | None) -> None:
        numeric = self.numeric_columns()
        for at, row in enumerate(self.sample[:-1][: _MAX_TITLES + 1]):
            below = self.sample[at + 1 :]
            if row.cells[0].startswith(": ") or row.cells[0] == ":" and is_header:
                return
            names = not is_header and any(map(NUMBER_NAME.fullmatch, below[0].cells[1:]))
            if names and not any(map(looks_numeric, (*row.cells[1:3], *below[0].cells))):
                continue  # a title of several cells
            if is_header(row) if is_header else _is_header(row, below, numeric):
                above = (filled(title.cells) for title in self.sample[:at])
                if self.separator == SPACE or all(size < len(row.cells) for size in above):
                    self.header, self.sample = row.cells, below
                    # Over its row names, R writes no cell, and pandas an empty one that stripping removes.
                    if all(len(r.cells) == len(row.cells) + 1 and r.cells[0].isdecimal() for r in self.sample):
                        self.header = ["", *row.cells]
                    return
            elif numeric and all(looks_numeric(row.cell(column)) for column in numeric):
                return

    def drop_titles(self) -> None:
        """Leading rows of one cell, for readers to which such a row means nothing."""
        if not self.header and self.separator != SPACE:
            titles = itertools.takewhile(lambda row: filled(row.cells) == 1, self.sample[:-1][:_MAX_TITLES])
            self.sample = self.sample[sum(1 for row in titles if not _ends_in_score(row.line)) :]

    @property
    def width(self) -> int:
        return max((len(row.cells) for row in self.sample), default=0)

    def column(self, column: int) -> list[str]:
        return [row.cell(column) for row in self.sample]

    def heading(self, column: int) -> str:
        return "".join(self.header[column : column + 1])

    def numeric_columns(self) -> list[int]:
        """Judged from the later half of the sample, which is clear of titles."""
        later = self.sample[len(self.sample) // 2 :]
        counts = numbers_by_column(row.cells for row in later)
        return sorted(column for column, count in counts.items() if 2 * count >= len(later))

    def fault(self, row: Row, shape: str, fix: str = "correct or remove that line") -> W2VError:
        return W2VError(f"{self.name}, line {row.number}: {excerpt(row.line)} is not {shape}; {fix}")


def _short(name: str, lines: Iterable[Line]) -> Iterator[Line]:
    for number, line in lines:
        if len(line) > MAX_LINE:
            raise W2VError(f"{name}, line {number}: over a table's {MAX_LINE:,} characters; is this the right file?")
        yield number, line


def at_most(name: str, lines: Iterable[Line]) -> Iterator[Line]:
    for count, line in enumerate(_short(name, lines)):
        if count == MAX_ROWS:
            raise W2VError(f"{name} is over the limit of {MAX_ROWS:,} rows; check that it is the right file, or cut it")
        yield line


def _raw_cells(line: str, separator: str) -> list[str]:
    if separator != SPACE:
        return [cell.strip() for cell in line.split(separator)]
    return re.findall(rf"{QUOTED}(?!\S)|\S+", line) if '"' in line else line.split()


def split_row(line: str, separator: str, unquote: bool = True) -> list[str]:
    if '"' in line and separator in ",;|":
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    if not unquote or '"' not in line:
        return line.split() if separator == SPACE else list(map(str.strip, line.split(separator)))
    return [unquoted(cell) for cell in _raw_cells(line, separator)]


def unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if re.fullmatch(f'{QUOTED}|""', cell) else cell


def _uses_quotes(lines: Sequence[str], separator: str) -> bool:
    """Whether every word is quoted, or just those that need it."""
    rows = [_raw_cells(line, separator) for line in lines]
    if all(any(unquoted(cell) != cell for cell in row) for row in rows[len(rows) > 2 :]):
        return True
    special = r'[",]' if separator == WHOLE else '"'
    return all(
        re.search(r'[",;\s]', cell[1:-1]) if re.fullmatch(QUOTED, cell) else not re.search(special, cell)
        for row in rows
        for cell in row
    )


def _is_vocabulary(lines: Sequence[str]) -> bool:
    """As `w2v vocab` writes it: any word, a tab and a falling count."""
    counts = [int(line.split("\t")[1]) for line in lines if re.fullmatch(r"[^\t]+\t[0-9]{1,19}", line)]
    return len(counts) == len(lines) and counts == sorted(counts, reverse=True)


def _best_separator(lines: Sequence[str], fit: Fit) -> str:
    fits = {mark: fit(mark, [split_row(line, mark) for line in lines]) for mark in (*_SEPARATORS, WHOLE)}
    # In a regular table, an empty or faulty cell must not let another way of splitting win.
    for mark in "\t;":
        marks = [line.count(mark) for line in lines if mark in line]
        if fits[mark] >= 1 and len(set(marks)) == 1 and len(marks) > max(0.8 * len(lines), len(lines) - _MAX_TITLES):
            return mark
    return max(fits, key=fits.__getitem__)


def _is_header(row: Row, below: Sequence[Row], numeric: Sequence[int]) -> bool:
    """Whether names, and not faulty values, stand over the numbers. With no numbers, the names must be usual ones."""
    cells, following = row.cells, below[0].cells
    names = list(filter(None, cells))
    if names == list(map(str, range(len(names)))) and len(cells) > 1:  # pandas numbers columns that have no names
        return not cells[0] or not all(map(looks_numeric, following[:2])) and len(cells) > 2
    if len(cells) == 1:  # over R's row names
        return [other.cell(0) for other in below[:3]] in (["0", "1", "2"], ["1", "2", "3"]) and (
            len(following) == 2 and not looks_numeric(following[1])
        )
    spilt = len(cells) > len(following) and cells[0].startswith('"')
    if len(names) < 2 and cells[0] or looks_numeric(cells[0]) or spilt:
        return False
    over = [row.cell(column) for column in numeric if column]
    if not over:
        numbered = len(below) > 1 and all(looks_numeric(other.cell(0)) for other in below)
        return (
            numbered or not cells[0] and 0 in numeric or any(len(n) > 1 and WORD_NAME.fullmatch(n) for n in names[:2])
        )
    if any(map(looks_numeric, over)):  # raters may be numbered
        first = next(filter(None, numeric))
        unlike = len(below) > 2 and 0 not in numeric and all(looks_numeric(other.cell(first)) for other in below)
        return _is_name(over[0]) and (unlike or any(map(NUMBER_NAME.fullmatch, over)))
    shifted = len(following) == len(cells) + 1 and following[0].isdecimal()
    return _is_name(cells[-1] if shifted else over[0]) and not _NO_VALUE & set(map(str.lower, over))


def _is_name(cell: str) -> bool:
    return (
        cell[:1].isalpha()
        and cell.lower() not in _NO_VALUE
        and (not any(map(is_number, cell.split())) or any(p.fullmatch(cell) for p in (WORD_NAME, NUMBER_NAME)))
    )


def filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _ends_in_score(line: str) -> bool:
    return bool(re.search(r"[\s,;]-?\d*[.,]\d+$", line))


def with_cells(*widths: int) -> Fit:
    """For rows of words alone, such as questions or `node label`. Earlier widths are preferred."""

    def fit(separator: str, rows: list[list[str]]) -> float:
        sizes = collections.Counter(map(filled, rows))
        return max(sizes[width] / (len(rows) + 1) * 0.9**rank for rank, width in enumerate(widths))

    return fit


def with_number(words: int) -> Fit:
    """For rows of `words` words and a number."""

    def fit(separator: str, rows: list[list[str]]) -> float:
        rows = [cells for cells in rows if filled(cells) > words]
        return max(numbers_by_column(rows).values(), default=0)

    return fit


def without_comments(lines: Iterable[Line]) -> Iterator[Line]:
    return ((number, line) for number, line in lines if not line.startswith(("#", '"# ')))
