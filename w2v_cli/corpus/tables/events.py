"""A corpus with one line for each group of a table's events, such as a user's purchases in the order of time.

Every file is first loaded into one table, `events`, which is then sorted into `sorted`. Groups come in the order of
their first rows, and ties in --order keep the order of the rows.
"""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from w2v_cli.config.options import Condition, quantity
from w2v_cli.corpus.ids import DOUBTFUL_ID, SCIENTIFIC, refuse_rounded_ids
from w2v_cli.corpus.source import Blocks, History
from w2v_cli.corpus.tables import times
from w2v_cli.corpus.tables.cells import WHOLE_FLOAT, as_id, as_number_or_time_text
from w2v_cli.corpus.tables.conditions import matching
from w2v_cli.corpus.tables.database import Database, literal, scratch
from w2v_cli.corpus.tables.opening import TableCorpus
from w2v_cli.corpus.tables.table import Table
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.tabular.cells import MAYBE_MISSING

STEP = 1 << 17  # This many events are fetched at a time.


@dataclass
class _Files:
    """What is known of the files whose rows are in `events`."""

    starts: list[int] = field(default_factory=lambda: [0])  # The first row of each file, and then the total.
    names: list[str] = field(default_factory=list)
    is_text: list[bool] = field(default_factory=list)
    order_kinds: set[str] = field(default_factory=set)  # What the --order columns with a type of their own hold.

    def place(self, row: int) -> str:
        index = bisect.bisect_right(self.starts, row) - 1
        return f"{self.names[index]}, row {row - self.starts[index] + 1}"


class EventCorpus(TableCorpus):
    """The events that --item, --group and --order describe."""

    itemised = True

    def blocks(self, tokenizer: Tokenizer) -> Blocks:
        with scratch(self.run, self.name) as database:
            order_kind = self._sort(database, "matches", ["item", *(["moment"] if self.run.gap else [])])
            starts_line = "line <> lag(line) OVER ()"
            if self.run.gap:
                starts_line += f" OR moment - lag(moment) OVER () > {self._gap(database, order_kind):f}"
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
        with scratch(self.run, self.name) as database:
            self._sort(database, "in_period", ["item", "label", "matches", "later"], split_at)
            rows = itertools.chain.from_iterable(self._sorted_rows(database))
            for group, events in itertools.groupby(rows, key=lambda row: row[0]):
                history = History(group.replace("\t", ","), [], [], [])
                for _, item, matches, later in events:
                    if not later:
                        history.had.append(item)
                    if matches:
                        (history.future if later else history.past).append(item)
                yield history

    def _sorted_rows(self, database: Database) -> Iterator[list[tuple[Any, ...]]]:
        for start in range(0, self.size, STEP):
            yield database.run(
                f"SELECT label, item, matches, later FROM sorted WHERE rowid >= {start} AND rowid < {start + STEP}"
            )
            self.position = min(start + STEP, self.size)

    @property
    def _id_columns(self) -> dict[str, str]:
        """The columns of `events` that hold ids, each with the user's column that fills it."""
        assert self.run.item is not None
        return {"item": self.run.item} | {f"group{index}": choice for index, choice in enumerate(self.run.group)}

    def _sort(self, database: Database, flag: str, columns: Sequence[str], split_at: str | None = None) -> str | None:
        """Make `sorted` from the complete events that have this flag. Return what kind of value --order holds."""
        files = self._load(database, split_at)
        for column in self._id_columns:
            _drop_float_suffixes(database, column, files)
        kept = f"events WHERE {flag} AND {self._report_rows(database, flag)}"
        pattern = literal(DOUBTFUL_ID if any(files.is_text) else SCIENTIFIC)  # A stored integer has all its digits.
        for column, choice in self._id_columns.items():
            doubtful = f"SELECT DISTINCT {column} FROM {kept} AND regexp_full_match({column}, {pattern})"
            ids = database.strings(f"{doubtful} ORDER BY 1 LIMIT 1000")
            refuse_rounded_ids(f"the column {excerpt(choice)} of {self.name}", ids)
        moment, kind = self._moments(database, kept, files)
        # No id holds a tab, so the joined groups are distinct.
        label = " || chr(9) || ".join(column for column in self._id_columns if column != "item")
        # Sorting by a row's number last leaves no ties, so the result does not depend on the threads.
        database.run(
            f"""CREATE TABLE sorted AS SELECT line, {", ".join(columns)}
            FROM (SELECT item, {label} AS label, {moment} AS moment, matches, later, rowid AS row FROM {kept})
            JOIN (SELECT {label} AS label, min(rowid) AS line FROM {kept} GROUP BY 1) USING (label)
            ORDER BY line, {"row" if kind is None else "moment, row"};
            DROP TABLE events"""
        )
        return kind

    def _load(self, database: Database, split_at: str | None) -> _Files:
        """Make `events`. A row's --order is in `moment` if its column has a type, and otherwise in `written`."""
        ids = ", ".join(f"{column} VARCHAR" for column in self._id_columns)
        database.run(
            f"""CREATE TABLE events (
            {ids}, moment {times.EXACT}, written VARCHAR, in_period BOOLEAN, matches BOOLEAN, later BOOLEAN)"""
        )
        files = _Files()
        for opener in self.tables(database, [*self._id_columns.values(), *filter(None, [self.run.order])]):
            with opener as table:
                if table:
                    self._insert(database, table, split_at, files)
        return files

    def _insert(self, database: Database, table: Table, split_at: str | None, files: _Files) -> None:
        run = self.run
        item = table.columns[self._id_columns["item"]]
        if any(table.columns[choice] == item for choice in run.group):
            raise W2VError("--item and --group name the same column; group by another, such as a basket or a user")
        # To lose one real group named None costs little, and to join all the rows that have no group costs much.
        groups = [as_id(database, table, table.columns[choice], MAYBE_MISSING) for choice in run.group]
        ids = [as_id(database, table, item), *groups]
        order = None if run.order is None else table.columns[run.order]
        reading = times.typed_reading(order, run.time_format) if order else None
        moment = reading.value if reading else "NULL"
        written = as_number_or_time_text(database, table, order) if order and not reading else "NULL"
        on_order = [each for each in self.conditions if order and table.columns[each.column].sql == order.sql]
        others = [each for each in self.conditions if each not in on_order]
        split = [Condition(run.order, ">=", split_at)] if run.order and split_at else []
        id_choices = list(self._id_columns.values())
        in_period, matches, later = (
            matching(database, table, each, run.time_format, id_choices) for each in (on_order, others, split)
        )
        ((rows,),) = database.run(
            f"""INSERT INTO events SELECT {", ".join(ids)}, {moment}, {written},
            {in_period}, {in_period} AND {matches}, {later if split else "false"} FROM {table.source}"""
        )
        files.starts.append(files.starts[-1] + rows)
        files.names.append(table.name)
        files.is_text.append(item.type == "CSV")
        if reading and rows:
            files.order_kinds.add(reading.kind)

    def _report_rows(self, database: Database, flag: str) -> str:
        """Count and report the rows. Return the SQL that tests whether a row has every cell that it needs."""
        filled = {f"{column} IS NOT NULL": choice for column, choice in self._id_columns.items()}
        if self.run.order is not None:
            filled["(moment IS NOT NULL OR written IS NOT NULL)"] = self.run.order
        complete = " AND ".join(filled)
        tests = ["true", flag, f"{flag} AND {complete}", *(f"{flag} AND {test}" for test in filled)]
        rows, matches, self.size, *counts = database.row(
            f"SELECT {', '.join(f'count(*) FILTER ({test})' for test in tests)} FROM events"
        )
        empty_columns = [choice for choice, count in zip(filled.values(), counts, strict=True) if count < matches]
        self.report_rows(rows, matches, self.size, empty_columns, filtered=flag == "matches" or not matches)
        return complete

    def _moments(self, database: Database, kept: str, files: _Files) -> tuple[str, str | None]:
        """Return SQL for the value of an event's --order, and what kind of value that is."""
        name = self.run.order
        if name is None:
            return "NULL", None
        column = times.WrittenColumn(database, f"SELECT rowid AS row, written FROM {kept}", name, files.place)
        reading = column.reading("written", self.run.time_format)
        kinds = files.order_kinds | ({reading.kind} if reading else set())
        if len(kinds) > 1:
            first, second, *_ = sorted(kinds)
            raise W2VError(
                f"{self.name}: {excerpt(name)} has {first} in some files and {second} in others; make them alike"
            )
        return f"coalesce(moment, ({reading.value})::{times.EXACT})" if reading else "moment", kinds.pop()

    def _gap(self, database: Database, order_kind: str | None) -> Decimal:
        """Return --gap in the unit of the moments."""
        seconds = Decimal(f"{quantity('duration', self.run.gap):.9f}")
        if order_kind != times.NUMBERS:
            return seconds
        lowest, highest = database.row("SELECT min(moment), max(moment) FROM sorted")
        return seconds * times.units_in_a_second(str(self.run.order), lowest, highest, "--gap")


def _drop_float_suffixes(database: Database, column: str, files: _Files) -> None:
    """Write ids such as 7.0 as 7, if they come from text files whose every id has that form.

    pandas writes a column of integers so if it has a gap. If any file has such ids among others, then 7.0 may be a name
    of its own, and no file is changed.
    """
    float_files = []
    for (start, stop), is_text in zip(itertools.pairwise(files.starts), files.is_text, strict=True):
        rows = f"rowid >= {start} AND rowid < {stop}"
        is_float = f"regexp_full_match({column}, {WHOLE_FLOAT})"
        if is_text and database.row(f"SELECT 1 FROM events WHERE {rows} AND suffix({column}, '.0') AND {is_float}"):
            if database.row(f"SELECT 1 FROM events WHERE {rows} AND NOT {is_float}"):
                return
            float_files.append(rows)
    for rows in float_files:
        database.run(f"UPDATE events SET {column} = {column}[:-3] WHERE {rows}")
