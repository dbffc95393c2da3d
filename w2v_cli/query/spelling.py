"""What to tell someone who asks for a word that has no vector."""

import difflib
import itertools
import weakref
from collections.abc import Sequence

import numpy as np

from w2v_cli.errors import UnknownWord
from w2v_cli.model.model import Model
from w2v_cli.query.lookup import Found, look_up
from w2v_cli.query.ranking import top

_SEARCHED = 200_000  # the commonest words
_letters: "weakref.WeakKeyDictionary[Model, tuple[np.ndarray, np.ndarray]]" = weakref.WeakKeyDictionary()


def id_of(vectors: Model, word: str) -> int:
    if (found := vectors.find(word)) is None:
        raise unknown(vectors, str(word))
    return found


def require_vectors(vectors: Model, words: Sequence[str]) -> Found:
    found = look_up(vectors, words)
    if not found.usable.all():
        raise unknown(vectors, str(words[int(found.usable.argmin())]))
    return found


def unknown(vectors: Model, word: str) -> UnknownWord:
    tokenizer = vectors.tokenizer
    parts = tokenizer.split(word)
    if len(parts) > 1 and tokenizer.mode != "whitespace":
        return UnknownWord(word, f"--tokenize {tokenizer.mode} splits it into {' '.join(parts)}")
    reason = vectors.why_absent(tokenizer.as_token(word))
    untrained = "none of its n-grams was trained" * bool(
        vectors.word_features and not vectors.word_features.guess(parts[:1])[1].any()
    )
    close = ", ".join(close_spellings(vectors, word))
    return UnknownWord(word, "; ".join(filter(None, [reason, untrained, close and f"close spellings: {close}"])))


def close_spellings(vectors: Model, word: str) -> list[str]:
    """Up to three known words, sought among those that share the most pairs of letters with `word`."""
    letters, starts = _hashed_letters(vectors)
    lowered = f"\n{word.lower()[:40]}\n"
    hits = np.zeros(len(letters) - 1, bool)
    codes = [ord(character) % 251 for character in lowered]
    for first, second in set(itertools.pairwise(codes)):
        hits |= (letters[:-1] == first) & (letters[1:] == second)
    shared = np.bincount(starts.searchsorted(np.flatnonzero(hits), "right") - 1, minlength=len(starts) - 1)
    likely, _ = top((shared / (np.diff(starts) + len(lowered)))[:, None], 100)
    spellings = {vectors.words[i].lower(): vectors.words[i] for i in np.sort(likely[0])[::-1]}
    return [spellings[match] for match in difflib.get_close_matches(lowered[1:-1], spellings, cutoff=0.7)]


def _hashed_letters(vectors: Model) -> tuple[np.ndarray, np.ndarray]:
    """The words' letters hashed to bytes, and the position of the newline before each word."""
    if vectors not in _letters:
        text = "\n".join(["", *vectors.words[:_SEARCHED], ""]).lower()
        codes = np.frombuffer(text.encode("utf-32-le"), "<u4")
        _letters[vectors] = (codes % 251).astype(np.uint8), np.flatnonzero(codes == ord("\n"))
    return _letters[vectors]
