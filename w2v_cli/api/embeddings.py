"""What `train` and `load` return."""

import dataclasses
import functools
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Unpack

from w2v_cli.api.arguments import Path, as_given, as_names, as_source, listing_options, refusing_gensim, whole
from w2v_cli.api.display import showing
from w2v_cli.api.keywords import Options
from w2v_cli.api.scores import Scores
from w2v_cli.cli.pictures import Picture
from w2v_cli.config.extras import require_extra
from w2v_cli.config.gensim import GENSIM_ATTRIBUTES
from w2v_cli.config.settings import DEFAULT_FREQUENT, DEFAULT_MOVED, OPTIONS
from w2v_cli.errors import W2VError
from w2v_cli.files.targets import check_targets
from w2v_cli.formats import loading
from w2v_cli.formats.outputs import Output
from w2v_cli.model.model import Model
from w2v_cli.progress import Watcher
from w2v_cli.query.comparing import Alignment


class WholeModel(Model):
    """The model that `Embeddings.model` gives to Python callers."""

    def vectors(self, which: str | None = None) -> "Embeddings":
        """Return the word vectors: input, output or their sum. By default they are as the model was trained."""
        return Embeddings(self.word_vectors(which))


@refusing_gensim
class Embeddings(Scores):
    """Word vectors, with the whole `model` if there is one and the `report` of the run that trained it.

    `words` lists the vocabulary, `index` gives each word's row of `matrix`, and `vectors["king"]` is a vector.
    """

    def __init__(self, content: Model, report: dict[str, Any] | None = None) -> None:
        self.model = None
        if content.has_outputs:
            self.model = WholeModel(*(getattr(content, field.name) for field in dataclasses.fields(Model)))
        self._vectors = self.model or content
        self.report = report

    def __repr__(self) -> str:
        return f"<Embeddings of {len(self):,} words in {self.dim} dimensions>"

    if not TYPE_CHECKING:  # or editors would take any name for an attribute

        def __getattr__(self, name: str) -> Any:
            hint = (
                f"; that is gensim's name, and here it is {GENSIM_ATTRIBUTES[name]}"
                if name in GENSIM_ATTRIBUTES
                else ""
            )
            raise AttributeError(f"Embeddings have no attribute {name!r}{hint}")

    @functools.cached_property
    def counts(self) -> dict[str, int]:
        """How often each word occurred, commonest first. Empty for vectors alone, which have no counts."""
        return dict(zip(self.words, self.model.vocabulary.counts.tolist(), strict=True)) if self.model else {}

    def info(self) -> dict[str, Any]:
        """What `w2v info` prints: size, settings, tokens seen and losses."""
        return loading.describe(self.model or self._vectors)

    @listing_options
    def update(
        self, corpus: Any, *, config: Path | None = None, progress: Watcher | bool = False, **options: Unpack[Options]
    ) -> "Embeddings":
        """A new model that has also learnt from `corpus`, as with `w2v train --update`. This one stays as it is."""
        from w2v_cli.training import run

        if options.get("update") or options.get("mpi"):
            raise W2VError("a model in memory takes neither update= nor mpi=; pass them to train, with its file")
        given = as_given({**options, "update": "the model in memory"}, config)
        with showing(progress) as watch:
            result = run.train(as_source(corpus), given, watch, self._whole_model("update"))
        assert result
        return Embeddings(*result)

    def first(self, limit: int | None) -> "Embeddings":
        """The vectors of the first words alone."""
        return self if limit is None or limit >= len(self) else Embeddings(self._vectors.first(whole("limit", limit)))

    def converted(self, *, vectors: str | None = None, center: bool = False, normalize: bool = False) -> "Embeddings":
        """Vectors alone, as `w2v convert` makes them: input, output or sum; less their mean; then at length 1."""
        if vectors is None:
            chosen = self._vectors.word_vectors()
        else:
            chosen = self._whole_model("vectors=").word_vectors(OPTIONS["vectors"].checked("vectors", vectors))
        if center:
            chosen = chosen.centered()
        return Embeddings(chosen.normalized() if normalize else chosen)

    def aligned(self, to: "Embeddings | Path") -> "Embeddings":
        """This model, turned into the space of another."""
        return Embeddings(Alignment(_opened(to), self.model or self._vectors).aligned())

    def compare(
        self,
        other: "Embeddings | Path",
        words: Iterable[str] = (),
        n: int = 10,
        *,
        frequent: int = DEFAULT_FREQUENT,
        moved: int = DEFAULT_MOVED,
    ) -> dict[str, Any]:
        """How far two models agree, which frequent words moved most, and the neighbours of any `words` in both."""
        alignment = Alignment(self._vectors, _opened(other))
        summary = alignment.summary(whole("n", n), whole("frequent", frequent), whole("moved", moved, 0))
        return summary | {"words": [alignment.side_by_side(word, n) for word in as_names(words)]}

    def plot(
        self, path: Path, words: Iterable[str] = (), n: int = 8, *, loss: bool = False, font: Path | None = None
    ) -> None:
        """Draw words and their n neighbours, or the training curve, to a .png, .svg or .pdf file."""
        names = as_names(words)
        picture = Picture(os.fspath(path), len(names), whole("n", n, 0), None if font is None else os.fspath(font))
        picture.draw(self._vectors, list(map(self.id_of, names)), self._whole_model("loss=").losses if loss else None)

    def save(self, path: Path, format: str | None = None) -> None:
        """Write atomically, in the format that the extension names unless `format` overrides it."""
        output = Output.named(os.fspath(path), format)
        check_targets(output.paths)
        output.write(self.model or self._vectors)

    def to_gensim(self) -> Any:
        """A copy of the words' vectors and counts, as gensim's KeyedVectors. For subwords, save as "fasttext"."""
        require_extra("gensim", "to_gensim")
        from gensim.models import KeyedVectors

        theirs = KeyedVectors(self.dim)
        theirs.add_vectors(self.words, self.matrix)
        for word, count in (self.counts or dict(zip(self.words, range(len(self), 0, -1), strict=True))).items():
            theirs.set_vecattr(word, "count", count)
        return theirs


def _opened(model: Embeddings | Path) -> Model:
    return model._vectors if isinstance(model, Embeddings) else loading.load(os.fspath(model))
