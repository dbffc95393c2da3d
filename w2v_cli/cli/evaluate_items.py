"""`w2v eval items`."""

import json
import logging
from collections.abc import Sequence
from typing import Any

import click

from w2v_cli.cli import options
from w2v_cli.cli.asking import print_table
from w2v_cli.config.settings import checked, records

log = logging.getLogger(__name__)
_FEW = 0.05  # of the questions


@click.command()
@options.model_argument
@click.argument("held_out", nargs=-1, required=True, type=options.FILE)
@options.item_test
@click.option(
    "--baselines", type=options.FILE, metavar="TRAIN", multiple=True,
    help="Also score plain counting on this training data; repeatable.",
)  # fmt: skip
@options.as_json
@options.corpus_reading
@options.model_reading
def items(
    model: str, held_out: Sequence[str], n: int, hide: str | None, last: int | None, repeats: bool,
    decay: float | None, baselines: Sequence[str], as_json: bool, limit: int | None, model_encoding: str, **flags: Any,
) -> None:  # fmt: skip
    """How often `w2v recommend` finds a hidden item, beside simple baselines.

    HELD_OUT has baskets or sessions that the model was not trained on, in any form that `w2v train` reads. One item
    of each is hidden, from a fixed seed. A line is answered if the model knows that item and one of the others.

    \b
    Example:
      w2v eval items model.npz next-month.txt --baselines train.txt
      w2v eval items model.npz sessions.txt --hide last --last 3 -n 10
    """
    from w2v_cli.corpus.inputs import open_corpus
    from w2v_cli.evaluation.items import no_items, score_items
    from w2v_cli.files.sources import one_stdin
    from w2v_cli.query.recommending import Rules

    one_stdin(model, *held_out, *baselines)
    run = records(checked(flags))[1]
    corpus, training = open_corpus(held_out, run), open_corpus(baselines, run) if baselines else None
    recommender = options.load_recommender(model, limit, model_encoding)
    tokenizer = recommender.vectors.tokenizer
    result = score_items(
        recommender, corpus.name, corpus.lines(tokenizer), n, hide, Rules(last, repeats, decay),
        training.lines(tokenizer) if training else None,
    )  # fmt: skip
    if not result["answered"]:
        log.warning(no_items(corpus.name))
    if result["repeats_left_out"] > _FEW * result["answered"]:
        log.warning(
            f"{result['repeats_left_out']:,} hidden items are also among the given ones, which are never recommended, "
            "so they count as misses; see --repeats and --last"
        )
    if as_json:
        print(json.dumps(result))
        return
    methods = {"model": result} | result["baselines"]
    rows = [
        [name, f"{row['hit_rate']:.2%} ± {row['standard_error']:.2%}", f"{row['mrr']:.4f}", f"{row['ndcg']:.4f}",
         f"{row['catalogue_share']:.1%}"] if result["answered"] else [name, *"----"]
        for name, row in methods.items()
    ]  # fmt: skip
    print_table([("method", f"hit rate at {n}", "MRR", "NDCG", "catalogue"), *rows])
    hidden = "the last item" if result["hide"] == "last" else "a random item"
    print(
        f"\nHid {hidden} of {result['total']:,} lines and answered {result['answered']:,} ({result['coverage']:.1%})."
    )
    if result["answered"]:
        print(f"With the others as misses, the hit rate is {result['hit_rate_of_all']:.2%}. ± is a standard error.")
