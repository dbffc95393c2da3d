"""Reading graphs from text: adjacency lists, and edge lists such as NetworkX, KONECT and Matrix Market's."""

import dataclasses
import logging
import re
from collections.abc import Sequence
from typing import NamedTuple

from w2v_cli.config.settings import RunSettings
from w2v_cli.corpus.graphs.edges import SOURCE_HEADING, TARGET_HEADING, EdgeBuilder, Place
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.sources import MAX_LINE, Source
from w2v_cli.tabular.numerals import is_number
from w2v_cli.tabular.options import TableOptions
from w2v_cli.tabular.reader import Batch, Lines, Table
from w2v_cli.tabular.shapes import Shape

log = logging.getLogger(__name__)
_OTHER_FORMAT = re.compile(
    rb"(?im)^(\xef\xbb\xbf)?(\*vertices\b|<\?xml|<graphml|(strict )?(di)?graph( \S+)?\s*[\[{]\s*$)"
)
_NETWORKX_ATTRIBUTES = re.compile(r"""\s*[\s,;]"?\{(?:['"].*?)??(?:['"]weight['"]: (?:np\.\w+\()?([^,})]*).*)?\}"?$""")
_MATRIX_MARKET = re.compile(r"%+\s*MatrixMarket\b", re.I)
_KONECT = re.compile(r"%\s*(sym|asym|bip)\b")
_WEIGHT_HEADING = re.compile(r"(edge[ _]?)?(w|weights?|value|count|strength|score)", re.I)
_TIME_HEADING = re.compile(r"(unix[ _]?)?(t|ts|time|timestamp|date|datetime|year|epoch)s?|\w+_(at|time|date)", re.I)
# A time since 1970 in any unit, or a year with perhaps a month, a day and a clock, as in 20240131.
_TIME = re.compile(r"([6-9]\d{8}|[12]\d{9})(\d{3})*(\.\d+)?|(19|20)\d\d([01]\d([0-3]\d(\d{4}|\d{6})?)?)?")
# These headings show that a row is a header, though some do not show which way its edges lead.
_HEADINGS = (
    re.compile(rf"{SOURCE_HEADING.pattern}|(user|customer|follower|person|citing)([ _]?id)?", re.I),
    re.compile(rf"{TARGET_HEADING.pattern}|(item|product|movie|followee|friend|cited)([ _]?id)?", re.I),
)


class _EdgeShape(Shape):
    """Rows of two nodes and perhaps a weight, which NetworkX writes inside a dictionary."""

    def rewrite(self, line: str, delimiter: str) -> str:
        attributes = _NETWORKX_ATTRIBUTES.search(line.rstrip()) if "{" in line else None
        if not attributes:
            return line
        nodes = line[: attributes.start()]
        gap = delimiter if delimiter in nodes else attributes[0][0]
        return nodes + gap + attributes[1] if attributes[1] else nodes


_EDGES = _EdgeShape(("name name [number]", "... name ... name ..."), _HEADINGS, "#%", of_nodes=True)
_ADJACENCY = Shape(("name name ...",), (), "#%", of_nodes=True, longest_line=MAX_LINE)


class _Columns(NamedTuple):
    """The indices of the columns that are read."""

    source: int
    target: int
    weight: int | None


def read_graph_text(source: Source, run: RunSettings, directed: bool, builder: EdgeBuilder) -> None:
    """Add the edges of one text file to `builder`."""
    lines = Lines.of(source, TableOptions.of(run))
    if _OTHER_FORMAT.search(source.head[:2000]):
        raise W2VError(f"{source.name} looks like Pajek, GML, DOT or XML; export it as `node node [weight]` rows")
    if run.adjacency:
        _read_adjacency_list(lines, run, builder)
    else:
        _EdgeFile(lines, run, directed).read(builder)


def _read_adjacency_list(lines: Lines, run: RunSettings, builder: EdgeBuilder) -> None:
    lines.options = dataclasses.replace(lines.options, header=bool(run.header))
    table = Table(lines, _ADJACENCY)
    _refuse_matrix(table)
    builder.start_file((), bool(run.bipartite))
    for batch in table.batches():
        pairs = []
        numbers = []
        weights = []
        for number, (node, *neighbours) in zip(*batch, strict=True):
            node = node.removesuffix(":")
            neighbours = [name for name in neighbours if name not in ("", ":")]
            if not neighbours and not run.bipartite:
                pairs.append((node, node))
                numbers.append(number)
                weights.append(0)
            pairs += [(node, neighbour) for neighbour in neighbours]
            numbers += [number] * len(neighbours)
            weights += [1] * len(neighbours)
        builder.add(pairs, weights, _places(table, numbers))


class _EdgeFile:
    """An edge list whose layout has been worked out from its comments, its header and the options."""

    def __init__(self, lines: Lines, run: RunSettings, directed: bool) -> None:
        self._run = run
        banner = "".join(lines.opening_comments()[:1])
        konect = _KONECT.match(banner)
        self._table = table = Table(lines, _EDGES, [run.source, run.target, run.weight])
        self._bipartite = True if run.bipartite is None and konect and konect[1] == "bip" else run.bipartite
        self._both_ways = False
        if _MATRIX_MARKET.match(banner):
            self._read_matrix_market_size(banner.lower())
            self._both_ways = directed and "symmetric" in banner.lower()
        if konect and konect[1] == "bip" and run.bipartite is None:
            log.info(f"{table.name} says that it is bipartite, so its nodes are named 1:ID and 2:ID")
        if konect and konect[1] == "asym" and not directed:
            log.info(f"{table.name} says that its edges have a direction; --directed makes the walks follow it")
        if table.sample and all(len(row.cells) == 1 for row in table.sample):
            raise table.fault(table.sample[0], "two nodes", "name what separates them with --separator")
        if run.source is None:
            _refuse_matrix(table)
        self._columns = self._find_columns()
        self._headings = [table.heading(column) for column in self._columns[:2]] if table.header else []
        # Without a header, only the user or KONECT's `from to weight time` can explain further cells.
        self._widest = 4 if konect else 3
        if table.header:
            self._widest = max(len(table.header), 2)
        elif run.source is not None or run.weight is not None:
            self._widest = table.width

    def _read_matrix_market_size(self, banner: str) -> None:
        table = self._table
        if "array" in banner:
            raise _matrix_refusal(table)
        if table.sample and len(table.sample[0].cells) == 3:
            rows, columns, _ = table.sample[0].cells
            table.skip(1)
            if rows != columns and self._bipartite is None:
                raise W2VError(
                    f"{table.name} is a matrix of {rows} rows by {columns} columns; pass --bipartite if rows and "
                    "columns are different kinds of thing, or --no-bipartite if row 1 is the same node as column 1"
                )

    def _find_columns(self) -> _Columns:
        table = self._table
        run = self._run
        weight = None if run.weight is None else table.find_column(run.weight)
        if run.source is not None and run.target is not None:
            source = table.find_column(run.source)
            target = table.find_column(run.target)
        elif table.header:
            source, target = _ends_by_heading(table)
            if weight is None:
                weight = next((at for at in table.columns_headed(_WEIGHT_HEADING) if at not in (source, target)), None)
        else:
            return _Columns(0, 1, self._unnamed_weight_column() if weight is None else weight)
        if len({source, target, weight}) < 3:
            raise W2VError(f"{table.name}: --source, --target and --weight must be different columns")
        unused = [name for column, name in enumerate(table.header) if name and column not in (source, target)]
        if weight is None and unused:
            log.info(
                f"{table.name}: the edges are unweighted; --weight names a column of weights, "
                f"such as {excerpt(unused[0])}"
            )
        return _Columns(source, target, weight)

    def _unnamed_weight_column(self) -> int | None:
        """Return the third column, unless a comment above it calls it a time."""
        table = self._table
        heading = "".join(table.commented_header[2:3])
        if _TIME_HEADING.fullmatch(heading):
            log.info(f"{table.name}: the edges are unweighted, since a comment calls column 3 {excerpt(heading)}")
            return None
        cells = list(filter(None, table.column(2)))
        if cells and all(map(_TIME.fullmatch, cells)):
            raise W2VError(
                f"{table.name}: column 3 looks like times, such as {cells[0]}; pass --source 1 --target 2 to ignore "
                "it, or --weight 3 if it holds weights"
            )
        return 2

    def read(self, builder: EdgeBuilder) -> None:
        builder.start_file(self._headings, self._bipartite)
        for batch in self._table.batches():
            widths = set(map(len, batch.rows))
            if max(widths) > self._widest:
                raise self._too_wide(batch)
            if widths == {2} and self._columns[:2] == (0, 1) and not self._needs_weights:
                pairs, weights = batch.rows, None
            else:
                pairs, weights = self._pairs_and_weights(batch.rows)
            numbers = batch.numbers
            if self._both_ways:
                mirrored = [index for index, (one, other) in enumerate(pairs) if one != other]
                pairs = [*pairs, *(pairs[index][::-1] for index in mirrored)]
                weights = weights and [*weights, *(weights[index] for index in mirrored)]
                numbers = [*numbers, *(numbers[index] for index in mirrored)]
            builder.add(pairs, weights, _places(self._table, numbers), self._table.delimiter)

    @property
    def _needs_weights(self) -> bool:
        """Whether a row without a weight is a fault, as it is when the column was named."""
        return self._columns.weight is not None and bool(self._table.header or self._run.weight is not None)

    def _pairs_and_weights(self, rows: Sequence[list[str]]) -> tuple[list[list[str]], list[str]]:
        """Pick the cells of each row. A node alone in its row is declared by a loop of weight 0."""
        source, target, weight_column = self._columns
        padding = [""] * (self._widest + 1)
        default_weight = "" if self._needs_weights else "1"
        pairs = []
        weights = []
        for row in rows:
            cells = row + padding
            weight = "" if weight_column is None else cells[weight_column]
            if cells[target] or weight:
                pairs.append([cells[source], cells[target]])
                weights.append(weight or default_weight)
            else:
                pairs.append([cells[source], cells[source]])
                weights.append("0")
        return pairs, weights

    def _too_wide(self, batch: Batch) -> W2VError:
        table = self._table
        number, cells = next(row for row in zip(*batch, strict=True) if len(row[1]) > self._widest)
        start = f"{table.place(number)}: {excerpt(table.delimiter.join(cells))}"
        if table.header:
            return W2VError(f"{start} has more cells than the header; quote the names, or pass --separator")
        return W2VError(
            f"{start} is not `node node [weight]`. If it lists a node and its neighbours, pass --adjacency. If it has "
            "further columns, pick two, as in --source 1 --target 2. If names hold spaces, pass --separator. "
            "If the lines are walks, drop --graph"
        )


def _ends_by_heading(table: Table) -> tuple[int, int]:
    """Return the columns with the usual headings of an edge's ends, or else the first two after any index."""
    sources = table.columns_headed(SOURCE_HEADING)
    targets = [column for column in table.columns_headed(TARGET_HEADING) if column not in sources[:1]]
    if sources and targets:
        return sources[0], targets[0]
    return (0, 1) if table.header[0] else (1, 2)  # pandas leaves its index unnamed.


def _refuse_matrix(table: Table) -> None:
    """Refuse rows of numbers that are either mostly zero, or have the names of the rows as their header."""
    rows = [row.cells for row in table.sample]
    header = table.header
    if not header and len(rows) > 1 and not rows[0][0]:  # pandas leaves the corner of a matrix empty.
        header = rows.pop(0)
    if table.width < 4 or any(len(cells) != table.width or not all(map(is_number, cells[1:])) for cells in rows):
        return
    names = [cells[0] for cells in rows]
    headings = header[len(header) - table.width + 1 :]
    zeros = sum(float(cell) == 0 for cells in rows for cell in cells[1:])
    repeats_zero = not _EDGES.has_usual_headings(header) and zeros > len(rows) and 4 * zeros > len(rows) * table.width
    if repeats_zero or (headings and headings[: len(names)] == names):
        raise _matrix_refusal(table)


def _matrix_refusal(table: Table) -> W2VError:
    return W2VError(
        f"{table.name} looks like an adjacency matrix, which w2v does not read; write a `node node [weight]` row for "
        "each entry that is not 0, as NetworkX's write_edgelist or SciPy's mmwrite of a sparse matrix does. If its "
        "rows are edges, pass --source and --target"
    )


def _places(table: Table, numbers: Sequence[int]) -> Place:
    return lambda row: table.place(numbers[row])
