"""Settling a run's settings against the model that it updates or resumes.

A flag that the model contradicts is refused. A config file gives way, so that a retuned preset breaks no daily job.
"""

import dataclasses
import logging
from collections.abc import Iterable, Mapping
from typing import Any

from w2v_cli.config.settings import MODEL_OPTIONS, TOKENIZING, VERSION_1_RULES, Settings, flag
from w2v_cli.config.user_options import UserOptions
from w2v_cli.errors import W2VError
from w2v_cli.model.features import FeatureScheme
from w2v_cli.model.model import Model
from w2v_cli.model.subwords import CharacterNgrams
from w2v_cli.training.parts import default_parts

log = logging.getLogger(__name__)
_FIXED_BY_MODEL = ("dim", "objective", "architecture", "subwords", "buckets", *TOKENIZING)
_NOT_INHERITED = ("epochs", "lr", "seed", "freeze", "inertia")


def for_update(given: UserOptions, base: Settings, words: int, path: str) -> Settings:
    stored = base.stored()
    if base.walks and "graph" not in given.options:
        raise W2VError(f"{path} was trained with --graph; pass that again, or --no-graph if the corpus holds walks")
    for name in _FIXED_BY_MODEL:
        if given.flags.get(name, stored[name]) != stored[name]:
            raise W2VError(f"{path} has {flag(name)} {stored[name]}, which an update cannot change; drop {flag(name)}")
    asked = {name: value for name, value in given.options.items() if name in MODEL_OPTIONS}
    # With --partners an epoch is only a thin sample of the pairs, so the number of them goes with it.
    own = set(_NOT_INHERITED) - ({"epochs", "lr"} if asked.get("partners", base.partners) and base.partners else set())
    if base.parts == default_parts(words):  # a default follows the vocabulary as it grows
        own.add("parts")
    inherited = {name: value for name, value in stored.items() if name not in own and value is not None}
    if base.partners and "epochs" in given.configured and "partners" not in asked:
        log.warning(
            f"{path} passes on --partners {base.partners:g}, so each epoch of {given.config} is only a sample of the "
            "pairs; --partners 0 takes them all"
        )
    overruled = [name for name in _FIXED_BY_MODEL if asked.get(name, stored[name]) != stored[name]]
    return _overrule(Settings(**given.implied | inherited | asked), stored, overruled, given, path)


def for_init(given: UserOptions, settings: Settings, init: Model, path: str, updating: bool) -> Settings:
    dim = init.dim
    if init.word_features and not updating:
        settings = _with_subwords(given, settings, init.word_features.scheme, path)
    if dim != settings.dim and ("dim" in given.flags or updating):
        raise W2VError(f"{path} has dimension {dim}, not {settings.dim}; give the same --dim")
    if dim != settings.dim and "dim" in given.configured:
        return _overrule(settings, {"dim": dim}, ["dim"], given, path)
    return dataclasses.replace(settings, dim=dim)


def _with_subwords(given: UserOptions, settings: Settings, theirs: FeatureScheme, path: str) -> Settings:
    """The n-grams of an --init file carry on, unless the options rule that out."""
    if settings.traits.sampled and not settings.freeze:
        settings = dataclasses.replace(settings, **{k: v for k, v in theirs.options.items() if k not in given.options})
    spelt = " ".join(f"{flag(name)} {value}" for name, value in theirs.options.items())
    if CharacterNgrams.of(settings) == theirs:
        log.info(f"the n-grams of {path} that this corpus uses train on, with {spelt}; --update keeps the rest too")
    elif given.options.get("subwords") != "off":
        log.warning(f"only the words' vectors of {path} are taken, since this run cannot train n-grams with {spelt}")
    return settings


def for_resume(given: UserOptions, settings: Settings, saved: Settings, path: str) -> Settings:
    """A key that the config has lost gives way too. Any difference that is left is the caller's to refuse."""
    then = saved.stored()
    # A run finishes under the rules that it began with, whatever the defaults have become.
    settings = dataclasses.replace(
        settings, **{name: then[name] for name in (*VERSION_1_RULES, "parts") if name not in given.options}
    )
    now = settings.stored()
    yielding = [name for name in now if (given.config or name in given.implied) and name not in given.flags]
    overruled = [name for name in yielding if then[name] != now[name]]
    return _overrule(settings, then, overruled, given, path)


def _overrule(
    settings: Settings, stored: Mapping[str, Any], names: Iterable[str], given: UserOptions, path: str
) -> Settings:
    kept, asked = {name: stored[name] for name in names}, settings.stored()
    if kept:
        changes = ", ".join(f"{flag(name)} {_shown(value)} (not {_shown(asked[name])})" for name, value in kept.items())
        loser = f"--config {given.config}" if given.config else "the defaults"
        log.warning(f"{path} wins over {loser}, since it cannot change: keeping {changes}")
    return dataclasses.replace(settings, **kept)


def _shown(value: Any) -> str:
    return "off" if value is None or value is False else "on" if value is True else str(value)
