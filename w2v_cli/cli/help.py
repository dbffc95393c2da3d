"""Click's command classes, extended to group the help by purpose."""

import click

from w2v_cli.config.presets import PRESETS, summary_of
from w2v_cli.config.settings import OPTIONS, RULE_OPTIONS

_INPUT_SECTIONS = ("Tokens", "Corpus", "Layout", "Rows", "Edges", "Walks", "Vocabulary")
_SECTIONS = ("Options", *_INPUT_SECTIONS, "Context", "Objective", "Learning", "Continuing", "Scoring", "Machines")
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
    """A command whose help lists its options in sections. Its own flags come first."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in _SECTIONS}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
                option = (OPTIONS | RULE_OPTIONS).get(str(parameter.name))
                sections[option.section if option else "Options"].append(row)
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


class TrainCommand(GroupedOptions):
    """`w2v train`, whose -h fits on one screen. --help lists everything, and both name the presets."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["brief_help"] = "-h" in args and "--help" not in args
        return super().parse_args(ctx, args)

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
