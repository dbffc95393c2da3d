"""CSV and other delimited text as a table. `tabular` finds the delimiter and the header, and DuckDB reads the rows."""

import contextlib
import csv
import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator

import duckdb

from w2v_cli.corpus.tables.database import Database, file_literal, literal
from w2v_cli.corpus.tables.table import Column, Request, Table, naming_errors
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.tabular.cells import SPACES, TAB, WHOLE_LINE
from w2v_cli.tabular.data_tables import data_table_layout
from w2v_cli.tabular.options import TableOptions
from w2v_cli.tabular.reader import Dialect, Layout, Lines

MAX_ROW = 1 << 24  # A row may have this many bytes.
_STAND_IN = "\x1f"  # In the copy, this replaces a delimiter that is not a single byte.
# DuckDB drops the rest of a file whose last quote stays open. A last row with this cell makes that an error.
_GUARD = '"\x1e"'
# These are the three ways to treat quotes, as arguments of read_csv.
_DOUBLED = """quote='"', escape='"'"""
_ESCAPED = r"""quote='"', escape='\'"""
_LITERAL = "quote='', escape=''"


@dataclasses.dataclass(frozen=True)
class _Copy:
    """A file that holds the rows below a table's header."""

    path: str
    delimiter: str  # This is the one in the copy, which is a single byte.
    layout: Layout
    width: int

    def source(self, quoting: str) -> str:
        """Return the SQL that reads the rows, without the guard or any repeat of the header."""
        types = ", ".join(f"c{index}: 'VARCHAR'" for index in range(self.width))
        keep = f"coalesce(c0, '') NOT IN ('{_GUARD}', '{_GUARD[1]}')"
        if len(self.layout.header) > 1:  # Files that were joined repeat the header.
            named = (f"trim(c{index}) = {literal(cell)}" for index, cell in enumerate(self.layout.header) if cell)
            keep += f" AND ({' AND '.join(named)}) IS NOT TRUE"
        return f"""(FROM read_csv({file_literal(self.path)}, auto_detect=false, header=false, columns={{{types}}},
            delim={literal(self.delimiter)}, {quoting}, new_line='\\n', strict_mode=true, parallel=false,
            hive_partitioning=false, max_line_size={MAX_ROW}, buffer_size={2 * MAX_ROW}) WHERE {keep})"""


@contextlib.contextmanager
def open_delimited(
    database: Database, request: Request, text: Iterable[str], path: str, options: TableOptions
) -> Iterator[Table]:
    """Write the rows of the text to the file `path`, and open that."""
    blocks = _whole_lines(text)
    head = next(blocks)
    lines = Lines(request.name, [head.split("\n")[:-1]], options)
    _refuse_json_after_text(lines, request)
    layout = data_table_layout(lines, [choice for choice in request.wanted if choice not in request.partitions])
    width = len(layout.header or layout.sample[0].cells)
    header = layout.header or [""] * width
    indices = request.indices(header)
    body = "".join(head.split("\n", layout.start)[layout.start :])
    delimiter, has_quotes = _write_rows(itertools.chain([body], blocks), path, layout, width)
    copy = _Copy(path, delimiter, layout, width)
    with naming_errors(request.name, lambda error: _describe_fault(request.name, copy, str(error))):
        source = copy.source(_quoting(database, copy) if has_quotes else _DOUBLED)
        columns = {choice: Column(header[index] or choice, f"c{index}", "CSV") for choice, index in indices.items()}
        yield dataclasses.replace(request.table(database, source, columns), decimal_commas=delimiter == ";")


def _whole_lines(blocks: Iterable[str]) -> Iterator[str]:
    """Yield the text in blocks that end in a newline, with nothing on the lines that are blank."""
    rest = ""
    for block, following in itertools.pairwise(itertools.chain(blocks, [""])):
        text = rest + block
        if not following and not text.endswith("\n"):
            text += "\n"
        cut = text.rfind("\n") + 1
        rest = text[cut:]
        if cut:
            yield re.sub(r"\n +(?=\n)", "\n", "\n" + text[:cut])[1:]


def _refuse_json_after_text(lines: Lines, request: Request) -> None:
    for number, line in enumerate(lines.head[:5], 1):
        if line.startswith('{"') and all(f'"{choice}":' in line for choice in request.wanted):
            raise W2VError(f"{request.name} has other text before its JSON on line {number}; remove that text")


def _write_rows(blocks: Iterable[str], path: str, layout: Layout, width: int) -> tuple[str, bool]:
    """Write the copy. Return its delimiter, and whether it holds a quote."""
    delimiter = layout.dialect.delimiter
    replaced = None
    if delimiter == SPACES and all(len(cells) == width for cells in layout.cells):
        replaced = r"[ \t]+"
    elif len(delimiter.encode()) > 1:
        replaced = re.escape(delimiter)
    has_quotes = False
    with open(path, "w", encoding="utf-8", errors="replace", newline="\n") as file:
        for block in _without_comments(blocks, layout.dialect) if width > 1 else blocks:
            has_quotes = has_quotes or '"' in block
            if replaced:
                block = _with_stand_in(block, replaced, strip=delimiter == SPACES)
            file.write(block)
        if replaced or delimiter == WHOLE_LINE:
            delimiter = _STAND_IN
        if has_quotes:
            file.write(f"{_GUARD}{delimiter * (width - 1)}\n")
    return delimiter, has_quotes


def _without_comments(blocks: Iterable[str], dialect: Dialect) -> Iterator[str]:
    """Blank the comment lines outside quoted cells. A row such as `#,7` or `#tag,7` starts with an id, and stays."""
    quotes = 0
    for block in blocks:
        pieces = re.split(r"(?m)^([#%].*)", block) if "#" in block or "%" in block else [block]
        for index, piece in enumerate(pieces):
            may_be_comment = index % 2 and not quotes % 2 and (piece[1:2] == " " or dialect.delimiter not in piece)
            if may_be_comment and dialect.is_comment(piece):
                pieces[index] = ""
            else:
                quotes += piece.count('"')
        yield "".join(pieces)


def _with_stand_in(text: str, delimiter_pattern: str, strip: bool) -> str:
    """Replace each delimiter that is not inside a quoted cell."""
    if strip:
        text = "\n".join(line.strip(" \t") for line in text.split("\n"))
    if '"' not in text:
        return re.sub(delimiter_pattern, _STAND_IN, text)
    quoted_cell = rf'"(?:[^"\n]|"")*"(?={delimiter_pattern}|$)'
    return re.sub(rf"(?m)({quoted_cell})|{delimiter_pattern}", lambda match: match[1] or _STAND_IN, text)


def _quoting(database: Database, copy: _Copy) -> str:
    """Return the treatment of quotes that reads the most rows."""

    def count_rows(quoting: str) -> int:
        try:
            return database.row(f"SELECT count(*), count(COLUMNS(*)) FROM {copy.source(quoting)}")[0]
        except duckdb.InvalidInputException:
            return -1

    counts = {_DOUBLED: count_rows(_DOUBLED)}
    if counts[_DOUBLED] < 0:
        counts[_ESCAPED] = count_rows(_ESCAPED)
    # Much TSV has no quoting, and a stray quote there would swallow rows.
    if copy.delimiter == TAB or (copy.delimiter == _STAND_IN and max(counts.values()) < 0):
        counts[_LITERAL] = count_rows(_LITERAL)
    return max(counts, key=counts.__getitem__)


def _describe_fault(name: str, copy: _Copy, message: str) -> str:
    """Turn DuckDB's message about a malformed row into one that names the user's line, or else return nothing."""
    place = re.search(r"CSV Error on Line: (\d+)", message)
    if not place:
        return ""
    line = int(place[1])
    with open(copy.path, encoding="utf-8", newline="\n") as file:
        with contextlib.suppress(csv.Error):  # DuckDB counts rows, and a row may span lines.
            rows_above = itertools.islice(csv.reader(file, delimiter=copy.delimiter), line - 1)
            line += sum(cell.count("\n") for row in rows_above for cell in row)
        file.seek(0)
        text = next(itertools.islice(file, line - 1, None), "").rstrip("\n")
    width = re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", message)
    if "unterminated quote" in message or text.count('"') % 2:
        fault = "has a quote that is not closed at the end of its cell"
    elif width:
        model = "header" if copy.layout.header else "first row"
        fault = f"has {'more' if int(width[2]) > int(width[1]) else 'fewer'} cells than the {model}'s {width[1]}"
    else:
        fault = f"is malformed, or over {MAX_ROW >> 20} MiB long"
    text = text.replace(_STAND_IN, copy.layout.dialect.delimiter)
    return (
        f"{name}, line {copy.layout.start + line}: {excerpt(text)} {fault}; mend or remove the row, or name the right "
        "--delimiter. A cell that holds the delimiter must be in quotes, with its own quotes doubled"
    )
