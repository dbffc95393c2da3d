"""Signals, kills, full disks and broken caches, through the real command."""

import os
import random
import re
import resource
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from support import FIXTURES, ROOT, SMALL, group_precision, objects, refusal, start, w2v, write

import w2v_cli

LONG = [*SMALL, "--threads", 1, "--epochs", 300]
OFTEN = ["--checkpoint", "c.npz", "--checkpoint-every", "0.001s", "--resume"]
# Sends a signal from inside the n-th save, with its file half written.
SIGNAL_IN_SAVE = """
import itertools, os, time
from w2v_cli.formats.archive import Writer
add, calls = Writer.add_in_parts, itertools.count(1)
def add_in_parts(writer, name, dtype, shape, parts):
    add(writer, name, dtype, shape, parts)
    if len(shape) == 2 and next(calls) in {calls}:
        os.kill(os.getpid(), {signal})
        time.sleep(60)
Writer.add_in_parts = add_in_parts
"""


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)


def limited(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_ctrl_c_exits_130_and_leaves_nothing(corpus):
    with start("train", corpus, *SMALL, "--epochs", 10**6, "--temp-dir", ".") as process:
        next(line for line in process.stderr if "vocabulary" in line)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130 and "Traceback" not in process.stderr.read()
    assert os.listdir() == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_and_a_piped_corpus_resumes_exactly(corpus, number):
    if number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN:
        pytest.skip("running under nohup")
    with open(corpus) as text, start("train", "-", *LONG, "--checkpoint", "c.npz", stdin=text) as process:
        next(line for line in process.stderr if line.startswith("epoch"))
        process.send_signal(number)
        assert process.wait() == 128 + number and "--resume" in process.stderr.read()
    (facts,) = objects(w2v("info", "c.npz", "--json"))
    assert facts["kind"] == "checkpoint" and 0 < facts["done"] < 1
    w2v("predict", "c.npz", "g0w0")
    w2v("train", "-", *LONG, "--checkpoint", "c.npz", "--resume", stdin=corpus.read_bytes())
    w2v("train", corpus, *LONG, "-o", "whole.npz")
    assert Path("model.npz").read_bytes() == Path("whole.npz").read_bytes()


def test_a_second_ctrl_c_abandons_the_save(corpus):
    w2v("train", corpus, *LONG, *OFTEN, prelude=SIGNAL_IN_SAVE.format(calls=(3, 4), signal=2), status=130)
    assert os.listdir() == ["c.npz"] and w2v_cli.load("c.npz")._model.checkpoint


def test_kill_9_at_any_moment_loses_only_recent_work(corpus, model):
    shutil.copy(model, "model.npz")
    chance = random.Random(0)
    for _ in range(3):
        w2v("train", corpus, *LONG, *OFTEN, prelude=SIGNAL_IN_SAVE.format(calls=(5,), signal=9), status=-9)
        assert len(list(Path().glob(".*.partial"))) == 1 and w2v_cli.load("c.npz")._model.checkpoint
        before = os.stat("c.npz").st_mtime_ns
        with start("train", corpus, *LONG, *OFTEN) as process:
            wait_for(lambda before=before: os.stat("c.npz").st_mtime_ns != before, process)
            time.sleep(chance.uniform(0, 0.1))
            process.kill()
        assert w2v_cli.load("c.npz")._model.checkpoint and Path("model.npz").read_bytes() == model.read_bytes()
    w2v("train", corpus, *LONG, "--checkpoint", "c.npz", "--resume")
    w2v("train", corpus, *LONG, "-o", "whole.npz")
    assert np.array_equal(w2v_cli.load("model.npz").matrix, w2v_cli.load("whole.npz").matrix)
    assert sorted(os.listdir()) == ["c.npz", "model.1.npz", "model.npz", "whole.npz"]


def test_no_room_for_the_spool(corpus, model):
    write("model.npz", "old")
    assert re.search(
        "cannot write the encoded corpus.*--temp-dir", refusal("train", corpus, *SMALL, preexec_fn=limited(20_000))
    )
    assert Path("model.npz").read_text() == "old"


def test_an_output_that_cannot_fit_is_refused_before_training(model):
    write("c.txt", " ".join(map(str, range(1000))))
    message = refusal("train", "c.txt", *SMALL, "--min-count", 1, preexec_fn=limited(20_000))
    assert "file-size limit" in message and "\nepoch" not in message


def test_failed_saves_keep_the_old_files_and_rescue_the_vectors(model):
    write("c.txt", " ".join(map(str, range(1000))))
    write("model.npz", "old")
    earlier = write("c.npz", (FIXTURES / "checkpoint-v1.npz").read_bytes()).read_bytes()
    message = refusal(
        "train", "c.txt", *SMALL, "--min-count=1", "--checkpoint=c.npz", "--force", preexec_fn=limited(90_000)
    )
    assert "checkpoint was not saved" in message and "cannot write model.npz: File too large" in message
    assert len(w2v_cli.load(re.search(r"safe in (\S+);", message)[1])) == 1000
    assert Path("model.npz").read_text() == "old" and Path("c.npz").read_bytes() == earlier
    assert not list(Path().glob(".*"))


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_at_the_end_does_not_lose_the_model(corpus):
    message = refusal("train", corpus, *SMALL, "-o", "/dev/full")
    assert "No space left" in message and w2v_cli.load(re.search(r"safe in (\S+);", message)[1]).counts
    assert "its outputs are written" in refusal("train", corpus, *SMALL, "--report", "/dev/full")


def test_an_error_in_a_worker_ends_the_run(corpus):
    fault = """
import itertools
from w2v_cli.corpus.spool import Spool
calls = itertools.count()
Spool.release = lambda *_: 1 / (next(calls) - 20)
"""
    assert "ZeroDivisionError" in refusal("train", corpus, *SMALL, "--threads", 3, "--epochs", 10**6, prelude=fault)
    assert os.listdir() == []


def test_first_runs_at_once_then_a_hit_then_a_damaged_cache(corpus, tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    runs = [start("vocab", corpus, "-o", f"{i}.txt", env=os.environ | cache) for i in range(3)]
    messages = [process.communicate()[1] for process in runs]
    assert [process.returncode for process in runs] == [0, 0, 0] and "compiling" in messages[0]
    assert "compil" not in w2v("vocab", corpus, env=cache).stderr
    for path in (tmp_path / "cache").rglob("*.nbc"):
        content = path.read_bytes()
        path.write_bytes(content[:4096] + bytes(4096) + content[8192:])
    assert "damaged" in w2v("vocab", corpus, env=cache).stderr
    done = w2v("vocab", corpus, env=cache)
    assert "compil" not in done.stderr and done.stdout == (tmp_path / "0.txt").read_text()


def test_a_second_process_compiles_the_very_kernel_that_the_run_needs(corpus, tmp_path):
    """The run itself may not compile it."""
    prelude = """from w2v_cli.kernels.compiler import jit
from w2v_cli.training import precompile
precompile.usable_cpus, save = lambda: 2, jit._CheckedFiles.save
jit._CheckedFiles.save = lambda self, *entry: save(self, *entry) if "train_job" not in self._prefix else 1 / 0"""
    done = w2v("train", corpus, *SMALL, prelude=prelude, env={"NUMBA_CACHE_DIR": str(tmp_path / "cache")})
    assert "compiling" in done.stderr and "cannot write" not in done.stderr


def test_a_generic_cpu_with_nowhere_to_cache(corpus):
    shutil.copytree(ROOT / "w2v_cli", "w2v_cli", ignore=shutil.ignore_patterns("__pycache__"))
    write("w2v_cli/kernels/__pycache__", "a file, which stops even root from making this folder")
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], os.devnull + "/none")
    done = w2v("train", corpus, *SMALL, "--objective", "nce", env=nowhere | {"NUMBA_CPU_NAME": "generic"})
    assert done.stderr.count("cannot write the compile cache") == 1
    assert group_precision(w2v_cli.load("model.npz")) > 0.97
