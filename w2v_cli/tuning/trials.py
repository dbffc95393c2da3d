"""Training many times on a corpus that is read once, with the same stages as a single run."""

import contextlib
import dataclasses
import time
from collections.abc import Iterable
from typing import Any

from w2v_cli.config.settings import WALKING, Settings
from w2v_cli.config.user_options import UserOptions
from w2v_cli.corpus.inputs import open_input
from w2v_cli.corpus.spool import Spool
from w2v_cli.model.model import Model
from w2v_cli.progress import Progress, Watcher, unwatched
from w2v_cli.training.fitting import Fitting
from w2v_cli.training.initialise import initialise
from w2v_cli.training.reading import read_corpus
from w2v_cli.training.repeatable.processes import SingleProcess
from w2v_cli.training.request import resolve
from w2v_cli.training.sampling import sample_events
from w2v_cli.training.settling import settle

_SETTLING = 0.4  # A trial's length is forecast once it has trained for this many seconds.


class TooLong(Exception):
    """A trial would overrun its time. There is time for only this `share` of it."""

    def __init__(self, share: float) -> None:
        self.share = share


class Trials(contextlib.AbstractContextManager):
    """A corpus that is ready to be trained on with different settings."""

    def __init__(self, corpus: Iterable[Any], user: UserOptions) -> None:
        self.source = open_input(corpus, user.run)
        self.source.keep_in_memory()
        self.request, self._start = resolve(user, self.source)
        self.setup_seconds = 0.0  # This is the longest that a trial has taken to get ready, compiling included.
        self.words = 0  # This many tokens have been trained on, over all trials.
        self._spool = Spool(user.run.temp_dir)
        self._process = SingleProcess()

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def read_first(self, watch: Watcher) -> Settings:
        """Read the corpus, and return the settings that `train` would use, less those that each trial chooses."""
        asked = self.request.settings
        self._read(asked, watch)
        sample_events(self.request, self._start, self._corpus, self._spool, self._process)  # It refuses a seen test.
        settings = settle(self.request, self._corpus, self._process).settings
        self.request = dataclasses.replace(self.request, unset=(), thins_pairs=False)
        return dataclasses.replace(settings, kernel=asked.kernel, parts=asked.parts)

    def _read(self, settings: Settings, watch: Watcher) -> None:
        self._spool.close()
        self._spool = Spool(self.request.run.temp_dir)
        self._read_with = settings
        request = dataclasses.replace(self.request, settings=settings)
        self._corpus = read_corpus(self.source, request, self._start, self._spool, watch, self._process)

    def train(self, settings: Settings, seconds: float) -> tuple[Model, float]:
        """Return a model and its training time. Raise TooLong as soon as it shows that `seconds` are too few."""

        def watch(progress: Progress) -> None:
            if progress.fraction and progress.fraction != 1 and progress.seconds > min(_SETTLING, seconds):
                share = seconds * progress.fraction / progress.seconds
                if share < 0.8 or progress.seconds > seconds:
                    raise TooLong(share)

        started = time.monotonic()
        if any(getattr(settings, name) != getattr(self._read_with, name) for name in WALKING):
            self._read(settings, unwatched)
        request = dataclasses.replace(self.request, settings=settings, benchmarks=[])
        request = settle(request, self._corpus, self._process)
        # A kernel with row rates serves trials without them too, which saves compiling a second one.
        state = initialise(request, self._start, self._corpus, self._process, row_rates=True)
        fitting = Fitting(request, state, self._spool, watch, self._process)
        self.setup_seconds = max(self.setup_seconds, time.monotonic() - started)
        fitting.run()
        self.words += self._corpus.tokens * settings.epochs
        return state.model(), fitting.seconds
