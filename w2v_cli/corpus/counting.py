"""The one pass over a corpus's text, or a graph's walks: count the tokens, and spool their ids."""

import contextlib
import functools
import itertools
import logging
import time
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from w2v_cli.config.extras import require_extra
from w2v_cli.config.options import quantity
from w2v_cli.config.settings import RunSettings, Settings
from w2v_cli.corpus.base import BLOCK, Corpus
from w2v_cli.corpus.diagnose import SAMPLE_BYTES, SEGMENTING, diagnose
from w2v_cli.corpus.graphs.lists import EdgeList
from w2v_cli.corpus.graphs.walking import Walks
from w2v_cli.corpus.spool import Spool
from w2v_cli.corpus.tally import Strings, Tally
from w2v_cli.errors import W2VError
from w2v_cli.files.machine import usable_cpus
from w2v_cli.kernels.hash_table import PADDING
from w2v_cli.kernels.scan import BEGINS, ENDS, find_tokens
from w2v_cli.model.tokens import LETTER, MARK, MAX_TOKEN_BYTES, NEWLINE, SEPARATOR, SOLO, Tokenizer
from w2v_cli.model.vocabulary import PackedWords
from w2v_cli.progress import Progress, Watcher

log = logging.getLogger(__name__)
NEWLINE_ID = 0  # the end of a line is counted as a token, the tally's first


@dataclass
class TokenCounts:
    """What reading a corpus found."""

    name: str
    tally: Tally
    folded: np.ndarray | None = None  # the tally's id for each id in the spool, where they differ
    tokens: int = 0
    skipped: int = 0  # for their length
    skipped_rows: int = 0  # of a table, for an empty cell
    fingerprint: str = ""
    exact: bool = True  # false once the tally has had to forget tokens
    lost: int = 0  # from any one count, at most
    walking_seconds: float = 0.0
    looks: str = ""  # what it looks like and what to do, if that is not plain text

    def advice(self, usual: str) -> str:
        """What to do about a corpus that gives nothing to train on."""
        return f"it {self.looks}" if self.looks else usual

    def renumber(self, spool: Spool, mapping: np.ndarray) -> None:
        """Give the spool the ids that `mapping` has for the tally's."""
        spool.renumber(mapping if self.folded is None else mapping[self.folded])


def count_input(
    source: Corpus | EdgeList, settings: Settings, run: RunSettings, spool: Spool, watch: Watcher
) -> TokenCounts:
    if isinstance(source, EdgeList):
        return count_walks(source, settings, spool, watch)
    return count_corpus(source, settings, run, spool, watch)


def count_corpus(
    corpus: Corpus, settings: Settings, run: RunSettings, spool: Spool | None, watch: Watcher
) -> TokenCounts:
    return concluded(count_tokens(corpus, settings, run, spool, watch), settings, run)


def count_tokens(
    corpus: Corpus, settings: Settings, run: RunSettings, spool: Spool | None, watch: Watcher
) -> TokenCounts:
    """With case not yet folded, and nothing yet said."""
    census = TokenCounts(corpus.name, new_tally())
    tally, budget = census.tally, tally_budget(settings, run)
    threads = min(run.threads or usable_cpus(), 32)
    tokenizer, started = replace(Tokenizer.of(settings), lowercase=False), time.monotonic()
    if settings.tokenize == "jieba":
        require_extra("zh", "--tokenize jieba")
    reading, splitter = corpus.blocks(tokenizer), corpus.splitter(tokenizer)
    blocks = _encoded(map(splitter.prepare, reading), census)
    scan = functools.partial(_scan, tally, splitter.classes)
    with contextlib.closing(reading), ThreadPoolExecutor(threads) as pool:
        scan(bytearray(b"\n"))  # any compiling happens here, where Ctrl-C need not wait for it
        # Threads look up one round of blocks while the next is read. New tokens are then added in corpus
        # order, so ids, and with them the order of tied words, do not depend on the threads.
        texts = list(itertools.islice(blocks, 2 * threads))
        start = texts[0][:SAMPLE_BYTES].decode(errors="ignore") if texts else ""
        while texts:
            scans = pool.map(scan, texts)
            texts = list(itertools.islice(blocks, 2 * threads))
            stale = False
            for tokens in list(scans):
                ids = tally.add(tally.look_up(tokens, MAX_TOKEN_BYTES) if stale else tokens)
                census.skipped += len(tokens.ids) - len(ids)
                census.tokens += int(np.count_nonzero(ids))
                if spool is not None:
                    spool.append(ids)
                while tally.memory > budget and tally.size > 1:
                    survives, highest = tally.forget_rarest()
                    census.lost, stale, census.exact = census.lost + highest, True, False
                    if spool is not None:
                        spool.note_eviction(survives)
            fraction = corpus.position / corpus.size if corpus.size else None
            watch(Progress("reading", fraction, census.tokens, time.monotonic() - started))
    watch(Progress("reading", 1.0, census.tokens, time.monotonic() - started, finished=True))
    census.skipped_rows = corpus.skipped_rows
    census.looks = diagnose(start, corpus, tokenizer, run)
    if corpus.itemised and settings.tokenize != "whitespace":
        log.warning(f"--tokenize {settings.tokenize} has no effect on {corpus.name}, whose items are taken whole")
    return census


def tally_budget(settings: Settings, run: RunSettings) -> float:
    return quantity("size", run.count_memory) / (1 + settings.lowercase)  # folding builds a second tally


def concluded(census: TokenCounts, settings: Settings, run: RunSettings) -> TokenCounts:
    _warn(census, run)
    if census.tokens == 0:
        fix = SEGMENTING if census.skipped else "give text with words separated by spaces"
        raise W2VError(f"{census.name} is empty: it holds no tokens; {census.advice(fix)}")
    if settings.lowercase:
        census.tally, mapping = _lowercased(census.tally)
        census.folded = mapping if census.folded is None else mapping[census.folded]
    return census


def count_walks(edges: EdgeList, settings: Settings, spool: Spool, watch: Watcher) -> TokenCounts:
    """The walks go straight to the spool, and are never text."""
    walks, started, done = Walks(edges, settings), time.monotonic(), 0
    census, names = TokenCounts(edges.name, Tally()), PackedWords.of(walks.graph.names)
    census.tally.add_counts(names, np.zeros(len(names), np.int64))
    spool.require_room(walks.count * (2 if settings.directed else settings.walk_length or 0))
    checksum = zlib.crc32(names.data.data, zlib.crc32(names.offsets.data))
    for ids in walks.blocks():
        np.add.at(census.tally.counts, ids, 1)
        spool.append(ids)
        checksum, done = zlib.crc32(ids.data, checksum), int(census.tally.counts[NEWLINE_ID])
        census.tokens = len(spool) - done
        watch(Progress("walking", done / walks.count, census.tokens, time.monotonic() - started))
    watch(Progress("walking", 1.0, census.tokens, time.monotonic() - started, finished=True))
    census.fingerprint, census.walking_seconds = f"{len(spool)}:{checksum:08x}", time.monotonic() - started
    return census


def new_tally() -> Tally:
    tally = Tally()
    tally.add_counts(PackedWords.of("\n"), np.zeros(1, np.int64))
    return tally


def _encoded(blocks: Iterable[str], census: TokenCounts) -> Iterator[bytearray]:
    """UTF-8 blocks of a useful size, even from many small files. Sets the census's fingerprint at the end."""
    checksum, total, waiting = 0, 0, bytearray()
    for block in blocks:
        data = block.encode(errors="replace")
        checksum, total = zlib.crc32(data, checksum), total + len(data)
        waiting += data
        if len(waiting) >= BLOCK // 2:
            yield waiting
            waiting = bytearray()
    if waiting:
        yield waiting
    census.fingerprint = f"{total}:{checksum:08x}"


def _moves() -> np.ndarray:
    """The scanner's state machine. Its state is the class of the open token, or SEPARATOR between tokens."""
    moves = np.zeros(NEWLINE + 1, np.uint64)
    for kind, state in itertools.product(range(NEWLINE + 1), (SEPARATOR, LETTER, SOLO, NEWLINE)):
        if (kind == MARK and state in (LETTER, SOLO)) or kind == state == LETTER:
            move = state
        else:
            move = (SEPARATOR if kind in (SEPARATOR, MARK) else kind | BEGINS) | ENDS * (state != SEPARATOR)
        moves[kind] |= np.uint64(move << 8 * state)
    return moves


_MOVES = _moves()


def _scan(tally: Tally, classes: np.ndarray, text: bytearray) -> Strings:
    text += bytes(PADDING)
    data, starts, ends = (np.frombuffer(text, np.uint8), np.empty(len(text), np.uint32), np.empty(len(text), np.uint32))
    count = find_tokens(data[:-PADDING], classes, _MOVES, starts, ends)
    return tally.look_up(Strings.at(data, starts[:count].copy(), ends[:count].copy()), MAX_TOKEN_BYTES)


def _lowercased(tally: Tally) -> tuple[Tally, np.ndarray]:
    """Fold case once for each distinct token: returns the folded tally, and its id for each of `tally`."""
    folded, mapping = new_tally(), np.zeros(tally.size, np.int32)
    for ids in tally.parts():
        text = tally.join(ids, np.full(len(ids), ord("\t"), np.uint8)).tobytes().decode()
        data = np.frombuffer(text.lower().encode(), np.uint8)
        tabs = data == ord("\t")
        offsets = np.concatenate([[0], np.flatnonzero(tabs) - np.arange(len(ids))])
        mapping[ids] = folded.add_counts(PackedWords(data[~tabs], offsets), tally.counts[ids])
    return folded, mapping


def _warn(census: TokenCounts, run: RunSettings) -> None:
    if census.looks:
        log.warning(f"{census.name} {census.looks}")
    if census.skipped:
        log.warning(
            f"skipped {census.skipped:,} token{'s' * (census.skipped > 1)} longer than {MAX_TOKEN_BYTES:,} bytes"
        )
    if not census.exact:
        log.warning(
            f"counting outgrew --count-memory {run.count_memory}, so the rarest tokens were forgotten along "
            f"the way and a count may be up to {census.lost:,} too low; raise --count-memory for exact counts"
        )
