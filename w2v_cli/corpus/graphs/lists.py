"""Reading edge lists: text files, tables and Python's tuples."""

import itertools
import logging
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from w2v_cli.config.extras import require_extra
from w2v_cli.config.settings import RunSettings, Settings
from w2v_cli.corpus.base import Input
from w2v_cli.corpus.graphs.edges import Edges
from w2v_cli.corpus.paths import expand, is_parquet, name_of
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.sources import Source, line_batches, open_source
from w2v_cli.model.tokens import Tokenizer, as_items
from w2v_cli.tabular.node_rows import Batch, NodeRows

if TYPE_CHECKING:
    from w2v_cli.corpus.graphs.graph import Graph

log = logging.getLogger(__name__)
_NODE = r"(node|vertex|id|user|item|protein|gene|page|character|v|n)"
_SOURCE = re.compile(
    rf"#?((source|src|from|start|head|origin|parent|u)([ _]?{_NODE})*|{_NODE}+[ _]?(id)?[ _]?[1a])", re.I
)
_TARGET = re.compile(
    rf"(target|tgt|dst|dest|destination|to|end|tail|child|v)([ _]?{_NODE})*|{_NODE}+[ _]?(id)?[ _]?[2b]", re.I
)
# These too show that a row is a header, but not which way its edges lead.
_HEADINGS = (
    re.compile(rf"{_SOURCE.pattern}|(user|customer|follower|person|citing)([ _]?id)?", re.I),
    re.compile(rf"{_TARGET.pattern}|(item|product|followee|friend|cited)([ _]?id)?", re.I),
)
_WEIGHT = re.compile(r"(edge[ _]?)?(w|weights?|value|count|strength|score)", re.I)
_OTHER_FORMAT = re.compile(
    rb"(?im)^(\xef\xbb\xbf)?(\*vertices\b|<\?xml|<graphml|(strict )?(di)?graph( \S+)?\s*[\[{]\s*$)"
)
_AT_ONCE = 1 << 16
_BLOCK = 1 << 18  # characters


class EdgeList(Input):
    keeps_graph = False  # for walking again, as tuning does; otherwise training gets the memory
    _kept: "Graph | None" = None

    def __init__(self, paths: Sequence[str], rows: Any, run: RunSettings) -> None:
        """Of files, or else of a table in memory or of tuples."""
        self.paths, self.folders = expand(paths, tables=True), list(filter(os.path.isdir, paths))
        self.name, self.rows, self.run = name_of(paths) or "the graph", rows, run

    def graph(self, settings: Settings) -> "Graph":
        from w2v_cli.corpus.graphs.graph import build_graph  # and with it Numba, which reading text does without

        graph = self._kept or build_graph(self.name, self._read(Tokenizer.of(settings)), settings.directed)
        self._kept = graph if self.keeps_graph else None
        return graph

    def _read(self, tokenizer: Tokenizer) -> Edges:
        edges = Edges(tokenizer.fold if tokenizer.lowercase or tokenizer.form != "off" else None)
        if not self.paths and self.run.source is None:
            _read_tuples(self.rows, edges)
        elif not self.paths:
            self._read_table(None, edges)
        for path in self.paths:
            with open_source(path) as whole:
                if is_parquet(whole.head) or re.match(rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"', whole.head):
                    self._read_table(whole, edges, path)
                    continue
                for source in whole.files():
                    _read_text(source, self.run, edges)
        return edges

    def _read_table(self, source: Source | None, edges: Edges, path: str = "") -> None:
        if self.run.source is None:
            raise W2VError(
                f"{source.name if source else self.name} is a table; name its columns with --source and --target"
            )
        require_extra("tables", "reading a table")
        from w2v_cli.corpus.tables.edges import read_edges

        read_edges(self.name, source or self.rows, path, self.run, edges)


def _read_tuples(rows: Iterable[Any], edges: Edges) -> None:
    rows, done = iter(rows), 0
    while some := list(itertools.islice(rows, _AT_ONCE)):
        pairs, weights = [], []
        for number, row in enumerate(some, done + 1):
            cells = [] if isinstance(row, str | bytes | Mapping) or not isinstance(row, Iterable) else list(row)
            if len(cells) not in (2, 3) or len(names := as_items(map(_name, cells[:2]))) != 2:
                raise W2VError(
                    f"item {number} of the graph is not (node, node) or (node, node, weight); give its edges"
                )
            weight = cells[2] if len(cells) == 3 else None
            weight = weight.get("weight") if isinstance(weight, Mapping) else weight
            pairs.append(names)
            weights.append(1 if weight is None else weight)
        edges.add(pairs, weights, lambda row: f"item {done + row + 1} of the graph")  # noqa: B023
        done += len(some)


def _name(node: Any) -> str:
    """Empty if it is missing. An array with weights holds its ids as floats."""
    if isinstance(node, float | np.floating):
        return "" if np.isnan(node) else str(int(node)) if float(node).is_integer() else str(node)
    return "" if node is None else str(node)


def _read_text(source: Source, run: RunSettings, edges: Edges) -> None:
    lines = line_batches(source.name, source.blocks(run.encoding, run.encoding_errors, _BLOCK))
    if _OTHER_FORMAT.search(source.head[:2000]):
        raise W2VError(f"{source.name} looks like Pajek, GML, DOT or XML; export it as `node node [weight]` rows")
    named = run.source is not None or (run.weight is not None and not run.weight.isdecimal())
    table = NodeRows(source.name, lines, run.separator, named or run.header, _HEADINGS)
    edges.decimal_commas = table.separator == ";"
    if table.comments and table.comments[0].startswith("%%MatrixMarket"):  # its first row is the matrix's size
        table.first = Batch(table.first.numbers[1:], table.first.rows[1:])
    sizes = [len(row) for row in table.first.rows]
    if max(sizes, default=0) == 1:
        raise table.fault(
            table.first.numbers[0], table.first.rows[0], "is not two nodes; name what parts them with --separator"
        )
    columns = _columns(table, run) if table.header else None
    for numbers, rows in table:
        if columns:
            _add_named(table, Batch(numbers, rows), columns, edges)
        elif rows:
            _add_plain(table, Batch(numbers, rows), edges)


def _columns(table: NodeRows, run: RunSettings) -> list[int]:
    """Those of the source, the target and any weight."""
    if run.source is not None and run.target is not None:
        columns = [table.named(run.source), table.named(run.target)]
    else:
        source = table.column(_SOURCE)
        target, first = table.column(_TARGET, [source]), int(not table.header[0])  # pandas leaves its index unnamed
        columns = [first, first + 1] if source is None or target is None else [source, target]
    weight = table.column(_WEIGHT, columns) if run.weight is None else table.named(run.weight)
    if run.source is not None and run.weight is None:
        weight = None
    unused = [name for at, name in enumerate(table.header) if name and at not in columns]
    if weight is None and unused:
        log.info(
            f"{table.name}: the edges are unweighted; --weight names a column of weights, such as {excerpt(unused[0])}"
        )
    return columns if weight is None else [*columns, weight]


def _add_named(table: NodeRows, batch: Batch, columns: list[int], edges: Edges) -> None:
    width, (source, target, *weight) = max(len(table.header), 2), columns
    for number, row in zip(*batch, strict=True):
        if len(row) > width:
            raise table.fault(number, row, "has more cells than the header; quote the names, or pass --separator")
        row += [""] * (width + 1 - len(row))
    lone = [at for at, row in enumerate(batch.rows) if not row[target] and not (weight and row[weight[0]])]
    weights = [row[weight[0]] for row in batch.rows] if weight else ["1"] * len(batch.rows)
    for at in lone:
        batch.rows[at][target], weights[at] = batch.rows[at][source], "0"
    pairs = [(row[source], row[target]) for row in batch.rows]
    edges.add(pairs, weights if weight or lone else None, lambda row: f"{table.name}, line {batch.numbers[row]}")


def _add_plain(table: NodeRows, batch: Batch, edges: Edges) -> None:
    rows, sizes, weights = batch.rows, set(map(len, batch.rows)), None
    if max(sizes) > 3:
        at = next(at for at, row in enumerate(rows) if len(row) > 3)
        raise table.fault(
            batch.numbers[at], rows[at], "is not `node node [weight]`; pass --separator if names hold spaces, or give "
            "the file a header row and pass --source and --target. If its lines are walks, drop --graph",
        )  # fmt: skip
    if sizes != {2}:  # a node alone is declared by a loop of no weight
        weights = [row[2] if len(row) == 3 else len(row) - 1 for row in rows]
        rows = [row[:2] if len(row) > 1 else row * 2 for row in rows]
    edges.add(rows, weights, lambda row: f"{table.name}, line {batch.numbers[row]}")
