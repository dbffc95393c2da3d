"""The questions that `Embeddings` answer."""

import functools
import logging
import numbers
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from w2v_cli.api.arguments import as_names, as_rules, is_several, refusing_gensim, whole
from w2v_cli.errors import UnknownWord, W2VError
from w2v_cli.model.features import FeatureVectors
from w2v_cli.model.matrix import ArrayMatrix, unit_rows
from w2v_cli.model.model import Model
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.query import candidates, embedding, neighbours, ranking, spelling
from w2v_cli.query.probabilities import Predictor
from w2v_cli.query.ranking import Ranked
from w2v_cli.query.recommending import Recommender
from w2v_cli.tabular.word_lists import read_word_list

log = logging.getLogger(__name__)
Names = Iterable[object] | None


@refusing_gensim
class Queries:
    model: Model | None
    _vectors: Model

    @property
    def words(self) -> list[str]:
        """The vocabulary, most frequent word first."""
        return self._vectors.words

    @property
    def index(self) -> dict[str, int]:
        """Each word's row in `matrix`."""
        return self._vectors.index

    @property
    def caseless_index(self) -> dict[str, int]:
        """For each word in upper case, the row of its most frequent spelling."""
        return self._vectors.caseless_index

    @property
    def dim(self) -> int:
        """The length of a vector."""
        return self._vectors.dim

    @property
    def tokenizer(self) -> Tokenizer:
        """The rules by which the corpus was split into tokens."""
        return self._vectors.tokenizer

    @property
    def subwords(self) -> FeatureVectors | None:
        """The n-gram vectors, if the model has them."""
        return self._vectors.word_features

    @property
    def matrix(self) -> np.ndarray:
        """The word vectors, with a row for each word."""
        return self._vectors.matrix

    @matrix.setter
    def matrix(self, matrix: np.ndarray) -> None:
        self._vectors = Model.of_vectors(self.words, ArrayMatrix(matrix), self.tokenizer, self.subwords)

    def rows(self, ids: ArrayLike) -> np.ndarray:
        """Return a copy of some rows of `matrix`."""
        return self._vectors.rows(ids)

    def find(self, word: str) -> int | None:
        """Return the word's row in `matrix`, or None."""
        return self._vectors.find(word)

    def known_ids(self, text: str) -> list[int]:
        """Return the rows of the known words of `text`, which is tokenised as the corpus was."""
        return [self.index[word] for word in self.tokenizer.split(text) if word in self.index]

    def __len__(self) -> int:
        return len(self._vectors)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: str) -> bool:
        return word in self._vectors

    def __getitem__(self, word: Any) -> np.ndarray:
        """A word's vector, or a row for each of a list of words."""
        return spelling.require_vectors(self._vectors, as_names(word)).rows if is_several(word) else self[[word]][0]

    def similar(
        self, word: Any = (), n: int = 10, *, minus: Any = (), only: Names = None, exclude: Names = None
    ) -> Ranked:
        """The n nearest words, with their cosines, to a word, a vector, or the sum of a list of either, less `minus`.

        A word counts at length 1, or as a (word, weight) pair says. `only` and `exclude` limit the answers.
        """
        (plus, own), (less, more) = self._terms(word), self._terms(minus)
        if not len(plus) + len(less):
            raise W2VError("similar needs a word or a vector")
        probe = plus.sum(axis=0) - less.sum(axis=0)
        return neighbours.nearest_to(
            self._vectors, probe[None], whole("n", n), self._barred(only, exclude), [own + more]
        )[0]

    def similar_batch(
        self, queries: Iterable[Any], n: int = 10, *, only: Names = None, exclude: Names = None
    ) -> list[Ranked]:
        """`similar` for each query, or each row of a matrix, and far quicker than a loop."""
        terms = [self._terms(query) for query in ([queries] if isinstance(queries, str) else queries)]
        probes = np.array([rows.sum(axis=0) for rows, _ in terms], np.float32).reshape(-1, self.dim)
        barred = self._barred(only, exclude)
        return neighbours.nearest_to(self._vectors, probes, whole("n", n), barred, [own for _, own in terms])

    def _terms(self, query: Any) -> tuple[np.ndarray, list[int]]:
        """The rows, and the ids of those that are words. Whole numbers are names, and a run of floats is a vector."""
        terms: list[Any] = list(query) if is_several(query) else as_names(query)
        if any(isinstance(term, float | np.floating) for term in terms):
            terms = [terms]
        words, weights, raw = [], [], []
        for term in terms:
            term = list(term) if is_several(term) else [str(term), 1]
            paired = len(term) == 2 and (isinstance(term[0], str) or self.dim != 2 and isinstance(term[0], int))
            if paired and isinstance(term[1], numbers.Real) and np.isfinite(float(term[1])):
                words.append(str(term[0]))
                weights.append(term[1])
            elif len(term) == self.dim and (row := np.array(term)).dtype.kind in "fiu" and np.isfinite(row).all():
                raw.append(row)
            else:
                raise W2VError(
                    f"a query is made of words, (word, weight) pairs and vectors of {self.dim} finite numbers"
                )
        found = spelling.require_vectors(self._vectors, words)
        return np.vstack([unit_rows(found.rows) * np.c_[weights], *raw]).astype(np.float32), found.ids.tolist()

    def _barred(self, only: Names, exclude: Names) -> np.ndarray | None:
        def listed(names: Any) -> list[str] | None:
            if isinstance(names, os.PathLike):
                return read_word_list(os.fspath(names), self.tokenizer, may_be_empty=True)
            return None if names is None else as_names(names)

        return candidates.barred(self._vectors, listed(only), listed(exclude))

    def similarity(self, one: str, other: str) -> float:
        """The cosine of two words."""
        return float(self.similarity_batch([(one, other)])[0])

    def similarity_batch(self, pairs: Iterable[Sequence[str]]) -> np.ndarray:
        """The cosine of each pair of words."""
        rows = spelling.require_vectors(self._vectors, _flat(pairs, 2)).rows
        return neighbours.row_cosines(rows[::2], rows[1::2])

    def analogy(self, a: str, b: str, c: str, n: int = 10, method: str = "add") -> Ranked:
        """a is to b as c is to what? `method` is add (3CosAdd) or mul (3CosMul)."""
        return self.analogy_batch([(a, b, c)], n, method)[0]

    def analogy_batch(self, triples: Iterable[Sequence[str]], n: int = 10, method: str = "add") -> list[Ranked]:
        """`analogy` for each (a, b, c)."""
        found = spelling.require_vectors(self._vectors, _flat(triples, 3)).grouped(3)
        return (
            self.named(*neighbours.nearest(self._vectors, found.ids, n, method, None, found.rows))
            if len(found.ids)
            else []
        )

    def embed(self, lines: Any) -> np.ndarray:
        """The mean vector of a text's words, or zeros; or a row for each of a list of texts or of token lists."""
        if isinstance(lines, str):
            return self.mean_vectors([lines])[0][0]
        return self.mean_vectors(list(map(_as_line, lines)))[0]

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
        rules = as_rules(last, repeats, decay)
        queries = [self._recommender.query(self._items(basket), rules) for basket in baskets]
        rankings = self._recommender.rank(queries, whole("n", n), self._barred(only, exclude))
        return [self.named(ids[None], scores[None])[0] for ids, scores in rankings]

    def _items(self, basket: Any) -> list[str]:
        """Text is one item's name, or else a line as the command reads it."""
        return self.tokenizer.split(basket) if isinstance(basket, str) and basket not in self else as_names(basket)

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
        return Recommender.of(self.model or self._vectors)

    # The same in terms of ids.

    @functools.cached_property
    def unit(self) -> np.ndarray:
        """A copy of `matrix` with rows of length 1."""
        return unit_rows(self.matrix)

    def id_of(self, word: str) -> int:
        """The word's row in `matrix`."""
        return spelling.id_of(self._vectors, word)

    def unknown(self, word: str) -> UnknownWord:
        """The error for a word that has no vector."""
        return spelling.unknown(self._vectors, word)

    def close_spellings(self, word: str) -> list[str]:
        """Up to three known words that are spelt like it."""
        return spelling.close_spellings(self._vectors, word)

    def cosines(self, pairs: ArrayLike) -> np.ndarray:
        """For each pair of ids."""
        return neighbours.row_cosines(*map(self.rows, np.asarray(pairs, int).reshape(-1, 2).T))

    def nearest(self, queries: np.ndarray, n: int, method: str = "add") -> tuple[np.ndarray, np.ndarray]:
        """The best n ids and scores for each row of ids: one word, or the a, b and c of an analogy."""
        return neighbours.nearest(self._vectors, queries, n, method)

    def named(self, ids: np.ndarray, scores: np.ndarray) -> list[Ranked]:
        """The result of `nearest`, with words in place of ids."""
        return ranking.named(self.words, ids, scores)

    def mean_vectors(self, lines: Sequence[Iterable[object]]) -> tuple[np.ndarray, list[int]]:
        """The mean vector of each line's known words, or zeros; and how many each line has."""
        means = embedding.mean_vectors(self._vectors, lines)
        if guessed := sum(means.guessed):
            log.warning(embedding.guesses_notice(guessed))
        return means.matrix, means.known


def _as_line(line: Any) -> Iterable[object]:
    """A whole number is an id. None and NaN are empty."""
    return line if isinstance(line, Iterable) else [line] if isinstance(line, numbers.Integral) else ""


def _flat(queries: Iterable[Sequence[str]], width: int) -> list[str]:
    groups = list(map(as_names, queries))
    if any(len(group) != width for group in groups):
        raise W2VError(f"each query must be {width} words")
    return [word for group in groups for word in group]
