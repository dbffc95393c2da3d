"""Reading a graph's edges from the columns of a table."""

from typing import Any

from w2v_cli.config.settings import RunSettings
from w2v_cli.corpus.graphs.edges import EdgeBuilder
from w2v_cli.corpus.tables.conditions import matching
from w2v_cli.corpus.tables.database import scratch
from w2v_cli.corpus.tables.loading import LoadedTable, report_matches


def read_edges(name: str, given: Any, path: str, run: RunSettings, builder: EdgeBuilder) -> None:
    """Add to `builder` the edges of the open file at `path` or, with no path, those of a data frame."""
    ends = [str(run.source), str(run.target)]
    with scratch(name, run.temp_dir, run.threads) as database:
        table = LoadedTable(database, run, ends, [run.weight] if run.weight else [])
        if path:
            table.add_file(given, path)
        else:
            table.add(given)
        if not table.size:
            return
        headings = [table.columns[choice].name for choice in ends]
        builder.start_file(() if not headings[0] or headings[0].isdecimal() else headings, run.bipartite)
        nodes = ", ".join(f"coalesce({table.sql(choice)}, 'NULL')" for choice in ends)
        weight = table.value(run.weight) if run.weight else "NULL"
        query = f"SELECT {nodes}, {weight}, rowid FROM cells WHERE {matching(table, table.conditions)}"
        matches = 0
        for rows in database.batches(query, 1 << 16):
            weights = [row[2] for row in rows] if run.weight else None
            builder.add([row[:2] for row in rows], weights, table.place, [row[3] for row in rows])
            matches += len(rows)
    if matches:  # Another file may still have edges.
        report_matches(name, run.where, table.size, matches)
