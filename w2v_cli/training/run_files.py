"""Checking the files that a run will write, before it reads the corpus."""

import logging
import os
from collections.abc import Sequence

from w2v_cli.config.settings import RunSettings
from w2v_cli.corpus.source import Corpus
from w2v_cli.errors import W2VError
from w2v_cli.files.sources import one_stdin
from w2v_cli.files.targets import KeepOld, check_targets, holds_data, is_stream
from w2v_cli.formats.kinds import Kind, check_outputs, kinds_of
from w2v_cli.formats.loading import load_model
from w2v_cli.formats.outputs import Output
from w2v_cli.model.model import Model

log = logging.getLogger(__name__)


def check_paths(run: RunSettings, outputs: Sequence[Output], source: Corpus, config: str | None) -> None:
    inputs = [*source.paths, *filter(None, [config]), *run.side_inputs]
    one_stdin(*inputs, run.update)
    if run.checkpoint and is_stream(run.checkpoint):
        raise W2VError(f"--checkpoint must be a file that can be replaced, not {run.checkpoint}")
    targets = [target for output in outputs for target in output.targets()]
    if run.report:
        targets.append((run.report, Kind.REPORT))
    if run.checkpoint:  # What --resume finds there is checked when it is opened.
        targets.append((run.checkpoint, None if run.resume else Kind.CHECKPOINT))
    if run.update:  # Only a whole model may replace the one that is being updated.
        check_targets([path for path, kind in targets if kind is not Kind.MODEL], [run.update])
    if run.init:  # An output that the user did not name keeps the earlier file, so it may replace that of --init.
        check_targets([path for path, _ in targets if not isinstance(path, KeepOld)], [run.init])
        inputs.remove(run.init)
    check_outputs(targets, inputs, run.force)
    folders = tuple(os.path.realpath(folder) + os.sep for folder in source.folders)
    for path in filter(None, (*run.output, run.checkpoint, run.report)):
        if not is_stream(path) and os.path.realpath(path).startswith(folders):
            log.warning(f"{path} is inside the corpus's folder, so the next run will refuse it as an input")


def checkpoint_to_resume(run: RunSettings) -> Model | None:
    """Return the checkpoint if it is to be resumed. Any other file of its name is refused without --force."""
    path = run.checkpoint
    if not (run.resume and path and holds_data(path)):
        return None
    if run.force and {Kind.CHECKPOINT, Kind.UNFINISHED}.isdisjoint(kinds_of(path)):
        return None
    try:
        model = load_model(path, "--resume")
    except W2VError as error:
        raise W2VError(f"{error}. It was not replaced; remove it, or name another --checkpoint") from None
    if model.checkpoint is None:
        raise W2VError(
            f"{path} is a finished model, not a checkpoint; name another file, or train it further with --update"
        )
    return model
