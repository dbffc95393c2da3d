"""One run, from the user's options to saved outputs and a report."""

import contextlib
import json
import logging
import time
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from w2v_cli.config.user_options import UserOptions
from w2v_cli.corpus.inputs import open_input
from w2v_cli.corpus.spool import Spool
from w2v_cli.errors import NothingToLearn, W2VError
from w2v_cli.files.targets import open_target
from w2v_cli.model.model import Model
from w2v_cli.progress import Watcher, unwatched
from w2v_cli.training import diagnostics, saving
from w2v_cli.training.fitting import Fitting, fit_outputs
from w2v_cli.training.initialise import TrainState, initialise
from w2v_cli.training.precompile import Precompiler
from w2v_cli.training.reading import read_corpus
from w2v_cli.training.repeatable import launch
from w2v_cli.training.repeatable.processes import SingleProcess
from w2v_cli.training.request import Request, resolve
from w2v_cli.training.sampling import sample_events
from w2v_cli.training.settling import settle

log = logging.getLogger(__name__)


class Result(NamedTuple):
    model: Model
    report: dict[str, Any]


def train(corpus: Iterable[Any], user: UserOptions, watch: Watcher, base: Model | None = None) -> Result | None:
    """Train a model and write the outputs. `base` is a model in memory to update.

    If several processes share the run, only the first gets a result.
    """
    with launch.joined(user) as processes:
        result = _train(corpus, user, watch if processes.is_first else unwatched, base, processes)
        if user.run.report:
            _write_report(result.report, user.run.report)
        return result
    return None


def _train(
    corpus: Iterable[Any], user: UserOptions, watch: Watcher, base: Model | None, processes: SingleProcess
) -> Result:
    started = time.monotonic()
    source = open_input(corpus, user.run)
    processes.check_inputs(source, user.run)
    request, start = resolve(user, source, base)
    processes.check_parts(request.settings.parts)
    with contextlib.closing(Spool(request.run.temp_dir)) as spool:
        with Precompiler(request, source) as precompiler:
            try:
                encoded = read_corpus(source, request, start, spool, watch, processes)
            except NothingToLearn as reason:
                if not start.base or not request.run.create:
                    raise
                return _unchanged(start.base, request, reason)
            request = settle(request, encoded, processes)
            sample = sample_events(request, start, encoded, spool, processes)
            precompiler.wait_if_useful(request)
        state = initialise(request, start, encoded, processes)
        state.event_sample = sample
        lacks_outputs = request.from_vectors and not start.resumed
        del start  # It may hold a whole model.
        if lacks_outputs:
            state = fit_outputs(request, state, spool, watch, processes)
        with contextlib.closing(Fitting(request, state, spool, watch, processes)) as fitting:
            model, training_seconds = _fit_and_save(request, state, fitting)
            report = _report(request, state, model, fitting.resumed_at, training_seconds)
            # Workers do all that can be shared, so the time of this thread is that of the serial work.
            report |= {"serial_seconds": time.thread_time(), "cpu_seconds": time.process_time()}
            report |= {"seconds": time.monotonic() - started} | processes.report() | fitting.scheduler.report()
    return Result(model, report)


def _fit_and_save(request: Request, state: TrainState, fitting: Fitting) -> tuple[Model, float]:
    """Return the finished model and the time that fitting took. An interrupted run is saved if that is worthwhile."""
    run = request.run
    saving.check_space(request, state.weights.rows)
    diagnostics.announce(state.corpus, request, state.schedule.kept_share)
    if fitting.resumed_at:
        log.info(f"resuming from {run.checkpoint} at {fitting.resumed_at:.1%}")
    is_saved = len(state.progress.losses) == request.settings.epochs
    try:
        fitting.run()
        seconds = fitting.seconds
        if run.checkpoint and not is_saved:
            is_saved = saving.save_checkpoint(state, run.checkpoint)
        model = state.model()
        saving.save_outputs(model, request, is_saved)
    except KeyboardInterrupt:
        fitting.scheduler.halt_after_interrupt()
        if not is_saved:
            saving.save_interrupted(state, run, fitting.seconds)
        raise
    return model, seconds


def _unchanged(base: Model, request: Request, reason: NothingToLearn) -> Result:
    """Finish an update whose corpus has nothing to learn from. Outputs other than the model's own file are written."""
    log.warning(f"{request.run.update} stays as it is, since there is nothing to learn: {reason}")
    saving.save_outputs(base, request.without_output(str(request.run.update)), checkpointed=False)
    report = {"tokens": 0, "vocabulary": len(base), "pairs": 0, "losses": [], "new_words": 0, "evaluations": []}
    return Result(base, report | {"unchanged": True, "seconds": 0.0, "settings": base.settings.stored()})


def _report(request: Request, state: TrainState, model: Model, resumed_at: float, seconds: float) -> dict[str, Any]:
    corpus = state.corpus
    progress = state.progress
    report = {
        "tokens": corpus.tokens,
        "vocabulary": len(corpus.vocabulary),
        "pairs": progress.pairs,
        "losses": progress.losses,
        "training_seconds": seconds,
        "threads": state.weights.threads,
        "kernel": request.settings.kernel,
        "resumed_at": resumed_at,
        "new_words": progress.new_words,
        "init_overlap": progress.init_overlap,
        "skipped_tokens": corpus.skipped,
        "skipped_rows": corpus.skipped_rows,
        "dropped_words": corpus.dropped,
        **diagnostics.review(model, progress.pairs, request),
        "exact_counts": corpus.exact,
        "evaluations": progress.evaluations,
        "settings": request.settings.stored(),
    }
    if request.run.graph:
        report["walking_seconds"] = corpus.walking_seconds
    return report


def _write_report(report: Mapping[str, Any], path: str) -> None:
    try:
        with open_target(path) as stream:
            stream.write(json.dumps(report, indent=2).encode() + b"\n")
    except W2VError as error:
        raise W2VError(f"the run finished and its outputs are written, but not its report: {error}") from None
