"""`Embeddings`, which `train` and `load` return. Its methods check their arguments and call the layers below."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from w2v_cli.api import arguments, queries
from w2v_cli.api.arguments import Path, as_names, as_rules, as_source, is_several, table_options, whole
from w2v_cli.api.display import showing
from w2v_cli.api.keywords import Options
from w2v_cli.api.queries import Candidates
from w2v_cli.config.extras import require_extra
from w2v_cli.config.gensim import GENSIM_ATTRIBUTES
from w2v_cli.config.options import Option
from w2v_cli.config.settings import (
    DEFAULT_FREQUENT,
    DEFAULT_MOVED,
    DEFAULT_RECOMMENDATIONS,
    DEFAULT_RESTRICT,
    DEFAULT_SPLITS,
    DEFAULT_TRAIN_SHARE,
    OPTIONS,
)
from w2v_cli.errors import UnknownWord, W2VError
from w2v_cli.formats import loading, origins
from w2v_cli.formats.kinds import Kind, check_outputs, native_kind
from w2v_cli.formats.outputs import Output
from w2v_cli.model.features import FeatureVectors
from w2v_cli.model.matrix import ArrayMatrix, unit_rows
from w2v_cli.model.model import Model
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.progress import Watcher
from w2v_cli.query import documents, lookup, neighbours, ranking
from w2v_cli.query.comparing import Alignment
from w2v_cli.query.lookup import OnUnknown
from w2v_cli.query.probabilities import Predictor
from w2v_cli.query.ranking import Ranked
from w2v_cli.query.recommending import Recommender

Names = Iterable[object] | Path | Candidates | None  # These are words, a file that lists them, or `candidates()`.
Score = dict[str, Any]


class WholeModel(Model):
    """The model that `Embeddings.model` gives to Python callers."""

    def vectors(self, which: str | None = None) -> "Embeddings":
        """Return the word vectors: input, output or their sum. By default they are as the model was trained."""
        return Embeddings(self.word_vectors(which))


@arguments.refusing_gensim
class Embeddings:
    """Word vectors, with the whole `model` if there is one, and the `report` of the run that trained it.

    `words` lists the vocabulary, `index` gives each word's row of `matrix`, and `vectors["king"]` is a vector. Get one
    from `train`, `load` or `Embeddings.from_vectors`. Methods whose names end in `_batch` are far quicker than a loop.
    They raise UnknownWord, unless `on_unknown` is a function to call with each unknown word instead.
    """

    def __init__(self, content: Model, report: dict[str, Any] | None = None) -> None:
        self.model = None
        if content.has_outputs:
            self.model = WholeModel(*(getattr(content, field.name) for field in dataclasses.fields(Model)))
        self._vectors = self.model or content
        self._file = content.file
        self.report = report

    @classmethod
    def from_vectors(cls, words: Iterable[object], matrix: ArrayLike) -> "Embeddings":
        """Wrap some distinct words, commonest first, and a matrix with a row for each."""
        names = as_names(words)
        return cls(Model.of_vectors(names, ArrayMatrix(arguments.as_matrix(matrix, arguments.distinct(names)))))

    def __repr__(self) -> str:
        return f"<Embeddings of {len(self):,} words in {self.dim} dimensions>"

    if not TYPE_CHECKING:  # Otherwise editors would take any name for an attribute.

        def __getattr__(self, name: str) -> Any:
            hint = (
                f"; that is gensim's name, and here it is {GENSIM_ATTRIBUTES[name]}"
                if name in GENSIM_ATTRIBUTES
                else ""
            )
            raise AttributeError(f"Embeddings have no attribute {name!r}{hint}")

    @contextlib.contextmanager
    def _reading(self) -> Iterator[Model]:
        """Give the vectors for one piece of work, and refuse its result if their file was overwritten meanwhile."""
        if self._file:
            self._file.require_unchanged()
        yield self._vectors
        if self._file:
            self._file.require_unchanged()

    def _derived(self, content: Model, same_space: bool = True) -> "Embeddings":
        origin = self._vectors.origin if same_space else ""
        return Embeddings(dataclasses.replace(content, file=self._file, origin=origin))

    def _same_origin(self, query: Any) -> Any:
        """Return a query, unless it holds a vector that another model embedded."""
        if isinstance(query, origins.Embedded):
            origins.require_origin(query.origin, self.origin, "the query")
        elif isinstance(query, list | tuple):
            for term in query:
                self._same_origin(term)
        return query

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

    # The words and their vectors.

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

    @functools.cached_property
    def counts(self) -> dict[str, int]:
        """How often each word occurred, commonest first. It is empty for vectors alone, which have no counts."""
        return dict(zip(self.words, self.model.vocabulary.counts.tolist(), strict=True)) if self.model else {}

    @property
    def dim(self) -> int:
        """The number of dimensions of each vector."""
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
        """The word vectors, with a row for each word. Assigning to it changes what queries by cosine use."""
        return self._vectors.matrix

    @matrix.setter
    def matrix(self, matrix: np.ndarray) -> None:
        rows = ArrayMatrix(arguments.as_matrix(matrix, len(self)))
        features = self.subwords if rows.shape[1] == self.dim else None
        self._vectors = Model.of_vectors(self.words, rows, self.tokenizer, features)
        for cached in ("unit", "origin", "_recommender"):
            vars(self).pop(cached, None)

    @functools.cached_property
    def origin(self) -> str:
        """A checksum of this model, or of the one that embedded these documents. It is empty for plain vectors."""
        return origins.known_origin(self._vectors)

    @functools.cached_property
    def unit(self) -> np.ndarray:
        """A copy of `matrix` with rows of length 1."""
        return unit_rows(self.matrix)

    def __len__(self) -> int:
        return len(self._vectors)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: str) -> bool:
        return word in self._vectors

    def __getitem__(self, word: Any) -> np.ndarray:
        """Return a word's vector, or a row for each of a list of words."""
        with self._reading() as model:
            rows = lookup.look_up(model, as_names(word) if is_several(word) else [str(word)]).rows
        return rows if is_several(word) else rows[0]

    def info(self) -> dict[str, Any]:
        """Return what `w2v info` prints: the size, the settings, the tokens seen and the losses."""
        return loading.describe(self.model or self._vectors)

    # Questions that cosines answer.

    def candidates(self, only: Names = None, exclude: Names = None, *, min_count: int | None = None) -> Candidates:
        """Work out the allowed answers once, to pass as `only` to many queries. Give names, or files that list them."""
        return queries.without_rare_words(queries.find_candidates(self._vectors, only, exclude), self.model, min_count)

    def similar(
        self,
        word: Any = (),
        n: int = 10,
        *,
        minus: Any = (),
        only: Names = None,
        exclude: Names = None,
        on_unknown: OnUnknown = None,
    ) -> Ranked:
        """Return the n nearest words, with their cosines, to a word, a vector, or the sum of a list, less `minus`.

        Each word's vector is normalised, and then multiplied by its weight if it is given as a (word, weight) pair.
        `only` and `exclude` limit the answers.
        """
        query = queries.Sum.of(self.dim, *self._same_origin((word, minus)))
        if not query.words and not query.vectors:
            raise W2VError("similar needs a word or a vector")
        with self._reading() as model:
            return queries.similar(model, [query], whole("n", n), self.candidates(only, exclude), on_unknown)[0]

    def similar_batch(
        self,
        queries: Iterable[Any],
        n: int = 10,
        *,
        only: Names = None,
        exclude: Names = None,
        on_unknown: OnUnknown = None,
    ) -> list[Ranked]:
        """Return `similar` for each query, or for each row of a matrix."""
        asked = map(self._same_origin, [queries] if isinstance(queries, str) else queries)
        with self._reading() as model:
            return _similar_batch(model, asked, whole("n", n), self.candidates(only, exclude), on_unknown)

    def similar_all(
        self,
        n: int = 10,
        *,
        min_count: int | None = None,
        only: Names = None,
        exclude: Names = None,
        progress: Watcher | bool = False,
    ) -> Iterator[tuple[str, Ranked]]:
        """Yield every word with its n nearest, using all cores. No word seen under `min_count` times is an answer."""
        allowed = self.candidates(only, exclude, min_count=min_count)
        n = whole("n", n)
        with showing(progress) as watch, self._reading() as model:
            for part, ids, scores in neighbours.all_nearest(model, n, allowed.excluded, watch):
                with self._reading():
                    yield from zip(self.words[part], self.named(ids, scores), strict=True)

    def similarity(self, one: Any, other: Any) -> float:
        """Return the cosine of two words, or of vectors in their place."""
        return float(self.similarity_batch([(one, other)])[0])

    def similarity_batch(self, pairs: Iterable[Sequence[Any]], *, on_unknown: OnUnknown = None) -> np.ndarray:
        """Return the cosine of each pair of words or vectors."""
        with self._reading() as model:
            return queries.similarities(model, map(self._same_origin, pairs), on_unknown)

    def analogy(self, a: str, b: str, c: str, n: int = 10, method: str = "add") -> Ranked:
        """Answer: a is to b as c is to what? `method` is add (3CosAdd) or mul (3CosMul)."""
        return self.analogy_batch([(a, b, c)], n, method)[0]

    def analogy_batch(
        self, triples: Iterable[Sequence[str]], n: int = 10, method: str = "add", *, on_unknown: OnUnknown = None
    ) -> list[Ranked]:
        """Return `analogy` for each (a, b, c)."""
        with self._reading() as model:
            return queries.analogies(model, triples, n, method, on_unknown)

    def cluster(self, k: int, *, seed: int = 1, progress: Watcher | bool = False) -> dict[str, int]:
        """Group the words into k clusters by k-means, and return each word's, counted from 0."""
        from w2v_cli.query.clusters import cluster

        with showing(progress) as watch, self._reading() as model:
            return cluster(model, whole("k", k), whole("seed", seed, 0), watch)

    # Documents.

    def embed(self, lines: Any, *, weighting: str = "mean") -> np.ndarray:
        """Return the mean vector of a text's words, or a row for each of a list of texts or of token lists.

        With weighting="sif", frequent words weigh less. A text with no known word gets zeros.
        """
        if isinstance(lines, str):
            return self.embed([lines], weighting=weighting)[0]
        return self.mean_vectors(list(map(arguments.as_document, lines)), weighting=weighting)[0]

    def mean_vectors(
        self, lines: Sequence[Iterable[object]], *, weighting: str = "mean"
    ) -> tuple[np.ndarray, list[int]]:
        """Return `embed` for some lines, and the number of known words in each."""
        from w2v_cli.api.documents import Coverage

        with self._reading() as model:
            means = documents.mean_vectors(model, lines, documents.word_weights(model, weighting))
            matrix = means.matrix.view(origins.Embedded)
            matrix.origin = origins.origin_of(model)
        coverage = Coverage()
        coverage.add(means)
        coverage.report("texts")
        return matrix, means.known

    def embed_file(
        self,
        source: Any,
        output: Path,
        *,
        id: str | int | None = None,
        weighting: str = "mean",
        format: str | None = None,
        progress: Watcher | bool = False,
        **reading: Any,
    ) -> None:
        """Write a vector for each line of a file, or for each row of a table with `column`, as `w2v embed` does."""
        from w2v_cli.api.documents import DocumentOutput, embed_documents

        run = table_options(reading)
        given = as_source(source)
        if not run.column and (id is not None or run.where or not isinstance(given, list | tuple)):
            raise W2VError("--id and --where, or a data frame, need --column, the table's column of text")
        target = DocumentOutput.named(os.fspath(output), format, id is not None)
        inputs = map(os.fspath, given) if isinstance(given, list | tuple) else ()
        check_outputs([(path, Kind.DOCUMENTS) for path in target.paths], inputs, run.force)
        with showing(progress) as watch, self._reading() as model:
            given = given if run.column else list(map(os.fspath, given))
            batches = embed_documents(model, given, run, None if id is None else str(id), weighting, watch)
            target.write(batches, self.dim, origins.origin_of(model), run.temp_dir)

    # Questions that probabilities answer.

    def predict(self, word: str, n: int = 10) -> Ranked:
        """Return a word's n likeliest contexts, with their probabilities."""
        return self.predict_batch([word], n)[0]

    def predict_batch(self, words: Iterable[str], n: int = 10, *, on_unknown: OnUnknown = None) -> list[Ranked]:
        """Return `predict` for each word."""
        with self._reading():
            return queries.likeliest_contexts(self._predictor, as_names(words), whole("n", n), on_unknown)

    def recommend(
        self,
        items: Iterable[object],
        n: int = 10,
        *,
        last: int | None = None,
        repeats: bool = False,
        decay: float | None = None,
        only: Names = None,
        exclude: Names = None,
    ) -> Ranked:
        """Return the n best items for a basket or a session, with their scores, as `w2v recommend` does."""
        return self.recommend_batch([items], n, last=last, repeats=repeats, decay=decay, only=only, exclude=exclude)[0]

    def recommend_batch(
        self,
        baskets: Iterable[Iterable[object]],
        n: int = 10,
        *,
        last: int | None = None,
        repeats: bool = False,
        decay: float | None = None,
        only: Names = None,
        exclude: Names = None,
    ) -> list[Ranked]:
        """Return `recommend` for each basket."""
        return self.recommendations(n, last=last, repeats=repeats, decay=decay, only=only, exclude=exclude).answer(
            baskets
        )

    def recommend_users(
        self,
        events: Any,
        n: int = 10,
        *,
        last: int | None = None,
        repeats: bool = False,
        decay: float | None = None,
        only: Names = None,
        exclude: Names = None,
        progress: Watcher | bool = False,
        **reading: Unpack[Options],
    ) -> Iterator[tuple[str, Ranked]]:
        """Yield each user of a table of events with their n best items. `item` and `group` name its columns."""
        recommendations = self.recommendations(n, last=last, repeats=repeats, decay=decay, only=only, exclude=exclude)
        return recommendations.for_users(as_source(events), table_options(reading), progress)

    def recommendations(
        self,
        n: int = 10,
        *,
        last: int | None = None,
        repeats: bool = False,
        decay: float | None = None,
        only: Names = None,
        exclude: Names = None,
        separator: str | None = None,
    ) -> queries.Recommendations:
        """Return an object that answers many batches of baskets under these options, as a server would."""
        rules = as_rules(last, repeats, decay)
        allowed = self.candidates(only, exclude)
        return queries.Recommendations(self._recommender, whole("n", n), rules, allowed, separator, self._reading)

    # Evaluations. Each returns the fields that its command prints with --json, and takes its flags as keywords.

    def eval_analogies(
        self,
        questions: Path | Iterable[Sequence[str]] | None = None,
        *,
        restrict: int = DEFAULT_RESTRICT,
        method: str = "add",
        keep_case: bool = False,
        encoding: str = "utf-8",
        **reading: Any,
    ) -> Score:
        """Return the accuracy on a file of questions, on (a, b, c, d) tuples, or on the small built-in set."""
        from w2v_cli.api.evaluations import score_analogies

        run = table_options(reading, encoding=encoding)
        with self._reading() as model:
            return score_analogies(model, questions, whole("restrict", restrict, 0), method, keep_case, run)

    def eval_similarity(
        self,
        rated: Path | Iterable[tuple[str, str, float]],
        *,
        restrict: int = DEFAULT_RESTRICT,
        keep_case: bool = False,
        score_column: str | int | None = None,
        encoding: str = "utf-8",
        **reading: Any,
    ) -> Score:
        """Return the correlation with a file of rated pairs, or with (word, word, score) tuples."""
        from w2v_cli.api.evaluations import score_pairs

        run = table_options(reading, score_column=score_column, encoding=encoding)
        with self._reading() as model:
            return score_pairs(model, rated, whole("restrict", restrict, 0), keep_case, run)

    def eval_likelihood(self, corpus: Any, *, positions: int = 10_000, **reading: Unpack[Options]) -> Score:
        """Return the perplexity of held-out text, given in any form that `train` takes."""
        from w2v_cli.corpus.inputs import open_corpus
        from w2v_cli.evaluation.likelihood import score_likelihood

        text = open_corpus(as_source(corpus), table_options(reading))
        with self._reading():
            return score_likelihood(self._whole_model("eval_likelihood"), text, whole("positions", positions))

    def eval_items(
        self,
        held_out: Any,
        n: int = DEFAULT_RECOMMENDATIONS,
        *,
        hide: str | None = None,
        last: int | None = None,
        repeats: bool = False,
        decay: float | None = None,
        baselines: Any = None,
        start: object = None,
        **reading: Unpack[Options],
    ) -> Score:
        """Return how often `recommend` finds a hidden item, or with `start`, the items from that time on.

        Given the training data as `baselines`, the co-occurrence baseline is scored too.
        """
        from w2v_cli.api.evaluations import score_items

        test = arguments.as_item_test(n, hide, last, repeats, decay)
        with self._reading():
            start_text = None if start is None else str(start)
            return score_items(self._recommender, held_out, test, baselines, start_text, table_options(reading))

    def eval_labels(
        self,
        labelled: Any,
        *,
        splits: int = DEFAULT_SPLITS,
        train_share: float = DEFAULT_TRAIN_SHARE,
        separator: str | None = None,
        header: bool | None = None,
        label_column: str | None = None,
        encoding: str = "utf-8",
        fixed_split: Any = None,
        predictions: Path | None = None,
        **reading: Any,
    ) -> Score:
        """Return F1 and accuracy at predicting labels, from a file, (node, label) rows or a mapping.

        `fixed_split` gives each node's part in the same ways, and `predictions` is a file to write.
        """
        from w2v_cli.api.evaluations import score_labels
        from w2v_cli.api.tables import TableOutput

        share = Option("float", None, "", 0.001, 0.999).checked("train_share", train_share)
        run = table_options(reading, separator=separator, header=header, label_column=label_column, encoding=encoding)
        inputs = arguments.paths_among(labelled, fixed_split)
        output = (
            None
            if predictions is None
            else TableOutput.named(os.fspath(predictions), False, inputs, Kind.PREDICTIONS, run.force)
        )
        with self._reading() as model:
            return score_labels(model, labelled, whole("splits", splits), share, fixed_split, output, run)

    def eval_links(self, held_out: Any, known: Any, **reading: Unpack[Options]) -> Score:
        """Return the AUC of held-out edges against non-edges, given the `known` edges that were trained on."""
        from w2v_cli.api.evaluations import score_links

        with self._reading() as model:
            return score_links(model, held_out, known, table_options(reading))

    # Other models, pictures and files.

    @arguments.listing_options
    def update(
        self, corpus: Any, *, config: Path | None = None, progress: Watcher | bool = False, **options: Unpack[Options]
    ) -> "Embeddings":
        """Return a model that has also learnt from `corpus`, as with `w2v train --update`. This one stays as it is."""
        from w2v_cli.training import run

        if options.get("update") or options.get("mpi"):
            raise W2VError("a model in memory takes neither update= nor mpi=; pass them to train, with its file")
        user = arguments.as_user_options({**options, "update": "the model in memory"}, config)
        with showing(progress) as watch, self._reading():
            result = run.train(as_source(corpus), user, watch, self._whole_model("update"))
        assert result
        return Embeddings(*result)

    def first(self, limit: int | None) -> "Embeddings":
        """Return the vectors of the first words alone."""
        return (
            self if limit is None or limit >= len(self) else self._derived(self._vectors.first(whole("limit", limit)))
        )

    def converted(self, *, vectors: str | None = None, center: bool = False, normalize: bool = False) -> "Embeddings":
        """Return vectors alone, as `w2v convert` does: input, output or sum; less their mean; then at length 1."""
        if vectors is None:
            chosen = self._vectors.word_vectors()
        else:
            chosen = self._whole_model("vectors=").word_vectors(OPTIONS["vectors"].checked("vectors", vectors))
        if center:
            chosen = chosen.centered()
        return self._derived(chosen.normalized() if normalize else chosen, same_space=not center)

    def aligned(self, to: "Embeddings | Path") -> "Embeddings":
        """Return this model rotated into the space of another."""
        return self._derived(Alignment(_opened(to), self.model or self._vectors).aligned(), same_space=False)

    def compare(
        self,
        other: "Embeddings | Path",
        words: Iterable[str] = (),
        n: int = 10,
        *,
        frequent: int = DEFAULT_FREQUENT,
        moved: int = DEFAULT_MOVED,
        on_unknown: OnUnknown = None,
        names: str = "the models",
    ) -> dict[str, Any]:
        """Return how far two models agree, which frequent words moved most, and the neighbours of any `words` in both.

        Messages call the two models `names`.
        """
        with self._reading() as model:
            alignment = Alignment(model, _opened(other), names)
            summary = alignment.summary(whole("n", n), whole("frequent", frequent), whole("moved", moved, 0))
            details = [alignment.side_by_side(word, n, on_unknown) for word in as_names(words)]
        return summary | {"words": list(filter(None, details))}

    def plot(
        self,
        path: Path,
        words: Iterable[str] = (),
        n: int = 8,
        *,
        loss: bool = False,
        font: Path | None = None,
        labels: Any = None,
        names: Path | Mapping[str, str] | None = None,
        on_unknown: OnUnknown = None,
        **reading: Any,
    ) -> None:
        """Draw words and their n neighbours, or the training curve, to a .png, .svg or .pdf file.

        With `labels`, as `eval_labels` takes them or `cluster` returns them, it draws every labelled word in the colour
        of its label. `names` gives titles to show beside ids.
        """
        require_extra("plot", "plot")
        from w2v_cli.api.evaluations import read_labels
        from w2v_cli.api.pictures import Picture

        asked = as_names(words)
        inputs = arguments.paths_among(labels, names)
        run = table_options(reading)
        picture = Picture(
            os.fspath(path), len(asked), whole("n", n, 0), None if font is None else os.fspath(font), inputs, run.force
        )
        losses = self._whole_model("loss=").losses if loss else None
        with self._reading() as model:
            ids = [i for i in lookup.find_ids(model, asked, on_unknown) if i is not None]
            if ids or not asked:
                table = None if labels is None else read_labels(labels, run)[1]
                picture.write(model, ids, losses, table, self.titles(names, run.encoding) if names else {})

    def titles(self, names: Path | Mapping[str, str], encoding: str = "utf-8") -> dict[str, str]:
        """Return the title of each word that has one in a file of `id title` rows, or in a mapping."""
        return queries.find_titles(self._vectors, names, encoding)

    def save(self, path: Path, format: str | None = None, *, dtype: str = "float32", force: bool = False) -> None:
        """Write atomically, in the format that the extension names unless `format` overrides it.

        A file of another kind is replaced only with `force`.
        """
        output = Output.named(os.fspath(path), format, arguments.one_of("dtype", dtype, "float32", "float16"))
        check_outputs(output.targets(native_kind(self.model or self._vectors)), (), force)
        with self._reading() as model:
            output.write(self.model if self.model and output.format in ("model", "fasttext") else model)

    def to_gensim(self) -> Any:
        """Return a copy of the vectors and counts as gensim's KeyedVectors. For subwords, save as "fasttext"."""
        require_extra("gensim", "to_gensim")
        from gensim.models import KeyedVectors

        theirs = KeyedVectors(self.dim)
        theirs.add_vectors(self.words, self.matrix)
        for word, count in zip(self.words, (self.model or self._vectors).vocabulary.counts.tolist(), strict=True):
            theirs.set_vecattr(word, "count", count)
        return theirs

    # The same in terms of ids, which are rows of `matrix`.

    def rows(self, ids: ArrayLike) -> np.ndarray:
        """Return a copy of some rows of `matrix`."""
        return self._vectors.rows(ids)

    def find(self, word: str) -> int | None:
        """Return the word's id, or None."""
        return self._vectors.find(word)

    def id_of(self, word: str) -> int:
        """Return the word's id, or raise UnknownWord."""
        found = self.find(word)
        if found is None:
            raise self.unknown(str(word))
        return found

    def known_ids(self, text: str) -> list[int]:
        """Return the ids of the known words of `text`, which is tokenised as `embed` does it."""
        return [self.index[word] for word in documents.splitter(self._vectors)(text) if word in self.index]

    def unknown(self, word: str) -> UnknownWord:
        """Return the error for a word that has no vector."""
        return lookup.unknown(self._vectors, word)

    def close_spellings(self, word: str) -> list[str]:
        """Return up to three known words that are spelt like it."""
        return lookup.close_spellings(self._vectors, word)

    def cosines(self, pairs: ArrayLike) -> np.ndarray:
        """Return the cosine of each pair of ids."""
        return neighbours.row_cosines(*map(self.rows, np.asarray(pairs, int).reshape(-1, 2).T))

    def nearest(self, queries: np.ndarray, n: int, method: str = "add") -> tuple[np.ndarray, np.ndarray]:
        """Return the best n ids and scores for each row of ids, which is one word or the a, b and c of an analogy."""
        return neighbours.nearest(self._vectors, queries, n, method)

    def named(self, ids: np.ndarray, scores: np.ndarray) -> list[Ranked]:
        """Return the result of `nearest` with words in place of ids."""
        return ranking.named(self.words, ids, scores)


def _similar_batch(
    model: Model, asked: Iterable[Any], n: int, allowed: Candidates, on_unknown: OnUnknown
) -> list[Ranked]:
    sums = [queries.Sum.of(model.dim, query) for query in asked]
    return queries.similar(model, sums, n, allowed, on_unknown)


def _opened(model: Embeddings | Path) -> Model:
    return model._vectors if isinstance(model, Embeddings) else loading.load(os.fspath(model))
