"""The search: the starting settings, then the presets, then whatever Optuna suggests until time runs out."""

import dataclasses
import json
import logging
import statistics
import time
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import optuna

from w2v_cli.config.settings import NOT_FOR_TUNING, flag, in_sections
from w2v_cli.config.user_options import UserOptions, write_config
from w2v_cli.errors import W2VError, plural
from w2v_cli.evaluation.items import ItemTest
from w2v_cli.evaluation.kinds import Benchmark
from w2v_cli.model.model import Model
from w2v_cli.progress import Progress, Watcher
from w2v_cli.training.divergence import Diverged
from w2v_cli.tuning.space import NEW_KERNEL, first_guesses, options_of, space_for
from w2v_cli.tuning.trials import TooLong, Trials

log = logging.getLogger(__name__)
# These options belong to the search, and not to the config that it writes.
_NOT_WRITTEN = (*NOT_FOR_TUNING, *in_sections("Scoring"), "threads", "temp_dir", "quiet")
_LEAST_TRIALS = 15  # A trial may take only so long that this many would fit, unless the starting one takes longer.
_LABEL_SPLITS = 2
_COMPILING_SECONDS = 15  # This much time is allowed for compiling a new kernel.


class Finding(NamedTuple):
    """The result of one trial."""

    options: dict[str, Any]
    tuning: float  # The score on the half that chooses.
    held_out: float  # The score on the other half, which is measured only if the trial leads.
    seconds: float  # Of training.


class Search:
    """A search within a budget of seconds.

    Options that were given as flags are held fixed, and a config only says where the search starts.
    """

    def __init__(self, source: Iterable[Any], user: UserOptions, budget: float, item_test: ItemTest) -> None:
        self._budget = budget
        self._started = time.monotonic()
        for name in NOT_FOR_TUNING:
            if name in user.flags or (name in ("update", "mpi") and user.options.get(name)):
                raise W2VError(
                    f"tuning starts afresh on one machine and keeps no model, so it takes no {flag(name)}; drop it"
                )
        configured = {name: value for name, value in user.configured.items() if name not in NOT_FOR_TUNING}
        self._user = user = dataclasses.replace(user, configured=configured)
        if not user.run.eval:
            raise W2VError(
                "tuning needs a test; pass --eval FILE, with analogies, word pairs, held-out items, labels or links"
            )
        self._trials = Trials(source, user)
        self.paths = self._trials.source.paths
        self._start = self._trials.request.settings
        # What is hidden must not follow each trial's model, or the test would change.
        ordered = self._start.ordered and (user.run.item is None or user.run.order is not None)
        item_test = item_test._replace(hide=item_test.hiding(ordered))
        benchmarks = self._trials.request.benchmarks
        tests = [dataclasses.replace(test, item_test=item_test, splits=_LABEL_SPLITS) for test in benchmarks]
        self._tuning, self._held_out = zip(*(test.halves() for test in tests), strict=True)
        self._first: Finding | None = None
        self._best: Finding | None = None
        self.count = 0  # Of trials.
        self._failed = 0
        self._scoring_seconds = 0.0

    @property
    def _left(self) -> float:
        """The seconds that are left for training, after keeping some back for scoring."""
        return self._budget - (time.monotonic() - self._started) - 2 * self._scoring_seconds

    def run(self, output: str | None, watch: Watcher) -> dict[str, Any]:
        """Search, and write the best settings to any `output`, even if the search is interrupted."""
        try:
            self._search(watch)
        except KeyboardInterrupt:
            if self._best:
                options = self._conclude(output)["options"]
                log.warning(f"the best options so far are {json.dumps(options, ensure_ascii=False)}")
            raise
        return self._conclude(output)

    def _search(self, watch: Watcher) -> None:
        kind = self._tuning[0].kind
        fixed = self._user.flags
        space = space_for(kind, self._start, fixed, self._user.run.graph)
        if not space:
            raise W2VError("every option that tuning would search is given; drop some of the flags")
        with self._trials, warnings.catch_warnings(action="ignore"):
            self._start = self._trials.read_first(watch)
            hiding = f", with --hide {self._tuning[0].item_test.hide}" if kind == "items" else ""
            log.info(f"searching {' '.join(map(flag, space))}{hiding}")
            self._begin()
            optuna.logging.set_verbosity(optuna.logging.ERROR)
            sampler = optuna.samplers.TPESampler(seed=self._start.seed % 2**32, n_startup_trials=5, multivariate=True)
            study = optuna.create_study(direction="maximize", sampler=sampler)
            for guess in first_guesses(kind, self._start, space):
                study.enqueue_trial(guess)
            while self._left > min(self._trials.setup_seconds, self._budget / 4):
                trial = study.ask(space)
                params = dict(trial.params)
                if self._best and self._left < max(self._trials.setup_seconds, _COMPILING_SECONDS):
                    compiled = self._start.stored() | self._best.options
                    params |= {name: compiled[name] for name in NEW_KERNEL if name in params}
                    if (
                        "exponential" in (params.get("window_mode"), compiled["window_mode"])
                        and "window_mode" in params
                    ):
                        params["window_mode"] = compiled["window_mode"]
                study.tell(trial, self._attempt(options_of(params, fixed), "epochs" in space))
                spent = time.monotonic() - self._started
                watch(Progress("tuning", min(spent / self._budget, 1), self._trials.words, spent))

    def _begin(self) -> None:
        try:
            self._first = self._try({}, self._left)
        except TooLong:
            raise W2VError(
                "the starting settings alone would overrun the budget; raise --budget, or tune on a part of the corpus"
            ) from None
        except Diverged as error:  # The search may find settings that do not.
            log.warning(f"with the starting settings, {error}")
            self.count = self._failed = 1

    def _attempt(self, options: dict[str, Any], may_shorten: bool) -> float:
        """Return a trial's score, or the worst possible if it fails. One that is too slow may get fewer epochs."""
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
            self.count += 1
            self._failed += 1
            self._tell(fate, options)
            return -1.0

    def _try(self, options: dict[str, Any], seconds: float) -> Finding:
        model, spent = self._trials.train(dataclasses.replace(self._start, **options), seconds)
        started = time.monotonic()
        tuning = _score(self._tuning, model)
        self._scoring_seconds = max(self._scoring_seconds, time.monotonic() - started)
        leads = not self._best or tuning > self._best.tuning
        found = Finding(options, tuning, _score(self._held_out, model) if leads else 0, spent)
        self.count += 1
        if leads:
            self._best = found
        self._tell(f"{tuning:.4f}{' (best)' if leads else ''} in {spent:.1f} s", options)
        return found

    def _tell(self, outcome: str, options: dict[str, Any]) -> None:
        shown = " ".join(
            f"{name.replace('_', '-')}={value}" for name, value in options.items() if value or "partner" not in name
        )
        log.info(f"trial {self.count}, {max(self._left, 0):.0f} s left: {outcome}  {shown or 'the starting settings'}")

    def _conclude(self, output: str | None) -> dict[str, Any]:
        """Report and return the outcome. The starting options stay unless the held-out half bears the choice out."""
        first, best = self._first, self._best
        if not best:
            raise W2VError(f"none of the {self.count} trials could finish; give fewer flags, or raise --budget")
        improved = first is None or best.held_out > first.held_out
        # A config file takes the place of the preset for items, so it must hold that preset's options.
        given = self._user.defaults | self._user.options
        options = given | (best.options if improved else {})
        unused = (
            {"window"} - self._user.flags.keys() if options.get("window_mode") in ("line", "exponential") else set()
        )
        if not options.get("partners"):
            unused |= {"partners", "partner_power"} - given.keys()
        options = {name: value for name, value in options.items() if name not in (*unused, *_NOT_WRITTEN)}

        metric = " and ".join(dict.fromkeys(test.headline for test in self._tuning))
        before = f"against {first.held_out:.4f} at the start" if first else "where the start diverged"
        verdict = f"{metric} on the held-out half: {best.held_out:.4f}, {before}"
        if not improved:
            verdict = f"found nothing better than the starting settings in {plural(self.count, 'trial')}; {verdict}"
        log.log(logging.INFO if improved else logging.WARNING, verdict)
        if output:
            write_config(output, options, f"From w2v tune: {verdict}.")
        scores = {
            name: found and {"tuning": found.tuning, "held_out": found.held_out, "training_seconds": found.seconds}
            for name, found in (("start", first), ("best", best))
        }
        summary = {"metric": metric, "trials": self.count, "failed_trials": self._failed, "improved": improved}
        return summary | scores | {"options": options}


def _score(tests: Iterable[Benchmark], model: Model) -> float:
    results = [(test, test.score(model)) for test in tests]
    for test, result in results:
        if not result["answered"]:
            raise W2VError(
                f"the model can score nothing in one half of {test.path}; check --eval-kind, or lower --min-count"
            )
    return statistics.mean(result[test.headline] or 0.0 for test, result in results)
