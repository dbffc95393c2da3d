"""The edges that a graph already has, which a suggestion of new links leaves out."""

from collections.abc import Sequence

import numpy as np

from w2v_cli.corpus.graphs.edges import Edges
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.model.model import Model


class KnownLinks:
    """Each node's neighbours, whatever the edges' direction. A node has its id in the model, or else a later number."""

    def __init__(self, model: Model, edges: Edges) -> None:
        found = list(map(model.row_of, edges.names[1:]))
        if found and all(i is None for i in found):
            raise W2VError(
                f"the model has no node of the known edges, such as {excerpt(edges.names[1])}; "
                "give the edges that it was trained on, with the flags that read them then"
            )
        numbers = np.array([0, *(len(model) + place if i is None else i for place, i in enumerate(found))])
        ends = numbers[edges.ends]
        self._in_model = len(model)
        self._size = len(model) + len(found)
        self._kinds = [np.unique(side[side < len(model)]) for side in ends.T] if edges.bipartite else []
        self._kind_of = np.full(self._size, -1)
        for kind, nodes in enumerate(self._kinds):
            self._kind_of[nodes] = kind
        one, other = ends[(edges.weights > 0) & (ends[:, 0] != ends[:, 1])].astype(np.int64).T
        keys = np.unique(np.concatenate([one << 32 | other, other << 32 | one]))
        self._neighbours = keys & 0xFFFFFFFF
        self._starts = (keys >> 32).searchsorted(np.arange(self._size + 1))
        degrees = np.diff(self._starts)
        self._degrees = degrees.astype(np.float32)
        self._weights = 1 / np.log(np.maximum(degrees, 2))

    def neighbours(self, node: int) -> np.ndarray:
        """Return a node's neighbours, in ascending order."""
        return self._neighbours[self._starts[node] : self._starts[node + 1]]

    def ruled_out(self, nodes: Sequence[int]) -> list[np.ndarray]:
        """Return arrays of the ids that the `nodes` cannot gain a link to. In a bipartite graph, those of one kind."""
        linked = (each[: each.searchsorted(self._in_model)] for each in map(self.neighbours, nodes))
        return [*linked, *(self._kinds[kind] for kind in set(self._kind_of[list(nodes)].tolist()) - {-1})]

    def baseline_score(self, one: int, other: int) -> float:
        """Return the Adamic-Adar index: the sum of 1 / log(degree) over the neighbours that two nodes share.

        The two kinds of node in a bipartite graph share none, so there it is the product of their degrees.
        """
        if self._kinds:
            return self._degrees[one] * self._degrees[other]
        return self._weights[np.intersect1d(self.neighbours(one), self.neighbours(other), assume_unique=True)].sum()

    def baseline_votes(self, nodes: np.ndarray) -> np.ndarray:
        """Return `baseline_score` between each of the `nodes` and every node of the model."""
        if self._kinds:
            return np.outer(self._degrees[nodes], self._degrees[: self._in_model])
        votes = np.zeros((len(nodes), self._in_model), np.float32)
        for row, node in zip(votes, nodes.tolist(), strict=True):
            shared = self.neighbours(node)
            if len(shared):
                reached = list(map(self.neighbours, shared.tolist()))
                weights = np.repeat(self._weights[shared], list(map(len, reached)))
                row[:] = np.bincount(np.concatenate(reached), weights, self._size)[: self._in_model]
        return votes
