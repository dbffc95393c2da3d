"""Forwards `Source` and `TextSource`, whose home is `source.py`, under the names `Input` and `Corpus`."""

from typing import Any

from w2v_cli.corpus.source import BLOCK, TABLE_FLAGS, Blocks, Source
from w2v_cli.corpus.source import TextSource as Corpus

__all__ = ["BLOCK", "TABLE_FLAGS", "Blocks", "Corpus", "Input"]


class Input(Source):
    """Forwards `Source`, for the edge list."""

    def count(self: Any, settings: Any, run: Any, spool: Any, watch: Any) -> Any:
        from w2v_cli.corpus.counting import count_walks

        return count_walks(self, settings, spool, watch)

    def keep_in_memory(self) -> None:
        self.keeps_graph = True
