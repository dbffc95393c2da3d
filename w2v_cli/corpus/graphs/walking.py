"""Random walks over a graph. They are made on all threads, and depend only on the graph and the settings."""

import functools
import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from w2v_cli.config.settings import Settings
from w2v_cli.corpus.graphs.graph import Graph
from w2v_cli.corpus.tally import Tally
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.machine import usable_cpus
from w2v_cli.kernels.walks import ENDED, Bias, walk
from w2v_cli.model.vocabulary import PackedWords
from w2v_cli.parallel import bounded_map

_STEPS_AT_ONCE = 1 << 18


class Walks:
    """The walks of a graph. Each round has one walk from every node, and visits the nodes in an order of its own."""

    def __init__(self, graph: Graph, settings: Settings, threads: int | None) -> None:
        assert settings.walks and settings.walk_length and settings.p and settings.q
        self.graph = graph
        self.count = settings.walks * len(self.graph.walked)
        self._rounds = settings.walks
        self._length = settings.walk_length
        highest = max(1, 1 / settings.q)
        self._bias = Bias(back=1 / settings.p / highest, near=1 / highest, far=1 / settings.q / highest)
        self._key = int.from_bytes(hashlib.sha256(f"walks {settings.seed}".encode()).digest()[:7], "little")
        self._threads = min(threads or usable_cpus(), 64)

    def blocks(self) -> Iterator[np.ndarray]:
        """Yield the walks in order, as arrays of node numbers with a 0 after each walk."""
        cancelled = np.zeros(1, np.int64)
        walk_from = functools.partial(self._walk, cancelled)
        # An empty call compiles the kernel on this thread, where Ctrl-C need not wait for it.
        walk_from((0, self.graph.walked[:0]))
        with ThreadPoolExecutor(self._threads) as pool:
            try:
                yield from bounded_map(pool, walk_from, self._starts(), 2 * self._threads)
            finally:
                cancelled[0] = 1

    def as_lists(self) -> Iterator[list[str]]:
        """Yield each walk as a list of the names of its nodes."""
        names = np.array(self.graph.names, object)
        for ids in self.blocks():
            for nodes in np.split(names[ids], np.flatnonzero(ids == 0) + 1)[:-1]:
                yield nodes[:-1].tolist()

    def as_text(self, separator: str | None) -> Iterator[bytes]:
        """Yield the walks as text, one on each line. Refuse a name that would be split when that text is read."""
        names = self.graph.names
        for name in names[1:]:
            if separator in name if separator else len(name.split()) > 1:
                raise W2VError(
                    f"the node {excerpt(name)} holds {repr(separator) if separator else 'a space'}, which separates "
                    "the nodes of a walk; pass --separator with a character that is in no name"
                )
        tally = Tally()
        tally.add_counts(PackedWords.of(names), np.zeros(len(names), np.int64))
        for ids in self.blocks():
            between_nodes = np.append((ids[:-1] != 0) & (ids[1:] != 0), False)
            gaps = np.where(between_nodes, np.uint8(0xFF), np.uint8(0))  # UTF-8 never has this byte.
            yield tally.join(ids, gaps).tobytes().replace(b"\xff", (separator or " ").encode())

    def _starts(self) -> Iterator[tuple[int, np.ndarray]]:
        """Yield, for each call of the kernel, the number of its first walk and the first node of each of its walks."""
        random = np.random.RandomState(self._key % 2**32)  # Its stream is the same in every NumPy version.
        nodes = self.graph.walked
        piece = max(1, _STEPS_AT_ONCE // self._length)
        rounds_at_once = max(1, piece // len(nodes))
        for done in range(0, self._rounds, rounds_at_once):
            rounds = min(rounds_at_once, self._rounds - done)
            order = np.concatenate([random.permutation(nodes) for _ in range(rounds)])
            yield from ((done * len(nodes) + at, order[at : at + piece]) for at in range(0, len(order), piece))

    def _walk(self, cancelled: np.ndarray, start: tuple[int, np.ndarray]) -> np.ndarray:
        """Return the walks for one item of `_starts`."""
        first, nodes = start
        walks = np.zeros((len(nodes), self._length + 1), np.int32)
        walks[:, 0] = nodes
        walk(self.graph.adjacency, self._bias, self._key, first, walks, self._length, cancelled)
        if len(self.graph.adjacency.starts) > len(self.graph.names) + 1:  # Steps onto attributes are not recorded.
            return walks[(walks != ENDED) & (walks < len(self.graph.names))]
        return walks[walks != ENDED] if ENDED in walks[:, -2] else walks.reshape(-1)
