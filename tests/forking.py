"""Running the command in a process that is forked with its imports done, which saves about a second each time."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from w2v_cli.cli.main import main

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["forking", "w2v_cli.api", "w2v_cli.training.run", "pytest"])


def _become_the_command(arguments, environment, folder):
    os.environ.clear()
    os.environ.update(environment)
    for number, name, mode in ((0, os.devnull, os.O_RDONLY), (1, "out", os.O_WRONLY), (2, "err", os.O_WRONLY)):
        os.dup2(os.open(Path(folder, name), mode | os.O_CREAT), number)
    sys.argv = ["w2v", *arguments]
    main()


def run_forked(arguments):
    with tempfile.TemporaryDirectory() as folder:
        process = _forks.Process(target=_become_the_command, args=(arguments, dict(os.environ), folder), daemon=True)
        process.start()
        process.join(300)
        process.kill()
        printed = (Path(folder, name).read_bytes() for name in ("out", "err"))
        return subprocess.CompletedProcess(arguments, process.exitcode, *printed)
