"""Opening a MODEL: its format is recognised by content."""

import logging
import re

import numpy as np

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.sources import HEAD, ZIP_MAGIC, Source, open_source
from w2v_cli.formats import binary, text
from w2v_cli.formats.native import StoredModel, StoredVectors, open_native
from w2v_cli.model.trained import Model
from w2v_cli.model.vectors import Vectors, all_finite

log = logging.getLogger(__name__)
_FOREIGN = {
    (793712314).to_bytes(4, "little"): "a fastText model, which is not word2vec binary; use its .vec file",
    **{
        bytes([0x80, protocol]): "a pickle, such as a gensim model; export it with wv.save_word2vec_format"
        for protocol in range(2, 6)
    },
}


Content = Model | StoredVectors | Vectors


def load(path: str, limit: int | None = None, encoding: str = "utf-8", may_map: bool = True) -> Content:
    with open_source(path) as source:
        return read(source, limit, encoding, may_map)


def load_model(path: str, purpose: str) -> StoredModel:
    """A native model, for a `purpose` that word vectors alone cannot serve."""
    with open_source(path) as source:
        content = read(source, limit=1)
    if not isinstance(content, StoredModel):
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


def read(source: Source, limit: int | None = None, encoding: str = "utf-8", may_map: bool = True) -> Content:
    """`limit` saves reading the rest of a vector file; a native model is only opened."""
    if source.head.startswith(ZIP_MAGIC):
        return open_native(source, may_map)
    for magic, kind in _FOREIGN.items():
        if source.head.startswith(magic):
            raise W2VError(f"{source.name} is {kind}")
    promised, dim, is_text = _layout(source, encoding)
    try:
        if is_text:
            words, values = text.read_rows(source, encoding, dim, promised is not None, limit)
        else:
            words, values = binary.read_rows(source, encoding, dim, limit)
    except UnicodeError as error:
        raise W2VError(f"{source.name} is not {encoding} ({error}); try another --model-encoding") from None
    if promised not in (None, len(words)) and len(words) != limit:
        raise W2VError(
            f"{source.name}: its header promises {promised:,} rows and it holds {len(words):,}; "
            + "if it is truncated, fetch it again; otherwise " * (len(words) < (promised or 0))
            + "correct its first line"
        )
    if not words:
        raise W2VError(f"{source.name} holds no vectors; give a file with at least one row")
    return _vetted(source.name, words, np.frombuffer(values, np.float32).reshape(-1, dim), encoding)


def _layout(source: Source, encoding: str) -> tuple[int | None, int, bool]:
    """The rows that the header promises, if there is one; the dimension; and whether the rows are text."""
    start = source.head.decode(encoding, "replace").replace("\ufeff", "")
    lines = [line for line in re.split("[\r\n]+", start) if text.fields(line)]
    if not lines:
        raise W2VError(f"{source.name} is empty; give a model or a vector file")
    controls = re.search("[\0-\x08\x0e-\x1a]", start)
    if header := re.fullmatch(r"\s*([0-9]{1,18})\s+([1-9][0-9]{0,17})\s*", lines[0]):
        dim, row = int(header[2]), "".join(lines[1:2])
        numbers = text.values_in(row[:-20] + "0" if len(row) > HEAD // 2 else row)  # the head may cut the row
        return int(header[1]), dim, numbers == dim or (numbers > 0 and not controls)
    dim = text.values_in(lines[0])
    if source.head.startswith((b"\xff\xfe", b"\xfe\xff")) and controls:
        raise W2VError(f"{source.name} is UTF-16; pass --model-encoding utf-16")
    if not 0 < dim == len(text.fields(lines[0])) - 1 or (len(lines) == 1 and len(source.head) == HEAD):
        raise W2VError(
            f"{source.name} is not a model or a vector file: its first line, {excerpt(lines[0])}, is neither "
            "`rows dim` nor a word and its values between spaces; make one with `w2v train`, "
            "or remove any commas and column names"
        )
    if all("." in first and text.is_number(first) for first, *_ in map(text.fields, lines)):
        raise W2VError(f"{source.name} has values but no words; start each row with its word")
    return None, dim, True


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
    if len(set(words)) < len(words):
        first: dict[str, int] = {}
        repeats = [word for row, word in enumerate(words) if first.setdefault(word, row) != row]
        log.warning(
            f"{name}: ignoring {len(repeats):,} duplicate rows, such as {excerpt(repeats[0])}; the first ones stand"
        )
        words, matrix = list(first), matrix[list(first.values())]
    return Vectors(words, matrix)
