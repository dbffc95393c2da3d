"""Reading query vectors, as `w2v embed` writes them: rows of numbers, JSON Lines or a NumPy array."""

import json
import re
from collections.abc import Iterator

import numpy as np

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.sources import Source, line_batches
from w2v_cli.formats.npy import MAGIC, read_array
from w2v_cli.formats.origins import require_origin
from w2v_cli.formats.vector_rows import SPLITTERS
from w2v_cli.model.matrix import tile_slices
from w2v_cli.tabular.numerals import is_number
from w2v_cli.tabular.writing import unescaped

Batches = Iterator[tuple[list[str], np.ndarray]]  # Each batch has the names of some vectors, and their rows.


def read_query_vectors(source: Source, dim: int, encoding: str, errors: str, origin: str = "") -> Batches:
    """Yield the vectors as they arrive, and refuse any that names an origin other than `origin`.

    One without a name of its own is named by its number, from 1.
    """
    is_array = source.head.startswith(MAGIC)
    batches = _from_array(source, dim) if is_array else _from_text(source, dim, encoding, errors, origin)
    count = 0
    for names, rows in batches:
        with np.errstate(over="ignore"):
            rows = rows.astype(np.float32)
        finite = np.isfinite(rows).all(axis=1)
        if not finite.all():
            row = count + int(finite.argmin()) + 1
            raise W2VError(f"{source.name}, row {row}: NaN or infinity; correct or remove it")
        yield [name or str(number) for number, name in enumerate(names, count + 1)], rows
        count += len(rows)


def _from_array(source: Source, dim: int) -> Batches:
    array = np.atleast_2d(read_array(source))
    if array.dtype.kind not in "fiu" or array.shape[1:] != (dim,):
        raise W2VError(
            f"{source.name} holds {array.dtype} of shape {array.shape}; give rows of {dim} numbers, as the model has"
        )
    for part in tile_slices(len(array), dim):
        yield [""] * len(array[part]), array[part]


def _from_text(source: Source, dim: int, encoding: str, errors: str, origin: str) -> Batches:
    number = 0
    is_first = True
    for lines in line_batches(source.name, source.arrivals(encoding, errors)):
        names = []
        rows = []
        for line in map(str.strip, lines):
            number += 1
            if not line.strip("[],; "):
                continue
            if named := re.search(r'"origin": ?"(\w+)"', line):
                require_origin(named[1], origin, f"{source.name}, line {number}: this vector")
            readings = _readings(line)
            may_be_header, is_first = is_first, False
            cells = next((cells for cells in readings if _is_vector(cells, dim)), None)
            if may_be_header and any(_is_header(each, dim) for each in ([cells] if cells else _readings(line))):
                continue
            if cells is None:
                raise W2VError(
                    f"{source.name}, line {number}: {excerpt(line)} is not {dim} numbers, as the model's vectors are; "
                    "make them with the same model"
                )
            names.append(unescaped(cells[0]) if len(cells) > dim else "")
            rows.append(list(map(float, cells[-dim:])))
        if rows:
            yield names, np.array(rows)


def _readings(line: str) -> Iterator[list[str]]:
    """Yield the cells of a line as each layout of vector files would split it, with or without a name first."""
    if line.startswith("{"):
        try:
            record = json.loads(line)
            name = [str(record["id"])] if "id" in record else []
            yield [*name, *map(str, record["vector"])]
        except (ValueError, KeyError, TypeError, RecursionError):
            return
    else:
        bare = line.strip("[],") if line.startswith("[") else line
        for split in SPLITTERS:
            yield [cell.strip('"') for cell in split(bare)]
        for split, delimiter in zip(SPLITTERS[1::2], " ;", strict=False):  # A first value may have a decimal comma too.
            yield split(f"name{delimiter}{bare}")[1:]


def _is_vector(cells: list[str], dim: int) -> bool:
    if len(cells) not in (dim, dim + 1) or not all(map(is_number, cells[-dim:])):
        return False
    return len(cells) == dim or not ("." in cells[0] and is_number(cells[0]))


def _is_header(cells: list[str], dim: int) -> bool:
    """Whether the cells are word2vec's `rows dim`, or the names of columns."""
    if len(cells) == 2 != dim and cells[0].isdecimal() and cells[1] == str(dim):
        return True
    return len(cells) >= dim > 2 and (cells[-dim:] == list(map(str, range(dim))) or not any(map(is_number, cells)))
