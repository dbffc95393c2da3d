"""The options that a user set, by flags or in a config file, and the reading and writing of config files.

A config file is TOML whose keys are the names of the flags.
"""

import difflib
import json
import math
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from w2v_cli.config.gensim import GENSIM_NAMES
from w2v_cli.config.presets import PRESETS
from w2v_cli.config.settings import (
    DEFAULT_ATTRIBUTE_WEIGHT,
    DEFAULT_RATE,
    OPTIONS,
    WALKING,
    RunSettings,
    Settings,
    checked,
    flag,
    records,
)
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.sources import open_source
from w2v_cli.files.targets import open_target

AS_TYPED = {"tokenize": "whitespace", "normalize_text": "off"}  # Ids are never changed.
# A fresh run of neg on text has weight decay. With enough epochs, skip-gram also has row rates and a lower rate.
TEXT_DEFAULTS = {"weight_decay": 0.03}
LONGER_TEXT_DEFAULTS = {"row_rates": True, "lr": 0.033}
FEWEST_EPOCHS_FOR_ROW_RATES = 3
EXPONENTIAL_WINDOW_DEFAULTS = {"context_decay": 0.75}
# --subwords changes these defaults.
SUBWORD_DEFAULTS = {"row_rates": True}
# So does --attributes. For items, plain SGD diverges, since an attribute's row is trained so often.
ITEM_ATTRIBUTE_DEFAULTS = {"optimizer": "adagrad"}
# For nodes, more walks, less noise and a lower rate keep those with similar features closer together.
NODE_ATTRIBUTE_DEFAULTS = {"walks": 80, "negative": 1}
# The best rate then falls as the walks get more or longer. This is the rate times the steps from each node.
NODE_ATTRIBUTE_TRAINING = 0.006 * 80 * 80
_MAX_CHARACTERS = 1 << 20
_NAMES_BY_KEY = {flag(name).removeprefix("--"): name for name in OPTIONS}


@dataclass(frozen=True)
class UserOptions:
    """The options that the user set, each checked, and kept apart by where they came from.

    A flag wins over the config file, which wins over the preset. A run that updates or resumes a model takes that
    model's settings in place of the preset.
    """

    flags: Mapping[str, Any]  # From the command line, or from keywords in Python.
    configured: Mapping[str, Any]  # From the config file.
    config_path: str | None = None
    named_preset: str | None = None

    @classmethod
    def of(cls, flags: Mapping[str, Any], config: str | None = None) -> "UserOptions":
        """Check the flags, of which None means "not given". A config file wins over a preset of the same name."""
        if not config:
            return cls(checked(flags), {})
        if config == "-" or (os.path.exists(config) and not os.path.isdir(config)):
            return cls(checked(flags), read_config(config), config_path=config)
        if config not in PRESETS:
            raise W2VError(
                f"cannot read {config}: there is no such config file or preset; the presets are {', '.join(PRESETS)}"
            )
        return cls(checked(flags), {}, named_preset=config)

    @cached_property
    def options(self) -> dict[str, Any]:
        """All the options that were set, with those that another option switches on."""
        options = {
            name: value for name, value in {**self.configured, **self.flags}.items() if not _is_auto(name, value)
        }
        if not options.get("graph"):
            # A config for graphs also suits walks that the user made, and its options for walking then do not apply.
            options = {name: value for name, value in options.items() if name not in WALKING or name in self.flags}
        if options.get("mpi"):
            options.setdefault("repeatable", True)
        if options.get("noise_file"):
            options.setdefault("noise", "file")
        if options.get("tokenize") == "whitespace":
            options.setdefault("plain_text", True)
        return options

    @property
    def item_preset(self) -> str | None:
        """The preset that --item implies. A config file takes its place."""
        if self.options.get("item") is None or self.named_preset or self.config_path:
            return None
        return "baskets" if self.options.get("order") is None else "history"

    @property
    def preset(self) -> str | None:
        return self.named_preset or ("graph" if self.options.get("graph") else self.item_preset)

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """The preset's options, and those that some flags need in order to work."""
        is_graph = self.options.get("graph")
        preset = read_preset(self.preset) if self.preset else {}
        defaults = {name: value for name, value in preset.items() if name not in WALKING}
        if is_graph:
            defaults |= {name: value for name, value in read_preset("graph").items() if name in WALKING}
        if self.options.get("attributes"):
            defaults["attribute_weight"] = DEFAULT_ATTRIBUTE_WEIGHT
            defaults |= NODE_ATTRIBUTE_DEFAULTS if is_graph else ITEM_ATTRIBUTE_DEFAULTS
            if is_graph:
                chosen = records(defaults | self.options)[0]
                steps = math.prod(getattr(chosen, name) for name in ("walks", "walk_length", "epochs"))
                defaults["lr"] = min(round(NODE_ATTRIBUTE_TRAINING / steps, 9), DEFAULT_RATE)
        if self.options.get("subwords", "off") != "off":
            defaults |= SUBWORD_DEFAULTS
        if self.options.get("window_mode") == "exponential":
            defaults = EXPONENTIAL_WINDOW_DEFAULTS | defaults
        return defaults

    @cached_property
    def trains_ids(self) -> bool:
        """Whether the corpus holds items or nodes, and not words."""
        if any(self.options.get(name) for name in ("item", "graph", "attributes")):
            return True
        return self.preset == "graph" or records(self.defaults | dict(self.configured))[0].suits_items

    @cached_property
    def settings(self) -> Settings:
        """The settings of a fresh run, before the corpus has been counted."""
        chosen = self.defaults | self.options
        if self.trains_ids or self.options.get("separator"):
            return records(AS_TYPED | chosen)[0]
        asked = records(chosen)[0]
        # The defaults for text were measured from random vectors of whole words, under the usual scheduler.
        is_unusual = asked.repeatable or asked.ngram_lengths or asked.gathering_option or "init" in chosen
        if asked.objective != "neg" or is_unusual:
            return asked
        suits_row_rates = asked.architecture == "skipgram" and asked.epochs >= FEWEST_EPOCHS_FOR_ROW_RATES
        if suits_row_rates and "row_rates" not in chosen and asked.rate <= DEFAULT_RATE:
            chosen = LONGER_TEXT_DEFAULTS | chosen
        return records(TEXT_DEFAULTS | chosen)[0]

    @property
    def fitted(self) -> tuple[str, ...]:
        """The options of the preset that a fresh run chooses from its events instead."""
        applies = self.preset == "history" and self.settings.models_history
        return tuple(name for name in ("context_decay", "window") if applies and name not in self.options)

    @cached_property
    def run(self) -> RunSettings:
        """The options that say where the run reads and writes, and what it may use."""
        return records(self.options)[1]


def _is_auto(name: str, value: Any) -> bool:
    """Whether a value only asks for the default, as --tokenize auto does."""
    return value == "auto" == OPTIONS[name].default


def read_preset(name: str) -> dict[str, Any]:
    """Return the options of a preset."""
    return read_config(str(PRESETS[name]))


def read_config(path: str) -> dict[str, Any]:
    """Return the options of a config file, each checked."""
    with open_source(path) as source:
        text = next(source.blocks(None, size=_MAX_CHARACTERS), "")
    if len(text) == _MAX_CHARACTERS:
        raise W2VError(
            f"{source.name} is over {_MAX_CHARACTERS:,} characters, too long for a config; is it the right file?"
        )
    try:
        table = tomllib.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise W2VError(
            f'{source.name} is not valid TOML: {error}; write lines such as dim = 100 or objective = "nce"'
        ) from None
    for key in table:
        if key not in _NAMES_BY_KEY:
            raise W2VError(f"{source.name}: unknown key {excerpt(key)}; {_advice_on_unknown_key(key)}")
    try:
        return checked({_NAMES_BY_KEY[key]: value for key, value in table.items()})
    except W2VError as error:
        raise W2VError(f"{source.name}: {str(error).removeprefix('--')}") from None


def _advice_on_unknown_key(key: str) -> str:
    if key in GENSIM_NAMES:
        return f"did you mean {GENSIM_NAMES[key].replace('_', '-')}?"
    if close := difflib.get_close_matches(key.lower(), _NAMES_BY_KEY, 1):
        return f"did you mean {close[0]}?"
    return "the keys are the flags of `w2v train --help`, with no [sections]"


def write_config(path: str, options: Mapping[str, Any], comment: str) -> None:
    """Write options as a config file whose first line is the comment."""
    lines = [f"# {comment}\n"]
    for key, name in _NAMES_BY_KEY.items():
        if name in options:
            # JSON spells numbers, booleans, strings and lists as TOML does.
            lines.append(f"{key} = {json.dumps(options[name], ensure_ascii=False)}\n")
    with open_target(path) as stream:
        stream.write("".join(lines).encode(errors="replace"))
