"""How long-running work tells its caller where it stands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Progress:
    stage: str  # reading, walking, training or tuning
    fraction: float | None  # None when the size is unknown, as with a pipe
    words: int  # handled by this process in this stage, before subsampling
    seconds: float  # that this process has spent in this stage
    first_fraction: float = 0.0  # where a resumed run started
    epoch: int = 0
    epochs: int = 0
    loss: float | None = None
    rate: float = 0.0
    finished: bool = False  # the reading, or an epoch, has just ended
    scores: Sequence[dict[str, Any]] = ()  # of that epoch, one for each --eval file


Watcher = Callable[[Progress], None]


def unwatched(_: Progress) -> None:
    """The watcher of a caller that wants no reports."""
