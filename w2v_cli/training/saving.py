"""The saving stage: writing a run's checkpoints and outputs, so that no failure or interruption throws it away."""

import contextlib
import logging
import os
import shlex
import tempfile

from w2v_cli.config.settings import DEFAULT_MODEL, RunSettings
from w2v_cli.errors import W2VError
from w2v_cli.files.targets import KeepOld, check_room, is_stream
from w2v_cli.formats.outputs import Output
from w2v_cli.model.model import Model
from w2v_cli.training.initialise import TrainState
from w2v_cli.training.request import Request
from w2v_cli.training.weights import Rows

log = logging.getLogger(__name__)
WORTH_SAVING = 60  # After this many seconds of training, an interrupted run is saved even with no --checkpoint.


def check_space(request: Request, rows: Rows) -> None:
    """Refuse a run before it trains, if the disk has no room for what it will write."""
    checkpoint = [Output(request.run.checkpoint, "model")] if request.run.checkpoint else []
    for output in (*request.outputs, *checkpoint):
        check_room(output.path, output.least_size(request.settings, rows.inputs, rows.features))


def save_checkpoint(state: TrainState, path: str) -> bool:
    """Return whether the checkpoint was written. A failure is only a warning, since the run may still finish."""
    model = state.model(checkpoint=True)
    try:
        Output(path, "model").write(model)
    except W2VError as error:
        log.warning(f"the checkpoint was not saved, and any earlier one is intact: {error}")
        return False
    return True


def save_interrupted(state: TrainState, run: RunSettings, seconds: float) -> None:
    """Save an interrupted run, and say how to continue it."""
    if run.checkpoint:
        path = run.checkpoint
        extra = "" if run.resume else " with --resume"
    elif run.output and seconds > WORTH_SAVING:  # A Python caller who names no output wants no file.
        path = KeepOld(_first_file(run) + ".interrupted.npz")
        extra = f" with --checkpoint {shlex.quote(path)} --resume"
    else:
        return
    log.info(f"interrupted; saving {path} (Ctrl-C again abandons the save)")
    if save_checkpoint(state, path):
        log.warning(f"saved the unfinished run to {path}; to continue, run the same command again{extra}")


def save_outputs(model: Model, request: Request, checkpointed: bool) -> None:
    """Try every output, files before pipes. If one fails, make sure that the model survives somewhere."""
    run = request.run
    failures = []
    safe = run.checkpoint if checkpointed else None  # This file holds the whole model.
    for output in sorted(request.outputs, key=lambda output: is_stream(output.path)):
        try:
            output.write(model)
            if output.format == "model" and not is_stream(output.path):
                safe = output.path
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
            path = os.path.abspath(os.path.join(folder, name + extension))
            with contextlib.suppress(W2VError):
                Output.named(KeepOld(path)).write(model)
                return path
    return None


def _first_file(run: RunSettings) -> str:
    return next((path for path in run.output if not is_stream(path)), DEFAULT_MODEL)
