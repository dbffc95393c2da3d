"""The training loop: epochs, with pauses for checkpoints and scores."""

import logging
import time
from collections.abc import Sequence

from w2v_cli.corpus.spool import Spool
from w2v_cli.errors import W2VError
from w2v_cli.evaluation.benchmarks import Benchmark
from w2v_cli.progress import Progress, Watcher
from w2v_cli.settings import FULL_OBJECTIVES, quantity
from w2v_cli.training.crew import Crew
from w2v_cli.training.keeping import save_checkpoint, sound_model
from w2v_cli.training.schedule import Schedule
from w2v_cli.training.start import Trainee

log = logging.getLogger(__name__)
LONG_RUN = 60  # seconds, past which a full objective states its expected time


class Epochs:
    def __init__(
        self, trainee: Trainee, spool: Spool, tokens: int, benchmarks: Sequence[Benchmark], watch: Watcher
    ) -> None:
        self.trainee, self.tokens, self.benchmarks, self.watch = trainee, tokens, benchmarks, watch
        self.settings, self.state = settings, state = trainee.settings, trainee.state
        self.schedule = Schedule(settings, trainee.vocabulary, len(spool), len(spool) - spool.lines, state.jobs)
        state.jobs, self._first_job = self.schedule.jobs, state.jobs_done
        if self.schedule.kept_share < 0.25:
            log.warning(
                f"--sample {settings.sample:g} keeps only {self.schedule.kept_share:.0%} of the tokens; "
                "for a small corpus or a catalogue of items, pass --sample 0"
            )
        self.crew = Crew(trainee.weights, self.schedule, spool, state)
        self.resumed_at = state.jobs_done / self.schedule.total
        self._started = self._saved = time.monotonic()
        self._owes_forecast = settings.objective in FULL_OBJECTIVES

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def run(self) -> None:
        state, settings = self.state, self.settings
        while len(state.losses) < settings.epochs:
            last = (len(state.losses) + 1) * state.jobs
            self.crew.run(last, self._tick)
            if state.jobs_done == last:
                self._close_epoch()
            if settings.checkpoint and self._checkpoint_due() and state.jobs_done < self.schedule.total:
                save_checkpoint(self.trainee, settings.checkpoint)
                self._saved = time.monotonic()
        if state.pairs == 0:
            raise W2VError(
                f"no pair to train: --sample {settings.sample:g} left no two words on a line; pass --sample 0"
            )

    def _checkpoint_due(self) -> bool:
        due = self._saved + quantity("duration", self.settings.checkpoint_every)
        return bool(self.settings.checkpoint) and time.monotonic() >= due

    def _tick(self) -> bool:
        done = self.state.jobs_done - self._first_job
        if self._owes_forecast and self.seconds > 1 and done > 2 * self.trainee.weights.threads:
            self._owes_forecast = False
            if (expected := self.seconds * (self.schedule.total - self._first_job) / done) > LONG_RUN:
                span = f"{expected / 3600:,.1f} hours" if expected > 5400 else f"{expected / 60:.1f} minutes"
                log.warning(
                    f"{self.settings.objective} scores all {len(self.trainee.vocabulary):,} words for every pair, "
                    f"so expect this run to take about {span}; a sampled objective or --max-vocab is far quicker"
                )
        self.watch(self._progress(len(self.state.losses) + 1, self._mean_loss()))
        return self._checkpoint_due()

    def _mean_loss(self) -> float | None:
        return self.state.loss_sum / self.state.loss_count if self.state.loss_count else None

    def _close_epoch(self) -> None:
        state, epoch, loss = self.state, len(self.state.losses) + 1, self._mean_loss()
        scores = []
        if self.benchmarks:
            vectors = sound_model(self.trainee).vectors()
            scores = [{"epoch": epoch} | score(vectors) for score in self.benchmarks]
        # One call, so that an interrupt finds the epoch either open or closed.
        vars(state).update(
            losses=[*state.losses, loss], evaluations=state.evaluations + scores, loss_sum=0.0, loss_count=0
        )
        self.watch(self._progress(epoch, loss, finished=True, scores=scores))

    def _progress(
        self, epoch: int, loss: float | None, finished: bool = False, scores: Sequence[dict] = ()
    ) -> Progress:
        done, schedule = self.state.jobs_done, self.schedule
        words = self.tokens * (done - self._first_job) // schedule.jobs
        return Progress(
            "training", done / schedule.total, words, self.seconds, self.resumed_at, epoch, self.settings.epochs, loss,
            schedule.rate(done), finished, scores,
        )  # fmt: skip
