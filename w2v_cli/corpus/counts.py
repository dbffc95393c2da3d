"""What reading a corpus finds: the counts of its tokens, and how they relate to the ids in the spool."""

from dataclasses import dataclass, field

import numpy as np

from w2v_cli.corpus.source import EARLIER
from w2v_cli.corpus.spool import DROPPED, Spool
from w2v_cli.corpus.tally import Tally
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.model.vocabulary import PackedWords, RaggedLists

NEWLINE_ID = 0  # The end of a line is counted as a token, and is the first entry of every tally of tokens.


def new_tally() -> Tally:
    """Return a tally that holds only the end of a line."""
    tally = Tally()
    tally.add_counts(PackedWords.of("\n"), np.zeros(1, np.int64))
    return tally


@dataclass
class TokenCounts:
    """What reading a corpus found."""

    name: str  # Messages call the corpus this.
    tokenizer: Tokenizer  # Its mode stays "auto" for raw text until the whole corpus has been counted.
    tally: Tally = field(default_factory=new_tally)
    merged_ids: np.ndarray | None = None  # The id of each of a share's tokens, among those of the whole corpus.
    folding: RaggedLists | None = None  # The ids in the tally of the words that each token of the corpus became.
    threads: int = 1  # The threads that may work on the counts and the spool.
    growth: int = 0  # Splitting tokens into words added at most this many.
    tokens: int = 0
    earlier_events: int = 0  # This many further tokens are only context, and are in no count.
    skipped: int = 0  # This many tokens were too long.
    skipped_rows: int = 0  # This many rows of a table had an empty cell.
    fingerprint: str = ""  # A checkpoint records this length and checksum, to recognise its corpus.
    exact: bool = True  # It is false once the tally has forgotten tokens to save memory.
    lost: int = 0  # Forgetting has taken at most this much from any one count.
    walking_seconds: float = 0.0

    def set_aside_earlier_events(self) -> None:
        """Take the tokens that are marked EARLIER out of the counts."""
        table = self.tally.table
        is_earlier = table.data[table.offsets[: self.tally.size]] == ord(EARLIER)
        self.earlier_events = int(self.tally.counts[is_earlier].sum())
        self.tokens -= self.earlier_events
        self.tally.counts[is_earlier] = 0

    def renumber(self, spool: Spool, mapping: np.ndarray) -> None:
        """Rewrite the spool with new ids. `mapping` holds the new id of each entry of the tally, or DROPPED."""
        if self.folding:
            new_ids = RaggedLists(self.folding.starts, mapping[self.folding.members])
        else:
            new_ids = RaggedLists(np.arange(len(mapping) + 1), mapping)
        if self.merged_ids is not None:
            new_ids = new_ids.take(self.merged_ids)
        spool.renumber(new_ids.only(new_ids.members != DROPPED), self.growth, self.threads)
