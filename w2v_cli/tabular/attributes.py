"""The attributes of items or nodes, such as brands, genres or the words of a paper."""

from w2v_cli.errors import W2VError
from w2v_cli.model.tokens import MAX_TOKEN_BYTES, Tokenizer
from w2v_cli.tabular.cells import MAYBE_MISSING, MISSING, TOTAL_LABEL
from w2v_cli.tabular.names import is_header_over_categories
from w2v_cli.tabular.numerals import looks_numeric
from w2v_cli.tabular.reader import Lines, SmallTable, open_lines

ItemAttributes = dict[str, list[str]]
_NO_VALUE = {"", *MAYBE_MISSING, "(no genres listed)"}


def load_attributes(path: str, tokenizer: Tokenizer, heading: str | None = None) -> ItemAttributes:
    """Read a file of --attributes, with the items folded as the corpus's are."""
    with open_lines(path) as lines:
        return read_attributes(lines, heading, tokenizer)


def read_attributes(lines: Lines, heading: str | None = None, tokenizer: Tokenizer | None = None) -> ItemAttributes:
    """Read `item attribute...` rows, or a table with a header and a column for each kind of attribute.

    An item may have several rows, and a cell may hold several values between bars. In a table of several kinds, an
    attribute is named `kind=value`. The items are in the first column, unless one has this `heading`.
    """
    heading = None if str(heading).isdecimal() else heading
    table = SmallTable(lines, lambda cells, below: heading in cells or is_header_over_categories(cells, below))
    first, *others = table.columns(2)
    items = table.header.index(heading) if heading and heading in table.header else first
    attributes: ItemAttributes = {}
    for row in table:
        item = row.cell(items)
        if not item or len(item.encode(errors="replace")) > MAX_TOKEN_BYTES:
            raise table.fault(row, "an item and its attributes")
        own = attributes.setdefault(tokenizer.fold(item) if tokenizer else item, [])
        for column in range(first, len(row.cells)) if item not in MISSING else ():
            prefix = f"{table.heading(column)}=" if table.header and len(others) > 1 else ""
            values = map(str.strip, row.cell(column).split("|")) if column != items else ()
            own += [prefix + value for value in values if value not in _NO_VALUE]
    totals = [item for item in attributes if TOTAL_LABEL.fullmatch(item) and not _shares_a_word(item, attributes)]
    attributes = {item: list(dict.fromkeys(own)) for item, own in attributes.items() if own and item not in totals}
    if not attributes:
        raise W2VError(f"{table.name} holds no attributes; write an item and its attributes on each line")
    return attributes


def _shares_a_word(item: str, attributes: ItemAttributes) -> bool:
    """Whether another item has one of this one's attributes, other than a number. A row of totals shares none."""
    words = {name for name in attributes[item] if not looks_numeric(name.rpartition("=")[2])}
    return any(other != item and not words.isdisjoint(own) for other, own in attributes.items())
