"""Finding collocations among the adjacent pairs of the spool, and joining them by the rule of `Model.join_phrases`."""

import contextlib
import dataclasses
import itertools
import logging
import math
from collections.abc import Iterable, Iterator

import numpy as np

from w2v_cli.config.options import quantity
from w2v_cli.config.settings import THRESHOLDS, RunSettings, Settings
from w2v_cli.corpus.counting import count_corpus
from w2v_cli.corpus.counts import NEWLINE_ID, TokenCounts
from w2v_cli.corpus.source import Corpus, TextCorpus
from w2v_cli.corpus.spool import DROPPED, Spool
from w2v_cli.corpus.tally import Strings, Tally
from w2v_cli.errors import W2VError, plural
from w2v_cli.kernels.hash_table import PADDING
from w2v_cli.model.tokens import LONGEST_PHRASE, PHRASE_BREAK, phrase_starts
from w2v_cli.model.vocabulary import PackedWords
from w2v_cli.progress import Stopwatch, Watcher

log = logging.getLogger(__name__)
LEAST_ODDS = 300.0  # The default threshold of the default scoring.
_COMMON = 1e-4  # A score is halved if a word has this frequency outside the pair, so function words cannot pass.


def count_with_phrases(
    source: Corpus,
    settings: Settings,
    run: RunSettings,
    spool: Spool,
    watch: Watcher,
    known: Iterable[str] | None = None,
    allowed: Iterable[str] | None = None,
    scoring: str | None = None,
    threshold: float = LEAST_ODDS,
) -> TokenCounts:
    """Do as `count_corpus` does, with phrases joined. They are those among the `known` words, or else are found.

    A phrase that the vocabulary would leave out, by its counts or as not `allowed`, stays as separate words.
    """
    with contextlib.closing(Spool(run.temp_dir)) as words:
        counted = count_corpus(source, settings, run, words, watch)
        if not isinstance(source, TextCorpus) or source.itemised:
            raise W2VError(f"{source.name} gives lists of items, and phrases are found in text; name a column of text")
        tally = counted.tally
        counted.renumber(words, np.arange(tally.size, dtype=np.int32))
        counted.folding, counted.growth = None, 0
        phrases = {word for word in known or () if "_" in word}
        if known is None:
            phrases = _collocations(tally, words, settings, run, scoring, threshold)
        if known is None and not scoring:
            with contextlib.closing(Spool(run.temp_dir)) as paired:  # A second round finds phrases of 3 and 4 words.
                _join(tally, words, phrases, paired, watch)
                phrases |= _collocations(tally, paired, settings, run, scoring, threshold)
            # A model joins just the words of its vocabulary that hold a _, so the phrases must become those.
            phrases |= {word for word in _frequent(tally, settings).values() if "_" in word}
            listed = None if allowed is None else set(allowed)
            while True:
                _join(tally, words, phrases, None, watch)
                if not (rare := phrases.difference(_kept(tally, settings, listed))):
                    break
                phrases -= rare
        _join(tally, words, phrases, spool, watch)
    is_break = np.arange(tally.size) == tally.find(PackedWords.of([PHRASE_BREAK]))
    counted.renumber(spool, np.where(is_break, DROPPED, np.arange(tally.size, dtype=np.int32)))
    tally.counts[is_break] = 0
    counted.tokens = int(tally.counts[NEWLINE_ID + 1 :].sum())
    log.info(f"joining {plural(len(phrases), 'phrase')}")
    return counted


def with_phrases(
    text: TextCorpus, settings: Settings, run: RunSettings, scoring: str | None, threshold: float | None, watch: Watcher
) -> Iterator[np.ndarray]:
    """Yield the corpus as bytes, line for line, with its phrases joined."""
    if scoring not in (None, *THRESHOLDS):
        raise W2VError(f"--scoring must be {' or '.join(THRESHOLDS)}, not {scoring!r}")
    threshold = THRESHOLDS.get(scoring or "", LEAST_ODDS) if threshold is None else threshold
    if not math.isfinite(threshold) or (scoring == "npmi" and abs(threshold) > 1):
        raise W2VError(f"--threshold must be a finite number, from -1 to 1 for npmi, not {threshold}")
    settings = dataclasses.replace(settings, phrases=not scoring)
    with contextlib.closing(Spool(run.temp_dir)) as spool:
        counted = count_with_phrases(text, settings, run, spool, watch, scoring=scoring, threshold=threshold)
        if not counted.exact:
            raise W2VError(f"phrases must keep every token of {counted.name} to write it out; raise --count-memory")
        for ids in spool.blocks(overlap=1):
            gaps = np.where((ids[:-1] == NEWLINE_ID) | (ids[1:] == NEWLINE_ID), np.uint8(0), np.uint8(ord(" ")))
            yield counted.tally.join(ids[:-1], gaps)
    yield np.frombuffer(b"\n", np.uint8)  # The spool's last id, which no block wrote.


def _pairs(ids: np.ndarray, usable: np.ndarray) -> tuple[np.ndarray, Strings]:
    """Return the positions where two usable words meet, and each such pair of ids as a string of 8 bytes."""
    flags = usable[ids]
    at = np.flatnonzero(flags[:-1] & flags[1:]).astype(np.uint32)
    return at, Strings.at(np.pad(ids.view(np.uint8), (0, PADDING)), 4 * at, 4 * at + 8)


def _collocations(
    tally: Tally, spool: Spool, settings: Settings, run: RunSettings, scoring: str | None, least: float
) -> set[str]:
    """Return, joined, the pairs that occur --min-count times and score above `least`."""
    words = _frequent(tally, settings)
    pairs = Tally()
    lost = 0
    usable = np.zeros(tally.size, bool)
    # The default scoring joins no bare numbers or marks.
    usable[[i for i, word in words.items() if scoring or any(map(str.isalpha, word))]] = True
    for ids in spool.blocks(overlap=1):
        pairs.add(pairs.look_up(_pairs(ids, usable)[1]))
        while pairs.memory > quantity("size", run.count_memory) and pairs.size > 1:
            lost += pairs.forget_rarest()[1]
    if lost:
        log.warning(f"pairs outgrew --count-memory {run.count_memory}, so a pair's count may be up to {lost:,} too low")

    common = np.flatnonzero(pairs.counts >= settings.min_count)
    members = pairs.table.data[: 8 * pairs.size].view(np.int32).reshape(-1, 2)[common]
    together = pairs.counts[common].astype(np.float64)
    counts = tally.counts[members.T].astype(np.float64)
    tokens = tally.counts[NEWLINE_ID + 1 :].sum()
    if scoring == "mikolov":
        scores = (together - settings.min_count) * tokens / counts.prod(axis=0)
    elif scoring == "npmi":
        scores = np.log(together * tokens / counts.prod(axis=0)) / np.log(tokens / together)
    else:
        apart = counts - together
        odds = (together - settings.min_count + 1) * tokens / (apart + 1).prod(axis=0)
        scores = odds / (1 + np.maximum(apart.max(axis=0) - together, 0) / tokens / _COMMON)
    chosen = [(words[first], words[second]) for first, second in members[scores > least].tolist()]
    count = dict(zip(words.values(), tally.counts[list(words)].tolist(), strict=True))
    # A capital on a word that usually has none, and not on the next, only starts a sentence.
    return {f"{a}_{b}" for a, b in chosen if scoring or not b.islower() or count.get(a.lower(), 0) <= count[a]}


def _frequent(tally: Tally, settings: Settings) -> dict[int, str]:
    """Return the words that reach --min-count, by id."""
    ids = np.flatnonzero(tally.counts[1:] >= settings.min_count) + 1  # The end of a line is no word.
    return dict(zip(ids.tolist(), tally.vocabulary(ids).words, strict=True))


def _kept(tally: Tally, settings: Settings, listed: set[str] | None) -> list[str]:
    """Return the words that the vocabulary would keep."""
    frequent = _frequent(tally, settings)
    ids = [i for i, word in frequent.items() if word != PHRASE_BREAK and (listed is None or word in listed)]
    return [frequent[i] for i in tally.commonest(np.array(ids, int), settings.max_vocab).tolist()]


def _join(tally: Tally, words: Spool, phrases: set[str], joined: Spool | None, watch: Watcher) -> None:
    """Join each longest run of `words` that is a phrase. Count the result afresh in `tally`, and add it to `joined`."""
    clock = Stopwatch("joining", watch)
    packed = PackedWords.of(sorted(phrases))
    phrase_ids = tally.add_counts(packed, np.zeros(len(packed), np.int64))
    runs = Tally()  # The phrases come first, and then the starts of phrases.
    for each in (packed, PackedWords.of(phrase_starts(phrases))):
        runs.add_counts(each, np.zeros(len(each), np.int64))
    may_start = runs.find(tally.vocabulary(np.arange(tally.size)).packed) >= 0
    lengths = np.diff(tally.table.offsets[: tally.size + 1]) + 1
    tally.counts[:] = 0
    reach = LONGEST_PHRASE - 1
    read = 0
    ids = np.zeros(0, np.int32)
    for block in itertools.chain(words.blocks(), [np.full(reach, NEWLINE_ID, np.int32)]):
        ids = np.concatenate([ids, block])
        # With a _ after every word, each run of words is a span of this text.
        text = np.pad(tally.join(ids, np.full(len(ids), ord("_"), np.uint8)), (0, PADDING))
        edges = np.concatenate([[0], np.cumsum(lengths[ids])])
        sizes, longest = np.ones(len(ids), np.int8), ids.copy()
        at = np.flatnonzero(may_start[ids[:-reach]])
        for size in range(2, LONGEST_PHRASE + 1):
            found = runs.look_up(Strings.at(text, edges[at], edges[at + size] - 1)).ids
            at, found = at[found >= 0], found[found >= 0]
            whole = found < len(phrases)
            sizes[at[whole]], longest[at[whole]] = size, phrase_ids[found[whole]]
        absorbed: list[int] = []
        end = 0
        for start, size in zip(np.flatnonzero(sizes > 1).tolist(), sizes[sizes > 1].tolist(), strict=True):
            if start >= end:
                end = start + size
                absorbed += range(start + 1, end)
        end = max(end, len(ids) - reach)  # A phrase that starts later may go on in the next block.
        done, ids = np.delete(longest[:end], absorbed), ids[end:]
        tally.count_known(done)
        if joined is not None:
            joined.append(done)
        read += end
        clock.report(read / len(words), read)
