"""The search: the starting settings, then the presets, then whatever Optuna suggests until time runs out."""

import dataclasses
import logging
import statistics
import time
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import optuna

from w2v_cli.config.settings import NOT_FOR_TUNING, flag
from w2v_cli.config.user_options import UserOptions
from w2v_cli.errors import W2VError
from w2v_cli.evaluation.benchmarks import Asking, Benchmark
from w2v_cli.files.targets import same_file
from w2v_cli.model.model import Model
from w2v_cli.progress import Progress, Watcher
from w2v_cli.training.guard import Diverged
from w2v_cli.tuning.halves import halves
from w2v_cli.tuning.space import NEW_KERNEL, first_guesses, options_of, space_for
from w2v_cli.tuning.trials import TooLong, Trials

log = logging.getLogger(__name__)
_NOT_WRITTEN = (*NOT_FOR_TUNING, "eval", "eval_kind", "score_column", "keep_case", "threads", "temp_dir", "quiet")
_LEAST_TRIALS = 15  # no trial takes more of the budget than leaves room for these, unless the starting one does
_LABEL_SPLITS = 2
_COMPILING = 15  # seconds to allow for a new kernel


class Finding(NamedTuple):
    options: dict[str, Any]
    tuning: float
    held_out: float
    seconds: float  # of training


class Search:
    """`result` can be asked at any moment, as after Ctrl-C."""

    def __init__(self, source: Iterable[Any], given: UserOptions, budget: float, asking: Asking) -> None:
        """Flags are held fixed, and a config is only where it starts."""
        self._budget, self._started = budget, time.monotonic()
        if unfit := [
            name
            for name in NOT_FOR_TUNING
            if name in given.flags or name in ("update", "mpi") and given.options.get(name)
        ]:
            raise W2VError(f"tuning trains afresh, here, and keeps no model, so it takes no {flag(unfit[0])}; drop it")
        self._given = given = dataclasses.replace(
            given, configured={k: v for k, v in given.configured.items() if k not in NOT_FOR_TUNING}
        )
        if not given.run.eval:
            raise W2VError(
                "tuning needs a test; pass --eval FILE, with analogies, word pairs, held-out items or node labels"
            )
        self._trials = Trials(source, given)
        self.paths, self._start = self._trials.corpus.paths, self._trials.request.settings
        # What is hidden must not follow each trial's model, or the test would change.
        unordered = not self._start.ordered or (given.run.item is not None and given.run.order is None)
        self._asking = asking._replace(hide=asking.hide or ("random" if unordered else "last"))
        tests = [
            dataclasses.replace(test, asking=self._asking, splits=_LABEL_SPLITS)
            for test in self._trials.request.benchmarks
        ]
        self._tuning, self._held_out = zip(*map(halves, tests), strict=True)
        self._first: Finding | None = None
        self._best: Finding | None = None
        if shared := [test for test in given.run.eval if any(same_file(test, path) for path in self.paths)]:
            log.warning(f"{shared[0]} is both the corpus and the test, so tuning will reward learning it by heart")
        self.count, self._failed, self._scoring_seconds = 0, 0, 0.0

    @property
    def _left(self) -> float:
        """For training, with time kept back for what cannot be cut short."""
        return self._budget - (time.monotonic() - self._started) - 2 * self._scoring_seconds

    def run(self, watch: Watcher) -> None:
        kind, fixed = self._tuning[0].kind, self._given.flags
        if not (space := space_for(kind, self._start, fixed, self._given.run.graph)):
            raise W2VError("every option that tuning would search is given; drop some of the flags")
        with self._trials, warnings.catch_warnings(action="ignore"):
            self._trials.read(self._start, watch)
            log.info(
                f"searching {' '.join(map(flag, space))}" + f", with --hide {self._asking.hide}" * (kind == "items")
            )
            self._begin()
            optuna.logging.set_verbosity(optuna.logging.ERROR)
            sampler = optuna.samplers.TPESampler(seed=self._start.seed % 2**32, n_startup_trials=5, multivariate=True)
            study = optuna.create_study(direction="maximize", sampler=sampler)
            for guess in first_guesses(kind, self._start, space):
                study.enqueue_trial(guess)
            while self._left > min(self._trials.setup_seconds, self._budget / 4):
                trial = study.ask(space)
                options = options_of(trial.params, fixed)
                if self._best and self._left < max(self._trials.setup_seconds, _COMPILING):
                    compiled = self._start.stored() | self._best.options
                    options |= {name: compiled[name] for name in NEW_KERNEL if name in options}
                study.tell(trial, self._attempt(options, "epochs" in space))
                spent = time.monotonic() - self._started
                watch(Progress("tuning", min(spent / self._budget, 1), self._trials.words, spent))
        if not self._best:
            raise W2VError(f"none of the {self.count} trials could finish; give fewer flags, or raise --budget")

    def _begin(self) -> None:
        try:
            self._first = self._try({}, self._left)
        except TooLong:
            raise W2VError(
                "the starting settings alone would overrun the budget; raise --budget, or tune on a part of the corpus"
            ) from None
        except Diverged as error:  # which the search may mend
            log.warning(f"with the starting settings, {error}")
            self.count = self._failed = 1

    def _attempt(self, options: dict[str, Any], may_shorten: bool) -> float:
        """Its score, or the worst if it has none."""
        longest = max(self._budget / _LEAST_TRIALS, 2 * self._first.seconds if self._first else 0)
        while True:
            try:
                return self._try(options, min(self._left, longest)).tuning
            except TooLong as stop:
                if may_shorten and (epochs := int(options["epochs"] * min(stop.share, 1) * 0.8)) and self._left > 1:
                    options = options | {"epochs": epochs}
                    continue
                fate = "too slow"
            except W2VError as error:
                fate = str(error).partition(",")[0].partition(";")[0]
            self.count, self._failed = self.count + 1, self._failed + 1
            self._tell(fate, options)
            return -1.0

    def _try(self, options: dict[str, Any], seconds: float) -> Finding:
        model, spent = self._trials.train(dataclasses.replace(self._start, **options), seconds)
        started = time.monotonic()
        tuning = _score(self._tuning, model)
        self._scoring_seconds = max(self._scoring_seconds, time.monotonic() - started)
        leads = not self._best or tuning > self._best.tuning
        found = Finding(options, tuning, _score(self._held_out, model) if leads else 0, spent)
        self.count, self._best = self.count + 1, found if leads else self._best
        self._tell(f"{tuning:.4f}{' (best)' * leads} in {spent:.1f} s", options)
        return found

    def _tell(self, outcome: str, options: dict[str, Any]) -> None:
        shown = " ".join(
            f"{name.replace('_', '-')}={value}" for name, value in options.items() if value or "partner" not in name
        )
        log.info(f"trial {self.count}, {max(self._left, 0):.0f} s left: {outcome}  {shown or 'the starting settings'}")

    @property
    def improved(self) -> bool:
        """Whether the held-out half bears the choice out."""
        return self._best is not None and (self._first is None or self._best.held_out > self._first.held_out)

    @property
    def metric(self) -> str:
        return " and ".join(dict.fromkeys(test.headline for test in self._tuning))

    def result(self) -> dict[str, Any] | None:
        """None until a trial has finished. Its options are the starting ones unless others are better."""
        if not self._best:
            return None
        given = self._given.options
        options = given | (self._best.options if self.improved else {})
        idle = {"window"} - self._given.flags.keys() if options.get("window_mode") == "line" else set()
        if not options.get("partners"):
            idle |= {"partners", "partner_power"} - given.keys()
        return {
            "metric": self.metric,
            "trials": self.count,
            "failed_trials": self._failed,
            "improved": self.improved,
            **{
                name: found and {"tuning": found.tuning, "held_out": found.held_out, "training_seconds": found.seconds}
                for name, found in (("start", self._first), ("best", self._best))
            },
            "options": {name: value for name, value in options.items() if name not in (*idle, *_NOT_WRITTEN)},
        }

    def verdict(self) -> str:
        assert self._best
        if self._best is self._first:
            return f"found nothing better than the starting settings in {self.count} trial{'s' * (self.count > 1)}"
        before = f"against {self._first.held_out:.4f} at the start" if self._first else "where the start diverged"
        scores = f"{self.metric} on the held-out half: {self._best.held_out:.4f}, {before}"
        return scores if self.improved else f"nothing better was confirmed, so the starting settings stay; {scores}"


def _score(tests: Iterable[Benchmark], model: Model) -> float:
    results = [(test, test.score(model)) for test in tests]
    if empty := next((test for test, result in results if not result["answered"]), None):
        raise W2VError(
            f"the vocabulary answers nothing in half of {empty.path}; check --eval-kind, or lower --min-count"
        )
    return statistics.mean(result[test.headline] or 0.0 for test, result in results)
