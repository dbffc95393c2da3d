"""How the words of a test meet a model's."""

from collections.abc import Sequence

import numpy as np

from w2v_cli.model.model import Model
from w2v_cli.query.lookup import Found, with_guesses


class Lexicon:
    """The first `restrict` words (0 for all). Unless that cuts any off, subwords give unseen ones vectors too."""

    def __init__(self, vectors: Model, restrict: int, keep_case: bool) -> None:
        self.vectors, self._keep_case = vectors.first(restrict or None), keep_case
        self._guesses = len(self.vectors) == len(vectors)
        self._index = self.vectors.index if keep_case else self.vectors.caseless_index
        self._lower = not keep_case and all(word == word.lower() for word in vectors.words[:1000])

    def id_of(self, word: str) -> int:
        """Of its most frequent variant, or -1."""
        word = self.vectors.tokenizer.normalize(word)
        return self._index.get(word if self._keep_case else word.upper(), -1)

    def first_variants(self) -> np.ndarray:
        return np.array(list(map(self.id_of, self.vectors.words)))

    def look_up(self, queries: Sequence[Sequence[str]], width: int) -> Found:
        words = [word.lower() if self._lower else word for query in queries for word in query[:width]]
        return with_guesses(self.vectors, words, list(map(self.id_of, words)), self._guesses).grouped(width)
