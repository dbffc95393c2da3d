"""A corpus of token lists, given in Python."""

from collections.abc import Iterable

from w2v_cli.corpus.base import BLOCK, Blocks, Corpus
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.model.tokens import ITEM_END, Tokenizer, as_items


class ListCorpus(Corpus):
    """Each list is a line. They are read once."""

    def __init__(self, lists: Iterable[Iterable[object]], itemised: bool = False) -> None:
        self.lists, self.itemised = lists, itemised

    def blocks(self, tokenizer: Tokenizer) -> Blocks:
        lines, size = [], 0
        for number, line in enumerate(self.lists, 1):
            if isinstance(line, str | bytes) or not isinstance(line, Iterable):
                raise W2VError(f"item {number} of the corpus is not a list of tokens; split it first")
            tokens = [token.decode(errors="replace") if isinstance(token, bytes) else str(token) for token in line]
            lines.append(ITEM_END.join(as_items(tokens)) if self.itemised else _spaced(tokens, number))
            if (size := size + len(lines[-1]) + 1) >= BLOCK:
                yield "\n".join(lines) + "\n"
                lines, size = [], 0
        if lines:
            yield "\n".join(lines) + "\n"


def _spaced(tokens: list[str], number: int) -> str:
    text = " ".join(tokens)
    if text.split() != tokens or "\0" in text:
        bad = next(token for token in tokens if token.split() != [token] or "\0" in token)
        raise W2VError(
            f"item {number} of the corpus has the token {excerpt(bad)}, which is empty or holds whitespace or NUL; "
            "drop it, join its parts with _, or pass separator=',' to take tokens as they are"
        )
    return text
