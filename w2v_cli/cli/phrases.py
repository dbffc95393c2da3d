"""`w2v phrases`."""

import contextlib
import logging
import math
from typing import Any

import click

from w2v_cli.cli import console, options
from w2v_cli.config.settings import checked, records
from w2v_cli.errors import W2VError

log = logging.getLogger(__name__)
THRESHOLDS = {"mikolov": 100.0, "npmi": 0.5}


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
    from w2v_cli.corpus.counting import count_corpus
    from w2v_cli.corpus.inputs import open_corpus
    from w2v_cli.corpus.phrases import find_phrases, joined_text
    from w2v_cli.corpus.spool import Spool
    from w2v_cli.files.targets import check_targets, open_target

    threshold = THRESHOLDS[scoring] if threshold is None else threshold
    if not math.isfinite(threshold) or (scoring == "npmi" and abs(threshold) > 1):
        raise W2VError(f"--threshold must be a finite number, from -1 to 1 for npmi, not {threshold}")
    settings, run = records(checked(flags))
    text = open_corpus(corpus, run)
    check_targets([output], text.paths)
    with contextlib.closing(Spool(run.temp_dir)) as spool:
        with console.watching(run.quiet) as watch:
            census = count_corpus(text, settings, run, spool, watch)
        if text.itemised:
            raise W2VError(f"--column gives lists in {text.name}, and phrases are found in text; name a column of text")
        found = find_phrases(census, spool, settings, run, scoring, threshold)
        log.info(f"{found.size:,} phrases score above {threshold:g}")
        with open_target(output) as stream:
            stream.writelines(block.data for block in joined_text(census, spool, found))
