"""Opening a model or a vector file. Its format is recognised by its content."""

import dataclasses
import itertools
import json
import logging
from typing import Any

import numpy as np

from w2v_cli.config.extras import require_extra
from w2v_cli.corpus.paths import is_parquet
from w2v_cli.errors import W2VError, excerpt, excerpts
from w2v_cli.files.machine import require_memory
from w2v_cli.files.sources import HEAD, ZIP_MAGIC, Source, open_source
from w2v_cli.formats import binary, fasttext, npy, text
from w2v_cli.formats.layout import Layout, layout_of
from w2v_cli.formats.native import open_native
from w2v_cli.formats.origins import require_origin
from w2v_cli.formats.vector_rows import as_exported
from w2v_cli.model.matrix import ArrayMatrix, all_finite
from w2v_cli.model.model import Model

log = logging.getLogger(__name__)
_PICKLES = tuple(bytes([0x80, protocol]) for protocol in range(2, 6))
_MOST_DIMENSIONS = 1 << 24
_SURPLUS = 1000  # This many rows past a header's count are read, to say how many there really are.


def load(path: str, limit: int | None = None, encoding: str = "utf-8", mapped: bool = True) -> Model:
    """Open a model or a vector file of any format. See `read` for the arguments."""
    with open_source(path) as source:
        return read(source, limit, encoding, mapped)


def load_model(path: str, purpose: str) -> Model:
    """Open a whole model, for a `purpose` that word vectors alone cannot serve."""
    with open_source(path) as source:
        model = read(source, limit=1)
    model.require_outputs(purpose, source.name)
    return model


def describe(model: Model, limit: int | None = None) -> dict[str, Any]:
    """Return the facts that `w2v info` prints, without reading a matrix."""
    facts: dict[str, Any] = {"kind": "vectors", "words": min(len(model), limit or len(model)), "dim": model.dim}
    if not model.has_outputs:
        return facts | (model.features.scheme.options if model.features else {})
    facts |= {"kind": "model", "tokens": model.tokens, "never_trained": int((~model.trained[:limit]).sum())}
    if len(model.rare):
        facts["rare_tokens"] = len(model.rare)
    if model.checkpoint:
        state = model.checkpoint.state
        facts |= {"kind": "checkpoint", "done": state.jobs_done / (state.jobs * model.settings.epochs)}
    return facts | {"losses": model.losses, "settings": model.settings.stored()}


def read(source: Source, limit: int | None = None, encoding: str = "utf-8", mapped: bool = True) -> Model:
    """Read a model from an open file.

    A file of rows is read only as far as `limit` of them. Other formats come whole, and `Model.first` cuts them.
    With `mapped`, a native model's matrices stay in the file until they are used.
    """
    if len(source.members) > 1:
        raise W2VError(
            f"{source.name} holds {len(source.members):,} files ({excerpts(source.members)}) and a model is one; "
            "unzip the one you want, or pipe it in with `unzip -p`"
        )
    if source.head.startswith(ZIP_MAGIC):
        if source.members:
            source.raw = source.stream  # The file itself is the zip around the model, so it cannot be mapped.
        return open_native(source, mapped)
    if source.head.startswith(fasttext.MAGIC):
        return fasttext.open_fasttext(source)
    if source.head.startswith(_PICKLES):
        raise W2VError(f"{source.name} is a pickle, such as a gensim model; export it with wv.save_word2vec_format")
    if source.head.startswith(npy.MAGIC):
        words, matrix = npy.read_vectors(source, encoding)
    elif source.head.startswith(b'{"id":'):
        return _read_documents(source, limit)
    elif is_parquet(source.head):
        require_extra("tables", "reading Parquet")
        from w2v_cli.formats import parquet

        words, matrix = parquet.read_vectors(source, limit)
    else:
        words, matrix = _read_rows(source, layout_of(source, encoding), limit, encoding)
    return checked_vectors(source.name, words, matrix, encoding)


def _read_documents(source: Source, limit: int | None) -> Model:
    """Read the JSON Lines that `w2v embed --id` writes."""
    ids = []
    origin = ""
    rows: list[np.ndarray] = []
    for number, line in itertools.islice(source.lines(), limit):
        try:
            record = json.loads(line)
            ids.append(str(record["id"]).replace("\n", " "))
            rows.append(np.array(record["vector"], np.float32).reshape(len(rows[0]) if rows else -1))
        except (ValueError, KeyError, TypeError, RecursionError):
            raise W2VError(
                f"{source.name}, line {number}: this is not an object with an id and a vector as long as the others"
            ) from None
        require_origin(record.get("origin", ""), origin, f"{source.name}, line {number}: this vector")
        origin = origin or str(record.get("origin", ""))
    return dataclasses.replace(checked_vectors(source.name, ids, np.array(rows), "utf-8"), origin=origin)


def _read_rows(source: Source, layout: Layout, limit: int | None, encoding: str) -> tuple[list[str], np.ndarray]:
    promised = layout.promised
    most = limit
    if promised is not None:
        most = min(promised + _SURPLUS, limit or promised + _SURPLUS)
        if len(source.head) >= HEAD:  # A smaller file is already in memory, and reading it gives a better message.
            _require_possible(source.name, min(promised, most), layout.dim)
    try:
        if layout.split:
            words, values = text.read_rows(source, encoding, layout, most)
        else:
            words, values = binary.read_rows(source, encoding, layout.dim, most)
    except UnicodeError as error:
        raise W2VError(f"{source.name} is not {encoding} ({error}); try another --model-encoding") from None
    if promised is not None and len(words) not in (promised, limit):
        adds_unknown_row = len(words) == promised + 1 and words[-1] == "<unk>"  # GloVe's header leaves that out.
        if not adds_unknown_row:
            held = f"{len(words):,} or more" if len(words) == most else f"{len(words):,}"
            fix = "correct its first line"
            if len(words) < promised:
                fix = f"if it is truncated, fetch it again; otherwise {fix}"
            raise W2VError(f"{source.name}: its header promises {promised:,} rows and it holds {held}; {fix}")
    if layout.above and layout.split is not as_exported:
        log.info(f"{source.name}: skipping the header row {excerpt(layout.above[-1])}")
    return words, np.frombuffer(values, np.float32).reshape(-1, layout.dim)


def _require_possible(name: str, rows: int, dim: int) -> None:
    if dim > _MOST_DIMENSIONS:
        raise W2VError(
            f"{name}: its header gives each row {dim:,} values, which is impossible, so the file is damaged; "
            "correct its first line, or fetch it again"
        )
    require_memory(
        4 * rows * dim,
        f"{name}, whose header promises {rows:,} rows of {dim:,} values,",
        "read only the first rows with --limit, or correct its first line if that is wrong",
    )


def checked_vectors(name: str, words: list[str], matrix: np.ndarray, encoding: str) -> Model:
    """Return a model of these vectors. Refuse values that are not finite, and drop empty and repeated words."""
    if not all_finite(matrix):
        row = int(np.isfinite(matrix).all(axis=1).argmin())
        raise W2VError(
            f"{name}, row {row + 1:,}: the vector of {excerpt(words[row])} holds NaN or infinity; "
            "train or export it again"
        )
    garbled = [word for word in words if "\ufffd" in word]
    if garbled:
        log.warning(
            f"{name}: {len(garbled):,} of the words, such as {excerpt(garbled[0])}, are not valid {encoding}; "
            "if the file has another encoding, name it with --model-encoding"
        )
    blank = [row for row, word in enumerate(words) if not word.strip(" ")]
    if blank:
        log.warning(f"{name}: ignoring {len(blank):,} rows whose word is empty, such as row {blank[0] + 1:,}")
        words = [word for word in words if word.strip(" ")]
        matrix = np.delete(matrix, blank, axis=0)
    if not words:
        raise W2VError(f"{name} holds no vectors; give a file with at least one row")
    if len(set(words)) < len(words):
        first_rows: dict[str, int] = {}
        repeats = [word for row, word in enumerate(words) if first_rows.setdefault(word, row) != row]
        log.warning(
            f"{name}: ignoring {len(repeats):,} duplicate rows, such as {excerpt(repeats[0])}; each first row is kept"
        )
        words = list(first_rows)
        matrix = matrix[list(first_rows.values())]
    return Model.of_vectors(words, ArrayMatrix(matrix))
