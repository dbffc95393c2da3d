"""The commands that train: `train`, `tune` and `presets`."""

from typing import Any

import click

from w2v_cli.cli import console, options
from w2v_cli.cli.help import GroupedOptions, TrainCommand
from w2v_cli.config.presets import PRESETS, summary_of
from w2v_cli.config.settings import NOT_FOR_TUNING, OPTIONS
from w2v_cli.files.machine import in_units


@click.command(cls=TrainCommand)
@options.corpus_argument
@options.config("Start from a preset, or from a TOML file of these options. Flags override it.")
@options.setting_flags(*dict.fromkeys(["output", "format", *OPTIONS]))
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
    from w2v_cli.api import functions

    user = functions.training_options(flags, config, default_output=True)
    result = functions.run_training(corpus, user, console.progress(user.run.quiet))
    if result is None or user.run.quiet or result.report.get("unchanged"):
        return
    report = result.report
    if user.run.mpi:
        console.say(
            f"{report['ranks']} ranks sent {in_units(report['bytes_sent'])}, and each waited "
            f"{report['waiting_seconds']:.1f} s on average"
        )
    names = ", ".join("standard output" if path == "-" else path for path in user.run.output)
    console.say(f"wrote {names} after {report['seconds']:.1f} s")


@click.command(cls=GroupedOptions)
@options.corpus_argument
@options.text_output
@click.option("--budget", metavar="TIME", default="5m", show_default=True, help="How long the search may take.")
@options.config("Start the search from this preset or TOML file.")
@options.item_test
@options.as_json
@options.setting_flags(*(name for name in OPTIONS if name not in NOT_FOR_TUNING))
def tune(corpus: tuple[str, ...], output: str, as_json: bool, **arguments: Any) -> None:
    """Search for the settings that suit a corpus, and write them as a config.

    It chooses on one half of each --eval file and reports on the other. A flag that you give is held fixed, and the
    vocabulary never changes. Ctrl-C writes the best so far. Needs the `tune` extra.

    \b
    Example:
      w2v tune corpus.txt --eval questions-words.txt --budget 5m -o best.toml
      w2v train corpus.txt --config best.toml
    """
    from w2v_cli import api

    arguments["output"] = None if as_json and output == "-" else output
    result = api.tune(corpus, progress=console.progress(arguments["quiet"]), **arguments)
    if as_json:
        console.print_json(result)
    elif output != "-":
        cells = ("{tuning:.4f}", "{held_out:.4f}", "{training_seconds:.1f} s")
        rows = [
            [name, *(cell.format(**result[name]) if result[name] else "-" for cell in cells)]
            for name in ("start", "best")
        ]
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
