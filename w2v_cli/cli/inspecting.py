"""The commands that describe a model: `info`, `compare`, `cluster` and `plot`."""

import itertools
import json
from collections.abc import Sequence
from typing import Any

import click

from w2v_cli.cli import console, options
from w2v_cli.cli.asking import UnknownWords
from w2v_cli.config.options import Option
from w2v_cli.config.settings import DEFAULT_FREQUENT, DEFAULT_MOVED, RunSettings, Settings, flag
from w2v_cli.config.unused_options import idle_options

_MOST_LOSSES = 12  # Of a longer list of losses, only this many are printed.


@options.model_command(options.model_reading)
def info(model: str, as_json: bool, **flags: Any) -> None:
    """Describe a model: size, settings, tokens seen and loss by epoch.

    A word counts as never trained if it was in no training pair, so that its vector is still the random start. Only the
    settings that had an effect are listed, and only some of many epochs; --json has them all.

    \b
    Example:
      w2v info model.npz
    """
    facts = options.load(model, flags).info()
    if as_json:
        console.print_json(facts)
        return
    lines = {name.replace("_", " "): value for name, value in facts.items() if name not in ("losses", "settings")}
    if "rare_tokens" in facts:
        lines["rare tokens"] = (
            f"{facts['rare_tokens']:,} from outside the vocabulary are stored; `w2v convert --no-keep-rare` drops them"
        )
    if "done" in facts:
        lines["done"] = f"{facts['done']:.1%}"
    losses = facts.get("losses", [])
    if stored := facts.get("settings"):
        was_updated = len(losses) > stored["epochs"]
        run = RunSettings(graph=bool(stored["walks"]), update=model if was_updated else None)
        idle = idle_options(Settings(**stored), run)
        applying = {name: value for name, value in stored.items() if value not in (None, "") and name not in idle}
        lines |= {flag(name): json.dumps(value).strip('"') for name, value in applying.items()}
    epochs: Sequence[int] = range(len(losses))
    if len(losses) > _MOST_LOSSES:
        epochs = [step * (len(losses) - 1) // (_MOST_LOSSES - 1) for step in range(_MOST_LOSSES)]
        lines["losses"] = f"{_MOST_LOSSES} of {len(losses):,} epochs are listed"
    for epoch in epochs:
        lines[f"loss in epoch {epoch + 1}"] = "no pairs" if losses[epoch] is None else f"{losses[epoch]:.4f}"
    for name, value in lines.items():
        print(f"{name:<18} {value:,}" if isinstance(value, int) else f"{name:<18} {value}")


@click.command()
@click.argument("a", type=options.FILE)
@click.argument("b", type=options.FILE)
@options.words_argument
@options.count("-n", 10, "How many neighbours of a word to compare.", high=1000)
@options.count("--frequent", DEFAULT_FREQUENT, "Compare the neighbours of this many of the commonest shared words.")
@options.count("--moved", DEFAULT_MOVED, "List this many of those words that moved most.", low=0)
@options.as_json
@options.model_reading
def compare(
    a: str, b: str, words: Sequence[str], n: int, frequent: int, moved: int, as_json: bool, **flags: Any
) -> None:
    """Say how far two models agree, and which words moved.

    B is first rotated to fit A. With WORDs, shows their neighbours side by side. Two seeds on one corpus differ too, so
    compare such a pair to see how much is only noise.

    \b
    Example:
      w2v compare old.npz new.npz
      w2v compare old.npz new.npz mouse cloud
    """
    first, second = options.load(a, dict(flags)), options.load(b, flags)
    in_a, in_b = UnknownWords(first, f"{a}: "), UnknownWords(second, f"{b}: ")
    known = [word for word in words if in_a.can_ask([word]) and in_b.can_ask([word])]
    result = first.compare(second, known, n, frequent=frequent, moved=moved)
    if as_json:
        console.print_json(result)
    else:
        _print_comparison(result, a, b, lists_moved=bool(moved and not words))
    if len(known) < len(words):
        raise click.exceptions.Exit(console.NOT_FOUND)


def _print_comparison(result: dict[str, Any], a: str, b: str, lists_moved: bool) -> None:
    counts = [(name, result[name]) for name in ("shared_words", "only_in_a", "only_in_b")]
    console.print_table(counts + [(name, f"{result[name]:.4f}") for name in ("mean_cosine", "neighbour_overlap")])
    for row in result["words"]:
        print("\n{word}: cosine {cosine:.4f}, neighbour overlap {neighbour_overlap:.2f}".format(**row))
        console.print_table([(a, b), *itertools.zip_longest(row["a"], row["b"], fillvalue="")])
    if lists_moved:
        print(f"\nOf the {result['frequent']:,} commonest, these moved most:")
        rows = [(row["word"], f"{row['cosine']:.4f}", f"{row['neighbour_overlap']:.2f}") for row in result["moved"]]
        console.print_table([("word", "cosine", "neighbour_overlap"), *rows])


@options.model_command(options.model_reading)
@options.declare("-k", Option("int", low=1, help="The number of clusters."), required=True)
@options.setting_flags("seed", "quiet", use_default=True)
@options.table_output
def cluster(model: str, k: int, seed: int, quiet: bool, output: str, as_json: bool, **flags: Any) -> None:
    """Group the words into clusters by k-means.

    Prints word and cluster, separated by a tab, with clusters numbered from 0. Vectors are scaled to length 1 first.
    Needs the `labels` extra.

    \b
    Example:
      w2v cluster model.npz -k 50 > clusters.tsv
      w2v plot model.npz --labels clusters.tsv -o clusters.png
    """
    from w2v_cli.api.tables import TableOutput
    from w2v_cli.formats.kinds import Kind

    target = TableOutput(output, as_json, [model], Kind.CLUSTERS, flags["force"])
    clusters = options.load(model, flags).cluster(k, seed=seed, progress=console.progress(quiet))
    target.write(("word", "cluster"), [clusters.items()])


@click.command()
@options.model_argument
@options.words_argument
@options.file("-o --output", "The picture: .png, .svg or .pdf.", required=True)
@options.count("-n", 8, "How many neighbours of each WORD to draw.", low=0)
@click.option("--loss", is_flag=True, help="Draw the training curve: alone, or beside the map if there are words.")
@options.file("--font", "A .ttf, .otf or .ttc font for the words.")
@options.names
@options.file("--labels", "Draw every word of this file of `word label` rows, coloured by label.")
@options.setting_flags("label_column", "delimiter", "header", "encoding", "encoding_errors", "force")
@options.model_reading
def plot(model: str, words: Sequence[str], output: str, **flags: Any) -> None:
    """Draw a 2-D map of words, or the training curve.

    The map shows the first two principal components of the words' unit vectors. With no WORD and no --labels it shows
    the most frequent words. Needs the `plot` extra.

    \b
    Example:
      w2v plot model.npz king paris bread -o map.png
      w2v plot model.npz --labels labels.txt -o classes.png
      w2v plot model.npz --loss -o loss.png
    """
    vectors = options.load(model, flags, "--loss" if flags["loss"] else None)
    unknown = UnknownWords(vectors, guesses=False)
    known = [word for word in words if unknown.can_ask([word])]
    if known or not words:
        vectors.plot(output, known, **flags)
    unknown.exit_if_any()
