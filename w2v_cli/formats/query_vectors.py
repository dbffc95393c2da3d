"""Reading query vectors, as `w2v embed` writes them: rows of text or a NumPy array."""

from collections.abc import Iterator

import numpy as np

from w2v_cli.errors import W2VError
from w2v_cli.files.sources import Source
from w2v_cli.formats import npy
from w2v_cli.formats.text import TextRows
from w2v_cli.model.matrix import all_finite, tiles_of


def read_query_vectors(
    source: Source, dim: int, encoding: str, errors: str, origin: str = ""
) -> Iterator[tuple[list[str], np.ndarray]]:
    """Yield names and vectors as they arrive. One without a name gets its number, from 1."""
    batches: Iterator[tuple[list[str], np.ndarray]]
    if source.head.startswith(npy.MAGIC):
        matrix = npy.read_matrix(source)
        if matrix.shape[1] != dim or not all_finite(matrix):
            raise W2VError(f"{source.name} has shape {matrix.shape}; give rows of {dim} numbers, none NaN or infinite")
        batches = (([""] * len(tile), tile) for _, tile in tiles_of(matrix))
    else:
        batches = TextRows(source.name, source.blocks(encoding, errors), dim, origin).read()
    count = 0
    for names, rows in batches:
        yield [name or str(number) for number, name in enumerate(names, count + 1)], rows
        count += len(rows)
