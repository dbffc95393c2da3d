"""Predicting the labels of nodes or documents from their vectors, by node2vec's protocol.

One logistic regression for each label is fitted on some nodes. Each other node is then given as many labels as it
really has.
"""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from w2v_cli.config.extras import require_extra
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.model.matrix import unit_rows
from w2v_cli.model.model import Model
from w2v_cli.tabular.benchmarks import Labels

_STRENGTHS = (1.0, 0.1, 10.0, 100.0)  # A fixed split's `val` nodes choose among these values of C. The first is usual.


def score_labels(
    vectors: Model, labels: Labels, name: str, splits: int, share: float, fixed_split: Mapping[str, str] | None = None
) -> tuple[dict[str, Any], Labels]:
    """Score random splits that fit on a `share` of the nodes, or else one that gives each node train, val or test.

    Return the scores, and the labels that the test nodes of the first split were given.
    """
    require_extra("labels", "scoring labels")
    ids = {node: vectors.find(node) for node in sorted(labels)}
    nodes = [node for node, found in ids.items() if found is not None]
    if not fixed_split and not 1 <= round(share * len(nodes)) < len(nodes):
        missing = next((f", and not {excerpt(node)}" for node in labels if ids[node] is None), "")
        raise W2VError(
            f"the model knows {len(nodes):,} of the nodes of {name}{missing}, too few to split; check that it holds "
            "`node label` rows, with names as in the graph, or name the labels with --label-column"
        )
    kinds = sorted({label for node in nodes for label in labels[node]})
    columns = {label: column for column, label in enumerate(kinds)}
    truth = np.zeros((len(nodes), len(kinds)), bool)
    for row, node in zip(truth, nodes, strict=True):
        row[[columns[label] for label in labels[node]]] = True
    features = vectors.rows([found for found in ids.values() if found is not None])

    strength = _STRENGTHS[0]
    if fixed_split:
        fitted, checked, tested = _parts_of(fixed_split, nodes)
        divisions = [[fitted, tested]]
        share = len(fitted) / len(nodes)
        features = unit_rows(features)  # So few nodes are fitted that the vectors' lengths would mislead.
        if len(checked):
            strength = max(
                _STRENGTHS, key=lambda c: _accuracy(_predict(features, truth, fitted, checked, c), truth[checked])
            )
    else:
        orders = (np.random.RandomState(seed).permutation(len(nodes)) for seed in range(splits))
        divisions = [np.split(order, [round(share * len(nodes))]) for order in orders]
    ours = []
    baseline = []
    predictions: Labels = {}
    for fitted, tested in divisions:
        given = _predict(features, truth, fitted, tested, strength)
        commonest = _best_labels(np.tile(truth[fitted].mean(axis=0), (len(tested), 1)), truth[tested])
        ours.append((*_f1(given, truth[tested]), _accuracy(given, truth[tested])))
        baseline.append((*_f1(commonest, truth[tested]), _accuracy(commonest, truth[tested])))
        predictions = predictions or {
            nodes[node]: [kinds[column] for column in np.flatnonzero(row)]
            for node, row in zip(tested, given, strict=True)
        }
    counts = {"answered": len(nodes), "total": len(labels), "coverage": len(nodes) / len(labels), "labels": len(kinds)}
    protocol = {"splits": len(divisions), "train_share": share, "tested": len(divisions[0][1])}
    return _summary(ours) | counts | protocol | {"baselines": {"commonest": _summary(baseline)}}, predictions


def _parts_of(split: Mapping[str, str], nodes: list[str]) -> list[np.ndarray]:
    """Return the indices of the train, val and test nodes."""
    parts = {part: np.flatnonzero([split.get(node) == part for node in nodes]) for part in ("train", "val", "test")}
    for part in ("train", "test"):
        if not len(parts[part]):
            raise W2VError(
                f"no node that --fixed-split marks as {part} has both a label and a vector; check that all three "
                "files write the nodes alike"
            )
    return list(parts.values())


def _predict(
    features: np.ndarray, truth: np.ndarray, fitted: np.ndarray, tested: np.ndarray, strength: float
) -> np.ndarray:
    """Fit each label against the rest, and return flags for the labels that each tested node is given."""
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    def decide(flags: np.ndarray) -> np.ndarray:
        if flags.all() or not flags.any():
            return np.full(len(tested), np.inf if flags.all() else -np.inf)
        classifier = LogisticRegression(C=strength, max_iter=300).fit(features[fitted], flags)
        return classifier.decision_function(features[tested])

    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):  # Threads slow such small fits tenfold.
        return _best_labels(np.column_stack(list(map(decide, truth[fitted].T))), truth[tested])


def _best_labels(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Flag the best labels of each node, as many as it really has."""
    ranks = np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1)
    return ranks < truth.sum(axis=1, keepdims=True)


def _f1(given: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """Return micro-F1 and macro-F1. A label that is neither true nor given scores 0, as in scikit-learn."""
    twice_hits = 2 * (given & truth).sum(axis=0)
    sizes = given.sum(axis=0) + truth.sum(axis=0)
    return twice_hits.sum() / sizes.sum(), (twice_hits / np.maximum(sizes, 1)).mean()


def _accuracy(given: np.ndarray, truth: np.ndarray) -> float:
    """Return the share of the nodes whose labels are all right."""
    return float((given == truth).all(axis=1).mean())


def _summary(scores: list[tuple[float, float, float]]) -> dict[str, Any]:
    names = ("micro_f1", "macro_f1", "accuracy")
    means = dict(zip(names, np.mean(scores, axis=0).tolist(), strict=True))
    return means | {f"{name}_std": value for name, value in zip(names, np.std(scores, axis=0).tolist(), strict=True)}
