"""Evaluation files of either kind, for scoring a model as it trains."""

import itertools
import logging
from collections.abc import Callable, Sequence
from typing import Any

from w2v_cli.config.settings import DEFAULT_RESTRICT
from w2v_cli.evaluation.analogies import no_answers, parse_questions, score_analogies
from w2v_cli.evaluation.pairs import no_correlation, parse_pairs, score_pairs
from w2v_cli.files.sources import open_source
from w2v_cli.formats.tables import SAMPLE, Line, Table, at_most, with_number, without_comments
from w2v_cli.model.vectors import Vectors

log = logging.getLogger(__name__)
Benchmark = Callable[[Vectors], dict[str, Any]]


def read_benchmark(path: str, score_column: str | None = None) -> Benchmark:
    """Word pairs if the file has a column of scores and no section line; otherwise analogies."""
    with open_source(path) as source:
        rest = at_most(source.name, source.lines())
        first = list(itertools.islice(rest, SAMPLE))
        name, lines = source.name, itertools.chain(first, rest)
        pairs = parse_pairs(name, lines, score_column) if _has_scores(name, first) else None
        sections = {} if pairs else parse_questions(name, lines)
    warned = False

    def score(vectors: Vectors) -> dict[str, Any]:
        nonlocal warned
        if pairs:
            result = score_pairs(vectors, pairs, DEFAULT_RESTRICT)
            warning = result["spearman"] is None and no_correlation(name, result["answered"])
        else:
            result = score_analogies(vectors, sections, DEFAULT_RESTRICT)
            warning = not result["answered"] and no_answers(name)
        if warning and not warned:
            log.warning(warning)
            warned = True
        return {"file": path} | result

    return score


def _has_scores(name: str, lines: Sequence[Line]) -> bool:
    if any(line.lstrip('"').split()[:1] == [":"] for _, line in lines):
        return False
    table = Table(name, without_comments(lines), with_number(2))
    numeric = table.numeric_columns()
    named_score = bool(table.header) and table.width == 3
    return bool(numeric) and numeric != [1, 3] and (numeric[-1] >= 2 or named_score)  # `one 1 two 2` is a question
