"""Embedding documents from a text file or a table, a batch at a time, and writing their vectors."""

import logging
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np

from w2v_cli.config.extras import require_extra
from w2v_cli.config.settings import RunSettings
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.sources import STDIN, lines_as_they_arrive
from w2v_cli.files.targets import open_target
from w2v_cli.formats.origins import origin_of
from w2v_cli.formats.outputs import EXTENSIONS, Output, VectorRows, format_of
from w2v_cli.model.matrix import ComputedMatrix
from w2v_cli.model.model import Model
from w2v_cli.model.tokens import ITEM_END
from w2v_cli.progress import Stopwatch, Watcher
from w2v_cli.query.documents import Document, Means, mean_vectors, word_weights

log = logging.getLogger(__name__)
_EXTENSIONS = EXTENSIONS | {".txt": "tsv", ".tsv": "tsv", ".jsonl": "jsonl"}
_DOCUMENTS_AT_ONCE = 4096
Reading = Callable[[], AbstractContextManager[Model]]  # Gives the model, and checks that its file has not changed.


def document_output(path: str, format: str | None, has_ids: bool) -> Output:
    return Output(path, format_of(path, format, _EXTENSIONS, dict.fromkeys(_EXTENSIONS.values())), has_words=has_ids)


def write_documents(output: Output, batches: Iterable[VectorRows], dim: int, origin: str, temp_dir: str | None) -> None:
    """Write the vectors as they come. NumPy's formats start with a count, so for them they wait in a temporary file."""
    if temp_dir and not os.access(os.path.join(temp_dir, "."), os.W_OK):
        raise W2VError(f"cannot write in {temp_dir}; give --temp-dir a folder that exists and is writable")
    if output.format not in ("model", "npy"):
        with open_target(output.path) as stream:
            output.write_rows(stream, batches, (0, dim), temp_dir)
        return
    names: list[str] = []
    with tempfile.TemporaryFile(dir=temp_dir) as waiting:
        for batch in batches:
            names += batch.words
            waiting.write(batch.matrix.data)
        if not names and output.format == "model":
            raise W2VError(f"cannot write {output.path}: there are no documents")

        def read_rows(ids: np.ndarray) -> np.ndarray:
            waiting.seek(4 * dim * int(ids[0]))  # A writer asks for consecutive rows.
            return np.frombuffer(waiting.read(4 * dim * len(ids)), np.float32).reshape(-1, dim)

        documents = Model.of_vectors(names, ComputedMatrix((len(names), dim), read_rows))
        documents.origin = origin
        output.write(documents)


@dataclass
class Coverage:
    """How much of some documents had vectors."""

    known: int = 0
    guessed: int = 0
    skipped: int = 0
    empty: int = 0  # Documents. The others count tokens.

    def add(self, means: Means) -> None:
        self.known += sum(means.known)
        self.guessed += sum(means.guessed)
        self.skipped += means.skipped
        self.empty += means.known.count(0)

    def report(self, noun: str) -> None:
        """Say in one line what was left out or guessed. `noun` names the documents."""
        tokens = self.known + self.skipped
        facts = {
            f"skipped {self.skipped / max(1, tokens):.1%} of the {tokens:,} tokens, which have no vector": self.skipped,
            f"built vectors from subwords for {self.guessed:,} of the words": self.guessed,
            f"{self.empty:,} of the {noun} had no known word and got zeros": self.empty,
        }
        if line := "; ".join(filter(facts.get, facts)):
            log.log(logging.WARNING if self.empty or self.guessed else logging.INFO, line)


def embed_documents(
    reading: Reading, given: Any, run: RunSettings, id_column: str | None, weighting: str, watch: Watcher
) -> Iterator[VectorRows]:
    """Yield the vectors of the documents in some paths or a data frame, and say at the end what was skipped."""
    with reading() as model:
        weights = word_weights(model, weighting)
        origin = origin_of(model)
    stopwatch = Stopwatch("embedding", watch)
    done = 0
    coverage = Coverage()
    seen: set[str] = set()
    for ids, documents in _table_documents(given, run, id_column) if run.column else _text_documents(given, run):
        for name in ids or ():
            if name in seen:  # Only its first vector could be read back.
                raise W2VError(f"two documents have the id {excerpt(name)}; give --id a unique column")
            seen.add(name)
        for start in range(0, len(documents), _DOCUMENTS_AT_ONCE):
            part = slice(start, start + _DOCUMENTS_AT_ONCE)
            with reading() as model:
                means = mean_vectors(model, documents[part], weights)
            names = ids[part] if ids else [str(done + row + 1) for row in range(len(means.known))]
            yield VectorRows(names, means.matrix, _records(names if ids else None, means, done, origin))
            done += len(names)
            coverage.add(means)
            stopwatch.report(None, done)
    coverage.report("rows" if run.column else "lines")


def _records(ids: Sequence[str] | None, means: Means, done: int, origin: str) -> Iterator[dict[str, Any]]:
    for row, (known, guessed) in enumerate(zip(means.known, means.guessed, strict=True)):
        record = ({"id": ids[row]} if ids else {}) | {"line": done + row + 1, "known": known}
        yield record | ({"guessed": guessed} if guessed else {}) | {"origin": origin}


def _text_documents(paths: Iterable[str], run: RunSettings) -> Iterator[tuple[None, Sequence[Document]]]:
    from w2v_cli.corpus.diagnose import looks_like_table

    for path in paths:
        for number, lines in enumerate(lines_as_they_arrive(run.encoding, run.encoding_errors, path)):
            if number == 0 and not (run.plain_text or run.separator) and looks_like_table(path, lines):
                raise W2VError(
                    f"{STDIN if path == '-' else path} looks like a table; pass --column NAME, or --plain-text to "
                    "embed each whole line"
                )
            yield None, [line.split(run.separator) for line in lines] if run.separator else lines


def _table_documents(
    given: Any, run: RunSettings, id_column: str | None
) -> Iterator[tuple[list[str] | None, Sequence[Document]]]:
    require_extra("tables", "reading a table")
    from w2v_cli.corpus.inputs import open_corpus
    from w2v_cli.corpus.tables.column import ColumnCorpus

    corpus = open_corpus(given, run)
    assert isinstance(corpus, ColumnCorpus)
    blank_rows = 0
    for rows in corpus.rows(id_column):
        if id_column:
            filled = [index for index, line in enumerate(rows.lines) if line or rows.ids[index] is not None]
            blank_rows += len(rows.lines) - len(filled)
            rows = rows._replace(lines=[rows.lines[i] for i in filled], ids=[rows.ids[i] for i in filled])
        if id_column and None in rows.ids:
            raise W2VError(
                f"{corpus.name}: the row with the text {excerpt(rows.lines[rows.ids.index(None)])} has an empty "
                f"{excerpt(id_column)}; give every row an id, or drop --id"
            )
        documents = [line.split(ITEM_END) for line in rows.lines] if rows.itemised else rows.lines
        yield list(map(str, rows.ids)) if id_column else None, documents
    if blank_rows:
        log.warning(f"skipped {blank_rows:,} of the rows of {corpus.name}, which have neither an id nor a text")
