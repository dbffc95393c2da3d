"""Reading rows of vectors from text: word2vec's and GloVe's formats, CSV, and the JSON Lines of `w2v embed`.

A word may be any token of a corpus. So, unlike in other tables, a `#` and a no-break space are ordinary characters, as
is a quote between spaces or tabs unless the file has column names.
"""

import contextlib
import csv
import itertools
import json
import re
import statistics
import warnings
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.sources import line_batches
from w2v_cli.formats.origins import require_origin
from w2v_cli.tabular.numerals import is_number
from w2v_cli.tabular.writing import unescaped

SIZE_LINE = re.compile(r"[\s\ufeff]*([0-9]{1,18})[\s,;]+([1-9][0-9]{0,17})[\s,;]*")
_SAMPLE = 20  # This many lines settle the layout.
_PRINTED_LIST = re.compile(r'(.*?)[\s,;]*(?<![^\s,;])"?[\[{]([^\[\]{}]*)[\]}]"?[\s,;]*')
_ENDS_IN_VALUE = re.compile(r"(.*[\s:|=,;])?[-+]?\d*[.,]\d+([eE][-+]?\d+)?")


class TextRows:
    """The rows of a text file, each a word and then its values. Its first lines settle the layout of all.

    If `dim` is given, the rows are queries: they need no words, and none waits for a later one to arrive.
    """

    def __init__(self, name: str, blocks: Iterable[str], dim: int = 0, origin: str = "") -> None:
        self.name = name
        self.dim = dim
        self.origin = origin  # The checksum of the model that embedded the rows, if it is known.
        self.promised: int | None = None  # The number of rows, if a first line of `rows dim` gives it.
        self.header = ""
        self._are_queries = dim > 0
        self._has_index = self._has_float_ids = False
        self._batches = _numbered_lines(name, blocks)
        self._start: list[tuple[int, str]] = []
        while len(self._start) < (1 if dim else _SAMPLE) and (lines := next(self._batches, None)):
            self._start += lines
        if self._start:
            self._start[0] = self._start[0][0], self._start[0][1].lstrip("\ufeff")
            if re.fullmatch("sep=[,;]", self._start[0][1]) and len(self._start) > 1:  # Excel's hint.
                del self._start[0]
            self._settle([line for _, line in self._start[:_SAMPLE]])

    def read(self, limit: int | None = None) -> Iterator[tuple[list[str], np.ndarray]]:
        """Yield the words and the vectors of the first `limit` rows, a batch at a time."""
        for lines in filter(None, itertools.chain([self._start], self._batches)):
            words, matrix = self._parse(lines[:limit])
            if self.promised is None:  # With no count of rows, a byte order mark is where two files were joined.
                words = [word.lstrip("\ufeff") for word in words]
            if self._has_float_ids:
                words = [word.removesuffix(".0") for word in words]
            yield list(map(unescaped, words)) if self.is_exported else words, matrix
            if limit and not (limit := limit - len(words)):
                return

    def _settle(self, lines: list[str]) -> None:
        """Find the delimiter, any first line that is not a row, and what the rows hold."""
        self._is_json = lines[0].startswith('{"') and lines[0].rstrip().endswith("}")
        self.is_exported = bool(re.fullmatch(r"word(,dim_\d+)+", lines[0]))  # As w2v writes CSV, with exact names.
        self._delimiter = "," if self.is_exported else _delimiter_of(lines)
        if any(re.search(r'[\t,;"]\[ *-?\d+\.\d*[-+e\d]* [^\]]*$', line) for line in lines[:2]):
            raise W2VError(
                f"{self.name} has brackets that run over several lines, as NumPy prints an array; save the column as "
                "lists, with .tolist(), or as Parquet"
            )
        size = SIZE_LINE.fullmatch(lines[0])
        if size and (not self._are_queries or int(size[2]) == self.dim != 2):
            self.promised, self.dim = int(size[1]), int(size[2])
            self._delimiter = next((mark for mark in ";," if mark in lines[0]), " ")
            del self._start[0]
            return
        if not self._is_json and _is_header(lines, self.dim):
            self.header = self._start.pop(0)[1]
        if self.is_exported and not self._are_queries:
            self.dim = self.header.count(",")
        elif not self._are_queries:
            self._settle_columns(lines)

    def _settle_columns(self, lines: list[str]) -> None:
        table = [self._cells(*line) for line in self._start[:_SAMPLE]] or [[""]]
        self._has_index = _has_index(table, self.header)
        table = [row[self._has_index :] for row in table]
        self.dim = statistics.mode(len(list(itertools.takewhile(_is_value, row[:0:-1]))) for row in table)
        is_prose = len(table[0]) > self.dim + 1 and not any("." in row[-1] for row in table)
        if not self.dim or is_prose or (self.header and _is_header(lines[1:])):
            raise W2VError(
                f"{self.name} is not a model or a vector file: it starts with {excerpt(lines[0])}; make one with "
                "`w2v train`, or remove any title, and put the words in the first column and only values in the rest"
            )
        self._has_float_ids = bool(self.header) and all(re.fullmatch(r"\d+\.0", row[0]) for row in table)
        if all(_ENDS_IN_VALUE.fullmatch(row[0]) for row in table) and not (self._has_float_ids or self._is_json):
            raise W2VError(
                f"{self.name} has values but no words, or a value joined to each word, as in {excerpt(table[0][0])}; "
                "start each row with its word, and use one separator throughout"
            )

    def _cells(self, number: int, line: str) -> list[str]:
        if self._is_json:
            try:
                record = json.loads(line)
                word = str(record.get("id", "") if self._are_queries else record["id"]).replace("\n", " ")
                values = list(map(str, record["vector"]))
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
                raise W2VError(f"{self.name}, line {number}: this is not an object with an id and a vector") from None
            require_origin(record.get("origin", ""), self.origin, f"{self.name}, line {number}: this vector")
            self.origin = self.origin or ("" if self._are_queries else str(record.get("origin", "")))
            return [word, *values]
        return _split(line, _delimiter_of([line]) if self._are_queries else self._delimiter, bool(self.header))

    def _parse(self, lines: Sequence[tuple[int, str]]) -> tuple[list[str], np.ndarray]:
        mark = self._delimiter.strip()
        has_quotes = (mark or self.header) and any('"' in line for _, line in lines)
        if not (has_quotes or self._has_index or self._are_queries):
            # Nearly every large file is read here, without splitting its rows into cells.
            parts = (line.partition(mark or ("\t" if "\t" in line else " ")) for _, line in lines)
            words, _, rests = zip(*parts, strict=True)
            if (matrix := _matrix(rests, self.dim, mark)) is not None:
                return [word.strip(" ") for word in words], matrix
        words, rests = zip(*itertools.starmap(self._word_and_values, lines), strict=True)
        if (matrix := _matrix(rests, self.dim)) is not None:
            return list(words), matrix
        number, line = next(line for line, rest in zip(lines, rests, strict=True) if _matrix([rest], self.dim) is None)
        cell = next((cell for cell in self._cells(number, line)[-self.dim :] if not _is_value(cell)), None)
        fault = f"{excerpt(line, 30)} holds NaN or infinity" if cell is None else f"{excerpt(cell)} is not a number"
        raise W2VError(f"{self.name}, line {number}: {fault}; correct or remove that row")

    def _word_and_values(self, number: int, line: str) -> tuple[str, str]:
        """Split any row, even one whose word is empty or holds spaces, or explain what is wrong with it."""
        cells = self._cells(number, line)[self._has_index :]
        parts, values = cells[: -self.dim], " ".join(cells[-self.dim :]).replace(",", ".")
        if self._are_queries:
            fits = len(parts) < 2 and not any("." in part and is_number(part) for part in parts)
        elif len(parts) > 1 and self._delimiter == " " and "\t" not in line and not self._is_json:
            # The 11 of `Apollo 11 0.5 0.25` is part of the name. Any other number may be one value too many.
            fits = all(not _is_value(part) or (part.isdecimal() and "." in values) for part in parts[1:])
        else:
            fits = len(parts) == 1 or (not parts and line.startswith(" "))
        if len(cells) < self.dim or not fits:
            fix = "correct or remove it; a word that holds the separator needs double quotes in CSV, or a tab after it"
            raise W2VError(
                f"{self.name}, line {number}: {excerpt(line, 30)} is not a row of {self.dim} values; "
                + ("make it with the same model" if self._are_queries else fix)
            )
        word = " ".join(parts)
        return word if line.startswith('"') else word.strip(" "), values


def _numbered_lines(name: str, blocks: Iterable[str]) -> Iterator[list[tuple[int, str]]]:
    """Yield batches of the lines that are not blank."""
    count = 0
    for lines in line_batches(name, blocks, keep_marks=True):
        if filled := [(number, line) for number, line in enumerate(lines, count + 1) if line.strip(" \t,;\ufeff")]:
            yield filled
        count += len(lines)


def _delimiter_of(lines: Sequence[str]) -> str:
    """Return a semicolon or a comma if at least half of the lines then end in values, and otherwise a space."""
    for delimiter in ";,":
        rows = (_split(line, delimiter, True) for line in lines if delimiter in re.sub(r"\[.*]|{.*}", "", line))
        if 2 * sum(len(row) > 1 and all(map(_is_value, row[1:][-2:])) for row in rows) >= len(lines):
            return delimiter
    return " "


def _split(line: str, delimiter: str, has_quotes: bool) -> list[str]:
    """Split a row into cells. A space as the delimiter stands for tabs too, and for a run of spaces."""
    line = line.rstrip(delimiter + " \t")
    if line.rstrip('"').endswith(("]", "}")) and (listed := _PRINTED_LIST.fullmatch(line)):
        values = re.sub(r"np\.float\d+\(|[),]", " ", listed[2]).split()
        return (_split(listed[1], delimiter, has_quotes) if listed[1] else []) + values
    if delimiter == " " and "\t" in line:
        delimiter = "\t"
    if delimiter in ";," or (has_quotes and '"' in line):
        with contextlib.suppress(csv.Error):
            return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    cells = line.split(delimiter)
    return [cells[0], *cells[1].split()] if delimiter == "\t" and len(cells) == 2 else list(filter(None, cells)) or [""]


def _is_value(cell: str) -> bool:
    return is_number(cell.replace(",", "."))


def _is_header(lines: Sequence[str], width: int = 0) -> bool:
    """Whether the first line names at least `width` columns, with words or with numbers that count up."""
    names = re.split(r"[\s,;]+", lines[0].replace('"', "").rstrip(" \t,;"))
    numbers = list(filter(is_number, names))
    if not numbers:
        return len(names) >= width and not re.search(r"\d\.\d|[\[{]\d", lines[0])
    start = int(float(numbers[0]) != 0)
    counts_up = list(map(float, numbers)) == list(range(start, start + len(numbers)))
    # A small example may start with a row such as `a 1 2 3`.
    is_long = len(numbers) >= (8 if start else 3) and "." not in numbers[0] and "." in "".join(lines[1:])
    return counts_up and len(numbers) >= width and (is_long or names[0].lower() in ("", "word", "id"))


def _has_index(table: Sequence[Sequence[str]], header: str) -> bool:
    """Whether row numbers or empty cells come before the words. Under no name, the numbers may have gaps."""
    if not all(len(row) > 2 and (row[0].isdecimal() or not row[0]) for row in table):
        return False
    is_unnamed = header.removeprefix('""').startswith((",", ";", "\t", " "))
    if 2 * sum(_is_value(row[1]) for row in table) > len(table):  # These are values, or else whole ids.
        return is_unnamed and all(row[1].isdecimal() for row in table) and not all(row[-1].isdecimal() for row in table)
    counts_up = all(row[0] in ("", str(number), str(number + 1)) for number, row in enumerate(table))
    return is_unnamed or (counts_up and (bool(header) or len(table) > 1))


def _matrix(rows: Sequence[str], dim: int, delimiter: str = "") -> np.ndarray | None:
    """Return the rows as a matrix, or None unless each is exactly `dim` finite numbers."""
    with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
        matrix = np.loadtxt(rows, np.float32, comments=None, delimiter=delimiter or None, ndmin=2)
        if matrix.shape == (len(rows), dim) and np.isfinite(matrix).all():
            return matrix
    return None
