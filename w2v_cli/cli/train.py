"""`w2v train`."""

from typing import Any

import click

from w2v_cli.cli import console, options
from w2v_cli.settings import DEFAULT_MODEL, OPTIONS


@click.command()
@options.corpus_argument
@click.option("--config", type=options.FILE, metavar="FILE", help="A TOML file of these options; flags win over it.")
@options.setting_flags(*OPTIONS)
def train(corpus: tuple[str, ...], config: str | None, **flags: Any) -> None:
    """Train word vectors on text.

    CORPUS is files, folders or -, plain or compressed, with a sentence, document or session on each line.

    \b
    Example:
      w2v train corpus.txt
      zcat corpus.gz | w2v train - --objective nce -o model.npz -o vectors.txt
    """
    from w2v_cli.formats.config import given_options
    from w2v_cli.training import run

    given = given_options(flags, config)
    given["output"] = given.get("output") or (DEFAULT_MODEL,)
    with console.watching(given.get("quiet", False)) as watch:
        _, report = run.train(corpus, given, config, watch)
    if not given.get("quiet"):
        names = ", ".join("standard output" if path == "-" else path for path in given["output"])
        console.say(f"wrote {names} after {report['seconds']:.1f} s")
