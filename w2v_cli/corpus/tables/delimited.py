"""The rows of CSV and other delimited text, once `tabular` has settled the layout."""

import contextlib
import csv
import os
import re

import duckdb

from w2v_cli.corpus.tables.cells import Column
from w2v_cli.corpus.tables.database import Database, file_literal, literal
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.tabular.cells import SPACES, TAB, WHOLE_LINE, split_rows
from w2v_cli.tabular.layout import TableLayout

MAX_ROW = 1 << 24  # In bytes.
COMMENT = re.compile("[#%] ")
_END = "\x1e"  # DuckDB drops the rest of a file at a quote that stays open, so a last row of this cell shows the end.


def open_delimited(
    database: Database, name: str, copy: str, layout: TableLayout, has_comments: bool
) -> tuple[str, list[Column]]:
    """Return what follows FROM to read the rows in the file `copy`, and their columns.

    DuckDB reads plain CSV. It knows no comments, runs of spaces or stray quotes, so a file with those is first
    rewritten by the slower reader of small tables, which also finds the line of a ragged row.
    """
    names = [f"c{index}" for index in range(layout.width)]
    mark = "\x1f" if layout.delimiter == WHOLE_LINE else layout.delimiter
    with open(copy, "a", encoding="utf-8", newline="\n") as file:
        file.write(mark.join(_END * layout.width) + "\n")

    def reader(mark: str) -> str:
        return f"""read_csv({file_literal(copy)}, auto_detect=false, header=false, hive_partitioning=false,
            columns={dict.fromkeys(names, "VARCHAR")}, delim={literal(mark)}, quote='"', escape='"', new_line='\\n',
            strict_mode=true, parallel=false, max_line_size={MAX_ROW}, buffer_size={2 * MAX_ROW})"""

    comment = COMMENT if has_comments and layout.width > 1 else None
    is_odd = f"regexp_matches(c0, '^{COMMENT.pattern}')" if comment else "false"
    if mark in (TAB, SPACES):  # Such text often has no quoting, and a stray quote would swallow rows.
        is_odd += rf" OR regexp_matches(concat({', '.join(names)}), '[\t\n]')"
    if mark == SPACES:
        is_odd += f" OR {' || '.join(names)} IS NULL"
    is_plain = False
    with contextlib.suppress(duckdb.InvalidInputException):
        (is_plain,) = database.row(
            f"SELECT bool_or(c0 = '{_END}') AND NOT bool_or(({is_odd}) IS TRUE) FROM {reader(mark)}"
        )
    if not is_plain:
        _rewrite(name, copy, layout, comment)
    keep = f"c0 IS DISTINCT FROM '{_END}'"
    if len(layout.header) > 1:  # Files that were joined repeat the header.
        named = (
            f"trim({cell}) = {literal(heading)}" for cell, heading in zip(names, layout.header, strict=True) if heading
        )
        keep += f" AND ({' AND '.join(named)}) IS NOT TRUE"
    columns = [Column(heading, f"c{at}", "VARCHAR") for at, heading in enumerate(layout.header or [""] * layout.width)]
    return f"(FROM {reader(mark if is_plain else ',')} WHERE {keep})", columns


def _rewrite(name: str, copy: str, layout: TableLayout, comment: re.Pattern[str] | None) -> None:
    """Replace the file with plain CSV, or refuse the first row that does not fit."""
    width = layout.width
    with (
        open(copy, encoding="utf-8", newline="\n") as file,
        open(f"{copy}.csv", "w", encoding="utf-8", newline="") as out,
    ):
        writer = csv.writer(out, lineterminator="\n")
        lines = (line[:-1] for line in file if line[0] != _END)
        for row in split_rows(lines, layout.delimiter, comment, layout.start + 1):
            if layout.has_index and not any(row.cells[1:]):
                continue
            # A row whose quotes are not CSV's keeps them all, which is right only for stray quotes in unquoted text.
            quoted = [cell for cell in row.cells if cell[:1] == cell[-1:] == '"']
            is_misquoted = row.open_quote or '\\"' in "".join(quoted) or (len(quoted) > 1 and layout.delimiter != TAB)
            if is_misquoted or len(row.cells) < width or any(row.cells[width:]):
                fault = (
                    "a quote that is not closed or doubled" if is_misquoted else f"{len(row.cells)} cells, not {width}"
                )
                raise W2VError(
                    f"{name}, line {row.number}: {excerpt(layout.delimiter.join(row.cells))} has {fault}; mend it, "
                    "or name the right --delimiter. A cell that holds it must be in quotes, with its own quotes doubled"
                )
            writer.writerow(row.cells[:width])
    os.replace(f"{copy}.csv", copy)
