"""A vector for each line of text."""

from collections.abc import Sequence

import numpy as np

from w2v_cli.model.vectors import Vectors
from w2v_cli.query.ranking import query_slices


def mean_vectors(vectors: Vectors, lines: Sequence[str]) -> tuple[np.ndarray, list[int]]:
    """The mean vector of each line's known words, or zeros; and how many each line has."""
    means, known = np.zeros((len(lines), vectors.dim), np.float32), list(map(vectors.known_ids, lines))
    for mean, ids in zip(means, known, strict=True):
        parts = query_slices(len(ids), vectors.dim)
        mean[:] = sum(vectors.matrix[ids[part]].sum(axis=0, dtype=np.float64) for part in parts) / max(1, len(ids))
    return means, list(map(len, known))
