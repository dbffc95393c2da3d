"""`w2v compare`."""

import itertools
import json
from collections.abc import Sequence
from typing import Any

import click

from w2v_cli.cli import console, options
from w2v_cli.cli.asking import NOT_FOUND, print_table
from w2v_cli.config.settings import DEFAULT_FREQUENT, DEFAULT_MOVED
from w2v_cli.errors import UnknownWord


@click.command()
@click.argument("a", type=options.FILE)
@click.argument("b", type=options.FILE)
@click.argument("words", nargs=-1, metavar="[WORD]...")
@click.option(
    "-n", type=click.IntRange(1, 1000), metavar="N", default=10, show_default=True, help="Neighbours of each word."
)
@click.option(
    "--frequent", type=options.COUNT, metavar="N", default=DEFAULT_FREQUENT, show_default=True,
    help="Compare the neighbours, and rank the movement, of this many of the commonest shared words.",
)  # fmt: skip
@click.option(
    "--moved", type=click.IntRange(0), metavar="N", default=DEFAULT_MOVED, show_default=True, help="Words to list."
)
@options.as_json
@options.model_reading
def compare(
    a: str, b: str, words: Sequence[str], n: int, frequent: int, moved: int, as_json: bool, **reading: Any
) -> None:
    """Say how far two models agree, and which words moved.

    B is first turned to fit A. With WORDs, shows their neighbours side by side. Two seeds on one corpus differ too, so
    compare such a pair to see how much is only noise.

    \b
    Example:
      w2v compare old.npz new.npz
      w2v compare old.npz new.npz mouse cloud
    """
    from w2v_cli.files.sources import one_stdin
    from w2v_cli.query.comparing import Alignment

    one_stdin(a, b)
    alignment = Alignment(options.load_vectors(a, **reading), options.load_vectors(b, **reading), f"{a} and {b}")
    result: dict[str, Any] = alignment.summary(n, frequent, moved) | {"words": []}
    for word in words:
        try:
            result["words"].append(alignment.side_by_side(word, n))
        except UnknownWord as error:
            console.say(f"{b if word in alignment.a else a}: {error}")
    if as_json:
        print(json.dumps(result, ensure_ascii=False))
    else:
        counts = [(name, result[name]) for name in ("shared_words", "only_in_a", "only_in_b")]
        print_table(counts + [(name, f"{result[name]:.4f}") for name in ("mean_cosine", "neighbour_overlap")])
        for row in result["words"]:
            print("\n{word}: cosine {cosine:.4f}, neighbour overlap {neighbour_overlap:.2f}".format(**row))
            print_table([(a, b), *itertools.zip_longest(row["a"], row["b"], fillvalue="")])
        if not words and moved:
            print(f"\nOf the {result['frequent']:,} commonest, these moved most:")
            rows = [(row["word"], f"{row['cosine']:.4f}", f"{row['neighbour_overlap']:.2f}") for row in result["moved"]]
            print_table([("word", "cosine", "neighbour_overlap"), *rows])
    if len(result["words"]) < len(words):
        raise click.exceptions.Exit(NOT_FOUND)
