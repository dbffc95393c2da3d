"""Evaluation files of any kind, for scoring a model as it trains."""

import collections
import dataclasses
import itertools
import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from w2v_cli.config.settings import (
    DEFAULT_RECOMMENDATIONS,
    DEFAULT_RESTRICT,
    DEFAULT_SPLITS,
    DEFAULT_TRAIN_SHARE,
    RunSettings,
    Settings,
)
from w2v_cli.corpus.inputs import open_corpus
from w2v_cli.evaluation.analogies import no_answers, parse_questions, score_analogies
from w2v_cli.evaluation.items import hide_items, no_items, score_items
from w2v_cli.evaluation.labels import parse_labels, score_labels
from w2v_cli.evaluation.pairs import no_correlation, parse_pairs, score_pairs
from w2v_cli.files.sources import open_source
from w2v_cli.model.model import Model
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.query.recommending import Recommender, Rules
from w2v_cli.tabular.tables import SAMPLE, Line, Table, at_most, with_number, without_comments

log = logging.getLogger(__name__)
SLOW_SCORINGS = 10  # in a run, at most: presets for items have many short epochs, and ranking a catalogue is slow
_REGULAR = 0.9  # the share of a table's rows that have its usual number of cells


class Asking(NamedTuple):
    n: int = DEFAULT_RECOMMENDATIONS
    hide: str | None = None
    rules: Rules = Rules()


@dataclass
class Benchmark:
    path: str
    kind: str
    data: Any  # as that kind's scorer takes it
    asking: Asking = Asking()  # for items
    splits: int = DEFAULT_SPLITS  # for labels
    keep_case: bool = False  # for analogies and pairs
    complained: bool = False

    @property
    def headline(self) -> str:
        """The field of its score that matters most."""
        return {"analogies": "accuracy", "pairs": "spearman", "items": "hit_rate", "labels": "macro_f1"}[self.kind]

    def due(self, epoch: int, epochs: int) -> bool:
        slow = self.kind in ("items", "labels")
        return not slow or SLOW_SCORINGS * epoch // epochs > SLOW_SCORINGS * (epoch - 1) // epochs

    def score(self, model: Model) -> dict[str, Any]:
        path, complaint = self.path, None
        if self.kind == "items":
            result = score_items(Recommender.of(model), path, self.data, *self.asking)
            complaint = None if result["answered"] else no_items(path)
        elif self.kind == "labels":
            result = score_labels(model, self.data, path, self.splits, DEFAULT_TRAIN_SHARE)
        elif self.kind == "pairs":
            result = score_pairs(model, self.data, DEFAULT_RESTRICT, self.keep_case)
            complaint = no_correlation(path, result["answered"]) if result["spearman"] is None else None
        else:
            result = score_analogies(model, self.data, DEFAULT_RESTRICT, keep_case=self.keep_case)
            complaint = None if result["answered"] else no_answers(path)
        if complaint and not self.complained:
            log.warning(complaint)
            self.complained = True
        return {"file": path} | result


def read_benchmark(path: str, settings: Settings, run: RunSettings) -> Benchmark:
    """In a run on items, a file holds items unless it has section lines, decimal ratings or --score-column."""
    tokenizer, sequences = Tokenizer.of(settings), settings.window_mode == "harmonic" and settings.traits.softmax
    of_items = run.item is not None or not settings.ordered or sequences
    if os.path.isdir(path):
        return _items(path, open_corpus([path], run).lines(tokenizer))
    with open_source(path) as source:
        column = run.item or run.column
        if path != "-" and column and run.eval_kind in (None, "items") and _is_table(source.head, column, run.encoding):
            return _items(path, open_corpus([path], run).lines(tokenizer))
        rest = at_most(source.name, source.lines())
        first = list(itertools.islice(rest, SAMPLE))
        name, lines = source.name, itertools.chain(first, rest)
        kind = run.eval_kind or (
            "labels" if run.graph else _kind(name, first, run.separator, of_items and not run.score_column)
        )
        log.info(f"scoring {name} as {kind}" + "; if it is not, pass --eval-kind" * (not run.eval_kind))
        if kind == "items":
            split = dataclasses.replace(tokenizer, separator=run.separator).split
            return _items(path, (split(line) for _, line in lines))
        if kind == "labels":
            return Benchmark(path, kind, parse_labels(name, _with_blanks(lines), run.separator))
        data = parse_pairs(name, lines, run.score_column) if kind == "pairs" else parse_questions(name, lines)
        return Benchmark(path, kind, data, keep_case=run.keep_case)


def _with_blanks(lines: Iterable[Line]) -> Iterator[list[str]]:
    last = 0
    for number, line in lines:
        yield [""] * (number - last - 1) + [line]
        last = number


def _items(path: str, lines: Iterable[Sequence[str]]) -> Benchmark:
    held_out = list(lines)
    hide_items(path, held_out, "random", False)  # refuse a useless file before training
    return Benchmark(path, "items", held_out)


def _is_table(head: bytes, column: str, encoding: str) -> bool:
    """Whether it is laid out as the corpus is."""
    named = re.search(
        rf"(?<!\w){re.escape(column)}(?!\w)", "\n".join(head.decode(encoding, "replace").splitlines()[:5])
    )
    return head.startswith(b"PAR1") or bool(named)


def _kind(name: str, lines: Sequence[Line], separator: str | None, of_items: bool) -> str:
    """Questions and rated pairs come in regular rows, and baskets or sessions do not."""
    if any(line.lstrip('"').split()[:1] == [":"] for _, line in lines):
        return "analogies"
    rows = [
        re.split(r"[\s,;]+" if separator is None else re.escape(separator), line) for _, line in without_comments(lines)
    ]
    if not rows:
        return "analogies"
    rated = sum(any(re.fullmatch(r'"?-?\d*\.\d+"?', cell) for cell in row[2:]) for row in rows) > len(rows) / 2
    delimited = any(len({line.count(mark) for _, line in without_comments(lines)} - {0}) == 1 for mark in "\t,;")
    ((width, usual),) = collections.Counter(map(len, rows)).most_common(1)
    ragged = usual < _REGULAR * len(rows) - 2 and not delimited  # a title and a header may differ
    if not rated and (of_items or ragged or width > 4 and not delimited):
        return "items"
    table = Table(name, without_comments(lines), with_number(2))
    numeric = table.numeric_columns()
    named_score = bool(table.header) and table.width == 3
    scored = bool(numeric) and numeric != [1, 3] and (numeric[-1] >= 2 or named_score)  # `one 1 two 2` is a question
    return "pairs" if scored else "analogies"
