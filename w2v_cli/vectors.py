"""Words with one vector each, and the questions that cosines answer."""

import difflib
import functools
import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from w2v_cli.errors import UnknownWord, W2VError
from w2v_cli.ranking import query_slices, top, top_of_tiles
from w2v_cli.tokens import Tokenizer

Ranked = list[tuple[str, float]]
_TILE_SCORES, _TILE_WORDS = 1 << 19, 1024  # scores are ranked in tiles that fit the cache


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1; a row of zeros stays so."""
    norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))[:, None]
    return matrix / np.where(norms == 0, 1, norms)


def all_finite(array: np.ndarray) -> bool:
    """Needs no array of flags: NaN and infinity both show in the extremes."""
    return bool(np.isfinite([array.min(initial=0), array.max(initial=0)]).all())


def centred(matrix: np.ndarray) -> np.ndarray:
    return matrix - matrix.mean(axis=0, dtype=np.float64).astype(np.float32)


class Vectors:
    """`matrix[i]` is the float32 vector of `words[i]`."""

    def __init__(self, words: list[str], matrix: np.ndarray, tokenizer: Tokenizer | None = None) -> None:
        self.words, self.matrix, self.tokenizer = words, matrix, tokenizer or Tokenizer()

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: str) -> bool:
        return self.find(word) is not None

    def __getitem__(self, word: str) -> np.ndarray:
        return self.matrix[self.id_of(word)].copy()

    @property
    def dim(self) -> int:
        return self.matrix.shape[1]

    @functools.cached_property
    def index(self) -> dict[str, int]:
        return dict(zip(self.words, itertools.count()))

    @functools.cached_property
    def caseless_index(self) -> dict[str, int]:
        """From a word in upper case to its most frequent variant."""
        return dict(zip(map(str.upper, reversed(self.words)), range(len(self) - 1, -1, -1), strict=True))

    def first(self, limit: int | None) -> "Vectors":
        if limit is None or limit >= len(self):
            return self
        return Vectors(self.words[:limit], self.matrix[:limit], self.tokenizer)

    @functools.cached_property
    def unit(self) -> np.ndarray:
        return unit_rows(self.matrix)

    def find(self, word: str) -> int | None:
        """The id of the word, as it stands or else as the corpus's tokeniser would have stored it."""
        word = str(word)  # token lists may hold numeric ids
        if word not in self.index and len(tokens := self.tokenizer.split(word)) == 1:
            word = tokens[0]
        return self.index.get(word)

    def id_of(self, word: str) -> int:
        if (found := self.find(word)) is None:
            raise self.unknown(str(word))
        return found

    def unknown(self, word: str) -> UnknownWord:
        parts = self.tokenizer.split(word)
        if len(parts) > 1 and self.tokenizer.mode != "whitespace":
            return UnknownWord(word, f"--tokenize {self.tokenizer.mode} splits it into {' '.join(parts)}")
        close = self.close_spellings(word)
        return UnknownWord(word, f"close spellings: {', '.join(close)}" if close else "")

    def close_spellings(self, word: str) -> list[str]:
        """Up to three known words, sought among those that share the most pairs of letters with `word`."""
        letters, starts = self._spellings
        lowered = f"\n{word.lower()[:40]}\n"
        hits = np.zeros(len(letters) - 1, bool)
        codes = [ord(character) % 251 for character in lowered]
        for first, second in set(itertools.pairwise(codes)):
            hits |= (letters[:-1] == first) & (letters[1:] == second)
        shared = np.bincount(starts.searchsorted(np.flatnonzero(hits), "right") - 1, minlength=len(starts) - 1)
        likely, _ = top((shared / (np.diff(starts) + len(lowered)))[:, None], 100)
        spellings = {self.words[i].lower(): self.words[i] for i in np.sort(likely[0])[::-1]}
        return [spellings[match] for match in difflib.get_close_matches(lowered[1:-1], spellings, cutoff=0.7)]

    @functools.cached_property
    def _spellings(self) -> tuple[np.ndarray, np.ndarray]:
        """The commonest words' letters hashed to bytes, and the position of the newline before each word."""
        text = "\n".join(["", *self.words[:200_000], ""]).lower()
        codes = np.frombuffer(text.encode("utf-32-le"), "<u4")
        return (codes % 251).astype(np.uint8), np.flatnonzero(codes == ord("\n"))

    def similarity(self, one: str, other: str) -> float:
        """The cosine of two words."""
        return float(self.cosines([[self.id_of(one), self.id_of(other)]])[0])

    def cosines(self, pairs: ArrayLike) -> np.ndarray:
        """For each pair of ids."""
        first, second = (unit_rows(self.matrix[ids]) for ids in np.asarray(pairs, int).reshape(-1, 2).T)
        return np.einsum("ij,ij->i", first, second)

    def similar(self, word: str, n: int = 10) -> Ranked:
        """The n nearest words, with their cosines."""
        return self.named(*self.nearest(np.array([[self.id_of(word)]]), n))[0]

    def analogy(self, a: str, b: str, c: str, n: int = 10, method: str = "add") -> Ranked:
        """a is to b as c is to what? `method` is add (3CosAdd) or mul (3CosMul)."""
        return self.named(*self.nearest(np.array([[self.id_of(a), self.id_of(b), self.id_of(c)]]), n, method))[0]

    def nearest(self, queries: np.ndarray, n: int, method: str = "add") -> tuple[np.ndarray, np.ndarray]:
        """The best n ids and scores for each row of ids: one word, or the a, b and c of an analogy.

        A query's own words score -inf.
        """
        if n < 1 or method not in ("add", "mul"):
            raise W2VError(f"n must be at least 1 and method add or mul, not {n!r} and {method!r}")
        parts = query_slices(len(queries), max(n, _TILE_WORDS), _TILE_SCORES)
        found = [top_of_tiles(self._score_tiles(queries[part], n, method), n) for part in parts]
        return np.vstack([ids for ids, _ in found]), np.vstack([values for _, values in found])

    def _score_tiles(self, queries: np.ndarray, n: int, method: str) -> Iterator[np.ndarray]:
        """Scores as (word, query), for at least n words at a time."""
        probes = self.unit[queries.T]
        if len(probes) == 3 and method == "add":
            a, b, c = probes
            probes = unit_rows(b - a + c)[None]
        step = max(n, _TILE_SCORES // len(queries))
        for start in range(0, len(self), step):
            scores, *others = (self.unit[start : start + step] @ probe.T for probe in probes)
            if others:
                # With each cosine shifted to [0, 1]: cos(b) * cos(c) / (cos(a) + 1e-6).
                scores = (others[0] + 1) * (others[1] + 1) / (2 * scores + (2 + 4e-6))
            owners, places = np.nonzero((start <= queries) & (queries < start + step))
            scores[queries[owners, places] - start, owners] = -np.inf
            yield scores

    def named(self, ids: np.ndarray, scores: np.ndarray) -> list[Ranked]:
        """Rankings with words in place of ids, less the excluded entries."""
        return [
            [(self.words[i], score) for i, score in zip(row, values, strict=True) if score > -np.inf]
            for row, values in zip(ids.tolist(), scores.tolist(), strict=True)
        ]

    def mean_vectors(self, lines: Sequence[str]) -> tuple[np.ndarray, list[int]]:
        """The mean vector of each line's known words, or zeros; and how many each line has."""
        means, known = np.zeros((len(lines), self.dim), np.float32), list(map(self.known_ids, lines))
        for mean, ids in zip(means, known, strict=True):
            parts = (self.matrix[ids[part]].sum(axis=0, dtype=np.float64) for part in query_slices(len(ids), self.dim))
            mean[:] = sum(parts) / max(1, len(ids))
        return means, list(map(len, known))

    def known_ids(self, text: str) -> list[int]:
        """The ids of the known words of `text`, tokenised as the corpus was."""
        return [i for i in map(self.index.get, self.tokenizer.split(text)) if i is not None]
