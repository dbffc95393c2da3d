"""A table of any format, described as parts of an SQL query, and the finding of the columns that a user asks for."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import duckdb

from w2v_cli.corpus.tables.database import Database, cause, literal
from w2v_cli.errors import W2VError, excerpt, excerpts
from w2v_cli.tabular.options import column_index, find_column


class Column(NamedTuple):
    """A column of a table."""

    name: str  # This is empty if the table has no header.
    sql: str  # This expression gives a cell.
    type: str  # This is DuckDB's type, or CSV for text that may stand for a number.


@dataclass(frozen=True)
class Table:
    """An open table."""

    name: str
    source: str  # This follows FROM in a query.
    columns: dict[str, Column]  # Each key is a name or a number, as the user gave it.
    decimal_commas: bool = False  # Whether even the comma of 1,200 is sure to be decimal.


@dataclass(frozen=True)
class Request:
    """The columns that are wanted of a table, each by name, by number from 1, or by a dotted path into records."""

    name: str
    wanted: Sequence[str]
    partitions: Mapping[str, str]  # These columns have one value, which the names of the file's folders give.

    def indices(self, header: Sequence[str]) -> dict[str, int]:
        """Return the index of the column that each choice lies in, for the choices that the file itself holds."""
        indices = {}
        for choice in self.wanted:
            if choice in self.partitions and choice not in header:
                continue
            outer = [name for name in header if name and choice.startswith(f"{name}.")]
            if outer and column_index(choice, header) is None:
                indices[choice] = header.index(max(outer, key=len))
            else:
                names = [*header, *(key for key in self.partitions if key not in header)]
                index = find_column(self.name, choice, names, len(header))
                if index >= len(header):
                    raise W2VError(f"{self.name} has no column {excerpt(choice)}; write it as {excerpt(names[index])}")
                indices[choice] = index
        return indices

    def table(self, database: Database, source: str, columns: Mapping[str, Column]) -> Table:
        """Return the table, given the column that `indices` found for each choice."""
        found = {key: Column(key, literal(value), "CSV") for key, value in self.partitions.items()}
        for choice, column in columns.items():
            is_nested = bool(column.name) and choice.startswith(f"{column.name}.")
            found[choice] = self._nested(database, source, column, choice) if is_nested else column
        return Table(self.name, source, found)

    def _nested(self, database: Database, source: str, outer: Column, choice: str) -> Column:
        """Follow a dotted path into records. A list of records gives the list of their fields."""
        is_text = outer.type in ("CSV", "VARCHAR")
        cell = f"TRY_CAST({outer.sql} AS JSON)" if is_text else f"to_json({outer.sql})"
        path = choice.removeprefix(f"{outer.name}.")
        while path:
            is_list = bool(database.row(f"SELECT 1 FROM (FROM {source} LIMIT 10000) WHERE starts_with({cell}, '[{{')"))
            records = f"unnest(json_extract({cell}, '$[*]'))" if is_list else cell
            keys = database.strings(
                f"SELECT DISTINCT unnest(json_keys(record)) FROM (SELECT {records} AS record FROM {source}) ORDER BY 1"
            )
            key = max((key for key in keys if f"{path}.".startswith(f"{key}.")), key=len, default=None)
            if key is None:
                known = f"the fields there are {excerpts(keys, 50)}" if keys else "there are no records there"
                raise W2VError(f"{self.name} has no column {excerpt(choice)}; {known}")
            if is_list:
                cell = f"to_json([json_extract(e, {json_pointer(key)}) FOR e IN json_extract({cell}, '$[*]')])"
            else:
                cell = f"json_extract({cell}, {json_pointer(key)})"
            path = path[len(key) + 1 :]
        return Column(choice, cell, "JSON")


def json_pointer(key: str) -> str:
    """Return the SQL for the path to one key of an object."""
    return literal("/" + key.replace("~", "~0").replace("/", "~1"))


@contextlib.contextmanager
def naming_errors(name: str, explain: Callable[[duckdb.Error], str] = lambda _: "") -> Iterator[None]:
    """Report a failed query as a fault of the table `name`, unless the machine is at fault.

    `explain` may return a better message than DuckDB's.
    """
    try:
        yield
    except duckdb.Error as error:
        if isinstance(error, duckdb.OutOfMemoryException) or "Could not write" in str(error):
            raise
        refusal = str(error).partition("\n")[0].partition("w2v: ")[2]
        if refusal:
            raise W2VError(f"{name}: {refusal}") from None
        raise W2VError(explain(error) or f"cannot read {name} ({cause(error)}); fetch or export it again") from None


def refusal(column: Column, holds: str) -> str:
    """Return SQL that stops the query with a message about what a column holds, for `naming_errors` to report."""
    return f"error({literal(f'w2v: the column {excerpt(column.name)} holds {holds}')})"
