"""Vectors for documents, each of which is the mean of its words' vectors."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from w2v_cli.errors import W2VError
from w2v_cli.model.model import Model
from w2v_cli.query.lookup import with_guesses
from w2v_cli.query.ranking import query_slices

SIF_SMOOTHING = 1e-3
Document = str | Iterable[object]  # Text, or a list of tokens.


class Means(NamedTuple):
    """The vectors of some documents, and how many words went into each."""

    matrix: np.ndarray
    known: list[int]  # The number of each document's tokens that have a vector.
    guessed: list[int]  # The number of those whose vector was built from subwords.


def word_weights(model: Model, weighting: str) -> np.ndarray | None:
    """Return the weight of each word, or None if all weigh the same.

    "sif" is the smooth inverse frequency of Arora et al. (2017). Vectors alone have no counts, so their frequencies are
    estimated from their order by Zipf's law.
    """
    if weighting == "mean":
        return None
    if weighting != "sif":
        raise W2VError(f"weighting must be mean or sif, not {weighting!r}")
    counts = model.vocabulary.counts if model.has_outputs else 1 / np.arange(1, len(model) + 1)
    return (SIF_SMOOTHING / (SIF_SMOOTHING + counts / counts.sum())).astype(np.float32)


def mean_vectors(model: Model, documents: Sequence[Document], weights: np.ndarray | None = None) -> Means:
    """Return the mean of each document's word vectors, each times its weight, or zeros if no word has a vector."""
    tokenizer = model.tokenizer
    numbers: dict[str, int] = {}  # Each distinct word gets a number, so that it is looked up once.
    numbered = []
    for document in documents:
        tokens = tokenizer.split(document) if isinstance(document, str) else map(tokenizer.fold, map(str, document))
        numbered.append([numbers.setdefault(token, len(numbers)) for token in tokens])
    found = with_guesses(model, list(numbers), list(map(model.index.get, numbers)))
    if weights is not None:  # An unseen word is as rare as can be.
        found.rows[:] *= np.where(found.ids >= 0, weights[found.ids], 1)[:, None]
    usable = found.usable.tolist()
    means = Means(np.zeros((len(documents), model.dim), np.float32), [], [])
    for mean, words in zip(means.matrix, numbered, strict=True):
        known = [word for word in words if usable[word]]
        parts = query_slices(len(known), model.dim)
        mean[:] = sum(found.rows[known[part]].sum(axis=0, dtype=np.float64) for part in parts) / max(1, len(known))
        means.known.append(len(known))
        means.guessed.append(int(found.guessed[known].sum()) if model.word_features else 0)
    return means
