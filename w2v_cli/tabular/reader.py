"""Reading the rows of a small table. They are streamed, so a wrong file fails at its first wrong row."""

import contextlib
import dataclasses
import itertools
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from w2v_cli.errors import W2VError, excerpt, excerpts
from w2v_cli.files.sources import Source, line_batches, open_source
from w2v_cli.tabular.cells import SPACES, TAB, Row, split_rows
from w2v_cli.tabular.layout import COMMENT, SAMPLE, HeaderTest, numeric_columns, settle_layout
from w2v_cli.tabular.options import TableOptions, find_column

log = logging.getLogger(__name__)
_BLOCK = 1 << 18  # Characters that are read at a time.
_LINES_AT_ONCE = 1 << 9  # Rows that are freed this soon cost the garbage collector least.
_BREAKS_TO_SPACES = str.maketrans("\t\n", "  ")


class Lines:
    """The lines of a text file, which can be read once. `head` holds the first of them."""

    def __init__(self, name: str, batches: Iterable[list[str]], options: TableOptions | None = None) -> None:
        self.name = name
        self.options = options or TableOptions()
        self.members: Sequence[Lines] = ()  # The files of a zip archive with several, whose lines these are.
        self._rest = iter(batches)
        self.head = list(itertools.chain.from_iterable(itertools.islice(self._rest, 2)))

    @classmethod
    def of(cls, source: Source, options: TableOptions) -> "Lines":
        if source.parts:
            first, *others = members = [cls.of(part, options) for part in source.parts]
            lines = cls(source.name, [first.head], options)
            lines.members, lines._rest = members, itertools.chain(first._rest, map(list, others))
            return lines
        blocks = source.blocks(options.encoding, options.encoding_errors, _BLOCK)
        return cls(source.name, line_batches(source.name, blocks), options)

    def __iter__(self) -> Iterator[str]:
        return itertools.chain(self.head, itertools.chain.from_iterable(self._rest))

    def rewritten(self, change: Callable[[str], str]) -> "Lines":
        batches = itertools.chain([self.head], self._rest)
        return Lines(self.name, (list(map(change, batch)) for batch in batches), self.options)

    def first_texts(self) -> list[str]:
        """Return the first lines that are not blank, stripped."""
        return list(itertools.islice(filter(None, map(str.strip, self.head)), SAMPLE))


@contextlib.contextmanager
def open_lines(path: str, options: TableOptions | None = None) -> Iterator[Lines]:
    """Open a text file, or standard input for `-`. With no `options`, it is the file of an option."""
    path, options = (options or TableOptions(has_flags=False)).with_suffixes(path)
    with open_source(path) as source:
        yield Lines.of(source, options)


class SmallTable:
    """The rows of a file below any title and header. `asked` are the columns that flags name."""

    def __init__(
        self, lines: Lines, is_header: HeaderTest, asked: Sequence[str | None] = (), comment: re.Pattern[str] = COMMENT
    ) -> None:
        self.name = lines.name
        self.options = options = lines.options
        self.comment = comment
        self._lines = lines
        wanted = [*filter(None, asked), *options.columns]
        self._whole = layout = settle_layout(self.name, lines.head, options, wanted, is_header, comment)
        if layout.header and options.header is None and all(map(str.isdecimal, wanted)):
            text = excerpt(",".join(layout.header))
            log.info(f"{self.place(layout.start)}: taking {text} for a header; if not, use {options.flag('no-header')}")
        self._chosen = [find_column(self.name, choice, layout.header, layout.width) for choice in options.columns]
        if self._chosen:
            sample = [Row(row.number, self._chosen_cells(row.cells)) for row in layout.sample]
            header = layout.header and self._chosen_cells(layout.header)
            layout = dataclasses.replace(layout, header=header, width=len(self._chosen), sample=sample)
        self.layout = layout
        self.header = layout.header
        self.numeric = numeric_columns(layout.sample, 0.5)

    def _chosen_cells(self, cells: list[str]) -> list[str]:
        return [cells[column] if column < len(cells) else "" for column in self._chosen]

    def columns(self, least: int) -> list[int]:
        """Return the columns that are not empty, after any unnamed index if that leaves at least so many."""
        filled = [column for column in range(self.layout.width) if self.heading(column) or any(self.cells(column))]
        if self.layout.has_index and 0 in self.numeric and len(filled) > least:
            del filled[0]
        return filled if len(filled) >= least else list(range(least))

    def cells(self, column: int) -> list[str]:
        """Return a column's cells in the opening rows."""
        return [row.cell(column) for row in self.layout.sample]

    def heading(self, column: int) -> str:
        return self.header[column] if column < len(self.header) else ""

    def headed(self, pattern: str) -> list[int]:
        return [column for column, heading in enumerate(self.header) if re.fullmatch(pattern, heading, re.I)]

    def find_column(self, choice: str) -> int:
        return find_column(self.name, choice, self.header, self.layout.width)

    def place(self, number: int) -> str:
        return f"{self.name}, line {number}"

    def fault(self, row: Row, form: str, fix: str = "") -> W2VError:
        """Return the error for a row that does not have the expected `form`."""
        fix = fix or f"correct that line, or use {self.options.flag('delimiter')} or {self.options.flag('header')}"
        text = excerpt(self.layout.delimiter.join(row.cells))
        return W2VError(f"{self.place(row.number)}: {text} is not {form}; {fix}")

    def doubt(self, what: str, columns: Sequence[int], fix: str) -> W2VError:
        """Return the error for a table in which `what` could be in several columns."""
        listed = excerpts([self.heading(column) or str(column + 1) for column in columns])
        return W2VError(f"{self.name}: {what} could be in any of the columns {listed}; {fix}")

    def __iter__(self) -> Iterator[Row]:
        for numbers, rows in self.batches():
            yield from map(Row, numbers, map(self._chosen_cells, rows) if self._chosen else rows)

    def batches(self) -> Iterator[tuple[Sequence[int], list[list[str]]]]:
        """Yield the line numbers and all the cells of many rows at a time. No row ends in an empty cell."""
        first = self.layout.start + 1
        lines = itertools.islice(self._lines, first - 1, None)
        while batch := list(itertools.islice(lines, _LINES_AT_ONCE)):
            text = "".join(batch)
            if plain := self._plain_rows(batch, text):
                yield range(first, first + len(batch)), plain
            else:  # A quoted cell may run on into the next batch, so a quote sends all the rest this way.
                rows = self._checked_rows(itertools.chain(batch, lines) if '"' in text else batch, first)
                while some := list(itertools.islice(rows, _LINES_AT_ONCE)):
                    yield [row.number for row in some], [row.cells for row in some]
            first += len(batch)

    def _plain_rows(self, lines: list[str], text: str) -> list[list[str]]:
        """Return the rows if `str.split` alone gives them, which is several times as fast, or else nothing."""
        mark = None if self.layout.delimiter == SPACES else self.layout.delimiter
        if any(sign in text for sign in '"#%') or (mark and re.search(r"\s", text.replace(mark, ""))):
            return []
        rows = [line.split(mark) for line in lines]
        return rows if all(rows) and all(map(all, rows)) and self._whole.header not in rows else []

    def _checked_rows(self, lines: Iterable[str], first: int) -> Iterator[Row]:
        sample = self._whole.sample
        has_hashtags = self.options.delimiter or any(cell[:1] == "#" for row in sample for cell in row.cells[1:])
        ids = [row.cells[0] for row in sample if row.cells[0][:1] != "#"]
        has_numeric_ids = ids and all(map(str.isdecimal, ids)) and not has_hashtags
        for row in split_rows(lines, self.layout.delimiter, self.comment, first):
            if row.open_quote:
                raise self.fault(row, "valid CSV", "close the quote at the end of its cell, and double any inside it")
            if row.cells == self._whole.header or (self._whole.has_index and not any(row.cells[1:])):
                continue
            if self.comment is COMMENT and re.match(r"#\w", row.cells[0]):
                if has_numeric_ids or not 2 <= len(row.cells) <= max(self._whole.width, 2):
                    continue
                if not has_hashtags:
                    fix = f"put a space after the # of a comment, or use {self.options.flag('delimiter')} for a row"
                    raise self.fault(row, "clearly a comment or a row", fix)
            while not row.cells[-1]:
                row.cells.pop()
            if TAB in (text := "".join(row.cells)) or "\n" in text:  # They would break every printed table.
                row.cells[:] = [cell.translate(_BREAKS_TO_SPACES) for cell in row.cells]
            yield row
