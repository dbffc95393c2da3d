"""Tables that say something about each id: its title, or its part in a fixed split."""

import re
from collections.abc import Iterator

from w2v_cli.errors import W2VError
from w2v_cli.tabular.cells import SPACES
from w2v_cli.tabular.data_tables import regular_shape
from w2v_cli.tabular.reader import Lines, Row, Table
from w2v_cli.tabular.shapes import Shape

_TITLE_HEADING = re.compile(r"(\w+[ _]?)?(title|name|description|label)(:\w+)?", re.I)
_NODE_HEADING = re.compile(r"node|id|name|word|item|\w+[ _]id", re.I)
_PART_HEADING = re.compile("split|set|part|fold", re.I)
_CLASS_HEADING = re.compile("label|class", re.I)
_SPLIT_ROW = "`node train|val|test`"
_NAME_THE_COLUMNS = "keep only those two columns, or head them `node` and `split`"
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
    rows = _rows_under_header(table) if len(table.header) > 1 else _rows_of_two_cells(table)
    split: dict[str, str] = {}
    for row, node, written_part in rows:
        part = _PARTS.get(written_part.lower())
        if part is None or not node:
            raise table.fault(row, _SPLIT_ROW)
        if split.setdefault(node, part) != part:
            raise table.fault(row, "the only part of its node", "list each node once")
    if not split:
        raise W2VError(f"{table.name} lists no nodes; write a node and then train, val or test on each line")
    return split


def _rows_of_two_cells(table: Table) -> Iterator[tuple[Row, str, str]]:
    """Yield each row with its node and its part. A first row that names no part is a header with unusual names."""
    for row in table:
        cells = list(filter(None, row.cells))
        is_header = row == table.sample[0] and cells[-1].lower() not in _PARTS
        if is_header and len(row.cells) == 2:
            continue
        if is_header or len(cells) != 2:
            raise table.fault(row, _SPLIT_ROW, _NAME_THE_COLUMNS)
        yield row, cells[0], cells[1]


def _rows_under_header(table: Table) -> Iterator[tuple[Row, str, str]]:
    """Yield each row with its node and its part. A row whose part is empty is outside the split, and is left out."""
    columns = list(range(len(table.header)))
    if not table.header[0] and len(columns) > 2:
        del columns[0]  # pandas leaves its index unnamed.
    nodes = table.columns_headed(re.compile("node", re.I)) or table.columns_headed(_NODE_HEADING)
    parts = table.columns_headed(_PART_HEADING)
    if len(columns) == 2:
        parts = parts or columns[1:]
        nodes = [column for column in columns if column != parts[0]]
    if len(nodes) != 1 or len(parts) != 1 or _CLASS_HEADING.fullmatch(table.header[nodes[0]]):
        raise W2VError(f"{table.name}: cannot tell which columns hold the nodes and their parts; {_NAME_THE_COLUMNS}")
    for row in table:
        if any(row.cells[len(table.header) :]):
            raise table.fault(row, _SPLIT_ROW)
        if row.cell(parts[0]):
            yield row, row.cell(nodes[0]), row.cell(parts[0])
