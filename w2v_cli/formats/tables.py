"""Small tables of words and numbers, separated by tabs, commas, semicolons or spaces, with or without a header."""

import csv
import math
import re
from collections.abc import Iterable, Sequence

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.sources import open_source
from w2v_cli.formats.text import is_number
from w2v_cli.model.tokens import Tokenizer

Line = tuple[int, str]
_SEPARATORS = ("\t", ";", ",", None)  # in order of preference; None is any whitespace
_NO_VALUE = {"na", "n/a", "nan", "null", "none", "inf", "infinity"}


def _split(line: str, separator: str | None) -> list[str]:
    quoted = separator in (",", ";") or (separator == "\t" and re.match('"[^\t"]+"\t', line))
    if not quoted or not separator or len(line) > csv.field_size_limit():
        return [field.strip() for field in line.split(separator)]
    return [field.strip() for field in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _row(line: str, separator: str | None, words: int) -> tuple[list[str], float] | None:
    """The line's words and the number after them. Later columns are ignored."""
    fields = _split(line, separator)
    if len(fields) <= words or not all(fields[:words]):
        return None
    number = fields[words].replace(",", ".") if separator == ";" else fields[words]
    return (fields[:words], float(number)) if is_number(number) and math.isfinite(float(number)) else None


def _best_separator(lines: Sequence[Line], words: int) -> tuple[str | None, int]:
    """The separator under which most of the first lines are rows, and how many are."""
    fits = {mark: sum(_row(line, mark, words) is not None for _, line in lines[:100]) for mark in _SEPARATORS}
    # In a regular table of tabs, an empty cell must not let the next column slide into its place.
    if fits["\t"] and len({line.count("\t") for _, line in lines[:100]}) == 1:
        return "\t", fits["\t"]
    return max(fits.items(), key=lambda entry: entry[1])


def _is_header(line: str, separator: str | None, words: int) -> bool:
    """Whether a name, and not a faulty value, stands where the number goes."""
    cell = "".join(_split(line, separator)[words : words + 1]).lower()
    return cell[:1].isalpha() and cell not in _NO_VALUE and not any(map(is_number, cell.split()))


def scored_rows(name: str, lines: Sequence[Line], words: int, shape: str) -> list[tuple[int, list[str], float]]:
    """Each line's number, words and score."""
    (separator, fitting), rows = _best_separator(lines, words), []
    if not fitting:
        raise W2VError(
            f"{name} has no `{shape}` line, with a number in column {words + 1}; "
            "check that it is the right file, or pick its columns with `cut -f`"
        )
    for number, line in lines:
        if row := _row(line, separator, words):
            rows.append((number, *row))
        elif any(_split(line, separator)) and not (number == lines[0][0] and _is_header(line, separator, words)):
            raise W2VError(f"{name}, line {number}: {excerpt(line)} is not `{shape}`; correct or remove that line")
    return rows


def without_comments(lines: Iterable[Line]) -> list[Line]:
    return [(number, line) for number, line in lines if not line.startswith("#")]


def read_weights(path: str, tokenizer: Tokenizer) -> dict[str, float]:
    """`word weight` lines. A word listed twice gets the sum."""
    with open_source(path) as source:
        rows = scored_rows(source.name, list(source.lines()), 1, "word weight")
    weights: dict[str, float] = {}
    for number, (word,), weight in rows:
        if not 0 <= weight < 1e300:
            raise W2VError(
                f"{source.name}, line {number}: the weight of {excerpt(word)} must be 0 or more, and under 1e300"
            )
        weights[tokenizer.fold(word)] = weights.get(tokenizer.fold(word), 0) + weight
    return weights


def read_word_list(path: str, tokenizer: Tokenizer) -> list[str]:
    """One word a line, with or without a count after it, which is ignored."""
    with open_source(path) as source:
        lines = list(source.lines())
    separator, fitting = _best_separator(lines, 1)
    counted = 2 * fitting >= min(len(lines), 100)
    if counted and separator == "," and all(re.fullmatch(r"\d{1,3}(,\d{3})+", line) for _, line in lines):
        raise W2VError(
            f"{source.name} could list numbers with commas or `word,count` rows; put a tab before each count"
        )
    words = []
    for number, line in lines:
        fields = _split(line, separator if counted else None)
        if len(fields) == 1 or _row(line, separator, 1):
            words.append(tokenizer.fold(fields[0]))
        elif any(fields) and not (counted and number == lines[0][0] and _is_header(line, separator, 1)):
            raise W2VError(
                f"{source.name}, line {number}: {excerpt(line)} is not `word` or `word count`; list one word a line"
            )
    if not words:
        raise W2VError(f"{source.name} lists no words; list one word a line")
    return words
