"""Errors that a user can act on. Each message names the cause and the fix."""


class W2VError(Exception):
    """Bad input, or a failure that is not the program's fault."""


class UnknownWord(W2VError, KeyError):
    """A word that has no vector."""

    def __init__(self, word: str, hint: str = "") -> None:
        super().__init__(word, hint)
        self.word, self.hint = word, hint

    def __str__(self) -> str:
        return f"{excerpt(self.word)} is not in the vocabulary" + f"; {self.hint}" * bool(self.hint)


def excerpt(text: str, limit: int = 60) -> str:
    """A user's text, quoted and short enough for a message."""
    return repr(text if len(text) <= limit else text[:limit] + "…")
