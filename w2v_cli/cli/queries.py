"""The commands that answer queries: `similar`, `analogy`, `similarity`, `predict` and `recommend`."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import click

from w2v_cli.cli import options
from w2v_cli.cli.asking import Answers, Asking, gathered
from w2v_cli.config.settings import RULE_OPTIONS, in_sections
from w2v_cli.files.sources import lines_as_they_arrive, open_source

_ROWS_AT_ONCE = 1 << 16
_EVENT_COLUMNS = ("item", "group", "order")
_EVENTS = (*_EVENT_COLUMNS, "delimiter", "header", *in_sections("Rows"))
_how_many = options.count("-n", 10, "How many answers to give for each query.")
_answers = options.together(
    _how_many,
    options.file("--only", "Answer only with the words or items in this file, one on each line."),
    options.file("--exclude", "Never answer with the words or items in this file."),
    options.names,
    options.table_output,
    options.setting_flags("quiet"),
)


def _in_batches(answers: Iterable[tuple[str, Any]], n: int) -> Iterator[Answers]:
    remaining = (([name], ranked) for name, ranked in answers)
    return iter(lambda: list(itertools.islice(remaining, _ROWS_AT_ONCE // n + 1)), [])


@options.model_command(options.model_reading, options.text_encoding)
@options.words_argument
@click.option("--plus", metavar="WORD", multiple=True, help="Add this word to any WORD, to make one query; repeatable.")
@click.option("--minus", metavar="WORD", multiple=True, help="Subtract this word from that query; repeatable.")
@options.file("--vector", "Ask with each vector in this .tsv, .jsonl or .npy file from `w2v embed`.")
@click.option("--all", "every", is_flag=True, help="Ask with every word of the model, and print each answer's rank.")
@options.count("--min-count", None, "Answer only with words seen at least N times in training.")
@_answers
def similar(model: str, words: Sequence[str], vector: str | None, every: bool, n: int, **flags: Any) -> None:
    """List the nearest words to each WORD.

    Prints query, word and cosine, separated by tabs. With no WORD, reads words from standard input.

    \b
    Example:
      w2v similar model.npz king paris -n 5
      w2v similar model.npz --plus king --plus woman --minus man
      w2v similar model.npz --all --min-count 20 -o neighbours.csv
      w2v embed model.npz sentences.txt | w2v similar model.npz --vector -
    """
    plus, minus = [*words, *flags["plus"]], flags["minus"]
    kinds_of_query = bool(plus or minus) + bool(vector) + every
    if kinds_of_query > 1:
        raise click.UsageError(f"{'--all' if every else '--vector'} asks by itself; drop the other queries")
    ask = Asking(model, flags, reads_stdin=not kinds_of_query)
    vectors = ask.vectors

    def for_vectors(path: str) -> Iterator[Answers]:
        from w2v_cli.formats.loading import read_query_vectors
        from w2v_cli.formats.origins import known_origin

        with open_source(path, interactive=True) as source:
            for queries, rows in read_query_vectors(source, vectors.dim, *ask.encoding, known_origin(vectors._model)):
                yield zip(zip(queries), vectors.similar_batch(rows, n, only=ask.allowed), strict=True)

    batches: Iterable[Answers] = []
    if every:
        batches = _in_batches(vectors.similar_all(n, only=ask.allowed, progress=ask.progress), n)
    elif vector:
        batches = for_vectors(vector)
    elif not (flags["plus"] or minus):
        batches = ask.answers(words, 1, n, lambda batch: vectors.similar_batch(batch, n, only=ask.allowed))
    elif ask.unknown.can_ask([*plus, *minus]):
        query = " ".join([*(f"+{word}" for word in plus), *(f"-{word}" for word in minus)])
        batches = [[([query], vectors.similar(plus, n, minus=minus, only=ask.allowed))]]
    ask.print("query rank word cosine" if every else "query word cosine", batches)


@options.model_command(options.model_reading, options.text_encoding)
@click.argument("words", nargs=-1, metavar="[A B C]")
@_how_many
@options.method
def analogy(model: str, words: Sequence[str], n: int, method: str, **flags: Any) -> None:
    """A is to B as C is to what?

    Prints A, B, C, an answer and its score, separated by tabs, best first. With no words, reads three on each
    line of standard input.

    \b
    Example:
      w2v analogy model.npz man king woman -n 1
    """
    ask = Asking(model, flags, reads_stdin=not words)
    ask.print("a b c word score", ask.answers(words, 3, n, lambda batch: ask.vectors.analogy_batch(batch, n, method)))


@options.model_command(options.model_reading, options.text_encoding)
@click.argument("words", nargs=-1, metavar="[A B]")
def similarity(model: str, words: Sequence[str], **flags: Any) -> None:
    """Give the cosine of two words.

    Prints A, B and the cosine, separated by tabs; nan if a word is unknown. With no words, reads a pair on each
    line of standard input.

    \b
    Example:
      w2v similarity model.npz cat dog
    """
    ask = Asking(model, flags, reads_stdin=not words)

    def rows(pairs: list[Sequence[str]]) -> list[tuple[Any, ...]]:
        known = list(map(ask.unknown.can_ask, pairs))
        cosines = iter(ask.vectors.similarity_batch(itertools.compress(pairs, known)).tolist())
        return [(*pair, next(cosines) if is_known else None) for pair, is_known in zip(pairs, known, strict=True)]

    ask.output.write(("a", "b", "cosine"), map(rows, ask.batches(words, 2, 1)))
    ask.unknown.exit_if_any()


@options.model_command(options.text_encoding)
@options.words_argument
@_how_many
def predict(model: str, words: Sequence[str], n: int, **flags: Any) -> None:
    """List the likeliest contexts of each WORD.

    Prints word, context and P(context | word), separated by tabs. The probabilities sum to 1 over the
    vocabulary. They describe the subsampled stream that training saw, in which frequent words are rarer than in
    the text. A model trained with --context forward predicts what comes next. With no WORD, reads words from
    standard input. MODEL must be a whole model, such as the .npz that training writes.

    \b
    Example:
      w2v predict model.npz coffee -n 5
    """
    ask = Asking(model, flags, reads_stdin=not words, purpose="predict")
    batches = ask.answers(words, 1, n, lambda batch: ask.vectors.predict_batch([word for (word,) in batch], n))
    ask.print("word context probability", batches, ".6g")


@options.model_command(options.model_encoding, options.text_encoding)
@click.argument("items", nargs=-1, metavar="[ITEM]...")
@options.value("--events", "paths", (), "Recommend for every user of this table, with --item and --group; repeatable.")
@options.value("--known", "paths", (), "Suggest new links: leave out a node's neighbours in these edges; repeatable.")
@options.setting_flags(*_EVENTS, *in_sections("Edges"), "separator", "temp_dir", *RULE_OPTIONS)
@_answers
def recommend(
    model: str, items: Sequence[str], events: Sequence[str], known: Sequence[str], n: int, **flags: Any
) -> None:
    """Recommend items for a basket or a user, or links for a node.

    For some ITEMs, or for each line of standard input, prints line, item and score, best first. With --events, prints
    group, rank, item and score for every user, and leaves out what the user has already had. The score is the model's
    probability of the item. Unknown items are skipped, and a user with no known item gets the most popular ones.

    \b
    Example:
      w2v recommend model.npz bread butter -n 5
      w2v recommend model.npz --last 3 --only in-stock.txt < sessions.txt
      w2v recommend model.npz --events ratings.csv --item movie --group user --order time -o top.csv
      w2v recommend papers.npz 633 --known edges.txt
    """
    if events and (items or known):
        raise click.UsageError(f"--events asks by itself; drop {'the items' if items else '--known'}")
    if not known and any(flags[name] is not None for name in in_sections("Edges")):
        raise click.UsageError("--source, --target and the like describe edges; name their file with --known EDGES")
    if not events and any(flags[name] is not None for name in (_EVENT_COLUMNS if known else _EVENTS)):
        raise click.UsageError("--item, --group, --order and --where describe a table; name it with --events FILE")
    ask = Asking(model, flags, reads_stdin=not (items or events))
    rules: dict[str, Any] = {name: flags[name] for name in (*RULE_OPTIONS, "separator")}
    table = {name: flags[name] for name in (*_EVENTS, *in_sections("Edges"), "encoding", "encoding_errors", "temp_dir")}
    if known:
        rules |= table | {"known": known}
    if events:
        users = ask.vectors.recommend_users(events, n, only=ask.allowed, progress=ask.progress, **rules, **table)
        ask.print("group rank item score", _in_batches(users, n), ".6g")
        return
    basket = flags["separator"].join(items) if flags["separator"] else items
    baskets = [[basket]] if items else gathered(lines_as_they_arrive(*ask.encoding))
    lines = zip(itertools.count(1))
    answered = ask.vectors.recommendations(n, only=ask.allowed, **rules).stream(baskets)
    ask.print("line item score", ([(next(lines), ranked) for ranked in rankings] for rankings in answered), ".6g")
