"""The options that a user set, by flags or in a config file, and the reading and writing of config files.

A config file is TOML whose keys are the names of the flags.
"""

import difflib
import json
import math
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from w2v_cli.config.gensim import GENSIM_NAMES
from w2v_cli.config.presets import PRESETS
from w2v_cli.config.settings import (
    DEFAULT_ATTRIBUTE_WEIGHT,
    DEFAULT_RATE,
    ITEM_ATTRIBUTE_DEFAULTS,
    NODE_ATTRIBUTE_DEFAULTS,
    NODE_ATTRIBUTE_TRAINING,
    OPTIONS,
    SUBWORD_DEFAULTS,
    WALKING,
    RunSettings,
    Settings,
    checked,
    records,
)
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.sources import open_source
from w2v_cli.files.targets import open_target

_MAX_CHARACTERS = 1 << 20
_INSTEAD_OF_PRESET = ("window", "architecture", "context", "subwords", "kernel")
_NAMES_BY_KEY = {name.replace("_", "-"): name for name in OPTIONS}


@dataclass(frozen=True)
class UserOptions:
    """The options that the user set, each checked, and kept apart by where they came from.

    A flag wins over the config, which wins over the `implied` defaults, which win over the ordinary defaults.
    """

    flags: Mapping[str, Any]  # These come from the command line, or from keywords in Python.
    configured: Mapping[str, Any]  # These come from the config file or preset.
    config: str | None  # This is the config's name as the user typed it.
    config_path: str | None
    item_preset: str | None = None  # This preset is implied by --item.

    @classmethod
    def of(cls, flags: Mapping[str, Any], config: str | None = None) -> "UserOptions":
        """Check the flags, of which None means "not given", and read the config file or preset."""
        path = _config_path(config) if config else None
        return cls(checked(flags), read_config(path) if path else {}, config, path)

    def with_item_preset(self) -> "UserOptions":
        """Return the options with the preset that --item implies, unless the user has settings of their own in mind."""
        name = self.suited_preset
        if name is None or self.config or self.options.get("update") or self.options.get("resume"):
            return self
        return self if self.overrides_preset else replace(self, item_preset=name)

    @property
    def suited_preset(self) -> str | None:
        """The preset for a table of events, if that is what the corpus is."""
        if self.options.get("item") is None:
            return None
        return "baskets" if self.options.get("order") is None else "history"

    @property
    def overrides_preset(self) -> bool:
        """Whether an option is set that the suited preset also sets, or that may not go with it."""
        its_options = {*item_preset_options(str(self.suited_preset)), *_INSTEAD_OF_PRESET}
        return bool(its_options & self.options.keys()) or any(map(self.options.get, ("init", "repeatable", "mpi")))

    @cached_property
    def options(self) -> dict[str, Any]:
        """All the options that were set, with those that another option switches on."""
        options = {**self.configured, **self.flags}
        if not options.get("graph"):
            # The graph preset also suits walks that the user made, and its options for walking then do not apply.
            options = {name: value for name, value in options.items() if name not in WALKING or name in self.flags}
        if options.get("mpi"):
            options.setdefault("repeatable", True)
        if options.get("noise_file"):
            options.setdefault("noise", "file")
        if options.get("tokenize") == "whitespace":
            options.setdefault("plain_text", True)
        return options

    @cached_property
    def implied(self) -> dict[str, Any]:
        """The defaults that --item, --graph, --attributes and --subwords bring with them."""
        implied = item_preset_options(self.item_preset) if self.item_preset else {}
        if self.options.get("graph"):
            implied |= read_preset("graph")
        if self.options.get("attributes"):
            implied["attribute_weight"] = DEFAULT_ATTRIBUTE_WEIGHT
            implied |= NODE_ATTRIBUTE_DEFAULTS if self.options.get("graph") else ITEM_ATTRIBUTE_DEFAULTS
            if self.options.get("graph"):
                chosen = implied | self.options
                steps = math.prod(chosen[name] for name in ("walks", "walk_length", "epochs"))
                implied["lr"] = min(round(NODE_ATTRIBUTE_TRAINING / steps, 9), DEFAULT_RATE)
        if self.options.get("subwords", "off") != "off":
            implied |= SUBWORD_DEFAULTS
        names_ids = any(self.options.get(name) for name in ("item", "graph", "separator", "attributes"))
        if names_ids or "walks" in self.configured or records(implied | self.options)[0].suits_items:
            implied |= {"tokenize": "whitespace", "normalize_text": "off"}
        return implied

    @cached_property
    def settings(self) -> Settings:
        """The model's settings, before any file of --update, --init or --resume has been taken into account."""
        return records(self.implied | self.options)[0]

    @cached_property
    def run(self) -> RunSettings:
        """The options that say where the run reads and writes, and what it may use."""
        return records(self.options)[1]


def _config_path(name: str) -> str:
    """Return the file that `--config name` means. A file of that name wins over a preset, but a folder does not."""
    if name == "-" or (os.path.exists(name) and not os.path.isdir(name)):
        return name
    if name in PRESETS:
        return str(PRESETS[name])
    raise W2VError(f"cannot read {name}: there is no such config file or preset; the presets are {', '.join(PRESETS)}")


def read_preset(name: str) -> dict[str, Any]:
    """Return the options of a preset."""
    return read_config(str(PRESETS[name]))


def item_preset_options(name: str) -> dict[str, Any]:
    """Return what --item takes from a preset. The dimension and --min-count keep their usual defaults."""
    return {key: value for key, value in read_preset(name).items() if key not in ("dim", "min_count")}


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
