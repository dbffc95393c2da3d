"""Cutting a test in two: one half to choose settings on, and one to report on."""

import dataclasses
import zlib
from collections.abc import Iterable
from typing import Any

from w2v_cli.errors import W2VError
from w2v_cli.evaluation.benchmarks import Benchmark


def half_of(words: Iterable[str]) -> int:
    """By content, so that copies fall on one side."""
    return zlib.crc32(" ".join(words).lower().encode(errors="replace")) % 2


def halves(benchmark: Benchmark) -> tuple[Benchmark, Benchmark]:
    first, second = (
        dataclasses.replace(benchmark, data=_half(benchmark.kind, benchmark.data, side)) for side in (0, 1)
    )
    if not (first.data and second.data):
        raise W2VError(
            f"{benchmark.path} is too small to choose on one half and report on the other; give a larger test"
        )
    return first, second


def _half(kind: str, data: Any, side: int) -> Any:
    if kind == "analogies":  # by the answer pair, so that no answer is in both
        sections = {name: [words for words in some if half_of(words[2:4]) == side] for name, some in data.items()}
        return {name: some for name, some in sections.items() if some}
    if kind == "labels":
        return {node: labels for node, labels in data.items() if half_of([node]) == side}
    return [row for row in data if half_of(sorted(row[:2]) if kind == "pairs" else row) == side]
