"""A graph's edges as they were listed, and the builder that collects them from files, tables and tuples."""

import collections
import itertools
import logging
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from w2v_cli.corpus.ids import refuse_rounded_ids
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.model.tokens import MAX_TOKEN_BYTES, Tokenizer
from w2v_cli.tabular.cells import MISSING
from w2v_cli.tabular.numerals import column_values

log = logging.getLogger(__name__)
Place = Callable[[int], str]  # Given a row's number, it says where that row came from.

_HEAVIEST = 1e290  # No sum of weights below this overflows.
_REMARK = re.compile(r" # +[^\d\s]")  # `Route # 4` is a name.
_NODE = r"(node|vertex|id|user|item|protein|gene|page|character|v|n)"
# The usual headings of an edge's two ends. They name roles in a relation between things of one kind.
SOURCE_HEADING = re.compile(
    rf"#?((source|src|from|start|head|origin|parent|u|follower|citing|sender)([ _]?{_NODE})*"
    rf"|{_NODE}+[ _]?(id)?[ _]?[1a])",
    re.I,
)
TARGET_HEADING = re.compile(
    rf"(target|tgt|dst|dest|destination|to|end|tail|child|v|followee|friend|cited|receiver|recipient)([ _]?{_NODE})*"
    rf"|{_NODE}+[ _]?(id)?[ _]?[2b]",
    re.I,
)

ATTRIBUTE_SHARE = 0.6  # By default, this share of the steps from nodes go to attributes.


@dataclass(frozen=True)
class Edges:
    """The edges of a graph. Nodes are numbered from 1, since 0 stands for the end of a walk."""

    names: list[str]  # The name of each node, after a newline for number 0.
    ends: np.ndarray  # The two nodes of each edge, with shape (edge, 2).
    weights: np.ndarray  # An edge of weight 0 only declares its nodes.
    bipartite: bool  # Whether no node is both a first and a second end.
    repeats_add: bool  # Whether an edge that is listed twice has twice the weight.
    attributes: int = 0  # This many of the last nodes stand for attributes. Walks pass through them unrecorded.

    def with_attributes(self, attributes: Mapping[str, Sequence[str]], weight: float, directed: bool) -> "Edges":
        """Return the graph with a further node for each attribute, which is joined to the nodes that have it.

        The new edges are equally heavy, and at a `weight` of 1 they take ATTRIBUTE_SHARE of the steps from nodes.
        """
        nodes = dict(zip(dict.fromkeys([*self.names, *attributes]), itertools.count()))
        shared = dict(zip(dict.fromkeys(itertools.chain(*attributes.values())), itertools.count(len(nodes))))
        ends = np.array([(nodes[node], shared[name]) for node, own in attributes.items() for name in own], np.int32)
        # An undirected edge leads away from two nodes, so it counts twice.
        leaving = self.weights.sum(dtype=np.float64) * (1 if directed else 2)
        edge_weight = weight * ATTRIBUTE_SHARE / (1 - ATTRIBUTE_SHARE) * (leaving or 1) / len(ends)
        if directed:
            ends = np.vstack([ends, ends[:, ::-1]])
        weights = np.full(len(ends), edge_weight)
        all_ends = np.vstack([self.ends, ends])
        return Edges(
            [*nodes, *shared], all_ends, np.append(self.weights, weights), self.bipartite, self.repeats_add, len(shared)
        )


class EdgeBuilder:
    """Collects edges in batches, and numbers their nodes in order of first appearance."""

    def __init__(self, name: str, tokenizer: Tokenizer) -> None:
        self.refuses_remarks = False  # In text, what follows ` # ` may be a comment or a part of the name.
        self._name = name
        self._fold = tokenizer.fold if tokenizer.lowercase or tokenizer.form != "off" else None
        self._numbers = collections.defaultdict[str, int](itertools.count(1).__next__, {"\n": 0})
        self._ends = [np.zeros((0, 2), np.int32)]
        self._weights = [np.zeros(0)]
        self._prefixes: tuple[str, str] | None = None
        self._unlike_headings: Sequence[str] = ()

    def start_file(self, headings: Sequence[str], bipartite: bool | None) -> None:
        """Say what the two columns of the next edges are called, if anything, and whether they hold two kinds."""
        if bipartite and not self._prefixes:  # The first file's headings serve for all, so that an id stays one id.
            are_distinct = len(set(map(str.lower, headings))) == 2 and all(headings)
            first, second = headings if are_distinct else ("1", "2")
            self._prefixes = f"{first.lstrip('#')}:", f"{second}:"
        if bipartite is None and headings and _are_unlike(*headings):
            self._unlike_headings = headings

    def add(
        self, pairs: Sequence, weights: Sequence | None, place: Place, rows: Sequence[int], delimiter: str = ""
    ) -> None:
        """Add the edges of some numbered rows. The file's `delimiter` helps to read weights with commas in them."""
        names: Any = itertools.chain.from_iterable(pairs)
        if self._prefixes:
            names = (name and prefix + name for name, prefix in zip(names, itertools.cycle(self._prefixes)))
        if self._fold:
            names = map(self._fold, names)
        known = len(self._numbers)
        ends = np.fromiter(map(self._numbers.__getitem__, names), np.int32, 2 * len(pairs)).reshape(-1, 2)
        for name in itertools.islice(reversed(self._numbers), len(self._numbers) - known):
            if self.refuses_remarks and " # " in name and _REMARK.search(name):
                fault = "holds ` # `; put a comment on a line of its own, or pass --delimiter if it is all one name"
            elif not name or len(name.encode(errors="replace")) > MAX_TOKEN_BYTES:
                fault = f"is {f'over {MAX_TOKEN_BYTES:,} bytes long' if name else 'empty'}; correct or remove that row"
            else:
                continue
            row = int((ends == self._numbers[name]).any(axis=1).argmax())
            raise W2VError(f"{place(rows[row])}: a node's name {fault}")
        self._ends.append(ends)
        if weights is None:
            self._weights.append(np.broadcast_to(1.0, len(pairs)))
        else:
            self._weights.append(_checked_weights(weights, lambda row: place(rows[row]), delimiter))

    def finish(self, repeats_add: bool) -> Edges:
        """Return the edges, or refuse ids that have merged. The builder is empty afterwards."""
        self._drop_missing()
        edges = Edges(
            names=list(self._numbers),
            ends=np.concatenate(self._ends),
            weights=np.concatenate(self._weights),
            bipartite=bool(self._prefixes),
            repeats_add=repeats_add,
        )
        self._numbers.clear()
        self._ends.clear()
        self._weights.clear()
        bare_names = (name.rpartition(":")[2] for name in edges.names) if edges.bipartite else edges.names
        refuse_rounded_ids(self._name, bare_names)
        if self._unlike_headings and not edges.bipartite:
            self._refuse_overlap(edges)
        return edges

    def _drop_missing(self) -> None:
        """Remove the nodes such as NULL, with their edges, and renumber the others."""
        spellings = (prefix + name for prefix in self._prefixes or [""] for name in MISSING)
        missing = self._numbers.keys() & map(self._fold or str, spellings)
        if not missing:
            return
        is_node = np.ones(len(self._numbers), bool)
        is_node[[self._numbers.pop(name) for name in missing]] = False
        ends = np.concatenate(self._ends)
        is_whole = is_node[ends].all(axis=1)
        self._ends = [(is_node.cumsum(dtype=np.int32) - 1)[ends[is_whole]]]
        self._weights = [np.concatenate(self._weights)[is_whole]]
        log.warning(f"skipped {(~is_whole).sum():,} of the {len(ends):,} edges of {self._name} for a missing node")

    def _refuse_overlap(self, edges: Edges) -> None:
        in_column = np.zeros((2, len(edges.names)), bool)
        for flags, nodes in zip(in_column, edges.ends[edges.weights > 0].T, strict=True):
            flags[nodes] = True
        in_both = np.flatnonzero(in_column.all(axis=0))
        if len(in_both):
            first, second = map(excerpt, self._unlike_headings)
            raise W2VError(
                f"{self._name}: the ids of {first} and {second} overlap, with {len(in_both):,} in both, such as "
                f"{excerpt(edges.names[in_both[0]])}; pass --bipartite if the columns hold different kinds of thing, "
                "or --no-bipartite if an id is the same node in both"
            )


def _are_unlike(first: str, second: str) -> bool:
    """Whether two headings name different kinds of thing, as `user` and `movie` do but `user1` and `user2` do not."""
    words = re.findall(r"[A-Za-z][a-z]*", f"{first} {second}")
    if any(end.fullmatch(word) for end in (SOURCE_HEADING, TARGET_HEADING) for word in (first, second, *words)):
        return False
    stems = {re.sub(r"[\W\d_]+[ab]?$|(?<=[a-z])[AB]$|^.$", "", heading).lower() for heading in (first, second)}
    return len(stems) == 2 and "" not in stems


def _checked_weights(cells: Sequence[Any], place: Place, delimiter: str) -> np.ndarray:
    try:
        weights = np.fromiter(map(float, cells), np.float64, len(cells))
    except (TypeError, ValueError, OverflowError):
        weights = np.array(column_values(list(map(str, cells)), delimiter, place))
    valid = (weights >= 0) & (weights < _HEAVIEST)
    if valid.all():
        return weights
    row = int(valid.argmin())
    cell = excerpt("" if cells[row] is None else str(cells[row]))
    if -math.inf < weights[row] < 0:
        raise W2VError(
            f"{place(row)}: the weight {cell} is negative; weights must be 0 or more. To ignore them, name only the "
            "columns of the nodes, as in --source 1 --target 2"
        )
    raise W2VError(
        f"{place(row)}: the weight {cell} is not a number from 0 to {_HEAVIEST:g}; correct it, or pass --header if "
        "that row names the columns, --delimiter if names hold spaces, or --adjacency if it lists a node's neighbours"
    )
