"""Saving a run's work, so that no failure or interruption throws it away."""

import contextlib
import logging
import os
import shlex
import tempfile
from collections.abc import Sequence

from w2v_cli.errors import W2VError
from w2v_cli.formats.saving import Output
from w2v_cli.model import Model
from w2v_cli.settings import DEFAULT_MODEL, Settings
from w2v_cli.targets import check_room, is_stream
from w2v_cli.training.crew import Diverged
from w2v_cli.training.start import Trainee
from w2v_cli.vectors import all_finite

log = logging.getLogger(__name__)
WORTH_SAVING = 60  # seconds of training, past which an interrupted run is saved even with no --checkpoint


def check_space(trainee: Trainee, outputs: Sequence[Output]) -> None:
    checkpoint = [Output(trainee.settings.checkpoint, "model")] if trainee.settings.checkpoint else []
    for output in (*outputs, *checkpoint):
        check_room(output.path, output.least_size(len(trainee.vocabulary), trainee.settings.dim))


def sound_model(trainee: Trainee, checkpoint: bool = False) -> Model:
    if not all_finite(trainee.weights.network.weights):
        raise Diverged(min(len(trainee.state.losses) + 1, trainee.settings.epochs), trainee.settings.rate)
    return trainee.model(checkpoint)


def save_checkpoint(trainee: Trainee, path: str) -> bool:
    """A failure is only a warning: the run itself may still finish."""
    model = sound_model(trainee, checkpoint=True)
    try:
        Output(path, "model").write(model)
    except W2VError as error:
        log.warning(f"the checkpoint was not saved, and any earlier one is intact: {error}")
        return False
    return True


def save_interrupted(trainee: Trainee, seconds: float) -> None:
    settings = trainee.settings
    if settings.checkpoint:
        path, extra = settings.checkpoint, "" if settings.resume else " with --resume"
    elif seconds > WORTH_SAVING:
        path = _first_file(settings) + ".interrupted.npz"
        extra = f" with --checkpoint {shlex.quote(path)} --resume"
    else:
        return
    log.info(f"interrupted; saving {path} (Ctrl-C again abandons the save)")
    if save_checkpoint(trainee, path):
        log.warning(f"saved the unfinished run to {path}; to continue, run the same command again{extra}")


def save_outputs(model: Model, outputs: Sequence[Output], checkpointed: bool) -> None:
    """Try every output, files before pipes. If one fails, make sure that the model survives somewhere."""
    failures, safe = [], model.settings.checkpoint if checkpointed else None
    for output in sorted(outputs, key=lambda output: is_stream(output.path)):
        try:
            output.write(model)
            safe = output.path if output.format == "model" and not is_stream(output.path) else safe
        except W2VError as error:
            failures.append(str(error))
    if failures:
        safe = safe or _rescue(model)
        fate = (
            f"The trained model is safe in {safe}; `w2v convert` writes it in any format"
            if safe
            else "No other folder had room for it either"
        )
        raise W2VError(f"{'; '.join(failures)}. {fate}")


def _rescue(model: Model) -> str | None:
    """Save the model anywhere that has room; failing that, its word vectors, which take half as much."""
    name = f"{os.path.basename(_first_file(model.settings))[:50]}.rescued-{os.getpid()}"
    folders = [".", model.settings.temp_dir or tempfile.gettempdir(), os.path.expanduser("~")]
    for extension in (".npz", ".bin"):
        for folder in folders:
            with contextlib.suppress(W2VError):
                Output.named(path := os.path.abspath(os.path.join(folder, name + extension))).write(model)
                return path
    return None


def _first_file(settings: Settings) -> str:
    return next((path for path in settings.output if not is_stream(path)), DEFAULT_MODEL)
