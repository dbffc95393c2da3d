"""Telling the user what became of the vocabulary, and warning if the trained vectors are of little use."""

import logging
import math

import numpy as np

from w2v_cli.config.settings import Settings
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
# A small corpus needs to keep most of its tokens, and to give each word about this many pairs.
_SAMPLE_CHOICES = (1e-4, 1e-3, 1e-2, 0.0)
_WANTED_SHARE = 0.5
_WANTED_PAIRS = 6000
_MOST_EPOCHS = 500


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
    """Warn of vectors that were never trained or that have collapsed, and return fields for the report."""
    noun = request.noun
    untrained = np.flatnonzero(~model.trained)
    cosine = mean_cosine(model)
    if len(untrained):
        lacking = f"no other {noun} follows" if model.settings.context == "forward" else f"no other {noun} is near"
        log.warning(
            f"{plural(len(untrained), noun)} of the vocabulary, such as {excerpt(model.words[untrained[0]])}, "
            f"{'were' if len(untrained) > 1 else 'was'} never trained, because {lacking} in any line; "
            "such vectors are random"
        )
    can_judge = model.trained.sum() >= _FEWEST_WORDS and model.settings.dim >= _FEWEST_DIMENSIONS
    if can_judge and cosine > COLLAPSED:
        if request.run.update:
            advice = f"train on all the text at once with {remedy(model, None)}"
        else:
            advice = f"train again with {remedy(model, pairs)}"
        log.warning(
            f"the vectors have collapsed: any two {noun}s have a cosine of about {cosine:.2f} as trained, because "
            f"there was too little training to separate them; {advice}"
        )
    return {"never_trained": len(untrained), "mean_cosine": cosine}


def mean_cosine(model: Model) -> float:
    """Return the mean cosine between the input vectors of two different trained words."""
    rows = np.flatnonzero(model.trained)
    units = unit_rows(model.input_matrix.rows(rows[:: len(rows) // _SAMPLED_WORDS + 1]))
    total = units.sum(axis=0, dtype=np.float64)
    size = len(units)
    return float((total @ total - size) / (size * (size - 1))) if size > 1 else 0.0


def remedy(model: Model, pairs: int | None) -> str:
    """Return the flags that would train a small corpus enough, given how many pairs this run trained."""
    settings = model.settings
    vocabulary = model.vocabulary

    def kept_tokens(sample: float) -> float:
        return float(vocabulary.counts @ vocabulary.keep_probabilities(sample))

    samples = (settings.sample, *_SAMPLE_CHOICES)
    sample = next(sample for sample in samples if kept_tokens(sample) >= _WANTED_SHARE * kept_tokens(0))
    pairs_per_token = pairs / settings.epochs / kept_tokens(settings.sample) if pairs else settings.window
    needed = _WANTED_PAIRS * len(vocabulary) / (max(pairs_per_token, 0.5) * kept_tokens(sample))
    flags = []
    if sample != settings.sample:
        flags.append(f"--sample {sample:g}")
    flags.append(f"--epochs {max(min(5 * math.ceil(needed / 5), _MOST_EPOCHS), 2 * settings.epochs)}")
    if settings.rate < Settings().rate:
        flags.append(f"--lr {Settings().rate:g}")
    if not settings.center and not settings.freeze:
        flags.append("--center")
    return " ".join(flags)
