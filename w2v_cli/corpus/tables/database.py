"""A scratch DuckDB database. It never uses the network, spills to a folder of its own, and is removed after use."""

import contextlib
import glob
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from w2v_cli.errors import W2VError
from w2v_cli.files.machine import usable_cpus

MEMORY = "1000MB"
MOST_THREADS = 4  # Each thread needs a share of that memory to sort in.


class Database(NamedTuple):
    """A connection whose queries run on a worker thread, because DuckDB swallows the exception of a signal."""

    connection: duckdb.DuckDBPyConnection
    worker: ThreadPoolExecutor
    folder: str

    def run(self, query: str) -> list[tuple[Any, ...]]:
        return self._await(lambda: self.connection.execute(query).fetchall())

    def row(self, query: str) -> tuple[Any, ...]:
        """Return the first row of a query, or an empty tuple if it has none."""
        return next(iter(self.run(f"{query} LIMIT 1")), ())

    def strings(self, query: str) -> list[str]:
        return self.array(query).tolist()

    def array(self, query: str) -> Any:
        """Return the one column of a query as a NumPy array."""
        (column,) = self._await(lambda: self.connection.execute(query).fetchnumpy()).values()
        return column

    def batches(self, query: str, size: int) -> Iterator[list[tuple[Any, ...]]]:
        """Yield the rows of a query, so many at a time. Another query would end it."""
        self._await(lambda: self.connection.execute(query))
        yield from iter(lambda: self._await(lambda: self.connection.fetchmany(size)), [])

    def _await(self, work: Callable[[], Any]) -> Any:
        future = self.worker.submit(work)
        try:
            while wait([future], 0.1).not_done:  # Once Polars is imported, a signal no longer ends an untimed wait.
                pass
            return future.result()
        finally:
            while wait([future], 0.02).not_done:  # A query that has not yet begun would miss a single interrupt.
                self.connection.interrupt()


def literal(text: str) -> str:
    """Quote text for SQL. A user's text enters a query only in this way, since columns are picked by position."""
    return "'" + text.encode(errors="replace").decode().replace("\0", " ").replace("'", "''") + "'"


def file_literal(path: str) -> str:
    """Quote a path for SQL. It is made absolute so that it is no URL, and escaped so that it is no pattern."""
    return literal(glob.escape(Path(path).resolve().as_posix()))


def cause(error: Exception) -> str:
    """Return DuckDB's message, without its class, its advice on SQL or the name of our copy of a file."""
    return re.sub(r'^[\w ]+ Error: | in file ".*?",', "", str(error).partition("\n")[0]).rstrip(". ")


@contextlib.contextmanager
def scratch(name: str, temp_dir: str | None, threads: int | None = None) -> Iterator[Database]:
    """Open a database for reading the table `name`."""
    parent = temp_dir or tempfile.gettempdir()
    try:
        with tempfile.TemporaryDirectory(prefix="w2v-", dir=os.path.abspath(parent)) as folder:
            config: dict[str, Any] = {
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "enable_external_file_cache": False,
                "temp_directory": os.path.join(folder, "spill"),
                "memory_limit": MEMORY,
                "threads": min(threads or usable_cpus(), MOST_THREADS),
            }
            with duckdb.connect(config=config) as connection, ThreadPoolExecutor(1) as worker:
                connection.execute("SET TimeZone = 'UTC'; SET Calendar = 'gregorian'; SET enable_progress_bar = false")
                yield Database(connection, worker, folder)
    except (OSError, duckdb.IOException, duckdb.OutOfMemoryException) as error:
        reason = getattr(error, "strerror", None) or cause(error)
        fix = "make room, name another folder with --temp-dir, or try --threads 1"
        raise W2VError(f"cannot work on {name} in {parent}: {reason}; {fix}") from None


@contextlib.contextmanager
def naming_errors(name: str) -> Iterator[None]:
    """Report a failed query as a fault of the table `name`, unless the machine is at fault."""
    try:
        yield
    except duckdb.Error as error:
        if isinstance(error, duckdb.OutOfMemoryException) or "Could not write" in str(error):
            raise
        if refusal := cause(error).partition("w2v: ")[2]:
            raise W2VError(f"{name}: {refusal}") from None
        raise W2VError(f"cannot read {name} ({cause(error)}); mend it, or export it again") from None
