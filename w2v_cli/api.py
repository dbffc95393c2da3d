"""The Python interface: `train`, `load`, and the `Embeddings` that both return."""

import functools
import logging
import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from w2v_cli.config.settings import OPTIONS
from w2v_cli.errors import UnknownWord, W2VError
from w2v_cli.files.targets import check_targets
from w2v_cli.formats import loading
from w2v_cli.formats.config import Given
from w2v_cli.formats.native import StoredModel
from w2v_cli.formats.saving import Output
from w2v_cli.model.trained import Model
from w2v_cli.model.vectors import Vectors, unit_rows
from w2v_cli.progress import Watcher, unwatched
from w2v_cli.query import candidates, embedding, neighbours, ranking, spelling
from w2v_cli.query.ranking import Ranked
from w2v_cli.query.recommending import Recommender, Rules

log = logging.getLogger(__name__)
Path = str | os.PathLike[str]


class Embeddings(Vectors):
    """Word vectors, with the full `model` if there is one and the `report` of the run that trained it."""

    def __init__(self, content: loading.Content, report: dict[str, Any] | None = None) -> None:
        vectors = loading.vectors_of(content)
        super().__init__(vectors.words, vectors._stored, vectors.tokenizer, vectors.why_absent, vectors.subwords)
        self.model, self.report = content if isinstance(content, Model) else None, report
        if self.model:
            vars(self.model)["present"] = Embeddings

    def __repr__(self) -> str:
        return f"<Embeddings of {len(self):,} words in {self.dim} dimensions>"

    def __getitem__(self, word: str) -> np.ndarray:
        return spelling.require_vectors(self, [word]).rows[0]

    def similarity(self, one: str, other: str) -> float:
        """The cosine of two words."""
        return float(neighbours.row_cosines(*spelling.require_vectors(self, [one, other]).rows[:, None])[0])

    def similar(self, word: str, n: int = 10) -> Ranked:
        """The n nearest words, with their cosines."""
        return self._ranked([word], n, "add")

    def analogy(self, a: str, b: str, c: str, n: int = 10, method: str = "add") -> Ranked:
        """a is to b as c is to what? `method` is add (3CosAdd) or mul (3CosMul)."""
        return self._ranked([a, b, c], n, method)

    def _ranked(self, words: Sequence[str], n: int, method: str) -> Ranked:
        found = spelling.require_vectors(self, words).grouped(len(words))
        return self.named(*neighbours.nearest(self, found.ids, n, method, None, found.rows))[0]

    def recommend(
        self, items: Iterable[object], n: int = 10, *, last: int | None = None, repeats: bool = False,
        decay: float | None = None, only: Iterable[str] | None = None, exclude: Iterable[str] | None = None,
    ) -> Ranked:  # fmt: skip
        """The n best items for a basket or a session, with their scores, as `w2v recommend` gives them."""
        if n < 1 or (last is not None and last < 1) or not (decay is None or 0 < decay <= 1):
            raise W2VError("n and last must be at least 1, and decay above 0 and at most 1")
        basket = _names(items)
        query = self._recommender.query(basket, Rules(last, repeats, decay))
        barred = candidates.barred(self, *(None if names is None else _names(names) for names in (only, exclude)))
        ((ids, scores),) = self._recommender.rank([query], n, barred)
        return self.named(ids[None], scores[None])[0]

    @functools.cached_property
    def _recommender(self) -> Recommender:
        return Recommender.of(self.model or self)

    def first(self, limit: int | None) -> "Embeddings":
        """The vectors of the first words alone."""
        if limit is None or limit >= len(self):
            return self
        return Embeddings(super().first(limit))

    @functools.cached_property
    def unit(self) -> np.ndarray:
        """A copy of `matrix` with rows of length 1."""
        return unit_rows(self.matrix)

    def id_of(self, word: str) -> int:
        """The word's row in `matrix`."""
        return spelling.id_of(self, word)

    def unknown(self, word: str) -> UnknownWord:
        """The error for a word that has no vector."""
        return spelling.unknown(self, word)

    def close_spellings(self, word: str) -> list[str]:
        """Up to three known words that are spelt like it."""
        return spelling.close_spellings(self, word)

    def cosines(self, pairs: ArrayLike) -> np.ndarray:
        """For each pair of ids."""
        return neighbours.cosines(self, pairs)

    def nearest(self, queries: np.ndarray, n: int, method: str = "add") -> tuple[np.ndarray, np.ndarray]:
        """The best n ids and scores for each row of ids: one word, or the a, b and c of an analogy."""
        return neighbours.nearest(self, queries, n, method)

    def named(self, ids: np.ndarray, scores: np.ndarray) -> list[Ranked]:
        """The result of `nearest`, with words in place of ids."""
        return ranking.named(self.words, ids, scores)

    def mean_vectors(self, lines: Sequence[str]) -> tuple[np.ndarray, list[int]]:
        """The mean vector of each line's known words, or zeros; and how many each line has."""
        means = embedding.mean_vectors(self, lines)
        if guessed := sum(means.guessed):
            log.warning(embedding.guesses_notice(guessed))
        return means.matrix, means.known

    def save(self, path: Path, format: str | None = None) -> None:
        """Write atomically, in the format that the extension names unless `format` overrides it."""
        output = Output.named(os.fspath(path), format)
        check_targets(output.paths)
        output.write(self.model or self)


def _names(given: Any) -> list[str]:
    """One name or several, of which ids may be numbers."""
    return [str(given)] if isinstance(given, str) or not isinstance(given, Iterable) else list(map(str, given))


def load(path: Path, limit: int | None = None, encoding: str = "utf-8", *, mapped: bool = False) -> Embeddings:
    """Open a model or any vector file. With `limit`, only the vectors of the first words are kept.

    With `mapped`, a native model opens at once and is read as it is used, so its file must not be written over.
    """
    limit = None if limit is None else OPTIONS["max_vocab"].checked("limit", limit)
    content = loading.load(os.fspath(path), limit, OPTIONS["encoding"].checked("encoding", encoding), mapped)
    if limit is not None:
        vectors = loading.vectors_of(content, limit)
        if vectors.subwords and not mapped:
            vectors.subwords.rows()
        return Embeddings(Vectors(vectors.words, vectors.matrix, vectors.tokenizer, None, vectors.subwords))
    return Embeddings(content.whole() if isinstance(content, StoredModel) and not mapped else content)


def train(
    corpus: Path | Iterable[Path] | Iterable[Iterable[object]] | Any,
    *,
    config: Path | None = None,
    progress: Watcher = unwatched,
    **options: Any,
) -> Embeddings:
    """Train on a path, several paths, token lists, which are read once, or a pandas, Polars or Arrow table.

    The options are the flags of `w2v train`, with _ for -. Nothing is written unless `output` is given.
    """
    from w2v_cli.training import run

    path = None if config is None else os.fspath(config)
    source: Any = [corpus] if isinstance(corpus, str | os.PathLike) else corpus
    result = run.train(source, Given.of(options, path), progress)
    assert result
    return Embeddings(*result)
