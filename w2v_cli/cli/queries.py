"""`w2v similar`, `analogy` and `similarity`: the questions that cosines answer."""

import itertools
from collections.abc import Sequence
from typing import Any

import click

from w2v_cli.cli import options
from w2v_cli.cli.asking import Asker, check_queries

_shared = options.together(options.as_json, options.model_reading, options.text_encoding)


@click.command()
@options.model_argument
@click.argument("words", nargs=-1, metavar="[WORD]...")
@options.how_many
@options.candidates
@_shared
def similar(**arguments: Any) -> None:
    """List the nearest words to each WORD.

    Prints query, word and cosine, separated by tabs. With no WORD, reads words from standard input.

    \b
    Example:
      w2v similar model.npz king paris -n 5
    """
    _rank(("query", "word", "cosine"), "add", **arguments)


@click.command()
@options.model_argument
@click.argument("words", nargs=-1, metavar="[A B C]")
@options.how_many
@options.method
@_shared
def analogy(**arguments: Any) -> None:
    """A is to B as C is to what?

    Prints A, B, C, an answer and its score, separated by tabs, best first. With no words, reads three on each
    line of standard input.

    \b
    Example:
      w2v analogy model.npz man king woman -n 1
    """
    _rank(("a", "b", "c", "word", "score"), **arguments)


def _rank(
    columns: Sequence[str], method: str, model: str, words: Sequence[str], n: int, as_json: bool, encoding: str,
    encoding_errors: str, only: str | None = None, exclude: str | None = None, **reading: Any,
) -> None:  # fmt: skip
    from w2v_cli.files.sources import one_stdin
    from w2v_cli.query.neighbours import nearest
    from w2v_cli.query.ranking import named

    width = len(columns) - 2
    check_queries(model, words, width)
    one_stdin(model, only, exclude, None if words else "-")
    vectors = options.load_vectors(model, **reading)
    asker, barred = Asker(vectors, columns, as_json), options.barred_ids(vectors, only, exclude)
    for batch in asker.batches(words, width, encoding, encoding_errors, n):
        answerable, found = asker.look_up(batch, width)
        if queries := list(itertools.compress(batch, answerable)):
            rankings = named(vectors.words, *nearest(vectors, found.ids, n, method, barred, found.rows))
            asker.print((*query, *answer) for query, ranked in zip(queries, rankings, strict=True) for answer in ranked)
    asker.finish()


@click.command()
@options.model_argument
@click.argument("words", nargs=-1, metavar="[A B]")
@_shared
def similarity(
    model: str, words: Sequence[str], as_json: bool, encoding: str, encoding_errors: str, **reading: Any
) -> None:
    """Give the cosine of two words.

    Prints A, B and the cosine, separated by tabs; nan if a word is unknown. With no words, reads a pair on each
    line of standard input.

    \b
    Example:
      w2v similarity model.npz cat dog
    """
    from w2v_cli.query import neighbours

    check_queries(model, words, 2)
    vectors = options.load_vectors(model, **reading)
    asker = Asker(vectors, ("a", "b", "cosine"), as_json)
    for batch in asker.batches(words, 2, encoding, encoding_errors):
        answerable, found = asker.look_up(batch, 2)
        cosines = iter(neighbours.row_cosines(found.rows[:, 0], found.rows[:, 1]).tolist())
        asker.print((*pair, next(cosines) if known else None) for pair, known in zip(batch, answerable, strict=True))
    asker.finish()
