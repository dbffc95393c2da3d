"""Reading a NumPy .npy array, whose words are one on each line of NAME.words.txt beside it."""

import io
import os

import numpy as np

from w2v_cli.errors import W2VError
from w2v_cli.files.sources import Source, line_batches, open_source
from w2v_cli.files.targets import with_extension

MAGIC = b"\x93NUMPY"


def read_matrix(source: Source) -> np.ndarray:
    data = io.BytesIO(source.stream.read())
    try:
        matrix = np.atleast_2d(np.load(data))
    except Exception as error:  # NumPy's parser raises many kinds.
        raise W2VError(f"{source.name} is not a whole NumPy array of numbers ({error}); write it again") from None
    if matrix.dtype.kind not in "fiu" or matrix.ndim != 2 or not matrix.shape[1]:
        raise W2VError(f"{source.name} holds {matrix.dtype} of shape {matrix.shape}; give rows of numbers")
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(matrix, np.float32)


def read_vectors(source: Source, encoding: str) -> tuple[list[str], np.ndarray]:
    path = with_extension(source.name, ".words.txt")
    if not os.path.exists(path):
        raise W2VError(f"{source.name} is a NumPy array, which holds no words; list them in {path}, one on each line")
    with open_source(path) as listing:
        words = [word for lines in line_batches(path, listing.blocks(encoding)) for word in lines if word]
    matrix = read_matrix(source)
    if len(matrix) != len(words):
        raise W2VError(
            f"{source.name} has shape {matrix.shape}, and {path} lists {len(words):,} words; give a row of numbers "
            "for each word, and no header in the list"
        )
    return words, matrix
