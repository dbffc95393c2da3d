"""A corpus of plain text in files."""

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

    def blocks(self, tokenizer: Tokenizer) -> Blocks:
        tokenizer = dataclasses.replace(tokenizer, separator=self.separator)
        for path in self.paths:
            before = self.position
            with open_source(path) as source:
                if is_parquet(source.head):
                    raise W2VError(f"{source.name} is a Parquet table, not text; {TABLE_FLAGS}")
                for block in tokenizer.whole_tokens(source.blocks(self.encoding, self.errors, BLOCK)):
                    if self.size:
                        self.position = before + source.raw.tell()
                    yield block
