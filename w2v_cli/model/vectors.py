"""Words with one vector each."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from w2v_cli.files.machine import require_memory
from w2v_cli.model.rows import LazyRows, Tiles, tile_slices
from w2v_cli.model.subwords import Subwords
from w2v_cli.model.tokens import Tokenizer


def row_lengths(matrix: np.ndarray) -> np.ndarray:
    """What to divide each row by to give it length 1; a row of zeros stays so."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    return np.where(lengths == 0, 1, lengths)


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix / row_lengths(matrix)[:, None]


def all_finite(array: np.ndarray) -> bool:
    """Needs no array of flags: NaN and infinity both show in the extremes."""
    return bool(np.isfinite([array.min(initial=0), array.max(initial=0)]).all())


def mean_row(matrix: np.ndarray) -> np.ndarray:
    return matrix.mean(axis=0, dtype=np.float64).astype(np.float32)


def centred(matrix: np.ndarray) -> np.ndarray:
    return matrix - mean_row(matrix)


class Vectors:
    """`matrix[i]` is the float32 vector of `words[i]`. `why_absent` can say why a token of the corpus is not here."""

    def __init__(
        self,
        words: list[str],
        matrix: np.ndarray | LazyRows,
        tokenizer: Tokenizer | None = None,
        why_absent: Callable[[str], str] | None = None,
        subwords: Subwords | None = None,
    ) -> None:
        self.words, self._stored, self.tokenizer = words, matrix, tokenizer or Tokenizer()
        self.why_absent, self.subwords = why_absent, subwords

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: str) -> bool:
        return self.find(word) is not None

    @property
    def dim(self) -> int:
        """The length of a vector."""
        return self._stored.shape[1]

    @property
    def matrix(self) -> np.ndarray:
        """A row for each word."""
        if isinstance(self._stored, LazyRows):
            require_memory(4 * len(self) * self.dim, f"a matrix of {len(self):,} word vectors", "pass --limit")
            matrix = np.empty((len(self), self.dim), np.float32)
            for part, tile in tiles_of_vectors(self):
                matrix[part] = tile
            self._stored = matrix
        return self._stored

    @matrix.setter
    def matrix(self, matrix: np.ndarray) -> None:
        self._stored = matrix

    def rows(self, ids: ArrayLike) -> np.ndarray:
        """A copy of some rows of `matrix`, which may be far cheaper than all of it."""
        ids = np.asarray(ids, np.int64)
        return self._stored.rows(ids) if isinstance(self._stored, LazyRows) else self._stored[ids]

    @functools.cached_property
    def index(self) -> dict[str, int]:
        return dict(zip(self.words, itertools.count()))

    @functools.cached_property
    def caseless_index(self) -> dict[str, int]:
        """From a word in upper case to its most frequent variant."""
        return dict(zip(map(str.upper, reversed(self.words)), range(len(self) - 1, -1, -1), strict=True))

    @functools.cached_property
    def lengths(self) -> np.ndarray:
        return row_lengths(self.matrix)

    def first(self, limit: int | None) -> "Vectors":
        """The first words alone."""
        if limit is None or limit >= len(self):
            return self
        matrix = (
            LazyRows((limit, self.dim), self._stored.rows)
            if isinstance(self._stored, LazyRows)
            else self._stored[:limit]
        )
        return Vectors(self.words[:limit], matrix, self.tokenizer, self.why_absent, self.subwords)

    def changed(self, center: bool, normalize: bool) -> "Vectors":
        """Less their mean, and then at length 1."""
        matrix, subwords = self.matrix, self.subwords
        if center:
            matrix = matrix - (mean := mean_row(matrix))
            subwords = subwords and dataclasses.replace(subwords, offset=subwords.offset + mean)
        return Vectors(self.words, unit_rows(matrix) if normalize else matrix, self.tokenizer, None, subwords)

    def find(self, word: str) -> int | None:
        """The id of the word, as it stands or else as the corpus's tokeniser would have stored it."""
        word = str(word)  # token lists may hold numeric ids
        return self.index[word] if word in self.index else self.index.get(self.tokenizer.as_token(word))

    def known_ids(self, text: str) -> list[int]:
        """The ids of the known words of `text`, tokenised as the corpus was."""
        return [i for i in map(self.index.get, self.tokenizer.split(text)) if i is not None]


def tiles_of_vectors(vectors: Vectors) -> Tiles:
    """One pass over the matrix, which need not be in memory for it."""
    return ((part, vectors.rows(np.arange(part.start, part.stop))) for part in tile_slices(len(vectors), vectors.dim))
