"""A vector for each line of text."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from w2v_cli.model.model import Model
from w2v_cli.query.lookup import with_guesses
from w2v_cli.query.ranking import query_slices


class Means(NamedTuple):
    matrix: np.ndarray
    known: list[int]  # for each line: its words that have a vector
    guessed: list[int]  # and those of them whose vector was built from subwords


def mean_vectors(vectors: Model, lines: Sequence[str | Iterable[object]]) -> Means:
    """The mean vector of each line's words, or zeros if none has a vector."""
    places: dict[str, int] = {}
    tokenizer = vectors.tokenizer
    texts = (tokenizer.split(line) if isinstance(line, str) else map(tokenizer.fold, map(str, line)) for line in lines)
    tokens = [[places.setdefault(word, len(places)) for word in words] for words in texts]
    found = with_guesses(vectors, list(places), list(map(vectors.index.get, places)))
    means, usable = Means(np.zeros((len(lines), vectors.dim), np.float32), [], []), found.usable.tolist()
    for mean, line in zip(means.matrix, tokens, strict=True):
        ids = [place for place in line if usable[place]]
        parts = query_slices(len(ids), vectors.dim)
        mean[:] = sum(found.rows[ids[part]].sum(axis=0, dtype=np.float64) for part in parts) / max(1, len(ids))
        means.known.append(len(ids))
        means.guessed.append(int(found.guessed[ids].sum()) if vectors.word_features else 0)
    return means


def guesses_notice(count: int) -> str:
    return f"built vectors from subwords for {count:,} of the words, which are not in the vocabulary"
