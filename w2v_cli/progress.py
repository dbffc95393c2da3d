"""How long-running work tells its caller where it stands."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    stage: str  # reading or training
    fraction: float | None  # None when the size is unknown, as with a pipe
    words: int  # handled by this process in this stage, before subsampling
    epoch: int = 0
    epochs: int = 0
    loss: float | None = None
    rate: float = 0.0
    finished: bool = False  # the reading, or an epoch, has just ended


Watcher = Callable[[Progress], None]


def unwatched(_: Progress) -> None:
    """The watcher of a caller that wants no reports."""
