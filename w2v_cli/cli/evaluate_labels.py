"""`w2v eval labels`."""

import json
import logging
from typing import Any

import click

from w2v_cli.cli import options
from w2v_cli.cli.asking import print_table
from w2v_cli.config.settings import DEFAULT_SPLITS, DEFAULT_TRAIN_SHARE
from w2v_cli.errors import excerpt

log = logging.getLogger(__name__)


@click.command()
@options.model_argument
@click.argument("path", type=options.FILE, metavar="LABELS")
@click.option(
    "--splits", type=click.IntRange(1, 1000), metavar="N", default=DEFAULT_SPLITS, show_default=True,
    help="Random splits to average over.",
)  # fmt: skip
@click.option(
    "--train-share", type=float, metavar="X", default=DEFAULT_TRAIN_SHARE, show_default=True,
    callback=options.within("--train-share", 0.001, 0.999), help="The share of the nodes to fit on.",
)  # fmt: skip
@click.option("--label-column", metavar="NAME", help="The column of the labels, in a file with a header.")
@options.setting_flags("separator", "header")
@options.as_json
@options.model_reading
@options.text_encoding
def labels(
    model: str, path: str, splits: int, train_share: float, separator: str | None, header: bool | None, as_json: bool,
    label_column: str | None, encoding: str, encoding_errors: str, **reading: Any,
) -> None:  # fmt: skip
    """How well nodes' vectors predict their labels, beside always giving the commonest.

    LABELS has `node label` rows, and a node may have several. A logistic regression for each label is fitted on some
    nodes, and each other node is given as many labels as it really has. Needs the `labels` extra.

    \b
    Example:
      w2v eval labels model.npz labels.txt
    """
    from w2v_cli.evaluation.labels import parse_labels, score_labels
    from w2v_cli.files.sources import line_batches, one_stdin, open_source

    one_stdin(model, path)
    with open_source(path) as source:
        lines = line_batches(source.name, source.blocks(encoding, encoding_errors))
        table = parse_labels(source.name, lines, separator, header, label_column)
    vectors = options.load_vectors(model, **reading)
    result = score_labels(vectors, table, source.name, splits, train_share)
    if missing := [node for node in table if node not in vectors]:
        log.warning(f"{len(missing):,} of the nodes of {source.name}, such as {excerpt(missing[0])}, have no vector")
    if as_json:
        print(json.dumps(result))
        return
    rows = [
        [name, *(f"{row[field]:.4f} ± {row[field + '_std']:.4f}" for field in ("micro_f1", "macro_f1"))]
        for name, row in ({"model": result} | result["baselines"]).items()
    ]
    print_table([("method", "micro_f1", "macro_f1"), *rows])
    print(
        f"\n{result['answered']:,} nodes and {result['labels']:,} labels, fitted on {train_share:.0%}. "
        f"± is the standard deviation over {splits} splits."
    )
