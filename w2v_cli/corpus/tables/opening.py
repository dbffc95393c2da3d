"""Opening one file or data frame for DuckDB. A file's format is recognised by its content.

DuckDB reads text from a clean copy, so that archives, encodings, line endings and pipes work as for any other corpus.
"""

import re
import shutil
from collections.abc import Iterable, Sequence, Set
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from w2v_cli.corpus.tables.cells import Column
from w2v_cli.corpus.tables.database import Database, file_literal, literal
from w2v_cli.files.sources import Source
from w2v_cli.tabular.options import column_index, find_column

JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[{\]])')
MAX_RECORD = 1 << 26  # In bytes.
Opened = tuple[str, list[Column]]  # What follows FROM in a query, and all the columns there.


def open_parquet(database: Database, file: Source, path: str) -> Opened:
    """Read the file in place if it is plain and DuckDB can spell its name, and otherwise from a copy."""
    real = Path(path).resolve().as_posix()
    if path == "-" or not file.is_plain or not real.isprintable() or "\\" in real:
        path = str(Path(database.folder, "table"))
        with open(path, "wb") as copy:
            shutil.copyfileobj(file.stream, copy)
    return _with_types(database, f"read_parquet({file_literal(path)}, hive_partitioning=false)")


def open_frame(database: Database, frame: Any, wanted: Sequence[str]) -> Opened:
    if hasattr(frame, "iloc"):  # DuckDB sees no index, and would give Python objects one type that a sample suggests.
        levels = [name for name in frame.index.names if isinstance(name, str) and name not in frame]
        frame = frame.assign(**{name: frame.index.get_level_values(name) for name in levels})
        names = list(map(str, frame.columns))
        used = {column_index(name, names) for choice in wanted for name in (choice, choice.partition(".")[0])}
        for index, (_, cells) in enumerate(frame.items()):
            if cells.dtype.name.startswith(("object", "period", "interval", "category")):
                frame.isetitem(index, cells.astype(object).map(_plain, na_action="ignore") if index in used else 0)
    elif hasattr(frame, "lazy"):  # DuckDB would need PyArrow to read more of a Polars frame than its stream.
        frame = SimpleNamespace(__arrow_c_stream__=frame.lazy().collect().__arrow_c_stream__)
    database.connection.register("frame", frame)
    return _with_types(database, "frame")


def _plain(cell: Any) -> Any:
    """Return a Python object as text, a record or a list of those."""
    if isinstance(cell, str | dict | bytes | None):
        return cell
    if isinstance(cell, Iterable):
        cells = [_plain(element) for element in cell if element == element]  # Only NaN differs from itself.
        return sorted(cells) if isinstance(cell, Set) else cells
    return str(cell).removesuffix(".0")


def _with_types(database: Database, source: str) -> Opened:
    described = database.run(f"DESCRIBE FROM {source}")
    columns = [Column(name, f"c{index}", kind) for index, (name, kind, *_) in enumerate(described)]
    return f"{source} AS t({', '.join(column.sql for column in columns)})", columns


def open_json(database: Database, copy: str, is_array: bool, wanted: Sequence[str]) -> Opened:
    """Open JSON Lines, or one array of objects. No types are inferred, so a string such as "007" stays as it is."""
    form = "format='array'" if is_array else "format='newline_delimited', ignore_errors=true"  # A bad line gives NULL.
    source = f"""(FROM read_json_objects({file_literal(copy)}, {form}, hive_partitioning=false,
        maximum_object_size={MAX_RECORD}) WITH ORDINALITY WHERE if(starts_with(ltrim(json), '{{'), true,
        error('w2v: row ' || ordinality || ' is not a valid JSON object; write one on each line')))"""
    keys = database.strings(f"SELECT unnest(json_keys(json)) FROM (FROM {source} LIMIT 1)")
    if not set(wanted) <= set(keys):  # The first row may leave keys out.
        keys += database.strings(f"SELECT DISTINCT unnest(json_keys(json)) FROM {source} ORDER BY 1")
    return source, [Column(key, f"json_extract(json, {_pointer([key])})", "JSON") for key in dict.fromkeys(keys)]


def choose_column(table: str, choice: str, columns: Sequence[Column]) -> Column:
    """Find a column by its name, its number from 1, or a dotted path into a column of records or of lists of them."""
    names = [column.name for column in columns]
    outer, _, path = choice.partition(".")
    if not path or outer not in names or column_index(choice, names) is not None:
        return columns[find_column(table, choice, names)]
    _, cell, kind = columns[names.index(outer)]
    cell = f"TRY_CAST({cell} AS JSON)" if kind == "VARCHAR" else f"to_json({cell})"
    pointer = _pointer(path.split("."))
    fields = f"to_json([json_extract(record, {pointer}) FOR record IN json_extract({cell}, '$[*]')])"
    return Column(choice, f"if(starts_with({cell}, '['), {fields}, json_extract({cell}, {pointer}))", "JSON")


def _pointer(keys: Sequence[str]) -> str:
    return literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys))
