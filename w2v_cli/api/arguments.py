"""Checking what a Python caller passes, and showing the options in `help()`."""

import inspect
import os
import textwrap
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from w2v_cli.config.options import Option
from w2v_cli.config.settings import OPTIONS
from w2v_cli.errors import W2VError
from w2v_cli.formats.config import Given
from w2v_cli.query.recommending import Rules

Path = str | os.PathLike[str]
Function = TypeVar("Function", bound=Callable[..., Any])


def as_names(given: Any) -> list[str]:
    """One name or several, of which ids may be numbers."""
    return [str(given)] if isinstance(given, str) or not isinstance(given, Iterable) else list(map(str, given))


def as_source(corpus: Any) -> Any:
    if not isinstance(corpus, Iterable | os.PathLike) and not hasattr(corpus, "schema"):
        raise W2VError("the corpus must be a path, several paths, token lists or a table")
    return [corpus] if isinstance(corpus, str | os.PathLike) else corpus


def as_given(options: Any, config: Path | None) -> Given:
    return Given.of(options, None if config is None else os.fspath(config))


def whole(name: str, value: Any, least: int = 1) -> int:
    return Option("int", None, "", least).checked(name, value)


def as_rules(last: int | None, repeats: bool, decay: float | None) -> Rules:
    if (last is not None and last < 1) or not (decay is None or 0 < decay <= 1):
        raise W2VError("last must be at least 1, and decay above 0 and at most 1")
    return Rules(last, repeats, decay)


def as_hide(hide: str | None) -> str | None:
    return hide and Option("choice", None, "", choices=("random", "last")).checked("hide", hide)


def listing_options(function: Function) -> Function:
    """Put every option in the function's signature and its docstring."""
    signature = inspect.signature(function)
    *named, rest = signature.parameters.values()
    listed = {name: option for name, option in OPTIONS.items() if name not in signature.parameters}
    options = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option.default)
        for name, option in listed.items()
    ]
    vars(function)["__signature__"] = signature.replace(parameters=[*named, *options, rest])
    lines = (
        f"{name}: {option.help}" + f" One of {', '.join(option.choices)}." * bool(option.choices)
        for name, option in listed.items()
    )
    described = (textwrap.fill(line, 100, initial_indent="    ", subsequent_indent="        ") for line in lines)
    function.__doc__ = "\n".join([inspect.cleandoc(function.__doc__ or ""), "", "Options:", *described])
    return function
