"""The fitting stage: the loop over epochs, which pauses for checkpoints and evaluations."""

import contextlib
import copy
import dataclasses
import logging
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from w2v_cli.config.options import quantity
from w2v_cli.corpus.spool import Spool
from w2v_cli.errors import W2VError
from w2v_cli.model.model import RunState
from w2v_cli.progress import Progress, Watcher
from w2v_cli.training.hogwild import HogwildScheduler
from w2v_cli.training.initialise import TrainState
from w2v_cli.training.repeatable.processes import SingleProcess
from w2v_cli.training.request import Request
from w2v_cli.training.saving import save_checkpoint
from w2v_cli.training.workers import JobQueue, Scheduler

log = logging.getLogger(__name__)
LONG_RUN = 60  # A full objective warns of a run that will take more seconds than this.


class Fitting:
    """Trains a state from where its progress stands to the end of the last epoch."""

    def __init__(
        self, request: Request, state: TrainState, spool: Spool, watch: Watcher, processes: SingleProcess
    ) -> None:
        self._request = request
        self._state = state
        self._watch = watch
        self._queue = JobQueue(state.progress)
        self.scheduler: Scheduler
        if state.settings.repeatable:
            from w2v_cli.training.repeatable.ranks import repeatable_scheduler

            self.scheduler = repeatable_scheduler(state, spool, self._queue, processes)
        else:
            self.scheduler = HogwildScheduler(state, spool, self._queue)
        self._first_job = state.progress.jobs_done
        self.resumed_at = self._first_job / state.schedule.total
        self._started = time.monotonic()
        self._last_saved = self._started
        self._owes_forecast = state.settings.traits.full

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def close(self) -> None:
        self.scheduler.close()

    def run(self) -> None:
        state = self._state
        checkpoint = self._request.run.checkpoint
        while self._queue.epoch <= state.settings.epochs:
            self.scheduler.run(self._report_and_ask_to_pause)
            if state.progress.jobs_done == self._queue.end_of_epoch:
                self._close_epoch()
            if checkpoint and self._is_checkpoint_due() and state.progress.jobs_done < state.schedule.total:
                save_checkpoint(state, checkpoint)
                self._last_saved = time.monotonic()
        if state.progress.pairs == 0 and not self._request.run.adds_events:
            raise W2VError(
                f"no pair to train: --sample {state.settings.sample:g} left no two words on a line; pass --sample 0"
            )

    def _is_checkpoint_due(self) -> bool:
        run = self._request.run
        if not run.checkpoint:
            return False
        return time.monotonic() >= self._last_saved + quantity("duration", run.checkpoint_every)

    def _report_and_ask_to_pause(self) -> bool:
        """Report progress while the scheduler runs, and return whether it should pause for a checkpoint."""
        if self._owes_forecast:
            self._forecast()
        self._watch(self._progress(self._queue.epoch, self._queue.mean_loss))
        return self._is_checkpoint_due()

    def _forecast(self) -> None:
        """Warn once that a full objective will be slow, as soon as enough jobs have finished to tell."""
        state = self._state
        done = state.progress.jobs_done - self._first_job
        if self.seconds <= 1 or done <= 2 * state.weights.threads:
            return
        self._owes_forecast = False
        expected = self.seconds * (state.schedule.total - self._first_job) / done
        if expected > LONG_RUN:
            span = f"{expected / 3600:,.1f} hours" if expected > 5400 else f"{expected / 60:.1f} minutes"
            log.warning(
                f"{state.settings.objective} scores all {len(state.corpus.vocabulary):,} words for every pair, "
                f"so expect this run to take about {span}; a sampled objective or --max-vocab is far quicker"
            )

    def _close_epoch(self) -> None:
        state = self._state
        epoch = self._queue.epoch
        loss = self._queue.mean_loss
        state.divergence.check_epoch(loss, state.progress.losses)
        due = [benchmark for benchmark in self._request.benchmarks if benchmark.is_due(epoch, state.settings.epochs)]
        scores = []
        if due:
            model = state.model()
            scores = [{"epoch": epoch} | benchmark.score(model) for benchmark in due]
        self._queue.close_epoch(scores)
        self._watch(self._progress(epoch, loss, finished=True, scores=scores))

    def _progress(
        self, epoch: int, loss: float | None, finished: bool = False, scores: Sequence[dict[str, Any]] = ()
    ) -> Progress:
        state = self._state
        done = state.progress.jobs_done
        return Progress(
            stage="training",
            fraction=done / state.schedule.total,
            words=state.corpus.tokens * (done - self._first_job) // state.schedule.jobs,
            seconds=self.seconds,
            first_fraction=self.resumed_at,
            epoch=epoch,
            epochs=state.settings.epochs,
            loss=loss,
            rate=state.schedule.rate(done),
            finished=finished,
            scores=scores,
            vectors=(lambda: copy.deepcopy(state.model())) if finished else None,
        )


def fit_outputs(
    request: Request, state: TrainState, spool: Spool, watch: Watcher, processes: SingleProcess
) -> TrainState:
    """Train with the old words' inputs frozen, since vectors alone have no outputs to hold them in their places."""

    def report(progress: Progress) -> None:
        watch(Progress("fitting output vectors", progress.fraction, progress.words, progress.seconds))

    state.weights.frozen[state.corpus.base_rows] = True
    frozen = dataclasses.replace(state, rates=np.ones_like(state.rates), progress=RunState({}, state.schedule.jobs))
    unsaved = dataclasses.replace(request, run=dataclasses.replace(request.run, checkpoint=None), benchmarks=[])
    with contextlib.closing(Fitting(unsaved, frozen, spool, report, processes)) as fitting:
        fitting.run()
    state.weights.frozen[:] = False
    return dataclasses.replace(state)  # A new state puts its own rates in the weights.
