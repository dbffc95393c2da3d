"""One run, from options to saved outputs and a report."""

import contextlib
import dataclasses
import json
import logging
import time
from collections.abc import Iterable, Mapping
from typing import Any

from w2v_cli.config.settings import RunSettings
from w2v_cli.config.user_options import UserOptions
from w2v_cli.corpus.base import Input
from w2v_cli.corpus.inputs import open_input
from w2v_cli.corpus.spool import Spool
from w2v_cli.errors import W2VError
from w2v_cli.files.targets import is_stream, open_target
from w2v_cli.model.model import Model
from w2v_cli.progress import Watcher, unwatched
from w2v_cli.training import keeping, review
from w2v_cli.training.cluster import mpi
from w2v_cli.training.cluster.ranks import ALONE, Rank
from w2v_cli.training.epochs import Epochs
from w2v_cli.training.parts import check_ranks, with_parts
from w2v_cli.training.reading import read_text
from w2v_cli.training.request import Request, prepare
from w2v_cli.training.rounds import Rounds
from w2v_cli.training.start import Trainee, begin, needs_rates
from w2v_cli.training.team import Team
from w2v_cli.training.warming import compiling_meanwhile

log = logging.getLogger(__name__)
Result = tuple[Model, dict[str, Any]]  # and its report


def train(source: Iterable[Any], given: UserOptions, watch: Watcher, base: Model | None = None) -> Result | None:
    """None on all ranks of a team but the first. `base` is a model in memory to update."""
    if not given.run.mpi:
        if mpi.launched_with_others() and "mpi" not in given.options:
            log.warning("each process of this MPI job trains a model of its own; to share one, pass --mpi")
        return _train(source, given, watch, base, Team())
    with mpi.joined() as team:
        return _train(source, given, unwatched if team.rank else watch, base, team)
    return None


def _train(source: Iterable[Any], given: UserOptions, watch: Watcher, base: Model | None, team: Team) -> Result | None:
    started = time.monotonic()
    corpus = open_input(source, given.run)
    if team.size > 1:
        _check_shared(corpus, given.run)
    request, origins = prepare(given, corpus, base)
    check_ranks(request.settings.parts, team)
    with contextlib.ExitStack() as stack:
        spool = stack.enter_context(contextlib.closing(Spool(request.run.temp_dir)))
        with compiling_meanwhile(request.settings, needs_rates(request)):
            text = read_text(corpus, request, origins, spool, watch, team)
        request = dataclasses.replace(request, settings=with_parts(request.settings, len(text.vocabulary), team))
        trainee = begin(request, origins, text, team)
        del origins
        rounds: Rounds | None = None
        if isinstance(team, mpi.MpiTeam) and team.size > 1:
            rounds = rank = Rank(team, trainee, spool)
            if team.rank:
                rank.serve()
            stack.callback(rank.dismiss)
            trainee.gathered = rank.model
        elif request.settings.repeatable:
            rounds = Rounds(trainee, spool)
        model, report = _finish(request, trainee, Epochs(request, trainee, spool, watch, rounds))
        report |= {"seconds": time.monotonic() - started, "skipped_rows": corpus.skipped_rows}
        if request.run.mpi:
            report |= rounds.traffic() if isinstance(rounds, Rank) else ALONE
    if request.run.report:
        _write_report(report, request.run.report)
    return model, report


def _check_shared(corpus: Input, run: RunSettings) -> None:
    """Launchers pass on little standard input, and a pipe can be read by only one rank."""
    others = filter(None, (run.vocab, run.noise_file, run.init, run.update, *run.eval))
    if "-" in corpus.paths or any(map(is_stream, others)):
        raise W2VError("with --mpi, every rank reads the inputs, so name files that all can see, not - or a pipe")


def _finish(request: Request, trainee: Trainee, epochs: Epochs) -> Result:
    """Train and save."""
    settings, run, text = request.settings, request.run, trainee.text
    keeping.check_space(request, trainee.weights.rows)
    review.announce(text, settings, trainee.schedule.kept_share)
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
        with contextlib.suppress(KeyboardInterrupt) if run.mpi else contextlib.nullcontext():  # the other ranks'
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
        "training_seconds": training_seconds,
        **({"walking_seconds": text.walking_seconds} if run.graph else {}),
        "threads": trainee.weights.threads,
        "resumed_at": epochs.resumed_at,
        "new_words": state.new_words,
        "init_overlap": state.init_overlap,
        "skipped_tokens": text.skipped,
        "dropped_words": text.dropped,
        **review.review(model, state.pairs, bool(run.update)),
        "exact_counts": text.exact,
        "evaluations": state.evaluations,
        "settings": settings.stored(),
    }
    return model, report


def _write_report(report: Mapping[str, Any], path: str) -> None:
    try:
        with open_target(path) as stream:
            stream.write(json.dumps(report, indent=2).encode() + b"\n")
    except W2VError as error:
        raise W2VError(f"the run finished and its outputs are written, but not its report: {error}") from None
