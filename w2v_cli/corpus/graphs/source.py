"""A graph as a corpus, whose lines are random walks. Its edges come from files, from a data frame or from tuples."""

import itertools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from w2v_cli.config.extras import require_extra
from w2v_cli.config.settings import DEFAULT_ATTRIBUTE_WEIGHT, RunSettings, Settings
from w2v_cli.corpus.graphs.edges import EdgeBuilder, Edges
from w2v_cli.corpus.graphs.text_files import read_graph_text
from w2v_cli.corpus.paths import expand, is_parquet, name_of
from w2v_cli.corpus.source import Corpus
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files import sources
from w2v_cli.model.tokens import Tokenizer, as_items
from w2v_cli.tabular.attributes import load_attributes
from w2v_cli.tabular.options import TableOptions
from w2v_cli.tabular.reader import Lines

if TYPE_CHECKING:
    from w2v_cli.corpus.graphs.graph import Graph
    from w2v_cli.corpus.graphs.walking import Walks

_JSON_START = re.compile(rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"')
_TUPLES_AT_ONCE = 1 << 16


class GraphCorpus(Corpus):
    """A graph in some files, or else in `rows`, which is a data frame or an iterable of tuples."""

    def __init__(self, paths: Sequence[str], rows: Any, run: RunSettings) -> None:
        self.name = name_of(paths) or "the graph"
        self.paths = expand(paths, tables=True)
        self.folders = list(filter(os.path.isdir, paths))
        self._rows = rows
        self._run = run
        self._keeps = False  # Unless this is set, the graph's memory is free for training once it has been walked.
        self._edges: Edges | None = None
        self._graph: Graph | None = None

    def keep_in_memory(self) -> None:
        self._keeps = True

    def walks(self, settings: Settings) -> "Walks":
        """Return the walks that these settings give. Only this imports Numba, which reading the edges does without."""
        from w2v_cli.corpus.graphs.graph import build_graph
        from w2v_cli.corpus.graphs.walking import Walks

        graph = self._graph or build_graph(self.name, self._edges_to_walk(settings), settings.directed)
        if self._keeps:
            self._graph = graph
        return Walks(graph, settings, self._run.threads)

    def edges(self, settings: Settings) -> Edges:
        """Read the edges, with their names folded as the settings say."""
        edges = self._edges or self._read(settings)
        if self._keeps:
            self._edges = edges
        return edges

    def _edges_to_walk(self, settings: Settings) -> Edges:
        edges = self.edges(settings)
        path = self._run.attributes
        if not path:
            return edges
        attributes = load_attributes(path, Tokenizer.of(settings))
        if attributes.keys().isdisjoint(edges.names):
            raise W2VError(
                f"no node of {path}, such as {excerpt(next(iter(attributes)))}, is in {self.name}; write its nodes as "
                f"the graph has them, such as {excerpt(edges.names[-1])}"
            )
        return edges.with_attributes(
            attributes, settings.attribute_weight or DEFAULT_ATTRIBUTE_WEIGHT, settings.directed
        )

    def _read(self, settings: Settings) -> Edges:
        run = self._run
        builder = EdgeBuilder(self.name, Tokenizer.of(settings))
        if not self.paths and run.source is None:
            builder.start_file((), run.bipartite)
            _read_tuples(self._rows, builder)
        elif not self.paths:
            self._read_table(None, "", builder)
        for path in self.paths:
            with sources.open_source(path) as whole:
                if run.where or is_parquet(whole.head) or _JSON_START.match(whole.head):
                    self._read_table(whole, path, builder)
                else:
                    for member in whole.files():
                        read_graph_text(Lines.of(member, TableOptions.of(run)), run, settings.directed, builder)
        return builder.finish(repeats_add=not run.adjacency)

    def _read_table(self, file: sources.Source | None, path: str, builder: EdgeBuilder) -> None:
        if self._run.source is None:
            name = file.name if file else self.name
            cause = f"--where reads {name} as a table" if self._run.where else f"{name} is a table"
            raise W2VError(f"{cause}; name its columns with --source and --target")
        require_extra("tables", "reading a table")
        from w2v_cli.corpus.tables.edges import read_edges

        read_edges(self.name, file or self._rows, path, self._run, builder)


def _read_tuples(rows: Iterable[Any], builder: EdgeBuilder) -> None:
    place = "item {} of the graph".format
    numbered = enumerate(rows, 1)
    while batch := dict(itertools.islice(numbered, _TUPLES_AT_ONCE)):
        pairs = []
        weights = []
        for number, row in batch.items():
            is_tuple = isinstance(row, Iterable) and not isinstance(row, str | bytes | Mapping)
            cells = list(row) if is_tuple else []
            names = as_items(map(_node_name, cells[:2]))
            if len(cells) > 3 or len(names) != 2:
                raise W2VError(f"{place(number)} is not (node, node) or (node, node, weight); give its edges")
            weight = cells[2] if len(cells) == 3 else None
            if isinstance(weight, Mapping):  # NetworkX's attributes.
                weight = weight.get("weight")
            pairs.append(names)
            weights.append(1 if weight is None else weight)
        builder.add(pairs, weights, place, list(batch))


def _node_name(node: Any) -> str:
    """Return a node's name, which is empty if it is missing. An array with weights in it holds its ids as floats."""
    if isinstance(node, float | np.floating):
        if np.isnan(node):
            return ""
        if float(node).is_integer():
            return str(int(node))
    return "" if node is None else str(node)
