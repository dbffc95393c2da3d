"""Limiting what a query may be answered with."""

from collections.abc import Iterable

import numpy as np

from w2v_cli.model.model import Model


def barred(vectors: Model, only: Iterable[str] | None, exclude: Iterable[str] | None) -> np.ndarray | None:
    """A flag for each word that is not to be an answer. Unknown names are passed over."""
    if only is None and exclude is None:
        return None
    flags = np.full(len(vectors), only is not None)
    for names, flag in ((only, False), (exclude, True)):
        flags[[i for i in map(vectors.find, () if names is None else names) if i is not None]] = flag
    return flags
