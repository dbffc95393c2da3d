"""Embedding documents from a text file or a table, a batch at a time, and writing their vectors."""

import json
import logging
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from w2v_cli.config.extras import require_extra
from w2v_cli.config.settings import RunSettings
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.sources import STDIN, lines_as_they_arrive
from w2v_cli.files.targets import KeepOld, is_stream, open_target, open_targets
from w2v_cli.formats import npy, text
from w2v_cli.formats.layout import csv_header
from w2v_cli.formats.outputs import VECTOR_COLUMNS, Output, extension_of, vector_json_lines
from w2v_cli.formats.text import number_rows
from w2v_cli.model.matrix import ComputedMatrix
from w2v_cli.model.model import Model
from w2v_cli.model.tokens import ITEM_END
from w2v_cli.progress import Stopwatch, Watcher
from w2v_cli.query.documents import Document, Means, mean_vectors, word_weights
from w2v_cli.tabular.writing import csv_cell

log = logging.getLogger(__name__)
_FORMATS = {
    ".tsv": "tsv",
    ".txt": "tsv",
    ".jsonl": "jsonl",
    ".npy": "npy",
    ".npz": "model",
    ".csv": "csv",
    ".parquet": "parquet",
}
_DOCUMENTS_AT_ONCE = 4096


class _Batch(NamedTuple):
    names: Sequence[str]  # These are the documents' ids, or else their numbers from 1.
    means: Means


@dataclass(frozen=True)
class DocumentOutput:
    """A place to write the vectors of documents."""

    path: str
    format: str
    has_ids: bool

    @classmethod
    def named(cls, path: str, format: str | None, has_ids: bool) -> "DocumentOutput":
        format = format or _FORMATS.get(extension_of(path), "tsv" if is_stream(path) else None)
        if format is None or format not in _FORMATS.values():
            raise W2VError(f"cannot tell the format of {path}; end its name in {', '.join(_FORMATS)}, or pass --format")
        if format in ("model", "parquet") or (format == "npy" and has_ids):
            Output.named(path, format)  # This makes the checks that such a file needs.
        return cls(path, format, has_ids)

    @property
    def paths(self) -> list[str]:
        return [self.path, KeepOld(npy.words_path(self.path))] if self.format == "npy" and self.has_ids else [self.path]

    def write(self, batches: Iterable[_Batch], dim: int, origin: str, temp_dir: str | None) -> None:
        """Write the vectors. JSON Lines and the native format also record the `origin`, a checksum of their model."""
        if temp_dir and not os.access(os.path.join(temp_dir, "."), os.W_OK):
            raise W2VError(f"cannot write in {temp_dir}; give --temp-dir a folder that exists and is writable")
        if self.has_ids:
            batches = _with_distinct_names(batches)
        if self.format == "model":
            _write_model(self.path, batches, dim, origin, temp_dir)
            return
        with open_targets(self.paths) as (stream, *listing):
            if self.format == "npy":
                npy.write_array(stream, _tiles_listing_names(batches, listing), dim, None, temp_dir=temp_dir)
            elif self.format == "parquet":
                from w2v_cli.formats.parquet import write_parquet

                lines = (line for names, means in batches for line in vector_json_lines(names, means.matrix))
                write_parquet(stream, self.path, VECTOR_COLUMNS, lines, temp_dir)
            else:
                self._write_lines(stream, batches, dim, origin)

    def _write_lines(self, stream: BinaryIO, batches: Iterable[_Batch], dim: int, origin: str) -> None:
        if self.format == "csv":
            stream.write(f"{csv_header(dim)}\n".encode())
        done = 0
        for names, means in batches:
            if self.format == "jsonl":
                stream.writelines(_json_lines(names if self.has_ids else None, means, done, origin))
            elif self.format == "csv":
                text.write_rows(stream, list(map(csv_cell, names)), means.matrix, b",")
            elif self.has_ids:
                text.write_rows(stream, names, means.matrix, b"\t")
            else:
                stream.writelines(row + b"\n" for row in number_rows(means.matrix, b"\t"))
            stream.flush()
            done += len(names)


def _with_distinct_names(batches: Iterable[_Batch]) -> Iterator[_Batch]:
    """Refuse a repeated id, since only its first vector could be read back."""
    seen = set()
    for batch in batches:
        for name in batch.names:
            if name in seen:
                raise W2VError(f"two documents have the id {excerpt(name)}; give --id a unique column")
            seen.add(name)
        yield batch


def _json_lines(ids: Sequence[str] | None, means: Means, done: int, origin: str) -> Iterator[bytes]:
    for index, values in enumerate(number_rows(means.matrix, b",")):
        name = b'"id":%s,' % json.dumps(ids[index], ensure_ascii=False).encode() if ids else b""
        guessed = b'"guessed":%d,' % means.guessed[index] if means.guessed[index] else b""
        yield b'{%s"line":%d,"known":%d,%s"origin":"%s","vector":[%s]}\n' % (
            name,
            done + index + 1,
            means.known[index],
            guessed,
            origin.encode(),
            values,
        )


def _tiles_listing_names(batches: Iterable[_Batch], listings: Sequence[BinaryIO]) -> Iterator[np.ndarray]:
    for names, means in batches:
        for listing in listings:
            listing.writelines(f"{name}\n".encode() for name in names)
        yield means.matrix


def _write_model(path: str, batches: Iterable[_Batch], dim: int, origin: str, temp_dir: str | None) -> None:
    """Write a native file. It starts with all the names, so the vectors wait in a temporary file."""
    names: list[str] = []
    with tempfile.TemporaryFile(dir=temp_dir) as waiting:
        for batch in batches:
            names += batch.names
            waiting.write(batch.means.matrix.data)
        if not names:
            raise W2VError(f"cannot write {path}: there are no documents")

        def read_rows(ids: np.ndarray) -> np.ndarray:
            waiting.seek(4 * dim * int(ids[0]))  # A writer asks for consecutive rows.
            return np.frombuffer(waiting.read(4 * dim * len(ids)), np.float32).reshape(-1, dim)

        from w2v_cli.formats.native import write_native

        documents = Model.of_vectors(names, ComputedMatrix((len(names), dim), read_rows))
        documents.origin = origin
        with open_target(path) as stream:
            write_native(stream, documents)


@dataclass
class Coverage:
    """How much of some documents had vectors."""

    known: int = 0
    guessed: int = 0
    skipped: int = 0
    empty: int = 0  # This counts documents, and the others count tokens.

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
    model: Model, given: Any, run: RunSettings, id_column: str | None, weighting: str, watch: Watcher
) -> Iterator[_Batch]:
    """Yield the vectors of the documents in some paths or a data frame, and say at the end what was skipped."""
    weights = word_weights(model, weighting)
    stopwatch = Stopwatch("embedding", watch)
    done = 0
    coverage = Coverage()
    for ids, documents in _table_documents(given, run, id_column) if run.column else _text_documents(given, run):
        for start in range(0, len(documents), _DOCUMENTS_AT_ONCE):
            part = slice(start, start + _DOCUMENTS_AT_ONCE)
            if model.file:
                model.file.require_unchanged()
            means = mean_vectors(model, documents[part], weights)
            count = len(means.known)
            yield _Batch(ids[part] if ids else list(map(str, range(done + 1, done + count + 1))), means)
            done += count
            coverage.add(means)
            stopwatch.report(None, done)
    coverage.report("rows" if run.column else "lines")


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
