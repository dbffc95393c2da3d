"""node2vec's second-order random walks, by rejection sampling, which needs no table for each pair of edges.

A step proposes a neighbour by its edge's weight, and accepts it in proportion to 1/p, 1 or 1/q (Yang et al. 2019).
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from w2v_cli.kernels.compiler.jit import helper, kernel
from w2v_cli.kernels.compiler.memory import peek, prefetch
from w2v_cli.kernels.compiler.pointers import with_pointers
from w2v_cli.kernels.random import below, draw_alias, random_bits

ENDED = -1  # This fills the rest of a walk after a dead end.
_INTERLEAVED = 32  # This many walks take their steps in turn, so that their cache misses overlap.
_TRIES = 8  # After this many rejections, and one more for each neighbour, it is cheaper to weigh every edge.


class Adjacency(NamedTuple):
    """A graph in compressed sparse row form."""

    starts: np.ndarray  # Node i has the edges from starts[i] up to starts[i + 1].
    neighbours: np.ndarray  # The node that each edge leads to, in ascending order among one node's edges.
    shares: np.ndarray  # Each edge's share of its node's total weight.
    alias: np.ndarray  # An alias table of those shares for each node.
    weighted: bool  # If false, all edges weigh the same, and `shares` and `alias` are empty.


class Bias(NamedTuple):
    """The factors on an edge's weight, by where it leads: 1/p, 1 and 1/q, scaled so that max(near, far) is 1."""

    back: float  # The edge returns to the previous node.
    near: float  # The edge leads to a neighbour of the previous node.
    far: float  # The edge leads anywhere else.


@helper
def uniform(key: int, index: int) -> float:
    """Return a uniform float in [0, 1)."""
    return int64(random_bits(key, index) >> uint64(11)) * 2.0**-53


@helper
def edge_to(graph: Adjacency, node: int, other: int) -> int:
    """Return the index of the edge from `node` to `other`, or -1, by binary search. `node` must have an edge."""
    at = graph.starts[node]
    size = graph.starts[node + 1] - graph.starts[node]
    while size > 1:
        half = size >> 1
        # Multiplying by the comparison avoids a branch that would be mispredicted half the time.
        at = at + half * (graph.neighbours[at + half] <= other)
        size = size - half
    return at if graph.neighbours[at] == other else -1


@helper
def share_of(graph: Adjacency, edge: int, degree: int) -> float:
    """Return an edge's share of its node's total weight."""
    return graph.shares[edge] if graph.weighted else 1 / degree


@helper
def propose(graph: Adjacency, start: int, degree: int, key: int, index: int) -> int:
    """Draw a neighbour by weight alone, from the `degree` edges that begin at `start`."""
    if graph.weighted:
        place = draw_alias(graph.alias + start, degree, key, index)
    else:
        place = below(random_bits(key, index), degree)
    return graph.neighbours[start + place]


@helper
def factor(graph: Adjacency, bias: Bias, previous: int, node: int) -> float:
    """Return the factor on an edge that leads to `node`, for a walk that came from `previous`."""
    if node == previous:
        return bias.back
    return bias.near if edge_to(graph, previous, node) >= 0 else bias.far


@helper
def exact_step(graph: Adjacency, bias: Bias, previous: int, start: int, degree: int, key: int) -> int:
    """Draw the next node from the exact distribution, by weighted reservoir sampling over all the edges."""
    chosen = graph.neighbours[start]
    total_weight = 0.0
    for edge in range(start, start + degree):
        weight = share_of(graph, edge, degree) * factor(graph, bias, previous, graph.neighbours[edge])
        total_weight += weight
        if uniform(key, edge) * total_weight < weight:
            chosen = graph.neighbours[edge]
    return chosen


@helper
def biased_step(graph: Adjacency, bias: Bias, previous: int, node: int, key: int) -> int:
    """Draw the node that follows `previous` and `node`, by rejection sampling, or exactly if that keeps failing."""
    start, degree = graph.starts[node], graph.starts[node + 1] - graph.starts[node]
    # The part of the return edge's factor above 1 is drawn separately, or a small p would make most proposals fail.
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
    return exact_step(graph, bias, previous, start, degree, ~key)


@kernel
def walk(
    graph: Adjacency, bias: Bias, key: int, first: int, walks: np.ndarray, length: int, cancelled: np.ndarray
) -> None:
    """Continue each row of `walks` from its first node to `length` nodes.

    A walk depends only on the key and on its number, which is `first` plus its row. Extreme values of p and q
    can make a call take minutes, so it returns early if another thread sets cancelled[0].
    """
    graph = with_pointers(graph)
    biased = bias.back != 1 or bias.near != bias.far
    for group in range(0, len(walks), _INTERLEAVED):
        rows = range(group, min(group + _INTERLEAVED, len(walks)))
        for step in range(1, length):
            if peek(cancelled):
                return
            # The first loop prefetches the edge that each walk will propose, and the second takes the steps.
            for row in rows:
                node = max(walks[row, step - 1], 0)
                bits = random_bits(random_bits(key, (first + row) * length + step), 0)
                edge = graph.starts[node] + below(bits, graph.starts[node + 1] - graph.starts[node])
                prefetch(graph.neighbours, edge, False)
                if graph.weighted:
                    prefetch(graph.alias, edge, False)
            for row in rows:
                node = max(walks[row, step - 1], 0)
                step_key = random_bits(key, (first + row) * length + step)
                start, degree = graph.starts[node], graph.starts[node + 1] - graph.starts[node]
                if degree == 0:  # A walk that has ended reads as node 0, which never has an edge.
                    other = ENDED
                elif biased and step > 1:
                    other = biased_step(graph, bias, walks[row, step - 2], node, step_key)
                else:
                    other = propose(graph, start, degree, step_key, 0)
                walks[row, step] = other
                prefetch(graph.starts, other, False)
