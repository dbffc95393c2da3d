"""Raw vectors to ask with, as `w2v embed` writes them: rows of numbers, JSON Lines or a NumPy array."""

import io
import itertools
import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.sources import Source, line_batches
from w2v_cli.model.matrix import tile_slices
from w2v_cli.tabular.cells import is_number

# Batches of names and rows. A row's name is its word, or else its number.
Probes = Iterator[tuple[list[str], np.ndarray]]


def read_probes(source: Source, dim: int, encoding: str, errors: str) -> Probes:
    count = 0
    for names, rows in (
        _array(source, dim) if source.head.startswith(b"\x93NUMPY") else _text(source, dim, encoding, errors)
    ):
        with np.errstate(over="ignore"):
            rows = rows.astype(np.float32)
        if not (finite := np.isfinite(rows).all(axis=1)).all():
            raise W2VError(
                f"{source.name}, row {count + int(finite.argmin()) + 1}: NaN or infinity; correct or remove it"
            )
        yield [name or str(number) for number, name in enumerate(names, count + 1)], rows
        count += len(rows)


def _array(source: Source, dim: int) -> Probes:
    data = io.BytesIO(source.stream.read())
    try:
        array = np.atleast_2d(np.load(data))
    except Exception as error:  # NumPy's parser has many
        raise W2VError(f"{source.name} is not a whole NumPy array of numbers ({error}); write it again") from None
    if array.dtype.kind not in "fiu" or array.shape[1:] != (dim,):
        raise W2VError(
            f"{source.name} holds {array.dtype} of shape {array.shape}; give rows of {dim} numbers, as the model has"
        )
    return (([""] * len(array[part]), array[part]) for part in tile_slices(len(array), dim))


def _text(source: Source, dim: int, encoding: str, errors: str) -> Probes:
    numbers, started = itertools.count(1), False
    for lines in line_batches(source.name, source.arrivals(encoding, errors)):
        names, rows = [], []
        for line, number in zip(lines, numbers, strict=False):
            if not (cells := _cells(line.strip())):
                continue
            heads, started = not started and _is_header(cells, dim), True
            if heads:
                continue
            if (
                len(cells) not in (dim, dim + 1)
                or not all(map(is_number, cells[-dim:]))
                or (len(cells) > dim and "." in cells[0] and is_number(cells[0]))
            ):
                raise W2VError(
                    f"{source.name}, line {number}: {excerpt(line)} is not {dim} numbers, as the model's vectors are; "
                    "make them with the same model"
                )
            names.append(cells[0] * (len(cells) > dim))
            rows.append(list(map(float, cells[-dim:])))
        if rows:
            yield names, np.array(rows)


def _cells(line: str) -> list[str]:
    if line.startswith("{"):
        try:
            values: Any = json.loads(line)["vector"]
            return list(map(str, values))
        except (ValueError, KeyError, TypeError, RecursionError):
            return [line]
    comma = "." if ";" in line or "\t" in line else " "
    return line.strip("[],").replace('"', "").replace(",", comma).replace(";", " ").split()


def _is_header(cells: list[str], dim: int) -> bool:
    """word2vec's, or the names of columns."""
    if len(cells) == 2 != dim and cells[0].isdecimal() and cells[1] == str(dim):
        return True
    return len(cells) >= dim > 2 and (cells[-dim:] == list(map(str, range(dim))) or not any(map(is_number, cells)))
