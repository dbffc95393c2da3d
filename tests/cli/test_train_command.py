"""`w2v train` as a user runs it."""

import gzip
import json
import os
import pty
import stat
import subprocess
import termios
from pathlib import Path

import numpy as np
import pytest
from support import COMMAND, DIM, SMALL, group_precision, objects, refusal, start, w2v, write

import w2v_cli

QUESTIONS = ": groups\ng0w0 g0w1 g1w0 g1w1\ng0w0 g0w1 g1w0 absent\n"


def test_the_two_commands_need_no_other_word(corpus):
    trained = w2v("train", corpus, "--report", "-")
    report = json.loads(trained.stdout)
    assert (report["tokens"], report["vocabulary"]) == (len(corpus.read_text().split()), 96)
    assert len(report["losses"]) == report["settings"]["epochs"] and report["pairs"] > 0 and report["seconds"] > 0
    assert "\r" not in trained.stderr
    assert "model-labelled" in w2v("eval", "analogies").stdout
    assert "Coverage: 50.0%" in w2v("eval", "analogies", write("q.txt", QUESTIONS)).stdout


@pytest.mark.parametrize("format", ["text", "binary", "model"])
def test_a_whole_pipeline(corpus, format):
    arguments = ("train", "-", *SMALL, "-o", "-", "--format", format)
    vectors = w2v(*arguments, stdin=gzip.compress(corpus.read_bytes()), raw=True).stdout
    (result,) = objects(w2v("eval", "analogies", "-", write("q.txt", QUESTIONS), "--json", stdin=vectors))
    assert (result["answered"], result["total"]) == (1, 2)
    assert os.listdir() == ["q.txt"]


def test_several_outputs_hold_the_same_vectors(corpus):
    names = ["a.npz", "b.txt", "c.bin", "d.vec.xz"]
    assert w2v("train", corpus, *SMALL, "--quiet", *(part for name in names for part in ("-o", name))).stderr == ""
    first, *others = map(w2v_cli.load, names)
    assert all(np.array_equal(first.matrix, other.matrix) for other in others) and group_precision(first) > 0.97
    assert Path("d.vec.xz").read_bytes().startswith(b"\xfd7zXZ")


def test_pipes_are_written_to_and_links_are_followed(corpus):
    os.mkfifo("pipe")
    write("real.txt", "").chmod(0o600)
    os.symlink("real.txt", "link.txt")
    with start("train", corpus, *SMALL, "-o", "pipe", "-o", "link.txt", "-o", os.devnull) as process:
        piped = Path("pipe").read_text()
        assert process.wait() == 0
    assert piped == Path("real.txt").read_text() and piped.startswith(f"96 {DIM}\n")
    assert stat.S_ISFIFO(os.stat("pipe").st_mode) and os.path.islink("link.txt")
    assert stat.S_IMODE(os.stat("real.txt").st_mode) == 0o600


def test_flags_win_over_the_config(corpus):
    write("c.toml", f'\ufeffdim = {DIM}\r\nmin-count = 2\nlowercase = true\nepochs = 9\noutput = "m.npz"\n')
    w2v("train", corpus, "--config", "c.toml", "--epochs", 1, "--no-lowercase")
    settings = w2v_cli.load("m.npz")._model.settings
    assert (settings.dim, settings.min_count, settings.epochs, settings.lowercase) == (DIM, 2, 1, False)


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        (None, [], "cannot read c.txt"),
        (" \n", [], "c.txt is empty"),
        ("a b c\n", [], "lower --min-count"),
        ("a\nb\n" * 9, [], "no pair to train"),
        ("a b\n" * 9, ["--sample", "1e-12"], "--sample 0"),
        ("a b\n" * 9, ["--window", 0], "--window must be a whole number from 1"),
        ("a b\n" * 9, ["--lr", "nan"], "--lr must be"),
        ("a b\n" * 9, ["--encoding", "base64"], "--encoding must be"),
        ("a b\n" * 9, ["--checkpoint-every", "soon"], "such as 2s"),
        ("a b\n" * 9, ["--resume"], "needs --checkpoint"),
        ("a b\n" * 9, ["--temp-dir", "absent"], "--temp-dir"),
        (b"\xff", ["-o", "out.doc"], "cannot tell the format of out.doc"),
        (b"\xff", ["-o", "absent/out.txt"], "cannot write absent/out.txt"),
        (b"\xff", ["-o", "./c.txt"], "both an input and an output"),
        (b"\xff", ["--report", "kept.txt"], "named for two outputs"),
        (b"\xff", ["--eval", "absent"], "cannot read absent"),
        (" ".join(map(str, range(10**6))), ["--min-count", 1, "--dim", 65_536], "lower --dim"),
    ],
    ids=range(17),
)
def test_bad_input_names_its_cause_and_loses_nothing(text, arguments, message):
    if text is not None:
        write("c.txt", text)
    write("kept.txt", "precious")
    assert message in refusal("train", "c.txt", "--dim", DIM, "-okept.txt", "--force", *arguments).splitlines()[-1]
    assert Path("kept.txt").read_text() == "precious" and set(os.listdir()) <= {"c.txt", "kept.txt"}


def test_a_terminal_gets_a_bar(corpus):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    shown = ""
    with subprocess.Popen(
        [*COMMAND, "train", write("big.txt", corpus.read_text() * 200), *map(str, SMALL), "--epochs", "300"],
        stderr=theirs,
    ) as process:
        os.close(theirs)
        try:
            while not all(part in shown for part in ("%|", "words/s", "loss", "rate", "left")):
                shown += os.read(ours, 4096).decode(errors="replace")
        finally:
            process.kill()
    os.close(ours)
    assert "\r" in shown and "epoch" in shown
