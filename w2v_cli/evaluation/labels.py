"""Predicting nodes' labels from their vectors, by node2vec's protocol."""

import logging
import math
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from w2v_cli.config.extras import require_extra
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.model.model import Model
from w2v_cli.tabular.node_rows import NodeRows

log = logging.getLogger(__name__)
Labels = Mapping[str, Iterable[str]]  # of each node
MOST_LABELS = 5000
_NODE = re.compile(r"#?(node|vertex|id|name|word|item|user|paper)([ _]?(id|name))?", re.I)
_LABEL = re.compile(
    r"(label|class|group|category|community|target|tag|club|subject|type|genre|y)(s|es|[ _]?(id|\d+))?", re.I
)
_MARKS = {"0": False, "1": True, "0.0": False, "1.0": True, "False": False, "True": True}


def parse_labels(
    name: str,
    batches: Iterable[list[str]],
    separator: str | None,
    header: bool | None = None,
    column: str | None = None,
) -> Labels:
    """`node label` rows. A node has several labels in further cells, or in further rows."""
    require_extra("labels", "scoring labels")
    table = NodeRows(name, batches, separator, column is not None or header, (_NODE, _LABEL))
    labels, kinds = dict[str, list[str]](), set[str]()
    node = table.column(_NODE) or int(table.header[:1] == [""])  # pandas leaves its index unnamed
    read = _label_reader(table, node, column)
    for batch in table:
        for number, row in zip(*batch, strict=True):
            if len(row) <= node or (own := read(row)) is None:
                raise table.fault(number, row, "is not `node label`; correct that line, or pass --separator")
            if own:
                labels.setdefault(row[node], []).extend(own)
                kinds.update(own)
        if len(kinds) > MOST_LABELS:
            raise W2VError(f"{name} has over the limit of {MOST_LABELS:,} labels; check that its rows are `node label`")
    if len(kinds) < 2:
        raise W2VError(f"{name} has under two labels to tell apart; write `node label` rows")
    if len(kinds) >= len(labels) > 10:
        log.warning(f"{name} has as many labels as nodes, so none can be predicted; see --label-column")
    return labels


def _label_reader(table: NodeRows, node: int, column: str | None) -> Callable[[list[str]], list[str] | None]:
    """From a row to its labels, or to None if it does not fit."""
    header, cells = table.header, [row[node + 1 :] for row in table.first.rows]
    width = len(cells[0]) if cells else 0
    named = [at for at, heading in enumerate(header) if at != node and _LABEL.fullmatch(heading)]
    single = [table.named(column)] if column is not None else [at for at in named if not header[at][-1].isdigit()]
    if not single and width > 1 and all(len(row) == width and set(row) <= _MARKS.keys() for row in cells):
        log.info(f"{table.name}: taking its 0s and 1s for a column for each of {width:,} labels")
        return lambda row: (
            [str(at) for at, cell in enumerate(row[node + 1 :]) if _MARKS[cell]]
            if len(row) == node + 1 + width and set(row[node + 1 :]) <= _MARKS.keys()
            else None
        )
    named = single[:1] or named or [node + 1]
    if column is None and len(named) < len(list(filter(None, header))) - 1:
        used = ", ".join(excerpt(header[at]) for at in named if at < len(header))
        log.warning(f"{table.name}: taking the labels from {used}; --label-column names another column")
    rest = named[-1] if named[-1] >= len(header) - 1 else math.inf  # the last column may run on
    return lambda row: [cell for at, cell in enumerate(row) if cell and (at in named or at > rest)] or None


def score_labels(vectors: Model, labels: Labels, name: str, splits: int, share: float) -> dict[str, Any]:
    """Fit on a `share` of the nodes, and give each other node as many labels as it really has."""
    require_extra("labels", "scoring labels")
    known = {node: i for node in sorted(labels) if (i := vectors.find(node)) is not None}
    if not 1 <= (cut := round(share * len(known))) < len(known):
        missing = next((f", and not {excerpt(node)}" for node in labels if node not in known), "")
        raise W2VError(
            f"the model knows {len(known):,} of the nodes of {name}{missing}, too few to split; check that it holds "
            "`node label` rows, with names as in the graph, and pass --separator if they hold spaces"
        )
    columns = {label: at for at, label in enumerate(sorted({label for node in known for label in labels[node]}))}
    truth, features = np.zeros((len(known), len(columns)), bool), vectors.rows(list(known.values()))
    for row, node in zip(truth, known, strict=True):
        row[[columns[label] for label in labels[node]]] = True
    ours, baseline = [], []
    for seed in range(splits):
        fitted, tested = np.split(np.random.RandomState(seed).permutation(len(known)), [cut])
        ours.append(_f1(_decisions(features[fitted], truth[fitted], features[tested]), truth[tested]))
        baseline.append(_f1(np.tile(truth[fitted].mean(axis=0), (len(tested), 1)), truth[tested]))
    counts = {
        "answered": len(known),
        "total": len(labels),
        "coverage": len(known) / len(labels),
        "labels": len(columns),
    }
    return (
        _summary(ours)
        | counts
        | {"splits": splits, "train_share": share, "baselines": {"commonest": _summary(baseline)}}
    )


def _decisions(features: np.ndarray, truth: np.ndarray, others: np.ndarray) -> np.ndarray:
    """One logistic regression for each label, against the rest."""
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    def decide(flags: np.ndarray) -> np.ndarray:
        if flags.all() or not flags.any():
            return np.full(len(others), np.inf if flags.all() else -np.inf)
        return LogisticRegression(max_iter=300).fit(features, flags).decision_function(others)

    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):  # threads slow such small fits tenfold
        return np.column_stack(list(map(decide, truth.T)))


def _f1(scores: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """Micro and macro. A label that is neither true nor given counts 0, as in scikit-learn."""
    given = np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1) < truth.sum(axis=1, keepdims=True)
    hits, sizes = 2 * (given & truth).sum(axis=0), given.sum(axis=0) + truth.sum(axis=0)
    return hits.sum() / sizes.sum(), (hits / np.maximum(sizes, 1)).mean()


def _summary(scores: list[tuple[float, float]]) -> dict[str, Any]:
    (micro, macro), (micro_sd, macro_sd) = np.mean(scores, axis=0).tolist(), np.std(scores, axis=0).tolist()
    return {"micro_f1": micro, "macro_f1": macro, "micro_f1_std": micro_sd, "macro_f1_std": macro_sd}
