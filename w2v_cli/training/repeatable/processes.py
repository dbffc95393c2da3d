"""The processes that share a run. A run asks this object for whatever would differ if there were several."""

from collections.abc import Sequence
from typing import Any

from w2v_cli.config.settings import RunSettings, Settings
from w2v_cli.corpus.counting import count_corpus
from w2v_cli.corpus.counts import TokenCounts
from w2v_cli.corpus.source import Corpus
from w2v_cli.corpus.spool import Spool
from w2v_cli.progress import Watcher


class SingleProcess:
    """The communicator of a run without MPI, in which every collective returns its input. `mpi` has the other kind."""

    rank = 0
    size = 1
    bytes_sent = 0
    seconds_waited = 0.0

    @property
    def is_first(self) -> bool:
        """Whether this process reports progress and writes the outputs."""
        return self.rank == 0

    def alltoall(self, values: Sequence[Any]) -> list[Any]:
        """Send each process its value, and return the one that each sent here. All must call this together."""
        return list(values)

    def allgather(self, value: Any) -> list[Any]:
        """Return every process's value. All must call this together."""
        return self.alltoall([value] * self.size)

    def check_inputs(self, source: Corpus, run: RunSettings) -> None:
        """Refuse inputs that the processes cannot all read."""

    def check_parts(self, parts: int | None, most_parts: int | None = None) -> None:
        """Refuse to run with more processes than parts. The vocabulary allows `most_parts`, if it is known."""

    def count(self, source: Corpus, settings: Settings, run: RunSettings, spool: Spool, watch: Watcher) -> TokenCounts:
        """Return the counts of the whole corpus, and leave this process's share of it in `spool`."""
        return count_corpus(source, settings, run, spool, watch)

    def report(self) -> dict[str, Any]:
        """Return the fields of the run's report that describe its processes."""
        return {}
