"""Declaring flags, the flags that several commands share, and opening the model that they describe."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from w2v_cli.api.display import say
from w2v_cli.cli.help import GroupedOptions
from w2v_cli.config.options import Option
from w2v_cli.config.settings import DEFAULT_RECOMMENDATIONS, OPTIONS, RULE_OPTIONS, flag
from w2v_cli.files.sources import one_stdin
from w2v_cli.files.targets import PathName, check_targets

if TYPE_CHECKING:
    from w2v_cli.api.embeddings import Embeddings

Decorator = Callable[[Any], Any]
FILE = click.Path(allow_dash=True, readable=False, path_type=PathName)  # The readers check the files.
_TYPES = {"int": int, "float": float, "path": FILE, "paths": FILE}
_SPELLINGS = {"output": "-o --output", "start": "--from start"}
_METAVARS = {
    **dict.fromkeys(["path", "paths"], "FILE"),
    **dict.fromkeys(["name", "names"], "COLUMN"),
    **dict.fromkeys(["text", "delimiter"], "TEXT"),
    "int": "N",
    "float": "X",
    "codec": "NAME",
    **dict.fromkeys(["duration", "time"], "TIME"),
    "size": "SIZE",
    "conditions": "CONDITION",
    "lengths": "MIN-MAX",
    "marks": "CHARS",
}


def declare(spellings: str, option: Option, use_default: bool = True, **details: Any) -> Decorator:
    """Add a flag, such as "-o --output", whose value the `option` checks. `details` go to Click.

    Without `use_default`, a flag that is not given arrives as None, so that a config file can supply its value.
    """

    def check(_context: click.Context, parameter: click.Parameter, values: tuple[Any, ...]) -> Any:
        name = max(parameter.opts, key=len)
        if not values:
            return option.default if use_default else None
        if len(values) > 1 and not option.repeats:
            say(f"warning: {name} takes one value and was given {len(values)} times; only {values[-1]} is used")
        return option.checked(name, values if option.repeats else values[-1])

    if option.kind == "bool":
        details["default"] = option.default if use_default else None
    else:
        details.setdefault("metavar", "FOLDER" if spellings == "--temp-dir" else _METAVARS.get(option.kind))
        value_type = click.Choice(option.choices) if option.choices else _TYPES.get(option.kind, str)
        details |= {"type": value_type, "multiple": True, "callback": check}
    return click.option(*spellings.split(), help=option.described, **details)


def count(spellings: str, default: int | None, help: str, low: int = 1, high: int = 2**31 - 1) -> Decorator:
    return declare(spellings, Option("int", default, low=low, high=high, help=help))


def value(spellings: str, kind: str, default: Any, help: str, **details: Any) -> Decorator:
    return declare(spellings, Option(kind, default, help=help), **details)


def file(spellings: str, help: str, **details: Any) -> Decorator:
    return value(spellings, "path", None, help, **details)


def together(*decorators: Decorator) -> Decorator:
    """Combine decorators into one, which lists their flags in the order given."""

    def decorate(command: Any) -> Any:
        # Click lists a function's flags from the last one added, and a finished command's from the first.
        for decorator in decorators if isinstance(command, click.Command) else reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def setting_flags(*names: str, use_default: bool = False) -> Decorator:
    """Add the flags of some options that `config.settings` describes."""
    flags = []
    for name in names:
        option = OPTIONS.get(name) or RULE_OPTIONS[name]
        spellings = f"{flag(name)}/{flag('no_' + name)}" if option.kind == "bool" else flag(name)
        flags.append(declare(_SPELLINGS.get(name, spellings), option, use_default))
    return together(*flags)


def files_argument(name: str) -> Decorator:
    return click.argument(name, nargs=-1, required=True, type=FILE)


def output(help: str = "Write to this file, and not to standard output.") -> Decorator:
    return together(value("-o --output", "path", "-", help), setting_flags("force"))


def config(help: str = "Start from a preset, or from a TOML file of options. Flags override it.") -> Decorator:
    return file("--config", help, metavar="NAME|FILE")


model_argument = click.argument("model", type=FILE)
words_argument = click.argument("words", nargs=-1, metavar="[WORD]...")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, with one object on each line.")
method = value("--method", "add|mul", "add", "How to combine the three words: 3CosAdd or 3CosMul.")
names = file("--names", "Show a title beside each id, from this file of `id title` rows.")
table_output = output("Write to this .tsv, .csv, .jsonl or .parquet file.")
text_encoding = setting_flags("encoding", "encoding_errors", use_default=True)
model_encoding = value("--model-encoding", "codec", "utf-8", "The encoding of the words in a vector file.")
model_reading = together(count("--limit", None, "Read only the model's first N words."), model_encoding)
item_test = together(
    count("-n", DEFAULT_RECOMMENDATIONS, "How many recommendations to score for each user or line."),
    value("--hide", "random|last", None, "Which item of each line to hide.  [default: last for sequences, or random]"),
    setting_flags(*RULE_OPTIONS),
)


def model_command(*reading: Decorator, group: Any = click) -> Callable[[Callable[..., None]], click.Command]:
    """Make a command whose first argument is a model, and whose last flags are --json and those of `reading` it."""
    return together(together(as_json, *reading), group.command(cls=GroupedOptions), model_argument)


def input_files() -> list[str]:
    """Return every file that the running command was given to read."""
    context = click.get_current_context()
    names = {str(each.name) for each in context.command.params if each.type is FILE} - {"output", "predictions"}
    values = (value for name, value in context.params.items() if name in names and value)
    return [path for value in values for path in ([value] if isinstance(value, str) else value)]


def load(model: str, flags: dict[str, Any], purpose: str | None = None) -> "Embeddings":
    """Open a model, and remove the `model_reading` flags. A `purpose` names work that needs a whole model.

    First refuse two inputs on standard input, and an output that is an input or cannot be written.
    """
    from w2v_cli.api import functions
    from w2v_cli.formats.loading import load_model

    given = click.get_current_context().params
    one_stdin(*input_files())
    check_targets([given[name] for name in ("output", "predictions") if given.get(name)], input_files())
    limit, encoding = flags.pop("limit", None), flags.pop("model_encoding", "utf-8")
    if purpose:  # A large file of vectors alone is refused without being read.
        return functions.Embeddings(load_model(model, purpose))
    return functions.load(model, limit, encoding, mapped=True)
