"""Click's command classes, extended to group the help by purpose and to warn about an option that is given twice."""

from collections import Counter

import click

from w2v_cli.cli import console

# Each section of the help lists these names, in this order. Whatever is not listed goes under "Other".
_OPTION_SECTIONS = {
    "Start here": "output format config budget eval dim epochs threads quiet as_json",
    "Text": "tokenize lowercase keep_inside normalize_text separator encoding encoding_errors",
    "Tables": "column item group order gap",
    "Graphs": "graph directed walks walk_length p q header source target weight",
    "Vocabulary": "min_count max_vocab vocab subwords buckets",
    "Pairs": "architecture window window_mode context sample partners partner_power",
    "Objective": "objective negative noise noise_power noise_file self_noise",
    "Learning": "lr row_rates shuffle seed vectors center",
    "Carrying on": "update inertia init freeze checkpoint checkpoint_every resume",
    "Scoring": "eval_kind score_column keep_case n hide last repeats decay report",
    "Machines": "repeatable parts mpi count_memory temp_dir",
}
_COMMAND_SECTIONS = {
    "Train": "train tune presets",
    "Ask": "similar analogy similarity predict recommend embed",
    "Judge": "eval compare info plot",
    "Prepare and export": "vocab phrases walks convert",
}


class GroupedOptions(click.Command):
    """A command whose help lists its options in sections."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
                rows[str(parameter.name)] = row
        _write_sections(formatter, _OPTION_SECTIONS, rows)


class GroupedCommands(click.Group):
    """The top-level group. Its help lists the commands in sections, and it checks each one for repeated options."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = {name: (name, command.get_short_help_str(90)) for name, command in self.commands.items()}
        _write_sections(formatter, _COMMAND_SECTIONS, rows)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing:  # Shell completion parses resiliently, and must print nothing.
            _warn_of_repeated_options(self, args)
        return super().resolve_command(ctx, args)


def _write_sections(formatter: click.HelpFormatter, sections: dict[str, str], rows: dict[str, tuple[str, str]]) -> None:
    """Write each row of the help, which is a term and its description, under the first section that names it."""
    for title, names in (sections | {"Other": " ".join(rows)}).items():
        section_rows = [rows.pop(name) for name in names.split() if name in rows]
        if section_rows:
            with formatter.section(title):
                formatter.write_dl(section_rows)


def _warn_of_repeated_options(command: click.Command, arguments: list[str]) -> None:
    """Warn about each option that takes one value and is given more than once. Click keeps the last in silence."""
    while isinstance(command, click.Group) and arguments and arguments[0] in command.commands:
        command = command.commands[arguments[0]]
        arguments = arguments[1:]
    parser = command.make_parser(click.Context(command, resilient_parsing=True))
    values, _, occurrences = parser.parse_args(list(arguments))
    for option, count in Counter(occurrences).items():
        if count > 1 and isinstance(option, click.Option) and not option.multiple and not option.is_flag:
            console.say(
                f"warning: {max(option.opts, key=len)} takes one value and was given {count} times; "
                f"only the last, {values[str(option.name)]}, is used"
            )
