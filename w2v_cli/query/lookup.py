"""Finding the vectors of words, and explaining why a word has none.

A model with subwords can also build a vector for a word that it never saw. Such a vector is called a guess.
"""

import itertools
import logging
import re
import weakref
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from w2v_cli.errors import UnknownWord, excerpt
from w2v_cli.model.model import Model
from w2v_cli.model.tokens import MAX_TOKEN_BYTES

log = logging.getLogger(__name__)

TAG = r"[-_/|#.]([A-Z]+|[nvjar]|noun|verb|adj|adv)(\.\d+)?"  # A part of speech, as it may follow a word.
_MOST_GUESSES_ANNOUNCED = 20  # For each model.
_WORDS_SEARCHED_FOR_SPELLINGS = 200_000

_announced_guesses: "weakref.WeakKeyDictionary[Model, set[str]]" = weakref.WeakKeyDictionary()


class Found(NamedTuple):
    """The result of looking up some words. Each array has an entry for each word."""

    ids: np.ndarray  # A word outside the vocabulary has -1.
    rows: np.ndarray  # The row of a word that is not `usable` means nothing.
    guessed: np.ndarray  # Whether the row was built from subwords.

    @property
    def usable(self) -> np.ndarray:
        """Whether each word has a vector, either its own or a guess."""
        return (self.ids >= 0) | self.guessed

    def grouped(self, width: int) -> "Found":
        """Return the same entries as queries of `width` consecutive words, which adds an axis to each array."""
        return Found(*(array.reshape(-1, width, *array.shape[1:]) for array in self))


def look_up(model: Model, words: Sequence[str]) -> Found:
    """Return the vectors of a user's words, with a warning for those that had to be guessed, or raise UnknownWord."""
    found = with_guesses(model, words, list(map(model.find, words)))
    if not found.usable.all():
        raise unknown(model, words[int(found.usable.argmin())])
    announced = _announced_guesses.setdefault(model, set())
    for word in itertools.compress(words, found.guessed):
        if word not in announced and len(announced) < _MOST_GUESSES_ANNOUNCED:
            announced.add(word)
            rest = "; further such words are not listed" if len(announced) == _MOST_GUESSES_ANNOUNCED else ""
            log.warning(f"{excerpt(word)} is not in the vocabulary, so its vector is built from its subwords{rest}")
    return found


def ids_of(model: Model, words: Sequence[str]) -> list[int]:
    """Return the id of each word, or raise UnknownWord, for a question that a guessed vector cannot answer."""
    ids = list(map(model.find, words))
    if None in ids:
        raise unknown(model, words[ids.index(None)])
    return cast(list[int], ids)


def with_guesses(model: Model, words: Sequence[str], ids: Sequence[int | None], guess: bool = True) -> Found:
    """Return the rows of `ids`. With `guess`, a word whose id is None or -1 gets a guess, if the model can make one."""
    id_array = np.array([-1 if i is None else i for i in ids], np.int64)
    found = Found(id_array, model.rows(np.maximum(id_array, 0)), np.zeros(len(id_array), bool))
    if not (model.word_features and guess):
        return found
    guessable = {}
    for place in np.flatnonzero(id_array < 0).tolist():
        tokens = model.tokenizer.split(str(words[place]))
        # Text that the tokeniser would have split, or skipped as too long, is not a word.
        if len(tokens) == 1 and len(tokens[0]) <= MAX_TOKEN_BYTES:
            guessable[place] = tokens[0]
    if guessable:
        places = list(guessable)
        found.rows[places], found.guessed[places] = model.word_features.guess(list(guessable.values()))
    return found


def unknown(model: Model, word: str) -> UnknownWord:
    """Return the error for a word that has no vector, with the reason and close spellings if there are any."""
    tokenizer = model.tokenizer
    tokens = tokenizer.split(word)
    if len(tokens) > 1 and tokenizer.mode not in ("auto", "whitespace") and not tokenizer.phrases:
        return UnknownWord(word, f"--tokenize {tokenizer.mode} splits it into {' '.join(tokens)}")
    hints = [model.why_absent(tokenizer.as_token(word))]
    if len(tokens) > 1 and tokenizer.phrases:
        hints = ["--phrases did not join these words"]
    elif model.word_features and not model.word_features.guess(tokens[:1])[1].any():
        hints.append("none of its n-grams was trained")
    elif tokenizer.phrases and (phrase := next((each for each in model.index if word in each.split("_")), "")):
        hints = [f"it is rare outside phrases such as {phrase}"]
    token = tokenizer.as_token(word) if tokenizer.phrases else word
    if spellings := close_spellings(model, token):
        if spellings[0].lower() == token.lower() and not hints[0].startswith("it was seen"):
            hints = ["case matters"]
        hints.append(f"close spellings: {', '.join(spellings)}")
    return UnknownWord(word, "; ".join(filter(None, hints)))


def close_spellings(model: Model, word: str) -> list[str]:
    """Return up to three known words that are spelt like `word`. One with a tag, as `cat_NOUN` has, is best."""
    from rapidfuzz import fuzz, process

    commonest = list(itertools.islice(model.index, _WORDS_SEARCHED_FOR_SPELLINGS))
    tagged = re.compile(rf"(.*/)?(?i:{re.escape(word[:MAX_TOKEN_BYTES])})({TAG})?")
    if found := [each for each in filter(tagged.fullmatch, commonest) if len(each) > len(word)]:
        return found[:3]
    alike = process.extract(word[:40], commonest, scorer=fuzz.ratio, processor=str.lower, limit=20, score_cutoff=70)
    spellings: dict[str, str] = {}
    for each, _, _ in alike:  # The commonest word comes first, and stands for all its case variants.
        spellings.setdefault(each.lower(), each)
    return list(spellings.values())[:3]
