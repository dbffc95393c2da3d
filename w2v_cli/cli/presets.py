"""`w2v presets`."""

import click

from w2v_cli.config.presets import PRESETS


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
    for each, path in PRESETS.items():
        print(each, path.read_text("utf-8").partition("\n")[0].removeprefix("# "), sep="\t")
