"""A team over MPI. All that passes between ranks is a trade, or a rank's word that it has stopped."""

import contextlib
import logging
import os
import pickle  # between the ranks of one job, and never in a file
import time
import traceback
from collections.abc import Iterator, Sequence
from typing import Any

from w2v_cli.config.extras import require_extra
from w2v_cli.errors import W2VError
from w2v_cli.training.team import Team

_PARCEL, _STOP = 1, 2  # tags
_EAGER = 0.002  # seconds of waiting before a rank sleeps between looks
_SIZES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE")


def launched_with_others() -> bool:
    return any(os.environ.get(name, "1") != "1" for name in _SIZES)


class Stopped(Exception):
    """Another rank has stopped. Leaving the team says why."""


class MpiTeam(Team):
    def __init__(self) -> None:
        require_extra("mpi", "--mpi")
        try:
            from mpi4py import MPI
        except (ImportError, RuntimeError):
            raise W2VError("--mpi found no MPI library; load your cluster's, or run pip install mpich") from None
        self._mpi, self._world = MPI, MPI.COMM_WORLD.Dup()
        self.rank, self.size = self._world.Get_rank(), self._world.Get_size()
        if self.size == 1 and launched_with_others():
            raise W2VError(
                "the ranks cannot see each other, since mpiexec and mpi4py use different MPI libraries; use one"
            )
        self.bytes_sent, self.waited = 0, 0.0
        self._others = [rank for rank in range(self.size) if rank != self.rank]
        self._sending: list[Any] = []
        self._receiving: dict[int, tuple[Any, bytearray, int]] = {}
        self._stops: dict[int, BaseException | None] = {}

    def trade(self, parcels: Sequence[Any]) -> list[Any]:
        started, got = time.monotonic(), {self.rank: parcels[self.rank]}
        for rank in self._others:
            self._send(rank, _PARCEL, parcels[rank])
        while len(got) < self.size or self._sending:
            got |= self._arrivals([rank for rank in self._others if rank not in got], started)
            if any(rank not in got or failure for rank, failure in self._stops.items()):
                raise Stopped
        self.waited += time.monotonic() - started
        return [got[rank] for rank in range(self.size)]

    def check(self) -> None:
        if self._world.Iprobe(tag=_STOP):
            raise Stopped

    def leave(self, failure: BaseException | None) -> BaseException | None:
        """Wait until all have stopped, and no message is on its way. Returns the first rank's failure that has one."""
        started, self._stops[self.rank] = time.monotonic(), failure
        for rank in self._others:
            self._send(rank, _STOP, failure)
        while len(self._stops) < self.size or self._sending:
            self._arrivals([rank for rank in self._others if rank not in self._stops], started)
        self._world.Free()
        return next((self._stops[rank] for rank in range(self.size) if self._stops[rank]), None)

    def _send(self, rank: int, tag: int, value: Any) -> None:
        data = pickle.dumps(value, 5)
        self._sending.append((self._world.Isend(data, rank, tag), data))
        self.bytes_sent += len(data)

    def _arrivals(self, ranks: list[int], since: float) -> dict[int, Any]:
        """Look once. MPI's own waiting would keep a core busy, and could not be interrupted."""
        status, parcels = self._mpi.Status(), dict[int, Any]()
        for rank in ranks:
            if rank not in self._receiving and (message := self._world.Improbe(rank, status=status)):
                data = bytearray(status.Get_count(self._mpi.BYTE))
                self._receiving[rank] = message.Irecv(data), data, status.Get_tag()
            if rank in self._receiving and self._receiving[rank][0].Test():
                _, data, tag = self._receiving.pop(rank)
                (self._stops if tag == _STOP else parcels)[rank] = pickle.loads(data)
        self._sending = [sent for sent in self._sending if not sent[0].Test()]
        if not parcels:
            waited = time.monotonic() - since
            if (waited < _EAGER or self._receiving) and hasattr(os, "sched_yield"):
                os.sched_yield()
            else:
                time.sleep(min(waited / 50, 0.01))
        return parcels


@contextlib.contextmanager
def joined() -> Iterator[MpiTeam]:
    """Only the first rank logs, and only it raises: its own error, or else another rank's."""
    team, logger = MpiTeam(), logging.getLogger("w2v_cli")
    level, failure = logger.level, None
    logger.setLevel(logging.CRITICAL if team.rank else level)
    try:
        yield team
    except Stopped:
        pass
    except BaseException as error:
        if team.rank == 0:
            team.leave(W2VError("the first rank stopped"))
            raise
        failure = _for_the_first_rank(error, team.rank)
    finally:
        logger.setLevel(level)
    failure = team.leave(failure)
    if failure and team.rank == 0:
        raise failure


def _for_the_first_rank(error: BaseException, rank: int) -> BaseException:
    if isinstance(error, KeyboardInterrupt):
        return error
    if isinstance(error, W2VError | OSError | MemoryError):
        return W2VError(f"rank {rank}: {str(error) or 'out of memory; start more ranks'}")
    return RuntimeError(f"rank {rank}: {''.join(traceback.format_exception(error))}")
