"""Refusing options that cannot work together, or with the preset."""

import dataclasses
import logging

from w2v_cli.config.objectives import TREE_HAS_NO_OUTPUTS
from w2v_cli.config.settings import RunSettings, Settings
from w2v_cli.config.user_options import UserOptions
from w2v_cli.errors import W2VError
from w2v_cli.training.kernel_choice import int8_obstacle
from w2v_cli.training.repeatable.parts import shared_rows_obstacle

log = logging.getLogger(__name__)
_PRESETS_FOR_ITEMS = ("clicks", "baskets", "nce")  # In the order in which they are suggested.
_PRESETS_FOR_WORDS = ("cbow", "reference")


def check_preset(user: UserOptions) -> None:
    """Say which preset --item implies. If the flags cannot work with it, refuse them and name one that they suit."""
    has_window = user.preset and user.defaults.get("window_mode") == "exponential"
    if (user.item_preset or has_window) and (problem := _problem_with(user)):
        names = _PRESETS_FOR_WORDS if has_window else _PRESETS_FOR_ITEMS
        suited = (name for name in names if not _problem_with(dataclasses.replace(user, named_preset=name)))
        if other := next(suited, None):
            preset = f"--item implies the preset {user.preset}" if user.item_preset else f"the preset is {user.preset}"
            raise W2VError(f"{preset}, with which {problem.rpartition('; ')[0]}; pass --config {other}")
        raise W2VError(problem)
    if user.item_preset:
        log.info(f"--item implies the preset {user.item_preset}; `w2v presets {user.item_preset}` shows it")


def _problem_with(user: UserOptions) -> str:
    if "window" in user.flags and "window_mode" not in user.flags and not user.settings.ordered:
        return "--window has no effect, since each basket is taken whole; drop it"
    try:
        check_combination(user.settings, dataclasses.replace(user.run, update=None))
    except W2VError as error:
        return str(error)
    return ""


def check_combination(settings: Settings, run: RunSettings) -> None:
    """Refuse options that cannot work together."""
    if run.resume and not run.checkpoint:
        raise W2VError("--resume needs --checkpoint FILE")
    if settings.freeze and not run.init:
        raise W2VError("--freeze needs --init VECTORS, whose rows it keeps")
    if settings.freeze and (settings.center or settings.vectors != "input"):
        raise W2VError(
            "--center and --vectors would change the rows that --freeze keeps; pass --no-center --vectors input"
        )
    if settings.ngram_lengths and not settings.traits.sampled:
        raise W2VError(f"--subwords needs a sampled objective, which {settings.objective} is not; drop one of them")
    if settings.ngram_lengths and settings.freeze:
        raise W2VError("--freeze cannot hold words still while --subwords trains their n-grams; drop one of them")
    if (option := settings.gathering_option) and (settings.ngram_lengths or not settings.traits.sampled):
        other = "--subwords" if settings.ngram_lengths else f"--objective {settings.objective}"
        raise W2VError(f"{option} does not work with {other}; drop one of them")
    if settings.composes_attributes and settings.freeze:
        raise W2VError("--freeze cannot hold items still while --attributes trains their parts; drop one of them")
    if settings.filters_contexts and (obstacle := _exponential_window_obstacle(settings)):
        raise W2VError(f"--window-mode exponential does not work with {obstacle}; change one of them")
    if settings.weight_decay and (obstacle := weight_decay_obstacle(settings)):
        raise W2VError(f"--weight-decay does not work with {obstacle}; pass --weight-decay 0")
    if settings.phrases and (run.graph or run.item or run.separator or run.attributes or settings.suits_items):
        raise W2VError("--phrases joins the words of a text, and not items or nodes; drop it")
    if settings.phrases and run.mpi:
        raise W2VError("--phrases does not work with --mpi; train on the output of `w2v phrases` instead")
    if run.mpi and not settings.repeatable:
        raise W2VError("--mpi runs the repeatable schedule; drop --no-repeatable")
    if settings.repeatable and (obstacle := shared_rows_obstacle(settings)):
        option = "--mpi" if run.mpi else "--repeatable"
        raise W2VError(f"{option} keeps threads apart by giving each its own rows, and {obstacle}; drop one of them")
    if settings.kernel == "int8" and (obstacle := int8_obstacle(settings)):
        raise W2VError(f"--kernel int8 cannot train with {obstacle}; drop one of them")
    if settings.traits.tree and settings.vectors != "input":
        raise W2VError(TREE_HAS_NO_OUTPUTS)
    if run.start:
        _check_start(settings, run)
    if run.noise_file and settings.noise != "file":
        raise W2VError("--noise-file replaces --noise; drop one of them")
    if settings.noise == "file" and not run.noise_file:
        raise W2VError("the noise is to come from a file; pass --noise-file FILE or another --noise")
    if run.update and settings.traits.tree:
        raise W2VError(
            f"--update cannot extend a {settings.objective} model, since new counts change its tree; start from its "
            "vectors with --init"
        )


def _check_start(settings: Settings, run: RunSettings) -> None:
    if run.order is None or not (run.update or run.create):
        raise W2VError(
            "--from tells --update which events of a table are new; pass --update MODEL, --item, --group and --order"
        )
    obstacles = {
        "--repeatable": settings.repeatable,
        "--kernel int8": settings.kernel == "int8",
        "--window-mode exponential": settings.filters_contexts,
        "--subwords": settings.ngram_lengths,
    }
    if obstacle := next((option for option, is_set in obstacles.items() if is_set), ""):
        raise W2VError(f"--from does not work with {obstacle}; choose the new events with --where instead")


def weight_decay_obstacle(settings: Settings) -> str:
    """Return the option whose kernel has no weight decay, if there is one."""
    if not settings.traits.sampled:
        return f"--objective {settings.objective}"
    return "--repeatable" if settings.repeatable else settings.gathering_option


def _exponential_window_obstacle(settings: Settings) -> str:
    obstacles = {
        "--architecture skipgram": settings.architecture != "cbow",
        "--context forward": settings.context == "forward",
        f"--objective {settings.objective}": not settings.traits.sampled,
        "--subwords": bool(settings.ngram_lengths),
        "--partners": settings.partners > 0,
        settings.gathering_option: bool(settings.gathering_option),
    }
    return next((option for option, is_set in obstacles.items() if is_set), "")
