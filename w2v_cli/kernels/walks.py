"""node2vec's second-order random walks, with no table for each pair of edges.

A step proposes a neighbour by its weight, and accepts it in proportion to 1/p, 1 or 1/q (Yang et al. 2019).
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from w2v_cli.kernels.compiler.jit import helper, kernel
from w2v_cli.kernels.compiler.memory import prefetch
from w2v_cli.kernels.compiler.pointers import with_pointers
from w2v_cli.kernels.random import below, draw_alias, random_bits

ENDED = -1  # fills a walk after a dead end
_ABREAST = 32  # walks that step in turn, so that their cache misses overlap
_TRIES = 8  # proposals, and one more for each neighbour, before it is cheaper to weigh them all


class Adjacency(NamedTuple):
    """Each node's edges are a run of the other arrays, in order of neighbour."""

    starts: np.ndarray
    neighbours: np.ndarray
    shares: np.ndarray  # of its node's weight
    alias: np.ndarray  # a table for each node
    weighted: bool  # otherwise those two are empty


class Bias(NamedTuple):
    """Factors on an edge's weight, by where it leads. The larger of `near` and `far` is 1."""

    back: float  # to the previous node
    near: float  # to one that the previous node has an edge to
    far: float


@helper
def uniform(key: int, index: int) -> float:
    return int64(random_bits(key, index) >> uint64(11)) * 2.0**-53


@helper
def edge_to(graph: Adjacency, node: int, other: int) -> int:
    """Its index, or -1. The node must have an edge."""
    at, size = graph.starts[node], graph.starts[node + 1] - graph.starts[node]
    while size > 1:
        half = size >> 1
        at, size = at + half * (graph.neighbours[at + half] <= other), size - half
    return at if graph.neighbours[at] == other else -1


@helper
def share_of(graph: Adjacency, edge: int, degree: int) -> float:
    return graph.shares[edge] if graph.weighted else 1 / degree


@helper
def propose(graph: Adjacency, start: int, degree: int, key: int, index: int) -> int:
    place = (
        draw_alias(graph.alias + start, degree, key, index)
        if graph.weighted
        else below(random_bits(key, index), degree)
    )
    return graph.neighbours[start + place]


@helper
def factor(graph: Adjacency, bias: Bias, previous: int, node: int) -> float:
    if node == previous:
        return bias.back
    return bias.near if edge_to(graph, previous, node) >= 0 else bias.far


@helper
def weigh_all(graph: Adjacency, bias: Bias, previous: int, start: int, degree: int, key: int) -> int:
    chosen, whole = graph.neighbours[start], 0.0
    for edge in range(start, start + degree):
        weight = share_of(graph, edge, degree) * factor(graph, bias, previous, graph.neighbours[edge])
        whole += weight
        if uniform(key, edge) * whole < weight:
            chosen = graph.neighbours[edge]
    return chosen


@helper
def biased_step(graph: Adjacency, bias: Bias, previous: int, node: int, key: int) -> int:
    start, degree = graph.starts[node], graph.starts[node + 1] - graph.starts[node]
    # What the way back has above 1 is drawn apart, or a small p would make most proposals fail.
    back = edge_to(graph, node, previous) if bias.back > 1 else -1
    excess = share_of(graph, back, degree) * (bias.back - 1) if back >= 0 else 0.0
    for attempt in range(0, 2 * (_TRIES + degree), 2):
        level = uniform(key, attempt + 1) * (1 + excess)
        if level >= 1:
            return previous
        other = propose(graph, start, degree, key, attempt)
        if level < min(bias.near, bias.far) and other != previous:
            return other
        if level < factor(graph, bias, previous, other):
            return other
    return weigh_all(graph, bias, previous, start, degree, ~key)


@kernel
def walk(graph: Adjacency, bias: Bias, key: int, first: int, walks: np.ndarray, length: int) -> None:
    """Carry on each row of `walks` from its first node. A walk follows from the key and `first` + its row."""
    graph, biased = with_pointers(graph), bias.back != 1 or bias.near != bias.far
    for group in range(0, len(walks), _ABREAST):
        rows = range(group, min(group + _ABREAST, len(walks)))
        for step in range(1, length):
            for row in rows:
                node = max(walks[row, step - 1], 0)
                bits = random_bits(random_bits(key, (first + row) * length + step), 0)
                edge = graph.starts[node] + below(bits, graph.starts[node + 1] - graph.starts[node])
                prefetch(graph.neighbours, edge, False)
                if graph.weighted:
                    prefetch(graph.alias, edge, False)
            for row in rows:
                node, own_key = max(walks[row, step - 1], 0), random_bits(key, (first + row) * length + step)
                start, degree = graph.starts[node], graph.starts[node + 1] - graph.starts[node]
                if degree == 0:  # as node 0 always is
                    other = ENDED
                elif biased and step > 1:
                    other = biased_step(graph, bias, walks[row, step - 2], node, own_key)
                else:
                    other = propose(graph, start, degree, own_key, 0)
                walks[row, step] = other
                prefetch(graph.starts, other, False)
