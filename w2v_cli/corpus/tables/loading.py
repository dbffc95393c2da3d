"""Loading the wanted columns of any table into DuckDB as text, so that all that follows is the same for each format."""

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from w2v_cli.config.options import Condition
from w2v_cli.config.settings import RunSettings
from w2v_cli.corpus.paths import expand, is_marker, is_parquet, name_of
from w2v_cli.corpus.source import BLOCK, TextCorpus
from w2v_cli.corpus.tables import opening
from w2v_cli.corpus.tables.cells import Column, text_or_list, tidy_text, unless_missing
from w2v_cli.corpus.tables.database import Database, literal, naming_errors
from w2v_cli.corpus.tables.delimited import COMMENT, open_delimited
from w2v_cli.errors import NothingToLearn, W2VError, excerpt
from w2v_cli.files.sources import Source, open_source
from w2v_cli.tabular.cells import MAYBE_MISSING
from w2v_cli.tabular.layout import settle_layout
from w2v_cli.tabular.options import TableOptions

log = logging.getLogger(__name__)
FRAME = "the table"  # What messages call a data frame.


class LoadedTable:
    """The DuckDB table `cells`, which has a column of text for each wanted column, and the index of each row's `file`.

    A column is known by the user's choice, which is a name or a number. `ids` are the columns of items, groups or
    nodes, and `values` those of times or weights. The columns of --column and --where are added to them.
    """

    def __init__(self, database: Database, run: RunSettings, ids: Sequence[str], values: Sequence[str] = ()) -> None:
        self.database = database
        self.size = 0
        self.ids = ids
        self.conditions = list(map(Condition.parse, run.where))
        self.time_format = run.time_format
        self.columns: dict[str, Column] = {}  # As the last file has them.
        self.delimiter = ""  # Empty unless some file is delimited text.
        self.were_floats: set[str] = set()  # The columns of `cells` whose ids have lost a final `.0`.
        self._texts = run.column
        self._options = TableOptions.of(run)
        self._wanted = list(dict.fromkeys([*ids, *run.column, *values, *(each.column for each in self.conditions)]))
        self._files: list[tuple[str, int]] = []  # The name and the first `rowid` of each.
        columns = ", ".join(f"c{index} VARCHAR" for index in range(len(self._wanted)))
        database.run(f"CREATE OR REPLACE TABLE cells (file INTEGER, {columns})")

    def sql(self, choice: str) -> str:
        """Return the name in `cells` of a column. A column that was chosen in two ways has one name."""
        return f"c{list(self.columns.values()).index(self.columns[choice])}"

    def value(self, choice: str) -> str:
        """Return SQL for the text of a number or a time, with a point for a decimal comma, or NULL if it is missing."""
        cell = self.sql(choice)
        decimals = r"\d+" if self.delimiter == ";" else r"\d\d?|\d{4,}"  # Elsewhere, 1,200 could be over a thousand.
        with_point = rf"regexp_replace({cell}, '^([-+]?\d+),({decimals})$', '\1.\2')"
        return f"if(contains({cell}, ','), {with_point}, {unless_missing(cell, MAYBE_MISSING)})"

    def place(self, row: int) -> str:
        """Say where the row with this `rowid` came from."""
        name, start = next(file for file in reversed(self._files) if file[1] <= row)
        return f"{name}, row {row - start + 1}"

    def add(self, given: str | Any) -> None:
        """Append the rows at a path, or those of a data frame."""
        if isinstance(given, str):
            with open_source(given) as file:
                self.add_file(file, given)
        else:
            with naming_errors(FRAME):
                self._insert(FRAME, opening.open_frame(self.database, given, self._wanted), {})

    def add_file(self, file: Source, path: str) -> None:
        """Append the rows of an open file, or of each member of a zip archive."""
        for member in file.files():
            if not any(is_marker(part) for name in member.members for part in Path(name).parts):
                with naming_errors(member.name):
                    self._add_member(member, path, _partitions([path, *member.members]))

    def _add_member(self, file: Source, path: str, partitions: dict[str, str]) -> None:
        database, options = self.database, self._options
        copy = os.path.join(database.folder, "table")
        if is_parquet(file.head):
            self._insert(file.name, opening.open_parquet(database, file, path), partitions)
            return
        blocks = (text.replace("\ufeff", "") for text in file.blocks(options.encoding, options.encoding_errors, BLOCK))
        head = next(blocks, "")
        wanted = [choice for choice in self._wanted if choice not in partitions]
        if opening.JSON_START.match(head):
            _write(copy, head, blocks)
            self._insert(file.name, opening.open_json(database, copy, head.lstrip()[0] == "[", wanted), partitions)
            return
        lines = head.split("\n")
        whole_lines = lines[:-1] if len(head) > BLOCK // 2 else lines  # A full block may end inside a line.
        layout = settle_layout(file.name, whole_lines or lines, options, wanted, comment=COMMENT)
        if layout.width:  # A job may leave empty files among its parts.
            _write(copy, "\n".join(lines[layout.start :]), blocks)
            self.delimiter = layout.delimiter
            has_comments = not self._texts  # A row of text may well start with # or %.
            self._insert(file.name, open_delimited(database, file.name, copy, layout, has_comments), partitions)

    def _insert(self, name: str, opened: opening.Opened, partitions: dict[str, str]) -> None:
        source, columns = opened
        own = [column.name for column in columns]
        columns += [Column(key, literal(value), "VARCHAR") for key, value in partitions.items() if key not in own]
        self.columns = {choice: opening.choose_column(name, choice, columns) for choice in self._wanted}
        cells = (
            text_or_list(column) if choice in self._texts else tidy_text(column, choice in self.ids)
            for choice, column in self.columns.items()
        )
        self._files.append((name, self.size))
        ((rows,),) = self.database.run(f"INSERT INTO cells SELECT {len(self._files)}, {', '.join(cells)} FROM {source}")
        self.size += rows


def _write(copy: str, text: str, more: Iterable[str]) -> None:
    """Write text that ends in one newline."""
    with open(copy, "w", encoding="utf-8", errors="replace", newline="\n") as file:
        for following in more:
            file.write(text)
            text = following
        file.write(text if text.endswith("\n") or not text else f"{text}\n")


def _partitions(paths: Sequence[str]) -> dict[str, str]:
    """Return the columns that folders named key=value stand for, as Hive and Spark write them."""
    pairs = (unquote(part).partition("=") for path in paths for part in Path(path).parent.parts if "=" in part)
    return {key: "" if value == "__HIVE_DEFAULT_PARTITION__" else value for key, _, value in pairs}


class TableCorpus(TextCorpus):
    """A corpus that is made of the tables in some files, or else of a data frame."""

    def __init__(self, paths: Sequence[str], frame: Any, run: RunSettings) -> None:
        self.name = name_of(paths) or FRAME
        self.paths = expand(paths, tables=True)
        self.folders = list(filter(os.path.isdir, paths))
        self.parts = self.paths or [frame]
        self.run = run

    def report_skipped(self, rows: int, complete: int, empty_columns: Sequence[str]) -> None:
        self.skipped_rows = rows - complete
        names = " or ".join(map(excerpt, dict.fromkeys(empty_columns)))
        if not complete:
            raise W2VError(f"{self.name} is empty: every row has an empty {names}; name another column")
        if self.skipped_rows:
            log.warning(f"skipped {self.skipped_rows:,} of the {rows:,} rows of {self.name} for an empty {names}")


def report_matches(name: str, where: Sequence[str], rows: int, matching: int) -> None:
    """Say how many rows --where keeps, and refuse a table that is left with none."""
    if not rows:
        raise NothingToLearn(f"{name} is empty: it has no rows; check the export")
    if not matching:
        raise NothingToLearn(f"{name} is empty: none of its {rows:,} rows has {' and '.join(where)}; check --where")
    if where:
        log.info(f"--where keeps {matching:,} of the {rows:,} rows of {name}")
