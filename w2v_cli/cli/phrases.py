"""`w2v phrases`."""

from typing import Any

import click

from w2v_cli.cli import console, options
from w2v_cli.config.settings import THRESHOLDS, checked, records


@click.command()
@options.corpus_argument
@options.text_output
@click.option(
    "--scoring", type=click.Choice(list(THRESHOLDS)), default="mikolov", show_default=True, help="How pairs are scored."
)
@click.option(
    "--threshold", type=float, metavar="X",
    help="Join pairs that score above this.  [default: {mikolov:g}; {npmi} for npmi]".format(**THRESHOLDS),
)  # fmt: skip
@options.setting_flags("min_count", "column", *options.READING, "temp_dir")
def phrases(corpus: tuple[str, ...], output: str, scoring: str, threshold: float | None, **flags: Any) -> None:
    """Write a corpus with its collocations joined by _.

    In N tokens, a pair seen at least --min-count times scores (n(ab) - min-count) * N / (n(a) * n(b)), or with
    npmi, ln(n(ab) * N / (n(a) * n(b))) / ln(N / n(ab)), which lies between -1 and 1. Run it twice for longer
    phrases.

    \b
    Example:
      w2v phrases corpus.txt | w2v train -
    """
    from w2v_cli.corpus.inputs import open_corpus
    from w2v_cli.corpus.phrases import with_phrases
    from w2v_cli.files.targets import check_targets, open_target

    settings, run = records(checked(flags))
    text = open_corpus(corpus, run)
    check_targets([output], text.paths)
    with console.watching(run.quiet) as watch, open_target(output) as stream:
        stream.writelines(block.data for block in with_phrases(text, settings, run, scoring, threshold, watch))
