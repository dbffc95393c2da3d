"""The one pass over a corpus, which counts its tokens and writes their ids to the spool, a temporary file.

`count_corpus` reads a whole source. Where several processes read one corpus, each calls `count_share`, and then
`merge_shares` gives them all the counts that one process would have found.
"""

import contextlib
import functools
import itertools
import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np
from zlib_ng import zlib_ng

from w2v_cli.config.extras import require_extra
from w2v_cli.config.options import quantity
from w2v_cli.config.settings import RunSettings, Settings
from w2v_cli.corpus.diagnose import SAMPLE_BYTES, SEGMENTING, require_plain_text
from w2v_cli.corpus.graphs.source import GraphCorpus
from w2v_cli.corpus.source import BLOCK, Corpus, TextCorpus
from w2v_cli.corpus.spool import DROPPED, Spool, take_lists
from w2v_cli.corpus.styles import mode_for_counts, mode_for_start
from w2v_cli.corpus.tally import Strings, Tally
from w2v_cli.errors import NothingToLearn, W2VError, plural
from w2v_cli.files.machine import usable_cpus
from w2v_cli.kernels.hash_table import PADDING
from w2v_cli.kernels.scan import BEGINS, ENDS, find_tokens
from w2v_cli.model.features import RaggedLists
from w2v_cli.model.tokens import LETTER, MARK, MAX_TOKEN_BYTES, NEWLINE, SEPARATOR, SOLO, Tokenizer, character_classes
from w2v_cli.model.vocabulary import PackedWords, Vocabulary
from w2v_cli.progress import Progress, Watcher
from w2v_cli.tabular.options import refuse_separator

log = logging.getLogger(__name__)
NEWLINE_ID = 0  # The end of a line is counted as a token, and is the first entry of every tally of tokens.
_MAX_THREADS = 32


def new_tally() -> Tally:
    """Return a tally that holds only the end of a line."""
    tally = Tally()
    tally.add_counts(PackedWords.of("\n"), np.zeros(1, np.int64))
    return tally


@dataclass(frozen=True)
class ShareCounts:
    """The counts of one share of a corpus, in a compact form that can be sent to another process."""

    words: Vocabulary
    tokens: int
    skipped: int
    exact: bool
    tokenizer: Tokenizer


@dataclass
class TokenCounts:
    """What reading a corpus found."""

    name: str  # Messages call the corpus this.
    tokenizer: Tokenizer  # Its mode stays "auto" for raw text until the whole corpus has been counted.
    tally: Tally = field(default_factory=new_tally)
    merged_ids: np.ndarray | None = None  # The id of each of a share's tokens, among those of the whole corpus.
    folding: RaggedLists | None = None  # The ids in the tally of the words that each token of the corpus became.
    growth: int = 0  # Splitting tokens into words added at most this many.
    tokens: int = 0
    skipped: int = 0  # This many tokens were too long.
    skipped_rows: int = 0  # This many rows of a table had an empty cell.
    fingerprint: str = ""  # A checkpoint records this length and checksum, to recognise its corpus.
    exact: bool = True  # It is false once the tally has forgotten tokens to save memory.
    lost: int = 0  # Forgetting has taken at most this much from any one count.
    walking_seconds: float = 0.0

    def renumber(self, spool: Spool, mapping: np.ndarray) -> None:
        """Rewrite the spool with new ids. `mapping` holds the new id of each entry of the tally, or DROPPED."""
        if self.folding:
            new_ids = RaggedLists(self.folding.starts, mapping[self.folding.members])
        else:
            new_ids = RaggedLists(np.arange(len(mapping) + 1), mapping)
        if self.merged_ids is not None:
            new_ids = take_lists(new_ids, self.merged_ids)
        spool.renumber(new_ids.only(new_ids.members != DROPPED), self.growth)

    def as_share(self) -> ShareCounts:
        """Return what `merge_shares` needs of these counts."""
        words = self.tally.vocabulary(np.arange(self.tally.size))
        return ShareCounts(words, self.tokens, self.skipped, self.exact, self.tokenizer)


def count_corpus(
    source: Corpus, settings: Settings, run: RunSettings, spool: Spool | None, watch: Watcher
) -> TokenCounts:
    """Read a whole source into `spool`, and return its counts. Warn of what looks wrong, and refuse an empty source."""
    return _finish(_count(source, settings, run, spool, watch), settings, run)


def count_share(
    source: Corpus, k: int, n: int, settings: Settings, run: RunSettings, spool: Spool, watch: Watcher
) -> TokenCounts:
    """Read share `k` of `n` into `spool`, and return counts that are only for `as_share` and `merge_shares`."""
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


def tally_budget(settings: Settings, run: RunSettings) -> float:
    """Return the bytes that a tally may take. Folding case builds a second tally, so then each gets half."""
    budget = quantity("size", run.count_memory)
    return budget / 2 if settings.lowercase else budget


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
    if counts.tokenizer.mode == "prose" or counts.tokenizer.lowercase or not _is_normalized(counts):
        _fold(counts)
    if counts.tokens == 0:
        fix = SEGMENTING if counts.skipped else "give text with words separated by spaces"
        raise NothingToLearn(f"{counts.name} is empty: it holds no tokens; {fix}")
    return counts


def _distinct_tokens(tally: Tally) -> Iterator[str]:
    """Yield the tokens of a tally as blocks of text, with one on each line."""
    for ids in tally.id_ranges(start=NEWLINE_ID + 1):
        yield tally.join(ids, np.full(len(ids), ord("\n"), np.uint8)).tobytes().decode()


def _is_normalized(counts: TokenCounts) -> bool:
    normalize = counts.tokenizer.normalize
    return counts.tokenizer.form != "nfc" or all(normalize(text) == text for text in _distinct_tokens(counts.tally))


def _fold(counts: TokenCounts) -> None:
    """Normalise the tokens, take any punctuation of prose off them, and fold their case, once for each distinct one."""
    tokenizer = counts.tokenizer
    is_prose = tokenizer.mode == "prose"
    classes = tokenizer.classes if is_prose else character_classes("items")
    tally = counts.tally
    folded = new_tally()
    sizes = [np.ones(1, np.int64)]
    members = [np.full(1, NEWLINE_ID, np.int32)]
    for text in _distinct_tokens(tally):
        text = tokenizer.lower(tokenizer.prepare(text) if is_prose else tokenizer.normalize(text))
        words = folded.add(_scan(folded, classes, bytearray(text.encode())), increment=0)
        sizes.append(np.diff(np.flatnonzero(words == NEWLINE_ID), prepend=-1) - 1)
        members.append(words[words != NEWLINE_ID])
    counts.folding = RaggedLists.from_sizes(np.concatenate(sizes), np.concatenate(members))
    np.add.at(folded.counts, counts.folding.members, tally.counts[counts.folding.owners])
    counts.growth = int(tally.counts @ np.maximum(counts.folding.sizes - 1, 0))
    counts.tally = folded
    counts.tokens = int(folded.counts[NEWLINE_ID + 1 :].sum()) if is_prose else counts.tokens


# Counting random walks, whose tokens are numbers already.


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


# Counting text.


def count_text(
    source: TextCorpus, settings: Settings, run: RunSettings, spool: Spool | None, watch: Watcher
) -> TokenCounts:
    """Count a text, and append the ids of its tokens to `spool`.

    Threads find and look up the tokens of one batch of blocks while the next batch is read. New tokens are then added
    in corpus order, so the ids, and with them the order of tied words, do not depend on the number of threads.
    """
    started = time.monotonic()
    tokenizer = Tokenizer.of(settings)
    budget = tally_budget(settings, run)
    threads = min(run.threads or usable_cpus(), _MAX_THREADS)
    text = source.blocks(_for_scanning(tokenizer))
    with contextlib.closing(text), ThreadPoolExecutor(threads) as pool:
        opening = _opening_blocks(text)
        start = "".join(opening)[:SAMPLE_BYTES]
        if not run.plain_text:
            require_plain_text(start, source, tokenizer, run)
        counts = TokenCounts(source.name, _settled_by_start(tokenizer, start, source, run))
        splitter = source.splitter(_for_scanning(counts.tokenizer))
        blocks = _encoded(map(splitter.prepare, itertools.chain(opening, text)), counts)
        scan = functools.partial(_scan, counts.tally, splitter.classes)
        scan(bytearray(b"\n"))  # This compiles the kernels on the main thread, where Ctrl-C need not wait for it.
        batch = list(itertools.islice(blocks, 2 * threads))
        while batch:
            scans = pool.map(scan, batch)
            batch = list(itertools.islice(blocks, 2 * threads))
            _add_scans(list(scans), counts, spool, budget)
            fraction = source.position / source.size if source.size else None
            watch(Progress("reading", fraction, counts.tokens, time.monotonic() - started))
    watch(Progress("reading", 1.0, counts.tokens, time.monotonic() - started, finished=True))
    counts.skipped_rows = source.skipped_rows
    return counts


def _for_scanning(tokenizer: Tokenizer) -> Tokenizer:
    """Return the rules for the pass over the text. Case, NFC and the punctuation of prose are left to `_fold`."""
    mode = "whitespace" if tokenizer.mode == "prose" else tokenizer.mode
    form = "nfkc" if tokenizer.form == "nfkc" else "off"  # NFKC can change where a token ends.
    return replace(tokenizer, mode=mode, lowercase=False, form=form)


def _opening_blocks(text: Iterator[str]) -> list[str]:
    """Take enough blocks to judge the corpus by. A folder of small files gives many."""
    blocks = []
    size = 0
    while size < SAMPLE_BYTES and (block := next(text, None)) is not None:
        blocks.append(block)
        size += len(block)
    return blocks


def _settled_by_start(tokenizer: Tokenizer, start: str, source: TextCorpus, run: RunSettings) -> Tokenizer:
    """Decide what must be known before counting: whether the tokens are ids, and whether to segment Chinese."""
    mode = tokenizer.mode
    if source.itemised:
        if mode not in ("auto", "whitespace"):
            log.warning(f"--tokenize {mode} has no effect on {source.name}, whose items are taken whole")
        mode = "whitespace"
    elif mode == "auto":
        mode = mode_for_start(source.name, start) if source.paths or run.column else "whitespace"
    if mode == "jieba":
        require_extra("zh", "--tokenize jieba")
    usual_form = "off" if source.itemised else "nfc"
    return replace(tokenizer, mode=mode, form=usual_form if tokenizer.form == "auto" else tokenizer.form)


def _add_scans(scans: list[Strings], counts: TokenCounts, spool: Spool | None, budget: float) -> None:
    """Count the tokens of scanned blocks and spool their ids, forgetting rare tokens to stay within `budget`."""
    tally = counts.tally
    renumbered = False  # Forgetting changes the ids, so the remaining blocks must then be looked up again.
    for tokens in scans:
        if renumbered:
            tally.look_up(tokens, MAX_TOKEN_BYTES)
        ids = tally.add(tokens)
        counts.skipped += len(tokens.ids) - len(ids)
        counts.tokens += int(np.count_nonzero(ids))
        if spool is not None:
            spool.append(ids)
        while tally.memory > budget and tally.size > 1:
            survives, highest_lost = tally.forget_rarest()
            counts.lost += highest_lost
            counts.exact = False
            renumbered = True
            if spool is not None:
                spool.note_eviction(survives)


def _encoded(blocks: Iterable[str], counts: TokenCounts) -> Iterator[bytearray]:
    """Yield UTF-8 blocks of a useful size, even from many small files, and finally set the fingerprint of `counts`."""
    checksum = 0
    length = 0
    waiting = bytearray()
    for block in blocks:
        data = block.encode(errors="replace")
        checksum = zlib_ng.crc32(data, checksum)
        length += len(data)
        waiting += data
        if len(waiting) >= BLOCK // 2:
            yield waiting
            waiting = bytearray()
    if waiting:
        yield waiting
    counts.fingerprint = f"{length}:{checksum:08x}"


def _scanner_transitions() -> np.ndarray:
    """Return the scanner's state machine, whose state is the class of the open token, or SEPARATOR between tokens.

    Each class of character has one entry, with a byte for each state. That byte holds the next state, and flags that
    say whether a token ends before the character and whether one begins at it.
    """
    transitions = np.zeros(NEWLINE + 1, np.uint64)
    for kind, state in itertools.product(range(NEWLINE + 1), (SEPARATOR, LETTER, SOLO, NEWLINE)):
        continues_token = (kind == MARK and state in (LETTER, SOLO)) or kind == state == LETTER
        if continues_token:
            transition = state
        else:
            transition = SEPARATOR if kind in (SEPARATOR, MARK) else kind | BEGINS
            if state != SEPARATOR:
                transition |= ENDS
        transitions[kind] |= np.uint64(transition << 8 * state)
    return transitions


_TRANSITIONS = _scanner_transitions()


def _scan(tally: Tally, classes: np.ndarray, text: bytearray) -> Strings:
    """Find the tokens of a block and look them up. Threads may do this together, while nothing is added."""
    text += bytes(PADDING)
    data = np.frombuffer(text, np.uint8)
    starts = np.empty(len(text), np.uint32)
    ends = np.empty(len(text), np.uint32)
    found = find_tokens(data[:-PADDING], classes, _TRANSITIONS, starts, ends)
    return tally.look_up(Strings.at(data, starts[:found].copy(), ends[:found].copy()), MAX_TOKEN_BYTES)
