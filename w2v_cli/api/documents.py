"""Embedding documents from a text file or a table, a batch at a time, and writing their vectors."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from w2v_cli.api.queries import using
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
from w2v_cli.query.documents import Document, Embedder, Means, report_coverage

_EXTENSIONS = EXTENSIONS | {".txt": "tsv", ".tsv": "tsv", ".jsonl": "jsonl"}
_DOCUMENTS_AT_ONCE = 4096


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


def embed_documents(
    model: Model, given: Any, run: RunSettings, id_column: str | None, weighting: str, watch: Watcher
) -> Iterator[VectorRows]:
    """Yield the vectors of the documents in some paths or a data frame, and say at the end what was skipped."""
    embedder = Embedder(model, weighting)
    origin = origin_of(model)
    stopwatch = Stopwatch("embedding", watch)
    done = 0
    coverage = Counter[str]()
    seen: set[str] = set()
    for ids, documents in _table_documents(given, run, id_column) if run.column else _text_documents(given, run):
        for name in ids or ():
            if name in seen:  # Only its first vector could be read back.
                raise W2VError(f"two documents have the id {excerpt(name)}; give --id a unique column")
            seen.add(name)
        for start in range(0, len(documents), _DOCUMENTS_AT_ONCE):
            part = slice(start, start + _DOCUMENTS_AT_ONCE)
            with using(model):
                means = embedder.means(documents[part])
            names = ids[part] if ids else [str(done + row + 1) for row in range(len(means.known))]
            yield VectorRows(names, means.matrix, _records(names if ids else None, means, done, origin))
            done += len(names)
            coverage += means.coverage
            stopwatch.report(None, done)
    report_coverage(coverage, "rows" if run.column else "lines")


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
    for rows in corpus.rows(id_column):
        lines, ids = rows.lines, None
        if id_column:
            named = list(zip(rows.ids, rows.lines, strict=True))
            if nameless := [line for name, line in named if name is None and line]:
                raise W2VError(
                    f"{corpus.name}: the row with the text {excerpt(nameless[0])} has an empty {excerpt(id_column)}; "
                    "give every row an id, or drop --id"
                )
            ids = [str(name) for name in rows.ids if name is not None]  # The other rows are blank.
            lines = [line for name, line in named if name is not None]
        yield ids, [line.split(ITEM_END) for line in lines] if rows.itemised else lines
