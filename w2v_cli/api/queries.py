"""The questions that `Embeddings` answer."""

import functools
import logging
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from w2v_cli.api.arguments import as_names, as_rules, whole
from w2v_cli.config.gensim import GENSIM_QUERIES
from w2v_cli.errors import UnknownWord, W2VError
from w2v_cli.model.trained import Model
from w2v_cli.model.vectors import Vectors, unit_rows
from w2v_cli.query import candidates, embedding, neighbours, ranking, spelling
from w2v_cli.query.probabilities import Predictor
from w2v_cli.query.ranking import Ranked
from w2v_cli.query.recommending import Recommender

log = logging.getLogger(__name__)
Names = Iterable[object] | None


class Queries(Vectors):
    model: Model | None

    def __getitem__(self, word: Any) -> np.ndarray:
        """A word's vector, or a row for each of a list of words."""
        rows = spelling.require_vectors(self, as_names(word)).rows
        return rows if isinstance(word, Iterable) and not isinstance(word, str) else rows[0]

    def similar(
        self, word: Any = (), n: int = 10, *, minus: Any = (), only: Names = None, exclude: Names = None, **others: Any
    ) -> Ranked:
        """The n nearest words, with their cosines, to a word, a vector, or the sum of a list of either.

        `minus` is subtracted. `only` and `exclude` limit the answers.
        """
        for name in others:
            raise W2VError(
                f"{name} is gensim's name; here it is {GENSIM_QUERIES[name]}"
                if name in GENSIM_QUERIES
                else f"similar takes no {name}"
            )
        (plus, own), (less, more) = self._terms(word), self._terms(minus)
        if not len(plus) + len(less):
            raise W2VError("similar needs a word or a vector")
        probe = plus[0] if len(plus) == 1 and not len(less) else neighbours.combined(plus, less)
        return neighbours.nearest_to(self, probe[None], whole("n", n), self._barred(only, exclude), [own + more])[0]

    def similar_batch(
        self, queries: Iterable[Any], n: int = 10, *, only: Names = None, exclude: Names = None
    ) -> list[Ranked]:
        """`similar` for each query, or each row of a matrix, and far quicker than a loop."""
        terms = [self._terms(query) for query in ([queries] if isinstance(queries, str) else queries)]
        probes = np.array([neighbours.combined(rows, rows[:0]) for rows, _ in terms], np.float32).reshape(-1, self.dim)
        return neighbours.nearest_to(
            self, probes, whole("n", n), self._barred(only, exclude), [own for _, own in terms]
        )

    def _terms(self, query: Any) -> tuple[np.ndarray, list[int]]:
        """The rows, and the ids of those that are words. Whole numbers are names, and a run of floats is a vector."""
        terms = [query] if isinstance(query, str) or not isinstance(query, Iterable) else list(query)
        if any(isinstance(term, float | np.floating) for term in terms):
            terms = [terms]
        raw = [
            np.asarray(term, np.float32) for term in terms if isinstance(term, Iterable) and not isinstance(term, str)
        ]
        if any(row.shape != (self.dim,) or not np.isfinite(row).all() for row in raw):
            raise W2VError(f"a vector must be {self.dim} finite numbers, as the model's are")
        found = spelling.require_vectors(
            self, [str(term) for term in terms if isinstance(term, str) or not isinstance(term, Iterable)]
        )
        return np.vstack([found.rows, *raw]), found.ids.tolist()

    def _barred(self, only: Names, exclude: Names) -> np.ndarray | None:
        return candidates.barred(self, *(None if names is None else as_names(names) for names in (only, exclude)))

    def similarity(self, one: str, other: str) -> float:
        """The cosine of two words."""
        return float(self.similarity_batch([(one, other)])[0])

    def similarity_batch(self, pairs: Iterable[Sequence[str]]) -> np.ndarray:
        """The cosine of each pair of words."""
        rows = spelling.require_vectors(self, _flat(pairs, 2)).rows
        return neighbours.row_cosines(rows[::2], rows[1::2])

    def analogy(self, a: str, b: str, c: str, n: int = 10, method: str = "add") -> Ranked:
        """a is to b as c is to what? `method` is add (3CosAdd) or mul (3CosMul)."""
        return self.analogy_batch([(a, b, c)], n, method)[0]

    def analogy_batch(self, triples: Iterable[Sequence[str]], n: int = 10, method: str = "add") -> list[Ranked]:
        """`analogy` for each (a, b, c)."""
        found = spelling.require_vectors(self, _flat(triples, 3)).grouped(3)
        return self.named(*neighbours.nearest(self, found.ids, n, method, None, found.rows)) if len(found.ids) else []

    def embed(self, lines: Any) -> np.ndarray:
        """The mean vector of a text's words, or zeros; or a row for each of a list of texts or of token lists."""
        return self.mean_vectors([lines])[0][0] if isinstance(lines, str) else self.mean_vectors(list(lines))[0]

    def predict(self, word: str, n: int = 10) -> Ranked:
        """A word's n likeliest contexts, with their probabilities."""
        return self.predict_batch([word], n)[0]

    def predict_batch(self, words: Iterable[str], n: int = 10) -> list[Ranked]:
        """`predict` for each word."""
        predictor, ids = self._predictor, np.array(list(map(self.id_of, as_names(words))))
        return self.named(*predictor.likeliest(ids, whole("n", n))) if len(ids) else []

    def recommend(
        self, items: Iterable[object], n: int = 10, *, last: int | None = None, repeats: bool = False,
        decay: float | None = None, only: Names = None, exclude: Names = None,
    ) -> Ranked:  # fmt: skip
        """The n best items for a basket or a session, with their scores, as `w2v recommend` gives them."""
        return self.recommend_batch([items], n, last=last, repeats=repeats, decay=decay, only=only, exclude=exclude)[0]

    def recommend_batch(
        self, baskets: Iterable[Iterable[object]], n: int = 10, *, last: int | None = None, repeats: bool = False,
        decay: float | None = None, only: Names = None, exclude: Names = None,
    ) -> list[Ranked]:  # fmt: skip
        """`recommend` for each basket."""
        queries = [self._recommender.query(as_names(basket), as_rules(last, repeats, decay)) for basket in baskets]
        rankings = self._recommender.rank(queries, whole("n", n), self._barred(only, exclude))
        return [self.named(ids[None], scores[None])[0] for ids, scores in rankings]

    def _whole_model(self, purpose: str) -> Model:
        if not self.model:
            raise W2VError(
                f"these are word vectors alone, and {purpose} needs a whole model, as an .npz from training is"
            )
        return self.model

    @functools.cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self._whole_model("predict"))

    @functools.cached_property
    def _recommender(self) -> Recommender:
        return Recommender.of(self.model or self)

    # The same in terms of ids.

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
        return neighbours.row_cosines(*map(self.rows, np.asarray(pairs, int).reshape(-1, 2).T))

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


def _flat(queries: Iterable[Sequence[str]], width: int) -> list[str]:
    groups = list(map(as_names, queries))
    if any(len(group) != width for group in groups):
        raise W2VError(f"each query must be {width} words")
    return [word for group in groups for word in group]
