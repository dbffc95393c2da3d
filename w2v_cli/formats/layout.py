"""Working out the layout of a vector file from its first lines."""

import itertools
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.sources import HEAD, MAX_LINE, Source
from w2v_cli.formats import binary
from w2v_cli.formats.vector_rows import (
    DELIMITED,
    SPLITTERS,
    Splitter,
    as_exported,
    as_printed_list,
    at_spaces,
    count_values,
    printed_list,
)
from w2v_cli.tabular.numerals import has_fraction, is_number

Rows = Sequence[Sequence[str]]
BLANK = " \t,;\ufeff"  # A line with only these characters is not a row.
_SAMPLE = 20  # This many lines decide the layout.
_MOST_TITLES = 5
_SIZE_LINE = re.compile(r"\s*([0-9]{1,18})[\s,;]+([1-9][0-9]{0,17})[\s,;]*")
_WORD_HEADING = re.compile(r'(?i)"?(|(word|token|term|key|item|node|name|label|vocab|entity|index|id)s?(_?id)?)"?')
_JOINED_VALUE = re.compile(r".+([:|=,;])[-+]?\d*\.\d+([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Layout:
    """How the rows of a vector file are to be read."""

    dim: int
    promised: int | None = None  # The number of rows, if a first line of `rows dim` gives it.
    split: Splitter | None = at_spaces  # This is None if the rows are binary.
    above: tuple[str, ...] = ()  # These lines of titles and column names stand above the rows.
    has_index: bool = False  # Whether each row starts with its number, as pandas writes it, or with an empty cell.
    float_ids: bool = False  # Whether the words are whole numbers that were written as floats.


def csv_header(dim: int) -> str:
    """Return the first line of the CSV that w2v writes, by which it also recognises such a file."""
    return ",".join(["word", *(f"dim_{number}" for number in range(1, dim + 1))])


def layout_of(source: Source, encoding: str) -> Layout:
    """Return the layout of a file that has not been read yet, or refuse a file that holds no vectors."""
    if kind := source.binary_kind:
        raise W2VError(f"{source.name} is {kind}, not a model or a vector file; check the order of the arguments")
    size = HEAD
    if len(source.head) == HEAD and source.head.count(b"\n") < 3:
        size = MAX_LINE
        source.widen_head(size)
    start = source.head.decode(encoding, "replace").lstrip("\ufeff")
    lines = [line for line in re.split("[\r\n]+", start) if line.strip(BLANK)]
    if not lines:
        raise W2VError(f"{source.name} is empty; give a model or a vector file")
    has_controls = bool(re.search("[\0-\x08\x0e-\x1a]", start))
    if source.head.startswith((b"\xff\xfe", b"\xfe\xff")) and start.startswith("\ufffd") and has_controls:
        raise W2VError(f"{source.name} is UTF-16; pass --model-encoding utf-16")
    dim = lines[0].count(",")
    if dim and lines[0] == csv_header(dim) and all(len(as_exported(line)) == dim + 1 for line in lines[1:2]):
        return Layout(dim, None, as_exported, (lines[0],))
    size_line = _SIZE_LINE.fullmatch(lines[0])
    if len(source.head) == size and len(lines) > (2 if size_line else 1):
        lines.pop()  # The head may end in the middle of this line.
    if not size_line:
        return _layout_without_size(source.name, lines)
    promised = int(size_line[1])
    dim = int(size_line[2])
    rows = lines[1 : _SAMPLE + 1]
    split, _ = _likeliest_splitter(rows, dim)
    # A row that starts with a space has an empty word.
    counts = [count_values(["", *split(row)] if row[0] in " \t" else split(row)) for row in rows]
    is_text = _is_text(source, promised, dim, counts, has_controls, "\ufffd" in start)
    return Layout(dim, promised, split if is_text else None)


def _likeliest_splitter(lines: Sequence[str], dim: int | None = None) -> tuple[Splitter, int]:
    """Return the splitter that finds `dim` values in most lines, or else the most values, and its usual count."""
    counts = {split: list(filter(None, (count_values(split(line)) for line in lines))) for split in SPLITTERS}
    best = max(counts, key=lambda split: (counts[split].count(dim or 0), sum(counts[split])))
    return best, statistics.mode(counts[best] or [0])


def _is_text(source: Source, promised: int, dim: int, counts: list[int], has_controls: bool, garbled: bool) -> bool:
    """Tell text rows from binary ones, given the number of values that each line seems to have.

    Binary values can spell a number by chance, and a word in a text file can hold any byte.
    """
    is_clean = not has_controls and not garbled
    if counts and (counts[0] >= dim or (counts[0] > 0 and not has_controls)):
        return is_clean or min(counts) >= dim or not binary.fills(source.head, promised, dim)
    return is_clean and counts.count(dim) > len(counts) / 2  # Only the first row is faulty.


def _layout_without_size(name: str, lines: Sequence[str]) -> Layout:
    split, dim = _likeliest_splitter(lines[:_SAMPLE])
    table = [split(line) for line in lines[:_SAMPLE]]
    above = len(list(itertools.takewhile(lambda cells: _is_title(cells, dim), table[:_MOST_TITLES])))
    _refuse_line_breaks(name, lines, above if split in DELIMITED else 0)
    if _numbers_the_columns(table[above:], dim):
        above += 1
    rows = table[above:]
    # Prose may end in a number too, so anything but the plainest start must be followed by fractions.
    is_plain = bool(rows) and len(rows[0]) == count_values(rows[0]) + 1 > 1 and (dim > 1 or not above)
    if not dim or not (is_plain or any(count_values(row) == dim and has_fraction(row[-1]) for row in rows[:2])):
        raise W2VError(
            f"{name} is not a model or a vector file: its first line, {excerpt(lines[0])}, is neither `rows dim` nor "
            "a word and then its values; make one with `w2v train`, "
            "or put the words in the first column and only values in the rest"
        )
    if split is as_printed_list:
        return _layout_of_lists(name, lines, above)
    headings = table[above - 1] if above else []
    has_index = _count_up([row[0] for row in rows]) and (len(rows) > 1 or above > 0)
    if has_index and any(len(row) == dim + 1 for row in rows):
        # All the cells are numbers, so only the headings can show that the second column holds ids.
        has_index = 1 < dim <= len(headings) and headings[-dim] != "" and bool(_WORD_HEADING.fullmatch(headings[-dim]))
        if has_index:
            dim -= 1
    if all(row[0] == "" and len(row) > dim + 1 for row in rows):  # The spreadsheet had an empty first column.
        has_index = True
    words = [split(line)[int(has_index)] for line in lines[above:-1] or lines[above:] if len(split(line)) > 1]
    _refuse_joined_values(name, words)
    float_ids = _are_float_ids(name, words, rows, headings[int(has_index) :])
    return Layout(dim, None, split, tuple(lines[:above]), has_index, float_ids)


def _layout_of_lists(name: str, lines: Sequence[str], above: int) -> Layout:
    cells, values = printed_list(lines[above]) or ([], [])
    has_index = len(cells) == 2 and above > 0 and lines[above - 1].removeprefix('""')[0] in ",;\t"
    if len(cells) != 1 + has_index:
        raise W2VError(
            f"{name} has {len(cells)} columns before its lists of values; keep only the one that holds the words"
        )
    float_ids = all(re.fullmatch(r"\d+\.0", as_printed_list(line)[int(has_index)]) for line in lines[above:_SAMPLE])
    return Layout(len(values), None, as_printed_list, tuple(lines[:above]), has_index, float_ids)


def _refuse_line_breaks(name: str, lines: Sequence[str], titles: int) -> None:
    for line in lines[:3]:
        if re.search(r'"\[\s*-?\d[^\]"]*$', line):
            raise W2VError(
                f"{name}: the list in {excerpt(line)} runs over several lines, as NumPy prints an array; save the "
                "column as lists, with .tolist(), or as Parquet"
            )
    if any(line.count('"') % 2 for line in lines[:titles]):
        raise W2VError(f"{name}: a quoted cell has a line break after {excerpt(lines[titles - 1])}; join its lines")


def _refuse_joined_values(name: str, words: Sequence[str]) -> None:
    """Refuse a file whose every word ends in a separator and a fraction, as in `7:0.5 0.25`."""
    matches = list(map(_JOINED_VALUE.fullmatch, words))
    if matches and all(matches) and not all(map(is_number, (word.replace(",", ".") for word in words))):
        mark = matches[0][1] if matches[0] else ""
        raise W2VError(
            f"{name}: in {excerpt(words[0])}, the first value seems joined to the word by a {mark!r}; use one "
            f"separator throughout, as `sed 's/{mark}/ /'` would make it"
        )


def _are_float_ids(name: str, words: Sequence[str], rows: Rows, headings: Sequence[str]) -> bool:
    """Whether the words are ids such as 7.0. Refuse a file whose first column holds values like the others."""
    numbers = [word.replace(",", ".") for word in words]
    if not numbers or not all("." in number and is_number(number) for number in numbers):
        return False
    if all(float(number).is_integer() for number in numbers):
        is_named = bool(headings) and bool(_WORD_HEADING.fullmatch(headings[0]))
        others_differ = any(is_number(row[-1]) and not float(row[-1]).is_integer() for row in rows)
        if is_named or (others_differ and len(rows) > 2 and len(set(numbers)) == len(numbers)):
            return True
    raise W2VError(f"{name} has values but no words; start each row with its word")


def _is_title(cells: Sequence[str], dim: int) -> bool:
    """Whether a line has only words, or too few numbers to be even a faulty row."""
    numbers = [cell for cell in cells[1:] if is_number(cell)]
    return not numbers or (2 * len(numbers) < dim and not any(map(has_fraction, numbers)))


def _numbers_the_columns(table: Rows, dim: int) -> bool:
    """Whether the first row is like `word 0 1 2`, the headings that pandas gives, and so is not a vector."""
    if len(table) < 2 or not dim:
        return False
    cells = [cell.strip('" ') for cell in table[0]]
    for size in (dim, dim - 1):
        labels = cells[: len(cells) - size]
        numbers = cells[len(cells) - size :]
        if 0 < size == len(numbers) and _count_up(numbers):
            is_named = not labels or bool(_WORD_HEADING.fullmatch(labels[-1]))
            if all(map(has_fraction, table[1][-size:])):
                return is_named or (size == dim and size >= (3 if numbers[0] == "0" else 8))
            return is_named and numbers[0] == "0" and size > 1
    return False


def _count_up(cells: Sequence[str]) -> bool:
    """Whether the cells are consecutive numbers from 0 or from 1."""
    numbers = [cell.strip('"') for cell in cells]
    return any(numbers == list(map(str, range(start, start + len(cells)))) for start in (0, 1))
