"""Compiling the training kernel in a second process while the first reads the corpus.

Threads cannot do this, since Numba compiles under one lock. All that the second process leaves is an entry in the
compile cache, so if it fails, the run compiles the kernel as usual.
"""

import contextlib
import dataclasses
import gc
import json
import os
import subprocess
import sys
import threading

import numpy as np

from w2v_cli.config.settings import Settings
from w2v_cli.corpus.source import Corpus
from w2v_cli.files.machine import usable_cpus
from w2v_cli.kernels.compiler.jit import awaits_compiling
from w2v_cli.kernels.random import alias_table
from w2v_cli.kernels.train import Job, merge_rows
from w2v_cli.model.vocabulary import PackedWords, Vocabulary
from w2v_cli.training.kernel_choice import HogwildKernel, choose_kernel, choose_plan, hogwild_kernel
from w2v_cli.training.request import Request
from w2v_cli.training.schedule import Schedule
from w2v_cli.training.weights import Weights

_SMALL_TEXT = 10_000_000  # A text of fewer bytes is expected to have too few tokens for the int8 kernel.


class Precompiler(contextlib.AbstractContextManager):
    """The second process. The vocabulary is not known yet, so it compiles the kernel that is likeliest to be chosen."""

    def __init__(self, request: Request, source: Corpus) -> None:
        is_small = not request.run.graph and 0 < getattr(source, "size", 0) < _SMALL_TEXT
        kernel = choose_kernel(request.settings, np.ones(1) if is_small else None)
        likely = dataclasses.replace(request, settings=dataclasses.replace(request.settings, kernel=kernel))
        self._kernel = _kernel_of(likely)
        self._process = None
        can_start = os.path.basename(sys.executable).lower().startswith("python") and usable_cpus() > 1
        if can_start and not likely.settings.repeatable and awaits_compiling(self._kernel.train, self._kernel.plan):
            arguments = json.dumps([likely.settings.stored(), likely.uses_row_rates])
            with contextlib.suppress(OSError):
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__, arguments],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                )

    def wait_if_useful(self, request: Request) -> None:
        """Wait for the process, if it is compiling the kernel that the settled request needs."""
        if self._process and _kernel_of(request).plan == self._kernel.plan:
            # Meanwhile, this process compiles the two small kernels that training also needs.
            alias_table(np.array([0.25, 0.75]))
            rows = np.zeros((0, 1), np.float32)
            merge_rows(rows, rows, rows, np.zeros(0, np.float32))
            self._process.wait()

    def __exit__(self, *_: object) -> None:
        if self._process:
            with self._process:
                self._process.kill()


def _kernel_of(request: Request) -> HogwildKernel:
    settings = request.settings
    return hogwild_kernel(settings, choose_plan(settings, request.uses_row_rates, depth=int(settings.traits.tree)))


def _compile(settings: Settings, row_rates: bool) -> None:
    """Compile a kernel by giving it an empty job on a vocabulary of two words."""
    vocabulary = Vocabulary(PackedWords.of("ab"), np.ones(2, np.int64))
    weights = Weights(settings, vocabulary, np.log([0.5, 0.5]), 1, row_rates=row_rates)
    windows = Schedule(settings, vocabulary, 3, 2).windows
    kernel = hogwild_kernel(settings, weights.plan)
    job = Job(start=0, stop=0, key=0, rate=0.0, rate_slope=0.0, measure_every=1)
    buffers = kernel.new_buffers(weights.network, windows)
    kernel.train(kernel.plan, weights.network, windows, np.frombuffer(b"", np.int32), job, *buffers)


def _exit_with_parent() -> None:
    """Wait for the end of standard input, which comes when the parent ends, even if it is killed."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    gc.disable()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    stored, with_row_rates = json.loads(sys.argv[1])
    _compile(Settings(**stored), with_row_rates)
    os._exit(0)  # Tidying up would take longer than anything that is left to do.
