"""A corpus with one line for each cell of a column of text or of lists."""

from collections.abc import Iterator

from w2v_cli.corpus.source import BLOCK, Blocks
from w2v_cli.corpus.tables.cells import as_text, element_type, refusal
from w2v_cli.corpus.tables.corpus import TableCorpus
from w2v_cli.corpus.tables.database import Database, scratch
from w2v_cli.corpus.tables.table import Table
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.model.tokens import ITEM_END, Tokenizer, as_items

_MIXED = "both lists and text; make it one or the other"


class ColumnCorpus(TableCorpus):
    def blocks(self, tokenizer: Tokenizer) -> Blocks:
        blocks = self._blocks()
        next(blocks)
        return blocks

    def _blocks(self) -> Blocks:
        """The first is empty, and comes once the first cell has settled `itemised`."""
        rows = kept = 0
        with scratch(self.run, self.name) as database:
            for opened in self.tables(database):
                with opened as table:
                    for count, itemised, lines in self._batches(database, table) if table else ():
                        if lines and not kept:
                            self.itemised = itemised
                            yield ""
                        if lines and itemised != self.itemised:
                            raise W2VError(f"{self.name}: the column {excerpt(self.wanted[0])} holds {_MIXED}")
                        if lines:
                            yield "\n".join(lines) + "\n"
                        rows, kept = rows + count, kept + len(lines)
        self.note_rows(rows, rows - kept, self.wanted)

    def _batches(self, database: Database, table: Table) -> Iterator[tuple[int, bool, list[str]]]:
        """How many cells each had, whether they gave items, and their lines that are not empty."""
        fetch, count = database.stream(self._query(database, table)), 16
        while cells := fetch(count):
            lines = list(filter(None, map(self._line, cells)))
            yield len(cells), bool(self.run.separator) or list in map(type, cells), lines
            count = min(4096, 1 + BLOCK * len(cells) // (1 + sum(map(len, lines))))

    def _query(self, database: Database, table: Table) -> str:
        column = table.columns[self.wanted[0]]
        cell, kind = column.sql, element_type(column.type)
        if column.type == "JSON":
            filled = f"""{cell}::VARCHAR NOT IN ('null', 'NaN', '""', '[]')"""
            if database.row(f"SELECT starts_with({cell}, '[') FROM {table.source} WHERE {filled}") == (True,):
                kind, other = "JSON", f"if({filled}, {refusal(column, _MIXED)}, NULL)"
                cell = f"if(starts_with({cell}, '['), json_extract({cell}, '$[*]'), {other})"
            else:
                column = column._replace(sql=f"if({filled}, {cell}, NULL)")
        if kind is None:
            return f"SELECT {as_text(table, column)} FROM {table.source}"
        element = as_text(table, column._replace(sql="x", type=kind))
        return f"SELECT [{element} FOR x IN ({cell})] FROM {table.source}"

    def _line(self, cell: str | list[str | None] | None) -> str:
        if isinstance(cell, list):
            return ITEM_END.join(as_items(filter(None, cell)))
        if self.run.separator:
            return ITEM_END.join(as_items((cell or "").split(self.run.separator)))
        return (cell or "").replace("\n", " ").replace("\0", " ").strip()
