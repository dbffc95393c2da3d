"""A scratch database that is kept from the network, spills to a folder of its own, and is removed after use."""

import contextlib
import glob
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from w2v_cli.config.settings import RunSettings
from w2v_cli.errors import W2VError
from w2v_cli.files.machine import usable_cpus

MEMORY = "1000MB"
MOST_THREADS = 4  # each needs a share of that memory to sort in


@dataclass(frozen=True)
class Database:
    connection: duckdb.DuckDBPyConnection
    worker: ThreadPoolExecutor  # runs the queries, since a thread inside DuckDB is deaf to Ctrl-C
    folder: str

    def run(self, query: str) -> list[tuple[Any, ...]]:
        return self._await(lambda: self.connection.execute(query).fetchall())

    def row(self, query: str) -> tuple[Any, ...]:
        """The first row, or an empty one."""
        return next(iter(self.run(f"{query} LIMIT 1")), ())

    def strings(self, query: str) -> list[str]:
        """Of a query with one column."""
        (column,) = self._await(lambda: self.connection.execute(query).fetchnumpy()).values()
        return column.tolist()

    def stream(self, query: str) -> Callable[[int], list[Any]]:
        """What fetches so many more cells of a query with one column."""
        self._await(lambda: self.connection.execute(query))
        return lambda count: [cell for (cell,) in self._await(lambda: self.connection.fetchmany(count))]

    def columns(self, source: str) -> list[tuple[str, str]]:
        """Their names and types."""
        return [row[:2] for row in self.run(f"DESCRIBE FROM {source}")]

    def stop(self) -> None:
        """End any query. It asks again and again, since one that has not yet begun would not hear."""
        idle = self.worker.submit(bool)
        while wait([idle], 0.02).not_done:
            self.connection.interrupt()

    def _await(self, work: Callable[[], Any]) -> Any:
        future = self.worker.submit(work)
        while wait([future], 0.1).not_done:  # once Polars is imported, a signal no longer ends an untimed wait
            pass
        return future.result()


def literal(text: str) -> str:
    """The one way that a user's text enters a query. Columns are picked by position, so their names never do."""
    return "'" + text.encode(errors="replace").decode().replace("\0", " ").replace("'", "''") + "'"


def file_literal(path: str) -> str:
    """Absolute, so that it is no URL, and escaped, so that it is no pattern."""
    return literal(glob.escape(Path(path).resolve().as_posix()))


def cause(error: duckdb.Error) -> str:
    """DuckDB's message, without its class or its advice on SQL."""
    return re.sub(r"^[\w ]+ Error: ", "", str(error).partition("\n")[0]).rstrip(". ")


@contextlib.contextmanager
def scratch(run: RunSettings, name: str) -> Iterator[Database]:
    try:
        with tempfile.TemporaryDirectory(
            prefix="w2v-", dir=os.path.abspath(run.temp_dir or tempfile.gettempdir())
        ) as folder:
            config: dict[str, Any] = {
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "enable_external_file_cache": False,
                "temp_directory": os.path.join(folder, "spill"),
                "memory_limit": MEMORY,
                "threads": min(run.threads or usable_cpus(), MOST_THREADS),
            }
            with duckdb.connect(config=config) as connection, ThreadPoolExecutor(1) as worker:
                database = Database(connection, worker, folder)
                try:
                    database.run("SET TimeZone = 'UTC'; SET Calendar = 'gregorian'; SET enable_progress_bar = false")
                    yield database
                finally:
                    database.stop()
    except duckdb.OutOfMemoryException as error:
        raise W2VError(f"out of room to read {name} ({cause(error)}); try --threads 1, or another --temp-dir") from None
    except (OSError, duckdb.IOException) as error:
        raise W2VError(
            f"cannot work on {name} in {run.temp_dir or tempfile.tempdir or 'a temporary folder'}: "
            f"{error.strerror if isinstance(error, OSError) else cause(error)}; "
            "make room or name another folder with --temp-dir"
        ) from None
