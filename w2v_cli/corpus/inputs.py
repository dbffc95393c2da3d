"""The text of a corpus, from paths or from token lists, in blocks that end between tokens."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from w2v_cli.config.settings import RunSettings
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.sources import STDIN, open_source
from w2v_cli.model.tokens import Tokenizer

BLOCK = 1 << 20  # characters


def expand(paths: Iterable[str], _parents: tuple[str, ...] = ()) -> list[str]:
    """Replace each folder by the files under it, sorted by name. Hidden files in folders are passed over."""
    files = []
    for path in paths:
        if path != "-" and os.path.isdir(path):
            if (real := os.path.realpath(path)) in _parents:
                continue  # a link back up the tree
            try:
                names = sorted(name for name in os.listdir(path) if not name.startswith("."))
            except OSError as error:
                raise W2VError(f"cannot read {path}: {error.strerror}; check its permissions") from None
            inside = expand((os.path.join(path, name) for name in names), (*_parents, real))
            if not inside and not _parents:
                raise W2VError(f"the folder {path} holds no files; name a folder with text in it")
            files += inside
        elif path == "-" or os.access(path, os.R_OK):
            files.append(path)
        else:
            cause = "Permission denied" if os.path.exists(path) else "No such file or directory"
            hint = "; in Python, text must be split into lists of tokens" * (len(path.split()) > 2)
            raise W2VError(f"cannot read {path}: {cause}; check the path{hint}")
    return files


class FileCorpus:
    def __init__(self, paths: Sequence[str], encoding: str, errors: str) -> None:
        self.paths, self.encoding, self.errors = expand(paths), encoding, errors
        self.name = ", ".join(STDIN if path == "-" else path for path in paths[:3]) + ", …" * (len(paths) > 3)
        self.folders = list(filter(os.path.isdir, paths))
        sized = all(path != "-" and os.path.isfile(path) for path in self.paths)
        self.size = sum(map(os.path.getsize, self.paths)) if sized else 0
        self.position = 0  # bytes on disk that have been read, if `size` is known

    def blocks(self, tokenizer: Tokenizer) -> Iterator[str]:
        for path in self.paths:
            before = self.position
            with open_source(path) as source:
                for block in tokenizer.whole_tokens(source.blocks(self.encoding, self.errors, BLOCK)):
                    if self.size:
                        self.position = before + source.raw.tell()
                    yield block


class ListCorpus:
    """An iterable of token lists, each one a line. It is read once."""

    name = "the corpus"
    size = position = 0

    def __init__(self, lines: Iterable[Iterable[object]]) -> None:
        self.lines, self.paths, self.folders = lines, list[str](), list[str]()

    def blocks(self, tokenizer: Tokenizer) -> Iterator[str]:
        return tokenizer.whole_tokens(self._joined())

    def _joined(self) -> Iterator[str]:
        lines, size = [], 0
        for number, line in enumerate(self.lines, 1):
            if isinstance(line, str | bytes) or not isinstance(line, Iterable):
                raise W2VError(f"item {number} of the corpus is not a list of tokens; split it first")
            tokens = [token.decode(errors="replace") if isinstance(token, bytes) else str(token) for token in line]
            text = " ".join(tokens)
            if text.split() != tokens or "\0" in text:
                bad = next(token for token in tokens if token.split() != [token] or "\0" in token)
                raise W2VError(
                    f"item {number} of the corpus has the token {excerpt(bad)}, which is empty or holds "
                    "whitespace or NUL; drop it, or join its parts with _"
                )
            lines.append(text)
            if (size := size + len(text) + 1) >= BLOCK:
                yield "\n".join(lines) + "\n"
                lines, size = [], 0
        if lines:
            yield "\n".join(lines) + "\n"


Corpus = FileCorpus | ListCorpus


def open_corpus(source: Iterable[Any], run: RunSettings) -> Corpus:
    """Paths or token lists, as the first item shows."""
    items = iter(source)
    first = list(itertools.islice(items, 1))
    if not first or not isinstance(first[0], str | os.PathLike):
        return ListCorpus(itertools.chain(first, items))
    return FileCorpus([os.fspath(path) for path in (*first, *items)], run.encoding, run.encoding_errors)
