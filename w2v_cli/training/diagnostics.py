"""Telling the user what became of the vocabulary, and warning if the trained vectors are of little use."""

import logging

import numpy as np

from w2v_cli.errors import excerpt, plural
from w2v_cli.model.matrix import unit_rows
from w2v_cli.model.model import Model
from w2v_cli.training.reading import EncodedCorpus
from w2v_cli.training.request import Request

log = logging.getLogger(__name__)
HEAVY_SUBSAMPLING = 0.25  # There is a warning if subsampling keeps a smaller share of the tokens.
COLLAPSED = 0.8  # There is one if the mean cosine is higher. Well-trained vectors stay near 0.3.
_SAMPLED_WORDS = 10_000  # The mean cosine is taken over about this many words.
# With fewer words or dimensions than these, a high cosine may be the truth.
_FEWEST_WORDS = 30
_FEWEST_DIMENSIONS = 4


def announce(corpus: EncodedCorpus, request: Request, kept_share: float) -> None:
    """Say how large the corpus and the vocabulary are, before training starts."""
    settings = request.settings
    noun = request.noun
    unit = {"word": "tokens", "item": "events", "node": "steps"}[noun]
    message = f"{corpus.tokens:,} {unit}, {plural(len(corpus.vocabulary), noun)} in the vocabulary"
    if corpus.dropped:
        message += f"; --min-count {settings.min_count} dropped {plural(corpus.dropped, noun)}"
        if noun != "word":
            share = corpus.dropped / (corpus.dropped + np.count_nonzero(corpus.counts))
            message += f", which is {share:.1%} of the {'catalogue' if noun == 'item' else 'graph'}"
    log.info(message)
    if kept_share < HEAVY_SUBSAMPLING:
        log.warning(
            f"--sample {settings.sample:g} keeps only {kept_share:.0%} of the {unit}; "
            "for a small corpus or a catalogue of items, pass --sample 0"
        )


def review(model: Model, pairs: int, request: Request) -> dict[str, float | int]:
    """Tell of vectors that were never trained or that have collapsed, and return fields for the report."""
    noun = request.noun
    untrained = np.flatnonzero(~model.trained)
    cosine = mean_cosine(model)
    if len(untrained):
        cause = f"no other {noun} {'follows' if model.settings.context == 'forward' else 'is near'} in any line"
        if model.settings.sample:
            cause += " after subsampling"
        log.info(
            f"{plural(len(untrained), noun)} of the vocabulary, such as {excerpt(model.words[untrained[0]])}, "
            f"{'were' if len(untrained) > 1 else 'was'} never trained, because {cause}"
        )
    can_judge = model.trained.sum() >= _FEWEST_WORDS and model.settings.dim >= _FEWEST_DIMENSIONS
    if can_judge and cosine > COLLAPSED:
        log.warning(
            f"the vectors have collapsed: any two {noun}s have a cosine of about {cosine:.2f} as trained, because "
            "there was too little training to separate them; raise --epochs or --sample, or pass --center"
        )
    return {"never_trained": len(untrained), "mean_cosine": cosine}


def mean_cosine(model: Model) -> float:
    """Return the mean cosine between the input vectors of two different trained words."""
    rows = np.flatnonzero(model.trained)
    units = unit_rows(model.input_matrix.rows(rows[:: len(rows) // _SAMPLED_WORDS + 1]))
    total = units.sum(axis=0, dtype=np.float64)
    size = len(units)
    return float((total @ total - size) / (size * (size - 1))) if size > 1 else 0.0
