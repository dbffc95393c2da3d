"""The repeatable schedule: the same bytes on any number of threads, and the same optimum as the usual one."""

from pathlib import Path

import numpy as np
import pytest
from planted import CHAIN, TOLERANCE, fit, optimum_errors
from support import DIM, FIXTURES, OBJECTIVES, group_precision, grouped_lines, refusal

import w2v_cli
from w2v_cli.config.settings import Settings
from w2v_cli.model.vocabulary import PackedWords, Vocabulary
from w2v_cli.query.probabilities import Predictor
from w2v_cli.training.repeatable.parts import Parts
from w2v_cli.training.repeatable.processes import SingleProcess
from w2v_cli.training.schedule import ROUND_ROOM, Schedule

SAMPLED = OBJECTIVES[:4]


def saved(source, **options):
    vectors = w2v_cli.train(
        source, output="model.npz", **{"dim": DIM, "sample": 0, "epochs": 5, "repeatable": True} | options
    )
    return Path("model.npz").read_bytes(), vectors


@pytest.mark.parametrize(
    "options",
    [
        *({"objective": objective} for objective in SAMPLED),
        {"window_mode": "line", "partners": 2, "objective": "sampled-softmax", "parts": 5},
        {"window_mode": "harmonic", "sample": 1e-3, "context": "forward", "parts": 1},
        {"window_mode": "fixed", "negative": 12, "row_rates": True, "parts": 40},
    ],
    ids=str,
)
def test_threads_do_not_change_a_byte(corpus, options):
    first, vectors = saved(corpus, threads=1, **options)
    assert first == saved(corpus, threads=2, **options)[0] == saved(corpus, threads=7, **options)[0]
    assert first != saved(corpus, threads=1, seed=2, **options)[0]
    assert group_precision(vectors) > 0.95 and vectors._model.settings.parts == options.get("parts", 16)


def test_it_trains_the_usual_pairs_and_reports_the_usual_loss(corpus):
    usual, ours = (saved(corpus, window_mode="fixed", lr=0.01, repeatable=flag)[1].report for flag in (False, True))
    assert usual["pairs"] == ours["pairs"] and ours["losses"][-1] == pytest.approx(usual["losses"][-1], rel=0.03)


def test_updates_and_graphs_repeat_too(model):
    lines = grouped_lines(np.random.default_rng(1), 1000, groups=10)
    edges = [line[:2] for line in lines]
    for source, options in ((lines, {"update": model}), (edges, {"graph": True, "q": 2})):
        assert saved(source, threads=1, **options)[0] == saved(source, threads=3, **options)[0]


def test_default_parts_grow_with_an_update(corpus):
    for parts, expected in ((None, 16), (5, 5)):
        small = saved([list("abcdefghijkl")] * 9, parts=parts)[1]
        assert small.update(corpus, epochs=1)._model.settings.parts == expected


def test_a_resumed_run_may_have_other_threads(corpus):
    def stop(progress):
        if progress.epoch == 2 and progress.finished:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        saved(corpus, objective="nce", threads=3, checkpoint="run.npz", progress=stop)
    resumed, vectors = saved(corpus, objective="nce", threads=1, checkpoint="run.npz", resume=True)
    assert vectors.report["resumed_at"] == 0.4 and resumed == saved(corpus, objective="nce", threads=2)[0]


def test_the_stored_checkpoint_resumes():
    Path("run.npz").write_bytes((FIXTURES / "repeatable-v2.npz").read_bytes())
    vectors = saved(FIXTURES / "corpus.txt", checkpoint="run.npz", resume=True)[1]
    assert vectors.report["resumed_at"] == 0.4 and len(vectors.report["losses"]) == 5


@pytest.mark.parametrize(
    ("objective", "parts", "window"),
    [("neg", 2, 1), ("nce", 5, 1), ("sampled-logistic", 3, 1), ("sampled-softmax", 2, 3)],
)
def test_scores_reach_their_optimum(objective, parts, window):
    assert optimum_errors(objective, window, repeatable=True, parts=parts) < TOLERANCE


@pytest.mark.parametrize("objective", SAMPLED)
def test_one_item_may_be_a_third_of_the_tokens(objective):
    random, size = np.random.default_rng(0), 25
    truth = np.where(np.arange(size) % 4 == np.arange(size)[:, None] % 4, 4.0, 1.0)
    truth[:, 0] = truth[:, 1:].sum(axis=1) / 2
    truth /= truth.sum(axis=1, keepdims=True)
    firsts = random.choice(size, 400_000, p=truth.mean(axis=0))
    seconds = (random.random(len(firsts))[:, None] > truth.cumsum(axis=1)[firsts, :-1]).sum(axis=1)
    options = {"objective": objective, "context": "forward", "epochs": 20, "lr": 0.02, "parts": 8}
    vectors = saved(np.column_stack([firsts, seconds]).tolist(), **options)[1]
    order = [vectors.index[str(item)] for item in range(size)]
    logs = Predictor(vectors._model).log_probabilities(vectors._model.inputs[order])[0][order].T
    assert (truth * (np.log(truth) - logs)).sum(axis=1).max() < 0.005  # popularity alone loses 0.15


def test_parts_are_even_in_rows_and_in_use():
    uses = 1 / np.arange(30, 10_030)
    input_parts = Parts(16, uses, SingleProcess()).input_parts
    assert np.ptp(np.bincount(input_parts)) <= 1 and np.ptp(np.bincount(input_parts, uses)) < 0.02 * uses.sum() / 16


@pytest.mark.parametrize("window_mode", ["dynamic", "line"])
def test_a_round_is_bounded_whatever_the_corpus(window_mode):
    settings = Settings(repeatable=True, parts=16, window_mode=window_mode, sample=1e-9, epochs=1)
    schedule = Schedule(settings, Vocabulary(PackedWords.of("ab"), np.array([10**11] * 2)), 2 * 10**11, 2 * 10**11)
    assert schedule.length / schedule.jobs * schedule.round_jobs * settings.most_contexts <= ROUND_ROOM


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--architecture", "cbow"], "rows of a window"),
        (["--subwords", "3-6"], "share a row"),
        (["--objective", "hierarchical-softmax"], "same rows"),
        (["--objective", "full-softmax"], "same rows"),
    ],
)
def test_what_it_cannot_cover_is_refused_at_once(flags, reason):
    assert reason in refusal("train", "-", "--repeatable", *flags)


def test_too_many_parts_are_refused():
    with pytest.raises(w2v_cli.W2VError, match=f"--parts {len(CHAIN) // 2} or fewer"):
        fit(objective="sampled-softmax", repeatable=True, parts=len(CHAIN))
