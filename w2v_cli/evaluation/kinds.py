"""The table of the kinds of evaluation that can run during training and tuning, and the reading of their files."""

import dataclasses
import logging
import os
import re
import statistics
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from w2v_cli.config.options import Condition
from w2v_cli.config.settings import DEFAULT_RESTRICT, DEFAULT_SPLITS, DEFAULT_TRAIN_SHARE, RunSettings, Settings
from w2v_cli.corpus.graphs.source import GraphCorpus
from w2v_cli.corpus.inputs import open_corpus, open_graph
from w2v_cli.corpus.paths import is_parquet
from w2v_cli.corpus.source import Corpus
from w2v_cli.errors import W2VError
from w2v_cli.evaluation import analogies, items, labels, links, pairs
from w2v_cli.files.sources import open_source
from w2v_cli.files.targets import same_file
from w2v_cli.model.model import Model
from w2v_cli.model.overlap import EventSample
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.query.recommending import Recommender
from w2v_cli.tabular import benchmarks
from w2v_cli.tabular.layout import settle_layout
from w2v_cli.tabular.names import read_labels
from w2v_cli.tabular.numerals import looks_numeric
from w2v_cli.tabular.options import TableOptions
from w2v_cli.tabular.reader import Lines

log = logging.getLogger(__name__)
_RATING = re.compile(r"-?\d*\.\d+")
SLOW_SCORINGS = 10  # The most scorings of items or nodes in a run, since presets for items have many short epochs.


@dataclass(frozen=True)
class EvaluationKind:
    """Everything that differs between the kinds of evaluation."""

    headline: str  # The field of the score that matters most.
    score: Callable[[Model, "Benchmark"], dict[str, Any]]
    half: Callable[[Any, int], Any]  # Returns half 0 or half 1 of the data.
    presets: tuple[str, ...]  # Tuning tries these first.
    of_words: bool = False  # Whether it judges word vectors. That is quick, and either architecture may be best.


@dataclass
class Benchmark:
    """An evaluation file that has been read."""

    path: str
    kind: str  # A key of KINDS.
    data: Any  # In the form that the kind's scorer takes.
    item_test: items.ItemTest = items.ItemTest()
    splits: int = DEFAULT_SPLITS  # For labels.
    keep_case: bool = False  # For analogies and pairs.
    graph: GraphCorpus | None = None  # For links, the graph that is trained on.
    complained: bool = False

    @property
    def headline(self) -> str:
        return KINDS[self.kind].headline

    def is_due(self, epoch: int, epochs: int) -> bool:
        """Whether to score it at the end of this epoch."""
        return KINDS[self.kind].of_words or SLOW_SCORINGS * epoch // epochs > SLOW_SCORINGS * (epoch - 1) // epochs

    def score(self, model: Model) -> dict[str, Any]:
        """Return the model's score, and warn once if it has none."""
        result = KINDS[self.kind].score(model, self)
        self.complained = self.complained or warn_if_unscored(self.path, self.kind, result)
        return {"file": self.path} | result

    def require_held_out(self, sample: EventSample, vocabulary: Sequence[str], ordered: bool) -> None:
        """Refuse a test of items whose answers are among the events that are about to be trained on."""
        questions = items.hide_items(self.path, self.data, self.item_test.hiding(ordered), self.item_test.rules.repeats)
        items.require_held_out(self.path, sample, vocabulary, ((each.line, [each.place]) for each in questions))

    def halves(self) -> tuple["Benchmark", "Benchmark"]:
        """Return one half to choose settings on, and one to report on."""
        first, second = (dataclasses.replace(self, data=KINDS[self.kind].half(self.data, side)) for side in (0, 1))
        if not (first.data and second.data):
            raise W2VError(
                f"{self.path} is too small to choose on one half and report on the other; give a larger test"
            )
        return first, second


def warn_if_unscored(name: str, kind: str, result: dict[str, Any]) -> bool:
    """Return whether a result lacks its score, and if so say why."""
    if is_unscored := not result["answered"] or result[KINDS[kind].headline] is None:
        log.warning(
            f"{name} has no score: the model can answer too few {kind} ({result['answered']} of {result['total']:,}); "
            "check that the names are written as in training, are read with the same flags, and are within --restrict"
        )
    return is_unscored


def half_of(words: Iterable[str]) -> int:
    """Assign a question to half 0 or 1 by its content, so that its copies fall on the same side."""
    return zlib.crc32(" ".join(words).lower().encode(errors="replace")) % 2


def _half_of_questions(sections: benchmarks.Sections, side: int) -> benchmarks.Sections:
    """Divide questions by their second pair, so that no answer is in both halves."""
    halved = {name: [words for words in some if half_of(words[2:4]) == side] for name, some in sections.items()}
    return {name: some for name, some in halved.items() if some}


def _half_of_pairs(rows: Sequence[Sequence[Any]], side: int) -> list[Any]:
    return [row for row in rows if half_of(sorted(row[:2])) == side]


def _score_links(model: Model, test: Benchmark) -> dict[str, Any]:
    assert test.graph
    return links.score_links(model, test.data, test.graph.edges(model.settings))


KINDS = {
    "analogies": EvaluationKind(
        headline="accuracy",
        score=lambda model, test: analogies.score_analogies(model, test.data, DEFAULT_RESTRICT, "add", test.keep_case),
        half=_half_of_questions,
        presets=("fast", "best"),
        of_words=True,
    ),
    "pairs": EvaluationKind(
        headline="spearman",
        score=lambda model, test: pairs.score_pairs(model, test.data, DEFAULT_RESTRICT, test.keep_case),
        half=_half_of_pairs,
        presets=("fast", "best"),
        of_words=True,
    ),
    "items": EvaluationKind(
        headline="hit_rate",
        score=lambda model, test: items.score_items(Recommender.of(model), test.path, test.data, test.item_test),
        half=lambda lines, side: [line for line in lines if half_of(line) == side],
        presets=("clicks", "baskets"),
    ),
    "labels": EvaluationKind(
        headline="macro_f1",
        score=lambda model, test: labels.score_labels(model, test.data, test.path, test.splits, DEFAULT_TRAIN_SHARE)[0],
        half=lambda nodes, side: {node: own for node, own in nodes.items() if half_of([node]) == side},
        presets=("graph",),
    ),
    "links": EvaluationKind(headline="auc", score=_score_links, half=_half_of_pairs, presets=("graph",)),
}


def read_benchmark(path: str, settings: Settings, run: RunSettings, corpus: Corpus | None = None) -> Benchmark:
    """Read a file of --eval, whose kind is --eval-kind or else is recognised from its first lines."""
    file, options = TableOptions(has_flags=False).with_suffixes(path)
    is_corpus = corpus and any(same_file(file, each) for each in (*corpus.paths, *corpus.folders))
    if is_corpus and _held_out_conditions(run) == tuple(run.where):
        raise W2VError(f"{path} is both the corpus and the test; hold some of it out in another file for --eval")
    tokenizer = Tokenizer.of(settings)
    if os.path.isdir(path):
        return _read_links(path, settings, run, corpus) if run.graph else _read_table_of_items(path, tokenizer, run)
    with open_source(file) as source:
        if path != "-" and run.eval_kind in (None, "items") and _is_like_the_corpus(source.head, run):
            return _read_table_of_items(path, tokenizer, run)
        if run.graph and (run.eval_kind == "links" or (is_parquet(source.head) and not run.eval_kind)):
            return _read_links(path, settings, run, corpus)
        lines = Lines.of(source, options)
        kind = run.eval_kind or (_kind_beside_graph(lines, run) if run.graph else _kind_of(lines, settings, run))
        log.info(f"scoring {lines.name} as {kind}" + ("" if run.eval_kind else "; if it is not, pass --eval-kind"))
        if kind == "links":
            return _read_links(path, settings, run, corpus)
        if kind == "items":
            split = dataclasses.replace(tokenizer, separator=run.separator).split
            return _held_out_items(path, (split(line) for line in lines if line.strip()))
        if kind == "labels":
            return Benchmark(path, kind, read_labels(lines, run.label_column))
        data = benchmarks.read_pairs(lines, run.score_column) if kind == "pairs" else benchmarks.read_questions(lines)
        return Benchmark(path, kind, data, keep_case=run.keep_case)


def _kind_of(lines: Lines, settings: Settings, run: RunSettings) -> str:
    """Tell questions, rated pairs and held-out items apart. Only the first two come in rows of one width."""
    texts = [text for text in lines.first_texts() if not text.startswith(("#", '"# '))]
    if not texts or any(text.lstrip('"').startswith(": ") for text in texts):
        return "analogies"
    mark = run.separator or next((mark for mark in "\t;,|" if mark in texts[-1]), None)
    rows = [[cell.strip('" ') for cell in text.split(mark)] for text in texts]
    if run.score_column or statistics.fmean(any(map(_RATING.fullmatch, cells[2:])) for cells in rows) > 0.5:
        return "pairs"
    width = statistics.mode(map(len, rows))
    is_ragged = sum(len(cells) != width for cells in rows) > 2 + len(rows) / 10  # A title and a header may differ.
    if run.item is not None or settings.suits_items or is_ragged or (width > 4 and mark is None):
        return "items"
    numeric = [column for column, cell in enumerate(rows[-1]) if looks_numeric(cell)]
    return "pairs" if numeric and numeric[-1] >= 2 and numeric != [1, 3] else "analogies"  # `one 1 two 2` asks.


def _kind_beside_graph(lines: Lines, run: RunSettings) -> str:
    """Many nodes share a few labels, but the two ends of edges are about equally varied."""
    layout = settle_layout(lines.name, lines.head, lines.options, is_header=lambda *_: False)
    first = int(layout.has_index and layout.width > 2)
    firsts, seconds = ({row.cell(column) for row in layout.sample} for column in (first, first + 1))
    are_nodes = run.bipartite or len(seconds) > 20 or not firsts.isdisjoint(seconds)
    are_varied = 2 * len(seconds) > len(firsts) and 3 * len(seconds) > len(layout.sample)
    return "links" if are_nodes and are_varied and not run.label_column else "labels"


def _is_like_the_corpus(head: bytes, run: RunSettings) -> bool:
    """Whether a file is a table with the column that the corpus's items or text come from."""
    column = run.item or "".join(run.column[:1])
    if not column:
        return False
    if is_parquet(head) or (column.isdecimal() and (run.item or run.eval_kind)):
        return True
    start = "\n".join(head.decode(run.encoding, "replace").splitlines()[:5])
    return bool(re.search(rf"(?<!\w){re.escape(column.partition('.')[0])}(?!\w)", start))


def _held_out_conditions(run: RunSettings) -> tuple[str, ...]:
    """Return --where without any condition on --order, which chooses the period to train on."""
    return tuple(each for each in run.where if Condition.parse(each).column.lower() != str(run.order).lower())


def _read_table_of_items(path: str, tokenizer: Tokenizer, run: RunSettings) -> Benchmark:
    table = open_corpus([path], dataclasses.replace(run, where=_held_out_conditions(run)))
    return _held_out_items(path, table.lines(tokenizer))


def _held_out_items(path: str, lines: Iterable[Sequence[str]]) -> Benchmark:
    held_out = list(lines)
    items.hide_items(path, held_out, "random", False)  # This refuses a useless file before training starts.
    return Benchmark(path, "items", held_out)


def _read_links(path: str, settings: Settings, run: RunSettings, corpus: Corpus | None) -> Benchmark:
    if not isinstance(corpus, GraphCorpus):
        raise W2VError(f"{path} is to be scored as links, which needs a graph to train on; pass --graph")
    if path == "-":
        raise W2VError("held-out links cannot come from standard input; name a file")
    corpus.keep_in_memory()
    edges = open_graph([path], dataclasses.replace(run, where=(), adjacency=False)).edges(settings)
    return Benchmark(path, "links", links.links_of(edges), graph=corpus)
