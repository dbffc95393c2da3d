"""A corpus with one line for each row of a table, taken from columns of text or of lists."""

from collections.abc import Iterator
from typing import NamedTuple

from w2v_cli.corpus.source import BLOCK, Blocks
from w2v_cli.corpus.tables.conditions import matching
from w2v_cli.corpus.tables.database import scratch
from w2v_cli.corpus.tables.loading import LoadedTable, TableCorpus, report_matches
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.model.tokens import ITEM_END, Tokenizer, as_items


class DocumentRows(NamedTuple):
    """Consecutive rows that match --where. Each has a line, even an empty one."""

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
        matches = filled = 0
        for batch in self.rows():
            if lines := list(filter(None, batch.lines)):
                if not filled:
                    self.itemised = batch.itemised
                    yield ""
                yield "\n".join(lines) + "\n"
            matches += len(batch.lines)
            filled += len(lines)
        report_matches(self.name, self.run.where, self._rows_read, matches)
        self.report_skipped(matches, filled, self.run.column)

    def rows(self, id_column: str | None = None) -> Iterator[DocumentRows]:
        """Yield the rows in batches of about a block of text, with the cells of `id_column` if it is given."""
        self._rows_read = 0
        has_lists: dict[str, set[bool]] = {choice: set() for choice in self.run.column}
        with scratch(self.name, self.run.temp_dir, self.run.threads) as database:
            for part in self.parts:
                table = LoadedTable(database, self.run, [id_column] if id_column else [])
                table.add(part)
                if not table.size:
                    continue
                self._rows_read += table.size
                for choice, found in has_lists.items():
                    cell = table.sql(choice)
                    found.update(database.array(f"SELECT DISTINCT prefix({cell}, chr(0)) FROM cells WHERE {cell} > ''"))
                    if len(found) > 1:
                        raise W2VError(f"{self.name}: {excerpt(choice)} holds both lists and text; make it one of them")
                itemised = bool(self.run.separator) or {True} in has_lists.values()
                cells = ", ".join(map(table.sql, self.run.column))
                kept = f"FROM cells WHERE {matching(table, table.conditions)}"
                (length,) = database.row(f"SELECT avg(strlen(concat({cells})))::BIGINT FROM cells")
                query = f"SELECT {table.sql(id_column) if id_column else 'NULL'}, {cells} {kept}"
                for rows in database.batches(query, min(4096, 1 + BLOCK // (1 + length))):
                    lines = [self._line(list(filter(None, row[1:])), itemised) for row in rows]
                    yield DocumentRows(lines, [row[0] for row in rows], itemised)

    def _line(self, cells: list[str], itemised: bool) -> str:
        """Join the cells of a row. Among items, a cell of text is split at --separator, or else is a single item."""
        if not itemised:
            return " ".join(cells).replace("\n", " ").strip()
        separator = self.run.separator or ITEM_END
        items = (item for cell in cells for item in cell.split(ITEM_END if cell[0] == ITEM_END else separator))
        return ITEM_END.join(as_items(items))
