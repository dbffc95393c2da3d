"""The one pass over a corpus, which counts its tokens and writes their ids to the spool, a temporary file.

`count_corpus` reads a whole source. Where several processes read one corpus, each calls `count_share`, and then
`merge_shares` gives them all the counts that one process would have found.
"""

import logging
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from zlib_ng import zlib_ng

from w2v_cli.config.settings import RunSettings, Settings
from w2v_cli.corpus.counts import NEWLINE_ID, TokenCounts, new_tally
from w2v_cli.corpus.diagnose import SEGMENTING
from w2v_cli.corpus.graphs.source import GraphCorpus
from w2v_cli.corpus.scanning import count_text, fold_tokens, reading_threads, tally_budget
from w2v_cli.corpus.source import Corpus, TextCorpus
from w2v_cli.corpus.spool import Spool
from w2v_cli.corpus.styles import mode_for_counts
from w2v_cli.corpus.tally import Tally
from w2v_cli.errors import NothingToLearn, W2VError, plural
from w2v_cli.model.tokens import MAX_TOKEN_BYTES, Tokenizer
from w2v_cli.model.vocabulary import PackedWords, Vocabulary
from w2v_cli.progress import Progress, Watcher
from w2v_cli.tabular.options import refuse_separator

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ShareCounts:
    """The counts of one share of a corpus, in a compact form that can be sent to another process."""

    words: Vocabulary
    tokens: int
    skipped: int
    exact: bool
    tokenizer: Tokenizer

    @classmethod
    def of(cls, counts: TokenCounts) -> "ShareCounts":
        words = counts.tally.vocabulary(np.arange(counts.tally.size))
        return cls(words, counts.tokens, counts.skipped, counts.exact, counts.tokenizer)


def count_corpus(
    source: Corpus, settings: Settings, run: RunSettings, spool: Spool | None, watch: Watcher
) -> TokenCounts:
    """Read a whole source into `spool`, and return its counts. Warn of what looks wrong, and refuse an empty source."""
    return _finish(_count(source, settings, run, spool, watch), settings, run)


def count_share(
    source: Corpus, k: int, n: int, settings: Settings, run: RunSettings, spool: Spool, watch: Watcher
) -> TokenCounts:
    """Read share `k` of `n` into `spool`, and return counts that are only for `ShareCounts` and `merge_shares`."""
    share = source.share(k, n)
    if share is None:
        return TokenCounts(source.name, Tokenizer.of(settings))
    if k:  # Only the start of the corpus shows what kind of file it is.
        run = replace(run, plain_text=True)
    return _count(share, settings, run, spool, watch)


def merge_shares(
    own: TokenCounts, k: int, shares: Iterable[ShareCounts], settings: Settings, run: RunSettings
) -> TokenCounts:
    """Return the counts of the whole corpus, as `count_corpus` would, for the process that counted share `k`.

    `shares` gives every share in order, since the order of first occurrence breaks ties between words. It is always
    consumed to its end, one share at a time.
    """
    whole = replace(own, tally=new_tally(), tokens=0, skipped=0, exact=True)
    tokenizers = set()
    for number, share in enumerate(shares):
        ids = whole.tally.add_counts(share.words.packed, share.words.counts)
        if number == k:
            whole.merged_ids = ids
        if share.tokens:
            tokenizers.add(share.tokenizer)
        whole.tokens += share.tokens
        whole.skipped += share.skipped
        whole.exact = whole.exact and share.exact
    if len(tokenizers) > 1:
        raise W2VError(f"only some parts of {own.name} are unsegmented Chinese; pass --tokenize jieba, or another mode")
    whole.tokenizer = next(iter(tokenizers), own.tokenizer)
    may_forget = not run.graph  # The nodes of a graph are all kept, however much memory they take.
    if not whole.exact or (may_forget and whole.tally.memory > tally_budget(settings, run)):
        raise W2VError(
            f"counting {own.name} outgrew --count-memory {run.count_memory}, and what is forgotten would depend on "
            "the number of processes; raise --count-memory"
        )
    return _finish(whole, settings, run)


def _count(source: Corpus, settings: Settings, run: RunSettings, spool: Spool | None, watch: Watcher) -> TokenCounts:
    if isinstance(source, TextCorpus):
        return count_text(source, settings, run, spool, watch)
    assert isinstance(source, GraphCorpus)
    refuse_separator(run)
    walks = source.walks(settings)
    if spool is not None:  # A directed walk may end after one node.
        spool.require_room(walks.count * (2 if settings.directed else settings.walk_length or 0))
    return count_numbered_walks(source.name, walks.graph.names, walks.blocks(), walks.count, spool, watch)


def _finish(counts: TokenCounts, settings: Settings, run: RunSettings) -> TokenCounts:
    """Give the warnings about a corpus that has been read, refuse it if it is empty, and turn its tokens into words."""
    if counts.skipped:
        log.warning(f"skipped {plural(counts.skipped, 'token')} longer than {MAX_TOKEN_BYTES:,} bytes")
    if not counts.exact:
        log.warning(
            f"counting outgrew --count-memory {run.count_memory}, so the rarest tokens were forgotten along "
            f"the way and a count may be up to {counts.lost:,} too low; raise --count-memory for exact counts"
        )
    if counts.tokens and counts.tokenizer.mode == "auto":
        counts.tokenizer = replace(counts.tokenizer, mode=mode_for_counts(counts.name, counts.tally))
    counts.threads = reading_threads(run)
    fold_tokens(counts)
    if counts.tokens == 0:
        fix = SEGMENTING if counts.skipped else "give text with words separated by spaces"
        raise NothingToLearn(f"{counts.name} is empty: it holds no tokens; {fix}")
    return counts


def count_numbered_walks(
    name: str, nodes: Sequence[str], blocks: Iterable[np.ndarray], walks: int, spool: Spool | None, watch: Watcher
) -> TokenCounts:
    """Count walks that are given as blocks of indices into `nodes`, with NEWLINE_ID after each walk.

    The first of `nodes` is a newline. `walks` is how many walks will come.
    """
    started = time.monotonic()
    counts = TokenCounts(name, Tokenizer("whitespace", form="off"), Tally())
    names = PackedWords.of(nodes)
    counts.tally.add_counts(names, np.zeros(len(names), np.int64))
    checksum = zlib_ng.crc32(names.data.data, zlib_ng.crc32(names.offsets.data))
    length = 0
    for ids in blocks:
        np.add.at(counts.tally.counts, ids, 1)
        if spool is not None:
            spool.append(ids)
        checksum = zlib_ng.crc32(ids.data, checksum)
        length += len(ids)
        walks_done = int(counts.tally.counts[NEWLINE_ID])
        counts.tokens = length - walks_done
        watch(Progress("walking", walks_done / walks, counts.tokens, time.monotonic() - started))
    watch(Progress("walking", 1.0, counts.tokens, time.monotonic() - started, finished=True))
    counts.fingerprint = f"{length}:{checksum:08x}"
    counts.walking_seconds = time.monotonic() - started
    return counts
