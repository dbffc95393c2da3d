"""Tables that say something about each id: its title, or its part in a fixed split."""

import re

from w2v_cli.errors import W2VError
from w2v_cli.tabular.cells import SPACES
from w2v_cli.tabular.data_tables import regular_shape
from w2v_cli.tabular.reader import Lines, Table
from w2v_cli.tabular.shapes import Shape

_TITLE_HEADING = re.compile(r"(\w+[ _]?)?(title|name|description|label)(:\w+)?", re.I)
_SPLIT = Shape(
    ("name name",),
    (re.compile("node|id|name|word|item", re.I), re.compile("split|set|part", re.I)),
    "#%",
    of_nodes=True,
)
_PARTS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def read_titles(lines: Lines) -> dict[str, str]:
    """Read `id title` rows. In a wider table, the title is in the first column headed so, or else the second."""
    table = Table(lines, regular_shape(2))
    first = 1 if table.header[:1] == [""] and table.width > 2 else 0  # pandas leaves its index unnamed.
    headings = table.header or (table.sample[0].cells if table.sample else [])
    named = [column for column, name in enumerate(headings) if column > first and _TITLE_HEADING.fullmatch(name)]
    named += [column for column, name in enumerate(headings) if column > first and name.lower() == "subject"]
    titles = {}
    for row in table:
        if table.delimiter == SPACES:
            title = " ".join(row.cells[first + 1 :])
        else:
            title = row.cell(named[0] if named else first + 1)
        titles[row.cell(first)] = title
    if not any(titles.values()):
        raise W2VError(f"{table.name} holds no titles; write an id and its title on each line, with a tab between")
    return titles


def read_split(lines: Lines) -> dict[str, str]:
    """Read `node train|val|test` rows."""
    table = Table(lines, _SPLIT)
    split: dict[str, str] = {}
    for row in table:
        cells = list(filter(None, row.cells))
        part = _PARTS.get(cells[-1].lower())
        if part is None and row == table.sample[0] and len(cells) == 2 and not table.header:
            continue  # This is a header with unusual names.
        if part is None or len(cells) != (3 if table.header[:1] == [""] else 2):
            raise table.fault(row, "`node train|val|test`")
        if split.setdefault(cells[-2], part) != part:
            raise table.fault(row, "the only part of its node", "list each node once")
    return split
