"""From a corpus to the run's vocabulary, and a spool of its ids."""

import functools
from dataclasses import dataclass

import numpy as np
from zlib_ng.zlib_ng import crc32, crc32_combine

from w2v_cli.config.settings import RunSettings, Settings
from w2v_cli.corpus.counting import NEWLINE_ID, TokenCounts, count_corpus, count_input
from w2v_cli.corpus.graphs.lists import EdgeList
from w2v_cli.corpus.inputs import Corpus
from w2v_cli.corpus.selection import adopt_vocabulary, choose_words, rare_words
from w2v_cli.corpus.spool import Spool
from w2v_cli.errors import W2VError
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.model.vocabulary import Vocabulary
from w2v_cli.progress import Watcher
from w2v_cli.tabular.word_lists import read_word_list
from w2v_cli.training.cluster.counting import count_together
from w2v_cli.training.request import Origins, Request, cannot_resume
from w2v_cli.training.team import Team


@dataclass(frozen=True)
class Text:
    """What is kept of the counting."""

    tokens: int
    skipped: int
    dropped: int  # distinct tokens of this corpus, for being under --min-count
    exact: bool
    fingerprints: dict[str, str]
    vocabulary: Vocabulary
    rare: Vocabulary
    counts: np.ndarray  # of each word in this corpus; the vocabulary's include those of a model being updated
    base_rows: np.ndarray  # the new row of each word of the model being updated
    walking_seconds: float
    lengths: list[int]  # of each rank's spool
    lines: int

    @property
    def length(self) -> int:
        return sum(self.lengths)


def read_text(
    corpus: Corpus | EdgeList, request: Request, origins: Origins, spool: Spool, watch: Watcher, team: Team
) -> Text:
    settings, saved = request.settings, origins.resumed
    if team.size > 1:
        census = count_together(team, corpus, settings, request.run, spool, watch)
    else:
        census = count_input(corpus, settings, request.run, spool, watch)
    own_counts = census.tally.counts.copy() if origins.base else census.tally.counts
    if saved:
        vocabulary, rare, base_rows = saved.vocabulary, saved.rare, np.zeros(0, np.int64)
    else:
        vocabulary, rare, base_rows = _choose_vocabulary(request, origins, census)
    if settings.traits.tree and len(vocabulary) < 2:
        raise W2VError(
            f"{settings.objective} needs two words and {census.name} gives one; lower --min-count or give more text"
        )
    found = census.tally.find(vocabulary.packed)
    counts = np.where((found >= 0) & (found < len(own_counts)), own_counts.take(found, mode="clip"), 0)
    left_out = (own_counts > 0) & (census.tally.counts[: len(own_counts)] < settings.min_count)
    left_out[NEWLINE_ID] = left_out[found[counts > 0]] = False
    adopt_vocabulary(census, spool, vocabulary)
    lengths, lines, paired = zip(*team.share((len(spool), spool.lines, spool.has_pair())), strict=True)
    # How text is cut into blocks can show in its checksum, and a repeatable run must resume however it was shared out.
    corpus_print = _spool_print(spool, census, team) if settings.repeatable else census.fingerprint
    fingerprints = {"corpus": corpus_print, "spool": str(sum(lengths))}
    if saved and saved.checkpoint:
        state = saved.checkpoint.state
        if state.inputs.get("corpus") != fingerprints["corpus"]:
            raise cannot_resume(request.run, f"the corpus differs: {census.name} is not the text that it was made from")
        if state.inputs.get("spool") != fingerprints["spool"] or state.jobs > sum(lengths):
            raise cannot_resume(
                request.run, "counting the corpus gave other results, as a different --count-memory can"
            )
    if not any(paired):
        raise W2VError(
            f"no pair to train: no line of {census.name} holds two words of the vocabulary; "
            + census.advice("put each sentence or session on one line, or lower --min-count")
        )
    return Text(
        census.tokens,
        census.skipped,
        int(left_out.sum()),
        census.exact,
        fingerprints,
        vocabulary,
        rare,
        counts,
        base_rows,
        census.walking_seconds,
        list(lengths),
        sum(lines),
    )


def count_words(corpus: Corpus, settings: Settings, run: RunSettings, watch: Watcher) -> Vocabulary:
    """The vocabulary that a run would have."""
    allowed = read_word_list(run.vocab, Tokenizer.of(settings)) if run.vocab else None
    census = count_corpus(corpus, settings, run, None, watch)
    return census.tally.vocabulary(choose_words(census, settings, run, allowed))


def _spool_print(spool: Spool, census: TokenCounts, team: Team) -> str:
    own, whole = functools.reduce(lambda checksum, ids: crc32(ids.data, checksum), spool.blocks(), 0), 0
    for checksum, length in team.share((own, len(spool))):
        whole = crc32_combine(whole, checksum, 4 * length)
    return f"{census.tokens}:{whole:08x}"


def _choose_vocabulary(
    request: Request, origins: Origins, census: TokenCounts
) -> tuple[Vocabulary, Vocabulary, np.ndarray]:
    tally, base, known = census.tally, origins.base, np.zeros(0, np.int32)
    if base:
        known = tally.add_counts(base.vocabulary.packed, base.vocabulary.counts)
        tally.add_counts(base.rare.packed, base.rare.counts)
    chosen = choose_words(census, request.settings, request.run, origins.allowed, known)
    order = np.argsort(chosen)
    return tally.vocabulary(chosen), rare_words(census, chosen), order[chosen.searchsorted(known, sorter=order)]
