"""Checking the files that a run will write, before it reads the corpus."""

import logging
import os
from collections.abc import Sequence

from w2v_cli.config.settings import RunSettings
from w2v_cli.corpus.source import Source
from w2v_cli.errors import W2VError
from w2v_cli.files.sources import one_stdin
from w2v_cli.files.targets import check_targets, is_stream
from w2v_cli.formats.loading import load_model
from w2v_cli.formats.outputs import Output
from w2v_cli.model.model import Model

log = logging.getLogger(__name__)


def check_paths(run: RunSettings, outputs: Sequence[Output], source: Source, config: str | None) -> None:
    inputs = [*source.paths, *filter(None, [config]), *run.side_inputs]
    one_stdin(*inputs, run.update)
    if run.checkpoint and is_stream(run.checkpoint):
        raise W2VError(f"--checkpoint must be a file that can be replaced, not {run.checkpoint}")
    records = [path for path in (run.checkpoint, run.report) if path]
    check_targets([*(path for output in outputs for path in output.paths), *records], inputs)
    if run.update:  # Only a whole model may replace the one that is being updated.
        exports = [path for output in outputs if output.format != "model" for path in output.paths]
        check_targets([*exports, *records], [run.update])
    folders = tuple(os.path.realpath(folder) + os.sep for folder in source.folders)
    for path in (*records, *run.output):
        if not is_stream(path) and os.path.realpath(path).startswith(folders):
            log.warning(f"{path} is inside the corpus's folder, so the next run will refuse it as an input")


def checkpoint_to_resume(run: RunSettings) -> Model | None:
    """Return the checkpoint if it is to be resumed. Refuse to let a run replace any other kind of file."""
    path, resume = run.checkpoint, run.resume
    if not path or not os.path.exists(path) or not os.path.getsize(path):
        return None
    try:
        model = load_model(path, "--resume" if resume else "--checkpoint")
    except W2VError as error:
        raise W2VError(f"{error}. It was not replaced; remove it, or name another --checkpoint") from None
    if model.checkpoint is None:
        if not resume:
            raise W2VError(f"{path} is a finished model, which --checkpoint would replace; name another file")
        raise W2VError(
            f"{path} is a finished model, not a checkpoint; name another file, or train it further with --update"
        )
    if not resume:
        log.warning(f"{path} exists and will be replaced; to carry on from it, stop now and add --resume")
        return None
    return model
