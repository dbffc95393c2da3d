"""Tables that say something about each id: its title, or its part in a fixed split."""

import re

from w2v_cli.errors import W2VError
from w2v_cli.tabular.cells import SPACES
from w2v_cli.tabular.data_tables import regular_shape
from w2v_cli.tabular.reader import Lines, Table
from w2v_cli.tabular.shapes import Shape

_TITLE_HEADING = re.compile(r"(\w+[ _]?)?(title|name|description|label)(:\w+)?", re.I)
_NODE_HEADING = re.compile("node|id|name|word|item", re.I)
_PART_HEADING = re.compile("split|set|part", re.I)
_SPLIT = Shape(("name name",), (_NODE_HEADING, _PART_HEADING), "#%", of_nodes=True)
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
    """Read `node train|val|test` rows. Under a header, the columns may be in any order and there may be others."""
    table = Table(lines, _SPLIT)
    node_column, part_column = _split_columns(table)
    split: dict[str, str] = {}
    for row in table:
        node = row.cell(node_column)
        part = _PARTS.get(row.cell(part_column).lower())
        has_stray_cells = any(row.cells[max(len(table.header), 2) :])
        if part is None and not has_stray_cells and row == table.sample[0] and not table.header:
            continue  # This is a header with unusual names.
        if part is None or not node or has_stray_cells:
            raise table.fault(row, "`node train|val|test`")
        if split.setdefault(node, part) != part:
            raise table.fault(row, "the only part of its node", "list each node once")
    if not split:
        raise W2VError(f"{table.name} lists no nodes; write a node and then train, val or test on each line")
    return split


def _split_columns(table: Table) -> tuple[int, int]:
    """Return the columns of the nodes and of their parts, which are the first two unless a header names others."""
    named = [column for column, heading in enumerate(table.header) if heading]  # pandas leaves its index unnamed.
    if len(named) < 2:
        return 0, 1
    parts = table.columns_headed(_PART_HEADING) or named[1:]
    others = [column for column in named if column != parts[0]]
    nodes = [column for column in table.columns_headed(_NODE_HEADING) if column in others] or others
    return nodes[0], parts[0]
