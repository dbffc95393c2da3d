"""Raw vectors to ask with, as `w2v embed` writes them: rows of numbers, JSON Lines or a NumPy array."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib import format as npy

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.sources import Source, line_batches
from w2v_cli.formats.cells import is_number
from w2v_cli.model.rows import tile_slices

Probes = Iterator[
    tuple[list[str], np.ndarray]
]  # batches of names and rows. A row's name is its word, or else its number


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
    try:
        header = npy.read_array_header_1_0 if npy.read_magic(source.stream) == (1, 0) else npy.read_array_header_2_0
        shape, by_column, dtype = header(source.stream)
    except Exception as error:  # NumPy's parser has many
        raise W2VError(f"{source.name} is a damaged NumPy array ({error}); write it again") from None
    if dtype.kind not in "fiu" or len(shape) not in (1, 2) or shape[-1] != dim or by_column:
        raise W2VError(
            f"{source.name} holds {dtype} of shape {shape}; give rows of {dim} numbers, as the model has, in C order"
        )
    for part in tile_slices(shape[0] if len(shape) == 2 else 1, dim):
        size = part.stop - part.start
        if len(data := source.stream.read(size * dim * dtype.itemsize)) < size * dim * dtype.itemsize:
            raise W2VError(f"{source.name} is cut off; write it again")
        yield [""] * size, np.frombuffer(data, dtype).reshape(size, dim)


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
                    f"{source.name}, line {number}: {excerpt(line)} is not {dim} numbers, as the model's vectors are; check the model"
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
    return line.strip("[],").replace(",", " ").split()


def _is_header(cells: list[str], dim: int) -> bool:
    """word2vec's, or the names of columns."""
    if len(cells) == 2 != dim and cells[0].isdecimal() and cells[1] == str(dim):
        return True
    return len(cells) >= dim > 2 and (cells[-dim:] == list(map(str, range(dim))) or not any(map(is_number, cells)))
