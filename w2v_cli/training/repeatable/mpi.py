"""The processes of an MPI job. Every message is part of an all-to-all, or a rank's notice that it has stopped."""

import contextlib
import logging
import os
import pickle  # Pickles pass between the ranks of one job, and are never in a file.
import time
import traceback
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from w2v_cli.config.extras import require_extra
from w2v_cli.config.settings import OPTIONS, RunSettings, Settings
from w2v_cli.corpus.counting import ShareCounts, count_share, merge_shares
from w2v_cli.corpus.counts import TokenCounts
from w2v_cli.corpus.source import Corpus
from w2v_cli.corpus.spool import Spool
from w2v_cli.errors import W2VError
from w2v_cli.files.targets import is_stream
from w2v_cli.progress import Progress, Watcher
from w2v_cli.training.repeatable.processes import SingleProcess

_DATA_TAG = 1
_STOP_TAG = 2
_SPIN_SECONDS = 0.002  # After waiting this long, a rank sleeps between polls.


class Stopped(Exception):
    """Another rank has stopped. `MpiProcesses.leave` returns the reason."""


class _Incoming(NamedTuple):
    """A message that is being received."""

    request: Any
    data: bytearray
    tag: int


class MpiProcesses(SingleProcess):
    """The communicator of a run with --mpi."""

    def __init__(self, expects_others: bool) -> None:
        require_extra("mpi", "--mpi")
        try:
            from mpi4py import MPI
        except (ImportError, RuntimeError):
            raise W2VError("--mpi found no MPI library; load your cluster's, or run pip install mpich") from None
        self._mpi = MPI
        self._world = MPI.COMM_WORLD.Dup()
        self.rank = self._world.Get_rank()
        self.size = self._world.Get_size()
        if self.size == 1 and expects_others:
            raise W2VError(
                "the MPI ranks cannot see each other, so each would train alone. Under Slurm, start them with "
                "srun --mpi=pmix or srun --mpi=pmi2. Otherwise, mpiexec and mpi4py use different MPI libraries; use one"
            )
        self._others = [rank for rank in range(self.size) if rank != self.rank]
        self._outgoing: list[tuple[Any, bytes]] = []  # Each request keeps its data alive until it has been sent.
        self._incoming: dict[int, _Incoming] = {}
        self._stops: dict[int, BaseException | None] = {}  # These ranks have stopped, each with its error if any.

    # The stages of a run.

    def check_inputs(self, source: Corpus, run: RunSettings) -> None:
        others = [*run.side_inputs, *filter(None, [run.update])]
        if self.size > 1 and ("-" in source.paths or any(map(is_stream, others))):
            raise W2VError("with --mpi, every rank reads the inputs, so name files that all can see, not - or a pipe")

    def check_parts(self, parts: int | None, most_parts: int | None = None) -> None:
        if parts and self.size > parts:
            fix = f"start at most {parts}"
            if self.size <= min(most_parts or self.size, OPTIONS["parts"].high):
                fix += f", or pass --parts {self.size} (a run cannot change it on --resume)"
            raise W2VError(f"{self.size} ranks are more than the {parts} of --parts, and each needs one; {fix}")

    def count(self, source: Corpus, settings: Settings, run: RunSettings, spool: Spool, watch: Watcher) -> TokenCounts:
        if self.size == 1:
            return super().count(source, settings, run, spool, watch)

        def watch_and_check(progress: Progress) -> None:
            if self._world.Iprobe(tag=_STOP_TAG):
                raise Stopped
            watch(progress)

        own = count_share(source, self.rank, self.size, settings, run, spool, watch_and_check)
        shares = (self.allgather(ShareCounts.of(own) if rank == self.rank else None)[rank] for rank in range(self.size))
        return merge_shares(own, self.rank, shares, settings, run)

    def report(self) -> dict[str, Any]:
        """With several ranks, their scheduler has the figures that replace these zeros."""
        return {"ranks": self.size, "bytes_sent": 0, "training_bytes_sent": 0, "waiting_seconds": 0.0}

    # These pass the messages.

    def alltoall(self, values: Sequence[Any]) -> list[Any]:
        started = time.monotonic()
        received = {self.rank: values[self.rank]}
        for rank in self._others:
            self._send(rank, _DATA_TAG, values[rank])
        while len(received) < self.size or self._outgoing:
            received |= self._poll([rank for rank in self._others if rank not in received], started)
            if any(rank not in received or failure for rank, failure in self._stops.items()):
                raise Stopped
        self.seconds_waited += time.monotonic() - started
        return [received[rank] for rank in range(self.size)]

    def leave(self, failure: BaseException | None) -> BaseException | None:
        """Wait until every rank has stopped and no message is on its way. Return the lowest rank's error, if any."""
        started = time.monotonic()
        self._stops[self.rank] = failure
        for rank in self._others:
            self._send(rank, _STOP_TAG, failure)
        while len(self._stops) < self.size or self._outgoing:
            self._poll([rank for rank in self._others if rank not in self._stops], started)
        self._world.Free()
        return next((self._stops[rank] for rank in range(self.size) if self._stops[rank]), None)

    def _send(self, rank: int, tag: int, value: Any) -> None:
        data = pickle.dumps(value, 5)
        self._outgoing.append((self._world.Isend(data, rank, tag), data))
        self.bytes_sent += len(data)

    def _poll(self, ranks: list[int], waiting_since: float) -> dict[int, Any]:
        """Return the data that has come from these ranks. MPI's own waiting would spin, and ignore Ctrl-C."""
        status = self._mpi.Status()
        received: dict[int, Any] = {}
        for rank in ranks:
            if rank not in self._incoming and (message := self._world.Improbe(rank, status=status)):
                data = bytearray(status.Get_count(self._mpi.BYTE))
                self._incoming[rank] = _Incoming(message.Irecv(data), data, status.Get_tag())
            if rank in self._incoming and self._incoming[rank].request.Test():
                _, data, tag = self._incoming.pop(rank)
                if tag == _STOP_TAG:
                    self._stops[rank] = pickle.loads(data)
                else:
                    received[rank] = pickle.loads(data)
        self._outgoing = [(request, data) for request, data in self._outgoing if not request.Test()]
        if not received:
            waited = time.monotonic() - waiting_since
            if (waited < _SPIN_SECONDS or self._incoming) and hasattr(os, "sched_yield"):
                os.sched_yield()
            else:
                time.sleep(min(waited / 50, 0.01))
        return received


@contextlib.contextmanager
def joined(expects_others: bool) -> Iterator[MpiProcesses]:
    """Join the job. Only the first rank logs, and only it raises, with its own error or else another rank's."""
    processes = MpiProcesses(expects_others)
    logger = logging.getLogger("w2v_cli")
    level = logger.level
    failure = None
    if not processes.is_first:
        logger.setLevel(logging.CRITICAL)
    try:
        yield processes
    except Stopped:
        pass
    except BaseException as error:
        if processes.is_first:
            processes.leave(W2VError("the first rank stopped"))
            raise
        failure = _for_the_first_rank(error, processes.rank)
    finally:
        logger.setLevel(level)
    failure = processes.leave(failure)
    if failure and processes.is_first:
        raise failure


def _for_the_first_rank(error: BaseException, rank: int) -> BaseException:
    """Return an error in a form that can be sent, and that names the rank."""
    if isinstance(error, KeyboardInterrupt):
        return error
    if isinstance(error, W2VError | OSError | MemoryError):
        return W2VError(f"rank {rank}: {str(error) or 'out of memory; start more ranks'}")
    return RuntimeError(f"rank {rank}: {''.join(traceback.format_exception(error))}")
