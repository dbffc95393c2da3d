"""Vectors as a NumPy .npy array, with their words one on each line of NAME.words.txt beside it."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from w2v_cli.errors import W2VError
from w2v_cli.files.sources import Source, line_batches, open_source
from w2v_cli.files.targets import split_compression

MAGIC = b"\x93NUMPY"


def words_path(path: str) -> str:
    """Return the name of the list of words that goes with an array."""
    stem, compression = split_compression(path)
    return f"{os.path.splitext(stem)[0]}.words.txt{compression}"


def write_array(
    stream: BinaryIO,
    tiles: Iterable[np.ndarray],
    dim: int,
    rows: int | None,
    dtype: str = "float32",
    temp_dir: str | None = None,
) -> None:
    """Write a matrix that comes in tiles. If the number of `rows` is unknown, they wait in a temporary file."""
    kind = np.dtype(dtype).newbyteorder("<")
    data = (np.ascontiguousarray(tile, kind).data for tile in tiles if len(tile))
    if rows is not None:
        npy.write_array_header_1_0(stream, {"descr": kind.str, "fortran_order": False, "shape": (rows, dim)})
        stream.writelines(data)
        return
    with tempfile.TemporaryFile(dir=temp_dir) as waiting:
        waiting.writelines(data)
        write_array(stream, [], dim, waiting.tell() // (kind.itemsize * dim), dtype)
        waiting.seek(0)
        shutil.copyfileobj(waiting, stream)


def read_array(source: Source) -> np.ndarray:
    data = io.BytesIO(source.stream.read())
    try:
        return np.load(data)
    except Exception as error:  # NumPy's parser raises many kinds.
        raise W2VError(f"{source.name} is not a whole NumPy array of numbers ({error}); write it again") from None


def read_vectors(source: Source, encoding: str) -> tuple[list[str], np.ndarray]:
    """Return the words and the matrix of an array that is open."""
    path = words_path(source.name)
    if not os.path.exists(path):
        raise W2VError(f"{source.name} is a NumPy array, which holds no words; list them in {path}, one on each line")
    with open_source(path) as listing:
        words = [word for lines in line_batches(path, listing.blocks(encoding)) for word in lines if word]
    matrix = read_array(source)
    if matrix.dtype.kind not in "fiu" or matrix.ndim != 2 or len(matrix) != len(words) or not matrix.shape[1]:
        raise W2VError(
            f"{source.name} holds {matrix.dtype} of shape {matrix.shape}, and {path} lists {len(words):,} words; "
            "give a row of numbers for each word, and no header in the list"
        )
    with np.errstate(over="ignore"):
        return words, np.ascontiguousarray(matrix, np.float32)
