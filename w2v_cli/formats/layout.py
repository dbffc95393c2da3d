"""How a vector file is laid out, judged from its first lines."""

import itertools
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.sources import HEAD, MAX_LINE, Source
from w2v_cli.formats import binary
from w2v_cli.tabular.cells import DELIMITED, SPLITTERS, Splitter, has_fraction, is_number, numbers_ending, spaced

BLANK = " \t,;\ufeff"  # a line of these alone is no row
_SAMPLE, _MOST_TITLES = 20, 5  # lines
_HEADER = re.compile(r"\s*([0-9]{1,18})[\s,;]+([1-9][0-9]{0,17})[\s,;]*")
_WORD_COLUMN = re.compile(r'(?i)"?(|(word|token|term|key|item|node|name|label|vocab|entity|index|id)s?(_?id)?)"?')


@dataclass(frozen=True)
class Layout:
    dim: int
    promised: int | None = None  # the rows, if a header gives them
    split: Splitter | None = spaced  # None for binary rows
    above: tuple[str, ...] = ()  # the titles and column names over the rows
    numbered: bool = False  # rows start with their number, as in pandas, or an empty cell


def layout_of(source: Source, encoding: str) -> Layout:
    if kind := source.binary_kind:
        raise W2VError(f"{source.name} is {kind}, not a model or a vector file; check the order of the arguments")
    size = HEAD
    if len(source.head) == HEAD and source.head.count(b"\n") < 3:
        source.widen_head(size := MAX_LINE)
    start = source.head.decode(encoding, "replace").lstrip("\ufeff")
    lines = [line for line in re.split("[\r\n]+", start) if line.strip(BLANK)]
    if not lines:
        raise W2VError(f"{source.name} is empty; give a model or a vector file")
    controls = bool(re.search("[\0-\x08\x0e-\x1a]", start))
    if source.head.startswith((b"\xff\xfe", b"\xfe\xff")) and start.startswith("\ufffd") and controls:
        raise W2VError(f"{source.name} is UTF-16; pass --model-encoding utf-16")
    header, cut = _HEADER.fullmatch(lines[0]), len(source.head) == size
    if cut and len(lines) > 1 + bool(header):
        lines.pop()
    if header:
        return _headed(source, int(header[1]), int(header[2]), lines[1 : _SAMPLE + 1], controls, "\ufffd" in start)
    return _headless(source.name, lines)


def _likeliest(lines: Sequence[str], dim: int | None = None) -> tuple[Splitter, int]:
    """The splitter that finds `dim` values in most lines, or else the most numbers; and its usual count."""
    found = {split: [n for line in lines if (n := numbers_ending(split(line)))] for split in SPLITTERS}
    best = max(found, key=lambda split: (found[split].count(dim or 0), sum(found[split])))
    return best, statistics.mode(found[best] or [0])


def _headed(source: Source, promised: int, dim: int, rows: Sequence[str], controls: bool, garbled: bool) -> Layout:
    """Binary values can spell a number by chance, and a word in text can hold any byte."""
    split, _ = _likeliest(rows, dim)
    values = [numbers_ending([""] + cells if row[0] in " \t" else cells) for row in rows for cells in [split(row)]]
    is_text = bool(values) and (values[0] >= dim or (values[0] > 0 and not controls))
    if is_text and (controls or garbled) and min(values) < dim:
        is_text = not binary.fills(source.head, promised, dim)
    if not is_text and not controls and not garbled:  # text whose first row is faulty
        is_text = values.count(dim) > len(values) / 2
    return Layout(dim, promised, split if is_text else None)


def _headless(name: str, lines: Sequence[str]) -> Layout:
    split, dim = _likeliest(lines[:_SAMPLE])
    table = [split(line) for line in lines[:_SAMPLE]]
    above = len(list(itertools.takewhile(lambda cells: _is_title(cells, dim), table[:_MOST_TITLES])))
    if split in DELIMITED and any(line.count('"') % 2 for line in lines[:above]):
        raise W2VError(f"{name}: a quoted cell has a line break after {excerpt(lines[above - 1])}; join its lines")
    counted = _counted_columns(table[above:], dim)
    above += bool(counted)
    rows = table[above:]
    # Prose may end in a number too, so anything but the plainest start must be followed by fractions.
    plain = bool(rows) and len(rows[0]) == numbers_ending(rows[0]) + 1 > 1 and (dim > 1 or not above)
    if not dim or not (plain or any(numbers_ending(row) == dim and has_fraction(row[-1]) for row in rows[:2])):
        raise W2VError(
            f"{name} is not a model or a vector file: its first line, {excerpt(lines[0])}, is neither `rows dim` nor "
            "a word and then its values; make one with `w2v train`, "
            "or put the words in the first column and only values in the rest"
        )
    numbered = _count_up([row[0] for row in rows]) and (len(rows) > 1 or above > 0)
    if numbered and any(len(row) == dim + 1 for row in rows):
        # All its cells are numbers, so only the columns' names can show that the second holds ids.
        names = table[above - 1] if above else []
        numbered = 1 < dim <= len(names) and names[-dim] != "" and bool(_WORD_COLUMN.fullmatch(names[-dim]))
        dim -= numbered
    numbered |= all(row[0] == "" and len(row) > dim + 1 for row in rows)  # as a spreadsheet's margin
    if all("." in first and is_number(first) for first in (split(line)[0].replace(",", ".") for line in lines[above:])):
        raise W2VError(f"{name} has values but no words; start each row with its word")
    return Layout(dim, None, split, tuple(lines[:above]), numbered)


def _is_title(cells: Sequence[str], dim: int) -> bool:
    """Words alone, or too few numbers to be even a faulty row."""
    numbers = [cell for cell in cells[1:] if is_number(cell)]
    return not numbers or (2 * len(numbers) < dim and not any(map(has_fraction, numbers)))


def _counted_columns(table: Sequence[Sequence[str]], dim: int) -> bool:
    """Whether the first row is `word 0 1 2`, the names that pandas gives, and so no vector."""
    if len(table) < 2 or not dim:
        return False
    cells = [cell.strip('" ') for cell in table[0]]
    for size in (dim, dim - 1):
        label, names = cells[: len(cells) - size], cells[len(cells) - size :]
        if 0 < size == len(names) and _count_up(names):
            named = not label or bool(_WORD_COLUMN.fullmatch(label[-1]))
            if all(has_fraction(value) for value in table[1][-size:]):
                return named or (size == dim and size >= (3 if names[0] == "0" else 8))
            return named and names[0] == "0" and size > 1
    return False


def _count_up(cells: Sequence[str]) -> bool:
    numbers = [cell.strip('"') for cell in cells]
    return any(numbers == [str(start + i) for i in range(len(cells))] for start in (0, 1))
