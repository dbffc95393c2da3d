"""A corpus with one line for each group of a table's events."""

import bisect

from w2v_cli.corpus.source import Blocks
from w2v_cli.corpus.tables import order
from w2v_cli.corpus.tables.cells import as_id
from w2v_cli.corpus.tables.corpus import TableCorpus
from w2v_cli.corpus.tables.database import Database, scratch
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.model.tokens import Tokenizer

STEP = 1 << 17  # events fetched at a time


class EventCorpus(TableCorpus):
    itemised = True

    def blocks(self, tokenizer: Tokenizer) -> Blocks:
        with scratch(self.run, self.name) as database:
            parted = "line <> lag(line) OVER ()"
            if gap := self._sort(database):
                parted += f" OR moment - lag(moment) OVER () > {gap}"
            for start in range(0, self.size, STEP):
                # With the event before, to compare the first with.
                pieces = database.strings(
                    f"""SELECT if({parted}, chr(10), chr(0)) || item FROM sorted
                    WHERE rowid >= {start - 1} AND rowid < {start + STEP}"""
                )
                self.position = min(start + STEP, self.size)
                yield "".join(pieces[1:]) if start else "".join(pieces)[1:]
        yield "\n"

    def _sort(self, database: Database) -> str | None:
        """Make the table `sorted`. Returns the gap, in the unit of its moments."""
        name, gap, (starts, names, kinds) = self.run.order, self.run.gap, self._load(database)
        kept, moment = "events WHERE item IS NOT NULL AND grp IS NOT NULL", "NULL"
        dated = "(moment IS NOT NULL OR written IS NOT NULL)" if name is not None else "true"
        rows, self.size, *filled = database.row(
            f"""SELECT count(*), count(*) FILTER (item IS NOT NULL AND grp IS NOT NULL AND {dated}),
            count(item), count(grp), count(*) FILTER ({dated}) FROM events"""
        )
        empty = [column for column, count in zip(self.wanted, filled, strict=False) if count < rows]
        self.note_rows(rows, rows - self.size, empty)

        def place(row: int) -> str:
            at = bisect.bisect_right(starts, row) - 1
            return f"{names[at]}, row {row - starts[at] + 1}"

        if name is not None:
            value, kind = order.read_written(database, kept, name, place)
            moment, kinds = f"coalesce(moment, ({value})::{order.NUMBER})", kinds | {kind}
            if {"numbers", "times"} <= kinds:
                raise W2VError(
                    f"{self.name}: {excerpt(name)} has numbers in some files and times in others; make them alike"
                )
        kept += f" AND {dated}"
        # Sorting by a row's number last leaves no ties, so the result does not depend on the threads.
        database.run(
            f"""CREATE TABLE sorted AS SELECT item, line{", moment" * bool(gap)}
            FROM (SELECT item, grp, {moment} AS moment, rowid AS n FROM {kept})
            JOIN (SELECT grp, min(rowid) AS line FROM {kept} GROUP BY grp) USING (grp)
            ORDER BY line, {"moment, " * (name is not None)}n;
            DROP TABLE events"""
        )
        if name is None or gap is None:
            return None
        if "times" in kinds:
            return f"{order.gap_in_seconds(gap):f}"
        return f"{order.gap_in_numbers(gap, name, *database.row('SELECT min(moment), max(moment) FROM sorted')):f}"

    def _load(self, database: Database) -> tuple[list[int], list[str], set[str | None]]:
        """Make the table `events`. Returns each file's first row in it and name, and the kinds of --order met."""
        database.run(f"CREATE TABLE events (item VARCHAR, grp VARCHAR, moment {order.NUMBER}, written VARCHAR)")
        starts, names, kinds = [0], [], set[str | None]()
        for opened in self.tables(database):
            with opened as table:
                if table:
                    item, group, *ordering = (table.columns[name] for name in self.wanted)
                    moment, written, kind = order.order_cells(table, *ordering) if ordering else ("NULL", "NULL", None)
                    cells = f"{as_id(database, table, item)}, {as_id(database, table, group)}, {moment}, {written}"
                    ((rows,),) = database.run(f"INSERT INTO events SELECT {cells} FROM {table.source}")
                    starts.append(starts[-1] + rows)
                    names.append(table.name)
                    kinds.add(kind if rows else None)
        return starts, names, kinds
