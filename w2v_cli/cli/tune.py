"""`w2v tune`."""

import json
from typing import Any

import click

from w2v_cli.cli import console, options
from w2v_cli.cli.asking import print_table
from w2v_cli.cli.help import GroupedOptions
from w2v_cli.config.settings import NOT_FOR_TUNING, OPTIONS


@click.command(cls=GroupedOptions)
@options.corpus_argument
@options.text_output
@click.option("--budget", metavar="TIME", default="5m", show_default=True, help="How long it may take.")
@click.option("--config", type=options.FILE, metavar="NAME|FILE", help="Start from this preset or config.")
@options.item_test
@options.as_json
@options.setting_flags(*(name for name in OPTIONS if name not in NOT_FOR_TUNING))
def tune(
    corpus: tuple[str, ...], output: str, budget: str, config: str | None, n: int, hide: str | None, last: int | None,
    repeats: bool, decay: float | None, as_json: bool, **flags: Any,
) -> None:  # fmt: skip
    """Search for the settings that suit a corpus, and write them as a config.

    It chooses on one half of each --eval file and reports on the other. A flag that you give is held fixed, and the
    vocabulary never changes. Ctrl-C writes the best so far. Needs the `tune` extra.

    \b
    Example:
      w2v tune corpus.txt --eval questions-words.txt --budget 5m -o best.toml
      w2v train corpus.txt --config best.toml
    """
    from w2v_cli.config.user_options import UserOptions
    from w2v_cli.evaluation.benchmarks import Asking
    from w2v_cli.query.recommending import Rules
    from w2v_cli.tuning import run

    given, target = UserOptions.of(flags, config), None if as_json and output == "-" else output
    with console.watching(given.run.quiet) as watch:
        result = run.tune(corpus, given, budget, target, Asking(n, hide, Rules(last, repeats, decay)), watch)
    if as_json:
        print(json.dumps(result, ensure_ascii=False))
    elif output != "-":
        cells = ("{tuning:.4f}", "{held_out:.4f}", "{training_seconds:.1f} s")
        rows = [
            [name, *(cell.format(**result[name]) if result[name] else "-" for cell in cells)]
            for name in ("start", "best")
        ]
        print_table([(result["metric"], "tuning half", "held-out half", "training"), *rows])
