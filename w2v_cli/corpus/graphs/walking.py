"""Walks over a graph, made on all threads. They follow from the seed alone."""

import collections
import hashlib
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from w2v_cli.config.settings import Settings
from w2v_cli.corpus.graphs.lists import EdgeList
from w2v_cli.files.machine import usable_cpus
from w2v_cli.kernels.walks import ENDED, Bias, walk

_STEPS_AT_ONCE = 1 << 18


class Walks:
    """Each round has a walk from every node, in an order of its own."""

    def __init__(self, edges: EdgeList, settings: Settings) -> None:
        assert settings.walks and settings.walk_length and settings.p and settings.q
        self.graph = edges.graph(settings)
        self._rounds, self._length, highest = settings.walks, settings.walk_length, max(1, 1 / settings.q)
        self._bias = Bias(1 / settings.p / highest, 1 / highest, 1 / settings.q / highest)
        self._key = int.from_bytes(hashlib.sha256(f"walks {settings.seed}".encode()).digest()[:7], "little")
        self._threads = min(edges.run.threads or usable_cpus(), 64)
        self.count = self._rounds * len(self.graph.walked)

    def blocks(self) -> Iterator[np.ndarray]:
        """The nodes' numbers, with 0 after each walk."""
        self._walk(0, self.graph.walked[:0])  # any compiling happens here, where Ctrl-C need not wait for it
        waiting, first = collections.deque[Future[np.ndarray]](), 0
        with ThreadPoolExecutor(self._threads) as pool:
            for nodes in self._beginnings():
                waiting.append(pool.submit(self._walk, first, nodes))
                first += len(nodes)
                if len(waiting) > 2 * self._threads:
                    yield waiting.popleft().result()
            yield from (block.result() for block in waiting)

    def _beginnings(self) -> Iterator[np.ndarray]:
        random, nodes = np.random.RandomState(self._key % 2**32), self.graph.walked  # the same in every NumPy version
        step = max(1, _STEPS_AT_ONCE // self._length)
        together = max(1, step // len(nodes))  # rounds of a small graph
        for done in range(0, self._rounds, together):
            order = np.concatenate([random.permutation(nodes) for _ in range(min(together, self._rounds - done))])
            yield from (order[start : start + step] for start in range(0, len(order), step))

    def _walk(self, first: int, nodes: np.ndarray) -> np.ndarray:
        walks = np.zeros((len(nodes), self._length + 1), np.int32)
        walks[:, 0] = nodes
        walk(self.graph.adjacency, self._bias, self._key, first, walks, self._length)
        return walks[walks != ENDED] if ENDED in walks[:, -2] else walks.reshape(-1)
