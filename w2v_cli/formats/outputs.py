"""Writing a model or its vectors, in the format that the output's name or --format asks for."""

import contextlib
import dataclasses
import io
import json
import logging
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from w2v_cli.config.extras import require_extra
from w2v_cli.config.settings import FORMATS, Settings, flag
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.compression import decompressor_for
from w2v_cli.files.sources import HEAD, Content, Source
from w2v_cli.files.targets import KeepOld, is_stream, open_target, open_targets, split_compression
from w2v_cli.formats import binary, npy, text
from w2v_cli.formats.fasttext import write_fasttext
from w2v_cli.formats.kinds import Kind, Target
from w2v_cli.formats.layout import Layout, csv_header, layout_of
from w2v_cli.formats.native import write_native
from w2v_cli.formats.text import number_rows
from w2v_cli.formats.vector_rows import at_spaces, looks_like_a_value
from w2v_cli.model.matrix import all_finite
from w2v_cli.model.model import Model
from w2v_cli.model.vocabulary import Vocabulary
from w2v_cli.tabular.numerals import is_number
from w2v_cli.tabular.writing import csv_cell

log = logging.getLogger(__name__)
_EXTENSIONS = {
    ".npz": "model",
    ".txt": "text",
    ".vec": "text",
    ".bin": "binary",
    ".csv": "csv",
    ".parquet": "parquet",
    ".npy": "npy",
}
# In each format, these characters would break a word's row.
_FORBIDDEN = {
    "text": " \t\r\n",
    "binary": " \n\0",
    "glove": " \t\r\n\ufeff",
    "projector": "\t\r\n",
    "fasttext": "\0",
    "csv": "\r\n\0\ufeff",
    "npy": "\r\n\0\ufeff",
    "parquet": "\n",
}
VECTOR_COLUMNS = {"word": "VARCHAR", "vector": "FLOAT[]"}  # A Parquet file of vectors has these columns.


@dataclass(frozen=True)
class Output:
    """A file to write, or two that belong together."""

    path: str
    format: str
    dtype: str = "float32"

    @classmethod
    def named(cls, path: str, format: str | None = None, dtype: str = "float32") -> "Output":
        """Return the output for a path, and refuse one that could not be written."""
        format = format or _EXTENSIONS.get(extension_of(path), "text" if is_stream(path) else None)
        if format not in FORMATS:
            raise W2VError(
                f"cannot tell the format of {path}; end its name in {', '.join(_EXTENSIONS)}, "
                f"or pass --format {'|'.join(FORMATS)}"
            )
        if format in ("projector", "npy") and is_stream(path):
            example = "vectors.tsv" if format == "projector" else "vectors.npy"
            raise W2VError(f"--format {format} writes two files; name one, such as {example}")
        if path == "-" and format in ("model", "binary", "fasttext", "parquet") and os.isatty(1):
            raise W2VError(f"--format {format} would fill the terminal with binary data; redirect it or name a file")
        if dtype != "float32" and format not in ("model", "npy"):
            raise W2VError(f"only .npz and .npy files can hold {dtype}; name one of those, or drop --dtype")
        if format == "parquet":
            require_extra("tables", "writing Parquet")
        return cls(path, format, dtype)

    @property
    def paths(self) -> list[str]:
        """Every file that is written. Two formats keep their words in a second file."""
        if self.format == "npy":
            return [self.path, KeepOld(npy.words_path(self.path))]
        if self.format == "projector":
            stem, compression = split_compression(self.path)
            return [self.path, KeepOld(f"{os.path.splitext(stem)[0]}.metadata.tsv{compression}")]
        return [self.path]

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
        if not model.has_outputs and not all_finite(model.matrix):
            raise W2VError(f"cannot write {self.path}: its values overflow float32; leave out --center and --vectors")
        if self.dtype != "float32":
            model = self._for_shipping(model)
        if self.format == "model":
            with open_target(self.path) as stream:
                write_native(stream, model, self.dtype)
            return
        if self.format != "fasttext":  # That format holds the whole model.
            model = model.word_vectors()
        words = self._writable_words(model.words)
        if model.word_features and model.settings.ngram_lengths and self.format != "fasttext":
            name = f"word2vec {self.format}" if self.format in ("text", "binary") else self.format
            log.warning(
                f"{self.path} drops the subwords, since the {name} format holds whole words only; "
                "an .npz or --format fasttext keeps them"
            )
        if self.format in ("text", "binary", "glove"):
            self._require_readable(words, model)
        with open_targets(self.paths) as (stream, *others):
            self._write_vectors(stream, words, model, len(words))
            for listing in others:
                listing.write("\n".join([*words, ""]).encode())

    def warn_of_lost_tokenizer(self, model: Model) -> None:
        """Warn of rules for splitting text that only a native file records, and that `embed` does not try by itself."""
        unusual = {"tokenize": ("words", "chars"), "normalize_text": ("nfkc",)}
        options = model.tokenizer.options
        lost = [f"{flag(name)} {options[name]}" for name, values in unusual.items() if options[name] in values]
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

    def _write_vectors(self, stream: BinaryIO, words: list[str], model: Model, rows: int) -> None:
        """Write the first `rows` of the vectors, with whatever header the format has."""
        tiles = model.first(rows).word_matrix.tiles()
        if self.format == "fasttext":
            write_fasttext(stream, words, model)
        elif self.format == "npy":
            npy.write_array(stream, (tile for _, tile in tiles), model.dim, rows, self.dtype)
        elif self.format == "parquet":
            from w2v_cli.formats.parquet import write_parquet

            lines = (line for part, tile in tiles for line in vector_json_lines(words[part], tile))
            write_parquet(stream, self.path, VECTOR_COLUMNS, lines)
        elif self.format == "projector":
            stream.writelines(row + b"\n" for _, tile in tiles for row in number_rows(tile, b"\t"))
        elif self.format == "csv":
            stream.write(f"{csv_header(model.dim)}\n".encode())
            for part, tile in tiles:
                text.write_rows(stream, list(map(csv_cell, words[part])), tile, b",")
        else:
            if self.format != "glove":
                stream.write(b"%d %d\n" % (len(words), model.dim))
            write_rows = binary.write_rows if self.format == "binary" else text.write_rows
            for part, tile in tiles:
                write_rows(stream, words[part], tile)

    def _require_readable(self, words: list[str], model: Model) -> None:
        """Refuse odd words or values that would make the first bytes look like those of another format."""
        trial = io.BytesIO()
        self._write_vectors(trial, words, model, HEAD // (4 * model.dim) + 3)
        intended = Layout(
            model.dim,
            promised=None if self.format == "glove" else len(words),
            split=None if self.format == "binary" else at_spaces,
        )
        source = Source(Content(self.path, iter([trial.getvalue()])), trial)
        with contextlib.suppress(W2VError):
            if not decompressor_for(source.head) and layout_of(source, "utf-8") == intended:
                return
        raise W2VError(
            f"cannot write {self.path}: as {self.format}, its rows from {excerpt(''.join(words[:1]))} on would be read "
            f"back as something else; pass --format {'model' if self.format == 'text' else 'text'}"
        )

    def _writable_words(self, words: list[str]) -> list[str]:
        """Return the words with `_` for whatever would break a row. Refuse to make two of them the same."""
        if self.format == "binary":
            longest = max(map(str.encode, words), key=len, default=b"")
            if len(longest) > binary.MAX_WORD_BYTES:
                raise W2VError(
                    f"cannot write {self.path}: {excerpt(longest.decode())} is too long for a binary file; "
                    "pass --format text"
                )
        forbidden = re.compile(f"[{_FORBIDDEN[self.format]}]")
        changes = {}
        if forbidden.search("".join(words)):  # One search is much quicker than one for each word.
            changes = {word: forbidden.sub("_", word) for word in filter(forbidden.search, words)}
        if self.format == "glove":
            changes = {word: new for word, new in changes.items() if not _is_phrase(word)}
        elif self.format == "projector":  # TensorBoard skips blank lines, which would shift every later label.
            changes |= {word: ascii(word) for word in words if not word.replace("\ufeff", "").strip()}
        if not changes:
            return words
        originals: dict[str, str] = {}
        for word in words:
            new = changes.get(word, word)
            other = originals.setdefault(new, word)
            if other != word:
                raise W2VError(
                    f"cannot write {self.path}: this format cannot hold {excerpt(word if word in changes else other)} "
                    f"as it is, so {excerpt(other)} and {excerpt(word)} would both become the same word, "
                    f"{excerpt(new)}; write an .npz, which holds any word, or rename one of them"
                )
        word, new = next(iter(changes.items()))
        log.warning(
            f"{self.path}: this format cannot hold the spaces, tabs or other blanks in {len(changes):,} of the words, "
            f"so {excerpt(word)}, for one, is written as {excerpt(new)}"
        )
        return list(originals)


def extension_of(path: str) -> str:
    """Return a path's extension in lower case, looking past one for compression."""
    return os.path.splitext(split_compression(path)[0])[1].lower()


def vector_json_lines(words: Sequence[str], matrix: np.ndarray) -> Iterator[bytes]:
    """Yield rows with the columns VECTOR_COLUMNS, as `write_parquet` takes them."""
    for word, values in zip(words, number_rows(matrix, b","), strict=True):
        yield b'{"word":%s,"vector":[%s]}\n' % (json.dumps(word).encode(), values)


def _is_phrase(word: str) -> bool:
    """Whether a name has single spaces between parts of which a reader would take none for a value."""
    parts = word.split(" ")
    has_value = any(is_number(part.replace(",", ".")) or looks_like_a_value(part, ()) for part in parts[1:])
    return parts == word.split() and "\ufeff" not in word and not has_value
