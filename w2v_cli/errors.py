"""Errors that a user can act on, and the small helpers that messages are written with."""

import errno
import sys
from collections.abc import Sequence


class W2VError(Exception):
    """Bad input, or a failure that is not the program's fault. Its message names the cause and the fix."""


class NothingToLearn(W2VError):
    """A corpus is empty, or gives no pair to train on."""


class UnknownWord(W2VError, KeyError):
    """A query named a word that has no vector."""

    def __init__(self, word: str, hint: str = "") -> None:
        super().__init__(word, hint)
        self.word = word
        self.hint = hint

    def __str__(self) -> str:
        message = f"{excerpt(self.word)} is not in the vocabulary"
        return f"{message}; {self.hint}" if self.hint else message


def reader_left(error: OSError) -> bool:
    """Return whether a write failed because its pipe was closed, which Windows reports as an invalid argument."""
    if sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename:
        return True
    return isinstance(error, BrokenPipeError)


def excerpt(text: str, limit: int = 60) -> str:
    """Quote a user's text, and cut it short enough for a message."""
    return repr(text if len(text) <= limit else text[:limit] + "…")


def excerpts(texts: Sequence[str], most: int = 10) -> str:
    """Quote the first few of some texts, with an ellipsis if there are more."""
    listed = ", ".join(map(excerpt, texts[:most]))
    return f"{listed}, …" if len(texts) > most else listed


def plural(count: int, noun: str) -> str:
    """Return a count with its noun, as in `1 word` and `2,000 words`."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
