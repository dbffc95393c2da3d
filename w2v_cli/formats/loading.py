"""Opening a MODEL: its format is recognised by content."""

import logging
from typing import Any

import numpy as np

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.machine import require_memory
from w2v_cli.files.sources import HEAD, ZIP_MAGIC, Source, open_source
from w2v_cli.formats import binary, fasttext, text
from w2v_cli.formats.layout import Layout, layout_of
from w2v_cli.formats.native import StoredVectors, open_native
from w2v_cli.model.trained import Model
from w2v_cli.model.vectors import Vectors, all_finite

log = logging.getLogger(__name__)
_PICKLES = tuple(bytes([0x80, protocol]) for protocol in range(2, 6))
_MOST_DIMENSIONS = 1 << 24
_SURPLUS = 1000  # rows past a header's count that are read, to say how many there are

Content = Model | StoredVectors | Vectors


def load(path: str, limit: int | None = None, encoding: str = "utf-8", may_map: bool = True) -> Content:
    with open_source(path) as source:
        return read(source, limit, encoding, may_map)


def load_model(path: str, purpose: str) -> Model:
    """A whole model, for a `purpose` that word vectors alone cannot serve."""
    with open_source(path) as source:
        content = read(source, limit=1)
    if not isinstance(content, Model):
        raise W2VError(
            f"{source.name} holds word vectors alone, with no output vectors or counts; "
            f"{purpose} needs the whole model that `w2v train -o model.npz` writes"
        )
    return content


def vectors_of(content: Content, limit: int | None = None, which: str | None = None) -> Vectors:
    if isinstance(content, StoredVectors):
        content = content.vectors()
    vectors = content.vectors(which) if isinstance(content, Model) else content
    return vectors.first(limit)


def describe(content: Content, limit: int | None = None) -> dict[str, Any]:
    """Reads no matrix."""
    size = (
        content.size
        if isinstance(content, StoredVectors)
        else len(content.trained if isinstance(content, Model) else content)
    )
    facts: dict[str, Any] = {"kind": "vectors", "words": min(size, limit or size)}
    if not isinstance(content, Model):
        return facts | {"dim": content.dim} | (content.subwords.hashing.options if content.subwords else {})
    facts |= {"kind": "model", "dim": content.settings.dim, "tokens": content.tokens}
    facts["never_trained"] = int((~content.trained[:limit]).sum())
    if content.checkpoint:
        state = content.checkpoint.state
        facts |= {"kind": "checkpoint", "done": state.jobs_done / (state.jobs * content.settings.epochs)}
    return facts | {"losses": content.losses, "settings": content.settings.stored()}


def read(source: Source, limit: int | None = None, encoding: str = "utf-8", may_map: bool = True) -> Content:
    """`limit` saves reading the rest of a vector file; a native model is only opened."""
    if len(source.members) > 1:
        some = ", ".join(map(excerpt, source.members[:10])) + ", …" * (len(source.members) > 10)
        raise W2VError(
            f"{source.name} holds {len(source.members):,} files ({some}) and a model is one; "
            "unzip the one you want, or pipe it in with `unzip -p`"
        )
    if source.head.startswith(ZIP_MAGIC):
        if source.members:
            source.raw = source.stream  # the file itself is the zip around the model
        return open_native(source, may_map)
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


def _vetted(name: str, words: list[str], matrix: np.ndarray, encoding: str) -> Vectors:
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
    return Vectors(words, matrix)
