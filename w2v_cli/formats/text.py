"""Vectors as text: word2vec's (a `rows dim` header), GloVe's (none) and TensorBoard's projector pair."""

import contextlib
import itertools
import logging
import warnings
from collections.abc import Iterator, Sequence
from typing import BinaryIO

import numpy as np
import orjson

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.sources import Source, line_batches

log = logging.getLogger(__name__)
_VALUES_AT_ONCE = 1 << 18


def number_rows(matrix: np.ndarray, separator: bytes) -> Iterator[bytes]:
    """Each row as the shortest decimals that read back as the same float32."""
    step = max(1, _VALUES_AT_ONCE // matrix.shape[1])
    for start in range(0, len(matrix), step):
        block = orjson.dumps(np.ascontiguousarray(matrix[start : start + step]), option=orjson.OPT_SERIALIZE_NUMPY)
        yield from block[2:-2].replace(b",", separator).split(b"]" + separator + b"[")


def write_rows(stream: BinaryIO, words: Sequence[str], matrix: np.ndarray) -> None:
    rows = (b"%s %s\n" % (word.encode(), row) for word, row in zip(words, number_rows(matrix, b" "), strict=True))
    while block := b"".join(itertools.islice(rows, 1024)):
        stream.write(block)


def fields(line: str) -> list[str]:
    """Only spaces and tabs separate: a word may be, or hold, any other kind of space."""
    return list(filter(None, line.replace("\t", " ").split(" ")))


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return text.isascii() and "_" not in text


def values_in(line: str) -> int:
    """How many numbers end the row, its first field aside."""
    return len(list(itertools.takewhile(is_number, fields(line)[:0:-1])))


def read_rows(source: Source, encoding: str, dim: int, header: bool, limit: int | None) -> tuple[list[str], bytearray]:
    """The words, and their values as float32 bytes."""
    text, words, values, number, ending = source.text(encoding, "replace"), list[str](), bytearray(), 0, ""
    spaced_words = not header  # some published GloVe files have them

    def blocks() -> Iterator[str]:
        nonlocal ending
        while block := text.read(1 << 21):
            ending = block[-1]
            yield block

    for lines in line_batches(source.name, blocks()):
        rows = [(number + i, row) for i, line in enumerate(lines, 1) if (row := line.replace("\t", " ").strip(" "))]
        number += len(lines)
        if header and rows:
            rows, header = rows[1:], False
        if rows := rows[: None if limit is None else limit - len(words)]:
            some, matrix = _parse(source.name, rows, dim, spaced_words)
            words += some
            values += matrix.data
        if len(words) == limit:
            return words, values
    if not ending.isspace():
        log.warning(f"{source.name} does not end with a newline; if it was truncated, its last value is cut short")
    return words, values


def _parse(name: str, rows: list[tuple[int, str]], dim: int, spaced_words: bool) -> tuple[Sequence[str], np.ndarray]:
    words, _, numbers = zip(*(row.partition(" ") for _, row in rows), strict=True)
    with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
        matrix = np.loadtxt(numbers, np.float32, comments=None, ndmin=2)
        if matrix.shape == (len(rows), dim) and np.isfinite(matrix).all():
            return words, matrix
    parsed = [_parse_one(f"{name}, line {number}", row, dim, spaced_words) for number, row in rows]
    return [word for word, _ in parsed], np.array([vector for _, vector in parsed])


def _parse_one(place: str, row: str, dim: int, spaced_words: bool) -> tuple[str, np.ndarray]:
    """The slow way, for a row that is faulty or whose word holds spaces."""
    parts, found = fields(row), values_in(row)
    if found < dim == len(parts) - 1:
        raise W2VError(f"{place}: {excerpt(parts[-1 - found])} is not a number; correct or remove that row")
    if found != dim or (len(parts) > dim + 1 and (not spaced_words or any(map(is_number, parts[1:-dim])))):
        raise W2VError(
            f"{place}: the row of {excerpt(parts[0])} has {len(parts) - 1} values, not {dim}, so it is ragged or the "
            "file is truncated; correct the row, or fetch the file again"
        )
    with np.errstate(over="ignore"):
        vector = np.array(parts[-dim:], np.float64).astype(np.float32)
    if not np.isfinite(vector).all():
        raise W2VError(f"{place}: the vector of {excerpt(parts[0])} holds NaN or infinity; correct or remove that row")
    return " ".join(parts[:-dim]), vector
