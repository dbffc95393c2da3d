"""Tables of pandas, Polars and Arrow."""

import contextlib
import numbers
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from w2v_cli.corpus.tables.database import Database
from w2v_cli.corpus.tables.table import Request, Table, blaming, typed_table

NAME = "the table"


@contextlib.contextmanager
def open_frame(database: Database, frame: Any, wanted: Sequence[str]) -> Iterator[Table]:
    request = Request(NAME, list(dict.fromkeys(wanted)), {})
    narrowed = (_pandas if hasattr(frame, "iloc") else _polars if hasattr(frame, "lazy") else _arrow)(frame, request)
    with blaming(NAME):
        database.connection.register("frame", narrowed)
        kinds = [kind for _, kind in database.columns("frame")]
        yield typed_table(request, "frame", list(zip(request.wanted, kinds, strict=True)))


def _arrow(frame: Any, request: Request) -> Any:
    request.check(frame.schema.names)
    if not hasattr(frame, "select"):  # a reader or a dataset
        frame = frame.read_all() if hasattr(frame, "read_all") else frame.to_table(columns=request.wanted)
    return frame.select(request.wanted)


def _polars(frame: Any, request: Request) -> Any:
    import polars

    names = frame.collect_schema().names()
    request.check(names)
    columns = frame.lazy().select(
        polars.nth(names.index(name)).alias(f"c{at}") for at, name in enumerate(request.wanted)
    )
    # Arrow has no such integers.
    wide = (
        polars.col(name).cast(polars.String)
        for name, kind in columns.collect_schema().items()
        if str(kind).endswith("Int128")
    )
    return _Stream(columns.with_columns(wide).collect())


class _Stream:
    """Hides a frame's class, for which DuckDB would need PyArrow."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.frame.__arrow_c_stream__(requested_schema)


def _pandas(frame: Any, request: Request) -> Any:
    import pandas

    def plain(cell: Any) -> Any:
        if isinstance(cell, list | tuple | np.ndarray):
            return list(map(plain, cell))
        if isinstance(cell, set | frozenset):
            return sorted(filter(None, map(plain, cell)))
        if isinstance(cell, str | dict):
            return cell
        if isinstance(cell, bytes):
            return cell.decode(errors="replace")
        if pandas.isna(cell):
            return None
        return str(cell).removesuffix(".0") if isinstance(cell, numbers.Number) else str(cell)

    names = list(map(str, frame.columns))
    levels = {str(level): level for level in frame.index.names if level is not None and str(level) not in names}
    request.check([*names, *levels])
    columns = {}
    for at, name in enumerate(request.wanted):
        column = (
            pandas.Series(frame.index.get_level_values(levels[name]))
            if name in levels
            else frame.iloc[:, names.index(name)]
        )
        if isinstance(column.dtype, pandas.CategoricalDtype | pandas.PeriodDtype):
            column = column.astype(object)
        if column.dtype == object:  # DuckDB would guess one type from a sample, and round or refuse the rest
            column = pandas.Series(list(map(plain, column)), dtype=object)
        columns[f"c{at}"] = column.reset_index(drop=True)
    return pandas.DataFrame(columns)
