"""Checking what a Python caller passes, and showing the options in `help()`."""

import inspect
import numbers
import os
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, TypeVar

from w2v_cli.api.keywords import Options, Path, RuleOptions
from w2v_cli.config.options import Option
from w2v_cli.config.settings import OPTIONS, READING, RULE_OPTIONS, Rules, RunSettings, checked, records
from w2v_cli.config.user_options import UserOptions
from w2v_cli.errors import W2VError
from w2v_cli.files.targets import PathName

Corpus = Path | Iterable[Path] | Iterable[Iterable[object]] | Any  # A data frame may come from any library.
Function = TypeVar("Function", bound=Callable[..., Any])


class ItemOptions(Options, RuleOptions):
    """The keywords of the functions that both read events and recommend."""


def is_several(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def as_names(given: Any) -> list[str]:
    """Return one name or several as a list of strings. Ids may be numbers."""
    if given is None:
        return []
    return list(map(str, given)) if is_several(given) else [str(given)]


def as_rows(table: Any, width: int, shape: str, may_be_empty: bool = False) -> list[tuple[Any, ...]]:
    """Return the rows of a pandas or Polars table, or of any sequences, each of which must have `width` cells."""
    rows = table.to_numpy() if hasattr(table, "columns") else table
    rows = [tuple(row) if is_several(row) else (row,) for row in rows]
    if not (rows or may_be_empty) or any(len(row) != width for row in rows):
        raise W2VError(f"give one or more rows, each of them {shape}")
    return rows


def as_document(given: Any) -> Iterable[object]:
    """Return a text or a list of tokens as it is. A whole number is an id, and None and NaN are empty."""
    if isinstance(given, Iterable):
        return given
    is_whole = isinstance(given, numbers.Real) and float(given).is_integer()
    return [str(given).removesuffix(".0")] if is_whole else ""


def as_source(corpus: Corpus) -> Any:
    """Return a corpus as `corpus.inputs` takes it, with a single path in a list."""
    if not isinstance(corpus, Iterable | os.PathLike) and not hasattr(corpus, "schema"):
        raise W2VError("the corpus must be a path, several paths, an open file, strings, token lists or a table")
    return [PathName(os.fspath(corpus))] if isinstance(corpus, str | os.PathLike) else corpus


def paths_among(*given: object) -> list[str]:
    """Return those of the arguments that name files."""
    return [os.fspath(each) for each in given if isinstance(each, str | os.PathLike)]


def as_user_options(options: Mapping[str, Any], config: Path | None) -> UserOptions:
    """Check the options of a run, and read its config."""
    if not isinstance(config, str | os.PathLike | None):
        raise W2VError("config is a preset's name or a file; pass a dict of options as **options")
    try:
        return UserOptions.of(options, None if config is None else os.fspath(config))
    except W2VError as error:
        if not options.get("mpi"):
            raise
        from w2v_cli.training.repeatable.launch import fail_together

        fail_together(error)
        raise SystemExit(0) from None


def take_rules(options: Any) -> Rules:
    """Remove the options of recommending from a dict of keywords, and return them checked."""
    given = {name: value for name in RULE_OPTIONS if (value := options.pop(name, None)) is not None}
    return Rules(**{name: RULE_OPTIONS[name].checked(name, value) for name, value in given.items()})


def table_options(options: Mapping[str, Any]) -> RunSettings:
    """Check the keywords that say how to read a file."""
    given = checked(options)
    refuse_unused(given.keys() - READING)
    return records(given)[1]


def refuse_unused(names: Collection[str]) -> None:
    if names:
        raise W2VError(f"{min(names)}= has no effect here; drop it")


def whole(name: str, value: Any, least: int = 1) -> int:
    """Return a whole number of at least `least`, or refuse the argument `name`."""
    return Option("int", low=least).checked(name, value)


def one_of(name: str, value: Any, *choices: str) -> str:
    return Option("|".join(choices)).checked(name, value)


def listing_options(function: Function) -> Function:
    """Put every option of training in the function's docstring."""
    lines = [inspect.cleandoc(function.__doc__ or ""), "", "Options:"]
    for name, option in OPTIONS.items():
        choices = f" ({option.kind})" if option.choices else ""
        lines += textwrap.wrap(f"    {name}{choices}: {option.described}", 100, subsequent_indent=" " * 8)
    function.__doc__ = "\n".join(lines)
    return function
