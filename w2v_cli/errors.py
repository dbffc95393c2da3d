"""Errors that a user can act on. Each message names the cause and the fix."""

from collections.abc import Sequence


class W2VError(Exception):
    """Bad input, or a failure that is not the program's fault."""


class UnknownWord(W2VError, KeyError):
    """A word that has no vector."""

    def __init__(self, word: str, close: Sequence[str] = ()) -> None:
        super().__init__(word)
        self.word, self.close = word, list(close)

    def __str__(self) -> str:
        hint = f"; close spellings: {', '.join(self.close)}" if self.close else ""
        return f"{self.word!r} is not in the vocabulary{hint}"


def excerpt(text: str, limit: int = 60) -> str:
    """A user's text, quoted and short enough for a message."""
    return repr(text if len(text) <= limit else text[:limit] + "…")
