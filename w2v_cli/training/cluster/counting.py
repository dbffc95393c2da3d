"""Reading a corpus in shares, to the very counts and order that one machine would find."""

import dataclasses

import numpy as np

from w2v_cli.config.settings import RunSettings, Settings
from w2v_cli.corpus.base import Corpus
from w2v_cli.corpus.counting import TokenCounts, concluded, count_tokens, count_walks, new_tally, tally_budget
from w2v_cli.corpus.graphs.lists import EdgeList
from w2v_cli.corpus.spool import Spool
from w2v_cli.corpus.text import FileCorpus
from w2v_cli.errors import W2VError
from w2v_cli.progress import Progress, Watcher
from w2v_cli.training.team import Team


def count_together(
    team: Team, source: Corpus | EdgeList, settings: Settings, run: RunSettings, spool: Spool, watch: Watcher
) -> TokenCounts:
    """Every rank gets the whole tally. What cannot be split, the first rank reads."""

    def heedful(progress: Progress) -> None:
        team.check()
        watch(progress)

    own, split = TokenCounts(source.name, new_tally()), isinstance(source, FileCorpus) and source.size > 0
    if isinstance(source, FileCorpus) and split:
        source.keep_share(team.rank, team.size)
    if isinstance(source, EdgeList):
        own = count_walks(source, settings, spool, heedful) if team.rank == 0 else own
    elif split or team.rank == 0:
        own = count_tokens(source, settings, run, spool, heedful)

    tokens, skipped, exact, looks = zip(*team.share((own.tokens, own.skipped, own.exact, own.looks)), strict=True)
    whole = dataclasses.replace(
        own, tally=new_tally(), tokens=sum(tokens), skipped=sum(skipped), looks=next(filter(None, looks), "")
    )
    for rank in range(team.size):  # in the corpus's order, which settles ties
        words = team.share(own.tally.vocabulary(np.arange(own.tally.size)) if rank == team.rank else None)[rank]
        ids = whole.tally.add_counts(words.packed, words.counts)
        whole.folded = ids if rank == team.rank else whole.folded
    if not all(exact) or (not run.graph and whole.tally.memory > tally_budget(settings, run)):
        raise W2VError(
            f"counting {source.name} outgrew --count-memory {run.count_memory}, and what is forgotten would depend on "
            "the number of ranks; raise --count-memory"
        )
    return concluded(whole, settings, run)
