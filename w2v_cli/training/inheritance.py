"""Settling a run's settings against the model that it updates, starts from or resumes.

A flag that contradicts the model is refused. A config file or a preset gives way with a warning, so that one which has
been retuned does not break a daily job.
"""

import dataclasses
import logging
from typing import Any

from w2v_cli.config.settings import MODEL_OPTIONS, WALKING, Settings, flag
from w2v_cli.config.user_options import UserOptions, read_preset
from w2v_cli.errors import W2VError
from w2v_cli.model.model import Model
from w2v_cli.model.subwords import CharacterNgrams
from w2v_cli.training.combinations import weight_decay_obstacle
from w2v_cli.training.repeatable.parts import default_parts

log = logging.getLogger(__name__)
_FIXED_BY_MODEL = [name for name, option in MODEL_OPTIONS.items() if option.fixed]


def for_update(user: UserOptions, base: Settings, words: int, path: str) -> Settings:
    """Return the settings for updating a model, which passes on most of its own. `words` is its vocabulary size."""
    stored = base.stored()
    if base.walks and "graph" not in user.options:
        raise W2VError(f"{path} was trained with --graph; pass that again, or --no-graph if the corpus holds walks")
    asked = _asked_for(user)
    for name in _FIXED_BY_MODEL:
        if name in user.flags and asked.get(name, stored[name]) != stored[name]:
            given = flag(f"no_{name}" if asked[name] is False else name)
            raise W2VError(
                f"{path} has {flag(name)} {_shown(stored[name])}, which an update cannot change; drop {given}"
            )
    if "window" in user.flags and "window_mode" not in asked and not base.ordered:
        raise W2VError(f"{path} takes each basket whole, so --window has no effect; drop it")
    not_inherited = {name for name, option in MODEL_OPTIONS.items() if not option.inherited}
    # With --partners an epoch is only a sample of the pairs, and with Adagrad the rows' rates have already fallen.
    keeps_schedule = base.walks or base.suits_items or base.partners or base.optimizer == "adagrad"
    if keeps_schedule and (asked.get("partners") != 0 or not base.partners):
        not_inherited -= {"epochs", "lr"}
    if base.parts == default_parts(words):  # A default follows the vocabulary as it grows.
        not_inherited.add("parts")
    inherited = {name: value for name, value in stored.items() if name not in not_inherited and value is not None}
    if user.run.attributes and not base.walks and base.attribute_weight is None:
        inherited["optimizer"] = "adagrad"
    lacking = [*WALKING, "attribute_weight"] if user.item_preset else [*WALKING, "attribute_weight", "epochs", "lr"]
    defaults = {name: value for name, value in user.defaults.items() if name in lacking}
    fixed = {name: stored[name] for name in _FIXED_BY_MODEL}
    settings = Settings(**defaults | inherited | asked | fixed)
    if "weight_decay" not in asked and weight_decay_obstacle(settings):  # A fresh run would have none either.
        settings = dataclasses.replace(settings, weight_decay=0.0)
    return _reporting_overruled(settings, user, path)


def for_vectors(user: UserOptions, vectors: Model, path: str) -> Settings:
    """Return the settings for updating vectors alone. They are those of a fresh run, as far as the vectors allow."""
    for name in ("init", "subwords", "attributes", "mpi"):
        if user.options.get(name) not in (None, False, "off"):
            raise W2VError(f"{path} holds vectors alone, which cannot be updated with {flag(name)}; drop it")
    if vectors.features:
        log.warning(f"only the words' vectors of {path} are kept, since its n-grams cannot be trained without outputs")
    if "objective" not in user.defaults:  # With no biases, new words would all lean one way to make up for them.
        user = dataclasses.replace(user, configured={"objective": "nce", **user.configured})
    # Words that the corpus lacks must keep their vectors, and the others their lengths.
    kept: dict[str, Any] = {"dim": vectors.dim, "vectors": "input", "center": False, "weight_decay": 0.0}
    if vectors.tokenizer.mode != "auto":
        kept |= vectors.tokenizer.options
    elif not (user.trains_ids or user.run.separator or "lowercase" in user.options):
        cased = [word for word in vectors.words if word.isalnum() and word.lower() != word.upper()]
        others = [word for word in cased if not word.islower()]  # A few may be markers such as UNK.
        if kept.setdefault("lowercase", 20 * len(others) < len(cased) and all(map(str.isupper, others))):
            log.info(f"the words of {path} are in lower case, so the corpus is read with --lowercase")
    for name, value in kept.items():
        if name in user.flags and user.options.get(name, value) != value:
            raise W2VError(f"an update of the vectors in {path} needs {flag(name)} {_shown(value)}; drop {flag(name)}")
    return _reporting_overruled(dataclasses.replace(user.settings, **kept), user, path)


def for_init(user: UserOptions, settings: Settings, init: Model, path: str, updating: bool) -> Settings:
    """Return the settings for starting from some vectors, which set the dimension."""
    dim = init.dim
    if init.word_features and init.settings.ngram_lengths and not updating:
        settings = _with_subwords(user, settings, init.word_features.scheme, path)
    if dim != settings.dim and ("dim" in user.flags or updating):
        raise W2VError(f"{path} has dimension {dim}, not {settings.dim}; give the same --dim")
    if dim != settings.dim:
        return _reporting_overruled(dataclasses.replace(settings, dim=dim), user, path)
    return settings


def _with_subwords(user: UserOptions, settings: Settings, scheme: CharacterNgrams, path: str) -> Settings:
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


def for_resume(user: UserOptions, saved: Settings, path: str) -> Settings:
    """Return the settings for resuming a checkpoint. The caller refuses any that a flag has changed."""
    flags = {
        name: value for name, value in _asked_for(user).items() if name in user.flags or name not in user.configured
    }
    return _reporting_overruled(dataclasses.replace(saved, **flags), user, path)


def _asked_for(user: UserOptions) -> dict[str, Any]:
    return {name: value for name, value in user.options.items() if name in MODEL_OPTIONS}


def _reporting_overruled(settings: Settings, user: UserOptions, path: str) -> Settings:
    """Return the settings, with a warning of any option of --config that the file at `path` has overruled."""
    kept = settings.stored()
    preset = {name: user.defaults.get(name) for name in read_preset(user.named_preset)} if user.named_preset else {}
    changes = [
        f"{flag(name)} {_shown(kept[name])} (not {_shown(value)})"
        for name, value in (preset | _asked_for(user)).items()
        if name not in (*user.flags, *user.fitted) and value not in (None, kept[name])
    ]
    if changes:
        log.warning(f"{path} wins over --config {user.named_preset or user.config_path}: keeping {', '.join(changes)}")
    return settings


def _shown(value: Any) -> str:
    if value is None or value is False:
        return "off"
    return "on" if value is True else str(value)
