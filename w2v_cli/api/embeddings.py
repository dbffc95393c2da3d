"""`Embeddings`, which `train` and `load` return. Its methods check their arguments and call the layers below."""

import collections
import contextlib
import dataclasses
import functools
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from w2v_cli.api import arguments, queries
from w2v_cli.api.arguments import Corpus, as_names, as_source, is_several, table_options, take_rules, whole
from w2v_cli.api.display import ShowProgress, giving, showing
from w2v_cli.api.keywords import Options, Path, ReadingOptions, RuleOptions
from w2v_cli.api.queries import Basket, Candidates, Names, Recommendations, Term, Terms, using
from w2v_cli.config import settings
from w2v_cli.config.extras import require_extra
from w2v_cli.config.options import Option
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.formats import loading, origins
from w2v_cli.formats.kinds import Kind, check_outputs, native_kind
from w2v_cli.formats.outputs import Output
from w2v_cli.model.matrix import ArrayMatrix
from w2v_cli.model.model import Model
from w2v_cli.query import clusters, documents, lookup, neighbours
from w2v_cli.query.comparing import Alignment
from w2v_cli.query.links import KnownLinks
from w2v_cli.query.probabilities import Predictor
from w2v_cli.query.ranking import Ranked, named
from w2v_cli.query.recommending import Recommender

log = logging.getLogger(__name__)
Table = Path | Iterable[Sequence[object]]  # A file, or its rows.
Score = dict[str, Any]


class RecommendOptions(RuleOptions, ReadingOptions, total=False):
    only: Names
    exclude: Names
    known: Corpus | None


class ItemTestOptions(RuleOptions, ReadingOptions):
    """The keywords of `eval_items`."""


class Embeddings:
    """Word vectors, from `train`, `load` or `Embeddings.from_vectors`. After training, `report` describes the run.

    A ranking is a list of (word, score) pairs, best first. An evaluation returns the fields that its command prints
    with --json. Methods whose names end in `_batch` are far quicker than a loop. Methods share these parameters:

    n: the number of answers to each query.
    only, exclude: the words that may be answers, and those that may not. Each is a list, or a file that lists them.
    progress: True for a bar, or a function that is told how far the work has come.
    reading: the flags that say how a file is laid out, such as delimiter, header, encoding or column.
    """

    def __init__(self, model: Model, report: dict[str, Any] | None = None) -> None:
        self._model = model
        self.report = report

    @classmethod
    def from_vectors(cls, words: Iterable[object], matrix: ArrayLike) -> "Embeddings":
        """Return the embeddings of some distinct `words`, commonest first, given a `matrix` with a row for each."""
        names = as_names(words)
        for name, count in collections.Counter(names).items():
            if count > 1 or not name or "\n" in name:
                raise W2VError(f"the word {excerpt(name)} is repeated, is empty or holds a line break; rename it")
        with contextlib.suppress(TypeError, ValueError), np.errstate(over="ignore"):
            rows = np.ascontiguousarray(matrix, np.float32)
            if rows.ndim == 2 and len(rows) == len(names) and rows.size and np.isfinite(rows).all():
                return cls(Model.of_vectors(names, ArrayMatrix(rows)))
        raise W2VError(f"the matrix must have a row of finite numbers for each of the {len(names):,} words")

    def __repr__(self) -> str:
        return f"<Embeddings of {len(self):,} words in {self.dim} dimensions>"

    def _derived(self, model: Model, same_space: bool = True) -> "Embeddings":
        origin = self._model.origin if same_space else ""
        return Embeddings(dataclasses.replace(model, file=self._model.file, origin=origin))

    @functools.cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self._model)

    @functools.cached_property
    def _recommender(self) -> Recommender:
        if not self._model.has_outputs:
            log.warning(
                "this model holds vectors alone, so items are ranked by cosine; the probabilities of the whole model "
                "that `w2v train -o model.npz` writes recommend far better"
            )
        return Recommender.of(self._model)

    # The words and their vectors.

    @property
    def words(self) -> list[str]:
        """The vocabulary, most frequent word first."""
        return self._model.words

    @property
    def index(self) -> dict[str, int]:
        """Each word's row in `matrix`."""
        return self._model.index

    @functools.cached_property
    def counts(self) -> dict[str, int]:
        """How often each word occurred, commonest first. It is empty for vectors alone, which have no counts."""
        counts = self._model.vocabulary.counts.tolist()
        return dict(zip(self.words, counts, strict=True)) if self._model.has_outputs else {}

    @property
    def dim(self) -> int:
        """The number of dimensions of each vector."""
        return self._model.dim

    @property
    def matrix(self) -> np.ndarray:
        """The word vectors, with a row for each word."""
        return self._model.matrix

    def __len__(self) -> int:
        return len(self._model)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self._model

    def __getitem__(self, word: object) -> np.ndarray:
        """Return a word's vector, or a row for each of a list of words."""
        with using(self._model) as model:
            rows = lookup.look_up(model, as_names(word) if is_several(word) else [str(word)]).rows
        return rows if is_several(word) else rows[0]

    def known_ids(self, text: str) -> list[int]:
        """Return the rows in `matrix` of the known words of `text`, which is tokenised as `embed` does it."""
        return [self.index[word] for word in documents.splitter(self._model)(text) if word in self.index]

    def info(self) -> dict[str, Any]:
        """Return what `w2v info --json` prints: the size, the settings, the tokens seen and the losses."""
        return loading.describe(self._model)

    # Questions that cosines answer.

    def candidates(self, only: Names = None, exclude: Names = None, *, min_count: int | None = None) -> Candidates:
        """Return the allowed answers, to pass as `only` to many queries. None was seen under `min_count` times."""
        return queries.find_candidates(self._model, only, exclude, min_count)

    def similar(
        self, word: Terms = (), n: int = 10, *, minus: Terms = (), only: Names = None, exclude: Names = None
    ) -> Ranked:
        """Rank the words by their cosine with `word`, which may also be a vector or a list to sum, less `minus`.

        Each word's vector is normalised, and then multiplied by its weight if it is given as a (word, weight) pair.
        """
        with using(self._model) as model:
            query = queries.Sum(model, word, minus)
            if not query.words and not query.vectors:
                raise W2VError("similar needs a word or a vector")
            return queries.similar(model, [query], whole("n", n), self.candidates(only, exclude))[0]

    def similar_batch(
        self, words: Iterable[Terms], n: int = 10, *, only: Names = None, exclude: Names = None
    ) -> list[Ranked]:
        """Return `similar` for each of `words`, or for each row of a matrix."""
        with using(self._model) as model:
            sums = [queries.Sum(model, query) for query in ([words] if isinstance(words, str) else words)]
            return queries.similar(model, sums, whole("n", n), self.candidates(only, exclude))

    def similar_all(
        self, n: int = 10, *, only: Names = None, exclude: Names = None, progress: ShowProgress = False
    ) -> Iterator[tuple[str, Ranked]]:
        """Yield every word with its `similar`, using all cores."""
        allowed = self.candidates(only, exclude)
        with showing(progress) as watch, using(self._model) as model:
            for part, ids, scores in neighbours.all_nearest(model, whole("n", n), allowed.excluded, watch):
                with using(self._model):
                    yield from zip(self.words[part], named(self.words, ids, scores), strict=True)

    def similarity(self, one: Term, other: Term) -> float:
        """Return the cosine of `one` and `other`, each a word or a vector."""
        return float(self.similarity_batch([(one, other)])[0])

    def similarity_batch(self, pairs: Iterable[Sequence[Term]]) -> np.ndarray:
        """Return `similarity` for each of the `pairs`."""
        with using(self._model) as model:
            return queries.similarities(model, pairs)

    def analogy(self, a: str, b: str, c: str, n: int = 10, method: str = "add") -> Ranked:
        """Rank the answers to: `a` is to `b` as `c` is to what? `method` is add (3CosAdd) or mul (3CosMul)."""
        return self.analogy_batch([(a, b, c)], n, method)[0]

    def analogy_batch(self, triples: Iterable[Sequence[str]], n: int = 10, method: str = "add") -> list[Ranked]:
        """Return `analogy` by `method` for each (a, b, c) of the `triples`."""
        with using(self._model) as model:
            rows = arguments.as_rows(triples, 3, "three words", may_be_empty=True)
            asked = lookup.look_up(model, [str(word) for row in rows for word in row]).grouped(3)
            return named(self.words, *neighbours.nearest(model, asked.ids, n, method, rows=asked.rows))

    def cluster(self, k: int, *, seed: int = 1, progress: ShowProgress = False) -> dict[str, int]:
        """Group the words into `k` clusters by k-means from a random `seed`, and return each word's, counted from 0."""
        with showing(progress) as watch, using(self._model) as model:
            return clusters.cluster(model, whole("k", k), whole("seed", seed, 0), watch)

    # Documents.

    def embed(self, lines: str | Iterable[str | Iterable[object]], *, weighting: str = "mean") -> np.ndarray:
        """Return the mean vector of a text's words, or a row for each of `lines`, which are texts or token lists.

        With weighting="sif", frequent words weigh less. A text with no known word gets zeros.
        """
        texts = [lines] if isinstance(lines, str) else list(map(arguments.as_document, lines))
        with using(self._model) as model:
            means = documents.Embedder(model, weighting).means(texts)
            matrix = means.matrix.view(origins.Embedded)
            matrix.origin = origins.origin_of(model)
        documents.report_coverage(means.coverage, "texts")
        return matrix[0] if isinstance(lines, str) else matrix

    def embed_file(
        self,
        source: Corpus,
        output: Path,
        *,
        id: str | int | None = None,
        weighting: str = "mean",
        format: str | None = None,
        progress: ShowProgress = False,
        **reading: Any,  # ReadingOptions has a `source` of its own, for edges.
    ) -> None:
        """Write to `output` what `embed` gives, by `weighting`, for each line of `source`, or each row with `column`.

        `id` is the column that names the vectors, and `format` overrides the extension of `output`.
        """
        from w2v_cli.api.documents import document_output, embed_documents, write_documents

        run = table_options(reading)
        given = as_source(source)
        if not run.column and (id is not None or run.where or not isinstance(given, list | tuple)):
            raise W2VError("--id and --where, or a data frame, need --column, the table's column of text")
        target = document_output(os.fspath(output), format, id is not None)
        inputs = map(os.fspath, given) if isinstance(given, list | tuple) else ()
        check_outputs([(path, Kind.DOCUMENTS) for path in target.paths], inputs, run.force)
        with showing(progress) as watch, using(self._model) as model:
            given = given if run.column else list(map(os.fspath, given))
            batches = embed_documents(model, given, run, None if id is None else str(id), weighting, watch)
            write_documents(target, batches, self.dim, origins.origin_of(model), run.temp_dir)

    # Questions that probabilities answer.

    def predict(self, word: str, n: int = 10) -> Ranked:
        """Rank the contexts of `word` by their probability."""
        return self.predict_batch([word], n)[0]

    def predict_batch(self, words: Iterable[str], n: int = 10) -> list[Ranked]:
        """Return `predict` for each of the `words`."""
        with using(self._model, "predict") as model:
            ids = lookup.ids_of(model, as_names(words))
            return named(self.words, *self._predictor.likeliest(np.array(ids), whole("n", n))) if ids else []

    def recommendations(self, n: int = 10, **options: Unpack[RecommendOptions]) -> Recommendations:
        """Return an object whose `answer(baskets)` recommends under these options, as a server would.

        separator: what splits a basket that is given as text, in place of spaces.
        last: use only this many of a basket's last items.
        repeats: allow the basket's own items as answers.
        decay: each item weighs this much as the one after it. The default depends on the model.
        known: a graph's edges, with any options of reading. The given nodes' neighbours in it are left out.
        """
        allowed = self.candidates(options.pop("only", None), options.pop("exclude", None))
        rules = take_rules(options)
        separator, known, recommender = options.pop("separator", None), options.pop("known", None), self._recommender
        if known is None:
            arguments.refuse_unused(options.keys())
        else:
            from w2v_cli.api.evaluations import read_known

            edges = read_known(self._model, known, table_options(options))
            recommender = dataclasses.replace(recommender, links=KnownLinks(self._model, edges))
        return Recommendations(recommender, whole("n", n), rules, allowed, separator)

    def recommend(self, items: Basket, n: int = 10, **options: Unpack[RecommendOptions]) -> Ranked:
        """Rank the items that best follow `items`, a basket or a session, under the `options` of `recommendations`."""
        return self.recommend_batch([items], n, **options)[0]

    def recommend_batch(
        self, baskets: Iterable[Basket], n: int = 10, **options: Unpack[RecommendOptions]
    ) -> list[Ranked]:
        """Return `recommend`, with its `options`, for each of the `baskets`."""
        return self.recommendations(n, **options).answer(baskets)

    def recommend_users(
        self, events: Corpus, n: int = 10, *, progress: ShowProgress = False, **options: Unpack[RecommendOptions]
    ) -> Iterator[tuple[str, Ranked]]:
        """Yield each user of the table `events` with a ranking of items.

        The `options` are those of `recommendations` and of reading, among which `item` and `group` name the columns.
        """
        rules: dict[str, Any] = {name: value for name, value in options.items() if name not in settings.OPTIONS}
        run = table_options({name: value for name, value in options.items() if name not in rules})
        return self.recommendations(n, **rules).for_users(as_source(events), run, progress)

    # Evaluations.

    def eval_analogies(
        self,
        questions: Table | None = None,
        *,
        restrict: int = settings.DEFAULT_RESTRICT,
        method: str = "add",
        keep_case: bool = False,
        against: "Embeddings | Path | None" = None,
        **reading: Unpack[ReadingOptions],
    ) -> Score:
        """Return the accuracy of `analogy`, by `method`, on (a, b, c, d) `questions`, or on a small built-in set.

        Only the `restrict` commonest words take part, or all if that is 0. Case is ignored without `keep_case`.
        `against` is another model, to compare with on the questions that both know.
        """
        from w2v_cli.api.evaluations import score_analogies

        run = table_options(reading)
        other = None if against is None else _opened(against)
        with using(self._model) as model:
            return score_analogies(model, questions, whole("restrict", restrict, 0), method, keep_case, other, run)

    def eval_similarity(
        self,
        rated: Table,
        *,
        restrict: int = settings.DEFAULT_RESTRICT,
        keep_case: bool = False,
        against: "Embeddings | Path | None" = None,
        **reading: Unpack[ReadingOptions],
    ) -> Score:
        """Return the correlation of cosines with `rated` (word, word, score) rows.

        `restrict`, `keep_case` and `against` are those of `eval_analogies`.
        """
        from w2v_cli.api.evaluations import score_pairs

        other = None if against is None else _opened(against)
        with using(self._model) as model:
            return score_pairs(model, rated, whole("restrict", restrict, 0), keep_case, other, table_options(reading))

    def eval_likelihood(self, corpus: Corpus, *, positions: int = 10_000, **reading: Unpack[ReadingOptions]) -> Score:
        """Return the perplexity of a held-out `corpus`, over the windows of at most `positions` random tokens."""
        from w2v_cli.corpus.inputs import open_corpus
        from w2v_cli.evaluation.likelihood import score_likelihood

        text = open_corpus(as_source(corpus), table_options(reading))
        with using(self._model, "eval_likelihood") as model:
            return score_likelihood(model, text, whole("positions", positions))

    def eval_items(
        self,
        held_out: Corpus,
        n: int = settings.DEFAULT_RECOMMENDATIONS,
        *,
        hide: str | None = None,
        baselines: Corpus = None,
        start: object = None,
        **options: Unpack[ItemTestOptions],
    ) -> Score:
        """Return how often `recommend` finds the item that is hidden from each basket or session of `held_out`.

        hide: "random" or "last". The default is the last for a model of sequences.
        baselines: the training data, to score counting co-occurrences too.
        start: a time. Each user's events from then on are hidden instead.
        options: last, repeats and decay, as in `recommendations`, and those of reading.
        """
        from w2v_cli.api.evaluations import item_test, score_items

        test = item_test(n, hide, options)
        with using(self._model):
            start_text = None if start is None else str(start)
            return score_items(self._recommender, held_out, test, baselines, start_text, table_options(options))

    def eval_labels(
        self,
        labelled: Table | Mapping[Any, object],
        *,
        splits: int = settings.DEFAULT_SPLITS,
        train_share: float = settings.DEFAULT_TRAIN_SHARE,
        fixed_split: Table | Mapping[Any, str] | None = None,
        predictions: Path | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> Score:
        """Return F1 and accuracy at predicting the labels of `labelled`, which has (node, label) rows.

        splits, train_share: the number of random splits to average over, and the share of nodes that each fits on.
        fixed_split: (node, part) rows to use instead, in which a part is train, val or test.
        predictions: a file for the labels that the test nodes are given.
        """
        from w2v_cli.api.evaluations import score_labels
        from w2v_cli.api.tables import TableOutput

        share = Option("float", low=0.001, high=0.999).checked("train_share", train_share)
        run = table_options(reading)
        inputs = arguments.paths_among(labelled, fixed_split)
        output = None
        if predictions is not None:
            output = TableOutput(os.fspath(predictions), False, inputs, Kind.PREDICTIONS, run.force)
        with using(self._model) as model:
            return score_labels(model, labelled, whole("splits", splits), share, fixed_split, output, run)

    def eval_links(self, held_out: Corpus, known: Corpus, **reading: Unpack[ReadingOptions]) -> Score:
        """Return the AUC and the recall at 10 of the `held_out` edges, given the `known` edges that were trained on."""
        from w2v_cli.api.evaluations import score_links

        with using(self._model) as model:
            return score_links(model, held_out, known, table_options(reading))

    # Other models, pictures and files.

    def update(
        self, corpus: Corpus, *, config: Path | None = None, progress: ShowProgress = False, **options: Unpack[Options]
    ) -> "Embeddings":
        """Return a new model that has also learnt from `corpus`. `config` and the `options` are those of `train`."""
        from w2v_cli.training import run

        if options.get("update") or options.get("mpi"):
            raise W2VError("a model in memory takes neither update= nor mpi=; pass them to train, with its file")
        user = arguments.as_user_options({**options, "update": "the model in memory"}, config)
        with showing(progress) as watch, using(self._model) as model:
            result = run.train(as_source(corpus), user, giving(Embeddings, watch), model)
        assert result
        return Embeddings(*result)

    def first(self, limit: int | None) -> "Embeddings":
        """Return the vectors of the first `limit` words alone."""
        return self if limit is None else self._derived(self._model.first(whole("limit", limit)))

    def converted(self, *, vectors: str | None = None, center: bool = False, normalize: bool = False) -> "Embeddings":
        """Return vectors alone: the input, output or sum `vectors`, or by default those that queries use.

        `center` subtracts their mean, and `normalize` then scales each to length 1. Each word keeps its row.
        """
        chosen = self._model.word_vectors(vectors and settings.OPTIONS["vectors"].checked("vectors", vectors))
        if center:
            chosen = chosen.centered()
        chosen = chosen.normalized() if normalize else chosen
        return self._derived(chosen.with_rows_of(self._model), same_space=not center)

    def aligned(self, to: "Embeddings | Path") -> "Embeddings":
        """Return this model rotated into the space of the model `to`."""
        return self._derived(Alignment(_opened(to), self._model).aligned(), same_space=False)

    def compare(
        self,
        other: "Embeddings | Path",
        words: Iterable[str] = (),
        n: int = 10,
        *,
        frequent: int = settings.DEFAULT_FREQUENT,
        moved: int = settings.DEFAULT_MOVED,
    ) -> dict[str, Any]:
        """Return how far this model agrees with the `other`, and the neighbours of any `words` in both.

        It compares the neighbours of the `frequent` commonest words, and lists the `moved` of them that moved most.
        """
        with using(self._model) as model:
            alignment = Alignment(model, _opened(other))
            summary = alignment.summary(whole("n", n), whole("frequent", frequent), whole("moved", moved, 0))
            return summary | {"words": [alignment.side_by_side(word, n) for word in as_names(words)]}

    def plot(
        self,
        path: Path,
        words: Iterable[str] = (),
        n: int = 8,
        *,
        loss: bool = False,
        font: Path | None = None,
        labels: Table | Mapping[Any, object] | None = None,
        names: Path | Mapping[str, str] | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> None:
        """Draw `words` and their neighbours, and with `loss` the training curve, to a .png, .svg or .pdf `path`.

        labels: what `eval_labels` takes or `cluster` returns. Every labelled word is drawn in its label's colour.
        names: what `titles` takes, to show beside ids.
        font: a .ttf, .otf or .ttc file.
        """
        require_extra("plot", "plot")
        from w2v_cli.api.evaluations import read_labels
        from w2v_cli.api.pictures import Picture

        asked = as_names(words)
        inputs = arguments.paths_among(labels, names)
        run = table_options(reading)
        font = None if font is None else os.fspath(font)
        picture = Picture(os.fspath(path), len(asked), whole("n", n, 0), font, inputs, run.force)
        with using(self._model, "--loss" if loss else None) as model:
            table = None if labels is None else read_labels(labels, run)[1]
            titles = self.titles(names, run.encoding) if names else {}
            picture.write(model, lookup.ids_of(model, asked), model.losses if loss else None, table, titles)

    def titles(self, names: Path | Mapping[str, str], encoding: str = "utf-8") -> dict[str, str]:
        """Return the title of each word that has one in `names`: a mapping, or `id title` rows in `encoding`."""
        return queries.find_titles(self._model, names, encoding)

    def save(self, path: Path, format: str | None = None, *, dtype: str = "float32", force: bool = False) -> None:
        """Write to `path` atomically, in the format that its extension names unless `format` overrides it.

        dtype="float16" halves an .npz or .npy. A file of another kind is replaced only with `force`.
        """
        output = Output.named(os.fspath(path), format, arguments.one_of("dtype", dtype, "float32", "float16"))
        check_outputs(output.targets(native_kind(self._model)), (), force)
        with using(self._model) as model:
            output.write(model)

    def to_gensim(self) -> Any:
        """Return the trained words' vectors and counts as gensim's KeyedVectors. For subwords, save as "fasttext"."""
        require_extra("gensim", "to_gensim")
        from gensim.models import KeyedVectors

        theirs = KeyedVectors(self.dim)
        theirs.add_vectors(list(self.index), self.matrix[self._model.trained])
        for word, row in self.index.items():
            theirs.set_vecattr(word, "count", self._model.vocabulary.counts[row])
        return theirs


def as_embeddings(model: Any) -> Embeddings | None:
    """Return a model in memory, ours or gensim's, as `Embeddings`. Return None for anything else, such as a path."""
    theirs = getattr(model, "wv", model)
    if hasattr(theirs, "index_to_key"):
        return Embeddings.from_vectors(theirs.index_to_key, theirs.vectors[: len(theirs.index_to_key)])
    return model if isinstance(model, Embeddings) else None


def _opened(model: Embeddings | Path) -> Model:
    if vectors := as_embeddings(model):
        return vectors._model
    return loading.load(Option("path").checked("the other model", model))
