"""Options from a TOML file whose keys are the flags' names."""

import difflib
import tomllib
from collections.abc import Mapping
from typing import Any

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.settings import OPTIONS, checked
from w2v_cli.sources import open_source

_MAX_CHARACTERS = 1 << 20


def given_options(options: Mapping[str, Any], config: str | None) -> dict[str, Any]:
    """The options that were set, in the config file or, winning over it, directly."""
    return (read_config(config) if config else {}) | checked(options)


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
            close = difflib.get_close_matches(key.lower(), names, 1)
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
