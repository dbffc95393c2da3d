"""Counting the tokens of a text on several threads.

Workers take blocks of UTF-8, check them, find their tokens, and count those that the tally has already. Only new tokens
are left to the main thread. It adds them in corpus order, so the ids, and with them the order of tied words, do not
depend on the number of threads.
"""

import contextlib
import functools
import itertools
import logging
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from zlib_ng import zlib_ng

from w2v_cli.config.extras import require_extra
from w2v_cli.config.options import quantity
from w2v_cli.config.settings import RunSettings, Settings
from w2v_cli.corpus.counts import NEWLINE_ID, TokenCounts, new_tally
from w2v_cli.corpus.diagnose import SAMPLE_BYTES, require_plain_text
from w2v_cli.corpus.source import BLOCK, TextCorpus, Utf8Block
from w2v_cli.corpus.spool import Spool
from w2v_cli.corpus.styles import mode_for_start
from w2v_cli.corpus.tally import Strings, Tally
from w2v_cli.files.machine import usable_cpus
from w2v_cli.files.sources import not_text
from w2v_cli.kernels.hash_table import MISSING, PADDING, TOO_LONG
from w2v_cli.kernels.scan import BEGINS, ENDS, check_text, find_tokens
from w2v_cli.model.tokens import LETTER, MARK, MAX_TOKEN_BYTES, NEWLINE, SEPARATOR, SOLO, Tokenizer, character_classes
from w2v_cli.model.vocabulary import RaggedLists
from w2v_cli.progress import Progress, Watcher

log = logging.getLogger(__name__)
_MAX_THREADS = 64
_BLOCKS_OF_A_THREAD = 4
_GROWTH_BY_A_BYTE = 45  # If every token of a block were new, each of its bytes would add at most this much to a tally.


class _Scanned(NamedTuple):
    """What a worker found in a block."""

    ids: np.ndarray
    new: Strings  # The tokens that the tally did not have. Their ids are MISSING.
    places: np.ndarray  # Where those are in `ids`.
    skipped: int
    lines: int
    checksum: int
    length: int


class _BadText(NamedTuple):
    """The place of a block's first byte that is not text."""

    lines: int  # The number of lines before it in the block.
    is_nul: bool


def reading_threads(run: RunSettings) -> int:
    return min(run.threads or usable_cpus(), _MAX_THREADS)


def tally_budget(settings: Settings, run: RunSettings) -> float:
    """Return the bytes that a tally may take. Folding case builds a second tally, so then each gets half."""
    budget = quantity("size", run.count_memory)
    return budget / 2 if settings.lowercase else budget


def count_text(
    source: TextCorpus, settings: Settings, run: RunSettings, spool: Spool | None, watch: Watcher
) -> TokenCounts:
    """Count a text, and append the ids of its tokens to `spool`."""
    started = time.monotonic()
    tokenizer = Tokenizer.of(settings)
    budget = tally_budget(settings, run)
    threads = reading_threads(run)
    text = source.utf8_blocks(_for_scanning(tokenizer))
    with contextlib.closing(text), ThreadPoolExecutor(threads) as pool:
        opening = _take(text, SAMPLE_BYTES)
        start = b"".join(block.load()[:SAMPLE_BYTES] for block in opening)[:SAMPLE_BYTES].decode(errors="ignore")
        has_nul = "\0" in start and not source.itemised  # A worker will report it, with its line.
        start = "" if has_nul else re.sub("\r\n?", "\n", start)
        if not run.plain_text:
            require_plain_text(start, source, tokenizer, run)
        counts = TokenCounts(source.name, _settled_by_start(tokenizer, start, source, run))
        tally = counts.tally
        scan = functools.partial(_scan_block, tally, source.splitter(_for_scanning(counts.tokenizer)))
        scan(Utf8Block(bytearray(), "", 0))  # This compiles on the main thread, where Ctrl-C need not wait for it.
        blocks = itertools.chain(opening, text)
        checksum = length = line = 0
        # Nearly all of the first tokens are new, so batches start small. Near the budget they are a single block, so
        # that what is forgotten does not depend on the threads either.
        unspooled: list[np.ndarray] = []
        while True:
            room = (budget - tally.memory) / _GROWTH_BY_A_BYTE - BLOCK
            batch = _take(blocks, min(length // 2, _BLOCKS_OF_A_THREAD * threads * BLOCK, room))
            scans = pool.map(scan, batch)
            _spool(unspooled, spool)  # The workers need not wait for the disk.
            if not batch:
                break
            for block, found in zip(batch, list(scans), strict=True):
                line = line if block.number else 1
                if isinstance(found, _BadText):
                    raise not_text(block.file, line + found.lines, found.is_nul, run.encoding)
                found.ids[found.places] = tally.add(found.new)
                line += found.lines
                checksum = zlib_ng.crc32_combine(checksum, found.checksum, found.length)
                length += found.length
                counts.skipped += found.skipped
                counts.tokens += len(found.ids) - found.lines
                unspooled.append(found.ids)
            if tally.memory > budget:
                _spool(unspooled, spool)
                _forget_beyond(budget, counts, spool)
            watch(Progress("reading", source.fraction_read, counts.tokens, time.monotonic() - started))
    watch(Progress("reading", 1.0, counts.tokens, time.monotonic() - started, finished=True))
    counts.fingerprint = f"{length}:{checksum:08x}"
    counts.skipped_rows = source.skipped_rows
    return counts


def _spool(blocks: list[np.ndarray], spool: Spool | None) -> None:
    """Move some blocks of ids to the spool, if there is one."""
    if spool is not None:
        for ids in blocks:
            spool.append(ids)
    blocks.clear()


def _take(blocks: Iterator[Utf8Block], size: float) -> list[Utf8Block]:
    """Take blocks until they hold `size` bytes, and at least one unless there are no more."""
    taken = []
    for block in blocks:
        taken.append(block)
        size -= len(block.data)
        if size <= 0:
            break
    return taken


def _for_scanning(tokenizer: Tokenizer) -> Tokenizer:
    """Return the rules for the pass over the text. Case, NFC and the punctuation of prose are left to `fold_tokens`."""
    mode = "whitespace" if tokenizer.mode == "prose" else tokenizer.mode
    form = "nfkc" if tokenizer.form == "nfkc" else "off"  # NFKC can change where a token ends.
    return replace(tokenizer, mode=mode, lowercase=False, form=form)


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


def _forget_beyond(budget: float, counts: TokenCounts, spool: Spool | None) -> None:
    """Forget the rarest tokens until the tally is within its budget of bytes."""
    while counts.tally.memory > budget and counts.tally.size > 1:
        survives, highest_lost = counts.tally.forget_rarest()
        counts.lost += highest_lost
        counts.exact = False
        if spool is not None:
            spool.note_eviction(survives)


def _scan_block(tally: Tally, splitter: Tokenizer, block: Utf8Block) -> _Scanned | _BadText:
    """Check a block and count its known tokens. Threads may do this together, while nothing is added to the tally."""
    text = block.load()
    if block.file or not text:
        size, bad = check_text(np.frombuffer(text, np.uint8))
        if bad >= 0:
            return _BadText(text.count(b"\n", 0, size), text[bad] == 0)
        del text[size:]
    if splitter.prepares:
        text = bytearray(splitter.prepare(text.decode()).encode())
    checksum, length = zlib_ng.crc32(text), len(text)
    tokens = tally.look_up(token_spans(text, splitter.classes), MAX_TOKEN_BYTES)
    tally.count_known(tokens.ids)
    missed = np.flatnonzero(tokens.ids == MISSING)
    new = replace(tokens, starts=tokens.starts[missed], ends=tokens.ends[missed], ids=tokens.ids[missed])
    ids = tokens.ids
    if skipped := int(np.count_nonzero(ids == TOO_LONG)):
        ids = ids[ids != TOO_LONG]
        missed = np.flatnonzero(ids == MISSING)
    return _Scanned(ids, new, missed, skipped, int(np.count_nonzero(ids == NEWLINE_ID)), checksum, length)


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


def token_spans(text: bytearray, classes: np.ndarray) -> Strings:
    text += bytes(PADDING)
    data = np.frombuffer(text, np.uint8)
    starts = np.empty(len(text), np.uint32)
    ends = np.empty(len(text), np.uint32)
    found = find_tokens(data[:-PADDING], classes, _TRANSITIONS, starts, ends)
    return Strings.at(data, starts[:found], ends[:found])


def fold_tokens(counts: TokenCounts) -> None:
    """Normalise the tokens, take any punctuation of prose off them, and fold their case, once for each distinct one."""
    tokenizer = counts.tokenizer
    tally = counts.tally
    is_prose = tokenizer.mode == "prose"
    classes = tokenizer.classes if is_prose else character_classes("items")

    def text_of(ids: np.ndarray) -> str:
        return tally.join(ids, np.full(len(ids), ord("\n"), np.uint8)).tobytes().decode()

    def folded_text(ids: np.ndarray) -> bytearray:
        text = tokenizer.prepare(text_of(ids)) if is_prose else tokenizer.normalize(text_of(ids))
        return bytearray(tokenizer.lower(text).encode())

    ranges = list(tally.id_ranges(start=NEWLINE_ID + 1))
    is_normal = (tokenizer.normalize(text) == text for text in map(text_of, ranges if tokenizer.form == "nfc" else []))
    if not is_prose and not tokenizer.lowercase and all(is_normal):
        return
    folded = new_tally()
    sizes = [np.ones(1, np.int64)]
    members = [np.full(1, NEWLINE_ID, np.int32)]
    with ThreadPoolExecutor(counts.threads) as pool:
        for found in pool.map(functools.partial(token_spans, classes=classes), map(folded_text, ranges)):
            words = folded.add(folded.look_up(found), increment=0)
            sizes.append(np.diff(np.flatnonzero(words == NEWLINE_ID), prepend=-1) - 1)
            members.append(words[words != NEWLINE_ID])
    counts.folding = RaggedLists.from_sizes(np.concatenate(sizes), np.concatenate(members))
    np.add.at(folded.counts, counts.folding.members, tally.counts[counts.folding.owners])
    counts.growth = int(tally.counts @ np.maximum(counts.folding.sizes - 1, 0))
    counts.tally = folded
    counts.tokens = int(folded.counts[NEWLINE_ID + 1 :].sum()) if is_prose else counts.tokens
