"""`w2v recommend`."""

import dataclasses
import logging
from collections.abc import Iterable, Sequence
from typing import Any

import click

from w2v_cli.cli import options
from w2v_cli.cli.asking import Asker, check_queries, gathered
from w2v_cli.errors import excerpt

log = logging.getLogger(__name__)


@click.command()
@options.model_argument
@click.argument("items", nargs=-1, metavar="[ITEM]...")
@options.how_many
@options.basket_rules
@options.setting_flags("separator")
@options.candidates
@options.as_json
@options.model_reading
@options.text_encoding
def recommend(
    model: str, items: Sequence[str], n: int, last: int | None, repeats: bool, decay: float | None,
    separator: str | None, only: str | None, exclude: str | None, as_json: bool, encoding: str, encoding_errors: str,
    **reading: Any,
) -> None:  # fmt: skip
    """Rank items for a basket or a session.

    Prints line, item and score, separated by tabs, best first. The score is the mean of P(item | x) over the given
    items x, in which later ones weigh more if the model was trained on sequences. With no ITEM, reads one basket a
    line from standard input. Unknown items are passed over, and a basket with no known item gets the most popular.

    \b
    Example:
      w2v recommend model.npz bread butter -n 5
      w2v recommend model.npz --last 3 --only in-stock.txt < sessions.txt
    """
    from w2v_cli.files.sources import one_stdin, typed_lines
    from w2v_cli.query.recommending import Rules

    check_queries(model, items)
    one_stdin(model, only, exclude, None if items else "-")
    recommender, rules = options.load_recommender(model, **reading), Rules(last, repeats, decay)
    vectors = recommender.vectors
    barred, split = (
        options.barred_ids(vectors, only, exclude),
        dataclasses.replace(vectors.tokenizer, separator=separator).split,
    )
    batches: Iterable[list[Sequence[str]]]
    if items:
        batches = [[split(separator.join(items)) if separator else items]]
    else:
        batches = (list(map(split, lines)) for lines in gathered(typed_lines(encoding, encoding_errors)))
    asker, line, unknown, example, unanswered = Asker(vectors, ("line", "item", "score"), as_json), 0, 0, "", 0
    for baskets in batches:
        queries = [recommender.query(basket, rules) for basket in baskets]
        asker.print(
            (
                (number, vectors.words[i], score)
                for number, (ids, scores) in enumerate(recommender.rank(queries, n, barred), line + 1)
                for i, score in zip(ids.tolist(), scores.tolist(), strict=True)
            ),
            ".6g",
        )
        line += len(queries)
        unknown += sum(len(query.unknown) for query in queries)
        example = example or next((query.unknown[0] for query in queries if query.unknown), "")
        unanswered += sum(not query.weights for query in queries)
    if unknown:
        reason = vectors.why_absent(vectors.tokenizer.as_token(example))
        count = f"{unknown:,} unknown item{'s' * (unknown > 1)}"
        log.warning(f"passed over {count}, such as {excerpt(example)}" + f": {reason}" * bool(reason))
    if unanswered:
        hint = "; if anything but spaces parts the items, pass --separator" * (
            unanswered == line and not items and not separator
        )
        log.warning(f"{unanswered:,} of {line:,} baskets had no known item, and got the most popular ones{hint}")
