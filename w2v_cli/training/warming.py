"""Compiling the training kernel in a second process while the first reads the corpus. Threads would share one lock."""

import contextlib
import gc
import json
import os
import subprocess
import sys
from collections.abc import Iterator

import numpy as np

from w2v_cli.config.settings import Settings
from w2v_cli.files.machine import usable_cpus
from w2v_cli.kernels.compiler.jit import awaits_compiling
from w2v_cli.kernels.state import new_workspace
from w2v_cli.kernels.train import Job, train_job
from w2v_cli.model.vocabulary import PackedWords, Vocabulary
from w2v_cli.training.planning import choose_plan
from w2v_cli.training.schedule import Schedule
from w2v_cli.training.weights import Weights


@contextlib.contextmanager
def compiling_meanwhile(settings: Settings, rated: bool) -> Iterator[None]:
    """All that it leaves is an entry in the cache, so if it fails the run compiles as usual."""
    helper, can_start = None, os.path.basename(sys.executable).lower().startswith("python") and usable_cpus() > 1
    plan = choose_plan(settings, rated, depth=int(settings.traits.tree))
    if can_start and not settings.repeatable and awaits_compiling(train_job, plan):
        with contextlib.suppress(OSError):
            helper = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, json.dumps([settings.stored(), rated])],
                stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            )  # fmt: skip
    try:
        yield
        if helper:
            helper.wait()
    finally:
        if helper:
            helper.kill()
            helper.wait()


def _compile(settings: Settings, rated: bool) -> None:
    vocabulary = Vocabulary(PackedWords.of("ab"), np.ones(2, np.int64))
    weights = Weights(settings, vocabulary, np.log([0.5, 0.5]), 1, rated=rated)
    windows, ids = Schedule(settings, vocabulary, 3, 2).windows, np.frombuffer(b"", np.int32)
    room = new_workspace(weights.plan, weights.network, windows)
    train_job(weights.plan, weights.network, windows, ids, Job(0, 0, 0, 0.0, 0.0, 1), *room)


if __name__ == "__main__":
    gc.disable()
    stored, with_rates = json.loads(sys.argv[1])
    _compile(Settings(**stored), with_rates)
    os._exit(0)  # tidying up would take longer than anything that is left
