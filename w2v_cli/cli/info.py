"""`w2v info`."""

import json

import click

from w2v_cli.cli import options
from w2v_cli.config.settings import flag


@click.command()
@options.model_argument
@options.as_json
@options.model_reading
def info(model: str, as_json: bool, limit: int | None, model_encoding: str) -> None:
    """Describe a model: size, settings, tokens seen and loss by epoch.

    A word counts as never trained if it was in no training pair, so that its vector is still the random start.

    \b
    Example:
      w2v info model.npz
    """
    from w2v_cli.formats.loading import describe, load

    facts = describe(load(model, limit, model_encoding), limit)
    if as_json:
        print(json.dumps(facts))
        return
    lines = {name.replace("_", " "): value for name, value in facts.items() if name not in ("losses", "settings")}
    if "done" in facts:
        lines["done"] = f"{facts['done']:.1%}"
    lines |= {
        flag(name): json.dumps(value).strip('"')
        for name, value in facts.get("settings", {}).items()
        if value not in (None, "")
    }
    for epoch, loss in enumerate(facts.get("losses", []), 1):
        lines[f"loss in epoch {epoch}"] = "no pairs" if loss is None else f"{loss:.4f}"
    for name, value in lines.items():
        print(f"{name:<18} {value:{',' if isinstance(value, int) else ''}}")
