"""Resuming, updating, starting from vectors, and watching."""

import functools
import os
import threading
import time

import numpy as np
import pytest
from support import TREE, group_precision, grouped_lines, train, write, write_lines

import w2v_cli
from w2v_cli import W2VError
from w2v_cli.training import hogwild, kernel_choice, saving
from w2v_cli.training.workers import JobQueue


def interrupt(source, after_jobs, **options):
    """Stop as Ctrl-C would, in the middle of an epoch."""
    run, take = hogwild.HogwildScheduler.run, JobQueue.take
    queues, lock = [], threading.Lock()

    def take_some(queue):
        with lock:
            queues.append(queue)
            return take(queue) if queue.progress.jobs_done < after_jobs else None

    def run_then_stop(self, should_pause):
        run(self, should_pause)
        if queues[0].progress.jobs_done == after_jobs:
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(JobQueue, "take", take_some)
        patch.setattr(hogwild.HogwildScheduler, "run", run_then_stop)
        train(source, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"sample": 1e-3},
        {"kernel": "int8"},
        {"config": "history", "epochs": 5, "attributes": "attributes.txt"},
        {"objective": "nce", "center": True},
        {"objective": TREE, "window_mode": "line"},
        {"objective": "sampled-softmax", "architecture": "cbow", "context": "forward", "shuffle": False},
    ],
)
def test_resuming_on_one_thread_is_exact(corpus, options):
    write("attributes.txt", "g0w0 x y\ng0w1 x\nunseen y\n")
    options = {"epochs": 5} | options
    whole = train(corpus, output="whole.npz", **options)
    options = options | {"checkpoint": "c.npz", "resume": True, "output": "resumed.npz"}
    interrupt(corpus, 7, **options)
    jobs = w2v_cli.load("c.npz")._model.checkpoint.state.jobs
    interrupt(corpus, 2 * jobs, **options)  # at an epoch's very end
    resumed = train(corpus, **options)
    assert resumed.report["resumed_at"] == 2 / 5 and resumed.report["pairs"] == whole.report["pairs"]
    with np.load("whole.npz") as one, np.load("resumed.npz") as other:
        assert all(np.array_equal(one[field], other[field]) for field in one.files)


def test_an_interrupt_while_a_worker_starts_waits_for_its_job(corpus):
    in_job, start, train_job = threading.Event(), threading.Thread.start, kernel_choice.train_job

    @functools.wraps(train_job)
    def slow_job(*arguments):
        if threading.current_thread() is not threading.main_thread():
            in_job.set()
            time.sleep(0.3)
        return train_job(*arguments)

    def interrupted_start(thread):
        start(thread)
        in_job.wait()
        raise KeyboardInterrupt

    def run(self, *arguments, run=hogwild.HogwildScheduler.run):
        patch.setattr(threading.Thread, "start", interrupted_start)
        run(self, *arguments)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(kernel_choice, "train_job", slow_job)
        patch.setattr(hogwild.HogwildScheduler, "run", run)
        train(corpus, checkpoint="c.npz")
    assert np.array_equal(train(corpus, checkpoint="c.npz", resume=True).matrix, train(corpus).matrix)


def test_threads_may_change_and_nothing_is_skipped_or_repeated(corpus):
    options = {"checkpoint": "c.npz", "resume": True, "sample": 1e-3}
    interrupt(corpus, 9, threads=3, **options)
    resumed = train(corpus, threads=2, **options)
    assert resumed.report["pairs"] == train(corpus, sample=1e-3).report["pairs"] and group_precision(resumed) > 0.97


def test_resuming_a_finished_run_only_rewrites_its_outputs(corpus):
    first = train(corpus, checkpoint="c.npz", resume=True)
    saved = os.stat("c.npz").st_ino
    again = train(corpus, checkpoint="c.npz", resume=True, output="v.bin", threads=2)
    assert (first.report["resumed_at"], again.report["resumed_at"], os.stat("c.npz").st_ino) == (0, 1, saved)
    assert np.array_equal(w2v_cli.load("v.bin").matrix, first.matrix)


def test_differences_are_refused_by_name(corpus, model):
    options = {"checkpoint": "c.npz", "resume": True}
    interrupt(corpus, 3, **options)
    with pytest.raises(W2VError, match="--window was 5 and is now 4"):
        train(corpus, window=4, **options)
    with pytest.raises(W2VError, match="--vocab differs"):
        train(corpus, vocab=write("words", "g0w0\ng0w1\n"), **options)
    with pytest.raises(W2VError, match="the corpus differs"):
        train(write("reordered", "".join(corpus.read_text().splitlines(True)[::-1])), **options)
    with pytest.raises(W2VError, match="not a checkpoint"):
        train(corpus, checkpoint=model, resume=True)
    with pytest.raises(W2VError, match="already holds a trained model"):
        train(corpus, checkpoint=model)


def test_a_long_run_is_saved_even_without_a_checkpoint(corpus, monkeypatch, caplog):
    interrupt(corpus, 5, output="v.txt")
    assert os.listdir() == []
    monkeypatch.setattr(saving, "WORTH_SAVING", 0)
    interrupt(corpus, 5, output="v.txt")
    assert "--checkpoint v.txt.interrupted.npz --resume" in caplog.text
    assert np.array_equal(train(corpus, checkpoint="v.txt.interrupted.npz", resume=True).matrix, train(corpus).matrix)


def test_update_merges_counts_and_admits_a_word_on_its_second_day(corpus):
    lines = [line.split() for line in corpus.read_text().splitlines()]
    first = train(
        [*lines, *[["g0w0", "slow"]] * 3], objective="nce", window=3, epochs=5, keep_rare=True, output="m.npz"
    )
    second = w2v_cli.train([["G0w0", "g0w0", "slow"]] * 3, update="m.npz", output="m.npz", lr=1e-9)
    counts = [
        dict(zip(e.words, e._model.vocabulary.counts.tolist(), strict=True)) for e in (first, w2v_cli.load("m.npz"))
    ]
    assert counts[1] == counts[0] | {"slow": 6, "g0w0": counts[0]["g0w0"] + 3} and second.report["new_words"] == 1
    rows = [second.index[word] for word in first]
    for name in ("inputs", "outputs", "biases"):
        assert getattr(second._model, name)[rows] == pytest.approx(getattr(first._model, name), abs=1e-5)
    assert (second._model.settings.window, len(second._model.losses), second._model.rare.words) == (3, 10, ["G0w0"])


def test_update_learns_new_words_and_resumes(model):
    new = write_lines("new.txt", grouped_lines(np.random.default_rng(1), 5000, groups=10))
    expected = train(new, update=model)
    assert expected.report["new_words"] == 24 and group_precision(expected) > 0.97
    options = {"update": write("m.npz", model.read_bytes()), "output": "m.npz", "checkpoint": "c.npz", "resume": True}
    interrupt(new, 11, **options)
    for _ in range(2):  # the second time, the model that it updates is its own output
        assert np.array_equal(train(new, **options).matrix, expected.matrix)


def test_update_speaks_up_about_inherited_settings(corpus, caplog):
    train(
        corpus,
        max_vocab=50,
        noise_file=write("noise", "g0w0 1\ng1w0 1\n" + "".join(f"g{i}w1 1\n" for i in range(8))),
        output="m.npz",
    )
    with pytest.raises(W2VError, match="pass --noise-file"):
        train(corpus, update="m.npz")
    assert train(corpus, update="m.npz", noise="uniform").report["new_words"] == 0
    assert "--max-vocab 50 keeps out 46" in caplog.text


def test_update_refuses_what_it_cannot_do(corpus, model):
    with pytest.raises(W2VError, match="--dim 10, which an update cannot change"):
        train(corpus, update=model, dim=20)
    with pytest.raises(W2VError, match="both an input and an output"):
        train(corpus, update=model, output=model, format="text")
    train(corpus, objective=TREE, output="tree.npz")
    with pytest.raises(W2VError, match="new counts change its tree"):
        train(corpus, update="tree.npz")


@pytest.mark.parametrize("options", [{"threads": 1}, {"threads": 2, "epochs": 30}, {"architecture": "cbow"}])
def test_frozen_rows_stay_while_the_others_learn(corpus, model, options):
    w2v_cli.load(model, limit=50).save("start.bin")
    start, options = w2v_cli.load("start.bin"), options | {"init": "start.bin", "checkpoint": "c.npz"}
    interrupt(corpus, 4, freeze=True, **options)
    frozen = train(corpus, freeze=True, resume=True, **options)
    assert frozen.report["init_overlap"] == 50 and group_precision(frozen) > 0.8
    assert frozen.matrix[:50].tobytes() == start.matrix.tobytes() != train(corpus, **options).matrix[:50].tobytes()


def test_watching_does_not_change_the_result(corpus):
    files = [write("q.txt", ": s\ng0w0 g0w1 g1w0 g1w1\n"), write("p.csv", "g0w0,g0w1,9\ng0w0,g1w1,1\n")]
    watched = train(corpus, eval=files, epochs=5)
    scores = watched.report["evaluations"]
    assert [(score["epoch"], score["file"]) for score in scores] == [(e, f.name) for e in range(1, 6) for f in files]
    assert scores[-1]["spearman"] == pytest.approx(1) and scores[-2]["answered"] == 1
    assert np.array_equal(watched.matrix, train(corpus, epochs=5).matrix)
