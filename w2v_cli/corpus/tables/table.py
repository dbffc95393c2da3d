"""One table, of whatever format, as parts of a query."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import duckdb

from w2v_cli.corpus.tables.database import cause, literal
from w2v_cli.errors import W2VError, excerpt


class Column(NamedTuple):
    name: str
    sql: str
    type: str  # DuckDB's; CSV for text that may stand for a number


@dataclass(frozen=True)
class Table:
    name: str
    source: str  # what follows FROM
    columns: dict[str, Column]


@dataclass(frozen=True)
class Request:
    """The columns that are wanted of a table."""

    name: str
    wanted: Sequence[str]
    partitions: Mapping[str, str]  # columns of one value, which a file need not hold

    def lacking(self, present: Sequence[str]) -> list[str]:
        return [column for column in self.wanted if column not in present and column not in self.partitions]

    def check(self, present: Sequence[str], advice: str = "") -> None:
        for column in self.lacking(present):
            names = list(dict.fromkeys([*present, *self.partitions]))
            listed = ", ".join(map(excerpt, names[:50])) + ", …" * (len(names) > 50)
            raise W2VError(f"{self.name} has no column {excerpt(column)}; its columns are {listed or 'none'}{advice}")
        for column in self.wanted:
            if present.count(column) > 1:
                raise W2VError(f"{self.name} has several columns named {excerpt(column)}; rename all but one")

    def table(self, source: str, columns: Iterable[Column]) -> Table:
        constants = (Column(key, literal(value), "CSV") for key, value in self.partitions.items())
        return Table(self.name, source, {column.name: column for column in (*constants, *columns)})


def typed_table(request: Request, source: str, schema: Sequence[tuple[str, str]]) -> Table:
    request.check([name for name, _ in schema])
    columns = [Column(name, f"c{at}", kind) for at, (name, kind) in enumerate(schema)]
    return request.table(f"{source} AS t({', '.join(column.sql for column in columns)})", columns)


@contextlib.contextmanager
def blaming(name: str, explain: Callable[[duckdb.Error], str] = lambda _: "") -> Iterator[None]:
    """Give a failed query the table's name, unless the machine is at fault. `explain` may have a better message."""
    try:
        yield
    except duckdb.Error as error:
        if isinstance(error, duckdb.OutOfMemoryException) or "Could not write" in str(error):
            raise
        if refusal := str(error).partition("\n")[0].partition("w2v: ")[2]:
            raise W2VError(f"{name}: {refusal}") from None
        raise W2VError(explain(error) or f"cannot read {name} ({cause(error)}); fetch or export it again") from None
