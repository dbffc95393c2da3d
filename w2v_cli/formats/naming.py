"""The words that each exported format can hold, and what the others are written as."""

import logging
import re

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.formats.binary import MAX_WORD_BYTES
from w2v_cli.tabular.cells import is_number, looks_like_a_value

log = logging.getLogger(__name__)
_FORBIDDEN = {"text": " \t\r\n", "binary": " \n\0", "glove": " \t\r\n\ufeff", "projector": "\t\r\n", "fasttext": "\0"}


def writable_words(path: str, words: list[str], format: str) -> list[str]:
    """The words, with `_` for what would break a row. Refuses to make two of them the same."""
    forbidden = re.compile(f"[{_FORBIDDEN[format]}]")
    if format == "binary" and (long := [word for word in words if len(word.encode()) > MAX_WORD_BYTES]):
        raise W2VError(f"cannot write {path}: {excerpt(long[0])} is too long for a binary file; pass --format text")
    changes = {word: forbidden.sub("_", word) for word in filter(forbidden.search, words)}
    if format == "glove":
        changes = {word: new for word, new in changes.items() if not _is_phrase(word)}
    elif format == "projector":  # it skips blank lines, which would shift every later label
        changes |= {word: ascii(word) for word in words if not word.replace("\ufeff", "").strip()}
    if not changes:
        return words
    owners: dict[str, str] = {}
    for word in words:
        if (other := owners.setdefault(new := changes.get(word, word), word)) != word:
            raise W2VError(
                f"cannot write {path}: this format cannot hold {excerpt(word if word in changes else other)} as it is, "
                f"so {excerpt(other)} and {excerpt(word)} would both become the same word, {excerpt(new)}; "
                "write an .npz, which holds any word, or rename one of them"
            )
    word, new = next(iter(changes.items()))
    log.warning(
        f"{path}: this format cannot hold the spaces, tabs or other blanks in {len(changes):,} of the words, "
        f"so {excerpt(word)}, for one, is written as {excerpt(new)}"
    )
    return list(owners)


def _is_phrase(word: str) -> bool:
    """Parts between single spaces, none of which a reader could take for a value."""
    parts = word.split(" ")
    numeric = any(is_number(part.replace(",", ".")) or looks_like_a_value(part, ()) for part in parts[1:])
    return parts == word.split() and "\ufeff" not in word and not numeric
