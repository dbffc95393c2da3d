"""The ways that a line of a vector file parts into a word and its values. Each gives cells, the word's first."""

import csv
import functools
import itertools
import re
import statistics
from collections.abc import Callable, Sequence

Splitter = Callable[[str], list[str]]
_NUMERIC = re.compile(r"[-+]?(?=\.?[0-9])[0-9]*(\.[0-9]*|(?=[eE][-+][0-9]))?")
_DECIMAL_COMMA = re.compile(r"[-+]?[0-9]+,[0-9]+([eE][-+]?[0-9]+)?")


def fields(line: str) -> list[str]:
    """Only spaces and tabs separate: a word may be, or hold, any other kind of space."""
    return list(filter(None, line.replace("\t", " ").split(" ")))


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return text.isascii() and "_" not in text


def numbers_ending(cells: Sequence[str]) -> int:
    """How many numbers end the row, its first cell aside."""
    return len(list(itertools.takewhile(is_number, cells[:0:-1])))


def values_in(line: str) -> int:
    return numbers_ending(fields(line))


def has_fraction(number: str) -> bool:
    return "." in number or "e" in number.lower()


def looks_like_a_value(part: str, values: Sequence[str]) -> bool:
    """The 11 of `Apollo 11 0.5 0.25` belongs to the word, as does the 2.0 of `Web 2.0` among long decimals."""
    if not (number := _NUMERIC.match(part)):
        return False
    if number[1] is None:
        return not any(map(has_fraction, values))
    return len(number[1]) > 3 or statistics.median(len(value.partition(".")[2]) for value in values or [""]) < 5


def spaced(line: str) -> list[str]:
    """A word with spaces is several cells, unless a tab ends it."""
    word, tab, rest = line.partition("\t")
    if tab and len(parts := fields(word)) > 1:
        values = fields(rest)
        if values and not any(looks_like_a_value(part, values) for part in parts[1:]):
            return [word.strip(" "), *values]
    return fields(line)


def _with_points(cells: list[str]) -> list[str]:
    return cells[:1] + [cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell for cell in cells[1:]]


def _spaced_with_decimal_commas(line: str) -> list[str]:
    return _with_points(spaced(line))


def _delimited(delimiter: str, line: str) -> list[str]:
    """CSV, whose words may be quoted."""
    line = line.rstrip(delimiter + " \t")
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) or [""]
    except csv.Error:
        return [line]
    cells[0] = cells[0].strip(" \t")
    return _with_points(cells) if delimiter == ";" or line.endswith('"') else cells


def _listed(line: str) -> list[str]:
    """A word, a tab or a space, and values between commas."""
    word, gap, rest = line.partition("\t") if "\t" in line else line.rstrip(" ").rpartition(" ")
    values = rest.strip(" \t,").split(",")
    listed = gap == "\t" or (gap and has_fraction(values[0]) and not word.endswith(","))
    return [word, *values] if listed and is_number(values[0]) else [line]


DELIMITED: list[Splitter] = [_listed, functools.partial(_delimited, ";"), functools.partial(_delimited, ",")]
SPLITTERS: list[Splitter] = [spaced, _spaced_with_decimal_commas, *DELIMITED]  # the first of equals wins
