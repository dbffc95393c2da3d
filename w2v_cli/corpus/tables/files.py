"""Opening a table's file. Its format is recognised by content.

Text is copied first, so that archives, encodings, line endings and pipes are handled as for any corpus.
"""

import contextlib
import itertools
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from urllib.parse import unquote

from w2v_cli.config.settings import RunSettings
from w2v_cli.corpus.paths import is_marker, is_parquet
from w2v_cli.corpus.source import BLOCK
from w2v_cli.corpus.tables import records
from w2v_cli.corpus.tables.database import Database, file_literal
from w2v_cli.corpus.tables.delimited import find_header, open_delimited
from w2v_cli.corpus.tables.table import Request, Table, blaming, typed_table
from w2v_cli.files.sources import Source, open_source

Opener = AbstractContextManager[Table | None]  # None for an empty file, such as a job leaves among its parts


def tables_in(database: Database, path: str, wanted: Sequence[str], run: RunSettings) -> Iterator[Opener]:
    """One, or one for each member of a zip archive. Each must be used before the next is asked for."""
    with open_source(path) as whole:
        yield from tables_of(database, whole, path, wanted, run)


def tables_of(
    database: Database, whole: Source, path: str, wanted: Sequence[str], run: RunSettings
) -> Iterator[Opener]:
    copy = os.path.join(database.folder, "table")
    for source in _members(whole):
        request = Request(source.name, wanted, _partitions([path, *source.members]))
        if is_parquet(source.head):
            yield _open_parquet(database, request, _seekable(source, path, copy))
        else:
            yield _open_text(database, request, source.blocks(run.encoding, run.encoding_errors, BLOCK), copy)
        Path(copy).unlink(missing_ok=True)


def _members(source: Source) -> Iterator[Source]:
    if not source.parts:
        yield source
    for name, part in zip(source.members, source.parts, strict=False):
        if not any(map(is_marker, Path(name).parts)):
            yield from _members(Source(part(), source.raw))


def _partitions(paths: Sequence[str]) -> dict[str, str]:
    """The columns that folders named key=value stand for."""
    pairs = (unquote(part).partition("=") for path in paths for part in Path(path).parent.parts if "=" in part)
    return {key: "" if value == "__HIVE_DEFAULT_PARTITION__" else value for key, _, value in pairs}


def _seekable(source: Source, path: str, copy: str) -> str:
    """The file itself, if it is plain and DuckDB can spell its name."""
    real = Path(path).resolve().as_posix()
    if path != "-" and os.path.isfile(path) and real.isprintable() and "\\" not in real:
        with open(path, "rb") as file:
            if file.read(4) == source.head[:4]:
                return path
    with open(copy, "wb") as target:
        shutil.copyfileobj(source.stream, target)
    return copy


@contextlib.contextmanager
def _open_parquet(database: Database, request: Request, path: str) -> Iterator[Table]:
    source = f"read_parquet({file_literal(path)}, hive_partitioning=false)"
    with blaming(request.name):
        yield typed_table(request, source, database.columns(source))


def _open_text(database: Database, request: Request, blocks: Iterable[str], copy: str) -> Opener:
    blocks = _tidied(blocks)
    if not (head := next(blocks, "")):
        return contextlib.nullcontext()
    if records.START.match(head):
        _write(copy, head, blocks)
        return records.open_records(database, request, copy, head)
    header = find_header(head, request)
    _write(copy, "".join(head.split("\n", header.end)[header.end :]), blocks)
    return open_delimited(database, request, copy, header)


def _tidied(blocks: Iterable[str]) -> Iterator[str]:
    """Without byte order marks, and with blank lines empty."""
    rest = ""
    for block in blocks:
        text = re.sub(r"\n +(?=\n)", "\n", rest + block.replace("\ufeff", ""))
        whole = text.rstrip(" \n")
        rest = text[len(whole) :]
        if whole:
            yield whole


def _write(path: str, head: str, blocks: Iterable[str]) -> None:
    with open(path, "w", encoding="utf-8", errors="replace", newline="\n") as file:
        file.writelines(itertools.chain([head], blocks, ["\n"]))
