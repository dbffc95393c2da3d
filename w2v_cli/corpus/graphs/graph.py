"""A graph that is ready to walk, in memory that follows its nodes and edges."""

import itertools
import logging
from dataclasses import dataclass

import numpy as np

from w2v_cli.corpus.graphs.edges import Edges
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.kernels.random import alias_table
from w2v_cli.kernels.walks import Adjacency

log = logging.getLogger(__name__)
_EDGES_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Graph:
    names: list[str]  # the first is the end of a line
    adjacency: Adjacency
    walked: np.ndarray  # the nodes that have an edge, in or out


def build_graph(name: str, edges: Edges, directed: bool) -> Graph:
    """Repeated edges add their weights, and an edge of no weight is none. `edges` is used up."""
    names, ends, weights = list(edges.numbers), np.concatenate(edges.ends), np.concatenate(edges.weights)
    edges.numbers.clear()
    edges.ends, edges.weights = [], []
    if not weights.all():
        ends, weights = ends[weights > 0], weights[weights > 0]
    if not len(ends):
        raise W2VError(f"{name} holds no edges; write `node node [weight]` rows, with weights above 0")
    linked, listed = np.zeros(len(names), bool), len(ends)
    linked[ends] = True
    if not directed:
        ends.sort(axis=1)
    keys, weights = _merged(_keys(ends[:, 0], ends[:, 1]), weights)
    size, loops = len(keys), keys >> 32 == keys & 0xFFFFFFFF
    del ends
    if not directed:
        keys = np.concatenate([keys, _keys(keys[~loops] & 0xFFFFFFFF, keys[~loops] >> 32)])
        keys, weights = _merged(keys, np.concatenate([weights, weights[~loops]]))
    starts = keys.searchsorted(np.arange(len(names) + 1) << 32)
    weighted = bool(weights.min() < weights.max())
    shares, alias = _tables(starts, weights) if weighted else (np.zeros(0, np.float32), np.zeros(0, np.uint64))

    dead_ends = int((linked & (np.diff(starts) == 0)).sum())
    notes = {"repeated, whose weights are added": listed - size, "loops": int(loops.sum()), "dead ends": dead_ends}
    log.info(
        f"{name}: {int(linked.sum()):,} nodes and {size:,} "
        f"{'weighted, ' * weighted}{'' if directed else 'un'}directed edges"
        + "".join(f"; {note}: {count:,}" for note, count in notes.items() if count)
    )
    if len(lone := np.flatnonzero(~linked)[1:]):
        some = ", ".join(excerpt(names[node]) for node in lone[:10]) + ", …" * (len(lone) > 10)
        log.warning(f"{len(lone):,} of the nodes of {name} have no edge, so they get no walk and no vector: {some}")
    adjacency = Adjacency(starts, keys.astype(np.int32), shares, alias, weighted)
    return Graph(names, adjacency, np.flatnonzero(linked).astype(np.int32))


def _keys(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return sources.astype(np.int64) << 32 | targets


def _merged(keys: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sorted, with one of each. The arguments are overwritten."""
    if weights.min() < weights.max():
        weights[:] = weights[np.argsort(keys, kind="stable")]
    keys.sort()
    first = np.append(True, keys[1:] != keys[:-1])
    return (keys, weights) if first.all() else (keys[first], np.add.reduceat(weights, np.flatnonzero(first)))


def _tables(starts: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shares, alias, starts = np.empty(len(weights), np.float32), np.empty(len(weights), np.uint64), np.unique(starts)
    cuts = np.unique(starts.searchsorted([*range(0, len(weights), _EDGES_AT_ONCE), len(weights)]))
    for first, last in itertools.pairwise(cuts):
        part, own = slice(starts[first], starts[last]), starts[first : last + 1] - starts[first]
        shares[part] = exact = weights[part] / np.repeat(np.add.reduceat(weights[part], own[:-1]), np.diff(own))
        alias[part] = alias_table(exact, own)
    return shares, alias
