"""A corpus with one line for each group of a table's events, such as a user's purchases in the order of time.

Groups come in the order of their first rows, and ties in --order keep the order of the rows.
"""

import itertools
from collections.abc import Iterator
from decimal import Decimal

from w2v_cli.config.options import Condition, quantity
from w2v_cli.corpus.ids import DOUBTFUL_ID, SCIENTIFIC, refuse_rounded_ids
from w2v_cli.corpus.source import EARLIER, Blocks, History
from w2v_cli.corpus.tables import times
from w2v_cli.corpus.tables.cells import unless_missing
from w2v_cli.corpus.tables.conditions import matching
from w2v_cli.corpus.tables.database import Database, literal, scratch
from w2v_cli.corpus.tables.loading import LoadedTable, TableCorpus, report_matches
from w2v_cli.errors import NothingToLearn, W2VError, excerpt
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.tabular.cells import MAYBE_MISSING

STEP = 1 << 17  # Events are fetched this many at a time.


class EventCorpus(TableCorpus):
    """The events that --item, --group and --order describe."""

    itemised = True

    def blocks(self, tokenizer: Tokenizer) -> Blocks:
        with scratch(self.name, self.run.temp_dir, self.run.threads) as database:
            table = self._load(database)
            columns = ["moment" if self.run.gap else "NULL"]
            if self.context:
                columns.append(f"{self._from(table, self.context[0])} AS is_new")
            order_kind = self._sort(table, table.conditions, ", ".join(columns))
            if self.context:
                self._mark_earlier(database, *self.context)
            starts_line = "line <> lag(line) OVER ()"
            if self.run.gap:
                gap = Decimal(f"{quantity('duration', self.run.gap):.9f}")
                if order_kind == times.NUMBERS:
                    gap *= times.units_in_a_second(database, "moment", "sorted", str(self.run.order), "--gap")
                starts_line += f" OR moment - lag(moment) OVER () > {gap:f}"
            for start in range(0, self.size, STEP):
                # The event before the first is fetched too, so that the first can be compared with it.
                pieces = database.strings(
                    f"""SELECT if({starts_line}, chr(10), chr(0)) || item FROM sorted
                    WHERE rowid >= {start - 1} AND rowid < {start + STEP}"""
                )
                self.position = min(start + STEP, self.size)
                yield "".join(pieces[1:]) if start else "".join(pieces)[1:]
        yield "\n"

    def histories(self, split_at: str | None = None) -> Iterator[History]:
        """Yield each group's events. With `split_at`, those from that time or number on are its future.

        A row that --where drops still counts as something that the group has had, unless it is dropped for its --order.
        """
        order = self.run.order
        with scratch(self.name, self.run.temp_dir, self.run.threads) as database:
            table = self._load(database)
            period = [each for each in table.conditions if order and table.sql(each.column) == table.sql(order)]
            is_later = self._from(table, split_at) if order and split_at else "false"
            self._sort(table, period, f"label, {matching(table, table.conditions)}, {is_later}")
            rows = itertools.chain.from_iterable(database.batches("SELECT * EXCLUDE (line) FROM sorted", STEP))
            self.position = 0
            for group, events in itertools.groupby(rows, key=lambda row: row[1]):
                history = History(group.replace("\t", ","), [], [], [])
                for item, _, matches, later in events:
                    self.position += 1
                    if not later:
                        history.had.append(item)
                    if matches:
                        (history.future if later else history.past).append(item)
                yield history

    def _from(self, table: LoadedTable, time: str) -> str:
        return matching(table, [Condition(str(self.run.order), ">=", time)])

    def _mark_earlier(self, database: Database, time: str, reach: int) -> None:
        """Mark the events before `time`, and keep only those that are within `reach` of a new event of their group."""
        database.run(
            f"""CREATE OR REPLACE TABLE sorted AS
            SELECT * REPLACE (if(is_new, '', {literal(EARLIER)}) || item AS item) FROM sorted
            QUALIFY bool_or(is_new) OVER (PARTITION BY line ORDER BY rowid DESC ROWS {reach} PRECEDING)
            ORDER BY rowid"""
        )
        (self.size,) = database.row("SELECT count(*) FROM sorted")
        if not self.size:
            raise NothingToLearn(f"{self.name} has no event from {time} on; check --from")

    def _load(self, database: Database) -> LoadedTable:
        run = self.run
        table = LoadedTable(database, run, [str(run.item), *run.group], [run.order] if run.order else [])
        for part in self.parts:
            table.add(part)
        if not table.size:
            report_matches(self.name, run.where, 0, 0)
        if table.sql(table.ids[0]) in map(table.sql, run.group):
            raise W2VError("--item and --group name the same column; group by another, such as a basket or a user")
        # pandas writes integers as 7.0 if their column has a gap. Among other ids in a file, 7.0 is a name of its own.
        for cell in map(table.sql, table.ids if table.delimiter else ()):
            is_float = rf"(suffix({cell}, '.0') AND regexp_full_match({cell}, '-?(0|[1-9]\d*)\.0'))"
            files = f"SELECT file FROM cells WHERE {is_float}"
            if database.row(files) and not database.row(f"FROM cells WHERE file IN ({files}) AND NOT {is_float}"):
                database.run(f"UPDATE cells SET {cell} = {cell}[:-3] WHERE {is_float}")
                table.were_floats.add(cell)
        return table

    def _sort(self, table: LoadedTable, conditions: list[Condition], columns: str) -> str:
        """Make the table `sorted` of `line`, `item` and further `columns`. Return what kind of value --order holds."""
        database, run = table.database, self.run
        # To lose one real group named None costs little, and to join all the rows that have no group costs much.
        needed = {choice: unless_missing(table.sql(choice), MAYBE_MISSING) for choice in run.group}
        needed = {table.ids[0]: "c0", **needed, **({run.order: table.value(run.order)} if run.order else {})}
        matches = matching(table, conditions)
        is_complete = " AND ".join(f"{cell} IS NOT NULL" for cell in needed.values())
        matched, self.size, *filled = database.row(
            f"""SELECT count(*), count(*) FILTER ({is_complete}),
            {", ".join(f"count({cell})" for cell in needed.values())} FROM cells WHERE {matches}"""
        )
        report_matches(self.name, list(map(str, conditions)), table.size, matched)
        self.report_skipped(matched, self.size, [name for name, n in zip(needed, filled, strict=True) if n < matched])
        if self.size < table.size:
            database.run(f"DELETE FROM cells WHERE NOT ({matches} AND {is_complete})")
        pattern = literal(DOUBTFUL_ID if table.delimiter else SCIENTIFIC)  # A stored integer has all its digits.
        for choice in table.ids:
            doubtful = f"SELECT DISTINCT {table.sql(choice)} AS id FROM cells WHERE regexp_full_match(id, {pattern})"
            ids = database.strings(f"{doubtful} ORDER BY 1 LIMIT 1000")
            refuse_rounded_ids(f"the column {excerpt(choice)} of {self.name}", ids)
        moment, kind = "0", times.NUMBERS
        if run.order:
            moment, kind = times.read_times(database, table.value(run.order), "cells", run.time_format, table.place)
        label = " || chr(9) || ".join(map(table.sql, run.group))  # No id holds a tab, so joined groups are distinct.
        # Sorting by a row's number last leaves no ties, so the result does not depend on the threads.
        database.run(
            f"""CREATE TABLE sorted AS SELECT line, c0 AS item, {columns}
            FROM (SELECT *, {label} AS label, {moment} AS moment, rowid AS row FROM cells)
            JOIN (SELECT {label} AS label, min(rowid) AS line FROM cells GROUP BY 1) USING (label)
            ORDER BY line, moment, row;
            DROP TABLE cells"""
        )
        return kind
