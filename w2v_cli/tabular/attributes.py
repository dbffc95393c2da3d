"""The attributes of items or nodes, such as brands, genres or the words of a paper."""

import re
from collections.abc import Sequence

from w2v_cli.config.settings import RunSettings
from w2v_cli.errors import W2VError
from w2v_cli.files.sources import MAX_LINE, open_source
from w2v_cli.model.tokens import MAX_TOKEN_BYTES, Tokenizer
from w2v_cli.tabular.cells import DOUBLE_COLON, MAYBE_MISSING, MISSING
from w2v_cli.tabular.numerals import looks_numeric
from w2v_cli.tabular.options import TableOptions, column_index, preferring_utf8
from w2v_cli.tabular.reader import Lines, Table
from w2v_cli.tabular.shapes import TOTAL_LABEL, Shape

ItemAttributes = dict[str, list[str]]
_ID_HEADING = re.compile(r"((item|product|movie|node|article|paper|word)s?[ _]?(id|no|code)?|id|sku|asin)(:\w+)?", re.I)
_NO_VALUE = {"", *MAYBE_MISSING, "(no genres listed)"}


class _AttributeShape(Shape):
    """Rows that start with an item."""

    def fit(self, delimiter: str, rows: Sequence[list[str]]) -> float:
        if delimiter != DOUBLE_COLON and all(DOUBLE_COLON in cells[0] for cells in rows):
            return 0
        return super().fit(delimiter, rows)

    def has_usual_headings(self, cells: Sequence[str]) -> bool:
        return bool(self.headings[0].fullmatch(next(filter(None, cells), "")))


def load_attributes(path: str, tokenizer: Tokenizer, run: RunSettings) -> ItemAttributes:
    """Read a run's --attributes, with the items folded as the corpus's are."""
    attributes: ItemAttributes = {}
    with open_source(path) as source:
        options = preferring_utf8(source, TableOptions(encoding=run.encoding, encoding_errors=run.encoding_errors))
        for item, own in read_attributes(Lines.of(source, options), run.item).items():
            attributes[tokenizer.fold(item)] = list(dict.fromkeys([*attributes.get(tokenizer.fold(item), ()), *own]))
    return attributes


def read_attributes(lines: Lines, item_column: str | None = None) -> ItemAttributes:
    """Read `item attribute...` rows, or a table with a header and a column for each kind of attribute.

    An item may have several rows, and a cell may hold several values between bars. In a table of several kinds, an
    attribute is named `kind=value`. The items are in the first column, unless one is headed `item_column`.
    """
    heading = _ID_HEADING
    if item_column and not item_column.isdecimal():
        heading = re.compile(f"{_ID_HEADING.pattern}|{re.escape(item_column)}", re.I)
    table = Table(lines, _AttributeShape(("... name ... name ...",), (heading,), longest_line=MAX_LINE))
    table.find_header_over_categories()
    first = 1 if table.header[:1] == [""] else 0  # pandas leaves its index unnamed.
    named = column_index(item_column, table.header) if item_column and not item_column.isdecimal() else None
    items = first if named is None else named
    has_kinds = len(table.header) > first + 2
    attributes: ItemAttributes = {}
    for row in table:
        item = row.cell(items)
        if not item or len(item.encode(errors="replace")) > MAX_TOKEN_BYTES:
            raise table.fault(row, "an item and its attributes")
        own = attributes.setdefault(item, [])
        for column, cell in enumerate(row.cells):
            if column >= first and column != items:
                values = (value.strip() for value in cell.split("|"))
                prefix = f"{table.heading(column)}=" if has_kinds else ""
                own += [prefix + value for value in values if value not in _NO_VALUE]
    for item in list(attributes):
        if item in MISSING or (TOTAL_LABEL.fullmatch(item) and not _shares_a_word(item, attributes)):
            del attributes[item]
    if not any(attributes.values()):
        raise W2VError(f"{table.name} holds no attributes; write an item and its attributes on each line")
    return {item: list(dict.fromkeys(own)) for item, own in attributes.items() if own}


def _shares_a_word(item: str, attributes: ItemAttributes) -> bool:
    """Whether another item has one of this one's attributes, other than a number. A row of totals shares none."""
    words = {name for name in attributes[item] if not looks_numeric(name.rpartition("=")[2])}
    return any(other != item and not words.isdisjoint(own) for other, own in attributes.items())
