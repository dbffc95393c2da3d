"""Reading a graph's edges from the columns of a table."""

from collections.abc import Sequence
from typing import Any

from w2v_cli.config.options import Condition
from w2v_cli.config.settings import RunSettings
from w2v_cli.corpus.graphs.edges import EdgeBuilder, Place
from w2v_cli.corpus.tables.cells import as_id, as_number_or_time_text
from w2v_cli.corpus.tables.conditions import matching
from w2v_cli.corpus.tables.database import Database, scratch
from w2v_cli.corpus.tables.frames import open_frame
from w2v_cli.corpus.tables.opening import report_matches, tables_in
from w2v_cli.corpus.tables.table import Table
from w2v_cli.files.sources import Source

_ROWS_AT_ONCE = 1 << 16


def read_edges(name: str, given: Source | Any, path: str, run: RunSettings, builder: EdgeBuilder) -> None:
    """Add the edges of an open file, or of a data frame, to `builder`."""
    conditions = list(map(Condition.parse, run.where))
    choices = [choice for choice in (run.source, run.target, run.weight) if choice is not None]
    wanted = list(dict.fromkeys([*choices, *(condition.column for condition in conditions)]))
    with scratch(run, name) as database:
        if isinstance(given, Source):
            openers = tables_in(database, given, path, wanted, run)
        else:
            openers = iter([open_frame(database, given, wanted)])
        for opener in openers:
            with opener as table:
                if table:
                    _read_table(database, table, choices, conditions, run, builder)


def _read_table(
    database: Database,
    table: Table,
    choices: Sequence[str],
    conditions: Sequence[Condition],
    run: RunSettings,
    builder: EdgeBuilder,
) -> None:
    source, target, *weight = (table.columns[choice] for choice in choices)
    is_numbered = source.name == choices[0] and source.name.isdecimal()
    builder.start_file(() if is_numbered else (source.name, target.name), run.bipartite)
    cells = [f"coalesce({as_id(database, table, column)}, 'NULL')" for column in (source, target)]
    cells.append(as_number_or_time_text(database, table, weight[0]) if weight else "NULL")
    test = matching(database, table, conditions, run.time_format, choices[:2])
    fetch = database.stream(f"SELECT {', '.join(cells)}, {test} FROM {table.source}")
    done = 0
    matches = 0
    while rows := fetch(_ROWS_AT_ONCE):
        kept = [index for index, row in enumerate(rows) if row[3]]
        weights = [rows[index][2] for index in kept] if weight else None
        builder.add([rows[index][:2] for index in kept], weights, _places(table, done, kept))
        done += len(rows)
        matches += len(kept)
    if matches:
        report_matches(table.name, conditions, done, matches)


def _places(table: Table, done: int, kept: Sequence[int]) -> Place:
    return lambda index: f"{table.name}, row {done + kept[index] + 1}"
