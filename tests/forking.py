"""Running the command in a process that is forked with its imports done, which saves about a second each time."""

import functools
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from w2v_cli.cli.main import main


def run_forked(arguments):
    """Run the command with an empty standard input, and return what `subprocess.run` would."""
    with tempfile.TemporaryDirectory() as folder:
        process = _fork_server().Process(target=_run_command, args=(arguments, dict(os.environ), folder), daemon=True)
        process.start()
        process.join(300)
        process.kill()
        stdout = Path(folder, "out").read_bytes()
        stderr = Path(folder, "err").read_bytes()
        return subprocess.CompletedProcess(arguments, process.exitcode, stdout, stderr)


@functools.cache
def _fork_server():
    """Return the context that forks processes. Windows has none, so there each one starts afresh."""
    if sys.platform == "win32":
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["forking", "w2v_cli.api", "w2v_cli.training.run", "pytest"])
    return context


def _run_command(arguments, environment, folder):
    """Run the command in the new process, with its output going to files in `folder`."""
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(Path(folder, "out"), os.O_WRONLY | os.O_CREAT), 1)
    os.dup2(os.open(Path(folder, "err"), os.O_WRONLY | os.O_CREAT), 2)
    sys.argv = ["w2v", *arguments]
    main()
