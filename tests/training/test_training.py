"""Which pairs are trained, and how a run behaves at the edges."""

import logging

import numpy as np
import pytest
import reference
from support import DIM, OBJECTIVES, ROOT, TREE, group_precision, grouped_lines

import w2v_cli
from w2v_cli import W2VError
from w2v_cli.config.settings import LINE_CONTEXTS, Settings
from w2v_cli.config.user_options import read_config
from w2v_cli.training import fitting, kernel_choice, schedule


def train(lines, **options):
    return w2v_cli.train(lines, **{"dim": DIM, "sample": 0, "min_count": 1} | options)


def ragged_lines():
    random = np.random.default_rng(0)
    return [random.integers(500, size=size).tolist() for size in (1, 2, 30_000, 0, 3, *random.integers(1, 30, 500))]


@pytest.mark.parametrize(("threads", "chunk_pairs"), [(1, 50_000), (3, 50_000), (2, 1)])
@pytest.mark.parametrize(
    "options",
    [
        {"window": 1},
        {"window": 11},
        {"window": 4, "context": "forward"},
        {"window": 3, "architecture": "cbow"},
        {"window": 9, "objective": TREE},
        {"window": 2, "objective": TREE, "architecture": "cbow", "shuffle": False},
    ],
)
def test_pair_count_is_exact(monkeypatch, options, threads, chunk_pairs):
    monkeypatch.setattr(kernel_choice, "CHUNK_PAIRS", chunk_pairs)
    lines = ragged_lines()
    report = train(lines, window_mode="fixed", epochs=2, threads=threads, **options).report
    windows = reference.windows(lines, options["window"], "context" in options)
    assert report["pairs"] == 2 * sum(len(contexts) for contexts, _ in windows)
    assert report["tokens"] == sum(map(len, lines))


def test_subsampled_windows_are_not_cut_at_chunk_edges(monkeypatch):
    line = np.random.default_rng(0).zipf(1.5, 100_000).clip(max=300).tolist()
    options = {"sample": 1e-3, "window_mode": "fixed", "epochs": 1}
    whole = train([line], **options)
    monkeypatch.setattr(kernel_choice, "CHUNK_PAIRS", 1)
    assert train([line], **options).report["pairs"] == whole.report["pairs"]
    share = whole._model.vocabulary.counts / len(line)
    kept = (np.minimum(1, np.sqrt(1e-3 / share) + 1e-3 / share) * share).sum() * len(line)
    assert whole.report["pairs"] == pytest.approx(10 * kept, rel=0.02)


def test_dynamic_windows_reach_uniformly():
    assert train([list(range(1000)) * 100], window=5, epochs=1).report["pairs"] == pytest.approx(6e5, rel=0.01)


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
def test_line_mode_pairs_whole_baskets_at_a_bounded_cost(architecture):
    sizes = [2, 40, LINE_CONTEXTS + 1, 5000]
    report = train([range(size) for size in sizes], window_mode="line", epochs=1, architecture=architecture).report
    assert report["pairs"] == sum(size * min(size - 1, LINE_CONTEXTS) for size in sizes)


def test_windows_form_after_rare_words_are_removed():
    lines = [["a", f"rare{i}", "b"] for i in range(10)]
    assert train(lines, min_count=2, window=1, epochs=1).report["pairs"] == 20


def test_one_thread_and_a_seed_repeat_exactly():
    one, again, other = (train(ragged_lines(), threads=1, seed=seed, sample=1e-3) for seed in (1, 1, 2))
    assert np.array_equal(one.matrix, again.matrix)
    assert not np.array_equal(one.matrix, other.matrix)


def test_loss_falls_and_agrees_between_thread_counts():
    lines = grouped_lines(np.random.default_rng(0), 60_000, groups=100)
    one, four = (train(lines, threads=threads, epochs=3).report["losses"] for threads in (1, 4))
    assert one[0] > one[1] > one[2]
    assert four == pytest.approx(one, rel=0.02)


def test_shuffle_visits_every_job_once_in_a_new_order():
    vocabulary = train(ragged_lines())._model.vocabulary
    plans = [schedule.Schedule(Settings(shuffle=shuffle), vocabulary, 10**6, 10**6) for shuffle in (False, True)]
    plain, _, first, second = (
        [plan.job(epoch * plan.jobs + turn)[:2] for turn in range(plan.jobs)] for plan in plans for epoch in (0, 1)
    )
    assert [start for start, _ in plain] == [0, *(stop for _, stop in plain[:-1])] and plain[-1][1] == 10**6
    assert sorted(first) == sorted(second) == plain != first != second


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("line", ["a" * 400, "aaaaaab" * 60, "ab" * 200, "abcdefghij" * 40])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"window": 50, "negative": 25},
        {"window": 50, "negative": 25, "objective": "nce"},
        {"window": 50, "architecture": "cbow"},
        {"window": 50, "objective": "sampled-softmax"},
        {"window": 50, "objective": "full-logistic"},
    ],
)
def test_crowded_batches_stay_bounded(line, options, threads):
    model = train([list(line)] * 30, threads=threads, **options)._model
    assert max(np.abs(array).max() for array in (model.inputs, model.outputs, model.biases)) < 100


@pytest.mark.parametrize("objective", [*OBJECTIVES, TREE])
def test_divergence_is_never_written(objective, tmp_path):
    with pytest.raises(W2VError, match="diverged in epoch 1.*--lr"):
        train(ragged_lines(), lr=1000, objective=objective, output="m.npz", checkpoint="c.npz")
    assert not list(tmp_path.iterdir())


def test_many_noise_words_train_at_the_default_rate():
    lines = np.random.default_rng(0).zipf(1.1, (4000, 20)) % 5000
    report = train(lines, negative=200, sample=1e-3, epochs=2).report
    assert report["losses"][-1] < np.log(201) + 1.5  # the best constant score loses log(k + 1) + 1


def test_heavy_subsampling_warns(caplog):
    train([list("abcdefgh")] * 3000, sample=1e-4)
    assert "--sample 0" in caplog.text


def test_full_objectives_forecast_a_long_run(monkeypatch, caplog):
    def stop_once_warned(_):
        if caplog.records:
            raise KeyboardInterrupt

    monkeypatch.setattr(fitting, "LONG_RUN", 1)
    with caplog.at_level(logging.WARNING), pytest.raises(KeyboardInterrupt):
        train(ragged_lines(), objective="full-softmax", epochs=10_000, progress=stop_once_warned)
    assert "expect this run to take about" in caplog.text


def test_words_that_are_never_in_a_pair_are_marked():
    model = train([["a", "b"], ["alone"]] * 5)._model
    assert dict(zip(model.vocabulary.words, model.trained, strict=True)) == {"a": True, "b": True, "alone": False}


def test_vectors_and_center_shape_the_word_vectors_and_leave_the_matrices():
    plain = train(ragged_lines(), threads=1)._model
    train(ragged_lines(), threads=1, vectors="sum", center=True, output="m.npz")
    total, loaded = plain.inputs + plain.outputs, w2v_cli.load("m.npz")
    assert loaded.matrix == pytest.approx(total - total.mean(axis=0), abs=1e-5)
    assert np.array_equal(loaded._model.inputs, plain.inputs)


@pytest.mark.parametrize("preset", sorted((ROOT / "configs").glob("*.toml")), ids=lambda path: path.name)
def test_presets_load_and_learn(preset):
    assert read_config(str(preset)) and preset.read_text().startswith("#")
    lines = grouped_lines(np.random.default_rng(0), 4000)
    assert group_precision(train(lines, config=preset, negative=5)) > 0.9
