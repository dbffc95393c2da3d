"""Vectors as text: word2vec's (a `rows dim` header), GloVe's (none), tables and TensorBoard's projector pair."""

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
from w2v_cli.formats.layout import BLANK, Layout
from w2v_cli.tabular import cells
from w2v_cli.tabular.cells import is_number as is_number
from w2v_cli.tabular.cells import values_in as values_in

log = logging.getLogger(__name__)
_VALUES_AT_ONCE = 1 << 18
_SET_OFF = {
    False: "correct the row or, if its word holds spaces and numbers, put a tab after the word",
    True: "correct the row or, if its word holds the separator, put the word in double quotes",
}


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


def read_rows(source: Source, encoding: str, layout: Layout, limit: int | None) -> tuple[list[str], bytearray]:
    """The words, and their values as float32 bytes."""
    text, words, values, number, ending = source.text(encoding, "replace"), list[str](), bytearray(), 0, ""
    headed = layout.promised is not None
    skip, doubtful = headed + len(layout.above), list[str]()

    def blocks() -> Iterator[str]:
        nonlocal ending
        while block := text.read(1 << 21):
            ending = block[-1]
            yield block

    # Under a header, a byte order mark is part of a word. With none, it may be where two files were joined.
    for lines in line_batches(source.name, blocks(), keep_marks=headed):
        rows = [(number + i, line) for i, line in enumerate(lines, 1) if line.strip(BLANK)]
        number += len(lines)
        rows, skip = rows[skip:], max(0, skip - len(rows))
        if rows := rows[: None if limit is None else limit - len(words)]:
            some, matrix = _parse(source.name, rows, layout, doubtful)
            words += some
            values += matrix.data
        if len(words) == limit:
            break
    else:
        if not ending.isspace():
            log.warning(f"{source.name} does not end with a newline; if it was truncated, its last value is cut short")
    if doubtful:
        log.warning(
            f"{source.name}: {len(doubtful):,} of the words, such as {excerpt(doubtful[0])}, end in a space and a "
            "number; if that is a value, their rows are ragged"
        )
    return words, values


def _parse(
    name: str, rows: list[tuple[int, str]], layout: Layout, doubtful: list[str]
) -> tuple[Sequence[str], np.ndarray]:
    """Words whose last part could be a value are added to `doubtful`."""
    if layout.split is cells.spaced and not layout.numbered:
        words, _, numbers = zip(*(row.replace("\t", " ").strip(" ").partition(" ") for _, row in rows), strict=True)
        if (matrix := _matrix(numbers, layout.dim)) is not None:
            return [_unquoted(word, layout) for word in words], matrix
    places = [f"{name}, line {number}" for number, _ in rows]
    words, values = zip(*(_divide(at, row, layout) for at, (_, row) in zip(places, rows, strict=True)), strict=True)
    if (matrix := _matrix(list(map(" ".join, values)), layout.dim)) is None:
        matrix = np.array(list(map(_vector, places, words, values)))
    if layout.split not in cells.DELIMITED:
        doubtful += [word for word, (_, row) in zip(words, rows, strict=True) if values_in(word) and "\t" not in row]
    return words, matrix


def _matrix(rows: Sequence[str], dim: int) -> np.ndarray | None:
    """None unless each row is just `dim` finite numbers."""
    with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
        matrix = np.loadtxt(rows, np.float32, comments=None, ndmin=2)
        if matrix.shape == (len(rows), dim) and np.isfinite(matrix).all():
            return matrix
    return None


def _divide(place: str, row: str, layout: Layout) -> tuple[str, list[str]]:
    """The slow way to a row's word and values, for a table, a word that is empty or holds spaces, or a fault."""
    assert layout.split
    parts, dim, exact = layout.split(row)[layout.numbered :], layout.dim, layout.split in cells.DELIMITED
    if len(parts) == dim and row[0] in " \t" and not exact and is_number(parts[0]):
        return "", parts
    word, values = " ".join(parts[:-dim]), parts[-dim:]
    if len(parts) > dim + 1 and not exact:
        # Nothing but their looks tells a word's later parts from values, unless a tab or quotes set the word off.
        exact_word = "\t" in row and cells.fields(row.partition("\t")[0]) == parts[:-dim]
        extra = () if exact_word or _unquoted(word, layout) != word else parts[1:-dim]
        ragged = any(cells.looks_like_a_value(part, values) for part in extra)
    else:
        ragged = len(parts) != dim + 1
    if ragged and exact and (faulty := [part for part in parts[1:] if not is_number(part)]):
        raise W2VError(f"{place}: {excerpt(faulty[0])} is not a number; {_SET_OFF[exact]}")
    if ragged:
        fix = "correct the row, or fetch the file again" if len(parts) <= dim else _SET_OFF[exact]
        raise W2VError(
            f"{place}: the row of {excerpt(''.join(parts[:1]))} has {max(0, len(parts) - 1)} values, not {dim}, so it "
            f"is ragged or the file is truncated; {fix}"
        )
    return word if exact else _unquoted(word, layout), values


def _unquoted(word: str, layout: Layout) -> str:
    """Tables with column names quote their words. In other files a quote is a letter."""
    return word[1:-1].replace('""', '"') if layout.above and len(word) > 1 and word[0] == word[-1] == '"' else word


def _vector(place: str, word: str, values: Sequence[str]) -> np.ndarray:
    if faulty := [value for value in values if not is_number(value)]:
        raise W2VError(f"{place}: {excerpt(faulty[-1])} is not a number; correct or remove that row")
    with np.errstate(over="ignore"):
        vector = np.array(list(map(float, values))).astype(np.float32)
    if not np.isfinite(vector).all():
        raise W2VError(f"{place}: the vector of {excerpt(word)} holds NaN or infinity; correct or remove that row")
    return vector
