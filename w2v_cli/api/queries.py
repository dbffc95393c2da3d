"""Answering batches of queries, in the forms that users give them: words, weighted words, vectors and baskets."""

import contextlib
import dataclasses
import itertools
import logging
import numbers
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from w2v_cli.api.arguments import as_names, as_rows, is_several, whole
from w2v_cli.api.display import ShowProgress, showing
from w2v_cli.api.keywords import Path
from w2v_cli.config.settings import Rules, RunSettings
from w2v_cli.errors import W2VError, excerpt, plural
from w2v_cli.files.targets import without_suffixes
from w2v_cli.formats import origins
from w2v_cli.model.matrix import unit_rows
from w2v_cli.model.model import Model
from w2v_cli.progress import Stopwatch
from w2v_cli.query import neighbours
from w2v_cli.query.lookup import look_up
from w2v_cli.query.ranking import Ranked, named
from w2v_cli.query.recommending import Query, Recommender
from w2v_cli.tabular.options import TableOptions

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Candidates:
    """The words that may be answers, as `Embeddings.candidates` finds them once for many queries."""

    excluded: np.ndarray  # A flag for each word.


Names = Iterable[object] | Path | Candidates | None  # Words, a file that lists them, or prepared candidates.
Term = str | int | ArrayLike  # A word, an id or a vector.
Terms = Term | Iterable[Term | tuple[str | int, float]] | Mapping[Any, float] | None
Basket = str | Iterable[object]


@contextlib.contextmanager
def using(model: Model, purpose: str | None = None) -> Iterator[Model]:
    """Refuse a piece of work if the model's file is overwritten meanwhile. A `purpose` needs a whole model."""
    if purpose:
        model.require_outputs(purpose)
    if model.file:
        model.file.require_unchanged()
    yield model
    if model.file:
        model.file.require_unchanged()


def find_candidates(model: Model, only: Names, exclude: Names, min_count: int | None) -> Candidates:
    """Return the words that `only` allows, `exclude` does not rule out, and that were seen `min_count` times."""
    excluded = only.excluded.copy() if isinstance(only, Candidates) else np.full(len(model), only is not None)
    if not isinstance(only, Candidates | None):
        excluded[_listed_ids(model, only, required=True)] = False
    excluded[_listed_ids(model, exclude, required=False)] = True
    if min_count is not None:
        model.require_outputs("--min-count")
        is_rare = model.vocabulary.counts < whole("min_count", min_count)
        if is_rare.all():
            raise W2VError(f"no word was seen {min_count:,} times; lower --min-count")
        excluded |= is_rare
    return Candidates(excluded)


def _listed_ids(model: Model, given: Any, required: bool) -> list[int]:
    """Return the ids of some names, or of those in a file. A file that is `required` must not be empty.

    A string is a name if the model knows it, and otherwise a file.
    """
    is_unknown = isinstance(given, str) and model.row_of(given) is None
    if not (isinstance(given, os.PathLike) or (is_unknown and (required or os.path.exists(without_suffixes(given))))):
        return [i for i in map(model.row_of, as_names(given)) if i is not None]

    from w2v_cli.tabular.word_lists import read_word_list

    path = os.fspath(given)
    names = read_word_list(path, model.tokenizer, may_be_empty=not required)
    missing = [name for name in names if model.row_of(name) is None]
    if names and len(missing) == len(names):
        raise W2VError(
            f"the model knows nothing that {path} lists, such as {excerpt(names[0])}; "
            "list one name on each line, or give the layout, as in FILE@delimiter=space or FILE@columns=word"
        )
    if missing:
        log.warning(f"the model does not know {len(missing):,} of the names in {path}, such as {excerpt(missing[0])}")
    return [i for i in map(model.row_of, names) if i is not None]


def find_titles(model: Model, names: Any, encoding: str) -> dict[str, str]:
    """Return the title of each of the model's words that has one, from a mapping or from a file."""
    if not isinstance(names, Mapping):
        from w2v_cli.tabular.names import read_titles
        from w2v_cli.tabular.reader import open_lines

        with open_lines(os.fspath(names), TableOptions(encoding=encoding, has_flags=False)) as lines:
            names, source = read_titles(lines), lines.name
        if all(model.row_of(name) is None for name in names):
            raise W2VError(
                f"the model knows no id of {source}, such as {excerpt(next(iter(names)))}; "
                "put ids in column 1, or use FILE@columns=ID,TITLE"
            )
    found = ((model.row_of(name), title) for name, title in names.items())
    return {model.words[i]: str(title) for i, title in found if i is not None}


class Sum:
    """A query for neighbours: the sum of some words' unit vectors, each with a weight, and of some raw vectors."""

    def __init__(self, model: Model, plus: Terms, minus: Terms = ()) -> None:
        self.words: list[str] = []
        self.weights: list[float] = []
        self.vectors: list[np.ndarray] = []
        for sign, side in ((1, plus), (-1, minus)):
            for term in _terms(side):
                self._add(term, sign, model)

    def _add(self, term: Any, sign: int, model: Model) -> None:
        if not isinstance(term, np.ndarray):
            term = list(term) if is_several(term) else [str(term), 1]
        # Ids may be integers, but in two dimensions a pair of numbers is a vector.
        is_pair = len(term) == 2 and (isinstance(term[0], str) or (model.dim != 2 and isinstance(term[0], int)))
        if is_pair and isinstance(term[1], numbers.Real) and np.isfinite(float(term[1])):
            self.words.append(str(term[0]))
            self.weights.append(sign * float(term[1]))
        else:
            self.vectors.append(sign * _as_vector(term, model))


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


def similar(model: Model, queries: Sequence[Sum], n: int, candidates: Candidates) -> list[Ranked]:
    """Return the n nearest words to each query. One whose sum is zero has none."""
    found = look_up(model, [word for query in queries for word in query.words])
    units = unit_rows(found.rows)
    vectors = np.zeros((len(queries), model.dim), np.float32)
    own_ids = np.full((len(queries), max((len(query.words) for query in queries), default=0)), -1)
    end = 0
    for query, vector, ids in zip(queries, vectors, own_ids, strict=True):
        start, end = end, end + len(query.words)
        ids[: end - start] = found.ids[start:end]
        if query.weights == [1] and not query.vectors:
            vector[:] = found.rows[start]  # Normalising it twice would change the last digits.
        else:
            vector[:] = np.array(query.weights, np.float32) @ units[start:end] + sum(query.vectors)
    best, cosines = neighbours.nearest(model, own_ids, n, "add", candidates.excluded, vectors[:, None])
    is_zero = ~vectors.any(axis=1)
    if is_zero.any():
        log.warning(f"{is_zero.sum():,} of the queries are all zeros, and have no neighbours")
        cosines[is_zero] = -np.inf
    return named(model.words, best, cosines)


def similarities(model: Model, pairs: Iterable[Sequence[Term]]) -> np.ndarray:
    """Return the cosine of each pair of words or vectors."""
    terms = [term for pair in as_rows(pairs, 2, "two words", may_be_empty=True) for term in pair]
    is_vector = np.array(list(map(is_several, terms)), bool)
    rows = np.empty((len(terms), model.dim), np.float32)
    rows[~is_vector] = look_up(model, as_names(itertools.compress(terms, ~is_vector))).rows
    for index in np.flatnonzero(is_vector):
        rows[index] = _as_vector(terms[index], model)
    return neighbours.row_cosines(rows[::2], rows[1::2])


def _as_vector(given: Any, model: Model) -> np.ndarray:
    if isinstance(given, origins.Embedded):
        origins.require_origin(given.origin, origins.known_origin(model), "the query")
    vector = np.asarray(given)
    if vector.shape != (model.dim,) or vector.dtype.kind not in "fiu" or not np.isfinite(vector).all():
        raise W2VError(f"a query is made of words, (word, weight) pairs and vectors of {model.dim} finite numbers")
    return vector.astype(np.float32)


@dataclasses.dataclass
class _Skipped:
    """The unknown items of some baskets, which get one warning at the end."""

    baskets: int = 0
    empty_baskets: int = 0  # Those with no known item.
    items: int = 0
    example: str = ""


@dataclasses.dataclass(repr=False)
class Recommendations:
    """Recommends for batches of baskets under one set of options, and warns of the items that it had to skip."""

    _recommender: Recommender
    _n: int
    _rules: Rules
    _candidates: Candidates
    _separator: str | None

    def __post_init__(self) -> None:
        self._model = self._recommender.vectors
        self._tokenizer = dataclasses.replace(self._model.tokenizer, separator=self._separator)

    def answer(self, baskets: Iterable[Basket]) -> list[Ranked]:
        """Return a ranking for each of the `baskets`, which are lists of items or lines of text."""
        (rankings,) = self.stream([baskets])
        return rankings

    def stream(self, batches: Iterable[Iterable[Basket]]) -> Iterator[list[Ranked]]:
        """Yield the `answer` to each of the `batches` as it arrives."""
        skipped = _Skipped()
        for baskets in batches:
            queries = [self._recommender.query(self._items(basket), self._rules) for basket in baskets]
            yield self._ranked(queries, skipped)
        self._warn(skipped, "baskets")

    def for_users(self, events: Any, run: RunSettings, progress: ShowProgress) -> Iterator[tuple[str, Ranked]]:
        """Yield each user of a table with their recommendations, in the order of the users' first rows."""
        from w2v_cli.api.evaluations import read_histories, warn_if_unordered
        from w2v_cli.corpus.inputs import open_corpus

        if run.item is None:
            raise W2VError("--events needs --item and --group, the columns of the items and of the users")
        corpus = open_corpus(events, run)
        warn_if_unordered(self._model, run)
        histories = read_histories(corpus, self._model.tokenizer)
        skipped = _Skipped()
        with showing(progress) as watch:
            stopwatch = Stopwatch("recommending", watch)
            while users := list(itertools.islice(histories, self._recommender.queries_at_once)):
                queries = [self._recommender.query(user.past, self._rules, user.had) for user in users]
                yield from zip((user.user for user in users), self._ranked(queries, skipped), strict=True)
                stopwatch.report(corpus.position / corpus.size, skipped.baskets)
        self._warn(skipped, "users")

    def _ranked(self, queries: Sequence[Query], skipped: _Skipped) -> list[Ranked]:
        for query in queries:
            skipped.baskets += 1
            skipped.empty_baskets += not query.weights
            skipped.items += len(query.unknown)
            skipped.example = skipped.example or "".join(query.unknown[:1])
        with using(self._model):
            rankings = self._recommender.rank(queries, self._n, self._candidates.excluded)
            return [named(self._model.words, ids[None], scores[None])[0] for ids, scores in rankings]

    def _warn(self, skipped: _Skipped, askers: str) -> None:
        if skipped.items:
            message = f"skipped {plural(skipped.items, 'unknown item')}, such as {excerpt(skipped.example)}"
            reason = self._model.why_absent(self._model.tokenizer.as_token(skipped.example))
            log.warning(f"{message}: {reason}" if reason else message)
        if empty := skipped.empty_baskets:
            message = f"{empty:,} of {skipped.baskets:,} {askers} had no known item, and got the most popular ones"
            if empty == skipped.baskets and askers == "baskets" and not self._separator:
                message += "; if anything but spaces separates the items of a line, pass --separator"
            log.warning(message)

    def _items(self, basket: Any) -> list[str]:
        """Return a basket's items. Text is one item if the model has that name, and is otherwise split."""
        if not isinstance(basket, str):
            items = list(basket) if is_several(basket) else basket
            if isinstance(basket, Mapping) or (is_several(items) and any(map(is_several, items))):
                raise W2VError("a basket is a list of items with no weights; decay= weighs its later items more")
            return as_names(items)
        is_name = not self._separator and self._model.tokenizer.fold(basket) in self._model.index
        return [basket] if is_name else self._tokenizer.split(basket)
