"""Matching the words of a benchmark to those of a model, as gensim does: in any case, and among the commonest."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from w2v_cli.config.settings import DEFAULT_RESTRICT
from w2v_cli.model.model import Model
from w2v_cli.query.lookup import Found, with_guesses


class Lexicon:
    """A model's first `restrict` words, or all if that is 0. If none is cut off, subwords give unseen words vectors."""

    def __init__(self, vectors: Model, restrict: int, keep_case: bool) -> None:
        # The default cut-off is meant to drop rare words, and not the end of the alphabet.
        self.restrict = 0 if restrict == DEFAULT_RESTRICT < len(vectors) and _is_alphabetical(vectors) else restrict
        self.vectors = vectors.first(self.restrict or None)
        self._keep_case = keep_case
        self._guesses = len(self.vectors) >= vectors.trained.sum()
        self._index = self.vectors.index if keep_case else self.vectors.caseless_index
        self._is_lower_case = not keep_case and all(word == word.lower() for word in vectors.words[:1000])

    def id_of(self, word: str) -> int:
        """Return the id of the word's commonest spelling, or -1."""
        tokenizer = self.vectors.tokenizer
        is_phrase = tokenizer.phrases and word not in self.vectors.index and len(tokenizer.split(word)) > 1
        word = tokenizer.as_token(word) if is_phrase else tokenizer.normalize(word)
        return self._index.get(word if self._keep_case else word.upper(), -1)

    @functools.cached_property
    def commonest_variants(self) -> np.ndarray:
        """For each word, the id of the commonest word that differs from it only in case."""
        return np.array(list(map(self.id_of, self.vectors.words)))

    def look_up(self, queries: Sequence[Sequence[str]], width: int) -> Found:
        """Return the vectors of the first `width` words of each query."""
        words = [word.lower() if self._is_lower_case else word for query in queries for word in query[:width]]
        return with_guesses(self.vectors, words, list(map(self.id_of, words)), self._guesses).grouped(width)


def _is_alphabetical(vectors: Model) -> bool:
    """Whether nearly all of the first words are sorted, which allows for another collation than ours."""
    neighbours = itertools.pairwise(map(str.lower, vectors.words[:1000]))
    return not vectors.has_outputs and sum(one <= other for one, other in neighbours) > 900
