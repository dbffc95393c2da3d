"""Building the adjacency lists that walks follow. Memory is in proportion to the nodes plus the edges.

While it is built, an edge is one 64-bit key with its source in the high half, so that sorting groups edges by source.
"""

import itertools
import logging
from dataclasses import dataclass

import numpy as np

from w2v_cli.corpus.graphs.edges import Edges
from w2v_cli.errors import W2VError, excerpts
from w2v_cli.kernels.random import alias_table
from w2v_cli.kernels.walks import Adjacency

log = logging.getLogger(__name__)
_EDGES_AT_ONCE = 1 << 20
_LOW_HALF = 0xFFFFFFFF


@dataclass(frozen=True)
class Graph:
    """A graph that is ready to walk."""

    names: list[str]  # The name of each node, after a newline for number 0. Higher numbers are attributes.
    adjacency: Adjacency
    walked: np.ndarray  # Walks start from these nodes, which are those with an edge in or out.


def build_graph(name: str, edges: Edges, directed: bool) -> Graph:
    """Merge repeated edges, drop those of weight 0, and report what the graph holds."""
    names = edges.names
    nodes = len(names) - edges.attributes
    repeats_add = edges.repeats_add
    ends = edges.ends[edges.weights > 0]
    weights = edges.weights[edges.weights > 0]
    del edges  # Each large array is freed as soon as it has been used.
    if not len(ends):
        raise W2VError(f"{name} holds no edges; write `node node [weight]` rows, with weights above 0")
    listed = len(ends)
    linked = np.zeros(len(names), bool)
    linked[ends] = True
    if not directed:
        ends.sort(axis=1)
    keys, weights = _merged(_keys(ends[:, 0], ends[:, 1]), weights)
    del ends
    if not repeats_add:
        weights[keys & _LOW_HALF < nodes] = 1
    size = len(keys)
    between_nodes = (keys >> 32 < nodes) & (keys & _LOW_HALF < nodes) if len(names) > nodes else np.ones(size, bool)
    own_edges = int(between_nodes.sum())
    own_weighted = weights.min(where=between_nodes, initial=np.inf) < weights.max(where=between_nodes, initial=0)
    del between_nodes
    loops = keys >> 32 == keys & _LOW_HALF
    if not directed:
        keys = np.concatenate([keys, _keys(keys[~loops] & _LOW_HALF, keys[~loops] >> 32)])
        keys, weights = _merged(keys, np.concatenate([weights, weights[~loops]]))
    starts = keys.searchsorted(np.arange(len(names) + 1) << 32)
    weighted = bool(weights.min() < weights.max())
    shares, alias = _alias_tables(starts, weights) if weighted else (np.zeros(0, np.float32), np.zeros(0, np.uint64))

    kind = "directed" if directed else "undirected"
    if own_weighted:
        kind = f"weighted, {kind}"
    oddities = {
        "repeated, whose weights are added": listed - size if repeats_add else 0,
        "attributes": len(names) - nodes,
        "links between nodes and attributes": size - own_edges,
        "loops": int(loops.sum()),
        "dead ends": int((linked & (np.diff(starts) == 0)).sum()),
    }
    notes = "".join(f"; {oddity}: {count:,}" for oddity, count in oddities.items() if count)
    log.info(f"{name}: {int(linked[:nodes].sum()):,} nodes and {own_edges:,} {kind} edges{notes}")
    isolated = np.flatnonzero(~linked)[1:]
    if len(isolated):
        some = excerpts([names[node] for node in isolated[:11]])
        log.warning(f"{len(isolated):,} of the nodes of {name} have no edge, so they get no walk and no vector: {some}")
    adjacency = Adjacency(starts, keys.astype(np.int32), shares, alias, weighted)
    return Graph(names[:nodes], adjacency, np.flatnonzero(linked[:nodes]).astype(np.int32))


def _keys(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return sources.astype(np.int64) << 32 | targets


def _merged(keys: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct keys in order, with the sum of each one's weights. The arguments are overwritten."""
    if weights.min() < weights.max():
        weights[:] = weights[np.argsort(keys, kind="stable")]
    keys.sort()
    is_first = np.append(True, keys[1:] != keys[:-1])
    if is_first.all():
        return keys, weights
    return keys[is_first], np.add.reduceat(weights, np.flatnonzero(is_first))


def _alias_tables(starts: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each edge's share of its source's weight, and an alias table over each node's edges."""
    shares = np.empty(len(weights), np.float32)
    alias = np.empty(len(weights), np.uint64)
    starts = np.unique(starts)  # This leaves out the nodes that no edge leaves.
    batch_starts = np.unique(starts.searchsorted([*range(0, len(weights), _EDGES_AT_ONCE), len(weights)]))
    for first, last in itertools.pairwise(batch_starts):
        batch = slice(starts[first], starts[last])
        offsets = starts[first : last + 1] - starts[first]
        totals = np.add.reduceat(weights[batch], offsets[:-1])
        exact_shares = weights[batch] / np.repeat(totals, np.diff(offsets))
        shares[batch] = exact_shares
        alias[batch] = alias_table(exact_shares, offsets)
    return shares, alias
