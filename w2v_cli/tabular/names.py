"""Tables that say something about each id: its title, its labels, or its part in a fixed split."""

import collections
import re
from collections.abc import Sequence

from w2v_cli.errors import W2VError
from w2v_cli.tabular.benchmarks import Labels
from w2v_cli.tabular.cells import MISSING, SPACES, Row
from w2v_cli.tabular.numerals import is_number
from w2v_cli.tabular.reader import Lines, SmallTable

MOST_LABELS = 5000
ID_HEADING = re.compile(
    r"#?((item|product|movie|node|user|person|customer|paper|word|token)s?[ _]?(id)?|id|sku)(:\w+)?", re.I
)
_TITLE_HEADING = r"(\w+[ _]?)?(title|name|description|label|subject)(:\w+)?"
_FLAGS = {"0": False, "1": True, "0.0": False, "1.0": True, "False": False, "True": True}
_PARTS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def has_id_heading(cells: list[str], below: Sequence[Row]) -> bool:
    """Whether a row has a heading such as `item` or `node_id`, which is not a value in the rows below."""
    return any(ID_HEADING.fullmatch(cell) and all(cell not in row.cells for row in below) for cell in cells[:2])


def is_header_over_categories(cells: list[str], below: Sequence[Row]) -> bool:
    """Whether a row names the columns of ids and their labels or attributes.

    With unusual headings, none may recur, while the ids below all hold digits or a column's values mostly recur.
    """
    counts = collections.Counter(value for row in below for cell in row.cells for value in cell.split("|"))
    recurring = collections.Counter(
        at for row in below for at, cell in enumerate(row.cells) if cell and counts[cell.split("|")[0]] > 1
    )
    is_new = len(below) > 1 and not re.search(r"\d", cells[0]) and counts.keys().isdisjoint(filter(None, cells))
    differs = all(re.search(r"\d", row.cells[0]) for row in below) or max([0, *recurring.values()]) >= 0.8 * len(below)
    return has_id_heading(cells, below) or (is_new and differs and all(len(row.cells) <= len(cells) for row in below))


def read_titles(lines: Lines) -> dict[str, str]:
    """Read `id title` rows. In a wider table, the title is in the first column headed so, or else the second."""
    table = SmallTable(lines, lambda cells, _: any(re.fullmatch(_TITLE_HEADING, cell, re.I) for cell in cells[1:]))
    item, title, *_ = table.columns(2)
    title = next((column for column in table.headed("title") + table.headed(_TITLE_HEADING) if column > item), title)
    end = None if table.layout.delimiter == SPACES and len(table.header) <= 2 else title + 1
    titles = {row.cell(item): " ".join(row.cells[title:end]) for row in table}
    if not any(titles.values()):
        raise W2VError(f"{table.name} holds no titles; write an id and its title on each line, with a tab between")
    return titles


def read_split(lines: Lines) -> dict[str, str]:
    """Read `node train|val|test` rows. A row whose part is empty is outside the split."""
    table = SmallTable(lines, lambda cells, _: _PARTS.keys().isdisjoint(map(str.lower, cells)))
    columns = table.columns(2)
    parts = table.headed("split") or [at for at in columns if _PARTS.keys() & map(str.lower, table.cells(at))]
    part = (parts or columns[1:])[0]
    nodes = table.headed("node([ _]?id)?") or [at for at in columns if at < part] or columns[1:]
    if len(nodes) > 1 or len(parts) > 1 or nodes == table.headed("label"):
        raise table.doubt(
            "the nodes and their parts", columns, "head them `node` and `split`, or use FILE@columns=NODE,PART"
        )
    split: dict[str, str] = {}
    for row in table:
        node, own = row.cell(nodes[0]), _PARTS.get(row.cell(part).lower())
        if table.header and not row.cell(part):
            continue
        if not node or not own or len(row.cells) > len(table.header or table.layout.sample[0].cells):
            raise table.fault(row, "`node train|val|test`")
        if split.setdefault(node, own) != own:
            raise table.fault(row, "the only part of its node", "list each node once")
    if not split:
        raise W2VError(f"{table.name} lists no nodes; write a node and then train, val or test on each line")
    return split


def read_labels(lines: Lines, label_column: str | None = None) -> Labels:
    """Read `node label` rows. A node has several labels in further cells or rows, or has a 0 or 1 for each label."""
    table = SmallTable(lines, is_header_over_categories, [label_column])
    chosen = [table.find_column(label_column)] if label_column else table.headed("labels?")
    others = [column for column in table.columns(2) if column not in chosen]
    node = (table.headed("node([ _]?id)?") or others)[0]
    columns = chosen or [column for column in others if column != node]
    are_flags = len(columns) > 1 and _holds_flags(table, columns)
    runs_on = not label_column and columns[-1] >= table.layout.width - 1
    labels: Labels = {}
    kinds: set[str] = set()
    for row in table:
        own = list(filter(None, [*map(row.cell, columns), *(row.cells[columns[-1] + 1 :] if runs_on else ())]))
        if not own or not row.cell(node) or (are_flags and (len(own) != len(columns) or set(own) - _FLAGS.keys())):
            raise table.fault(row, "`node label`")
        own = [str(label) for label, flag in enumerate(own) if _FLAGS[flag]] if are_flags else own
        own = [label for label in own if label not in MISSING]
        if own and row.cells[node] not in MISSING:
            labels.setdefault(row.cells[node], []).extend(own)
            kinds.update(own)
        if len(kinds) > MOST_LABELS:
            raise W2VError(f"{table.name} has over the limit of {MOST_LABELS:,} labels; pick their --label-column")
    if len(kinds) < 2:
        raise W2VError(f"{table.name} has under two labels to tell apart; write `node label` rows")
    if len(kinds) >= len(labels) > 10 and label_column is None:
        raise W2VError(f"{table.name} has as many labels as nodes; name the column of the labels with --label-column")
    return labels


def _holds_flags(table: SmallTable, columns: Sequence[int]) -> bool:
    """Whether several columns have a 0 or 1 for each label. Refuse them if they hold different kinds of thing."""
    rows = [list(map(row.cell, columns)) for row in table.layout.sample]
    if all(set(cells) <= _FLAGS.keys() for cells in rows):
        return True
    # A list of labels has no fractions, no words beside numbers, and no label twice.
    features = (len(set(cells)) < len(cells) or not all(map(str.isdecimal, cells)) for cells in rows)
    has_features = all(map(all, rows)) and any(map(is_number, rows[0])) and 2 * sum(features) > len(rows)
    if has_features or len({table.heading(column).rstrip("0123456789") for column in columns}) > 1:
        raise table.doubt("the labels", columns, "name theirs with --label-column, by name or by number")
    return False
