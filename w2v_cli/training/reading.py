"""From a corpus to the run's vocabulary, and a spool of its ids."""

from dataclasses import dataclass

import numpy as np

from w2v_cli.corpus.counting import Census, count_corpus
from w2v_cli.corpus.inputs import Corpus
from w2v_cli.corpus.selection import adopt_vocabulary, choose_words, rare_words
from w2v_cli.corpus.spool import Spool
from w2v_cli.errors import W2VError
from w2v_cli.model.vocabulary import Vocabulary
from w2v_cli.progress import Watcher
from w2v_cli.training.request import Origins, Request, cannot_resume


@dataclass(frozen=True)
class Text:
    """What is kept of the counting."""

    tokens: int
    skipped: int
    exact: bool
    fingerprints: dict[str, str]
    vocabulary: Vocabulary
    rare: Vocabulary
    base_rows: np.ndarray  # the new row of each word of the model being updated


def read_text(corpus: Corpus, request: Request, origins: Origins, spool: Spool, watch: Watcher) -> Text:
    settings, saved = request.settings, origins.resumed
    census = count_corpus(corpus, settings, request.run, spool, watch)
    if saved:
        vocabulary, rare, base_rows = saved.vocabulary, saved.rare, np.zeros(0, np.int64)
    else:
        vocabulary, rare, base_rows = _choose_vocabulary(request, origins, census)
    if settings.traits.tree and len(vocabulary) < 2:
        raise W2VError(
            f"{settings.objective} needs two words and {census.name} gives one; lower --min-count or give more text"
        )
    adopt_vocabulary(census, spool, vocabulary)
    fingerprints = {"corpus": census.fingerprint, "spool": str(len(spool))}
    if saved and saved.checkpoint:
        state = saved.checkpoint.state
        if state.inputs.get("corpus") != fingerprints["corpus"]:
            raise cannot_resume(request.run, f"the corpus differs: {census.name} is not the text that it was made from")
        if state.inputs.get("spool") != fingerprints["spool"] or state.jobs > len(spool):
            raise cannot_resume(
                request.run, "counting the corpus gave other results, as a different --count-memory can"
            )
    if not spool.has_pair():
        raise W2VError(
            f"no pair to train: no line of {census.name} holds two words of the vocabulary; "
            "put each sentence or session on one line, or lower --min-count"
        )
    return Text(census.tokens, census.skipped, census.exact, fingerprints, vocabulary, rare, base_rows)


def _choose_vocabulary(request: Request, origins: Origins, census: Census) -> tuple[Vocabulary, Vocabulary, np.ndarray]:
    tally, base, known = census.tally, origins.base, np.zeros(0, np.int32)
    if base:
        known = tally.add_counts(base.vocabulary.packed, base.vocabulary.counts)
        tally.add_counts(base.rare.packed, base.rare.counts)
    chosen = choose_words(census, request.settings, request.run, origins.allowed, known)
    order = np.argsort(chosen)
    return tally.vocabulary(chosen), rare_words(census, chosen), order[chosen.searchsorted(known, sorter=order)]
