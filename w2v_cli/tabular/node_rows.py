"""Rows that start with a node, as edge lists and label files are saved. There may be many millions."""

import itertools
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.tabular.cells import is_number
from w2v_cli.tabular.tables import EXCEL_HINT, MAX_LINE, SAMPLE, split_row

log = logging.getLogger(__name__)
_ATTRIBUTES = re.compile(
    r"""\s*[\s,;]"?\{(?:['"].*?)??(?:['"]weight['"]: (?:np\.\w+\()?([^,})]*).*)?\}"?$"""
)  # NetworkX's
_REMARK = re.compile(r"\s#(\s.*)?$")
_TABBED_REMARK = re.compile(r"(\t|(?<=\d) +| +(?!# \d))#( [^\t]*)?$")  # but `Route # 5` is a name
Names = tuple[re.Pattern[str], re.Pattern[str]]


class Batch(NamedTuple):
    numbers: Sequence[int]  # of the lines
    rows: list[list[str]]


class NodeRows:
    """Finds the separator and any header from the first lines. `names` match the usual headings of two columns."""

    def __init__(
        self,
        name: str,
        batches: Iterable[list[str]],
        separator: str | None,
        header: bool | None,
        names: Names,
    ) -> None:
        self.name, self._batches = name, self._numbered(batches)
        first: list[tuple[int, str]] = []
        while len(first) < SAMPLE and (batch := next(self._batches, None)):
            first += [(number, line) for number, line in enumerate(batch[1], batch[0]) if line.strip()]
        if first and EXCEL_HINT.fullmatch(first[0][1]):
            del first[0]
        # `#name` starts a comment, unless later cells start so too, or its line holds a given separator.
        self._given, self._doubted = separator, False
        self._hashtags = any(re.match(r'(?!# )\S+?[\s,;]+"?#\w', line) for _, line in first[:SAMPLE])
        self.comments = list(itertools.takewhile(self._is_comment, (line for _, line in first)))
        texts = list(itertools.islice((line for _, line in first if not self._is_comment(line)), SAMPLE))
        self.separator = separator or _separator([_unremarked(_ATTRIBUTES.sub("", line)) for line in texts])
        self.header: list[str] = []
        start = self._find_header(first[len(self.comments) :], header, names) if header is not False else 0
        self.first = self._without_header(self._carefully(line for line in first if line[0] > start))

    def _find_header(self, lines: list[tuple[int, str]], wanted: bool | None, names: Names) -> int:
        """Returns the last line above the rows, or 0 if there is no header."""
        numbers, rows = self._carefully(line for line in lines[:SAMPLE] if not self._is_comment(line[1]))
        if not rows:
            return 0
        titles = next((at for at, row in enumerate(rows[:10]) if len(row) > 1), 0)
        looks = _is_header(rows[titles], rows[titles + 1 :], names)
        remark = split_row(self.comments[-1].lstrip("#% "), self.separator) if self.comments else []
        if remark and self.comments[-1][1:2] == " " and not is_number(rows[0][0]):
            remark = []  # SNAP's header is a comment over numbers, and STRING's starts `#node1`; this is neither
        if wanted and not looks and len(remark) == len(rows[0]) and _is_header(remark, rows, names):
            self.header = remark
            return numbers[0] - 1
        if not (wanted or looks):
            return 0
        self.header = rows[titles]
        if not wanted:
            log.info(
                f"{self.name}, line {numbers[titles]}: taking {excerpt(','.join(self.header))} for a header; "
                "if it is not, pass --no-header"
            )
        return numbers[titles]

    def __iter__(self) -> Iterator[Batch]:
        yield self.first
        for number, lines in self._batches:
            text, spaced = "".join(lines), self.separator == " "
            rows = list(map(str.split, lines)) if spaced else [line.split(self.separator) for line in lines]
            bare = spaced or not re.search(r"\s", text.replace(self.separator, ""))
            if bare and min(map(len, rows)) > 1 and all(map(all, rows)) and not any(mark in text for mark in '"#%{'):
                yield self._without_header(Batch(range(number, number + len(lines)), rows))
            else:
                yield self._without_header(self._carefully(enumerate(lines, number)))

    def _numbered(self, batches: Iterable[list[str]]) -> Iterator[tuple[int, list[str]]]:
        number = 1
        for lines in batches:
            if len(longest := max(lines, key=len)) > MAX_LINE:
                raise W2VError(
                    f"{self.name}, line {number + lines.index(longest)}: over {MAX_LINE:,} characters; "
                    "is this the right file?"
                )
            yield number, lines
            number += len(lines)

    def _is_comment(self, line: str) -> bool:
        named = self._hashtags or (self._given and self._given in line)
        return bool(re.match(r"\s*(%(?![0-9A-F]{2})|#(?!\w))" if named else r"\s*(%(?![0-9A-F]{2})|#)", line))

    def _carefully(self, lines: Iterable[tuple[int, str]]) -> Batch:
        numbers, rows = [], []
        for number, line in lines:
            if ("#" in line or "%" in line) and self._is_comment(line):
                self._doubt(number, line)
                continue
            separator, attributes = self.separator, _ATTRIBUTES.search(line) if "{" in line else None
            if attributes:
                line = line[: attributes.start()]
            elif self._given == "\t":
                line = line.partition("\t# ")[0]
            elif separator in " \t":
                line = _unremarked(line)
                separator = " " if "\t" not in line and line.count(" ") == 1 else separator
            cells = split_row(line, separator)
            cells += [attributes[1]] if attributes and attributes[1] else []
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                numbers.append(number)
                rows.append(cells)
        return Batch(numbers, rows)

    def _doubt(self, number: int, comment: str) -> None:
        if not self._doubted and re.match(r"#\w", comment) and 2 <= len(split_row(comment, self.separator)) <= 3:
            self._doubted = True
            log.warning(
                f"{self.name}, line {number}: taking {excerpt(comment)}, and any like it, for a comment; "
                "if names start with #, pass --separator"
            )

    def _without_header(self, batch: Batch) -> Batch:
        """Files that were joined repeat it."""
        if not self.header or self.header not in batch.rows:
            return batch
        kept = [row != self.header for row in batch.rows]
        return Batch(list(itertools.compress(batch.numbers, kept)), list(itertools.compress(batch.rows, kept)))

    def column(self, pattern: re.Pattern[str], but: Sequence[int | None] = ()) -> int | None:
        """The first with such a heading."""
        return next((at for at, name in enumerate(self.header) if pattern.fullmatch(name) and at not in but), None)

    def named(self, name: str) -> int:
        bare = [heading.lstrip("#") for heading in self.header]
        if name.lstrip("#") not in bare:
            raise W2VError(
                f"{self.name} has no column {excerpt(name)}; "
                f"its columns are {', '.join(map(excerpt, self.header[:50]))}"
            )
        return bare.index(name.lstrip("#"))

    def fault(self, number: int, row: Sequence[str], problem: str) -> W2VError:
        return W2VError(f"{self.name}, line {number}: {excerpt(self.separator.join(row))} {problem}")


def _unremarked(line: str) -> str:
    return (_TABBED_REMARK if "\t" in line else _REMARK).sub("", line)


def _separator(lines: Sequence[str]) -> str:
    def most(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line.strip())) for line in lines) > len(lines)

    if most("\t"):
        return " " if all(re.fullmatch(r"(\S+\s+){2}\d*\.\d+\s*", line) for line in lines) else "\t"
    if most(r"^[^\s,;]+ +[^\s,;]+ +\d+,\d+$"):  # decimal commas
        return " "
    return next((mark for mark in ";,|" if most(re.escape(mark))), " ")


def _is_header(row: list[str], below: list[list[str]], names: Names) -> bool:
    """Usual headings that do not come again as nodes, or any words over numbers."""
    below = [other for other in below if other != row]
    if row[:3] == ["", "0", "1"]:  # pandas, with its index
        return True
    if any(cell in other for cell in filter(None, row[:2]) for other in below):
        return False
    if all(any(map(pattern.fullmatch, row)) for pattern in names):
        return True
    numbered = len(below) > 2 and all(other[0].isdecimal() for other in below)
    return numbered and len(row) > 1 and not any(map(is_number, row))
