"""Choosing the vocabulary from the counts."""

import logging
from collections.abc import Sequence

import numpy as np

from w2v_cli.config.settings import RunSettings, Settings
from w2v_cli.corpus.counts import NEWLINE_ID, TokenCounts
from w2v_cli.corpus.source import EARLIER
from w2v_cli.corpus.spool import DROPPED, LINE_END, Spool
from w2v_cli.errors import W2VError
from w2v_cli.kernels.state import CONTEXT_ONLY
from w2v_cli.model.vocabulary import PackedWords, Vocabulary

log = logging.getLogger(__name__)
MAX_RARE = 1_000_000  # A model keeps the counts of this many tokens outside its vocabulary, for later updates.


def choose_words(
    counted: TokenCounts,
    settings: Settings,
    run: RunSettings,
    allowed: Sequence[str] | None = None,
    known: np.ndarray | None = None,
) -> np.ndarray:
    """Return the tally's ids of the vocabulary, in its order. The ids in `known` stay, whatever the cut-offs."""
    tally = counted.tally
    known = np.zeros(0, np.int32) if known is None else known
    eligible = tally.counts >= settings.min_count
    eligible[NEWLINE_ID] = False
    if allowed is not None:
        found = tally.find(PackedWords.of(allowed))
        listed = np.zeros(tally.size, bool)
        listed[found[found >= 0]] = True
        if not listed.any():
            raise W2VError(
                f"no word of {run.vocab} occurs in {counted.name}; "
                "list one name on each line, or give the layout, as in FILE@delimiter=space or FILE@columns=word"
            )
        eligible &= listed
        if eligible.any() and (left_out := len(set(allowed)) - eligible.sum()):
            log.warning(
                f"{left_out:,} of the words in {run.vocab} occur under --min-count {settings.min_count} times "
                "and are left out"
            )
    eligible[known] = False
    room = None if settings.max_vocab is None else max(0, settings.max_vocab - len(known))
    chosen = tally.commonest(np.flatnonzero(eligible), room)
    if len(known):
        if settings.max_vocab and settings.max_vocab < len(known):
            log.warning(
                f"--max-vocab {settings.max_vocab} has no effect on the model's {len(known):,} words, which stay"
            )
        if shut_out := eligible.sum() - len(chosen):
            log.warning(f"--max-vocab {settings.max_vocab} keeps out {shut_out:,} new words; raise it to admit them")
        return tally.commonest(np.sort(np.concatenate([known, chosen])))
    if not len(chosen):
        highest = (tally.counts[1:] if allowed is None else tally.counts[listed]).max(initial=0)
        raise W2VError(
            f"no word in {counted.name} reaches --min-count {settings.min_count} (the highest count is {highest}); "
            "lower --min-count or give more text"
        )
    return chosen


def rare_words(counted: TokenCounts, chosen: np.ndarray) -> Vocabulary:
    """Return the commonest of the tokens that were not chosen."""
    left_out = counted.tally.counts > 0
    left_out[NEWLINE_ID] = left_out[chosen] = False
    return counted.tally.vocabulary(counted.tally.commonest(np.flatnonzero(left_out), MAX_RARE))


def adopt_vocabulary(counted: TokenCounts, spool: Spool, vocabulary: Vocabulary) -> None:
    """Renumber the spool to the vocabulary's ids, dropping every other token."""
    found = counted.tally.find(vocabulary.packed)
    mapping = np.full(counted.tally.size, DROPPED, np.int32)
    mapping[found[found >= 0]] = np.flatnonzero(found >= 0)
    if counted.earlier_events:
        found = counted.tally.find(PackedWords.of(EARLIER + word for word in vocabulary.words))
        mapping[found[found >= 0]] = np.flatnonzero(found >= 0) + CONTEXT_ONLY
    mapping[NEWLINE_ID] = LINE_END
    counted.renumber(spool, mapping)
