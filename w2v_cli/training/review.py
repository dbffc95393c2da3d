"""Telling the user what became of their words, and whether the vectors are of any use."""

import logging
import math

import numpy as np

from w2v_cli.config.settings import Settings
from w2v_cli.errors import excerpt
from w2v_cli.model.matrix import unit_rows
from w2v_cli.model.model import Model
from w2v_cli.training.reading import Text

log = logging.getLogger(__name__)
HEAVY_THINNING = 0.25  # the share of the tokens kept
COLLAPSED = 0.8  # a mean cosine; well-trained vectors stay near 0.3
_SAMPLED_WORDS, _FEWEST_WORDS, _FEWEST_DIMENSIONS = 10_000, 30, 4  # with fewer, a high cosine may be the truth
# What a small corpus needs: most of its tokens, and about this many pairs for each word.
_SAMPLES, _WANTED_SHARE, _WANTED_PAIRS, _MOST_EPOCHS = (1e-4, 1e-3, 1e-2, 0.0), 0.5, 6000, 500


def announce(text: Text, settings: Settings, kept_share: float) -> None:
    dropped = f"; --min-count {settings.min_count} dropped {_words(text.dropped)}" if text.dropped else ""
    log.info(f"{text.tokens:,} tokens, {_words(len(text.vocabulary))} in the vocabulary{dropped}")
    if kept_share < HEAVY_THINNING:
        log.warning(
            f"--sample {settings.sample:g} keeps only {kept_share:.0%} of the tokens; "
            "for a small corpus or a catalogue of items, pass --sample 0"
        )


def review(model: Model, pairs: int, updated: bool) -> dict[str, float | int]:
    """Returns fields for the report."""
    untrained, cosine = np.flatnonzero(~model.trained), mean_cosine(model)
    if len(untrained):
        cause = "another word after it" if model.settings.context == "forward" else "another word on its line"
        log.warning(
            f"{_words(len(untrained))} of the vocabulary, such as {excerpt(model.vocabulary.words[untrained[0]])}, "
            f"{'were' if len(untrained) > 1 else 'was'} never trained, for want of {cause}; such vectors are random"
        )
    judged = model.trained.sum() >= _FEWEST_WORDS and model.settings.dim >= _FEWEST_DIMENSIONS
    if judged and cosine > COLLAPSED:
        log.warning(
            f"the vectors have collapsed: any two words have a cosine of about {cosine:.2f} as trained, because there "
            f"was too little training to part them; train {'on all the text at once' if updated else 'again'} with "
            + remedy(model, None if updated else pairs)
        )
    return {"never_trained": len(untrained), "mean_cosine": cosine}


def mean_cosine(model: Model) -> float:
    """Of the input vectors of two different trained words."""
    rows = np.flatnonzero(model.trained)
    units = unit_rows(model.input_matrix.rows(rows[:: len(rows) // _SAMPLED_WORDS + 1]))
    total, size = units.sum(axis=0, dtype=np.float64), len(units)
    return float((total @ total - size) / (size * (size - 1))) if size > 1 else 0.0


def remedy(model: Model, pairs: int | None) -> str:
    settings, vocabulary = model.settings, model.vocabulary

    def kept(sample: float) -> float:
        return float(vocabulary.counts @ vocabulary.keep_probabilities(sample))

    choices = (sample for sample in (settings.sample, *_SAMPLES) if kept(sample) >= _WANTED_SHARE * kept(0))
    sample = next(choices)
    for_each_token = pairs / settings.epochs / kept(settings.sample) if pairs else settings.window
    needed = _WANTED_PAIRS * len(vocabulary) / (max(for_each_token, 0.5) * kept(sample))
    epochs = max(min(5 * math.ceil(needed / 5), _MOST_EPOCHS), 2 * settings.epochs)
    flags = [f"--sample {sample:g}"] * (sample != settings.sample) + [f"--epochs {epochs}"]
    flags += [f"--lr {Settings().rate:g}"] * (settings.rate < Settings().rate)
    return " ".join(flags + ["--center"] * (not settings.center and not settings.freeze))


def _words(count: int) -> str:
    return f"{count:,} word{'s' * (count != 1)}"
