"""Writing Parquet files, and reading vectors from them. Importing this module needs DuckDB."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from typing import BinaryIO

import numpy as np

from w2v_cli.corpus.tables.cells import Column, cell_text, element_type
from w2v_cli.corpus.tables.database import Database, file_literal, literal, naming_errors, scratch
from w2v_cli.corpus.tables.opening import open_parquet
from w2v_cli.errors import W2VError, excerpts
from w2v_cli.files.sources import Source

_FLOATS = ("FLOAT", "DOUBLE")
_PANDAS_INDEX = "__index_level_0__"


def write_parquet(
    stream: BinaryIO, name: str, types: Mapping[str, str], json_lines: Iterable[bytes], temp_dir: str | None = None
) -> None:
    """Write rows that come as JSON Lines. `types` gives each column's type in DuckDB."""
    with scratch(name, temp_dir) as database:
        rows = os.path.join(database.folder, "rows")
        table = os.path.join(database.folder, "table")
        with open(rows, "wb") as file:
            file.writelines(json_lines)
        columns = ", ".join(f"{column}: '{kind}'" for column, kind in types.items())
        database.run(
            f"""COPY (FROM read_json({file_literal(rows)}, format='newline_delimited', hive_partitioning=false,
            columns={{{columns}}})) TO {literal(table)} (FORMAT parquet, ROW_GROUP_SIZE 16384)"""
        )
        with open(table, "rb") as finished:
            shutil.copyfileobj(finished, stream)


@contextlib.contextmanager
def _opened(source: Source, temp_dir: str | None = None) -> Iterator[tuple[Database, str, list[Column]]]:
    """Give a database, the SQL that reads the file in it, and the file's columns."""
    with scratch(source.name, temp_dir) as database, naming_errors(source.name):
        yield database, *open_parquet(database, source, source.name)


def column_names(source: Source) -> list[str]:
    """Return the columns of an existing output. Its folder is the only one that is known to be writable."""
    with _opened(source, os.path.dirname(os.path.realpath(source.name))) as (_, _, columns):
        return [column.name for column in columns]


def read_vectors(source: Source, limit: int | None) -> tuple[list[str], np.ndarray]:
    """Read a table with one column of words, and either one column of lists or a column of floats for each value."""
    with _opened(source) as (database, reader, columns):
        rows = f"(FROM {reader} LIMIT {limit or 2**62})"
        lists = [column.sql for column in columns if element_type(column.type) in _FLOATS]
        floats = [column.sql for column in columns if column.type in _FLOATS and not lists]
        names = [column for column in columns if column.sql not in lists + floats]
        names = [column for column in names if column.name != _PANDAS_INDEX] or names
        if len(names) != 1 or len(lists) > 1 or not lists + floats:
            raise W2VError(
                f"{source.name} is a Parquet table with the columns {excerpts([column.name for column in columns])}, "
                "not a vector file; keep one column of words, and one of lists of floats"
            )
        vector = lists[0] if lists else f"[{', '.join(floats)}]"
        word = cell_text(names[0])
        words = database.strings(f"SELECT replace(coalesce({word}, ''), chr(10), ' ') FROM {rows}")
        shortest, longest = database.row(f"SELECT min(coalesce(len({vector}), 0)), max(len({vector})) FROM {rows}")
        if words and (shortest != longest or not longest):
            raise W2VError(f"{source.name} has vectors of {shortest} and of {longest} values; give them one length")
        values = database.array(
            f"SELECT coalesce(TRY_CAST(x AS FLOAT), 'nan') FROM (SELECT unnest({vector}) AS x FROM {rows})"
        )
    return words, np.asarray(values, np.float32).reshape(len(words), longest or 1)
