"""The noise distribution q, from which negative samples are drawn. It is held as log q, so no power overflows."""

import logging
from collections.abc import Mapping

import numpy as np

from w2v_cli.config.settings import Settings
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.model.vocabulary import Vocabulary

log = logging.getLogger(__name__)

# Relative to the commonest word, this is far below anything that is ever drawn. It keeps float32 biases precise.
_LOG_FLOOR = -100


def log_noise(
    vocabulary: Vocabulary, settings: Settings, weights: Mapping[str, float] | None = None, path: str | None = None
) -> np.ndarray:
    """Return log q for each word, which is -inf for a word that is never drawn.

    If `weights` are given, they replace the distribution that `settings` name. Messages call their file `path`.
    """
    if weights is not None:
        logs = _log_weights(vocabulary, settings, weights, path)
    elif settings.noise == "log-uniform":
        logs = np.log(np.log1p(1 / np.arange(1, len(vocabulary) + 1)))
    elif settings.noise == "unigram":
        logs = np.log(vocabulary.counts) * settings.noise_power
    else:
        logs = np.zeros(len(vocabulary))
    logs = np.where(np.isfinite(logs), np.maximum(logs - logs.max(), _LOG_FLOOR), logs)
    return logs - np.log(np.exp(logs).sum())


def _log_weights(
    vocabulary: Vocabulary, settings: Settings, weights: Mapping[str, float], path: str | None
) -> np.ndarray:
    """Return the log of each word's weight, and refuse weights that the objective cannot train with."""
    values = np.array([weights.get(word, 0.0) for word in vocabulary.words])
    missing = np.flatnonzero(values == 0)
    if len(missing) == len(values):
        raise W2VError(f"{path} gives no word of the vocabulary a weight; write `word weight` lines")
    if len(missing) and settings.traits.subtracts_log_q:
        others = f" or {len(missing) - 1:,} other words" if len(missing) > 1 else ""
        raise W2VError(
            f"{path} gives no weight to {excerpt(vocabulary.words[missing[0]])}{others}, and "
            f"{settings.objective} needs log Q of every word; give each a positive weight, or leave it out with --vocab"
        )
    unlisted = [word for word in vocabulary.words if word not in weights]
    if unlisted:
        log.warning(
            f"{path} does not list {len(unlisted):,} of the words, such as {excerpt(unlisted[0])}, so they are never "
            "drawn as noise; if that is not intended, give each a weight"
        )
    with np.errstate(divide="ignore"):
        return np.log(values)
