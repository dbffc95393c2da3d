"""`w2v info`."""

import json
from typing import Any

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
    from w2v_cli.formats.loading import load
    from w2v_cli.formats.native import StoredModel, StoredVectors
    from w2v_cli.model.trained import LazyModel, Model
    from w2v_cli.model.vectors import Vectors

    content = load(model, limit, model_encoding)
    assert isinstance(content, StoredModel | LazyModel | StoredVectors | Vectors)
    size = len(content) if isinstance(content, Vectors) else content.size
    facts: dict[str, Any] = {"kind": "vectors", "words": min(size, limit or size), "dim": content.dim}
    if not isinstance(content, Model) and content.subwords:
        facts |= content.subwords.hashing.options
    if isinstance(content, Model):
        facts |= {"kind": "model", "tokens": content.tokens, "never_trained": int((~content.trained[:limit]).sum())}
        if content.checkpoint:
            state = content.checkpoint.state
            facts |= {"kind": "checkpoint", "done": state.jobs_done / (state.jobs * content.settings.epochs)}
        facts |= {"losses": content.losses, "settings": content.settings.stored()}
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
