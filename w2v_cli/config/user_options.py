"""Options from a TOML file whose keys are the flags' names."""

import difflib
import functools
import json
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from w2v_cli.config.gensim import GENSIM_NAMES
from w2v_cli.config.presets import PRESETS
from w2v_cli.config.settings import OPTIONS, WALKING, WITH_SUBWORDS, RunSettings, Settings, checked, records
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.sources import open_source
from w2v_cli.files.targets import open_target

_MAX_CHARACTERS = 1 << 20


@dataclass(frozen=True)
class UserOptions:
    """The options that were set, each checked, by where they came from."""

    flags: Mapping[str, Any]
    configured: Mapping[str, Any]
    config: str | None  # as the user named it
    config_path: str | None

    @classmethod
    def of(cls, flags: Mapping[str, Any], config: str | None = None) -> "UserOptions":
        path = _config_path(config) if config else None
        return cls(checked(flags), read_config(path) if path else {}, config, path)

    @functools.cached_property
    def implied(self) -> dict[str, Any]:
        """Defaults that go with the kind of run."""
        graph = read_config(str(PRESETS["graph"])) if self.options.get("graph") else {}
        return graph | (WITH_SUBWORDS if self.options.get("subwords", "off") != "off" else {})

    @property
    def options(self) -> dict[str, Any]:
        """Flags win over the config."""
        options = {**self.configured, **self.flags}
        if not options.get("graph"):  # the graph preset also serves walks of the user's own
            options = {name: value for name, value in options.items() if name not in WALKING or name in self.flags}
        options = {"repeatable": True, **options} if options.get("mpi") else options
        return {"noise": "file", **options} if options.get("noise_file") else options

    @property
    def settings(self) -> Settings:
        return records(self.implied | self.options)[0]

    @property
    def run(self) -> RunSettings:
        return records(self.options)[1]


def _config_path(name: str) -> str:
    """A file of that name wins over a preset; a folder does not."""
    if name == "-" or (os.path.exists(name) and not os.path.isdir(name)):
        return name
    if name in PRESETS:
        return str(PRESETS[name])
    raise W2VError(f"cannot read {name}: there is no such config file or preset; the presets are {', '.join(PRESETS)}")


def read_config(path: str) -> dict[str, Any]:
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
    names = {name.replace("_", "-"): name for name in OPTIONS}
    for key in table:
        if key not in names:
            close = (
                [GENSIM_NAMES[key].replace("_", "-")]
                if key in GENSIM_NAMES
                else difflib.get_close_matches(key.lower(), names, 1)
            )
            fix = (
                f"did you mean {close[0]}?"
                if close
                else "the keys are the flags of `w2v train --help`, with no [sections]"
            )
            raise W2VError(f"{source.name}: unknown key {excerpt(key)}; {fix}")
    try:
        return checked({names[key]: value for key, value in table.items()})
    except W2VError as error:
        raise W2VError(f"{source.name}: {str(error).removeprefix('--')}") from None


def write_config(path: str, options: Mapping[str, Any], remark: str) -> None:
    """JSON spells these values as TOML does."""
    lines = [
        f"{name.replace('_', '-')} = {json.dumps(options[name], ensure_ascii=False)}"
        for name in OPTIONS
        if name in options
    ]
    with open_target(path) as stream:
        stream.write("\n".join([f"# {remark}", *lines, ""]).encode(errors="replace"))
