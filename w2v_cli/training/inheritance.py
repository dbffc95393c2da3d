"""Settling a run's settings against the model that it updates, starts from or resumes.

A flag that contradicts the model is refused. A config file gives way with a warning, so that a preset which has been
retuned does not break a daily job.
"""

import dataclasses
import logging
from collections.abc import Iterable, Mapping
from typing import Any

from w2v_cli.config.settings import MODEL_OPTIONS, TOKENIZING, VERSION_1_RULES, Settings, flag
from w2v_cli.config.user_options import UserOptions, item_preset_options
from w2v_cli.errors import W2VError
from w2v_cli.model.features import FeatureScheme
from w2v_cli.model.model import Model
from w2v_cli.model.subwords import CharacterNgrams
from w2v_cli.training.repeatable.parts import default_parts

log = logging.getLogger(__name__)
_FIXED_BY_MODEL = ("dim", "objective", "architecture", "subwords", "buckets", *TOKENIZING)
_NOT_INHERITED = ("epochs", "lr", "seed", "freeze", "inertia", "kernel")


def for_update(user: UserOptions, base: Settings, words: int, path: str) -> Settings:
    """Return the settings for updating a model, which passes on most of its own. `words` is its vocabulary size."""
    stored = base.stored()
    if base.walks and "graph" not in user.options:
        raise W2VError(f"{path} was trained with --graph; pass that again, or --no-graph if the corpus holds walks")
    for name in _FIXED_BY_MODEL:
        if user.flags.get(name, stored[name]) != stored[name]:
            raise W2VError(f"{path} has {flag(name)} {stored[name]}, which an update cannot change; drop {flag(name)}")
    asked = {name: value for name, value in user.options.items() if name in MODEL_OPTIONS}
    not_inherited = set(_NOT_INHERITED)
    if base.partners and asked.get("partners", base.partners):
        # With --partners, an epoch is only a thin sample of the pairs, so the number of epochs goes with it.
        not_inherited -= {"epochs", "lr"}
    if base.optimizer == "adagrad":  # Its rates have already fallen for the rows that were trained most.
        not_inherited -= {"epochs", "lr"}
    if base.parts == default_parts(words):  # A default follows the vocabulary as it grows.
        not_inherited.add("parts")
    inherited = {name: value for name, value in stored.items() if name not in not_inherited and value is not None}
    if base.partners and "epochs" in user.configured and "partners" not in asked:
        log.warning(
            f"{path} passes on --partners {base.partners:g}, so each epoch of {user.config} is only a sample of the "
            "pairs; --partners 0 takes them all"
        )
    overruled = [name for name in _FIXED_BY_MODEL if asked.get(name, stored[name]) != stored[name]]
    if user.run.attributes and not base.walks and "optimizer" not in asked:
        inherited["optimizer"] = "adagrad" if base.attribute_weight is None else base.optimizer
    return _overrule(Settings(**user.implied | inherited | asked), stored, overruled, user, path)


def for_init(user: UserOptions, settings: Settings, init: Model, path: str, updating: bool) -> Settings:
    """Return the settings for starting from some vectors, which set the dimension."""
    dim = init.dim
    if init.word_features and init.settings.ngram_lengths and not updating:
        settings = _with_subwords(user, settings, init.word_features.scheme, path)
    if dim != settings.dim and ("dim" in user.flags or updating):
        raise W2VError(f"{path} has dimension {dim}, not {settings.dim}; give the same --dim")
    if dim != settings.dim and "dim" in user.configured:
        return _overrule(settings, {"dim": dim}, ["dim"], user, path)
    return dataclasses.replace(settings, dim=dim)


def _with_subwords(user: UserOptions, settings: Settings, scheme: FeatureScheme, path: str) -> Settings:
    """Carry on training the n-grams of an --init file, unless the options rule that out."""
    if settings.traits.sampled and not settings.freeze:
        adopted = {name: value for name, value in scheme.options.items() if name not in user.options}
        settings = dataclasses.replace(settings, **adopted)
    flags = " ".join(f"{flag(name)} {value}" for name, value in scheme.options.items())
    if CharacterNgrams.of(settings) == scheme:
        log.info(f"the n-grams of {path} that this corpus uses train on, with {flags}; --update keeps the rest too")
    elif user.options.get("subwords") != "off":
        log.warning(f"only the words' vectors of {path} are taken, since this run cannot train n-grams with {flags}")
    return settings


def for_resume(user: UserOptions, settings: Settings, saved: Settings, path: str) -> Settings:
    """Return the settings for resuming a checkpoint. The caller refuses any difference that is left."""
    then = saved.stored()
    # A run finishes under the rules that it began with, whatever the defaults and the CPU have become.
    chosen_for_user = [*VERSION_1_RULES, "parts", "kernel", *TOKENIZING]
    if saved.kernel == "int8":
        chosen_for_user.append("row_rates")
    if user.suited_preset and not user.config and not user.overrides_preset:  # The run may have begun with it.
        chosen_for_user += item_preset_options(user.suited_preset)
    settings = dataclasses.replace(
        settings, **{name: then[name] for name in chosen_for_user if name not in user.options}
    )
    now = settings.stored()
    yielding = [name for name in now if (user.config or name in user.implied) and name not in user.flags]
    return _overrule(settings, then, [name for name in yielding if then[name] != now[name]], user, path)


def _overrule(
    settings: Settings, stored: Mapping[str, Any], names: Iterable[str], user: UserOptions, path: str
) -> Settings:
    """Give the named settings their stored values, with a warning."""
    kept = {name: stored[name] for name in names}
    asked = settings.stored()
    if kept:
        changes = ", ".join(f"{flag(name)} {_shown(value)} (not {_shown(asked[name])})" for name, value in kept.items())
        loser = f"--config {user.config}" if user.config else "the defaults"
        log.warning(f"{path} wins over {loser}, since it cannot change: keeping {changes}")
    return dataclasses.replace(settings, **kept)


def _shown(value: Any) -> str:
    if value is None or value is False:
        return "off"
    return "on" if value is True else str(value)
