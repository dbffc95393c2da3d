"""Writing a model or its vectors in the format that the output's name, or --format, asks for."""

import logging
import os
from dataclasses import dataclass

from w2v_cli.config.settings import FORMATS
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.targets import is_stream, open_target, split_compression
from w2v_cli.formats import binary, text
from w2v_cli.formats.native import write_native
from w2v_cli.model.trained import Model
from w2v_cli.model.vectors import Vectors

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
        if path == "-" and format in ("model", "binary") and os.isatty(1):
            raise W2VError(f"--format {format} would fill the terminal with binary data; redirect it or name a file")
        return cls(path, format)

    @property
    def paths(self) -> list[str]:
        """Every file that is written. The projector's words go to NAME.metadata.tsv."""
        stem, compression = split_compression(self.path)
        return [self.path] + [f"{os.path.splitext(stem)[0]}.metadata.tsv{compression}"] * (self.format == "projector")

    def least_size(self, words: int, dim: int) -> int:
        """Bytes that a freshly trained model takes at the least."""
        return words * dim * (4 if self.format == "binary" else 8)

    def write(self, content: Model | Vectors) -> None:
        with open_target(self.path) as stream:
            if self.format == "model":
                write_native(stream, content)
                return
            vectors = content.vectors() if isinstance(content, Model) else content
            if self.format == "projector":
                stream.writelines(row + b"\n" for row in text.number_rows(vectors.matrix, b"\t"))
                stream.flush()  # if the disk is full, neither file is replaced
                with open_target(self.paths[1]) as labels:
                    labels.write("\n".join([*vectors.words, ""]).encode())
                return
            if self.format != "glove":
                stream.write(b"%d %d\n" % vectors.matrix.shape)
            (binary if self.format == "binary" else text).write_rows(stream, self._words(vectors), vectors.matrix)

    def _words(self, vectors: Vectors) -> list[str]:
        spaced = [word for word in vectors.words if " " in word]
        if self.format == "glove" or not spaced:
            return vectors.words
        log.warning(
            f"{self.path}: this format's words cannot hold spaces, "
            f"so {len(spaced):,}, such as {excerpt(spaced[0])}, get _ instead"
        )
        return [word.replace(" ", "_") for word in vectors.words]
