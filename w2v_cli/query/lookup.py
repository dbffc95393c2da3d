"""From words to vectors, which a model with subwords can also build for words that it never saw."""

import logging
import weakref
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2v_cli.errors import excerpt
from w2v_cli.model.model import Model
from w2v_cli.model.tokens import MAX_TOKEN_BYTES

log = logging.getLogger(__name__)
_ANNOUNCED = 20  # words, for each model
_announced: "weakref.WeakKeyDictionary[Model, set[str]]" = weakref.WeakKeyDictionary()


class Found(NamedTuple):
    """An entry for each word."""

    ids: np.ndarray  # -1 outside the vocabulary
    rows: np.ndarray
    guessed: np.ndarray  # whether its row was built from n-grams

    @property
    def usable(self) -> np.ndarray:
        return (self.ids >= 0) | self.guessed

    @property
    def answerable(self) -> np.ndarray:
        """Once grouped: whether each query has a vector for every word."""
        return np.logical_and.reduce(self.usable, axis=1)

    def grouped(self, width: int) -> "Found":
        """With an entry for each query of `width` words."""
        return Found(
            self.ids.reshape(-1, width),
            self.rows.reshape(-1, width, self.rows.shape[-1]),
            self.guessed.reshape(-1, width),
        )

    def only(self, which: np.ndarray) -> "Found":
        return Found(*(array[which] for array in self))


def with_guesses(vectors: Model, words: Sequence[str], ids: Sequence[int | None], guess: bool = True) -> Found:
    """The rows of `ids`, and guesses for the words that have none."""
    places = np.array([-1 if i is None else i for i in ids], np.int64)
    found = Found(places, vectors.rows(np.maximum(places, 0)), np.zeros(len(places), bool))
    if vectors.word_features and guess:
        tokens = {at: vectors.tokenizer.split(str(words[at])) for at in np.flatnonzero(places < 0).tolist()}
        # What the tokeniser would have split, or skipped, is no word.
        whole = {at: parts[0] for at, parts in tokens.items() if len(parts) == 1 and len(parts[0]) <= MAX_TOKEN_BYTES}
        if whole:
            found.rows[list(whole)], found.guessed[list(whole)] = vectors.word_features.guess(list(whole.values()))
    return found


def look_up(vectors: Model, words: Sequence[str]) -> Found:
    """Says which words it had to guess."""
    found = with_guesses(vectors, words, list(map(vectors.find, words)))
    for at in np.flatnonzero(found.guessed).tolist():
        announced, word = _announced.setdefault(vectors, set()), str(words[at])
        if len(announced) < _ANNOUNCED and word not in announced:
            announced.add(word)
            last = "; further such words are not listed" * (len(announced) == _ANNOUNCED)
            log.warning(f"{excerpt(word)} is not in the vocabulary, so its vector is built from its subwords{last}")
    return found
