"""The commands that answer queries: `similar`, `analogy`, `similarity`, `predict` and `recommend`."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from w2v_cli.cli import console, options
from w2v_cli.cli.asking import UnknownWords, check_queries, gathered, query_batches
from w2v_cli.files.sources import lines_as_they_arrive, open_source

if TYPE_CHECKING:
    from w2v_cli.api import Embeddings
    from w2v_cli.api.queries import Candidates
    from w2v_cli.api.tables import TableOutput
    from w2v_cli.query.ranking import Ranked

# Each answer pairs the cells that describe a query with its ranked words.
Answers = Iterable[tuple[Sequence[Any], "Ranked"]]
_ROWS_AT_ONCE = 1 << 16
_shared = options.together(options.as_json, options.model_reading, options.text_encoding)


def _output(path: str, as_json: bool, *inputs: str | None, force: bool | None = False) -> "TableOutput":
    from w2v_cli.api.tables import TableOutput

    options.check_files(inputs)
    return TableOutput.named(path, as_json, inputs, force=force)


def _print_answers(
    output: "TableOutput",
    columns: Sequence[str],
    batches: Iterable[Answers],
    titles: dict[str, str] | None = None,
    digits: str = ".6f",
) -> None:
    """Print a row for each ranked word. `columns` end in the word and its score, and may have a `rank` before those."""
    has_ranks = "rank" in columns

    def rows(answers: Answers) -> Iterator[list[Any]]:
        for query, ranked in answers:
            for rank, (word, score) in enumerate(ranked, 1):
                row = [*query, rank, word] if has_ranks else [*query, word]
                yield [*row, score] if titles is None else [*row, titles.get(word, ""), score]

    if titles is not None:
        columns = [*columns[:-1], "name", columns[-1]]
    output.write(columns, map(rows, batches), digits)


def _in_batches(answers: Iterable[tuple[str, "Ranked"]], n: int) -> Iterator[Answers]:
    remaining = (([name], ranked) for name, ranked in answers)
    return iter(lambda: list(itertools.islice(remaining, _ROWS_AT_ONCE // n + 1)), [])


def _candidates(
    vectors: "Embeddings", only: str | None, exclude: str | None, min_count: int | None = None
) -> "Candidates":
    return vectors.candidates(Path(only) if only else None, Path(exclude) if exclude else None, min_count=min_count)


@click.command()
@options.model_argument
@click.argument("words", nargs=-1, metavar="[WORD]...")
@click.option("--plus", metavar="WORD", multiple=True, help="Add this word to any WORD, to make one query; repeatable.")
@click.option("--minus", metavar="WORD", multiple=True, help="Subtract this word from that query; repeatable.")
@click.option(
    "--vector", type=options.FILE, metavar="FILE", help="Ask with each vector in this file, such as `w2v embed` writes."
)
@click.option(
    "--all", "every_word", is_flag=True, help="Ask with every word of the model, and print each answer's rank too."
)
@options.how_many
@click.option(
    "--min-count", type=options.COUNT, metavar="N", help="Answer only with words seen at least N times in training."
)
@options.candidates
@options.names
@options.table_output
@options.setting_flags("quiet")
@_shared
def similar(
    model: str,
    words: Sequence[str],
    plus: Sequence[str],
    minus: Sequence[str],
    vector: str | None,
    every_word: bool,
    n: int,
    min_count: int | None,
    only: str | None,
    exclude: str | None,
    names: str | None,
    output: str,
    force: bool | None,
    quiet: bool | None,
    as_json: bool,
    encoding: str,
    encoding_errors: str,
    **reading: Any,
) -> None:
    """List the nearest words to each WORD.

    Prints query, word and cosine, separated by tabs. With no WORD, reads words from standard input.

    \b
    Example:
      w2v similar model.npz king paris -n 5
      w2v similar model.npz --plus king --plus woman --minus man
      w2v similar model.npz --all --min-count 20 -o neighbours.csv
      w2v embed model.npz sentences.txt | w2v similar model.npz --vector -
    """
    has_words = bool(words or plus or minus)
    if has_words + bool(vector) + every_word > 1:
        raise click.UsageError(f"{'--all' if every_word else '--vector'} asks by itself; drop the other queries")
    reads_words = not (has_words or vector or every_word)
    if reads_words:
        check_queries(model, words)
    target = _output(output, as_json, model, only, exclude, names, "-" if reads_words else vector, force=force)
    progress = console.progress(quiet, output)
    vectors = options.load(model, **reading)
    allowed = _candidates(vectors, only, exclude, min_count)
    titles = vectors.titles(names, encoding) if names else None
    unknown = UnknownWords(vectors)

    def for_vectors(path: str) -> Iterator[Answers]:
        from w2v_cli.formats.query_vectors import read_query_vectors

        with open_source(path, interactive=True) as source:
            for queries, rows in read_query_vectors(source, vectors.dim, encoding, encoding_errors, vectors.origin):
                yield zip(zip(queries), vectors.similar_batch(rows, n, only=allowed), strict=True)

    columns = ["query", "word", "cosine"]
    batches: Iterable[Answers]
    if every_word:
        columns.insert(1, "rank")
        batches = _in_batches(vectors.similar_all(n, only=allowed, progress=progress), n)
    elif vector:
        batches = for_vectors(vector)
    elif plus or minus:
        added = [*words, *plus]
        query = " ".join([*(f"+{word}" for word in added), *(f"-{word}" for word in minus)])
        batches = [[([query], vectors.similar(added, n, minus=minus, only=allowed, on_unknown=unknown))]]
    else:
        batches = (
            zip(batch, vectors.similar_batch(batch, n, only=allowed, on_unknown=unknown), strict=True)
            for batch in query_batches(vectors, words, 1, n, encoding, encoding_errors)
        )
    _print_answers(target, columns, batches, titles)
    unknown.exit_if_any()


@click.command()
@options.model_argument
@click.argument("words", nargs=-1, metavar="[A B C]")
@options.how_many
@options.method
@_shared
def analogy(
    model: str,
    words: Sequence[str],
    n: int,
    method: str,
    as_json: bool,
    encoding: str,
    encoding_errors: str,
    **reading: Any,
) -> None:
    """A is to B as C is to what?

    Prints A, B, C, an answer and its score, separated by tabs, best first. With no words, reads three on each
    line of standard input.

    \b
    Example:
      w2v analogy model.npz man king woman -n 1
    """
    check_queries(model, words, 3)
    vectors = options.load(model, **reading)
    unknown = UnknownWords(vectors)
    batches = (
        zip(batch, vectors.analogy_batch(batch, n, method, on_unknown=unknown), strict=True)
        for batch in query_batches(vectors, words, 3, n, encoding, encoding_errors)
    )
    _print_answers(_output("-", as_json), ("a", "b", "c", "word", "score"), batches)
    unknown.exit_if_any()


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
    check_queries(model, words, 2)
    vectors = options.load(model, **reading)
    unknown = UnknownWords(vectors)

    def rows(pairs: list[Sequence[str]]) -> list[tuple[Any, ...]]:
        cosines = vectors.similarity_batch(pairs, on_unknown=unknown).tolist()
        return [(*pair, None if math.isnan(cosine) else cosine) for pair, cosine in zip(pairs, cosines, strict=True)]

    batches = query_batches(vectors, words, 2, 1, encoding, encoding_errors)
    _output("-", as_json).write(("a", "b", "cosine"), map(rows, batches))
    unknown.exit_if_any()


@click.command()
@options.model_argument
@click.argument("words", nargs=-1, metavar="[WORD]...")
@options.how_many
@options.as_json
@options.text_encoding
def predict(model: str, words: Sequence[str], n: int, as_json: bool, encoding: str, encoding_errors: str) -> None:
    """List the likeliest contexts of each WORD.

    Prints word, context and P(context | word), separated by tabs. The probabilities sum to 1 over the
    vocabulary. They describe the subsampled stream that training saw, in which frequent words are rarer than in
    the text. A model trained with --context forward predicts what comes next. With no WORD, reads words from
    standard input. MODEL must be a whole model, such as the .npz that training writes.

    \b
    Example:
      w2v predict model.npz coffee -n 5
    """
    from w2v_cli.api.functions import load_for

    check_queries(model, words)
    vectors = load_for("predict", model)
    unknown = UnknownWords(vectors)
    batches = (
        zip(batch, vectors.predict_batch([word for (word,) in batch], n, on_unknown=unknown), strict=True)
        for batch in query_batches(vectors, words, 1, n, encoding, encoding_errors)
    )
    _print_answers(_output("-", as_json), ("word", "context", "probability"), batches, digits=".6g")
    unknown.exit_if_any()


@click.command()
@options.model_argument
@click.argument("items", nargs=-1, metavar="[ITEM]...")
@click.option(
    "--events",
    type=options.FILE,
    metavar="FILE",
    multiple=True,
    help="Recommend for every user of this table of events; repeatable. It needs --item and --group.",
)
@options.setting_flags("item", "group", "order", "separator", *options.TABLE, "temp_dir", "quiet")
@options.how_many
@options.basket_rules
@options.candidates
@options.names
@options.table_output
@_shared
def recommend(
    model: str,
    items: Sequence[str],
    events: Sequence[str],
    n: int,
    last: int | None,
    repeats: bool,
    decay: float | None,
    only: str | None,
    exclude: str | None,
    names: str | None,
    output: str,
    force: bool | None,
    as_json: bool,
    quiet: bool | None,
    limit: int | None,
    model_encoding: str,
    **table: Any,
) -> None:
    """Recommend items for a basket, a session or every user.

    For some ITEMs, or for each line of standard input, prints line, item and score, best first. With --events, prints
    group, rank, item and score for every user, and leaves out what the user has already had. The score is the model's
    probability of the item. Unknown items are skipped, and a user with no known item gets the most popular ones.

    \b
    Example:
      w2v recommend model.npz bread butter -n 5
      w2v recommend model.npz --last 3 --only in-stock.txt < sessions.txt
      w2v recommend model.npz --events ratings.csv --item movie --group user --order time -o top.csv
    """
    from w2v_cli.api.functions import load_recommender

    if events and items:
        raise click.UsageError("--events asks by itself; drop the items")
    if not events and any(table[name] is not None for name in ("item", "group", "order", *options.TABLE)):
        raise click.UsageError("--item, --group, --order and --where describe a table; name it with --events FILE")
    if not events:
        check_queries(model, items)
    target = _output(
        output, as_json, model, only, exclude, names, *events, None if items or events else "-", force=force
    )
    progress = console.progress(quiet, output)
    vectors = load_recommender(model, limit, model_encoding)
    titles = vectors.titles(names, table["encoding"]) if names else None
    rules: dict[str, Any] = {
        "last": last,
        "repeats": repeats,
        "decay": decay,
        "only": _candidates(vectors, only, exclude),
    }
    if events:
        users = vectors.recommend_users(events, n, progress=progress, **rules, **table)
        _print_answers(target, ("group", "rank", "item", "score"), _in_batches(users, n), titles, ".6g")
        return
    separator = table["separator"]
    baskets: Iterable[Iterable[Any]]
    if items:
        baskets = [[separator.join(items) if separator else items]]
    else:
        baskets = gathered(lines_as_they_arrive(table["encoding"], table["encoding_errors"]))
    lines = zip(itertools.count(1))
    answered = vectors.recommendations(n, separator=separator, **rules).stream(baskets)
    batches = ([(next(lines), ranked) for ranked in rankings] for rankings in answered)
    _print_answers(target, ("line", "item", "score"), batches, titles, ".6g")
