"""Joining collocations: count adjacent pairs in the spool, then write the corpus with the best ones joined."""

import contextlib
import logging
import math
from collections.abc import Iterator

import numpy as np

from w2v_cli.config.options import quantity
from w2v_cli.config.settings import THRESHOLDS, RunSettings, Settings
from w2v_cli.corpus.counting import count_corpus
from w2v_cli.corpus.counts import NEWLINE_ID, TokenCounts
from w2v_cli.corpus.source import TextCorpus
from w2v_cli.corpus.spool import Spool
from w2v_cli.corpus.tally import Strings, Tally
from w2v_cli.errors import W2VError
from w2v_cli.kernels.hash_table import PADDING
from w2v_cli.progress import Watcher

log = logging.getLogger(__name__)


def with_phrases(
    text: TextCorpus, settings: Settings, run: RunSettings, scoring: str, threshold: float | None, watch: Watcher
) -> Iterator[np.ndarray]:
    """Yield the corpus as bytes, with its phrases joined."""
    if scoring not in THRESHOLDS:
        raise W2VError(f"--scoring must be {' or '.join(THRESHOLDS)}, not {scoring!r}")
    threshold = THRESHOLDS[scoring] if threshold is None else threshold
    if not math.isfinite(threshold) or (scoring == "npmi" and abs(threshold) > 1):
        raise W2VError(f"--threshold must be a finite number, from -1 to 1 for npmi, not {threshold}")
    with contextlib.closing(Spool(run.temp_dir)) as spool:
        counted = count_corpus(text, settings, run, spool, watch)
        if text.itemised:
            raise W2VError(f"--column gives lists in {text.name}, and phrases are found in text; name a column of text")
        found = find_phrases(counted, spool, settings, run, scoring, threshold)
        log.info(f"{found.size:,} phrases score above {threshold:g}")
        yield from joined_text(counted, spool, found)


def _pairs(ids: np.ndarray, usable: np.ndarray) -> tuple[np.ndarray, Strings]:
    """Return the positions where two usable words meet, and each such pair of ids as a string of 8 bytes."""
    flags = usable[ids]
    at = np.flatnonzero(flags[:-1] & flags[1:]).astype(np.uint32)
    return at, Strings.at(np.pad(ids.view(np.uint8), (0, PADDING)), 4 * at, 4 * at + 8)


def find_phrases(
    counted: TokenCounts, spool: Spool, settings: Settings, run: RunSettings, scoring: str, threshold: float
) -> Tally:
    """Return the pairs of ids that occur --min-count times and score above `threshold`."""
    if not counted.exact:
        raise W2VError(f"phrases must keep every token of {counted.name} to write it out; raise --count-memory")
    if counted.folding:
        counted.renumber(spool, np.arange(counted.tally.size, dtype=np.int32))
    counts = counted.tally.counts
    pairs = Tally()
    lost = 0
    usable = counts >= settings.min_count
    usable[NEWLINE_ID] = False
    for ids in spool.blocks(overlap=1):
        pairs.add(pairs.look_up(_pairs(ids, usable)[1]))
        while pairs.memory > quantity("size", run.count_memory) and pairs.size > 1:
            lost += pairs.forget_rarest()[1]
    if lost:
        log.warning(f"pairs outgrew --count-memory {run.count_memory}, so a pair's count may be up to {lost:,} too low")

    common = np.flatnonzero(pairs.counts >= settings.min_count)
    together = pairs.counts[common].astype(np.float64)
    first, second = counts[pairs.table.data[: 8 * pairs.size].view(np.int32).reshape(-1, 2)[common].T]
    lift = counted.tokens / first / second
    if scoring == "mikolov":
        scores = (together - settings.min_count) * lift
    else:
        scores = np.log(together * lift) / np.log(counted.tokens / together)
    chosen = pairs.vocabulary(common[scores > threshold])
    phrases = Tally()
    phrases.add_counts(chosen.packed, chosen.counts)
    return phrases


def joined_text(counted: TokenCounts, spool: Spool, phrases: Tally) -> Iterator[np.ndarray]:
    """Yield the corpus as bytes, line for line. Joining goes from the left, and a word joins at most one phrase."""
    usable = np.zeros(counted.tally.size, bool)
    usable[phrases.table.data[: 8 * phrases.size].view(np.int32)] = True
    taken = False  # This says whether the block's first word ends a phrase.
    for ids in spool.blocks(overlap=1):
        at, pairs = _pairs(ids, usable)
        at = at[(phrases.look_up(pairs).ids >= 0) & (at >= taken)].astype(np.int64)
        # In a run of overlapping pairs, every other one is joined.
        run_starts = np.maximum.accumulate(np.where(np.diff(at, prepend=-2) > 1, at, 0))
        at = at[(at - run_starts) % 2 == 0]
        gaps = np.where((ids[:-1] == NEWLINE_ID) | (ids[1:] == NEWLINE_ID), np.uint8(0), np.uint8(ord(" ")))
        gaps[at] = ord("_")
        taken = bool(len(at) and at[-1] == len(gaps) - 1)
        yield counted.tally.join(ids[:-1], gaps)
    yield np.frombuffer(b"\n", np.uint8)  # The spool's last id, which no block wrote.
