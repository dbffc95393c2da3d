"""Training as a team. The first rank runs as if it were alone, and the others do what it asks."""

import contextlib
import itertools
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from w2v_cli.corpus.spool import Spool
from w2v_cli.model.matrix import ComputedMatrix, all_finite
from w2v_cli.model.model import Checkpoint, Model
from w2v_cli.training.cluster.guests import Guests
from w2v_cli.training.cluster.mpi import MpiTeam
from w2v_cli.training.guard import Diverged
from w2v_cli.training.ledger import Outcome
from w2v_cli.training.rounds import Rounds
from w2v_cli.training.start import Trainee

ALONE = {"ranks": 1, "bytes_sent": 0, "training_bytes_sent": 0, "waiting_seconds": 0.0}
_OWN_SIGNAL = 0.3  # seconds in which a signal that was sent to all ranks reaches the first


class Rank(Rounds):
    def __init__(self, team: MpiTeam, trainee: Trainee, spool: Spool) -> None:
        self.team, self.trainee, self.sent_in_rounds = team, trainee, 0
        edges = list(itertools.accumulate(trainee.text.lengths, initial=0))
        self._held = range(edges[team.rank], edges[team.rank + 1])
        self._complete_last_job(spool, edges)
        super().__init__(trainee, spool, self._held.start)
        self._guests = Guests(team, self.weights, self.parts, trainee.rates)
        self._asker = ThreadPoolExecutor(1)  # so that Ctrl-C never cuts a request short
        self._interrupt: KeyboardInterrupt | None = None

    def _complete_last_job(self, spool: Spool, edges: list[int]) -> None:
        """A job belongs to the rank that holds its start, which needs the rest of it from the ranks after."""
        length, jobs, parcels = edges[-1], self.trainee.schedule.jobs, []
        for rank in range(self.team.size):
            stop = length * -(-edges[rank + 1] * jobs // length) // jobs
            wanted = rank < self.team.rank and edges[rank] < edges[rank + 1] and stop > self._held.start
            parcels.append(spool.head(stop - self._held.start) if wanted else np.zeros(0, np.int32))
        for ids in self.team.trade(parcels):
            spool.append(ids)

    # What the first rank does.

    def ask(self, method: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Have every rank call one of the methods below: returns their results."""
        return self._asker.submit(self._answer, (method.__name__, arguments)).result()

    def dismiss(self) -> None:
        self._asker.shutdown()

    def play(self, number: int) -> Outcome:
        sums, interrupts = zip(*self.ask(self.take_round, number), strict=True)
        self._interrupt = next(filter(None, interrupts), None)
        return self.outcome(np.sum(sums, axis=0))  # a part's row is zero on all ranks but one, so this is exact

    def heed_signals(self) -> None:
        if interrupt := self._interrupt:
            time.sleep(_OWN_SIGNAL)
            raise interrupt

    def model(self, checkpoint: bool = False) -> Model:
        """Its rows are fetched as they are written, so no rank holds a whole matrix."""
        trainee, weights, text, state = self.trainee, self.weights, self.trainee.text, self.trainee.state
        finite, flags, columns = zip(*self.ask(self.take_stock), strict=True)
        if not all(finite):
            raise Diverged(min(len(state.losses) + 1, trainee.settings.epochs), trainee.settings.rate)
        trained = np.unpackbits(np.bitwise_or.reduce(flags), count=len(weights.trained)).view(bool)
        column = self._in_order(np.arange(len(trained)), columns)
        shape = len(trained), trainee.settings.dim
        return Model(
            settings=trainee.settings,
            vocabulary=text.vocabulary,
            input_matrix=ComputedMatrix(shape, lambda ids: self._in_order(ids, self.ask(self.own_rows, "inputs", ids))),
            output_matrix=ComputedMatrix(
                shape, lambda ids: self._in_order(ids, self.ask(self.own_rows, "outputs", ids))
            ),
            biases=(column + weights.log_q).astype(np.float32),
            log_noise=trainee.log_noise,
            trained=trained,
            rare=text.rare,
            tokens=trainee.tokens,
            losses=trainee.earlier_losses + state.losses,
            ordered=trainee.settings.ordered,
            checkpoint=Checkpoint(state, column, weights.frozen, trainee.rates) if checkpoint else None,
        )

    def _in_order(self, words: np.ndarray, shares: Any) -> np.ndarray:
        whole, ranks = (
            np.empty((len(words), *shares[0].shape[1:]), np.float32),
            self.parts.ranks[self.parts.input_parts[words]],
        )
        for rank, share in enumerate(shares):
            whole[ranks == rank] = share
        return whole

    def traffic(self) -> dict[str, Any]:
        """Fields for the report."""
        sent, in_rounds, waited = zip(*self.ask(self.own_traffic), strict=True)
        return {
            "ranks": self.team.size,
            "bytes_sent": sum(sent),
            "training_bytes_sent": sum(in_rounds),
            "waiting_seconds": float(np.mean(waited)),
        }

    # What every rank does.

    def serve(self) -> None:
        """Until the first rank stops."""
        with self._noting_signals():
            while True:
                self._answer(None)

    def _answer(self, request: tuple[str, tuple[Any, ...]] | None) -> list[Any]:
        name, arguments = self.team.share(request)[0]
        return self.team.trade([getattr(self, name)(*arguments)] + [None] * (self.team.size - 1))

    def take_round(self, number: int) -> tuple[np.ndarray, KeyboardInterrupt | None]:
        before = self.team.bytes_sent
        sums = self.train_own_parts(number)
        self.sent_in_rounds += self.team.bytes_sent - before
        return sums, self._interrupt

    def take_stock(self) -> tuple[bool, np.ndarray, np.ndarray]:
        weights = self.weights
        return (
            all_finite(weights.inputs) and all_finite(weights.outputs),
            np.packbits(weights.trained),
            weights.bias_column,
        )

    def own_rows(self, side: str, words: np.ndarray) -> np.ndarray:
        rows = self.parts.rows[words]
        return getattr(self.weights, side)[rows[rows >= 0]]

    def own_traffic(self) -> tuple[int, int, float]:
        return self.team.bytes_sent, self.sent_in_rounds, self.team.waited

    def holds(self, position: int) -> bool:
        return position in self._held

    def gather_pairs(self, list_pairs: Callable[[int], None]) -> None:
        """Each pair goes to the rank that holds its input."""
        self.on_all_threads(list_pairs)
        turn, parcels = self.round, [dict[int, np.ndarray]() for _ in range(self.team.size)]
        lists = turn.lists.view(np.int64).reshape(self.jobs, -1)
        for job in np.flatnonzero(turn.sizes).tolist():
            pairs = lists[job, : turn.sizes[job]]
            ranks = self.parts.ranks[self.parts.input_parts[pairs.view(np.int32)[::2]]]
            for rank, parcel in enumerate(parcels):
                parcel[job] = pairs[ranks == rank]
        for parcel in self.team.trade(parcels):
            for job, pairs in parcel.items():
                lists[job, : len(pairs)], turn.sizes[job] = pairs, len(pairs)
        self.on_all_threads(self.count_pairs)

    def train_diagonals(self) -> None:
        self._guests.invite(self.round, self.course)
        for diagonal in range(self.parts.count):
            self._guests.change(diagonal)
            self.train_until(diagonal + 1)
        self._guests.change(self.parts.count)

    @contextlib.contextmanager
    def _noting_signals(self) -> Iterator[None]:
        """An interrupt is passed on after the round, since the first rank needs this one to save its work."""

        def note(number: int, frame: Any) -> None:
            try:
                handlers[number](number, frame)
            except KeyboardInterrupt as interrupt:
                self._interrupt = interrupt

        numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
        numbers *= threading.current_thread() is threading.main_thread()
        handlers: dict[int, Any] = {n: signal.signal(n, note) for n in numbers if callable(signal.getsignal(n))}
        try:
            yield
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
