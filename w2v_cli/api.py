"""The Python interface: `train`, `load`, and the `Embeddings` that both return."""

import os
from collections.abc import Iterable
from typing import Any

from w2v_cli.formats import loading
from w2v_cli.formats.config import given_options
from w2v_cli.formats.saving import Output
from w2v_cli.model import Model
from w2v_cli.progress import Watcher, unwatched
from w2v_cli.settings import OPTIONS
from w2v_cli.targets import check_targets
from w2v_cli.vectors import Vectors

Path = str | os.PathLike[str]


class Embeddings(Vectors):
    """Word vectors, with the full `model` if there is one and the `report` of the run that trained it."""

    def __init__(self, content: Model | Vectors, report: dict[str, Any] | None = None) -> None:
        vectors = loading.vectors_of(content)
        super().__init__(vectors.words, vectors.matrix, vectors.tokenizer)
        self.model, self.report = content if isinstance(content, Model) else None, report

    def __repr__(self) -> str:
        return f"<Embeddings of {len(self):,} words in {self.dim} dimensions>"

    def save(self, path: Path, format: str | None = None) -> None:
        """Write atomically, in the format that the extension names unless `format` overrides it."""
        output = Output.named(os.fspath(path), format)
        check_targets(output.paths)
        output.write(self.model or self)


def load(path: Path, limit: int | None = None, encoding: str = "utf-8") -> Embeddings:
    """Open a model or any vector file. With `limit`, only the vectors of the first words are kept."""
    limit = None if limit is None else OPTIONS["max_vocab"].checked("limit", limit)
    content = loading.load(os.fspath(path), limit, OPTIONS["encoding"].checked("encoding", encoding))
    return Embeddings(content if limit is None else loading.vectors_of(content, limit))


def train(
    corpus: Path | Iterable[Path] | Iterable[Iterable[object]],
    *,
    config: Path | None = None,
    progress: Watcher = unwatched,
    **options: Any,
) -> Embeddings:
    """Train on a path, several paths, or token lists, which are read once.

    The options are the flags of `w2v train`, with _ for -. Nothing is written unless `output` is given.
    """
    from w2v_cli.training import run

    path = None if config is None else os.fspath(config)
    source: Any = [corpus] if isinstance(corpus, str | os.PathLike) else corpus
    return Embeddings(*run.train(source, given_options(options, path), path, progress))
