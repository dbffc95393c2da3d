"""The edges in named columns of a table."""

from typing import Any

from w2v_cli.config.settings import RunSettings
from w2v_cli.corpus.graphs.edges import Edges
from w2v_cli.corpus.tables import frames
from w2v_cli.corpus.tables.cells import as_id, as_text
from w2v_cli.corpus.tables.database import scratch
from w2v_cli.corpus.tables.files import tables_of
from w2v_cli.files.sources import Source

_AT_ONCE = 1 << 16


def read_edges(name: str, source: Source | Any, path: str, run: RunSettings, edges: Edges) -> None:
    """From an open file, or a table in memory."""
    wanted = [column for column in (run.source, run.target, run.weight) if column is not None]
    with scratch(run, name) as database:
        if isinstance(source, Source):
            openers = tables_of(database, source, path, wanted, run)
        else:
            openers = iter([frames.open_frame(database, source, wanted)])
        for opened in openers:
            with opened as table:
                if not table:
                    continue
                columns = [table.columns[column] for column in wanted]
                cells = [f"coalesce({as_id(database, table, column)}, '')" for column in columns[:2]]
                cells += [
                    f"{c.sql}::VARCHAR" if c.type in ("FLOAT", "DOUBLE") else as_text(table, c) for c in columns[2:]
                ]
                fetch, done = database.stream(f"SELECT [{', '.join(cells)}] FROM {table.source}"), 0
                while rows := fetch(_AT_ONCE):
                    weights = [row.pop() for row in rows] if columns[2:] else None
                    edges.add(rows, weights, lambda row: f"{table.name}, row {done + row + 1}")  # noqa: B023
                    done += len(rows)
