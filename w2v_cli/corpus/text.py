"""A corpus of plain text in files."""

import codecs
import dataclasses
import os
from collections.abc import Sequence

from w2v_cli.corpus.base import BLOCK, TABLE_FLAGS, Blocks, Corpus
from w2v_cli.corpus.paths import expand, is_parquet, name_of
from w2v_cli.errors import W2VError
from w2v_cli.files.sources import open_source
from w2v_cli.model.tokens import Tokenizer


class FileCorpus(Corpus):
    def __init__(self, paths: Sequence[str], encoding: str, errors: str, separator: str | None = None) -> None:
        self.paths, self.encoding, self.errors = expand(paths), encoding, errors
        self.name, self.folders = name_of(paths), list(filter(os.path.isdir, paths))
        self.separator, self.itemised = separator, bool(separator)
        sized = all(path != "-" and os.path.isfile(path) for path in self.paths)
        self.size = sum(map(os.path.getsize, self.paths)) if sized else 0
        self._pieces: list[tuple[str, range | None]] = [(path, None) for path in self.paths]

    def keep_share(self, rank: int, ranks: int) -> None:
        """Read one of so many consecutive shares. Plain files are cut between lines, and other files not at all."""
        sizes = list(map(os.path.getsize, self.paths))
        low, high, start, self._pieces = self.size * rank // ranks, self.size * (rank + 1) // ranks, 0, []
        for path, size in zip(self.paths, sizes, strict=True):
            if max(start, low) < min(start + size, high):
                if self._is_plain(path):
                    self._pieces.append((path, range(_line_start(path, low - start), _line_start(path, high - start))))
                elif low <= start + size // 2 < high:
                    self._pieces.append((path, None))
            start += size
        self.size = sum(os.path.getsize(path) if span is None else len(span) for path, span in self._pieces)

    def _is_plain(self, path: str) -> bool:
        """Whether it can be read from just after any LF byte."""
        name = codecs.lookup(self.encoding).name
        if "\n".encode(name) != b"\n" or name.startswith(("iso2022", "utf-7", "hz")):
            return False
        with open_source(path) as source, open(path, "rb") as file:
            return not source.members and file.read(len(source.head)) == source.head

    def blocks(self, tokenizer: Tokenizer) -> Blocks:
        tokenizer = dataclasses.replace(tokenizer, separator=self.separator)
        for path, span in self._pieces:
            before = self.position - (span.start if span else 0)
            with open_source(path, span=span) as source:
                if is_parquet(source.head):
                    raise W2VError(f"{source.name} is a Parquet table, not text; {TABLE_FLAGS}")
                for block in tokenizer.whole_tokens(source.blocks(self.encoding, self.errors, BLOCK)):
                    if self.size:
                        self.position = before + source.raw.tell()
                    yield block


def _line_start(path: str, position: int) -> int:
    """The first at or after `position`, or the end of the file."""
    if position <= 0:
        return 0
    with open(path, "rb") as file:
        file.seek(min(position, os.path.getsize(path)) - 1)
        while (piece := file.readline(BLOCK)) and not piece.endswith(b"\n"):
            pass
        return file.tell()
