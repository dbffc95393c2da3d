"""The training loop: epochs, with pauses for checkpoints and scores."""

import logging
import time
from collections.abc import Sequence

from w2v_cli.config.options import quantity
from w2v_cli.corpus.spool import Spool
from w2v_cli.errors import W2VError
from w2v_cli.progress import Progress, Watcher
from w2v_cli.training.keeping import save_checkpoint
from w2v_cli.training.ledger import Ledger
from w2v_cli.training.request import Request
from w2v_cli.training.rounds import Rounds
from w2v_cli.training.start import Trainee
from w2v_cli.training.threads import InRounds, LockFreeThreads

log = logging.getLogger(__name__)
LONG_RUN = 60  # seconds, past which a full objective states its expected time


class Epochs:
    def __init__(self, request: Request, trainee: Trainee, spool: Spool, watch: Watcher, rounds: Rounds | None) -> None:
        self.request, self.trainee, self.watch = request, trainee, watch
        self.settings, self.state, self.schedule = trainee.settings, trainee.state, trainee.schedule
        self.ledger, self._first_job = Ledger(self.state), self.state.jobs_done
        self.executor = (
            InRounds(rounds, self.ledger, trainee.guard)
            if rounds
            else LockFreeThreads(trainee.weights, self.schedule, spool, self.ledger, trainee.guard)
        )
        self.resumed_at = self.state.jobs_done / self.schedule.total
        self._started = self._saved = time.monotonic()
        self._owes_forecast = self.settings.traits.full

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def run(self) -> None:
        state, checkpoint = self.state, self.request.run.checkpoint
        while self.ledger.epoch <= self.settings.epochs:
            self.executor.run(self._tick)
            if state.jobs_done == self.ledger.end_of_epoch:
                self._close_epoch()
            if checkpoint and self._checkpoint_due() and state.jobs_done < self.schedule.total:
                save_checkpoint(self.trainee, checkpoint)
                self._saved = time.monotonic()
        if state.pairs == 0:
            raise W2VError(
                f"no pair to train: --sample {self.settings.sample:g} left no two words on a line; pass --sample 0"
            )

    def _checkpoint_due(self) -> bool:
        run = self.request.run
        return bool(run.checkpoint) and time.monotonic() >= self._saved + quantity("duration", run.checkpoint_every)

    def _tick(self) -> bool:
        done = self.state.jobs_done - self._first_job
        if self._owes_forecast and self.seconds > 1 and done > 2 * self.trainee.weights.threads:
            self._owes_forecast = False
            if (expected := self.seconds * (self.schedule.total - self._first_job) / done) > LONG_RUN:
                span = f"{expected / 3600:,.1f} hours" if expected > 5400 else f"{expected / 60:.1f} minutes"
                log.warning(
                    f"{self.settings.objective} scores all {len(self.trainee.text.vocabulary):,} words for every pair, "
                    f"so expect this run to take about {span}; a sampled objective or --max-vocab is far quicker"
                )
        self.watch(self._progress(self.ledger.epoch, self.ledger.mean_loss))
        return self._checkpoint_due()

    def _close_epoch(self) -> None:
        epoch, loss, scores = self.ledger.epoch, self.ledger.mean_loss, []
        self.trainee.guard.check_epoch(loss, self.state.losses)
        if due := [benchmark for benchmark in self.request.benchmarks if benchmark.due(epoch, self.settings.epochs)]:
            model = self.trainee.model()
            scores = [{"epoch": epoch} | benchmark.score(model) for benchmark in due]
        self.ledger.close_epoch(scores)
        self.watch(self._progress(epoch, loss, finished=True, scores=scores))

    def _progress(
        self, epoch: int, loss: float | None, finished: bool = False, scores: Sequence[dict] = ()
    ) -> Progress:
        done, schedule = self.state.jobs_done, self.schedule
        words = self.trainee.text.tokens * (done - self._first_job) // schedule.jobs
        return Progress(
            "training", done / schedule.total, words, self.seconds, self.resumed_at, epoch, self.settings.epochs, loss,
            schedule.rate(done), finished, scores,
        )  # fmt: skip
