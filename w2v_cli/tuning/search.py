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
from w2v_cli.errors import W2VError
from w2v_cli.evaluation.benchmarks import Asking, Benchmark
from w2v_cli.formats.config import Given
from w2v_cli.model.trained import Model
from w2v_cli.progress import Watcher
from w2v_cli.training.guard import Diverged
from w2v_cli.tuning.halves import halves
from w2v_cli.tuning.space import first_guesses, options_of, space_for
from w2v_cli.tuning.trials import TooLong, Trials

log = logging.getLogger(__name__)
_NOT_WRITTEN = (*NOT_FOR_TUNING, "eval", "eval_kind", "score_column", "threads", "temp_dir", "quiet")
_LEAST_TRIALS = 15  # no trial takes more of the budget than leaves room for these, unless the starting one does
_LABEL_SPLITS = 2


class Finding(NamedTuple):
    options: dict[str, Any]
    tuning: float
    held_out: float
    seconds: float  # of training


class Search:
    """`result` can be asked at any moment, as after Ctrl-C."""

    def __init__(self, source: Iterable[Any], given: Given, budget: float, asking: Asking) -> None:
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
        unordered = self._start.window_mode == "line" or (given.run.item is not None and given.run.order is None)
        self._asking = asking._replace(hide=asking.hide or ("random" if unordered else "last"))
        tests = [
            dataclasses.replace(test, asking=self._asking, splits=_LABEL_SPLITS)
            for test in self._trials.request.benchmarks
        ]
        self._tuning, self._held_out = zip(*map(halves, tests), strict=True)
        self._first = self._best = Finding({}, 0, 0, 0)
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
                study.tell(trial, self._attempt(options_of(trial.params, fixed), "epochs" in space))

    def _begin(self) -> None:
        try:
            self._first = self._best = self._try({}, self._left)
        except TooLong as stop:
            raise W2VError(
                f"the starting settings alone need about {self._budget / max(stop.share, 1e-3):,.0f} s, which is over "
                "the budget; raise --budget, or tune on a part of the corpus"
            ) from None
        except Diverged as error:  # which the search may mend
            log.warning(f"with the starting settings, {error}")
            self.count = self._failed = 1

    def _attempt(self, options: dict[str, Any], may_shorten: bool) -> float:
        """Its score, or the worst if it has none."""
        while True:
            try:
                found = self._try(options, min(self._left, max(self._budget / _LEAST_TRIALS, 2 * self._first.seconds)))
                self._best = max(self._best, found, key=lambda finding: finding.tuning)
                return found.tuning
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
        leads = not self.count or tuning > self._best.tuning
        found = Finding(options, tuning, _score(self._held_out, model) if leads else 0, spent)
        self.count += 1
        self._tell(f"{tuning:.4f}{' (best)' * leads} in {spent:.1f} s", options)
        return found

    def _tell(self, outcome: str, options: dict[str, Any]) -> None:
        shown = " ".join(
            f"{name.replace('_', '-')}={value}" for name, value in options.items() if value or "partner" not in name
        )
        log.info(f"trial {self.count}, {max(self._left, 0):.0f} s left: {outcome}  {shown or 'the starting settings'}")

    def result(self) -> dict[str, Any]:
        first, best, given = self._first, self._best, self._given.options
        options = {name: value for name, value in (given | best.options).items() if name not in _NOT_WRITTEN}
        idle = {"window"} if options.get("window_mode") == "line" else set()
        if not options.get("partners"):
            idle |= {"partners", "partner_power"} - given.keys()
        return {
            "metric": " and ".join(dict.fromkeys(test.headline for test in self._tuning)),
            "trials": self.count,
            "failed_trials": self._failed,
            "improved": bool(best.options) and best.held_out > first.held_out,
            **{
                name: {"tuning": found.tuning, "held_out": found.held_out, "training_seconds": found.seconds}
                for name, found in (("start", first), ("best", best))
            },
            "options": {name: value for name, value in options.items() if name not in idle},
        }

    def verdict(self) -> str:
        first, best, metric = self._first, self._best, self.result()["metric"]
        if not best.options:
            return f"{self.count} trials found nothing better than the starting settings"
        scores = f"{metric} on the held-out half: {best.held_out:.4f}, against {first.held_out:.4f} at the start"
        return scores if best.held_out > first.held_out else f"nothing better was confirmed; {scores}"


def _score(tests: Iterable[Benchmark], model: Model) -> float:
    results = [(test, test.score(model)) for test in tests]
    if empty := next((test for test, result in results if not result["answered"]), None):
        raise W2VError(
            f"the vocabulary answers nothing in half of {empty.path}; check --eval-kind, or lower --min-count"
        )
    return statistics.mean(result[test.headline] or 0.0 for test, result in results)
