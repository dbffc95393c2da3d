"""Help that is grouped by purpose."""

import click

_OPTIONS = {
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
_COMMANDS = {
    "Train": "train tune presets",
    "Ask": "similar analogy similarity predict recommend embed",
    "Judge": "eval compare info plot",
    "Prepare and export": "vocab phrases walks convert",
}


def _write(formatter: click.HelpFormatter, groups: dict[str, str], rows: dict[str, tuple[str, str]]) -> None:
    for title, names in (*groups.items(), ("Other", " ".join(rows))):
        if some := [rows.pop(name) for name in names.split() if name in rows]:
            with formatter.section(title):
                formatter.write_dl(some)


class GroupedOptions(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        flags = (each for each in self.get_params(ctx) if isinstance(each, click.Option))
        records = {str(option.name): option.get_help_record(ctx) for option in flags}
        _write(formatter, _OPTIONS, {name: record for name, record in records.items() if record})


class GroupedCommands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        _write(
            formatter,
            _COMMANDS,
            {name: (name, command.get_short_help_str(90)) for name, command in self.commands.items()},
        )
