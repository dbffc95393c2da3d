"""A corpus with one line for each row of a table, taken from columns of text or of lists."""

from collections.abc import Iterator
from typing import NamedTuple

from w2v_cli.corpus.source import BLOCK, Blocks
from w2v_cli.corpus.tables.cells import as_id, as_text, element_type, unless_missing
from w2v_cli.corpus.tables.conditions import matching
from w2v_cli.corpus.tables.database import Database, scratch
from w2v_cli.corpus.tables.opening import TableCorpus
from w2v_cli.corpus.tables.table import Column, Table, refusal
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.model.tokens import ITEM_END, Tokenizer, as_items

Cell = str | list[str | None] | None
_MIXED = "both lists and text; make it one or the other"


class Rows(NamedTuple):
    """Consecutive rows of a table, of which those that match --where each have a line, even an empty one."""

    size: int
    lines: list[str]
    ids: list[str | None]
    itemised: bool  # Whether the lines are items with ITEM_END between them, and not text.


class ColumnCorpus(TableCorpus):
    """The columns of --column."""

    def blocks(self, tokenizer: Tokenizer) -> Blocks:
        blocks = self._blocks()
        next(blocks)
        return blocks

    def _blocks(self) -> Blocks:
        """Yield an empty block as soon as the first cell has settled `itemised`, and then the text."""
        rows = 0
        matches = 0
        filled = 0
        for batch in self.rows():
            lines = list(filter(None, batch.lines))
            if lines:
                if not filled:
                    self.itemised = batch.itemised
                    yield ""
                if batch.itemised != self.itemised:
                    raise W2VError(f"{self.name}: the column {excerpt(self.run.column[0])} holds {_MIXED}")
                yield "\n".join(lines) + "\n"
            rows += batch.size
            matches += len(batch.lines)
            filled += len(lines)
        self.report_rows(rows, matches, filled, self.run.column)

    def rows(self, id_column: str | None = None) -> Iterator[Rows]:
        """Yield the rows in batches of about a block of text, with the cells of `id_column` if it is given."""
        with scratch(self.run, self.name) as database:
            for opener in self.tables(database, [*self.run.column, *filter(None, [id_column])]):
                with opener as table:
                    if table:
                        yield from self._rows_of(database, table, id_column)

    def _rows_of(self, database: Database, table: Table, id_column: str | None) -> Iterator[Rows]:
        test = matching(database, table, self.conditions, self.run.time_format, [id_column] if id_column else [])
        row_id = as_id(database, table, table.columns[id_column]) if id_column else "NULL"
        cells = ", ".join(_cell(database, table, table.columns[choice]) for choice in self.run.column)
        fetch = database.stream(f"SELECT {test}, {row_id}, {cells} FROM {table.source}")
        size = 16
        while fetched := fetch(size):
            kept = [row for row in fetched if row[0]]
            itemised = bool(self.run.separator) or any(type(cell) is list for row in kept for cell in row)
            lines = [self._line(row[2:], itemised) for row in kept]
            yield Rows(len(fetched), lines, [row[1] for row in kept], itemised)
            size = min(4096, 1 + BLOCK * max(len(kept), 1) // (1 + sum(map(len, lines))))

    def _line(self, cells: tuple[Cell, ...], itemised: bool) -> str:
        """Join the cells of a row. Among items, a cell of text is split at --separator, or else is a single item."""
        if not itemised:
            return " ".join(map(str, filter(None, cells))).replace("\n", " ").replace("\0", " ").strip()
        items: list[str] = []
        for cell in cells:
            if isinstance(cell, list):
                items += filter(None, cell)
            elif cell:
                items += cell.split(self.run.separator) if self.run.separator else [cell]
        return ITEM_END.join(as_items(items))


def _cell(database: Database, table: Table, column: Column) -> str:
    """Return SQL that gives a cell as text, or as a list of texts."""
    cell = column.sql
    kind = element_type(column.type)
    if column.type == "JSON":  # The first cell that is filled shows which it is.
        filled = f"""{cell}::VARCHAR NOT IN ('null', 'NaN', '""', '[]')"""
        if database.row(f"SELECT starts_with({cell}, '[') FROM {table.source} WHERE {filled}") == (True,):
            kind = "JSON"
            otherwise = f"if({filled}, {refusal(column, _MIXED)}, NULL)"
            cell = f"if(starts_with({cell}, '['), json_extract({cell}, '$[*]'), {otherwise})"
        else:
            column = column._replace(sql=f"if({filled}, {cell}, NULL)")
    if kind is None:
        return unless_missing(as_text(database, table, column))
    element = as_text(database, table, column._replace(sql="x", type=kind), values=f"unnest({cell})")
    return f"[{element} FOR x IN ({cell})]"
