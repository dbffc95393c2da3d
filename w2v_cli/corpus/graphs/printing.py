"""Walks with their nodes' names."""

from collections.abc import Iterator

import numpy as np

from w2v_cli.corpus.graphs.walking import Walks
from w2v_cli.corpus.tally import Tally
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.model.vocabulary import PackedWords


def walk_lists(walks: Walks) -> Iterator[list[str]]:
    names = np.array(walks.graph.names, object)
    for ids in walks.blocks():
        yield from (walk[:-1].tolist() for walk in np.split(names[ids], np.flatnonzero(ids == 0) + 1)[:-1])


def walk_text(walks: Walks, separator: str | None) -> Iterator[bytes]:
    """A walk on each line. Refuses names that would be split when it is read."""
    names, tally = walks.graph.names, Tally()
    for name in names[1:]:
        if separator in name if separator else len(name.split()) > 1:
            raise W2VError(
                f"the node {excerpt(name)} holds {repr(separator) if separator else 'a space'}, which parts the nodes "
                "of a walk; pass --separator, with a character that parts the file's columns and is in no name"
            )
    tally.add_counts(PackedWords.of(names), np.zeros(len(names), np.int64))
    for ids in walks.blocks():
        gaps = np.append((ids[:-1] != 0) & (ids[1:] != 0), False) * np.uint8(0xFF)  # a byte that UTF-8 never has
        yield tally.join(ids, gaps).tobytes().replace(b"\xff", (separator or " ").encode())
