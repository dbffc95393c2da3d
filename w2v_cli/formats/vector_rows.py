"""The ways in which a line of a vector file is split into cells: first the word, and then its values.

These differ from the rules for other tables in one respect. A word may be any token of a corpus, so between spaces or
tabs a quote, a `#` and a no-break space are all ordinary characters.
"""

import csv
import itertools
import re
import statistics
from collections.abc import Callable, Sequence

from w2v_cli.tabular.cells import split_cells
from w2v_cli.tabular.numerals import has_fraction, is_number, with_decimal_point
from w2v_cli.tabular.writing import unescaped

Splitter = Callable[[str], list[str]]
_NUMBER_START = re.compile(r"[-+]?(?=\.?[0-9])[0-9]*(\.[0-9]*|(?=[eE][-+][0-9]))?")
_PRINTED_LIST = re.compile(r"""(.*?)\s*([\s,;|:])\s*"?(?:array\()?[\[{]([^\[\]{}]*)[\]}](?:.*\))?"?[\s,;]*""")


def fields(line: str) -> list[str]:
    """Split a line at spaces and tabs only, since a word may be, or hold, any other kind of space."""
    return list(filter(None, line.replace("\t", " ").split(" ")))


def count_values(cells: Sequence[str]) -> int:
    """Count the numbers at the end of a row. Its first cell is the word, and never counts."""
    return len(list(itertools.takewhile(is_number, cells[:0:-1])))


def looks_like_a_value(part: str, values: Sequence[str]) -> bool:
    """Whether a later part of a name is more likely an extra value, given the row's other values.

    The 11 of `Apollo 11 0.5 0.25` belongs to the name, as does the 2.0 of `Web 2.0` among long decimals.
    """
    number = _NUMBER_START.match(part)
    if not number:
        return False
    fraction = number[1]
    if fraction is None:
        return not any(map(has_fraction, values))
    usual_places = statistics.median(len(value.partition(".")[2]) for value in values or [""])
    return len(fraction) > 3 or usual_places < 5


def at_spaces(line: str) -> list[str]:
    """Split `word 0.5 0.25`. A name with spaces gives several cells, unless a tab ends it."""
    word, tab, rest = line.partition("\t")
    parts = fields(word) if tab else []
    if len(parts) > 1:
        values = fields(rest)
        if values and not any(looks_like_a_value(part, values) for part in parts[1:]):
            return [word.strip(" "), *values]
    return fields(line)


def at_spaces_with_decimal_commas(line: str) -> list[str]:
    """Split `word 0,5 0,25`."""
    return _with_decimal_points(at_spaces(line))


def at_commas(line: str) -> list[str]:
    """Split `word,0.5,0.25`. Values in quotes may have decimal commas."""
    cells = _csv_cells(line, ",")
    return _with_decimal_points(cells) if line.rstrip(", \t").endswith('"') else cells


def at_semicolons(line: str) -> list[str]:
    """Split `word;0,5;0,25`."""
    return _with_decimal_points(_csv_cells(line, ";"))


def as_word_and_commas(line: str) -> list[str]:
    """Split `word 0.5,0.25`, in which a tab or a space ends the word."""
    word, gap, rest = line.partition("\t") if "\t" in line else line.rstrip(" ").rpartition(" ")
    values = rest.strip(" \t,").split(",")
    fits = gap == "\t" or (gap and has_fraction(values[0]) and not word.endswith(","))
    return [word, *values] if fits and is_number(values[0]) else [line]


def as_printed_list(line: str) -> list[str]:
    """Split `word,"[0.5, 0.25]"`, as pandas, NumPy, Spark and databases print a column of lists."""
    parts = printed_list(line)
    return [*parts[0], *parts[1]] if parts else [line]


def printed_list(line: str) -> tuple[list[str], list[str]] | None:
    """Return the cells before a printed list and the values inside it, or None if the line ends in no list."""
    match = _PRINTED_LIST.fullmatch(line) if "[" in line or "{" in line else None
    if not match:
        return None
    start, delimiter, values = match.groups()
    if delimiter == " " and start[-1:] in ",;|:":
        start, delimiter = start[:-1], start[-1:] or " "
    cells = [start] if delimiter in " :" else split_cells(start, delimiter)
    return cells, re.sub(r"np\.float\d+\(|[),]", " ", values).split()


def as_exported(line: str) -> list[str]:
    """Split a row of the CSV that w2v writes, whose names are exact."""
    word, *values = next(csv.reader([line])) if '"' in line else line.split(",")
    return [unescaped(word), *values]


def _csv_cells(line: str, delimiter: str) -> list[str]:
    return split_cells(line.rstrip(delimiter + " \t"), delimiter, padding=" \t")


def _with_decimal_points(cells: list[str]) -> list[str]:
    return cells[:1] + list(map(with_decimal_point, cells[1:]))


# With these, the word is exactly one cell.
DELIMITED: list[Splitter] = [as_word_and_commas, at_semicolons, at_commas, as_printed_list, as_exported]
# A file's splitter is the one of these that finds the most values, or the first of those that find as many.
SPLITTERS: list[Splitter] = [
    at_spaces,
    at_spaces_with_decimal_commas,
    as_word_and_commas,
    at_semicolons,
    at_commas,
    as_printed_list,
]
