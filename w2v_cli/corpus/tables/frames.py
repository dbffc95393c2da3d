"""Data frames of pandas, Polars and Arrow as tables. Only the wanted columns are handed to DuckDB."""

import contextlib
import numbers
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from w2v_cli.corpus.tables.database import Database
from w2v_cli.corpus.tables.table import Column, Request, Table, naming_errors

NAME = "the table"


@contextlib.contextmanager
def open_frame(database: Database, frame: Any, wanted: Sequence[str]) -> Iterator[Table]:
    request = Request(NAME, wanted, {})
    if hasattr(frame, "iloc"):
        names = _pandas_names(frame)
        select = _pandas_columns
    elif hasattr(frame, "lazy"):
        names = frame.collect_schema().names()
        select = _polars_columns
    else:
        names = frame.schema.names
        select = _arrow_columns
    indices = request.indices(names)
    used = sorted(set(indices.values()))
    with naming_errors(NAME):
        database.connection.register("frame", select(frame, used))
        types = {index: kind for index, (_, kind) in zip(used, database.columns("frame"), strict=True)}
        source = f"frame AS t({', '.join(f'c{index}' for index in used)})"
        columns = {choice: Column(names[index], f"c{index}", types[index]) for choice, index in indices.items()}
        yield request.table(database, source, columns)


def _arrow_columns(frame: Any, indices: list[int]) -> Any:
    if hasattr(frame, "read_all"):  # This is a stream of batches.
        frame = frame.read_all()
    if not hasattr(frame, "select"):  # This is a dataset.
        return frame.to_table(columns=[frame.schema.names[index] for index in indices])
    return frame.select(indices)


def _polars_columns(frame: Any, indices: list[int]) -> Any:
    import polars

    chosen = frame.lazy().select(polars.nth(index).alias(f"c{index}") for index in indices)
    too_wide_for_arrow = [name for name, kind in chosen.collect_schema().items() if str(kind).endswith("Int128")]
    return _ArrowStream(chosen.with_columns(polars.col(too_wide_for_arrow).cast(polars.String)).collect())


class _ArrowStream:
    """A Polars frame that shows only Arrow's stream interface. DuckDB would need PyArrow to read the frame itself."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.frame.__arrow_c_stream__(requested_schema)


def _pandas_levels(frame: Any) -> list[Any]:
    """Return the named levels of the index, which count as columns after the others."""
    names = list(map(str, frame.columns))
    return [level for level in frame.index.names if level is not None and str(level) not in names]


def _pandas_names(frame: Any) -> list[str]:
    return list(map(str, [*frame.columns, *_pandas_levels(frame)]))


def _pandas_columns(frame: Any, indices: list[int]) -> Any:
    import pandas

    width = len(frame.columns)
    columns = {}
    for index in indices:
        if index < width:
            column = frame.iloc[:, index]
        else:
            column = pandas.Series(frame.index.get_level_values(_pandas_levels(frame)[index - width]))
        if isinstance(column.dtype, pandas.CategoricalDtype | pandas.PeriodDtype):
            column = column.astype(object)
        if column.dtype == object:  # DuckDB would guess one type from a sample, and round or refuse the rest.
            column = pandas.Series([_as_text(cell, pandas.isna) for cell in column], dtype=object)
        columns[f"c{index}"] = column.reset_index(drop=True)
    return pandas.DataFrame(columns)


def _as_text(cell: Any, is_missing: Any) -> Any:
    """Return a cell as text, a list of texts or None. Records stay as they are."""
    if isinstance(cell, list | tuple | np.ndarray):
        return [_as_text(element, is_missing) for element in cell]
    if isinstance(cell, set | frozenset):
        return sorted(filter(None, (_as_text(element, is_missing) for element in cell)))
    if isinstance(cell, str | dict):
        return cell
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if is_missing(cell):
        return None
    return str(cell).removesuffix(".0") if isinstance(cell, numbers.Number) else str(cell)
