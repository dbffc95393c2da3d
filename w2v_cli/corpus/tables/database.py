"""A scratch DuckDB database. It never uses the network, spills to a folder of its own, and is removed after use."""

import contextlib
import glob
import os
import re
import shutil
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
from w2v_cli.files.targets import mark_in_use, remove_if_abandoned

MEMORY = "1000MB"
MOST_THREADS = 4  # Each thread needs a share of that memory to sort in.
_FOLDER_PREFIX = "w2v-"
_LOCK_NAME = "w2v-table.lock"


@dataclass(frozen=True)
class Database:
    """A connection whose queries run on a worker thread, because a thread inside DuckDB does not receive Ctrl-C."""

    connection: duckdb.DuckDBPyConnection
    worker: ThreadPoolExecutor
    folder: str

    def run(self, query: str) -> list[tuple[Any, ...]]:
        """Return all the rows of a query."""
        return self._await(lambda: self.connection.execute(query).fetchall())

    def row(self, query: str) -> tuple[Any, ...]:
        """Return the first row of a query, or an empty tuple if it has none."""
        return next(iter(self.run(f"{query} LIMIT 1")), ())

    def strings(self, query: str) -> list[str]:
        """Return the cells of a query that has one column of text."""
        return self.array(query).tolist()

    def array(self, query: str) -> Any:
        """Return the one column of a query as a NumPy array."""
        (column,) = self._await(lambda: self.connection.execute(query).fetchnumpy()).values()
        return column

    def stream(self, query: str) -> Callable[[int], list[tuple[Any, ...]]]:
        """Start a query, and return a function that fetches so many more of its rows."""
        self._await(lambda: self.connection.execute(query))
        return lambda count: self._await(lambda: self.connection.fetchmany(count))

    def columns(self, source: str) -> list[tuple[str, str]]:
        """Return the name and the type of each column of a table."""
        return [row[:2] for row in self.run(f"DESCRIBE FROM {source}")]

    def stop(self) -> None:
        """End any query. The interrupt is repeated, since a query that has not yet begun would miss it."""
        idle = self.worker.submit(bool)
        while wait([idle], 0.02).not_done:
            self.connection.interrupt()

    def _await(self, work: Callable[[], Any]) -> Any:
        future = self.worker.submit(work)
        while wait([future], 0.1).not_done:  # Once Polars is imported, a signal no longer ends an untimed wait.
            pass
        return future.result()


def literal(text: str) -> str:
    """Quote text for SQL. A user's text enters a query only in this way, since columns are picked by position."""
    return "'" + text.encode(errors="replace").decode().replace("\0", " ").replace("'", "''") + "'"


def file_literal(path: str) -> str:
    """Quote a path for SQL. It is made absolute so that it is no URL, and escaped so that it is no pattern."""
    return literal(glob.escape(Path(path).resolve().as_posix()))


def cause(error: duckdb.Error) -> str:
    """Return DuckDB's message, without its class or its advice on SQL."""
    return re.sub(r"^[\w ]+ Error: ", "", str(error).partition("\n")[0]).rstrip(". ")


@contextlib.contextmanager
def scratch(run: RunSettings, name: str) -> Iterator[Database]:
    """Open a database for reading the table `name`."""
    try:
        with _scratch_folder(run.temp_dir or tempfile.gettempdir()) as folder:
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


@contextlib.contextmanager
def _scratch_folder(parent: str) -> Iterator[str]:
    """Make a temporary folder, after removing those that were left behind by runs that were killed."""
    for lock in Path(parent).glob(f"{_FOLDER_PREFIX}*/{_LOCK_NAME}"):
        with contextlib.suppress(OSError):
            # A lock file is empty until its owner holds the lock.
            if not lock.parent.is_symlink() and lock.stat().st_size and remove_if_abandoned(lock):
                shutil.rmtree(lock.parent)
    with (
        tempfile.TemporaryDirectory(prefix=_FOLDER_PREFIX, dir=os.path.abspath(parent)) as folder,
        open(os.path.join(folder, _LOCK_NAME), "wb", buffering=0) as own_lock,
    ):
        mark_in_use(own_lock)
        own_lock.write(b"in use\n")
        yield folder
