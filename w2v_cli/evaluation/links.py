"""Link prediction: whether cosines tell held-out edges from non-edges, and whether `recommend` finds those edges.

The area under the ROC curve is the chance that an edge outscores a non-edge. Direction and weights are ignored.
An edge is one 64-bit key, with the lower node's number in its high half.
"""

import collections
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from w2v_cli.config.settings import Rules
from w2v_cli.corpus.graphs.edges import Edges
from w2v_cli.errors import W2VError
from w2v_cli.evaluation.pairs import mean_ranks
from w2v_cli.model.matrix import tile_slices
from w2v_cli.model.model import Model
from w2v_cli.query.links import KnownLinks
from w2v_cli.query.neighbours import row_cosines
from w2v_cli.query.recommending import Recommender

Links = list[tuple[str, str]]
SEED = 0
RECALL_AT = 10
_MOST_RANKED = 5_000  # Each ranked node scores the whole graph, so a larger test is sampled.
_MOST_DRAWS = 100  # The graph counts as complete if this many rounds of sampling find no non-edge.


def links_of(edges: Edges) -> Links:
    """Return the edges by name, without loops."""
    ends = edges.ends[(edges.weights > 0) & (edges.ends[:, 0] != edges.ends[:, 1])]
    return [(edges.names[one], edges.names[other]) for one, other in ends.tolist()]


def score_links(model: Model, held_out: Links, known: Edges) -> dict[str, Any]:
    """Score the held-out edges whose nodes both have vectors, against as many non-edges, beside a baseline.

    An edge that is also known was not held out, and is left out.
    """
    # Nodes are numbered in the order of their names, so that every model of a graph meets the same non-edges.
    names = sorted({*known.names[1:], *(name for link in held_out for name in link)})
    number_of = {name: number for number, name in enumerate(names)}
    ids = np.array([-1 if found is None else found for found in map(model.find, names)])
    known_ends = np.array([0, *map(number_of.get, known.names[1:])])[known.ends[known.weights > 0]]
    held_ends = np.array([[number_of[one], number_of[other]] for one, other in held_out]).reshape(-1, 2)
    known_keys = np.unique(_keys(known_ends))
    held_keys = np.unique(_keys(held_ends))
    new_keys = np.setdiff1d(held_keys, known_keys)
    if len(held_keys) and not len(new_keys):
        raise W2VError("every held-out edge is also a known one, one way round or the other; train without them")
    edges = _ends(new_keys)
    edges = edges[(ids[edges] >= 0).all(axis=1)]
    counts = {
        "answered": len(edges),
        "total": len(new_keys),
        "coverage": len(edges) / max(len(new_keys), 1),
        "also_known": len(held_keys) - len(new_keys),
    }
    baseline = "popularity" if known.bipartite else "adamic_adar"  # Nodes of two kinds share no neighbours.
    if not len(edges):
        return {"auc": None} | counts | {"non_edges": 0, "baselines": {baseline: {"auc": None}}}

    all_ends = np.vstack([known_ends, held_ends])
    sides = [np.unique(side) for side in all_ends.T] if known.bipartite else [np.unique(all_ends)] * 2
    non_edges = _non_edges([side[ids[side] >= 0] for side in sides], np.union1d(known_keys, held_keys), len(edges))
    pairs = np.vstack([edges, non_edges])
    cosines = np.concatenate(
        [row_cosines(*map(model.rows, ids[pairs[part]].T)) for part in tile_slices(len(pairs), model.dim)]
    )
    links = KnownLinks(model, known)
    baseline_scores = np.array([links.baseline_score(one, other) for one, other in ids[pairs].tolist()])
    baselines = {baseline: {"auc": _auc(baseline_scores, len(edges))}}
    return {"auc": _auc(cosines, len(edges))} | counts | {"non_edges": len(non_edges), "baselines": baselines}


def add_recall(score: dict[str, Any], model: Model, held_out: Links, known: Edges) -> None:
    """Add to the result of `score_links` the mean share of a node's held-out neighbours that are among its suggestions.

    A node with no vector is a miss for both methods.
    """
    (baseline,) = score["baselines"].values()
    score["recall"] = baseline["recall"] = None
    score["ranked_nodes"] = 0
    if not score["answered"]:
        return
    links = KnownLinks(model, known)
    hidden = collections.defaultdict[str, set[str]](set)
    for one, other in held_out:
        first, second = model.find(one), model.find(other)
        if first is None or second is None or second not in links.neighbours(first):
            hidden[one].add(other)
            hidden[other].add(one)
    nodes = np.random.RandomState(SEED).permutation(np.array(sorted(hidden), object))[:_MOST_RANKED]
    askers = [node for node in nodes if model.find(node) is not None]
    recommender = replace(Recommender.of(model), links=links)
    queries = [recommender.query([node], Rules()) for node in askers]
    for result, method in (
        (score, recommender),
        (baseline, replace(recommender, votes=links.baseline_votes, history=None)),
    ):
        found = (
            len(set(ids.tolist()).intersection(map(model.find, hidden[node]))) / len(hidden[node])
            for node, (ids, _) in zip(askers, method.rank(queries, RECALL_AT), strict=True)
        )
        result["recall"] = sum(found) / len(nodes)
    score["ranked_nodes"] = len(nodes)


def _keys(ends: np.ndarray) -> np.ndarray:
    return ends.min(axis=1).astype(np.int64) << 32 | ends.max(axis=1)


def _ends(keys: np.ndarray) -> np.ndarray:
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF])


def _non_edges(sides: Sequence[np.ndarray], edge_keys: np.ndarray, count: int) -> np.ndarray:
    """Draw `count` pairs, with one node from each side, that are neither loops nor edges."""
    random = np.random.RandomState(SEED)  # Its stream is the same in every NumPy version.
    found = np.zeros((0, 2), np.int64)
    for _ in range(_MOST_DRAWS):
        pairs = np.column_stack([random.choice(side, 2 * count + 100) for side in sides])
        found = np.vstack([found, pairs[(pairs[:, 0] != pairs[:, 1]) & ~np.isin(_keys(pairs), edge_keys)]])
        if len(found) >= count:
            break
    if not len(found):
        raise W2VError("every two nodes of the graph have an edge, so there are no non-edges to score against")
    return found[:count]


def _auc(scores: np.ndarray, positives: int) -> float:
    """Return the chance that one of the first `positives` scores beats one of the others. A tie counts as half."""
    wins = mean_ranks(scores)[:positives].sum() - positives * (positives + 1) / 2
    return float(wins / (positives * (len(scores) - positives)))
