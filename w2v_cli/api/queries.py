"""Answering batches of queries, in the forms that users give them: words, weighted words, vectors and baskets."""

import dataclasses
import itertools
import logging
import numbers
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from w2v_cli.api.arguments import as_names, is_several, whole
from w2v_cli.api.display import showing
from w2v_cli.config.settings import RunSettings
from w2v_cli.errors import W2VError, excerpt, plural
from w2v_cli.model.matrix import unit_rows
from w2v_cli.model.model import Model
from w2v_cli.progress import Stopwatch, Watcher
from w2v_cli.query import neighbours
from w2v_cli.query.lookup import OnUnknown, find_ids, look_up
from w2v_cli.query.probabilities import Predictor
from w2v_cli.query.ranking import Ranked, named
from w2v_cli.query.recommending import Query, Recommender, Rules

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Candidates:
    """The words that may be answers, as `Embeddings.candidates` finds them once for many queries."""

    excluded: np.ndarray | None  # A flag for each word, or None if every word is allowed.


def find_candidates(model: Model, only: Any, exclude: Any) -> Candidates:
    """Return the words that `only` allows and `exclude` does not rule out. Each is names, a file or None."""
    if isinstance(only, Candidates) and exclude is None:
        return only
    if only is None and exclude is None:
        return Candidates(None)
    excluded = np.zeros(len(model), bool)
    if isinstance(only, Candidates):
        if only.excluded is not None:
            excluded |= only.excluded
    elif only is not None:
        excluded[:] = True
        excluded[_listed_ids(model, only, required=True)] = False
    if exclude is not None:
        excluded[_listed_ids(model, exclude, required=False)] = True
    return Candidates(excluded)


def _listed_ids(model: Model, given: Any, required: bool) -> list[int]:
    """Return the ids of some names, or of those in a file. A file that is `required` must list a known name.

    A string is a name if the model knows it, and otherwise a file.
    """
    if isinstance(given, os.PathLike):
        is_file = True
    else:
        is_file = isinstance(given, str) and model.row_of(given) is None and (required or os.path.exists(given))
    if not is_file:
        return [i for i in map(model.row_of, as_names(given)) if i is not None]

    from w2v_cli.tabular.word_lists import read_word_list

    path = os.fspath(given)
    names = read_word_list(path, model.tokenizer, may_be_empty=not required, known=model)
    missing = [name for name in names if model.row_of(name) is None]
    if required and len(missing) == len(names):
        raise W2VError(
            f"the model knows nothing that {path} lists, such as {excerpt(names[0])}; list one name on each line"
        )
    if missing:
        log.warning(f"the model does not know {len(missing):,} of the names in {path}, such as {excerpt(missing[0])}")
    return [i for i in map(model.row_of, names) if i is not None]


def without_rare_words(candidates: Candidates, model: Model | None, min_count: int | None) -> Candidates:
    """Also exclude the words that were seen under `min_count` times, which only a whole `model` knows."""
    if min_count is None:
        return candidates
    if model is None:
        raise W2VError("--min-count needs counts, which vectors alone lack; use the .npz from training, or --only")
    is_rare = model.vocabulary.counts < whole("min_count", min_count)
    if is_rare.all():
        raise W2VError(f"no word was seen {min_count:,} times; lower --min-count")
    return Candidates(is_rare if candidates.excluded is None else is_rare | candidates.excluded)


def find_titles(model: Model, names: Any, encoding: str) -> dict[str, str]:
    """Return the title of each of the model's words that has one, from a mapping or from a file."""
    if not isinstance(names, Mapping):
        from w2v_cli.tabular.names import read_titles
        from w2v_cli.tabular.options import TableOptions
        from w2v_cli.tabular.reader import open_lines

        with open_lines(os.fspath(names), TableOptions(encoding=encoding)) as lines:
            names, source = read_titles(lines), lines.name
        if all(model.row_of(name) is None for name in names):
            raise W2VError(
                f"the model knows no id of {source}, such as {excerpt(next(iter(names)))}; put ids in column 1"
            )
    found = ((model.row_of(name), title) for name, title in names.items())
    return {model.words[i]: str(title) for i, title in found if i is not None}


# Cosines.


@dataclass
class Sum:
    """A query for neighbours: the sum of some words' unit vectors, each with a weight, and of some raw vectors."""

    words: list[str] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)
    vectors: list[np.ndarray] = field(default_factory=list)

    @classmethod
    def of(cls, dim: int, plus: Any, minus: Any = ()) -> "Sum":
        """Read a query, in which each side is a word, a vector, a mapping to weights, or a list of terms."""
        query = cls()
        for sign, side in ((1, plus), (-1, minus)):
            for term in _terms(side):
                query._add(term, sign, dim)
        return query

    def _add(self, term: Any, sign: int, dim: int) -> None:
        if not isinstance(term, np.ndarray):
            term = list(term) if is_several(term) else [str(term), 1]
        # Ids may be integers, but in two dimensions a pair of numbers is a vector.
        is_pair = len(term) == 2 and (isinstance(term[0], str) or (dim != 2 and isinstance(term[0], int)))
        if is_pair and isinstance(term[1], numbers.Real) and np.isfinite(float(term[1])):
            self.words.append(str(term[0]))
            self.weights.append(sign * float(term[1]))
            return
        self.vectors.append(sign * _as_vector(term, dim))

    @property
    def is_one_word(self) -> bool:
        return self.weights == [1] and not self.vectors


def _terms(side: Any) -> list[Any]:
    """Return the terms of one side of a query. Integers are names, and a sequence of floats is a single vector."""
    if isinstance(side, Mapping):
        return [(str(word), weight) for word, weight in side.items()]
    if isinstance(side, np.ndarray) and side.ndim == 1 and side.dtype.kind == "f":
        return [side]
    terms = list(side) if is_several(side) else as_names(side)
    if any(isinstance(term, float | np.floating) for term in terms):
        return [terms]
    return terms


def similar(
    model: Model, queries: Sequence[Sum], n: int, candidates: Candidates, on_unknown: OnUnknown
) -> list[Ranked]:
    """Return the n nearest words to each query. One with an unknown word, or whose sum is zero, has none."""
    found = look_up(model, [word for query in queries for word in query.words], on_unknown)
    units = unit_rows(found.rows)
    ids = found.ids.tolist()
    usable = found.usable.tolist()
    vectors = np.zeros((len(queries), model.dim), np.float32)
    answerable = np.zeros(len(queries), bool)
    own_ids = []
    zeros = 0
    end = 0
    for number, query in enumerate(queries):
        words = slice(end, end + len(query.words))
        end = words.stop
        if not all(usable[words]):
            continue
        if query.is_one_word:
            vectors[number] = found.rows[words.start]
        else:
            vectors[number] = np.array(query.weights, np.float32) @ units[words] + sum(query.vectors)
            if not vectors[number].any():
                zeros += 1
                continue
        answerable[number] = True
        own_ids.append(ids[words])
    if zeros:
        log.warning(f"{zeros:,} of the queries are all zeros, and have no neighbours")
    best = neighbours.nearest_to(model, vectors[answerable], own_ids, n, candidates.excluded)
    return _spread(named(model.words, *best), answerable)


def analogies(
    model: Model, triples: Iterable[Sequence[str]], n: int, method: str, on_unknown: OnUnknown
) -> list[Ranked]:
    """Return the n best answers to each analogy. One with an unknown word has none."""
    found = look_up(model, _flattened(triples, 3), on_unknown).grouped(3)
    asked = found.only(found.answerable)
    best = neighbours.nearest(model, asked.ids, n, method, rows=asked.rows)
    return _spread(named(model.words, *best), found.answerable)


def similarities(model: Model, pairs: Iterable[Sequence[Any]], on_unknown: OnUnknown) -> np.ndarray:
    """Return the cosine of each pair of words or vectors, or NaN if a word is unknown."""
    groups = [list(pair) if is_several(pair) else [pair] for pair in pairs]
    if any(len(pair) != 2 for pair in groups):
        raise W2VError("each query must be 2 words or vectors")
    terms = [term for pair in groups for term in pair]
    is_vector = np.array(list(map(is_several, terms)), bool)
    found = look_up(model, [str(term) for term in itertools.compress(terms, ~is_vector)], on_unknown)
    rows = np.empty((len(terms), model.dim), np.float32)
    rows[~is_vector] = np.where(found.usable[:, None], found.rows, np.nan)
    for index in np.flatnonzero(is_vector):
        rows[index] = _as_vector(terms[index], model.dim)
    return neighbours.row_cosines(rows[::2], rows[1::2])


def _as_vector(given: Any, dim: int) -> np.ndarray:
    vector = np.asarray(given)
    if vector.shape != (dim,) or vector.dtype.kind not in "fiu" or not np.isfinite(vector).all():
        raise W2VError(f"a query is made of words, (word, weight) pairs and vectors of {dim} finite numbers")
    return vector.astype(np.float32)


def _flattened(queries: Iterable[Sequence[str]], width: int) -> list[str]:
    """Return the words of queries that must each have `width` of them, in one list."""
    groups = list(map(as_names, queries))
    if any(len(group) != width for group in groups):
        raise W2VError(f"each query must be {width} words")
    return [word for group in groups for word in group]


def _spread(rankings: Iterable[Ranked], answerable: Iterable[bool]) -> list[Ranked]:
    """Given the rankings of the answerable queries, return one for every query, which is empty for the others."""
    remaining = iter(rankings)
    return [next(remaining) if answered else [] for answered in answerable]


# Probabilities.


def likeliest_contexts(predictor: Predictor, words: Sequence[str], n: int, on_unknown: OnUnknown) -> list[Ranked]:
    """Return the n likeliest contexts of each word. An unknown word has none."""
    ids = find_ids(predictor.model, words, on_unknown)
    known = [i for i in ids if i is not None]
    rankings = named(predictor.model.words, *predictor.likeliest(np.array(known), n)) if known else []
    return _spread(rankings, (i is not None for i in ids))


class Recommendations:
    """Recommends for batches of baskets under one set of options, and counts the items that it had to skip."""

    def __init__(
        self,
        recommender: Recommender,
        n: int,
        rules: Rules,
        candidates: Candidates,
        separator: str | None,
        reading: Callable[[], AbstractContextManager[Any]],
    ) -> None:
        self._reading = reading  # The model's file is checked on entering and leaving this.
        self._recommender = recommender
        self._model = recommender.vectors
        self._n = n
        self._rules = rules
        self._candidates = candidates
        self._tokenizer = dataclasses.replace(self._model.tokenizer, separator=separator)
        self._baskets = 0
        self._baskets_with_no_known_item = 0
        self._unknown_items = 0
        self._first_unknown_item = ""
        self._split_at_spaces = False

    def answer(self, baskets: Iterable[Any]) -> list[Ranked]:
        """Return the recommendations for each basket, which is a list of items or a line of text."""
        (rankings,) = self.stream([baskets])
        return rankings

    def stream(self, batches: Iterable[Iterable[Any]]) -> Iterator[list[Ranked]]:
        """Yield the answer to each batch as it arrives, and warn at the end about unknown items."""
        for baskets in batches:
            yield self._ranked([self._recommender.query(self._items(basket), self._rules) for basket in baskets])
        self._warn_of_unknown_items("baskets")

    def for_users(self, events: Any, run: RunSettings, progress: Watcher | bool) -> Iterator[tuple[str, Ranked]]:
        """Yield each user of a table with their recommendations, in the order of the users' first rows."""
        from w2v_cli.api.evaluations import read_histories, warn_if_unordered
        from w2v_cli.corpus.inputs import open_corpus

        if run.item is None:
            raise W2VError("--events needs --item and --group, the columns of the items and of the users")
        corpus = open_corpus(events, run)
        warn_if_unordered(self._model, run)
        histories = read_histories(corpus, self._model.tokenizer)
        with showing(progress) as watch:
            stopwatch = Stopwatch("recommending", watch)
            while users := list(itertools.islice(histories, self._recommender.queries_at_once)):
                queries = [self._recommender.query(user.past, self._rules, user.had) for user in users]
                yield from zip((user.user for user in users), self._ranked(queries), strict=True)
                stopwatch.report(corpus.position / corpus.size, self._baskets)
        self._warn_of_unknown_items("users")

    def _ranked(self, queries: Sequence[Query]) -> list[Ranked]:
        self._count(queries)
        with self._reading():
            rankings = self._recommender.rank(queries, self._n, self._candidates.excluded)
            return [named(self._model.words, ids[None], scores[None])[0] for ids, scores in rankings]

    def _warn_of_unknown_items(self, askers: str) -> None:
        if self._unknown_items:
            example = self._first_unknown_item
            message = f"skipped {plural(self._unknown_items, 'unknown item')}, such as {excerpt(example)}"
            if reason := self._model.why_absent(self._model.tokenizer.as_token(example)):
                message += f": {reason}"
            log.warning(message)
        if self._baskets_with_no_known_item:
            message = (
                f"{self._baskets_with_no_known_item:,} of {self._baskets:,} {askers} had no known item, "
                "and got the most popular ones"
            )
            if self._split_at_spaces and self._baskets_with_no_known_item == self._baskets:
                message += "; if anything but spaces separates the items, pass --separator"
            log.warning(message)
        self._baskets = self._baskets_with_no_known_item = self._unknown_items = 0

    def _items(self, basket: Any) -> list[str]:
        """Return a basket's items. Text is one item if the model has that name, and is otherwise split."""
        if not isinstance(basket, str):
            items = list(basket) if is_several(basket) else basket
            if isinstance(basket, Mapping) or (is_several(items) and any(map(is_several, items))):
                raise W2VError("a basket is a list of items with no weights; decay= weighs its later items more")
            return as_names(items)
        if not self._tokenizer.separator:
            if self._model.tokenizer.fold(basket) in self._model.index:
                return [basket]
            self._split_at_spaces = True
        return self._tokenizer.split(basket)

    def _count(self, queries: Sequence[Query]) -> None:
        self._baskets += len(queries)
        for query in queries:
            if not query.weights:
                self._baskets_with_no_known_item += 1
            if query.unknown and not self._unknown_items:
                self._first_unknown_item = query.unknown[0]
            self._unknown_items += len(query.unknown)
