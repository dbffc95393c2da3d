"""One run, from options to saved outputs and a report."""

import contextlib
import json
import logging
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from w2v_cli.corpus.counting import count_corpus
from w2v_cli.corpus.inputs import open_corpus
from w2v_cli.corpus.spool import Spool
from w2v_cli.errors import W2VError
from w2v_cli.model import Model
from w2v_cli.progress import Watcher
from w2v_cli.settings import Settings
from w2v_cli.targets import open_target
from w2v_cli.training import keeping
from w2v_cli.training.epochs import Epochs
from w2v_cli.training.request import Request
from w2v_cli.training.start import begin

log = logging.getLogger(__name__)


def train(
    source: Sequence[str] | Iterable[Iterable[object]], given: Mapping[str, Any], config: str | None, watch: Watcher
) -> tuple[Model, dict[str, Any]]:
    """`given` holds checked options, the config file's among them. Returns the model and the report."""
    started = time.monotonic()
    corpus = open_corpus(source, Settings(**given))
    request = Request(given, corpus, config)
    settings = request.settings
    with contextlib.closing(Spool(settings.temp_dir)) as spool:
        census = count_corpus(corpus, settings, spool, watch)
        trainee = begin(request, census, spool)
        keeping.check_space(trainee, request.outputs)
        log.info(f"{census.tokens:,} tokens, {len(trainee.vocabulary):,} words in the vocabulary")
        epochs = Epochs(trainee, spool, census.tokens, request.benchmarks, watch)
        if epochs.resumed_at:
            log.info(f"resuming from {settings.checkpoint} at {epochs.resumed_at:.1%}")
        checkpointed = len(trainee.state.losses) == settings.epochs
        try:
            epochs.run()
            training_seconds = epochs.seconds
            if settings.checkpoint and not checkpointed:
                checkpointed = keeping.save_checkpoint(trainee, settings.checkpoint)
            model = keeping.sound_model(trainee)
            keeping.save_outputs(model, request.outputs, checkpointed)
        except KeyboardInterrupt:
            epochs.crew.halt()
            if not checkpointed:
                keeping.save_interrupted(trainee, epochs.seconds)
            raise

    state = trainee.state
    report = {
        "tokens": census.tokens,
        "vocabulary": len(model.vocabulary),
        "pairs": state.pairs,
        "losses": state.losses,
        "seconds": time.monotonic() - started,
        "training_seconds": training_seconds,
        "threads": trainee.weights.threads,
        "resumed_at": epochs.resumed_at,
        "new_words": state.new_words,
        "init_overlap": state.init_overlap,
        "skipped_tokens": census.skipped,
        "exact_counts": census.exact,
        "evaluations": state.evaluations,
        "settings": settings.stored(),
    }
    if settings.report:
        _write_report(report, settings.report)
    return model, report


def _write_report(report: Mapping[str, Any], path: str) -> None:
    try:
        with open_target(path) as stream:
            stream.write(json.dumps(report, indent=2).encode() + b"\n")
    except W2VError as error:
        raise W2VError(f"the run finished and its outputs are written, but not its report: {error}") from None
