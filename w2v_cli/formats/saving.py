"""Writing a model or its vectors in the format that the output's name, or --format, asks for."""

import contextlib
import io
import logging
import os
from dataclasses import dataclass
from typing import BinaryIO

from w2v_cli.config.settings import FORMATS, Settings
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.compression import decompressor_for
from w2v_cli.files.sources import HEAD, Source
from w2v_cli.files.targets import is_stream, open_target, open_targets, split_compression
from w2v_cli.files.unpacking import Content
from w2v_cli.formats import binary, cells, text
from w2v_cli.formats.fasttext import write_fasttext
from w2v_cli.formats.layout import Layout, layout_of
from w2v_cli.formats.naming import writable_words
from w2v_cli.formats.native import write_native
from w2v_cli.model.rows import Rows
from w2v_cli.model.trained import Model
from w2v_cli.model.vectors import Vectors, all_finite, tiles_of_vectors

log = logging.getLogger(__name__)
_EXTENSIONS = {".npz": "model", ".txt": "text", ".vec": "text", ".bin": "binary"}


@dataclass(frozen=True)
class Output:
    path: str
    format: str

    @classmethod
    def named(cls, path: str, format: str | None = None) -> "Output":
        extension = os.path.splitext(split_compression(path)[0])[1].lower()
        format = format or _EXTENSIONS.get(extension, "text" if is_stream(path) else None)
        if format not in FORMATS:
            raise W2VError(
                f"cannot tell the format of {path}; end its name in {', '.join(_EXTENSIONS)}, "
                f"or pass --format {'|'.join(FORMATS)}"
            )
        if format == "projector" and is_stream(path):
            raise W2VError("--format projector writes two files; name one, such as vectors.tsv")
        if path == "-" and format in ("model", "binary", "fasttext") and os.isatty(1):
            raise W2VError(f"--format {format} would fill the terminal with binary data; redirect it or name a file")
        return cls(path, format)

    @property
    def paths(self) -> list[str]:
        """Every file that is written. The projector's words go to NAME.metadata.tsv."""
        stem, compression = split_compression(self.path)
        return [self.path] + [f"{os.path.splitext(stem)[0]}.metadata.tsv{compression}"] * (self.format == "projector")

    def least_size(self, rows: Rows, settings: Settings) -> int:
        """Bytes that a freshly trained model takes at the least."""
        ngrams = {"model": rows.ngrams, "fasttext": settings.buckets * bool(rows.ngrams)}.get(self.format, 0)
        return 4 * settings.dim * (rows.inputs * (1 if self.format == "binary" else 2) + ngrams)

    def write(self, content: Model | Vectors) -> None:
        if isinstance(content, Vectors) and not all_finite(content.matrix):
            raise W2VError(f"cannot write {self.path}: its values overflow float32; leave out --center and --vectors")
        if self.format == "model":
            with open_target(self.path) as stream:
                write_native(stream, content)
            return
        vectors = content.vectors() if isinstance(content, Model) else content
        words = writable_words(self.path, vectors.words, self.format)
        if self.format == "fasttext":
            with open_target(self.path) as stream:
                write_fasttext(stream, words, vectors, content if isinstance(content, Model) else None)
            return
        if vectors.subwords:
            log.warning(
                f"{self.path} drops the subwords, since the {'word2vec ' * (self.format in ('text', 'binary'))}"
                f"{self.format} format holds whole words only; an .npz or --format fasttext keeps them"
            )
        if self.format == "projector":
            with open_targets(self.paths) as (values, labels):
                for _, tile in tiles_of_vectors(vectors):
                    values.writelines(row + b"\n" for row in text.number_rows(tile, b"\t"))
                labels.write("\n".join([*words, ""]).encode())
            return
        self._require_readable(words, vectors)
        with open_target(self.path) as stream:
            self._write_rows(stream, words, vectors, len(words))

    def _write_rows(self, stream: BinaryIO, words: list[str], vectors: Vectors, rows: int) -> None:
        if self.format != "glove":
            stream.write(b"%d %d\n" % (len(words), vectors.dim))
        for part, tile in tiles_of_vectors(vectors.first(rows)):
            (binary if self.format == "binary" else text).write_rows(stream, words[part], tile)

    def _require_readable(self, words: list[str], vectors: Vectors) -> None:
        """Formats are recognised by their first bytes, which odd words or values can make look like another's."""
        rows, dim = len(words), vectors.dim
        self._write_rows(trial := io.BytesIO(), words, vectors, HEAD // (4 * dim) + 3)
        meant = Layout(dim, None if self.format == "glove" else rows, None if self.format == "binary" else cells.spaced)
        source = Source(Content(self.path, iter([trial.getvalue()])), trial)
        with contextlib.suppress(W2VError):
            if not decompressor_for(source.head) and layout_of(source, "utf-8") == meant:
                return
        raise W2VError(
            f"cannot write {self.path}: as {self.format}, its rows from {excerpt(''.join(words[:1]))} on would be read "
            f"back as something else; pass --format {'model' if self.format == 'text' else 'text'}"
        )
