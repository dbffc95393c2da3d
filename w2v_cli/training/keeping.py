"""Saving a run's work, so that no failure or interruption throws it away."""

import contextlib
import logging
import os
import shlex
import tempfile

from w2v_cli.config.settings import DEFAULT_MODEL, RunSettings
from w2v_cli.errors import W2VError
from w2v_cli.files.targets import check_room, is_stream
from w2v_cli.formats.outputs import Output
from w2v_cli.model.model import Model
from w2v_cli.training.request import Request
from w2v_cli.training.start import Trainee
from w2v_cli.training.weights import Rows

log = logging.getLogger(__name__)
WORTH_SAVING = 60  # seconds of training, past which an interrupted run is saved even with no --checkpoint


def check_space(request: Request, rows: Rows) -> None:
    checkpoint = [Output(request.run.checkpoint, "model")] if request.run.checkpoint else []
    for output in (*request.outputs, *checkpoint):
        check_room(output.path, output.least_size(request.settings, rows.inputs, rows.features))


def save_checkpoint(trainee: Trainee, path: str) -> bool:
    """A failure is only a warning: the run itself may still finish."""
    model = trainee.model(checkpoint=True)
    try:
        Output(path, "model").write(model)
    except W2VError as error:
        log.warning(f"the checkpoint was not saved, and any earlier one is intact: {error}")
        return False
    return True


def save_interrupted(trainee: Trainee, run: RunSettings, seconds: float) -> None:
    if run.checkpoint:
        path, extra = run.checkpoint, "" if run.resume else " with --resume"
    elif run.output and seconds > WORTH_SAVING:  # a Python caller who names no output wants no file
        path = _first_file(run) + ".interrupted.npz"
        extra = f" with --checkpoint {shlex.quote(path)} --resume"
    else:
        return
    log.info(f"interrupted; saving {path} (Ctrl-C again abandons the save)")
    if save_checkpoint(trainee, path):
        log.warning(f"saved the unfinished run to {path}; to continue, run the same command again{extra}")


def save_outputs(model: Model, request: Request, checkpointed: bool) -> None:
    """Try every output, files before pipes. If one fails, make sure that the model survives somewhere."""
    run = request.run
    failures, safe = [], run.checkpoint if checkpointed else None
    for output in sorted(request.outputs, key=lambda output: is_stream(output.path)):
        try:
            output.write(model)
            safe = output.path if output.format == "model" and not is_stream(output.path) else safe
        except W2VError as error:
            failures.append(str(error))
    if failures:
        safe = safe or _rescue(model, run)
        fate = (
            f"The trained model is safe in {safe}; `w2v convert` writes it in any format"
            if safe
            else "No other folder had room for it either"
        )
        raise W2VError(f"{'; '.join(failures)}. {fate}")


def _rescue(model: Model, run: RunSettings) -> str | None:
    """Save the model anywhere that has room; failing that, its word vectors, which take half as much."""
    name = f"{os.path.basename(_first_file(run))[:50]}.rescued-{os.getpid()}"
    folders = [".", run.temp_dir or tempfile.gettempdir(), os.path.expanduser("~")]
    for extension in (".npz", ".bin"):
        for folder in folders:
            with contextlib.suppress(W2VError):
                Output.named(path := os.path.abspath(os.path.join(folder, name + extension))).write(model)
                return path
    return None


def _first_file(run: RunSettings) -> str:
    return next((path for path in run.output if not is_stream(path)), DEFAULT_MODEL)
