"""`w2v train`."""

import contextlib
import dataclasses
from typing import Any

import click

from w2v_cli.cli import console, options
from w2v_cli.cli.help import GroupedOptions
from w2v_cli.config.settings import DEFAULT_OUTPUTS, OPTIONS
from w2v_cli.errors import W2VError


@click.command(cls=GroupedOptions)
@options.corpus_argument
@click.option(
    "--config",
    type=options.FILE,
    metavar="NAME|FILE",
    help="A preset from `w2v presets`, or a TOML file of these options; flags win over it.",
)
@options.setting_flags(*dict.fromkeys(["output", "format", *OPTIONS]))
def train(corpus: tuple[str, ...], config: str | None, **flags: Any) -> None:
    """Train vectors on text, events or a graph.

    CORPUS is files, folders or -, plain or compressed, with a sentence, document or session on each line.
    It is a table with --column or --item, and an edge list with --graph.

    \b
    Example:
      w2v train corpus.txt
      w2v train sales.csv --item product --group basket --config baskets
      w2v train edges.txt --graph
      zcat corpus.gz | w2v train - --objective nce -o model.npz -o vectors.txt
    """
    from w2v_cli.config.user_options import UserOptions
    from w2v_cli.files.machine import in_units
    from w2v_cli.training import run
    from w2v_cli.training.cluster import mpi

    try:
        given = UserOptions.of(flags, config)
    except W2VError:
        with mpi.joined() if flags["mpi"] else contextlib.nullcontext():  # or the other ranks would wait for ever
            raise
        return
    if not given.run.output:
        given = dataclasses.replace(
            given, flags={**given.flags, "output": (DEFAULT_OUTPUTS[given.run.format or "model"],)}
        )
    with console.watching(given.run.quiet) as watch:
        result = run.train(corpus, given, watch)
    if result and not given.run.quiet:
        report = result[1]
        if given.run.mpi:
            console.say(
                f"{report['ranks']} ranks sent {in_units(report['bytes_sent'])}, and each waited "
                f"{report['waiting_seconds']:.1f} s on average"
            )
        names = ", ".join("standard output" if path == "-" else path for path in given.run.output)
        console.say(f"wrote {names} after {report['seconds']:.1f} s")
