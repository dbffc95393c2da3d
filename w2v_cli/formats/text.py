"""Vectors as text: word2vec's format, which opens with `rows dim`, GloVe's, which does not, and tables."""

import contextlib
import itertools
import logging
import warnings
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import BinaryIO

import numpy as np
import orjson

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.sources import Source, line_batches
from w2v_cli.formats.layout import BLANK, Layout
from w2v_cli.formats.vector_rows import DELIMITED, at_spaces, count_values, fields, looks_like_a_value
from w2v_cli.tabular.numerals import is_number

log = logging.getLogger(__name__)
_ROWS_AT_ONCE = 1024


def number_rows(matrix: np.ndarray, separator: bytes) -> list[bytes]:
    """Return each row's values as the shortest decimals that read back exactly. orjson is far quicker than `repr`."""
    nested = orjson.dumps(np.ascontiguousarray(matrix, np.float32), option=orjson.OPT_SERIALIZE_NUMPY)
    return [row.replace(b",", separator) for row in nested[2:-2].split(b"],[") if row]


def write_rows(stream: BinaryIO, words: Sequence[str], matrix: np.ndarray, separator: bytes = b" ") -> None:
    """Write each word and its values on a line, in the shortest decimals that read back exactly."""
    values = number_rows(matrix, separator)
    rows = (b"%s%s%s\n" % (word.encode(), separator, row) for word, row in zip(words, values, strict=True))
    while block := b"".join(itertools.islice(rows, _ROWS_AT_ONCE)):
        stream.write(block)


def read_rows(source: Source, encoding: str, layout: Layout, limit: int | None) -> tuple[list[str], bytearray]:
    """Return the words of the first `limit` rows, and their values as the bytes of float32 numbers."""
    text = source.text(encoding, "replace")
    last_character = ""

    def blocks() -> Iterator[str]:
        nonlocal last_character
        while block := text.read(1 << 21):
            last_character = block[-1]
            yield block

    parser = _RowParser(source.name, layout)
    words: list[str] = []
    values = bytearray()
    has_size_line = layout.promised is not None
    to_skip = len(layout.above) + (1 if has_size_line else 0)
    lines_read = 0
    # Below a size line, a byte order mark is part of a word. Otherwise it may be where two files were joined.
    for lines in line_batches(source.name, blocks(), keep_marks=has_size_line):
        filled = [(number, line) for number, line in enumerate(lines, lines_read + 1) if line.strip(BLANK)]
        lines_read += len(lines)
        rows = filled[to_skip:][: None if limit is None else limit - len(words)]
        to_skip = max(0, to_skip - len(filled))
        if rows:
            new_words, matrix = parser.parse(rows)
            words += new_words
            values += matrix.data
        if len(words) == limit:
            break
    else:
        if not last_character.isspace():
            log.warning(f"{source.name} does not end with a newline; if it was truncated, its last value is cut short")
    if parser.doubtful:
        log.warning(
            f"{source.name}: {len(parser.doubtful):,} of the words, such as {excerpt(parser.doubtful[0])}, end in a "
            "space and a number; if that is a value, their rows are ragged"
        )
    return list(map(_as_integer, words)) if layout.float_ids else words, values


def _as_integer(word: str) -> str:
    """Return an id such as 7.0 or 7.000e+00 as 7, and any other word as it is."""
    number = word.replace(",", ".")
    return str(int(Decimal(number))) if is_number(number) and float(number).is_integer() else word


class _RowParser:
    """Turns numbered lines into words and vectors."""

    def __init__(self, name: str, layout: Layout) -> None:
        self._name = name
        self._layout = layout
        self._is_delimited = layout.split in DELIMITED
        self.doubtful: list[str] = []  # The last part of each of these words could be a value.

    def parse(self, rows: list[tuple[int, str]]) -> tuple[Sequence[str], np.ndarray]:
        layout = self._layout
        if layout.split is at_spaces and not layout.has_index:  # Try the quick way, which suits nearly every file.
            words, _, texts = zip(*(line.replace("\t", " ").strip(" ").partition(" ") for _, line in rows), strict=True)
            matrix = _matrix(texts, layout.dim)
            if matrix is not None:
                return list(map(self._unquoted, words)), matrix
        places = [f"{self._name}, line {number}" for number, _ in rows]
        lines = [line for _, line in rows]
        words, values = zip(*map(self._word_and_values, places, lines), strict=True)
        matrix = _matrix(list(map(" ".join, values)), layout.dim)
        if matrix is None:
            matrix = np.array(list(map(_vector, places, words, values)))
        if not self._is_delimited:
            for word, line in zip(words, lines, strict=True):
                if count_values(fields(word)) and "\t" not in line:
                    self.doubtful.append(word)
        return words, matrix

    def _word_and_values(self, place: str, line: str) -> tuple[str, list[str]]:
        """Split any row, even one whose word is empty or holds spaces, or explain what is wrong with it."""
        layout = self._layout
        assert layout.split
        dim = layout.dim
        cells = layout.split(line)[1:] if layout.has_index else layout.split(line)
        word = " ".join(cells[:-dim])
        if self._is_delimited:
            if len(cells) != dim + 1:
                raise self._ragged(place, cells)
            return word, cells[1:]
        if len(cells) == dim and line[0] in " \t" and is_number(cells[0]):
            return "", cells
        if len(cells) <= dim:
            raise self._ragged(place, cells)
        # Only their looks tell a word's later parts from values, unless a tab or quotes set the word off.
        is_set_off = ("\t" in line and fields(line.partition("\t")[0]) == cells[:-dim]) or self._unquoted(word) != word
        if not is_set_off and any(looks_like_a_value(part, cells[-dim:]) for part in cells[1:-dim]):
            raise self._ragged(place, cells)
        return self._unquoted(word), cells[-dim:]

    def _ragged(self, place: str, cells: Sequence[str]) -> W2VError:
        dim = self._layout.dim
        fix = "correct the row or, if its word holds spaces and numbers, put a tab after the word"
        if self._is_delimited:
            fix = "correct the row or, if its word holds the separator, put the word in double quotes"
            faulty = [cell for cell in cells[1:] if not is_number(cell)]
            if faulty:
                return W2VError(f"{place}: {excerpt(faulty[0])} is not a number; {fix}")
        if len(cells) <= dim:
            fix = "correct the row, or fetch the file again"
        return W2VError(
            f"{place}: the row of {excerpt(''.join(cells[:1]))} has {max(0, len(cells) - 1)} values, not {dim}, so it "
            f"is ragged or the file is truncated; {fix}"
        )

    def _unquoted(self, word: str) -> str:
        """Remove the quotes that a table with column names has around its words. In other files a quote is a letter."""
        is_quoted = self._layout.above and len(word) > 1 and word[0] == word[-1] == '"'
        return word[1:-1].replace('""', '"') if is_quoted else word


def _matrix(rows: Sequence[str], dim: int) -> np.ndarray | None:
    """Return the rows as a matrix, or None unless each is exactly `dim` finite numbers."""
    with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
        matrix = np.loadtxt(rows, np.float32, comments=None, ndmin=2)
        if matrix.shape == (len(rows), dim) and np.isfinite(matrix).all():
            return matrix
    return None


def _vector(place: str, word: str, values: Sequence[str]) -> np.ndarray:
    faulty = [value for value in values if not is_number(value)]
    if faulty:
        raise W2VError(f"{place}: {excerpt(faulty[-1])} is not a number; correct or remove that row")
    with np.errstate(over="ignore"):
        vector = np.array(list(map(float, values))).astype(np.float32)
    if not np.isfinite(vector).all():
        raise W2VError(f"{place}: the vector of {excerpt(word)} holds NaN or infinity; correct or remove that row")
    return vector
