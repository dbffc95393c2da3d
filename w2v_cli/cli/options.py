"""The flags that several commands share, as Click decorators. Those of training derive from `config.settings`."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from w2v_cli.config.options import Option
from w2v_cli.config.settings import DEFAULT_RECOMMENDATIONS, DEFAULT_RESTRICT, OPTIONS, TOKENIZING, flag
from w2v_cli.errors import W2VError, excerpt

if TYPE_CHECKING:
    import numpy as np

    from w2v_cli.model.model import Model
    from w2v_cli.query.recommending import Recommender

log = logging.getLogger(__name__)
Decorator = Callable[[Any], Any]
FILE = click.Path(allow_dash=True, readable=False)  # This type only serves shell completion. The readers check files.
COUNT = click.IntRange(1, 2**31 - 1)
# These options say how the files of a corpus become lines of tokens.
LAYOUT = ("separator", "column", "item", "group", "order", "gap")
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
    "name": "NAME",
    "character": "CHAR",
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
    if option.default:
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
        multiple=option.kind == "paths",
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


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, one object a line.")
how_many = click.option("-n", type=COUNT, metavar="N", default=10, show_default=True, help="Answers for each query.")
method = click.option(
    "--method", type=click.Choice(["add", "mul"]), default="add", show_default=True, help="3CosAdd or 3CosMul."
)
restrict = click.option(
    "--restrict",
    type=click.IntRange(0),
    metavar="N",
    default=DEFAULT_RESTRICT,
    show_default=True,
    help="Use only the most frequent words; 0 means all.",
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
        help="Encoding of a vector file's words.  [default: utf-8]",
    ),
)
basket_rules = together(
    click.option("--last", type=COUNT, metavar="N", help="Look at, and leave out, only the last N items."),
    click.option("--repeats", is_flag=True, help="Let the given items be recommended again."),
    click.option(
        "--decay",
        type=float,
        metavar="X",
        callback=within("--decay", 1e-6, 1),
        help="The weight of each item against the next.  [default: 0.4 for a model of sequences, otherwise 1]",
    ),
)
item_test = together(
    click.option(
        "-n",
        type=COUNT,
        metavar="N",
        default=DEFAULT_RECOMMENDATIONS,
        show_default=True,
        help="Recommendations for each held-out line.",
    ),
    click.option(
        "--hide",
        type=click.Choice(["random", "last"]),
        help="Which item of each line to hide.  [default: last for sequences, otherwise random]",
    ),
    basket_rules,
)
candidates = together(
    click.option("--only", type=FILE, metavar="FILE", help="Answer only with what this file lists, one a line."),
    click.option("--exclude", type=FILE, metavar="FILE", help="Never answer with what this file lists."),
)
model_argument = click.argument("model", type=FILE)
corpus_argument = click.argument("corpus", nargs=-1, required=True, type=FILE)
text_output = click.option(
    "-o", "--output", type=FILE, metavar="FILE", default="-", help="Write here, not to standard output."
)


def load_vectors(model: str, limit: int | None, model_encoding: str) -> "Model":
    """Open the model that the `model_reading` flags describe."""
    from w2v_cli.formats.loading import load

    return load(model, limit, model_encoding).first(limit)


def load_recommender(model: str, limit: int | None, model_encoding: str) -> "Recommender":
    """Open a model to recommend with, and warn if the file holds only word vectors."""
    from w2v_cli.formats.loading import load
    from w2v_cli.query.recommending import Recommender

    content = load(model, limit, model_encoding)
    if not content.has_outputs:
        log.warning(
            f"{model} holds vectors alone, so items are ranked by cosine; the probabilities of the whole model that "
            "`w2v train -o model.npz` writes recommend far better"
        )
        return Recommender.of(content.first(limit))
    if limit:
        raise W2VError(f"--limit cannot cut {model}, whose probabilities sum over every item; `recommend` takes --only")
    return Recommender.of(content)


def barred_ids(vectors: "Model", only: str | None, exclude: str | None) -> "np.ndarray | None":
    """Return the ids of the words that the files of --only and --exclude rule out as answers."""
    from w2v_cli.query.candidates import barred
    from w2v_cli.tabular.word_lists import read_word_list

    allowed, excluded = (
        read_word_list(path, vectors.tokenizer, may_be_empty=path is exclude) if path else None
        for path in (only, exclude)
    )
    for path, names in ((only, allowed), (exclude, excluded)):
        if names and (missing := [name for name in names if name not in vectors]):
            if len(missing) == len(names) and names is allowed:
                raise W2VError(
                    f"the model knows nothing that {path} lists, such as {excerpt(names[0])}; list one a line"
                )
            log.warning(
                f"the model does not know {len(missing):,} of the names in {path}, such as {excerpt(missing[0])}"
            )
    return barred(vectors, allowed, excluded)
