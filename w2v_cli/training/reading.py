"""The reading stage: from a corpus to the run's vocabulary, and a spool of the corpus's ids."""

import contextlib
import logging
from dataclasses import dataclass

import numpy as np
from zlib_ng.zlib_ng import crc32, crc32_combine

from w2v_cli.config.settings import RunSettings, Settings
from w2v_cli.corpus.counting import count_corpus
from w2v_cli.corpus.counts import NEWLINE_ID, TokenCounts
from w2v_cli.corpus.phrases import count_with_phrases
from w2v_cli.corpus.selection import adopt_vocabulary, choose_words, rare_words
from w2v_cli.corpus.source import Corpus
from w2v_cli.corpus.spool import Spool
from w2v_cli.errors import NothingToLearn, W2VError, excerpt
from w2v_cli.model.model import RunState
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.model.vocabulary import PackedWords, Vocabulary
from w2v_cli.progress import Watcher
from w2v_cli.tabular.word_lists import read_word_list
from w2v_cli.training.repeatable.processes import SingleProcess
from w2v_cli.training.request import Request, StartingPoint, cannot_resume

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EncodedCorpus:
    """What training needs to know about a corpus whose ids are in the spool."""

    spool: Spool
    vocabulary: Vocabulary  # Its counts include those of any model that is being updated.
    counts: np.ndarray  # The counts of the vocabulary's words in this corpus alone.
    rare: Vocabulary  # With --keep-rare, the commonest tokens that were left out.
    base_rows: np.ndarray  # The new row of each word of a model that is being updated.
    tokenizer: Tokenizer  # It has decided whatever the settings left to the corpus.
    tokens: int
    earlier_events: int  # This many further tokens came before --from, and are only context.
    lines: int
    lengths: list[int]  # The number of ids in each process's spool, line ends included.
    fingerprints: dict[str, str]  # A checkpoint recognises its corpus by these.
    skipped: int  # This many tokens were too long.
    skipped_rows: int  # This many rows of a table had an empty cell.
    dropped: int  # This many distinct tokens were under --min-count.
    exact: bool  # This is false if counting forgot some tokens to save memory.
    walking_seconds: float

    @property
    def length(self) -> int:
        return sum(self.lengths)


def read_corpus(
    source: Corpus, request: Request, start: StartingPoint, spool: Spool, watch: Watcher, processes: SingleProcess
) -> EncodedCorpus:
    """Count the corpus, choose the vocabulary, and leave the corpus in `spool` as the vocabulary's ids."""
    settings = request.settings
    if request.run.start and request.run.update:  # A model that --create starts has seen no events, so it takes all.
        source.context = request.run.start, settings.reach
    if settings.phrases:
        known = start.base.words if start.base else None
        counted = count_with_phrases(source, settings, request.run, spool, watch, known, start.allowed)
    else:
        counted = processes.count(source, settings, request.run, spool, watch)
    if source.context:
        counted.set_aside_earlier_events()
        log.info(f"{counted.earlier_events:,} events from before {request.run.start} serve as context")
    # An update adds the model's counts to the tally, so this corpus's own are copied first.
    own_counts = counted.tally.counts.copy() if start.base or start.attributes else counted.tally.counts
    if start.resumed:
        vocabulary, rare, base_rows = start.resumed.vocabulary, start.resumed.rare, np.zeros(0, np.int64)
    else:
        vocabulary, rare, base_rows = _choose_vocabulary(request, start, counted)
    if settings.traits.tree and len(vocabulary) < 2:
        raise W2VError(
            f"{settings.objective} needs two words and {counted.name} gives one; lower --min-count or give more text"
        )
    tally_ids = counted.tally.find(vocabulary.packed)
    occurs = (tally_ids >= 0) & (tally_ids < len(own_counts))
    counts = np.where(occurs, own_counts.take(tally_ids, mode="clip"), 0)
    dropped = (own_counts > 0) & (counted.tally.counts[: len(own_counts)] < settings.min_count)
    dropped[NEWLINE_ID] = False
    dropped[tally_ids[counts > 0]] = False

    adopt_vocabulary(counted, spool, vocabulary)
    lengths, lines, has_pairs = zip(*processes.allgather((len(spool), spool.lines, spool.has_pair())), strict=True)
    # How text is cut into blocks can show in its checksum, and a repeatable run must resume however it was shared out.
    checksum = _spool_checksum(spool, counted.tokens, processes) if settings.repeatable else counted.fingerprint
    fingerprints = {"corpus": checksum, "spool": str(sum(lengths))}
    if start.resumed and start.resumed.checkpoint:
        _require_same_corpus(start.resumed.checkpoint.state, fingerprints, counted.name, request.run)
    if not any(has_pairs) and request.run.adds_events:
        advice = "raise --gap" if request.run.gap else "include earlier events and pass --from"
        log.warning(
            f"no group of {counted.name} has two events, so only their counts, items and attributes are added; "
            f"to learn from them, {advice}"
        )
    elif not any(has_pairs):
        raise NothingToLearn(
            f"no pair to train: no line of {counted.name} holds two {request.noun}s of the vocabulary; "
            "put each sentence or session on one line, or lower --min-count"
        )
    return EncodedCorpus(
        spool=spool,
        vocabulary=vocabulary,
        counts=counts,
        rare=rare,
        base_rows=base_rows,
        tokenizer=counted.tokenizer,
        tokens=counted.tokens,
        earlier_events=counted.earlier_events,
        lines=sum(lines),
        lengths=list(lengths),
        fingerprints=fingerprints,
        skipped=counted.skipped,
        skipped_rows=counted.skipped_rows,
        dropped=int(dropped.sum()),
        exact=counted.exact,
        walking_seconds=counted.walking_seconds,
    )


def count_words(source: Corpus, settings: Settings, run: RunSettings, watch: Watcher) -> Vocabulary:
    """Return the vocabulary that a run would have. Only phrases need the corpus to be spooled."""
    allowed = read_word_list(run.vocab, Tokenizer.of(settings), run.encoding) if run.vocab else None
    if settings.phrases:
        with contextlib.closing(Spool(run.temp_dir)) as spool:
            counted = count_with_phrases(source, settings, run, spool, watch, allowed=allowed)
    else:
        counted = count_corpus(source, settings, run, None, watch)
    return counted.tally.vocabulary(choose_words(counted, settings, run, allowed))


def _choose_vocabulary(
    request: Request, start: StartingPoint, counted: TokenCounts
) -> tuple[Vocabulary, Vocabulary, np.ndarray]:
    """Return the vocabulary, the commonest tokens outside it, and the new row of each word of an updated model."""
    tally = counted.tally
    known = np.zeros(0, np.int32)
    if start.base:
        known = tally.add_counts(start.base.vocabulary.packed, start.base.vocabulary.counts)
        tally.add_counts(start.base.rare.packed, start.base.rare.counts)
    described = _admit_described_items(request, start, counted) if start.attributes else known[:0]
    chosen = choose_words(counted, request.settings, request.run, start.allowed, np.union1d(known, described))
    order = np.argsort(chosen)
    rare = rare_words(counted, chosen) if request.settings.keep_rare else Vocabulary.ranked([])
    return tally.vocabulary(chosen), rare, order[chosen.searchsorted(known, sorter=order)]


def _admit_described_items(request: Request, start: StartingPoint, counted: TokenCounts) -> np.ndarray:
    """Return the tally's ids of the items with attributes. One with no events is given a count of 1."""
    allowed = start.attributes.keys() if start.allowed is None else set(start.allowed)
    items = PackedWords.of(item for item in start.attributes if item in allowed)
    tally = counted.tally
    ids = tally.add_counts(items, np.zeros(len(items), np.int64))
    unseen = ids[tally.counts[ids] == 0]
    if len(unseen) == len(ids):
        raise W2VError(
            f"no item of {request.run.attributes}, such as {excerpt(next(iter(start.attributes)))}, occurs in "
            f"{counted.name}; check that its first column holds the same ids"
        )
    log.info(f"{len(ids):,} items have attributes; {len(unseen):,} of them have no events, and get vectors from those")
    tally.counts[unseen] = 1
    return ids


def _spool_checksum(spool: Spool, tokens: int, processes: SingleProcess) -> str:
    """Return a checksum of all the processes' spools, joined end to end."""
    own = 0
    for ids in spool.blocks():
        own = crc32(ids.data, own)
    whole = 0
    for checksum, length in processes.allgather((own, len(spool))):
        whole = crc32_combine(whole, checksum, 4 * length)
    return f"{tokens}:{whole:08x}"


def _require_same_corpus(saved: RunState, fingerprints: dict[str, str], name: str, run: RunSettings) -> None:
    if saved.inputs.get("corpus", fingerprints["corpus"]) != fingerprints["corpus"]:
        raise cannot_resume(run, f"the corpus differs: {name} is not the text that it was made from")
    if saved.inputs.get("spool") != fingerprints["spool"] or saved.jobs > int(fingerprints["spool"]):
        raise cannot_resume(run, "counting the corpus gave other results, as a different --count-memory can")
