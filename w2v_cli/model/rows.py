"""What the rows of the two matrices stand for. They need not be the words."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from w2v_cli.config.settings import Settings

Tiles = Iterator[tuple[slice, np.ndarray]]  # a matrix a run of rows at a time; each run is valid until the next
_TILE_VALUES = 1 << 17  # fits the second-level cache


@dataclass(frozen=True)
class Rows:
    """How many rows each matrix has. Both are in falling order of use."""

    inputs: int
    outputs: int
    ngrams: int = 0  # further input rows

    @classmethod
    def of(cls, settings: Settings, words: int, ngrams: int = 0) -> "Rows":
        return cls(words, words - 1 if settings.traits.tree else words, ngrams)


@dataclass(frozen=True)
class LazyRows:
    """A matrix whose rows are worked out, or fetched, as they are asked for."""

    shape: tuple[int, int]
    rows: Callable[[np.ndarray], np.ndarray]


def tile_slices(rows: int, dim: int) -> Iterator[slice]:
    step = max(1, _TILE_VALUES // dim)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def tiles_of(matrix: np.ndarray) -> Tiles:
    return ((part, matrix[part]) for part in tile_slices(*matrix.shape))
