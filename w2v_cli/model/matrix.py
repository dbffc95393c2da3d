"""One interface for float32 matrices, whether they are in memory, in a file or computed from other rows."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from w2v_cli.files.machine import require_memory

# A tile is a run of consecutive rows. Each comes with the slice that says which rows it holds.
Tiles = Iterator[tuple[slice, np.ndarray]]

_VALUES_IN_A_TILE = 1 << 17  # This many fit the second-level cache.


class Matrix:
    """A matrix that need not be in memory. Its values are produced on demand, and kept once `array` has been called.

    Until then, `rows` and `tiles` may cost far less than `array`. A subclass produces its rows or its whole array.
    """

    def __init__(self, shape: tuple[int, int]) -> None:
        self.shape = shape
        self._array: np.ndarray | None = None

    def rows(self, ids: np.ndarray) -> np.ndarray:
        """Return a copy of the rows with these numbers."""
        return self._produce_rows(ids) if self._array is None else self._array[ids]

    def tiles(self) -> Tiles:
        """Pass over the whole matrix once, a tile at a time."""
        return self._produce_tiles() if self._array is None else tiles_of(self._array)

    def array(self) -> np.ndarray:
        """Return the whole matrix. Every call returns the same array."""
        if self._array is None:
            self._array = self._produce_array()
        return self._array

    def first(self, count: int) -> "Matrix":
        """Return a matrix of the first `count` rows."""
        if self._array is None:
            return ComputedMatrix((count, self.shape[1]), self._produce_rows)
        return ArrayMatrix(self._array[:count])

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the values, since open files and functions cannot be pickled."""
        return ArrayMatrix, (self.array(),)

    def _produce_rows(self, ids: np.ndarray) -> np.ndarray:
        return self.array()[ids]

    def _produce_tiles(self) -> Tiles:
        for part in tile_slices(*self.shape):
            yield part, self._produce_rows(np.arange(part.start, part.stop))

    def _produce_array(self) -> np.ndarray:
        rows, dim = self.shape
        require_memory(4 * rows * dim, f"a matrix of {rows:,} vectors", "pass --limit, or use a machine with more")
        array = np.empty(self.shape, np.float32)
        for part, tile in self._produce_tiles():
            array[part] = tile
        return array


class ArrayMatrix(Matrix):
    """A matrix that is held in a NumPy array."""

    def __init__(self, values: np.ndarray) -> None:
        super().__init__((values.shape[0], values.shape[1]))
        self._array = values


class ComputedMatrix(Matrix):
    """A matrix whose rows come from a function of their numbers."""

    def __init__(self, shape: tuple[int, int], compute_rows: Callable[[np.ndarray], np.ndarray]) -> None:
        super().__init__(shape)
        self._compute_rows = compute_rows

    def _produce_rows(self, ids: np.ndarray) -> np.ndarray:
        return self._compute_rows(ids)


class SumMatrix(Matrix):
    """The sum of one or more matrices of one shape. With `center`, its mean row is subtracted from every row."""

    def __init__(self, terms: Sequence[Matrix], center: bool) -> None:
        super().__init__(terms[0].shape)
        self._terms = terms
        self._center = center

    @functools.cached_property
    def _offset(self) -> np.ndarray | np.float32:
        return mean_row(SumMatrix(self._terms, center=False)) if self._center else np.float32(0)

    def _produce_rows(self, ids: np.ndarray) -> np.ndarray:
        return functools.reduce(np.add, (term.rows(ids) for term in self._terms)) - self._offset

    def _produce_tiles(self) -> Tiles:
        offset = self._offset
        for tiles in zip(*(term.tiles() for term in self._terms), strict=True):
            part = tiles[0][0]
            yield part, functools.reduce(np.add, (tile for _, tile in tiles)) - offset


def multiplied(matrix: Matrix, transform: np.ndarray) -> Matrix:
    """Return `matrix @ transform`, whose rows are computed on demand."""
    return ComputedMatrix((matrix.shape[0], transform.shape[1]), lambda ids: matrix.rows(ids) @ transform)


def mean_row(matrix: Matrix) -> np.ndarray:
    """Return the mean of the rows, which is summed in float64 without holding the whole matrix."""
    total = sum(tile.sum(axis=0, dtype=np.float64) for _, tile in matrix.tiles())
    return np.asarray(total / matrix.shape[0], np.float32)


def tile_slices(rows: int, dim: int) -> Iterator[slice]:
    """Cut a matrix of this shape into tiles."""
    step = max(1, _VALUES_IN_A_TILE // dim)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def tiles_of(array: np.ndarray) -> Tiles:
    return ((part, array[part]) for part in tile_slices(*array.shape))


def row_lengths(array: np.ndarray) -> np.ndarray:
    """Return each row's Euclidean length. A row of zeros gets 1, so that it is safe to divide by the result."""
    lengths = np.sqrt(np.einsum("ij,ij->i", array, array))
    return np.where(lengths == 0, 1, lengths)


def unit_rows(array: np.ndarray) -> np.ndarray:
    """Return the rows scaled to length 1. A row of zeros stays as it is."""
    return array / row_lengths(array)[:, None]


def all_finite(array: np.ndarray) -> bool:
    """Return whether no value is NaN or infinite. Both show in the minimum or the maximum, so no copy is needed."""
    return bool(np.isfinite([array.min(initial=0), array.max(initial=0)]).all())
