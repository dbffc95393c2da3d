"""Evaluation files of either kind, for scoring a model as it trains."""

from collections.abc import Callable
from typing import Any

from w2v_cli.config.settings import DEFAULT_RESTRICT
from w2v_cli.evaluation.analogies import parse_questions, score_analogies
from w2v_cli.evaluation.pairs import parse_pairs, score_pairs
from w2v_cli.files.sources import open_source
from w2v_cli.formats.tables import without_comments
from w2v_cli.formats.text import is_number
from w2v_cli.model.vectors import Vectors

Benchmark = Callable[[Vectors], dict[str, Any]]


def read_benchmark(path: str) -> Benchmark:
    """Analogies if the file has a section line or only lines of four words; otherwise word pairs."""
    with open_source(path) as source:
        lines = list(source.lines())
    rows = [line.split() for _, line in without_comments(lines)]
    if any(row[0] == ":" for row in rows) or all(len(row) == 4 and not is_number(row[2]) for row in rows):
        sections = parse_questions(source.name, lines)
        return lambda vectors: {"file": path} | score_analogies(vectors, sections, DEFAULT_RESTRICT)
    pairs = parse_pairs(source.name, lines)
    return lambda vectors: {"file": path} | score_pairs(vectors, pairs, DEFAULT_RESTRICT)
