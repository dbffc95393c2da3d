"""Reading graphs from text: adjacency lists, and edge lists such as NetworkX, KONECT and Matrix Market's."""

import dataclasses
import logging
import re
from collections.abc import Sequence

from w2v_cli.config.settings import RunSettings
from w2v_cli.corpus.graphs.edges import SOURCE_HEADING, TARGET_HEADING, EdgeBuilder
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.tabular.cells import SPACES, Row
from w2v_cli.tabular.names import ID_HEADING
from w2v_cli.tabular.reader import Lines, SmallTable

log = logging.getLogger(__name__)
_OTHER_FORMAT = re.compile(r"\*vertices\b|<\?xml|<graphml|(strict )?(di)?graph( \S+)?\s*[\[{]$", re.I)
_NETWORKX = re.compile(r"""([\s,;])\s*"?\{(?:['"].*?)??(?:['"]weight['"]: (?:np\.\w+\()?([^,})]*).*)?\}"?\s*$""")
_WEIGHT_HEADING = r"(edge[ _]?)?(w|weights?|value|count|strength|score)"
_TIME_COMMENT = re.compile(r"[#%] *\w+[\s,;]+\w+[\s,;]+(\w*(time|date)\w*|t|ts|year)\s*", re.I)
# A time since 1970 in any unit, or a year with perhaps a month, a day and a clock, as in 20240131.
_TIME = re.compile(r"([6-9]\d{8}|[12]\d{9})(\d{3})*(\.\d+)?|(19|20)\d\d([01]\d([0-3]\d(\d{4}|\d{6})?)?)?")
_MATRIX = (
    "looks like an adjacency matrix, which w2v does not read; write a `node node [weight]` row for each entry that is "
    "not 0, as NetworkX's write_edgelist does. If its rows are edges, pass --source and --target"
)
_WIDE_ROW = (
    "if it lists a node and its neighbours, pass --adjacency. If it has further columns, pick two, as in --source 1 "
    "--target 2. If names hold spaces, pass --delimiter. If the lines are walks, drop --graph"
)


def read_graph_text(lines: Lines, run: RunSettings, directed: bool, builder: EdgeBuilder) -> None:
    """Add the edges of one text file to `builder`."""
    texts = lines.first_texts()
    builder.refuses_remarks = not lines.options.delimiter
    if any(map(_OTHER_FORMAT.match, texts[:20])):
        raise W2VError(f"{lines.name} looks like Pajek, GML, DOT or XML; export it as `node node [weight]` rows")
    if run.adjacency:
        lines.options = dataclasses.replace(lines.options, header=bool(lines.options.header))
        _read_adjacency_list(SmallTable(lines, _names_the_ends), builder, bool(run.bipartite))
        return
    if any(text.endswith(("}", '}"')) for text in texts):  # NetworkX writes the weight inside a dictionary.
        lines = lines.rewritten(lambda line: _NETWORKX.sub(lambda found: found[1] + (found[2] or "1"), line))
    table = SmallTable(lines, _names_the_ends, [run.source, run.target, run.weight])
    banner = "".join(texts[:1]).lower()
    konect = re.match(r"%\s*(sym|asym|bip)\b", banner)
    if konect and konect[1] == "asym" and not directed:
        log.info(f"{table.name} says that its edges have a direction; --directed makes the walks follow it")
    bipartite = True if run.bipartite is None and konect and konect[1] == "bip" else run.bipartite
    is_matrix_market = bool(re.match(r"%+\s*matrixmarket", banner))
    if is_matrix_market:
        _skip_size_line(table, banner, bipartite)
    if run.source is None:
        _refuse_matrix(table)
    columns = _edge_columns(table, run, any(map(_TIME_COMMENT.fullmatch, lines.head[: table.layout.start])))
    builder.start_file([table.heading(column) for column in columns[:2]] if table.header else [], bipartite)
    # Without a header, only the user or KONECT's `from to weight time` can explain further cells.
    widest = table.layout.width if table.header or run.source or run.weight else 4 if konect else 3
    default_weight = "" if len(columns) == 3 and (table.header or run.weight) else "1"
    for numbers, rows in table.batches():
        widths = set(map(len, rows))
        if max(widths) > widest:
            wide = next(row for row in map(Row, numbers, rows) if len(row.cells) > widest)
            raise table.fault(wide, "`node node [weight]`", _WIDE_ROW)
        weights = None
        if widths != {2} or columns[:2] != [0, 1] or not default_weight:
            rows, weights = _ends_and_weights(table, numbers, rows, columns, default_weight)
        builder.add(rows, weights, table.place, numbers, table.layout.delimiter)
        if directed and is_matrix_market and "symmetric" in banner:
            mirrored = [at for at, (one, other) in enumerate(rows) if one != other]
            weights = weights and [weights[at] for at in mirrored]
            builder.add([rows[at][::-1] for at in mirrored], weights, table.place, numbers)


def _names_the_ends(cells: list[str], below: Sequence[Row]) -> bool:
    are_nodes = any(cell in row.cells for cell in filter(None, cells[:2]) for row in below)
    has_ends = all(any(map(end.fullmatch, cells)) for end in (SOURCE_HEADING, TARGET_HEADING))
    has_kinds = all(ID_HEADING.fullmatch(cell) or TARGET_HEADING.fullmatch(cell) for cell in cells[:2])
    return not are_nodes and (has_ends or has_kinds)


def _skip_size_line(table: SmallTable, banner: str, bipartite: bool | None) -> None:
    if "array" in banner or not table.layout.sample:
        raise W2VError(f"{table.name} {_MATRIX}")
    size, *sample = table.layout.sample
    table.layout = dataclasses.replace(table.layout, start=size.number, sample=sample)
    if size.cell(0) != size.cell(1) and bipartite is None:
        raise W2VError(
            f"{table.name} is a matrix of {size.cell(0)} rows by {size.cell(1)} columns; pass --bipartite if rows and "
            "columns are different kinds of thing, or --no-bipartite if row 1 is the same node as column 1"
        )


def _refuse_matrix(table: SmallTable) -> None:
    """Refuse rows of numbers that are either mostly zero, or have the names of the rows as their header."""
    rows = [row.cells for row in table.layout.sample]
    width = table.layout.width
    if width < 4 or any(len(cells) != width for cells in rows) or not set(range(1, min(width, 50))) <= {*table.numeric}:
        return
    zeros = sum(cell in ("0", "0.0") or cell.startswith("0.00000") for cells in rows for cell in cells[1:])
    repeats_zero = zeros > len(rows) and 4 * zeros > len(rows) * width and not table.headed(SOURCE_HEADING.pattern)
    if repeats_zero or table.header[1 : len(rows) + 1] == table.cells(0):
        raise W2VError(f"{table.name} {_MATRIX}")


def _edge_columns(table: SmallTable, run: RunSettings, third_is_time: bool) -> list[int]:
    """Return the columns of the two ends, and of any weight."""
    ends = table.columns(2)[:2]
    sources, targets = table.headed(SOURCE_HEADING.pattern), table.headed(TARGET_HEADING.pattern)
    if run.source is not None and run.target is not None:
        ends = [table.find_column(run.source), table.find_column(run.target)]
    elif sources and targets:
        ends = [sources[0], targets[0]]
    weights = [table.find_column(run.weight)] if run.weight is not None else []
    if not weights and run.source is None and table.header:
        weights = [column for column in table.headed(_WEIGHT_HEADING) if column not in ends][:1]
    elif not weights and run.source is None and not third_is_time:
        weights = [ends[1] + 1]
        cells = list(filter(None, table.cells(weights[0])))
        if cells and all(map(_TIME.fullmatch, cells)):
            raise W2VError(
                f"{table.name}: column 3 looks like times, such as {cells[0]}; pass --source 1 --target 2 to ignore "
                "it, or --weight 3 if it holds weights"
            )
    if len({*ends, *weights}) < 2 + len(weights):
        raise W2VError(f"{table.name}: --source, --target and --weight must be different columns")
    # Between tabs, `a b<tab>0.5` would be an edge to the node 0.5.
    rows = table.layout.sample
    if rows and not table.options.delimiter and all(_lacks_a_node(row, *ends) for row in rows):
        raise table.fault(rows[0], "two nodes", "name what separates them with --delimiter")
    unused = [name for column, name in enumerate(table.header) if name and column not in ends]
    if unused and not weights:
        log.info(f"{table.name}: the edges are unweighted; --weight names a column, such as {excerpt(unused[0])}")
    return ends + weights


def _lacks_a_node(row: Row, source: int, target: int) -> bool:
    return not row.cell(target) or (" " in row.cell(source) and bool(re.fullmatch(r"\d+\.\d+", row.cell(target))))


def _ends_and_weights(
    table: SmallTable, numbers: Sequence[int], rows: list[list[str]], columns: Sequence[int], default: str
) -> tuple[list[list[str]], list[str]]:
    """Pick the cells of each row. A node alone in its row is declared by a loop of weight 0."""
    source, target, weight, *_ = *columns, -1
    padding = [""] * (max(columns) + 1)
    pairs, weights = [], []
    for number, row in zip(numbers, rows, strict=True):
        cells = row + padding
        is_edge = cells[target] or cells[weight]
        if not is_edge and " " in cells[source] and table.layout.delimiter != SPACES and not table.options.delimiter:
            raise table.fault(Row(number, row), "two nodes")
        pairs.append([cells[source], cells[target if is_edge else source]])
        weights.append(cells[weight] or default if is_edge else "0")
    return pairs, weights


def _read_adjacency_list(table: SmallTable, builder: EdgeBuilder, bipartite: bool) -> None:
    _refuse_matrix(table)
    builder.start_file((), bipartite)
    for numbers, rows in table.batches():
        edges = []
        for number, (node, *others) in zip(numbers, rows, strict=True):
            node = node.removesuffix(":")
            own = [((node, other), 1, number) for other in others if other not in ("", ":")]
            edges += own if own or bipartite else [((node, node), 0, number)]
        if edges:
            pairs, weights, lines = zip(*edges, strict=True)
            builder.add(pairs, weights, table.place, lines)
