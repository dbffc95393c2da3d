"""Training many times on a corpus that is read once."""

import contextlib
import dataclasses
import time
from collections.abc import Iterable
from typing import Any

from w2v_cli.config.settings import WALKING, Settings
from w2v_cli.config.user_options import UserOptions
from w2v_cli.corpus.graphs.lists import EdgeList
from w2v_cli.corpus.inputs import open_input
from w2v_cli.corpus.spool import Spool
from w2v_cli.model.model import Model
from w2v_cli.progress import Progress, Watcher, unwatched
from w2v_cli.training.epochs import Epochs
from w2v_cli.training.parts import with_parts
from w2v_cli.training.reading import read_text
from w2v_cli.training.request import prepare
from w2v_cli.training.rounds import Rounds
from w2v_cli.training.start import begin
from w2v_cli.training.team import Team

_SETTLING = 0.4  # seconds of training before its length is foretold


class TooLong(Exception):
    def __init__(self, share: float) -> None:
        self.share = share  # of the run that there is time for


class Trials(contextlib.AbstractContextManager):
    def __init__(self, source: Iterable[Any], given: UserOptions) -> None:
        self.corpus = open_input(source, given.run)
        self.request, self._origins = prepare(given, self.corpus)
        self.setup_seconds = 0.0  # the longest that it has taken to get ready, compiling included
        self.words = 0  # passed over, in all trials
        self._spool = Spool(given.run.temp_dir)
        if isinstance(self.corpus, EdgeList):
            self.corpus.keeps_graph = True

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def read(self, settings: Settings, watch: Watcher) -> None:
        self._spool.close()
        self._spool, self._read_with = Spool(self.request.run.temp_dir), settings
        request = dataclasses.replace(self.request, settings=settings)
        self._text = read_text(self.corpus, request, self._origins, self._spool, watch, Team())

    def train(self, settings: Settings, seconds: float) -> tuple[Model, float]:
        """Also returns its time. Gives up as soon as it shows that it would take longer."""

        def watch(progress: Progress) -> None:
            if progress.fraction != 1 and progress.seconds > min(_SETTLING, seconds) and progress.fraction:
                share = seconds * progress.fraction / progress.seconds
                if share < 0.8 or progress.seconds > seconds:
                    raise TooLong(share)

        started = time.monotonic()
        if any(getattr(settings, name) != getattr(self._read_with, name) for name in WALKING):
            self.read(settings, unwatched)
        settings = with_parts(settings, len(self._text.vocabulary), Team())
        request = dataclasses.replace(self.request, settings=settings, benchmarks=[])
        trainee = begin(request, self._origins, self._text, Team(), rated=True)  # one kernel serves either way
        epochs = Epochs(
            request, trainee, self._spool, watch, Rounds(trainee, self._spool) if settings.repeatable else None
        )
        self.setup_seconds = max(self.setup_seconds, time.monotonic() - started)
        epochs.run()
        self.words += self._text.tokens * settings.epochs
        return trainee.model(), epochs.seconds
