"""Several ranks under a real mpiexec."""

import gzip
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from support import COMMAND, SMALL, w2v, write

MPIEXEC = Path(sys.executable).with_name("mpiexec")
LONG = [*SMALL, "--epochs", 15, "--checkpoint", "run.npz", "--checkpoint-every", "0.05s", "--resume"]


def launch(ranks, *arguments):
    command = [MPIEXEC, "-n", ranks, *COMMAND, "train", *arguments, "--mpi"]
    return subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def together(ranks, *arguments, status=0):
    job = launch(ranks, *arguments)
    _, messages = job.communicate(timeout=200)
    assert job.returncode == status and "Traceback" not in messages, messages
    return messages


def alone(*arguments):
    w2v("train", *arguments, "--repeatable", "-o", "alone.npz", "-o", "alone.txt")
    return Path("alone.npz").read_bytes()


@pytest.mark.parametrize(
    ("ranks", "flags"),
    [
        (1, []),
        (2, ["--objective", "nce", "--threads", 2, "--vectors", "sum", "--center"]),
        (3, ["--objective", "sampled-softmax", "--parts", 7, "--sample", 1e-3]),
        (4, ["--parts", 4, "--lowercase", "--no-shuffle"]),
    ],
)
def test_ranks_do_not_change_a_byte(corpus, ranks, flags):
    expected = alone(corpus, *SMALL, *flags)
    messages = together(ranks, corpus, *SMALL, *flags, "-o", "model.npz", "-o", "model.txt", "--report", "report.json")
    assert Path("model.npz").read_bytes() == expected
    assert Path("model.txt").read_bytes() == Path("alone.txt").read_bytes()
    report = json.loads(Path("report.json").read_text())
    assert report["ranks"] == ranks and (report["bytes_sent"] > 0) == (report["waiting_seconds"] > 0) == (ranks > 1)
    assert messages.count("in the vocabulary") == messages.count("wrote") == 1


def test_files_of_all_kinds_are_shared_out(corpus, model):
    lines = corpus.read_text().splitlines(keepends=True)
    write("texts/a.txt", "\ufeff" + "".join(lines[:900]).replace("\n", "\r\n").rstrip())
    write("texts/b.gz", gzip.compress("".join(lines[900:]).encode()))
    write("texts/c.txt", "")
    write("texts/d.txt", " ".join(f"n{i % 9}" for i in range(9000)) + "\nn1 g0w0\n")
    expected = alone("texts", "--update", model, "--epochs", 1)
    together(5, "texts", "--update", model, "--epochs", 1)
    assert Path("model.npz").read_bytes() == expected


def test_the_first_rank_reads_what_cannot_be_split(corpus):
    write("edges.txt", "".join(" ".join(line.split()[:2]) + "\n" for line in corpus.read_text().splitlines()))
    flags = ["edges.txt", "--graph", *SMALL, "--walks", 3, "--parts", 4]
    expected = alone(*flags)
    together(2, *flags)
    assert Path("model.npz").read_bytes() == expected


def test_python_returns_the_model_on_the_first_rank(corpus):
    call = f"w2v_cli.train({str(corpus)!r}, dim=10, sample=0, epochs=1, mpi=True, output='model.npz')"
    expected = alone(corpus, *SMALL, "--epochs", 1)
    printed = subprocess.check_output([MPIEXEC, "-n", "2", sys.executable, "-c", f"import w2v_cli; print(len({call}))"])
    assert printed == b"96\n" and Path("model.npz").read_bytes() == expected


def test_a_failure_is_told_once(corpus):
    write("late.txt", corpus.read_bytes() + b"\xff\n")
    for arguments, message in (
        (["late.txt"], "rank 2: late.txt from byte"),
        (["missing.txt"], "cannot read missing.txt"),
        ([corpus, "--vocab", "-"], "not - or a pipe"),
        (["-"], "not - or a pipe"),
        ([corpus, "--parts", 2], "pass --parts 3"),
        ([corpus, "--dim", "many"], "not a valid integer"),
    ):
        messages = together(3, *arguments, status=2)
        assert message in messages and messages.lower().count("error:") == 1


def test_a_config_that_one_rank_cannot_see_stops_all(corpus):
    write("here/c.toml", "dim = 10")
    rank = [*COMMAND, "train", corpus, "--config", "c.toml", "--mpi"]
    command = [MPIEXEC, "-n", "1", "-wdir", "here", *rank, ":", "-n", "1", *rank]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=100)
    assert done.returncode == 2 and done.stderr.count("error: rank 1: cannot read c.toml") == 1


def test_forgetting_the_flag_gets_a_warning(corpus):
    assert "pass --mpi" in w2v("train", corpus, *SMALL, env={"PMI_SIZE": "2"}).stderr


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_run_whose_rank_is_killed_resumes_on_other_ranks(corpus, ending):
    job, deadline = launch(3, corpus, *LONG, "--parts", 4), time.monotonic() + 100
    while not os.path.exists("run.npz") and job.poll() is None and time.monotonic() < deadline:
        time.sleep(0.02)
    ranks = [child for child in psutil.Process(job.pid).children(recursive=True) if "PMI_RANK" in child.environ()]
    next(rank for rank in ranks if rank.environ()["PMI_RANK"] == "1").send_signal(ending)
    _, messages = job.communicate(timeout=60)
    assert job.returncode and not psutil.wait_procs(ranks, 10)[1] and not os.path.exists("model.npz")
    assert ("saved the unfinished run" in messages) == (ending == signal.SIGTERM)
    assert "resuming" in together(2, corpus, *LONG, "--checkpoint-every", "1h")
    assert Path("model.npz").read_bytes() == alone(corpus, *LONG[:6], "--parts", 4)
