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
from w2v_cli.formats import binary, text
from w2v_cli.formats.fasttext import write_fasttext
from w2v_cli.formats.layout import Layout, layout_of
from w2v_cli.formats.naming import writable_words
from w2v_cli.formats.native import write_native
from w2v_cli.model.matrix import all_finite
from w2v_cli.model.model import Model
from w2v_cli.tabular import cells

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

    def least_size(self, settings: Settings, words: int, features: int) -> int:
        """Return the fewest bytes that a freshly trained model with so many words and feature rows can take."""
        rows = words if self.format == "binary" else 2 * words
        if self.format == "model":
            rows += features
        elif self.format == "fasttext" and features:
            rows += settings.buckets
        return 4 * settings.dim * rows

    def write(self, model: Model) -> None:
        if not model.has_outputs and not all_finite(model.matrix):
            raise W2VError(f"cannot write {self.path}: its values overflow float32; leave out --center and --vectors")
        if self.format == "model":
            with open_target(self.path) as stream:
                write_native(stream, model)
            return
        words = writable_words(self.path, model.words, self.format)
        if self.format == "fasttext":
            with open_target(self.path) as stream:
                write_fasttext(stream, words, model)
            return
        if model.word_features:
            log.warning(
                f"{self.path} drops the subwords, since the {'word2vec ' * (self.format in ('text', 'binary'))}"
                f"{self.format} format holds whole words only; an .npz or --format fasttext keeps them"
            )
        if self.format == "projector":
            with open_targets(self.paths) as (values, labels):
                for _, tile in model.word_matrix.tiles():
                    values.writelines(row + b"\n" for row in text.number_rows(tile, b"\t"))
                labels.write("\n".join([*words, ""]).encode())
            return
        self._require_readable(words, model)
        with open_target(self.path) as stream:
            self._write_rows(stream, words, model, len(words))

    def _write_rows(self, stream: BinaryIO, words: list[str], model: Model, rows: int) -> None:
        if self.format != "glove":
            stream.write(b"%d %d\n" % (len(words), model.dim))
        for part, tile in model.first(rows).word_matrix.tiles():
            (binary if self.format == "binary" else text).write_rows(stream, words[part], tile)

    def _require_readable(self, words: list[str], model: Model) -> None:
        """Formats are recognised by their first bytes, which odd words or values can make look like another's."""
        rows, dim = len(words), model.dim
        self._write_rows(trial := io.BytesIO(), words, model, HEAD // (4 * dim) + 3)
        meant = Layout(dim, None if self.format == "glove" else rows, None if self.format == "binary" else cells.spaced)
        source = Source(Content(self.path, iter([trial.getvalue()])), trial)
        with contextlib.suppress(W2VError):
            if not decompressor_for(source.head) and layout_of(source, "utf-8") == meant:
                return
        raise W2VError(
            f"cannot write {self.path}: as {self.format}, its rows from {excerpt(''.join(words[:1]))} on would be read "
            f"back as something else; pass --format {'model' if self.format == 'text' else 'text'}"
        )
