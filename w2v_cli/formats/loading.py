"""Opening a model or a vector file. Its format is recognised by its content."""

import codecs
import dataclasses
import io
import logging
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from w2v_cli.config.extras import require_extra
from w2v_cli.corpus.paths import is_parquet
from w2v_cli.errors import W2VError, excerpt, excerpts
from w2v_cli.files.machine import require_memory
from w2v_cli.files.sources import ZIP_MAGIC, Source, open_source
from w2v_cli.formats import binary, fasttext, npy
from w2v_cli.formats.native import open_native
from w2v_cli.formats.text import TextRows
from w2v_cli.model.matrix import ArrayMatrix, all_finite, tiles_of
from w2v_cli.model.model import Model

log = logging.getLogger(__name__)
_PICKLES = tuple(bytes([0x80, protocol]) for protocol in range(2, 6))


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


def describe(model: Model) -> dict[str, Any]:
    """Return the facts that `w2v info` prints, without reading a matrix."""
    facts: dict[str, Any] = {"kind": "vectors", "words": len(model), "dim": model.dim}
    if not model.has_outputs:
        return facts | (model.features.scheme.options if model.features else {})
    facts |= {"kind": "model", "tokens": model.tokens, "never_trained": int((~model.trained).sum())}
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
        return open_native(source, mapped)
    if source.head.startswith(fasttext.MAGIC):
        return fasttext.open_fasttext(source)
    if source.head.startswith(_PICKLES):
        raise W2VError(f"{source.name} is a pickle, such as a gensim model; export it with wv.save_word2vec_format")
    if source.head.startswith(npy.MAGIC):
        return _checked_vectors(source.name, *npy.read_vectors(source, encoding))
    if is_parquet(source.head):
        require_extra("tables", "reading Parquet")
        from w2v_cli.formats import parquet

        return _checked_vectors(source.name, *parquet.read_vectors(source, limit))
    if kind := source.binary_kind:
        raise W2VError(f"{source.name} is {kind}, not a model or a vector file; check the order of the arguments")
    if source.head.startswith((b"\xff\xfe", b"\xfe\xff")) and codecs.lookup(encoding).name == "utf-8":
        raise W2VError(f"{source.name} is UTF-16; pass --model-encoding utf-16")
    try:
        if shape := binary.binary_shape(source.head, encoding):
            batches = binary.read_rows(source, encoding, shape[1], limit)
            return _checked_vectors(source.name, *_gathered(source.name, batches, *shape, limit))
        return _read_text(source, limit, encoding)
    except UnicodeError as error:  # The UTF-16 and UTF-32 codecs insist on a byte order mark.
        raise W2VError(f"{source.name} is not {encoding} ({error}); try another --model-encoding") from None


def read_query_vectors(
    source: Source, dim: int, encoding: str, errors: str, origin: str = ""
) -> Iterator[tuple[list[str], np.ndarray]]:
    """Yield the names and vectors that `w2v embed` wrote, as they arrive. One with no name gets its number, from 1."""
    batches: Iterator[tuple[list[str], np.ndarray]]
    if source.head.startswith(npy.MAGIC):
        matrix = npy.read_matrix(source)
        if matrix.shape[1] != dim or not all_finite(matrix):
            raise W2VError(f"{source.name} has shape {matrix.shape}; give rows of {dim} numbers, none NaN or infinite")
        batches = (([""] * len(tile), tile) for _, tile in tiles_of(matrix))
    else:
        batches = TextRows(source.name, source.blocks(encoding, errors), dim, origin).read()
    count = 0
    for names, rows in batches:
        yield [name or str(number) for number, name in enumerate(names, count + 1)], rows
        count += len(rows)


def _read_text(source: Source, limit: int | None, encoding: str) -> Model:
    name = source.name
    text = io.TextIOWrapper(source.stream, encoding, "replace")
    block = ""
    rows = TextRows(name, (block := more for more in iter(lambda: text.read(1 << 20), "")))
    if not rows.dim:
        raise W2VError(f"{name} is empty; give a model or a vector file")
    words, matrix = _gathered(name, rows.read(limit), rows.promised, rows.dim, limit)
    is_table = bool(rows.header) and not rows.is_exported
    if rows.promised is None and len(words) > 2 and _ends_in_totals(words, matrix, is_table):
        raise W2VError(f"{name}: its last row, {excerpt(words[-1])}, holds the totals of the others; remove it")
    if len(words) != limit and not block[-1].isspace():
        log.warning(f"{name} does not end with a newline; if it was truncated, its last value is cut short")
    if is_table:
        log.info(f"{name}: skipping the header row {excerpt(rows.header)}")
    return dataclasses.replace(_checked_vectors(name, words, matrix), origin=rows.origin)


def _ends_in_totals(words: list[str], matrix: np.ndarray, is_table: bool) -> bool:
    """Whether the last row holds totals. A word may be `Total`, and in a small example one row may be a sum."""
    last = matrix[-1, :8].astype(np.float64)
    is_sum = np.linalg.norm(matrix[:-1, :8].sum(axis=0, dtype=np.float64) - last) < 0.01 * np.linalg.norm(last)
    if re.fullmatch(r"(?i)(grand )?totals?:?", words[-1]):
        return bool(is_sum) or (is_table and not words[-1].islower())
    return bool(is_sum) and len(words) > 10 and len(last) > 1


def _gathered(
    name: str, batches: Iterable[tuple[list[str], np.ndarray]], promised: int | None, dim: int, limit: int | None
) -> tuple[list[str], np.ndarray]:
    """Join batches of rows, and hold them to the number that a header promised."""
    if promised is not None:
        what = f"{name}, whose header promises {promised:,} rows of {dim:,} values,"
        fix = "read only the first rows with --limit, or correct its first line if that is wrong"
        require_memory(4 * dim * max(1, min(promised, limit or promised)), what, fix)
    words: list[str] = []
    values = bytearray()  # Unlike an array, this grows in place.
    for new_words, matrix in batches:
        words += new_words
        values += matrix.data
    adds_unknown_row = len(words) - 1 == promised and words[-1] == "<unk>"  # GloVe's header leaves that out.
    if promised is not None and len(words) not in (promised, limit) and not adds_unknown_row:
        raise W2VError(
            f"{name}: its header promises {promised:,} rows and it holds {len(words):,}; if it is truncated, fetch it "
            "again, and otherwise correct its first line"
        )
    return words, np.frombuffer(values, np.float32).reshape(-1, dim)


def _checked_vectors(name: str, words: list[str], matrix: np.ndarray) -> Model:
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
            f"{name}: {len(garbled):,} of the words, such as {excerpt(garbled[0])}, cannot be decoded; "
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
