"""The flags that several commands share, as Click decorators. Those of training derive from `config.settings`."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import click

from w2v_cli.config.options import Option
from w2v_cli.config.settings import DEFAULT_RECOMMENDATIONS, DEFAULT_RESTRICT, OPTIONS, TOKENIZING, flag
from w2v_cli.files.sources import one_stdin
from w2v_cli.files.targets import check_targets

if TYPE_CHECKING:
    from w2v_cli.api import Embeddings


class WholeNumber(click.IntRange):
    """A range of whole numbers. Its limits are named when a value is refused, and are left out of the help."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return click.IntRange(self.min, self.max).convert(value, param, ctx)

    def _describe_range(self) -> str:
        return ""


Decorator = Callable[[Any], Any]
COUNT = WholeNumber(1, 2**31 - 1)
FILE = click.Path(allow_dash=True, readable=False)  # This type only serves shell completion. The readers check files.
# These options say how the files of a corpus become lines of tokens.
TABLE = ("delimiter", "header", "where", "time_format")
LAYOUT = ("separator", "column", "item", "group", "order", "gap", *TABLE)
# These say how the files of a graph become edges.
EDGES = ("separator", *TABLE, "source", "target", "weight", "bipartite", "adjacency")
# Every command that counts the tokens of a corpus takes these options.
READING = (*TOKENIZING, "encoding", "encoding_errors", "count_memory", "threads", "quiet")
# These give the Click type and the placeholder in the help for each kind of option.
_TYPES = {"int": int, "float": float, "path": FILE, "paths": FILE}
_METAVARS = {
    "int": "N",
    "float": "X",
    "path": "FILE",
    "paths": "FILE",
    "codec": "NAME",
    "duration": "TIME",
    "size": "SIZE",
    "name": "COLUMN",
    "names": "COLUMN",
    "delimiter": "TEXT",
    "text": "FORMAT",
    "conditions": "CONDITION",
    "lengths": "MIN-MAX",
    "marks": "CHARS",
}


def together(*decorators: Decorator) -> Decorator:
    """Combine decorators into one, which lists their flags in the order given."""

    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def setting_flags(*names: str, defaults: bool = False) -> Decorator:
    """Add the flags of some options of training to a command.

    Unless `defaults` is set, a flag that is not given arrives as None, so that a config file can supply its value.
    """
    return together(*(_setting_flag(name, defaults) for name in names))


def _setting_flag(name: str, defaults: bool) -> Decorator:
    option = OPTIONS[name]
    help_text = option.help
    if option.default and "[default" not in help_text:
        help_text += f"  [default: {'on' if option.default is True else option.default}]"
    details: dict[str, Any] = {
        "help": help_text,
        "default": option.default if defaults else None,
        "callback": _checker(option, flag(name)),
    }
    if option.kind == "bool":
        return click.option(f"{flag(name)}/{flag('no_' + name)}", **details)
    spellings = ["-o", flag(name)] if name == "output" else [flag(name)]
    return click.option(
        *spellings,
        type=click.Choice(option.choices) if option.choices else _TYPES.get(option.kind, str),
        metavar="FOLDER" if name == "temp_dir" else _METAVARS.get(option.kind),
        multiple=option.repeats,
        **details,
    )


def _checker(option: Option, spelling: str) -> Callable[..., Any]:
    """Return a Click callback that checks a flag's value, and gives None for a flag that was not given."""

    def check(_context: click.Context, _parameter: click.Parameter, value: Any) -> Any:
        return None if value in (None, ()) else option.checked(spelling, value)

    return check


def within(spelling: str, low: float, high: float) -> Callable[..., Any]:
    """Return a Click callback that keeps a number within a range. Unlike Click's own ranges, it refuses NaN."""
    return _checker(Option("float", None, "", low, high), spelling)


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, with one object on each line.")
how_many = click.option(
    "-n", type=COUNT, metavar="N", default=10, show_default=True, help="How many answers to give for each query."
)
method = click.option(
    "--method",
    type=click.Choice(["add", "mul"]),
    default="add",
    show_default=True,
    help="How to combine the three words: 3CosAdd or 3CosMul.",
)
restrict = click.option(
    "--restrict",
    type=WholeNumber(0),
    metavar="N",
    default=DEFAULT_RESTRICT,
    show_default=True,
    help="Use only the N most frequent words; 0 means all.",
)
text_encoding = setting_flags("encoding", "encoding_errors", defaults=True)
corpus_reading = setting_flags(*LAYOUT, "encoding", "encoding_errors", "temp_dir")
model_reading = together(
    click.option("--limit", type=COUNT, metavar="N", help="Read only the model's first N words."),
    click.option(
        "--model-encoding",
        metavar="NAME",
        default="utf-8",
        callback=_checker(OPTIONS["encoding"], "--model-encoding"),
        help="The encoding of the words in a vector file.  [default: utf-8]",
    ),
)
basket_rules = together(
    click.option("--last", type=COUNT, metavar="N", help="Use only the last N items of each basket, session or user."),
    click.option(
        "--repeats", is_flag=True, help="Allow items to be recommended that are already in the basket or history."
    ),
    click.option(
        "--decay",
        type=float,
        metavar="X",
        callback=within("--decay", 1e-6, 1),
        help="Each item weighs this much as the one after it.  [default: the model's --context-decay; 0.4 for other "
        "models of sequences; otherwise 1]",
    ),
)
item_test = together(
    click.option(
        "-n",
        type=COUNT,
        metavar="N",
        default=DEFAULT_RECOMMENDATIONS,
        show_default=True,
        help="How many recommendations to make for each user or line.",
    ),
    click.option(
        "--hide",
        type=click.Choice(["random", "last"]),
        help="Which item of each line to hide.  [default: last for sequences, otherwise random]",
    ),
    basket_rules,
)
candidates = together(
    click.option(
        "--only", type=FILE, metavar="FILE", help="Answer only with the words or items in this file, one on each line."
    ),
    click.option("--exclude", type=FILE, metavar="FILE", help="Never answer with the words or items in this file."),
)
names = click.option(
    "--names", type=FILE, metavar="FILE", help="Show a title beside each id, from this file of `id title` rows."
)
force = setting_flags("force")
table_output = together(
    click.option(
        "-o",
        "--output",
        type=FILE,
        metavar="FILE",
        default="-",
        help="Write to this .tsv, .csv, .jsonl or .parquet file.",
    ),
    force,
)
model_argument = click.argument("model", type=FILE)
corpus_argument = click.argument("corpus", nargs=-1, required=True, type=FILE)
text_output = click.option(
    "-o", "--output", type=FILE, metavar="FILE", default="-", help="Write to this file, and not to standard output."
)


def config(help_text: str) -> Decorator:
    return click.option("--config", type=FILE, metavar="NAME|FILE", help=help_text)


def check_files(inputs: Iterable[str | None], output: str | None = None) -> None:
    """Before any work, refuse two inputs on standard input, and an output that is an input or cannot be written."""
    paths = list(filter(None, inputs))
    one_stdin(*paths)
    if output:
        check_targets([output], paths)


def load(model: str, limit: int | None, model_encoding: str) -> "Embeddings":
    """Open the model that the `model_reading` flags describe."""
    from w2v_cli import api

    return api.load(model, limit, model_encoding, mapped=True)
