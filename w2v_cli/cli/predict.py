"""`w2v predict`."""

from collections.abc import Sequence

import click

from w2v_cli.cli import options
from w2v_cli.cli.asking import Asker, check_queries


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
    standard input. MODEL must be a native model.

    \b
    Example:
      w2v predict model.npz coffee -n 5
    """
    import numpy as np

    from w2v_cli.formats.loading import load_model
    from w2v_cli.query.probabilities import Predictor
    from w2v_cli.query.ranking import named

    check_queries(model, words)
    trained = load_model(model, "predict")
    predictor, vectors = Predictor(trained), trained
    asker = Asker(vectors, ("word", "context", "probability"), as_json)
    for queries, ids in map(asker.known, asker.batches(words, 1, encoding, encoding_errors, n)):
        if queries:
            rankings = named(vectors.words, *predictor.likeliest(np.array(ids)[:, 0], n))
            rows = ((*query, *answer) for query, ranked in zip(queries, rankings, strict=True) for answer in ranked)
            asker.print(rows, ".6g")
    asker.finish()
