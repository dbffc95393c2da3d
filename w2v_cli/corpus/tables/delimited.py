"""CSV and its kin. The header is the row that holds the columns asked for, which also settles the delimiter."""

import contextlib
import csv
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

import duckdb

from w2v_cli.corpus.tables.database import Database, file_literal, literal
from w2v_cli.corpus.tables.table import Column, Request, Table, blaming
from w2v_cli.errors import W2VError, excerpt

DELIMITERS = ",\t;| "
NO_DELIMITER = "\x1f"  # for a table of one column
TITLE_ROWS = 100
# DuckDB drops the rest of a file whose last quote stays open. A last row with this cell makes that an error.
_GUARD = '"\x1e"'
MAX_ROW = 1 << 24  # bytes
_QUOTED, _ESCAPED, _UNQUOTED = """quote='"', escape='"'""", r"""quote='"', escape='\'""", "quote='', escape=''"


class Header(NamedTuple):
    cells: list[str]
    delimiter: str
    start: int  # lines before it
    end: int


def find_header(head: str, request: Request) -> Header:
    """Refuses a table without one, listing the row that looks most like it."""
    lines, ranked = head.split("\n")[: TITLE_ROWS + 10], []
    for start, delimiter in itertools.product(range(min(len(lines), TITLE_ROWS)), DELIMITERS):
        rows = csv.reader((line + "\n" for line in lines[start:]), delimiter=delimiter, skipinitialspace=True)
        with contextlib.suppress(csv.Error):
            cells, end = [cell.strip() for cell in next(rows)], start + rows.line_num
            fits = len(cells) == len(next(filter(None, rows), cells))
            found = sum(column in cells for column in request.wanted)
            if any(cells) and (delimiter != " " or (fits and found > 1)):
                header = Header(cells, delimiter if len(cells) > 1 else NO_DELIMITER, start, end)
                wide = sum(map(bool, cells)) > 1
                ranked.append(((found, delimiter != " ", not found and fits and wide, -start, len(cells)), header))
    header = max(ranked, default=((), Header([], ",", 0, 0)))[1]
    if request.lacking(header.cells) and lines[header.start].startswith('{"'):
        raise W2VError(f"{request.name} has other text before its JSON on line {header.start + 1}; remove that text")
    request.check(header.cells, "; a header row must name them")
    return header


@contextlib.contextmanager
def open_delimited(database: Database, request: Request, body: str, header: Header) -> Iterator[Table]:
    """`body` is a file of the rows below the header."""
    types = ", ".join(f"c{at}: 'VARCHAR'" for at in range(len(header.cells)))
    repeated = " AND ".join(f"trim(c{at}) = {literal(cell)}" for at, cell in enumerate(header.cells) if cell)
    keep = f"coalesce(c0, '') NOT IN ('{_GUARD}', '{_GUARD[1]}')"
    if len(header.cells) > 1:  # files joined by cat repeat the header
        keep += f" AND ({repeated}) IS NOT TRUE"

    def source(quoting: str) -> str:
        return f"""(FROM read_csv({file_literal(body)}, auto_detect=false, header=false, columns={{{types}}},
            delim={literal(header.delimiter)}, {quoting}, new_line='\\n', strict_mode=true, parallel=false,
            hive_partitioning=false, max_line_size={MAX_ROW}, buffer_size={2 * MAX_ROW}) WHERE {keep})"""

    def rows(quoting: str) -> int:
        try:
            return database.row(f"SELECT count(*), count(COLUMNS(*)) FROM {source(quoting)}")[0]
        except duckdb.InvalidInputException:
            return -1

    with blaming(request.name, lambda error: _malformed(request.name, body, header, str(error))):
        quoting = _QUOTED
        if _has_quotes(body):
            with open(body, "ab") as file:
                file.write(f"{_GUARD}{header.delimiter * (len(header.cells) - 1)}\n".encode())
            counts = {quoting: rows(quoting)}
            if counts[quoting] < 0:
                counts[_ESCAPED] = rows(_ESCAPED)
            if header.delimiter == "\t" or (header.delimiter == NO_DELIMITER and max(counts.values()) < 0):
                counts[_UNQUOTED] = rows(_UNQUOTED)  # much TSV has no quoting, and a stray quote would swallow rows
            quoting = max(counts, key=counts.__getitem__)
        yield request.table(source(quoting), (Column(cell, f"c{at}", "CSV") for at, cell in enumerate(header.cells)))


def _has_quotes(path: str) -> bool:
    with open(path, "rb") as file:
        return any(b'"' in block for block in iter(lambda: file.read(1 << 20), b""))


def _malformed(name: str, body: str, header: Header, message: str) -> str:
    if not (place := re.search(r"CSV Error on Line: (\d+)", message)):
        return ""
    with open(body, encoding="utf-8", newline="\n") as file:  # DuckDB counts rows, and a row may span lines
        rows, line = csv.reader(file, delimiter=header.delimiter), int(place[1])
        with contextlib.suppress(csv.Error):
            line += sum(cell.count("\n") for row in itertools.islice(rows, line - 1) for cell in row)
        file.seek(0)
        text = next(itertools.islice(file, line - 1, None), "").rstrip("\n")
    if "unterminated quote" in message or text.count('"') % 2:
        fault = "has a quote that is not closed at the end of its cell"
    elif width := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", message):
        fault = f"has {'more' if int(width[2]) > int(width[1]) else 'fewer'} cells than the header's {width[1]}"
    else:
        fault = f"is malformed, or over {MAX_ROW >> 20} MiB long"
    return (
        f"{name}, line {header.end + line}: {excerpt(text)} {fault}; mend or remove the row. "
        "A cell that holds the delimiter must be in quotes, with its own quotes doubled"
    )
