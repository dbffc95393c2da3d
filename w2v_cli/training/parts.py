"""Dealing the words into parts, and the parts among the ranks of a team."""

import dataclasses

import numpy as np

from w2v_cli.config.settings import OPTIONS, Settings
from w2v_cli.errors import W2VError
from w2v_cli.kernels.partition import partition_words
from w2v_cli.training.team import Team

_WORDS_IN_A_PART = 6  # at least, by default
_DEFAULTS = ((20_000_000, 64), (2_000_000, 32), (0, 16))  # above so many words, so many parts


def default_parts(words: int) -> int:
    return max(1, min(next(parts for size, parts in _DEFAULTS if words > size), words // _WORDS_IN_A_PART))


def with_parts(settings: Settings, words: int, team: Team) -> Settings:
    if not settings.repeatable:
        return dataclasses.replace(settings, parts=None)
    parts = settings.parts or default_parts(words)
    most = max(1, words // 2) if settings.traits.softmax else words
    if parts > most:
        reason = (
            "a word alone in its part would have no noise word but itself" if most < words else "a part would be empty"
        )
        raise W2VError(f"--parts {parts} is too many for {words:,} words, since {reason}; pass --parts {most} or fewer")
    check_ranks(parts, team, most)
    return dataclasses.replace(settings, parts=parts)


def check_ranks(parts: int | None, team: Team, most: float = OPTIONS["parts"].high) -> None:
    if parts and team.size > parts:
        other = f", or pass --parts {team.size} (a run cannot change it on --resume)" * (
            team.size <= min(most, OPTIONS["parts"].high)
        )
        raise W2VError(
            f"{team.size} ranks are more than the {parts} of --parts, and each needs one; start at most {parts}{other}"
        )


class Parts:
    """As even in use as the commonest words allow, and in rows to within one. Each rank has a run of them."""

    def __init__(self, count: int, uses: np.ndarray, team: Team) -> None:
        words, self.count, self.shared = len(uses), count, team.size > 1
        self.input_parts = np.zeros(words, np.uint8)
        partition_words(uses, np.zeros(count), (words + np.arange(count)) // count, self.input_parts)
        self.ranks = (np.arange(count) * team.size // count).astype(np.uint8)
        self.own = np.flatnonzero(self.ranks == team.rank)
        # A rank that holds only its own words numbers their rows afresh, and has further rows for guests.
        self.held, self.guest_room, self.rows = words, 0, np.zeros(0, np.int32)
        if self.shared:
            here = self.ranks[self.input_parts] == team.rank
            self.held, self.guest_room = int(here.sum()), words // count + 2
            self.rows = np.where(here, np.cumsum(here, dtype=np.int32) - 1, np.int32(-1))
