"""One run, from options to saved outputs and a report."""

import contextlib
import json
import logging
import time
from collections.abc import Iterable, Mapping
from typing import Any

from w2v_cli.corpus.inputs import open_input
from w2v_cli.corpus.spool import Spool
from w2v_cli.errors import W2VError
from w2v_cli.files.targets import open_target
from w2v_cli.formats.config import Given
from w2v_cli.model.trained import Model
from w2v_cli.progress import Watcher
from w2v_cli.training import keeping, review
from w2v_cli.training.epochs import Epochs
from w2v_cli.training.reading import read_text
from w2v_cli.training.request import prepare
from w2v_cli.training.start import begin

log = logging.getLogger(__name__)


def train(source: Iterable[Any], given: Given, watch: Watcher) -> tuple[Model, dict[str, Any]]:
    """Returns the model and the report."""
    started = time.monotonic()
    corpus = open_input(source, given.run)
    request, origins = prepare(given, corpus)
    settings, run = request.settings, request.run
    with contextlib.closing(Spool(run.temp_dir)) as spool:
        text = read_text(corpus, request, origins, spool, watch)
        trainee = begin(request, origins, text, spool)
        del origins
        keeping.check_space(request, trainee.weights.rows)
        review.announce(text, settings, trainee.schedule.kept_share)
        epochs = Epochs(request, trainee, spool, watch)
        if epochs.resumed_at:
            log.info(f"resuming from {run.checkpoint} at {epochs.resumed_at:.1%}")
        checkpointed = len(trainee.state.losses) == settings.epochs
        try:
            epochs.run()
            training_seconds = epochs.seconds
            if run.checkpoint and not checkpointed:
                checkpointed = keeping.save_checkpoint(trainee, run.checkpoint)
            model = trainee.model()
            keeping.save_outputs(model, request, checkpointed)
        except KeyboardInterrupt:
            epochs.executor.halt()
            if not checkpointed:
                keeping.save_interrupted(trainee, run, epochs.seconds)
            raise

    state = trainee.state
    report = {
        "tokens": text.tokens,
        "vocabulary": len(model.vocabulary),
        "pairs": state.pairs,
        "losses": state.losses,
        "seconds": time.monotonic() - started,
        "training_seconds": training_seconds,
        **({"walking_seconds": text.walking_seconds} if run.graph else {}),
        "threads": trainee.weights.threads,
        "resumed_at": epochs.resumed_at,
        "new_words": state.new_words,
        "init_overlap": state.init_overlap,
        "skipped_tokens": text.skipped,
        "skipped_rows": corpus.skipped_rows,
        "dropped_words": text.dropped,
        **review.review(model, state.pairs, bool(run.update)),
        "exact_counts": text.exact,
        "evaluations": state.evaluations,
        "settings": settings.stored(),
    }
    if run.report:
        _write_report(report, run.report)
    return model, report


def _write_report(report: Mapping[str, Any], path: str) -> None:
    try:
        with open_target(path) as stream:
            stream.write(json.dumps(report, indent=2).encode() + b"\n")
    except W2VError as error:
        raise W2VError(f"the run finished and its outputs are written, but not its report: {error}") from None
