"""Held-out cross-entropy under the exact softmax, on pairs formed as training forms them."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from w2v_cli.config.settings import Settings
from w2v_cli.corpus.source import TextCorpus
from w2v_cli.errors import W2VError
from w2v_cli.model.model import Model
from w2v_cli.query.probabilities import Predictor
from w2v_cli.query.ranking import query_slices

SEED = 0
FILTER_REACH = 255  # In training, an exponential window ends with its tile of tokens.


def score_likelihood(model: Model, text: TextCorpus, most_positions: int) -> dict[str, Any]:
    """Score the windows of at most `most_positions` tokens, beside a unigram model."""
    settings = model.settings
    predictor = Predictor(model)
    random = np.random.RandomState(SEED)  # Its stream is the same in every NumPy version.
    ids = _subsampled(model, text, random)
    windows = list(_windows(ids, settings, most_positions, random))
    if not windows:
        raise W2VError(f"{text.name} gives no pair of known words on one line after subsampling; give more text")
    centres = np.array([centre for centre, _, _ in windows])
    contexts = [others for _, others, _ in windows]
    # Each prediction has a target, and a row of `hidden` from which it is made.
    if settings.architecture == "cbow":
        hidden = np.array([np.average(model.inputs[others], 0, weights) for _, others, weights in windows], np.float32)
        rows = np.arange(len(windows))
        targets = centres
    else:
        words, row_of_centre = np.unique(centres, return_inverse=True)
        hidden = model.inputs[words]
        rows = np.repeat(row_of_centre, list(map(len, contexts)))
        targets = np.concatenate(contexts)

    logs = np.empty(len(targets))
    log_z = np.empty(len(hidden))
    for part in query_slices(len(hidden), len(model.vocabulary), 1 << 22):
        table, log_z[part] = predictor.log_probabilities(hidden[part])
        here = np.flatnonzero((rows >= part.start) & (rows < part.stop))
        logs[here] = table[targets[here], rows[here] - part.start]
    entropy = -logs.mean()
    unigram = -np.log(model.vocabulary.stream_frequencies(settings.sample)[targets]).mean()
    figures = {
        "cross_entropy": entropy,
        "perplexity": np.exp(min(entropy, 700)),
        "unigram_cross_entropy": unigram,
        "unigram_perplexity": np.exp(unigram),
        "log_z_mean": log_z[rows].mean(),
        "log_z_std": log_z[rows].std(),
    }
    shared = ("objective", "architecture", "window", "window_mode", "context", "sample")
    return (
        {name: float(value) for name, value in figures.items()}
        | {"pairs": len(targets), "positions": len(windows), "vocabulary": len(model.vocabulary), "seed": SEED}
        | {name: getattr(settings, name) for name in shared}
    )


def _subsampled(model: Model, text: TextCorpus, random: np.random.RandomState) -> np.ndarray:
    """Return the ids of the known words that survive subsampling, with -1 before and after each line."""
    parts = [np.array([-1], np.int32)]
    keep = model.vocabulary.keep_probabilities(model.settings.sample)
    index = {word: i for i, word in enumerate(model.words) if model.predictable[i]} | {"\n": -1}
    blocks = text.blocks(model.tokenizer)
    split = text.splitter(model.tokenizer).split_with_breaks
    with contextlib.closing(blocks):
        for block in blocks:
            tokens = [token for line in block.split("\n") for token in (*model.join_phrases(split(line)), "\n")][:-1]
            ids = np.array([i for i in map(index.get, tokens) if i is not None], np.int32)
            words = np.flatnonzero(ids >= 0)
            parts.append(np.delete(ids, words[random.random_sample(len(words)) >= keep[ids[words]]]))
    return np.concatenate(parts)


def _windows(
    ids: np.ndarray, settings: Settings, most_positions: int, random: np.random.RandomState
) -> Iterator[tuple[int, np.ndarray, np.ndarray | None]]:
    """Yield sampled centre words, each with its context, and any weights of that context."""
    breaks = np.flatnonzero(ids < 0)
    words = np.flatnonzero(ids >= 0)
    chosen = words if len(words) <= most_positions else np.sort(random.choice(words, most_positions, replace=False))
    for at, line in zip(chosen.tolist(), breaks.searchsorted(chosen).tolist(), strict=True):
        reach = random.randint(1, settings.reach + 1) if settings.window_mode == "dynamic" else settings.reach
        if settings.window_mode == "harmonic":
            reach = min(int(1 / (1 - random.random_sample())), reach)
        if settings.filters_contexts:
            reach = FILTER_REACH
        before = ids[max(breaks[line - 1] + 1, at - reach) : at]
        after = ids[at + 1 : min(breaks[line], at + reach + 1)]
        if settings.filters_contexts:
            steps = np.concatenate([np.arange(len(before))[::-1], np.arange(len(after))])
            if len(steps):
                yield ids[at], np.concatenate([before, after]), settings.context_decay**steps
            continue
        if settings.context == "forward":
            others = before if settings.architecture == "cbow" else after
        else:
            others = np.concatenate([before, after])
        most = settings.most_contexts
        if len(others) and settings.partners:
            most = min(int(settings.partners * len(others) ** settings.partner_power + random.random_sample()), most)
        if len(others) and most:
            yield ids[at], others if len(others) <= most else random.choice(others, most), None
