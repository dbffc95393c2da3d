"""Parquet files as tables."""

import base64
import contextlib
import struct
from collections.abc import Iterator

from w2v_cli.corpus.tables.database import Database, file_literal
from w2v_cli.corpus.tables.table import Column, Request, Table, naming_errors

_ARROW_DURATION = 18  # This is the number of that type in Arrow's Schema.fbs.
_DURATION_UNITS = ("s", "ms", "us", "ns")


@contextlib.contextmanager
def open_parquet(database: Database, request: Request, path: str) -> Iterator[Table]:
    reader = f"read_parquet({file_literal(path)}, hive_partitioning=false)"
    with naming_errors(request.name):
        schema = database.columns(reader)
        columns = [Column(name, f"c{index}", kind) for index, (name, kind) in enumerate(schema)]
        for index, unit in _duration_units(database, path).items():
            columns[index] = columns[index]._replace(type=f"DURATION {unit}")
        source = f"{reader} AS t({', '.join(column.sql for column in columns)})"
        indices = request.indices([column.name for column in columns])
        yield request.table(database, source, {choice: columns[index] for choice, index in indices.items()})


def _duration_units(database: Database, path: str) -> dict[int, str]:
    """Return the unit of each column of durations, by its index.

    Parquet has no such type, so DuckDB sees plain integers. pandas and Polars record it in an Arrow schema among the
    file's metadata, which is a FlatBuffer after a prefix of 8 bytes.
    """
    stored = database.row(f"SELECT value FROM parquet_kv_metadata({file_literal(path)}) WHERE key = 'ARROW:schema'")
    units = {}
    with contextlib.suppress(ValueError, IndexError, struct.error):  # A schema that cannot be read is not needed.
        data = base64.b64decode(stored[0])[8:]
        schema = _follow(data, _field(data, _follow(data, 0), 2))
        fields = _follow(data, _field(data, schema, 1))
        for index in range(struct.unpack_from("<I", data, fields)[0]):
            field = _follow(data, fields + 4 + 4 * index)
            if data[_field(data, field, 2)] == _ARROW_DURATION:
                unit = _field(data, _follow(data, _field(data, field, 3)), 0)
                units[index] = _DURATION_UNITS[data[unit]] if unit else "ms"
    return units


def _follow(data: bytes, position: int) -> int:
    """Return the position that the FlatBuffer offset at `position` points to."""
    return position + struct.unpack_from("<I", data, position)[0]


def _field(data: bytes, table: int, number: int) -> int:
    """Return the position of a field of a FlatBuffer table, or 0 if it has its default value."""
    index = table - struct.unpack_from("<i", data, table)[0]
    entry = 4 + 2 * number
    offset = struct.unpack_from("<H", data, index + entry)[0] if entry < struct.unpack_from("<H", data, index)[0] else 0
    return table + offset if offset else 0
