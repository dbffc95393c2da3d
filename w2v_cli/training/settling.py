"""Filling in the settings that can be chosen only once the corpus has been counted."""

import dataclasses
import logging
import math
from typing import Any, NamedTuple

import numpy as np

from w2v_cli.config.settings import LINE_CONTEXTS, Settings, flag
from w2v_cli.errors import W2VError
from w2v_cli.training.decay import SAMPLED_EVENTS, choose_context, window_for
from w2v_cli.training.kernel_choice import choose_kernel
from w2v_cli.training.reading import EncodedCorpus
from w2v_cli.training.repeatable.parts import choose_parts
from w2v_cli.training.repeatable.processes import SingleProcess
from w2v_cli.training.request import Request

log = logging.getLogger(__name__)
LARGE_CORPUS = 15_000_000  # From this many tokens on, word2vec's usual epochs and subsampling serve.
_SAMPLES = (1e-4, 3e-4, 1e-3, 3e-3, 1e-2)
# An epoch of the preset for baskets is a thin sample of the pairs. In five, a model only ties with popularity, and in
# this many it has nine tenths of its best hit rate.
_ENOUGH_THIN_EPOCHS = 100
_FEWEST_PAIRS_OF_AN_ITEM = 500


class _SizeRule(NamedTuple):
    """The epochs and subsampling for a small corpus, as fitted to word similarity. Many more epochs overfit."""

    epochs_at_a_million: int
    power: float  # The epochs follow the number of tokens to this power.
    samples: tuple[float, ...]  # The first of these is chosen that keeps `least_kept` of the tokens.
    least_kept: float


_USUAL_RULE = _SizeRule(epochs_at_a_million=13, power=-0.15, samples=_SAMPLES, least_kept=0.5)
# Row rates and weight decay delay overfitting, so such a run gains from more epochs on fewer of the tokens.
_REGULARISED_RULE = _SizeRule(epochs_at_a_million=20, power=-0.3, samples=(5e-5, *_SAMPLES), least_kept=0.3)


def _for_small_corpus(settings: Settings, corpus: EncodedCorpus, sets_epochs: bool) -> dict[str, Any]:
    """Return the epochs and the sample. If the user has chosen the epochs, they may be too few for a lower sample."""
    rule = _REGULARISED_RULE if sets_epochs and settings.row_rates and settings.weight_decay else _USUAL_RULE
    vocabulary = corpus.vocabulary
    kept = {each: np.average(vocabulary.keep_probabilities(each), weights=vocabulary.counts) for each in rule.samples}
    sample = next((each for each, share in kept.items() if share >= rule.least_kept), 0.0)
    return {"epochs": round(rule.epochs_at_a_million * (corpus.tokens / 1e6) ** rule.power), "sample": sample}


def _with_chosen(settings: Settings, names: tuple[str, ...], suited: dict[str, Any], reason: str) -> Settings:
    flags = " ".join(f"{flag(name)} {suited[name]:g}" for name in names)
    log.info(f"for {reason}, training with {flags}")
    return dataclasses.replace(settings, **{name: suited[name] for name in names})


def _with_enough_partners(settings: Settings, corpus: EncodedCorpus) -> Settings:
    """Make up for few epochs of baskets by taking more pairs in each. Refuse them if the baskets have too few."""
    partners = min(max(settings.partners, float(math.ceil(_ENOUGH_THIN_EPOCHS / settings.epochs))), LINE_CONTEXTS)
    others = max(corpus.counts.sum() / corpus.lines - 1, 1)
    pairs = corpus.counts.sum() * min(partners * others**settings.partner_power, others) * settings.epochs
    if pairs < _FEWEST_PAIRS_OF_AN_ITEM * np.count_nonzero(corpus.counts):
        raise W2VError(
            f"--epochs {settings.epochs} would train too few pairs of these baskets to learn from; drop it, or pass "
            "--partners 0 to train all their pairs that many times anyway"
        )
    log.info(f"with so few epochs, each takes more of a basket's pairs (--partners {partners:g})")
    return dataclasses.replace(settings, partners=partners)


def settle(request: Request, corpus: EncodedCorpus, processes: SingleProcess) -> Request:
    """Return the request with every setting decided."""
    settings = request.settings
    if settings.tokenize == "auto":
        settings = dataclasses.replace(settings, tokenize=corpus.tokenizer.mode)
    if settings.normalize_text == "auto":
        settings = dataclasses.replace(settings, normalize_text=corpus.tokenizer.form)
    if request.unset == ("window",):
        settings = _with_chosen(settings, request.unset, {"window": window_for(settings.context_decay)}, "this decay")
    elif "context_decay" in request.unset:
        suited = choose_context(corpus.spool.head(SAMPLED_EVENTS))
        settings = _with_chosen(settings, request.unset, suited, "these histories")
    elif request.unset and corpus.tokens < LARGE_CORPUS:
        suited = _for_small_corpus(settings, corpus, "epochs" in request.unset)
        settings = _with_chosen(settings, request.unset, suited, "a corpus of this size")
    if settings.partners and request.thins_pairs and settings.epochs < _ENOUGH_THIN_EPOCHS:
        settings = _with_enough_partners(settings, corpus)
    words = len(corpus.vocabulary)
    parts = choose_parts(settings, words)
    processes.check_parts(parts, words // 2 if settings.traits.softmax else words)
    kept = corpus.counts * corpus.vocabulary.keep_probabilities(settings.sample)
    kernel = "float" if corpus.earlier_events else choose_kernel(settings, kept)  # int8 would predict those too.
    settings = dataclasses.replace(settings, kernel=kernel, parts=parts)
    return dataclasses.replace(request, settings=settings)
