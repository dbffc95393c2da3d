"""The commands that train: `train`, `tune` and `presets`."""

import dataclasses
from typing import Any

import click

from w2v_cli.api.display import showing
from w2v_cli.cli import console, options
from w2v_cli.cli.help import GroupedOptions, TrainCommand
from w2v_cli.config.presets import PRESETS, summary_of
from w2v_cli.config.settings import DEFAULT_OUTPUTS, OPTIONS
from w2v_cli.files.machine import in_units
from w2v_cli.files.targets import KeepOld


@click.command(cls=TrainCommand)
@options.files_argument("corpus")
@options.config()
@options.setting_flags(*dict.fromkeys(["output", "format", "update", *OPTIONS]))
def train(corpus: tuple[str, ...], config: str | None, **flags: Any) -> None:
    """Train vectors on text, events or a graph.

    CORPUS is files, folders or -, plain or compressed, with a sentence on each line. It is a table with --column or
    --item, and an edge list with --graph.

    \b
    Example:
      w2v train corpus.txt
      w2v train ratings.csv --item movie --group user --order time
      w2v train edges.txt --graph
    """
    from w2v_cli.api.arguments import as_user_options
    from w2v_cli.training import run

    user = as_user_options(flags, config)
    if not user.run.output:
        # A regular job must find its model where it left it.
        output = (user.run.create and user.run.update) or KeepOld(DEFAULT_OUTPUTS[user.run.format or "model"])
        user = dataclasses.replace(user, flags={**user.flags, "output": (output,)})
    with showing(console.progress(user.run.quiet)) as watch:
        result = run.train(corpus, user, watch)
    if result is None or user.run.quiet or result.report.get("unchanged"):
        return
    report = result.report
    if user.run.mpi:
        sent, waited = in_units(report["bytes_sent"]), report["waiting_seconds"]
        console.say(f"{report['ranks']} ranks sent {sent}, and each waited {waited:.1f} s on average")
    names = ", ".join("standard output" if path == "-" else path for path in user.run.output)
    console.say(f"wrote {names} after {report['seconds']:.1f} s")


@click.command(cls=GroupedOptions)
@options.files_argument("corpus")
@options.output()
@options.value("--budget", "duration", "5m", "How long the search may take.")
@options.config()
@options.item_test
@options.as_json
@options.setting_flags(*(name for name, option in OPTIONS.items() if option.for_tuning and name != "force"))
def tune(corpus: tuple[str, ...], output: str, as_json: bool, **flags: Any) -> None:
    """Search for the settings that suit a corpus, and write them as a config.

    It chooses on one half of each --eval file and reports on the other. A flag that you give is held fixed, and the
    vocabulary never changes. Ctrl-C writes the best so far. Needs the `tune` extra.

    \b
    Example:
      w2v tune corpus.txt --eval questions-words.txt --budget 5m -o best.toml
      w2v train corpus.txt --config best.toml
    """
    from w2v_cli.api import functions

    flags["output"] = None if as_json and output == "-" else output
    result = functions.tune(corpus, progress=console.progress(flags["quiet"]), **flags)
    if as_json:
        console.print_json(result)
    elif output != "-":
        cells = ("{tuning:.4f}", "{held_out:.4f}", "{training_seconds:.1f} s")
        rows = [[row, *(c.format(**result[row]) if result[row] else "-" for c in cells)] for row in ("start", "best")]
        console.print_table([(result["metric"], "tuning half", "held-out half", "training"), *rows])


@click.command()
@click.argument("name", type=click.Choice(list(PRESETS)), required=False, metavar="[NAME]")
def presets(name: str | None) -> None:
    """List the settings that --config takes by name, or print one.

    \b
    Example:
      w2v presets
      w2v presets baskets > mine.toml
    """
    if name:
        print(PRESETS[name].read_text("utf-8"), end="")
        return
    for each in PRESETS:
        print(each, summary_of(each), sep="\t")
