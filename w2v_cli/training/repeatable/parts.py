"""Dividing the vocabulary into parts, and the parts among the processes."""

import numpy as np

from w2v_cli.config.settings import Settings
from w2v_cli.errors import W2VError
from w2v_cli.kernels.partition import partition_words
from w2v_cli.training.repeatable.processes import SingleProcess

_WORDS_IN_A_PART = 6  # By default, a part has at least this many words.
_DEFAULTS = ((20_000_000, 64), (2_000_000, 32), (0, 16))  # Above so many words, there are so many parts.


def default_parts(words: int) -> int:
    usual = next(parts for size, parts in _DEFAULTS if words > size)
    return max(1, min(usual, words // _WORDS_IN_A_PART))


def choose_parts(settings: Settings, words: int) -> int | None:
    """Return the number of parts for a vocabulary of so many words, or None without --repeatable."""
    if not settings.repeatable:
        return None
    parts = settings.parts or default_parts(words)
    most = max(1, words // 2) if settings.traits.softmax else words
    if parts > most:
        reason = "a part would be empty"
        if most < words:
            reason = "a word alone in its part would have no noise word but itself"
        raise W2VError(f"--parts {parts} is too many for {words:,} words, since {reason}; pass --parts {most} or fewer")
    return parts


def shared_rows_obstacle(settings: Settings) -> str:
    """Say why an example's input rows, or its output rows, would not all lie in one part, if they would not."""
    if settings.architecture == "cbow":
        return "--architecture cbow needs all the rows of a window at once"
    if settings.gathering_option:
        return f"{settings.gathering_option} needs all the rows of a batch at once"
    if settings.ngram_lengths:
        return "with --subwords many words share a row"
    return "" if settings.traits.sampled else f"every pair of --objective {settings.objective} needs the same rows"


class Parts:
    """The part of each word's input row, and the process of each part.

    Parts are as even in use as the commonest words allow, and differ in size by at most one row. Each process has a
    run of consecutive parts.
    """

    def __init__(self, count: int, uses: np.ndarray, processes: SingleProcess) -> None:
        words = len(uses)
        self.count = count
        self.distributed = processes.size > 1
        self.input_parts = np.zeros(words, np.uint8)
        partition_words(uses, np.zeros(count), (words + np.arange(count)) // count, self.input_parts)
        self.ranks = (np.arange(count) * processes.size // count).astype(np.uint8)
        self.own = np.flatnonzero(self.ranks == processes.rank)
        self.held = words  # This process has the rows of this many words.
        self.borrowed_room = 0  # For each of its parts, it has room for this many output rows of other processes.
        self.rows = np.zeros(0, np.int32)  # If the parts are distributed, this is each word's row here, or -1.
        if self.distributed:
            is_here = self.rank_of(slice(words)) == processes.rank
            self.held = int(is_here.sum())
            self.borrowed_room = words // count + 2
            self.rows = np.where(is_here, np.cumsum(is_here, dtype=np.int32) - 1, np.int32(-1))

    def rank_of(self, words: np.ndarray | slice) -> np.ndarray:
        """Return the process that holds each word's rows."""
        return self.ranks[self.input_parts[words]]
