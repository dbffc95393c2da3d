"""Opening the tables of a corpus. A file's format is recognised by its content.

DuckDB reads text from a clean copy, so that archives, encodings, line endings and pipes work as for any other corpus.
"""

import contextlib
import itertools
import logging
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from w2v_cli.config.options import Condition
from w2v_cli.config.settings import RunSettings
from w2v_cli.corpus.paths import expand, is_marker, is_parquet, name_of
from w2v_cli.corpus.source import BLOCK, TextSource
from w2v_cli.corpus.tables import frames, json_records
from w2v_cli.corpus.tables.database import Database
from w2v_cli.corpus.tables.delimited import open_delimited
from w2v_cli.corpus.tables.parquet import open_parquet
from w2v_cli.corpus.tables.table import Request, Table
from w2v_cli.errors import NothingToLearn, W2VError, excerpt
from w2v_cli.files.sources import Source, open_source
from w2v_cli.tabular.options import TableOptions

log = logging.getLogger(__name__)
# A table is queried inside this context, which explains DuckDB's errors. An empty file, such as a job leaves among its
# parts, gives None.
Opener = AbstractContextManager[Table | None]


class TableCorpus(TextSource):
    """A corpus that is made of the tables in some files, or else of a data frame."""

    def __init__(self, paths: Sequence[str], frame: Any, run: RunSettings) -> None:
        self.name = name_of(paths) or frames.NAME
        self.paths = expand(paths, tables=True)
        self.folders = list(filter(os.path.isdir, paths))
        self.frame = frame
        self.run = run
        self.conditions = list(map(Condition.parse, run.where))

    def tables(self, database: Database, columns: Sequence[str]) -> Iterator[Opener]:
        """Yield each table with these columns and those of --where. Use one before asking for the next."""
        wanted = list(dict.fromkeys([*columns, *(condition.column for condition in self.conditions)]))
        if not self.paths:
            yield frames.open_frame(database, self.frame, wanted)
        for path in self.paths:
            with open_source(path) as file:
                yield from tables_in(database, file, path, wanted, self.run)

    def report_rows(
        self, rows: int, matching: int, complete: int, empty_columns: Sequence[str], filtered: bool = True
    ) -> None:
        """Say how many of the `rows` match --where, if that `filtered` them, and how many of those were skipped."""
        if not rows:
            raise NothingToLearn(f"{self.name} is empty: it has no rows; check the export")
        if filtered:
            report_matches(self.name, self.conditions, rows, matching)
        self.skipped_rows = matching - complete
        names = " or ".join(map(excerpt, dict.fromkeys(empty_columns)))
        if not complete:
            raise W2VError(f"{self.name} is empty: every row has an empty {names}; name another column")
        if self.skipped_rows:
            log.warning(f"skipped {self.skipped_rows:,} of the {matching:,} rows of {self.name} for an empty {names}")


def report_matches(name: str, conditions: Sequence[Condition], rows: int, matching: int) -> None:
    """Say how many rows --where keeps, and refuse a table of which it keeps none."""
    if conditions and rows and not matching:
        tests = " and ".join(map(str, conditions))
        raise NothingToLearn(f"{name} is empty: none of its {rows:,} rows has {tests}; check --where")
    if conditions:
        log.info(f"--where keeps {matching:,} of the {rows:,} rows of {name}")


def tables_in(database: Database, file: Source, path: str, wanted: Sequence[str], run: RunSettings) -> Iterator[Opener]:
    """Yield the table in an open file, or one for each member of a zip archive."""
    copy = os.path.join(database.folder, "table")
    for member in _members(file):
        request = Request(member.name, wanted, _partitions([path, *member.members]))
        if is_parquet(member.head):
            yield open_parquet(database, request, seekable_path(member, path, copy))
        else:
            yield _open_text(database, request, member, copy, TableOptions.of(run))
        Path(copy).unlink(missing_ok=True)


def _members(file: Source) -> Iterator[Source]:
    if not file.parts:
        yield file
    for name, open_part in zip(file.members, file.parts, strict=False):
        if not any(map(is_marker, Path(name).parts)):
            yield from _members(Source(open_part(), file.raw))


def _partitions(paths: Sequence[str]) -> dict[str, str]:
    """Return the columns that folders named key=value stand for, as Hive and Spark write them."""
    pairs = (unquote(part).partition("=") for path in paths for part in Path(path).parent.parts if "=" in part)
    return {key: "" if value == "__HIVE_DEFAULT_PARTITION__" else value for key, _, value in pairs}


def seekable_path(file: Source, path: str, copy: str) -> str:
    """Return `path` if the file is plain and DuckDB can spell its name, and otherwise unpack it to `copy`."""
    real = Path(path).resolve().as_posix()
    if path != "-" and os.path.isfile(path) and real.isprintable() and "\\" not in real:
        with open(path, "rb") as raw:
            if raw.read(4) == file.head[:4]:
                return path
    with open(copy, "wb") as target:
        shutil.copyfileobj(file.stream, target)
    return copy


def _open_text(database: Database, request: Request, file: Source, copy: str, options: TableOptions) -> Opener:
    blocks = (block.replace("\ufeff", "") for block in file.blocks(options.encoding, options.encoding_errors, BLOCK))
    head = next(blocks, "")
    if not head.strip():
        return contextlib.nullcontext()
    text = itertools.chain([head], blocks)
    if json_records.START.match(head):
        return json_records.open_records(database, request, text, copy)
    return open_delimited(database, request, text, copy, options)
