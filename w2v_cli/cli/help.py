"""Click's command classes, extended to group the help by purpose and to warn about an option that is given twice."""

from collections import Counter

import click

from w2v_cli.cli import console
from w2v_cli.config.gensim import GENSIM_NAMES
from w2v_cli.config.presets import PRESETS, summary_of
from w2v_cli.config.settings import OPTIONS, flag, in_sections

# Each section of the help lists these names, in this order. Whatever is not listed goes under "Other".
_OPTION_SECTIONS = {option.section: " ".join(in_sections(option.section)) for option in OPTIONS.values()}
_OPTION_SECTIONS["Start here"] += " config budget as_json"
_OPTION_SECTIONS["Scoring"] += " n hide last repeats decay"
_COMMAND_SECTIONS = {
    "Train": "train tune presets",
    "Ask": "similar analogy similarity predict recommend embed",
    "Judge": "eval compare info cluster plot",
    "Prepare and export": "vocab phrases walks convert",
}
# `w2v train -h` lists only these, each in a few words.
_COMMON_OPTIONS = [
    ("-o, --output FILE", "The model (.npz) or vectors (.txt, .bin) to write.  [model.npz]"),
    ("--config NAME|FILE", "Start from a preset, or from a TOML file of options."),
    ("--dim N", "The number of dimensions of each vector.  [100]"),
    ("--window N", "How many words on each side are a word's context.  [5]"),
    ("--min-count N", "Ignore words that occur fewer than N times.  [5]"),
    ("--epochs N", "The number of passes over the corpus.  [from its size]"),
    ("--tokenize MODE", "prose, whitespace, words, chars, or jieba for Chinese.  [auto]"),
    ("--lowercase", "Convert the text to lower case."),
    ("--column COLUMN", "Read the text in this column of a table."),
    ("--item COLUMN", "Read a table of events, with the items in this column."),
    ("--group COLUMN", "The column of each event's user, session or basket."),
    ("--order COLUMN", "The column of each event's time."),
    ("--graph", "Read an edge list, and train on random walks over it."),
    ("--eval FILE", "Score the model on this file while it trains."),
]
_COMMON_PRESETS = ("fast", "best", "history", "baskets", "clicks", "graph")


class GroupedOptions(click.Command):
    """A command whose help lists its options in sections."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
                rows[str(parameter.name)] = row
        _write_sections(formatter, _OPTION_SECTIONS, rows)


class TrainCommand(GroupedOptions):
    """`w2v train`, whose -h fits on one screen. --help lists everything, and both name the presets."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["brief_help"] = "-h" in args and "--help" not in args
        given = {argument.partition("=")[0] for argument in args}
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            # Click reads -size as -s followed by other letters, so the whole argument is looked up.
            for theirs in sorted(argument for argument in given if argument.startswith(error.option_name)):
                if ours := _our_flag_for(theirs):
                    raise click.UsageError(f"No such option '{theirs}'. In w2v, use {ours}.", ctx) from None
            raise

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        is_brief = ctx.meta.get("brief_help")
        if is_brief:
            with formatter.section("Common options"):
                formatter.write_dl(_COMMON_OPTIONS)
        else:
            super().format_options(ctx, formatter)
        with formatter.section("Presets for --config"):
            formatter.write_dl([(name, summary_of(name)) for name in (_COMMON_PRESETS if is_brief else PRESETS)])
        if is_brief:
            others = ", ".join(name for name in PRESETS if name not in _COMMON_PRESETS)
            formatter.write_paragraph()
            formatter.write_text(f"The other presets are {others}. `w2v train --help` lists every option.")


class GroupedCommands(click.Group):
    """The top-level group. Its help lists the commands in sections, and it checks each one for repeated options."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = {name: (name, command.get_short_help_str(90)) for name, command in self.commands.items()}
        _write_sections(formatter, _COMMAND_SECTIONS, rows)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing:  # Shell completion parses resiliently, and must print nothing.
            _warn_of_repeated_options(ctx, args)
        return super().resolve_command(ctx, args)


def _our_flag_for(theirs: str) -> str | None:
    """Return the flag of `w2v train` that matches a flag of word2vec.c or a keyword of gensim, if there is one."""
    name = theirs.lstrip("-").replace("-", "_")
    name = GENSIM_NAMES.get(name, name).partition("=")[0]
    return flag(name) if name in OPTIONS else None


def _write_sections(formatter: click.HelpFormatter, sections: dict[str, str], rows: dict[str, tuple[str, str]]) -> None:
    """Write each row of the help, which is a term and its description, under the first section that names it."""
    for title, names in (sections | {"Other": " ".join(rows)}).items():
        section_rows = [rows.pop(name) for name in names.split() if name in rows]
        if section_rows:
            with formatter.section(title):
                formatter.write_dl(section_rows)


def _warn_of_repeated_options(parent: click.Context, arguments: list[str]) -> None:
    """Warn about each option that takes one value and is given more than once. Click keeps the last in silence."""
    command = parent.command
    while isinstance(command, click.Group) and arguments and arguments[0] in command.commands:
        command = command.commands[arguments[0]]
        arguments = arguments[1:]
    parser = command.make_parser(click.Context(command, parent, resilient_parsing=True))
    values, _, occurrences = parser.parse_args(list(arguments))
    for option, count in Counter(occurrences).items():
        if count > 1 and isinstance(option, click.Option) and not option.multiple and not option.is_flag:
            console.say(
                f"warning: {max(option.opts, key=len)} takes one value and was given {count} times; "
                f"only the last, {values[str(option.name)]}, is used"
            )
