"""Edges as they were listed, gathered from any kind of source."""

import collections
import itertools
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.model.tokens import MAX_TOKEN_BYTES

_HEAVIEST = 1e290  # so that no sum overflows


class Edges:
    """Nodes are numbered from 1 as they appear. 0 is the end of a line, as in a tally."""

    decimal_commas = False  # whether even 1,200 is sure to be a decimal

    def __init__(self, fold: Callable[[str], str] | None) -> None:
        self.numbers = collections.defaultdict[str, int](itertools.count(1).__next__, {"\n": 0})
        self.ends, self.weights, self._fold = [np.zeros((0, 2), np.int32)], [np.zeros(0)], fold

    def add(self, pairs: Sequence[Sequence[str]], weights: Sequence[Any] | None, place: Callable[[int], str]) -> None:
        """`place` says where a row came from."""
        names, known = itertools.chain.from_iterable(pairs), len(self.numbers)
        ids = map(self.numbers.__getitem__, map(self._fold, names) if self._fold else names)
        self.ends.append(np.fromiter(ids, np.int32, 2 * len(pairs)).reshape(-1, 2))
        for name in itertools.islice(reversed(self.numbers), len(self.numbers) - known):
            if not name or len(name.encode(errors="replace")) > MAX_TOKEN_BYTES:
                row = int((self.ends[-1] == self.numbers[name]).any(axis=1).argmax())
                fault = f"is over {MAX_TOKEN_BYTES:,} bytes long" if name else "is empty"
                raise W2VError(f"{place(row)}: a node's name {fault}; correct or remove that row")
        self.weights.append(
            np.broadcast_to(1.0, len(pairs)) if weights is None else _weights(weights, place, self.decimal_commas)
        )


def _weights(cells: Sequence[Any], place: Callable[[int], str], decimal_commas: bool) -> np.ndarray:
    try:
        weights = np.fromiter(map(float, cells), np.float64, len(cells))
    except (TypeError, ValueError, OverflowError):
        for row, cell in enumerate(() if decimal_commas else cells):
            if re.fullmatch(r"[1-9]\d{0,2},\d{3}", str(cell)):
                raise W2VError(
                    f"{place(row)}: the comma in the weight {cell} may mark decimals or thousands; write it with a "
                    "point, or with nothing"
                ) from None
        weights = np.array(list(map(_number, cells)))
    if not (valid := (weights >= 0) & (weights < _HEAVIEST)).all():
        row = int(valid.argmin())
        cell = excerpt("" if cells[row] is None else str(cells[row]))
        if weights[row] < 0:
            raise W2VError(f"{place(row)}: the weight {cell} is negative; weights must be 0 or more")
        raise W2VError(
            f"{place(row)}: the weight {cell} is not a number from 0 to {_HEAVIEST:g}; correct it, or pass --header if "
            "that row names the columns, or --separator if names hold spaces"
        )
    return weights


def _number(cell: Any) -> float:
    try:
        return float(cell.replace(",", ".") if isinstance(cell, str) else cell)
    except (TypeError, ValueError, OverflowError):
        return math.nan
