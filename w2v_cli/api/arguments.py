"""Checking what a Python caller passes, and showing the options in `help()`."""

import functools
import inspect
import numbers
import os
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from w2v_cli.config.gensim import GENSIM_QUERIES
from w2v_cli.config.options import Option
from w2v_cli.config.settings import OPTIONS, RunSettings, checked, in_sections, records
from w2v_cli.config.user_options import UserOptions
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.query.recommending import Rules

if TYPE_CHECKING:
    from w2v_cli.evaluation.items import ItemTest

Path = str | os.PathLike[str]
Function = TypeVar("Function", bound=Callable[..., Any])
SMALL_TABLE = set(in_sections("Layout"))
CORPUS = {*in_sections("Layout", "Rows", "Corpus"), "temp_dir"}
EDGES = {*in_sections("Layout", "Rows", "Edges"), "temp_dir"}
_READING_OPTIONS = CORPUS | EDGES | {"score_column", "label_column", "force"}


def is_several(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def as_names(given: Any) -> list[str]:
    """Return one name or several as a list of strings. Ids may be numbers."""
    if given is None:
        return []
    return list(map(str, given)) if is_several(given) else [str(given)]


def distinct(names: Sequence[str]) -> int:
    """Return the number of names, which must be distinct and fit on a line."""
    seen = set()
    for name in names:
        if name in seen or not name or "\n" in name:
            raise W2VError(f"the word {excerpt(name)} is repeated, is empty or holds a line break; rename it")
        seen.add(name)
    return len(names)


def as_matrix(given: Any, rows: int) -> np.ndarray:
    """Return a float32 matrix with so many rows of finite numbers."""
    try:
        with np.errstate(over="ignore"):
            matrix = np.ascontiguousarray(given, np.float32)
    except (TypeError, ValueError):
        matrix = np.zeros(0, np.float32)
    if matrix.ndim != 2 or len(matrix) != rows or not matrix.size or not np.isfinite(matrix).all():
        raise W2VError(f"the matrix must have a row of finite numbers for each of the {rows:,} words")
    return matrix


def as_rows(table: Any, width: int, shape: str) -> list[tuple[Any, ...]]:
    """Return the rows of a pandas or Polars table, or of any sequences, each of which must have `width` cells."""
    rows = table.to_numpy() if hasattr(table, "columns") else table
    rows = [tuple(row) if is_several(row) else (row,) for row in rows]
    if not rows or any(len(row) != width for row in rows):
        raise W2VError(f"give one or more rows, each of them {shape}")
    return rows


def as_document(given: Any) -> Iterable[object]:
    """Return a text or a list of tokens as it is. A whole number is an id, and None and NaN are empty."""
    if isinstance(given, Iterable):
        return given
    is_whole = isinstance(given, numbers.Real) and float(given).is_integer()
    return [str(given).removesuffix(".0")] if is_whole else ""


def as_source(corpus: Any) -> Any:
    """Return a corpus as `corpus.inputs` takes it, with a single path in a list."""
    if not isinstance(corpus, Iterable | os.PathLike) and not hasattr(corpus, "schema"):
        raise W2VError("the corpus must be a path, several paths, token lists or a table")
    return [corpus] if isinstance(corpus, str | os.PathLike) else corpus


def paths_among(*given: Any) -> list[str]:
    """Return those of the arguments that name files."""
    return [os.fspath(each) for each in given if isinstance(each, str | os.PathLike)]


def as_user_options(options: Any, config: Path | None, writes: bool = True) -> UserOptions:
    if not isinstance(config, str | os.PathLike | None):
        raise W2VError("config is a preset's name or a file; pass a dict of options as **options")
    if options.get("output") and not writes:
        raise W2VError("this returns its result and writes no file; drop output=")
    return UserOptions.of(options, None if config is None else os.fspath(config))


def table_options(options: Mapping[str, Any], **more: Any) -> RunSettings:
    """Check the keywords that say how to read a file."""
    given = checked({**options, **more})
    refuse_unused(given.keys() - _READING_OPTIONS)
    return records(given)[1]


def refuse_unused(names: Collection[str]) -> None:
    if names:
        raise W2VError(f"{min(names)}= has no effect here; drop it")


def whole(name: str, value: Any, least: int = 1) -> int:
    """Return a whole number of at least `least`, or refuse the argument `name`."""
    return Option("int", None, "", least).checked(name, value)


def one_of(name: str, value: Any, *choices: str) -> str:
    return Option("|".join(choices)).checked(name, value)


def as_rules(last: int | None, repeats: bool, decay: float | None) -> Rules:
    if (last is not None and last < 1) or not (decay is None or 0 < decay <= 1):
        raise W2VError("last must be at least 1, and decay above 0 and at most 1")
    return Rules(last, repeats, decay)


def as_item_test(n: int, hide: str | None, last: int | None, repeats: bool, decay: float | None) -> "ItemTest":
    from w2v_cli.evaluation.items import ItemTest

    return ItemTest(whole("n", n), hide and one_of("hide", hide, "random", "last"), as_rules(last, repeats, decay))


def refusing_gensim(owner: Function) -> Function:
    """Have a function, or a class's public methods, answer a keyword of gensim's with ours."""
    if isinstance(owner, type):
        for name, method in vars(owner).items():
            if inspect.isfunction(method) and name[0] != "_" and "options" not in method.__annotations__:
                setattr(owner, name, refusing_gensim(method))
        return owner

    @functools.wraps(owner)
    def refusing(*arguments: Any, **keywords: Any) -> Any:
        for name in keywords:
            if name in GENSIM_QUERIES:
                raise W2VError(f"{name} is gensim's name; here it is {GENSIM_QUERIES[name]}")
        return owner(*arguments, **keywords)

    return cast(Function, refusing)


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
    lines = []
    for name, option in listed.items():
        choices = f" One of {', '.join(option.choices)}." if option.choices else ""
        lines.append(f"{name}: {option.help}{choices}")
    described = (textwrap.fill(line, 100, initial_indent="    ", subsequent_indent="        ") for line in lines)
    function.__doc__ = "\n".join([inspect.cleandoc(function.__doc__ or ""), "", "Options:", *described])
    return function
