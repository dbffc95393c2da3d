"""The reports by which long-running work tells its caller how far it has come."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Progress:
    """One report on work in progress."""

    stage: str  # Such as "reading", "walking", "training" or "tuning".
    fraction: float | None  # The share of the stage that is done, or None if its size is unknown, as with a pipe.
    words: int  # The number of tokens that this process has handled in this stage, before subsampling.
    seconds: float  # The time that this process has spent in this stage.
    first_fraction: float = 0.0  # The fraction at which a resumed run started.
    epoch: int = 0  # The current epoch, counted from 1.
    epochs: int = 0
    loss: float | None = None  # The mean loss of the current epoch so far.
    rate: float = 0.0  # The current learning rate.
    finished: bool = False  # Whether the reading, or an epoch, has just ended.
    scores: Sequence[dict[str, Any]] = ()  # The scores of the epoch that has just ended, one for each --eval file.
    vectors: Callable[[], Any] | None = None  # After an epoch, the watcher may call this for a copy of the model.


Watcher = Callable[[Progress], None]


def unwatched(_: Progress) -> None:
    """Ignore a report. This is the watcher of a caller that wants none."""


class Stopwatch:
    """Reports the progress of one stage of work, with the time since it began."""

    def __init__(self, stage: str, watch: Watcher) -> None:
        self._stage = stage
        self._watch = watch
        self._started = time.monotonic()

    def report(self, fraction: float | None, done: int) -> None:
        self._watch(Progress(self._stage, fraction, done, time.monotonic() - self._started))
