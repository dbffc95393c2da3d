"""`w2v similar`, `analogy` and `similarity`: the questions that cosines answer."""

import itertools
import logging
from collections.abc import Sequence
from typing import Any

import click

from w2v_cli.cli import options
from w2v_cli.cli.asking import Asker, check_queries

log = logging.getLogger(__name__)
_SIMILAR = ("query", "word", "cosine")
_shared = options.together(options.as_json, options.model_reading, options.text_encoding)


@click.command()
@options.model_argument
@click.argument("words", nargs=-1, metavar="[WORD]...")
@click.option("--plus", metavar="WORD", multiple=True, help="Make one query of these words and any WORD; repeatable.")
@click.option("--minus", metavar="WORD", multiple=True, help="Subtract this word from that query; repeatable.")
@click.option(
    "--vector", type=options.FILE, metavar="FILE", help="Ask with each vector in this file, such as `w2v embed` writes."
)
@options.how_many
@options.candidates
@_shared
def similar(plus: Sequence[str], minus: Sequence[str], vector: str | None, **arguments: Any) -> None:
    """List the nearest words to each WORD.

    Prints query, word and cosine, separated by tabs. With no WORD, reads words from standard input.

    \b
    Example:
      w2v similar model.npz king paris -n 5
      w2v similar model.npz --plus king --plus woman --minus man
      w2v embed model.npz sentences.txt | w2v similar model.npz --vector -
    """
    if vector and (plus or minus or arguments["words"]):
        raise click.UsageError("--vector asks by itself; drop the words")
    if plus or minus or vector:
        _rank_by_vectors([*arguments.pop("words"), *plus], minus, vector, **arguments)
    else:
        _rank(_SIMILAR, "add", **arguments)


def _rank_by_vectors(
    plus: Sequence[str], minus: Sequence[str], path: str | None, model: str, n: int, as_json: bool, encoding: str,
    encoding_errors: str, only: str | None, exclude: str | None, **reading: Any,
) -> None:  # fmt: skip
    from w2v_cli.files.sources import one_stdin, open_source
    from w2v_cli.formats.query_vectors import read_probes
    from w2v_cli.query.neighbours import combined, nearest_to

    def answer(names: Sequence[str], rows: Any, own: Sequence[Sequence[int]] = ()) -> int:
        """Returns how many were zeros."""
        rankings = nearest_to(vectors, rows, n, barred, own)
        asker.print((name, *found) for name, ranked in zip(names, rankings, strict=True) for found in ranked)
        return int((~rows.any(axis=1)).sum())

    one_stdin(model, only, exclude, path)
    vectors = options.load_vectors(model, **reading)
    asker, barred, zeros = Asker(vectors, _SIMILAR, as_json), options.barred_ids(vectors, only, exclude), 0
    if path:
        with open_source(path, typed=True) as source:
            zeros = sum(itertools.starmap(answer, read_probes(source, vectors.dim, encoding, encoding_errors)))
    else:
        (known,), found = asker.look_up([[*plus, *minus]], len(plus) + len(minus))
        if known:
            name = " ".join([*(f"+{word}" for word in plus), *(f"-{word}" for word in minus)])
            zeros = answer(
                [name], combined(found.rows[0, : len(plus)], found.rows[0, len(plus) :])[None], found.ids.tolist()
            )
    if zeros:
        log.warning(f"{zeros:,} of the queries are all zeros, and have no neighbours")
    asker.finish()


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
