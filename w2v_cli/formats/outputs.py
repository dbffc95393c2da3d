"""Writing a model or rows of vectors, in the format that the output's name or --format asks for."""

import dataclasses
import json
import logging
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import orjson

from w2v_cli.config.extras import require_extra
from w2v_cli.config.settings import FORMATS, Settings, flag
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.targets import KeepOld, extension_of, is_stream, open_targets, with_extension
from w2v_cli.formats.binary import MAX_WORD_BYTES
from w2v_cli.formats.fasttext import write_fasttext
from w2v_cli.formats.kinds import Kind, Target
from w2v_cli.formats.native import write_native
from w2v_cli.model.matrix import all_finite
from w2v_cli.model.model import Model
from w2v_cli.model.vocabulary import Vocabulary
from w2v_cli.tabular.writing import csv_cell

log = logging.getLogger(__name__)
EXTENSIONS = {".txt": "text", ".npz": "model", ".csv": "csv", ".parquet": "parquet", ".npy": "npy"}
_WORD_EXTENSIONS = EXTENSIONS | {".vec": "text", ".bin": "binary"}
_WORD_LISTS = {"npy": ".words.txt", "projector": ".metadata.tsv"}  # These formats keep their words in a second file.
# In each format, these characters would break a word's row.
_FORBIDDEN = {
    "text": r"[ \t\r\n]",
    "binary": r"[ \n\0]",
    "glove": r"[ \t\r\n\ufeff]",
    "projector": r"[\t\r\n]",
    "fasttext": r"\0",
    "csv": r"[\r\n\0\ufeff]",
    "npy": r"[\r\n\0\ufeff]",
    "parquet": r"\n",
}
# GloVe's format keeps single spaces between parts that could not be taken for values.
_PHRASE = re.compile(r"(?i)[^\s\ufeff]+( (?![-+]?([.,]?\d|(nan|inf|infinity)\b))[^\s\ufeff]+)+")
_compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class VectorRows(NamedTuple):
    """Consecutive rows to write."""

    words: Sequence[str]
    matrix: np.ndarray
    records: Iterable[dict[str, Any]] = ()  # In JSON Lines, the fields that come before each vector.


def format_of(path: str, format: str | None, extensions: Mapping[str, str], others: Iterable[str] = ()) -> str:
    """Return `format`, or else the one that the path's extension names. A stream gets that of `.txt`."""
    format = format or extensions.get(extension_of(path), extensions[".txt"] if is_stream(path) else "")
    if format not in (*extensions.values(), *others):
        flags = f", or pass --format {'|'.join(others)}" if others else ""
        raise W2VError(f"cannot tell the format of {path}; end its name in {', '.join(extensions)}{flags}")
    if path == "-" and format in ("model", "binary", "fasttext", "parquet") and os.isatty(1):
        raise W2VError(f"--format {format} would fill the terminal with binary data; redirect it or name a file")
    if format == "parquet":
        require_extra("tables", "writing Parquet")
    return format


@dataclass(frozen=True)
class Output:
    """A file to write, or two that belong together."""

    path: str
    format: str
    dtype: str = "float32"
    has_words: bool = True  # Documents without ids get no list of words, and no first column in TSV.

    def __post_init__(self) -> None:
        if len(self.paths) > 1 and is_stream(self.path):
            example = "vectors.tsv" if self.format == "projector" else "vectors.npy"
            raise W2VError(f"--format {self.format} writes two files; name one, such as {example}")
        if self.dtype != "float32" and self.format not in ("model", "npy"):
            raise W2VError(f"only .npz and .npy files can hold {self.dtype}; name one of those, or drop --dtype")

    @classmethod
    def named(cls, path: str, format: str | None = None, dtype: str = "float32") -> "Output":
        """Return the output for a model or word vectors, and refuse one that could not be written."""
        return cls(path, format_of(path, format, _WORD_EXTENSIONS, FORMATS), dtype)

    @property
    def paths(self) -> list[str]:
        listing = self.has_words and _WORD_LISTS.get(self.format)
        return [self.path, KeepOld(with_extension(self.path, listing))] if listing else [self.path]

    def targets(self, native: Kind | None = Kind.MODEL) -> list[Target]:
        """Return the files with their kind. `native` is what an .npz would hold."""
        kinds = {"model": native, "fasttext": Kind.FASTTEXT}
        return [(path, kinds.get(self.format, Kind.VECTORS)) for path in self.paths]

    def least_size(self, settings: Settings, words: int, features: int) -> int:
        """Return the fewest bytes that a freshly trained model with so many words and feature rows can take."""
        rows = words if self.format in ("binary", "npy", "parquet") else 2 * words
        if self.format == "model":
            rows += features
        elif self.format == "fasttext" and features:
            rows += settings.buckets
        return 4 * settings.dim * rows

    def write(self, model: Model) -> None:
        if not (model.has_outputs or model.origin or all_finite(model.matrix)):  # Documents may not fit in memory.
            raise W2VError(f"cannot write {self.path}: its values overflow float32; leave out --center and --vectors")
        if not (model.has_outputs or model.trained.all()):  # A file of vectors alone cannot mark untrained words.
            model = model.word_vectors()
        if self.dtype != "float32":
            model = self._for_shipping(model)
        if self.format not in ("model", "fasttext"):  # Only those two hold the whole model.
            model = model.word_vectors()
            if model.word_features and model.settings.ngram_lengths:
                name = f"word2vec {self.format}" if self.format in ("text", "binary") else self.format
                log.warning(
                    f"{self.path} drops the subwords, since the {name} format holds whole words only; "
                    "an .npz or --format fasttext keeps them"
                )
        words = [] if self.format == "model" else self._writable_words(model.words)
        with open_targets(self.paths) as (stream, *listings):
            if self.format == "model":
                write_native(stream, model, self.dtype)
            elif self.format == "fasttext":
                write_fasttext(stream, words, model)
            else:
                batches = (VectorRows(words[part], tile) for part, tile in model.word_matrix.tiles())
                self.write_rows(stream, batches, (len(words), model.dim))
            for listing in listings:
                listing.write("\n".join([*words, ""]).encode())

    def write_rows(
        self, stream: BinaryIO, batches: Iterable[VectorRows], shape: tuple[int, int], temp_dir: str | None = None
    ) -> None:
        """Write the format's header, and each batch as it comes. Only word2vec's and NumPy's need the row count."""
        if self.format == "parquet":
            from w2v_cli.formats.parquet import write_parquet

            columns = {"word": "VARCHAR", "vector": "FLOAT[]"}
            write_parquet(stream, self.path, columns, map(self._encoded, batches), temp_dir)
            return
        if self.format in ("text", "binary"):
            stream.write(b"%d %d\n" % shape)
        elif self.format == "csv":
            stream.write(b"word%s\n" % b"".join(b",dim_%d" % (column + 1) for column in range(shape[1])))
        elif self.format == "npy":
            header = {"descr": np.dtype(self.dtype).str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(stream, header)
        for batch in batches:
            stream.write(self._encoded(batch))
            if is_stream(self.path):
                stream.flush()

    def _encoded(self, batch: VectorRows) -> bytes:
        words, matrix, records = batch
        if self.format == "npy":
            return matrix.astype(self.dtype).tobytes()
        starts: Iterable[str]
        if self.format == "binary":
            line, starts = b"%s %s\n", words
            values = np.ascontiguousarray(matrix, "<f4").view(f"V{4 * matrix.shape[1]}").ravel().tolist()
        elif self.format in ("jsonl", "parquet"):  # DuckDB makes the Parquet file from JSON Lines.
            records = records if self.format == "jsonl" else ({"word": word} for word in words)
            line, starts = b'%s,"vector":[%s]}\n', (_compact_json(record)[:-1] for record in records)
            values = number_rows(matrix, b",")
        elif self.format == "projector" or (self.format == "tsv" and not self.has_words):
            return b"\n".join([*number_rows(matrix, b"\t"), b""])
        else:
            gap = {"csv": b",", "tsv": b"\t"}.get(self.format, b" ")
            line, starts = b"%s" + gap + b"%s\n", map(csv_cell, words) if self.format == "csv" else words
            values = number_rows(matrix, gap)
        return b"".join(map(line.__mod__, zip(map(str.encode, starts), values, strict=True)))

    def warn_of_lost_tokenizer(self, model: Model) -> None:
        """Warn of rules for splitting text that only a native file records, and that `embed` does not try by itself."""
        unusual = {"tokenize": ("words", "chars"), "normalize_text": ("nfkc",)}
        options = model.tokenizer.options
        lost = [f"{flag(name)} {options[name]}" for name, values in unusual.items() if options[name] in values]
        lost += ["--phrases"] if model.tokenizer.phrases else []
        if lost and self.format != "model":
            log.warning(
                f"{self.path} does not record {' or '.join(lost)}, so queries to it are not tokenised as the corpus "
                "was; an .npz keeps that"
            )

    def _for_shipping(self, model: Model) -> Model:
        """Check that every value fits the smaller type, and drop what only further training needs."""
        matrices = [model.word_matrix]
        if self.format == "model":
            matrices = [model.input_matrix, model.output_matrix or model.input_matrix]
            matrices += [model.features.matrix] if model.features else []
        for matrix in matrices:
            if any(np.abs(tile).max(initial=0) > np.finfo(self.dtype).max for _, tile in matrix.tiles()):
                raise W2VError(f"cannot write {self.path}: its values overflow {self.dtype}; drop --dtype")
        return dataclasses.replace(model, checkpoint=None, rare=Vocabulary.ranked([]))

    def _writable_words(self, words: list[str]) -> list[str]:
        """Return the words with `_` for whatever would break a row. Refuse to make two of them the same."""
        if self.format == "binary" and len(longest := max(map(str.encode, words), key=len)) > MAX_WORD_BYTES:
            raise W2VError(f"cannot write {self.path}: {excerpt(longest.decode())} is too long; pass --format text")
        forbidden = re.compile(_FORBIDDEN[self.format])
        changes = {}
        if forbidden.search("".join(words)):  # One search is much quicker than one for each word.
            changes = {word: forbidden.sub("_", word) for word in filter(forbidden.search, words)}
        if self.format == "glove":
            changes = {word: new for word, new in changes.items() if not _PHRASE.fullmatch(word)}
        elif self.format == "projector":  # TensorBoard skips blank lines, which would shift every later label.
            changes |= {word: ascii(word) for word in words if not word.replace("\ufeff", "").strip()}
        if not changes:
            return words
        originals: dict[str, str] = {}
        for word in words:
            new = changes.get(word, word)
            if (other := originals.setdefault(new, word)) != word:
                raise W2VError(
                    f"cannot write {self.path}: in this format, {excerpt(other)} and {excerpt(word)} would both become "
                    f"the same word, {excerpt(new)}; write an .npz, which holds any word, or rename one of them"
                )
        word, new = next(iter(changes.items()))
        log.warning(
            f"{self.path}: this format cannot hold the spaces, tabs or other blanks in {len(changes):,} of the words, "
            f"so {excerpt(word)}, for one, is written as {excerpt(new)}"
        )
        return list(originals)


def number_rows(matrix: np.ndarray, separator: bytes) -> list[bytes]:
    """Return each row's values as the shortest decimals that read back exactly. orjson is far quicker than `repr`."""
    nested = orjson.dumps(np.ascontiguousarray(matrix, np.float32), option=orjson.OPT_SERIALIZE_NUMPY)
    return [row.replace(b",", separator) for row in nested[2:-2].split(b"],[") if row]
