"""Opening a MODEL: its format is recognised by content."""

import logging
from typing import Any

import numpy as np

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.machine import require_memory
from w2v_cli.files.sources import HEAD, ZIP_MAGIC, Source, open_source
from w2v_cli.formats import binary, fasttext, text
from w2v_cli.formats.layout import Layout, layout_of
from w2v_cli.formats.native import open_native
from w2v_cli.model.matrix import ArrayMatrix, all_finite
from w2v_cli.model.model import Model

log = logging.getLogger(__name__)
_PICKLES = tuple(bytes([0x80, protocol]) for protocol in range(2, 6))
_MOST_DIMENSIONS = 1 << 24
_SURPLUS = 1000  # rows past a header's count that are read, to say how many there are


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
    if model.checkpoint:
        state = model.checkpoint.state
        facts |= {"kind": "checkpoint", "done": state.jobs_done / (state.jobs * model.settings.epochs)}
    return facts | {"losses": model.losses, "settings": model.settings.stored()}


def read(source: Source, limit: int | None = None, encoding: str = "utf-8", mapped: bool = True) -> Model:
    """Read a model from an open file.

    A word2vec, GloVe or CSV file is read only as far as `limit` rows. Other formats come whole, and `Model.first`
    cuts them. With `mapped`, a native model's matrices stay in the file until they are used.
    """
    if len(source.members) > 1:
        some = ", ".join(map(excerpt, source.members[:10])) + ", …" * (len(source.members) > 10)
        raise W2VError(
            f"{source.name} holds {len(source.members):,} files ({some}) and a model is one; "
            "unzip the one you want, or pipe it in with `unzip -p`"
        )
    if source.head.startswith(ZIP_MAGIC):
        if source.members:
            source.raw = source.stream  # the file itself is the zip around the model
        return open_native(source, mapped)
    if source.head.startswith(fasttext.MAGIC):
        return fasttext.open_fasttext(source)
    if source.head.startswith(_PICKLES):
        raise W2VError(f"{source.name} is a pickle, such as a gensim model; export it with wv.save_word2vec_format")
    layout = layout_of(source, encoding)
    words, values = _read_rows(source, layout, limit, encoding)
    if layout.above:
        log.info(f"{source.name}: passing over the header row {excerpt(layout.above[-1])}")
    return _vetted(source.name, words, np.frombuffer(values, np.float32).reshape(-1, layout.dim), encoding)


def _read_rows(source: Source, layout: Layout, limit: int | None, encoding: str) -> tuple[list[str], bytearray]:
    promised, dim, most = layout.promised, layout.dim, limit
    if promised is not None:
        most = min(promised + _SURPLUS, limit or promised + _SURPLUS)
        if len(source.head) >= HEAD:  # a smaller file is at hand, and says more exactly what is wrong
            _require_possible(source.name, min(promised, most), dim)
    try:
        if layout.split:
            words, values = text.read_rows(source, encoding, layout, most)
        else:
            words, values = binary.read_rows(source, encoding, dim, most)
    except UnicodeError as error:
        raise W2VError(f"{source.name} is not {encoding} ({error}); try another --model-encoding") from None
    # GloVe's header leaves out the row that it adds for unknown words.
    if promised is not None and len(words) not in (promised, promised + (words[-1:] == ["<unk>"]), limit):
        raise W2VError(
            f"{source.name}: its header promises {promised:,} rows and it holds {len(words):,}"
            + " or more" * (len(words) == most)
            + "; if it is truncated, fetch it again; otherwise" * (len(words) < promised)
            + ";" * (len(words) > promised)
            + " correct its first line"
        )
    return words, values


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


def _vetted(name: str, words: list[str], matrix: np.ndarray, encoding: str) -> Model:
    if not all_finite(matrix):
        row = int(np.isfinite(matrix).all(axis=1).argmin())
        raise W2VError(
            f"{name}, row {row + 1:,}: the vector of {excerpt(words[row])} holds NaN or infinity; "
            "train or export it again"
        )
    if garbled := [word for word in words if "\ufffd" in word]:
        log.warning(
            f"{name}: {len(garbled):,} of the words, such as {excerpt(garbled[0])}, are not valid {encoding}; "
            "if the file has another encoding, name it with --model-encoding"
        )
    if blank := {row for row, word in enumerate(words) if not word.strip(" ")}:
        log.warning(f"{name}: ignoring {len(blank):,} rows whose word is empty, such as row {min(blank) + 1:,}")
        words, matrix = [word for word in words if word.strip(" ")], np.delete(matrix, list(blank), axis=0)
    if not words:
        raise W2VError(f"{name} holds no vectors; give a file with at least one row")
    if len(set(words)) < len(words):
        first: dict[str, int] = {}
        repeats = [word for row, word in enumerate(words) if first.setdefault(word, row) != row]
        log.warning(
            f"{name}: ignoring {len(repeats):,} duplicate rows, such as {excerpt(repeats[0])}; the first ones stand"
        )
        words, matrix = list(first), matrix[list(first.values())]
    return Model.of_vectors(words, ArrayMatrix(matrix))
