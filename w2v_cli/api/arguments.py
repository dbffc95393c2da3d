"""Checking what a Python caller passes, and showing the options in `help()`."""

import functools
import inspect
import os
import textwrap
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

from w2v_cli.config.gensim import GENSIM_QUERIES
from w2v_cli.config.options import Option
from w2v_cli.config.settings import OPTIONS
from w2v_cli.config.user_options import UserOptions
from w2v_cli.errors import W2VError
from w2v_cli.query.recommending import Rules

Path = str | os.PathLike[str]
Function = TypeVar("Function", bound=Callable[..., Any])


def is_several(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def as_names(given: Any) -> list[str]:
    """One name or several, of which ids may be numbers."""
    if given is None:
        return []
    return list(map(str, given)) if is_several(given) else [str(given)]


def as_rows(table: Any, width: int, shape: str) -> list[tuple[Any, ...]]:
    """Of a pandas or Polars table, or of any sequences."""
    rows = table.to_numpy() if hasattr(table, "columns") else table
    rows = [tuple(row) if is_several(row) else (row,) for row in rows]
    if not rows or any(len(row) != width for row in rows):
        raise W2VError(f"give one or more rows, each of them {shape}")
    return rows


def as_source(corpus: Any) -> Any:
    if not isinstance(corpus, Iterable | os.PathLike) and not hasattr(corpus, "schema"):
        raise W2VError("the corpus must be a path, several paths, token lists or a table")
    return [corpus] if isinstance(corpus, str | os.PathLike) else corpus


def as_given(options: Any, config: Path | None, writes: bool = True) -> UserOptions:
    if not isinstance(config, str | os.PathLike | None):
        raise W2VError("config is a preset's name or a file; pass a dict of options as **options")
    if options.get("output") and not writes:
        raise W2VError("this returns its result and writes no file; drop output=")
    return UserOptions.of(options, None if config is None else os.fspath(config))


def whole(name: str, value: Any, least: int = 1) -> int:
    return Option("int", None, "", least).checked(name, value)


def as_rules(last: int | None, repeats: bool, decay: float | None) -> Rules:
    if (last is not None and last < 1) or not (decay is None or 0 < decay <= 1):
        raise W2VError("last must be at least 1, and decay above 0 and at most 1")
    return Rules(last, repeats, decay)


def as_hide(hide: str | None) -> str | None:
    return hide and Option("choice", None, "", choices=("random", "last")).checked("hide", hide)


def refusing_gensim(owner: Function) -> Function:
    """Have a function, or a class's public methods, answer a keyword of gensim's with ours."""
    if isinstance(owner, type):
        for name, method in vars(owner).items():
            if inspect.isfunction(method) and name[0] != "_" and "options" not in method.__annotations__:
                setattr(owner, name, refusing_gensim(method))
        return owner

    @functools.wraps(owner)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        for name in keywords.keys() & GENSIM_QUERIES.keys():
            raise W2VError(f"{name} is gensim's name; here it is {GENSIM_QUERIES[name]}")
        return owner(*arguments, **keywords)

    return cast(Function, checked)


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
