"""Faults that leave the vectors plausible, so that only a direct look finds them."""

import collections

import numpy as np
import pytest
from kernel_step import kernel_step
from support import DIM, write, write_lines

import w2v_cli
from w2v_cli.config.settings import LINE_CONTEXTS, RunSettings, Settings
from w2v_cli.corpus import scanning
from w2v_cli.corpus.inputs import FileCorpus
from w2v_cli.evaluation.kinds import read_benchmark
from w2v_cli.evaluation.likelihood import score_likelihood
from w2v_cli.training import schedule

STILL = 1e-12  # a rate that leaves a model as it started


def train(source, **options):
    return w2v_cli.train(source, **{"dim": DIM, "sample": 0, "min_count": 1, "threads": 1} | options)


def vector_file(rows):
    return write_lines("start.txt", [[len(rows), DIM], *([word, *row] for word, row in rows.items())])


def pairs_by_epoch(source, **options):
    """Nothing but subsampling is random in a fixed window."""
    totals = [train(source, window_mode="fixed", sample=1e-3, epochs=n, **options).report["pairs"] for n in (1, 2, 3)]
    return np.diff(totals, prepend=0).tolist()


def test_each_epoch_and_each_seed_subsamples_afresh(corpus):
    one, other = pairs_by_epoch(corpus), pairs_by_epoch(corpus, seed=2)
    assert len(set(one)) > 1 and one != other


def test_the_seed_chooses_the_starting_vectors(corpus):
    one, other = (train(corpus, lr=STILL, epochs=1, seed=seed).matrix.ravel() for seed in (1, 2))
    assert abs(np.corrcoef(one, other)[0, 1]) < 0.2 and abs(one.mean()) < 0.2 * one.std()


def test_the_rate_falls_in_one_line_through_jobs_and_epochs(model):
    vocabulary = w2v_cli.load(model)._model.vocabulary
    plan = schedule.Schedule(Settings(lr=0.5, epochs=3), vocabulary, 10**5, 10**5)
    jobs = [plan.job(number) for number in range(plan.total)]
    line = np.linspace(0.5, 0.5e-4, plan.total + 1)
    assert [job.rate for job in jobs] == pytest.approx(line[:-1])
    assert [job.rate + job.rate_slope * (job.stop - job.start) for job in jobs] == pytest.approx(line[1:])


def test_a_word_meets_other_noise_in_each_window():
    """Were neighbouring windows to share a batch, the ten pairs of an input word would meet about four draws."""
    draws = collections.defaultdict(set)
    for (word,), _, noise in kernel_step([range(2000)], 2000, dim=DIM).examples:
        draws[word].add(tuple(noise))
    assert np.mean(list(map(len, draws.values()))) > 8


def test_each_stretch_of_the_corpus_draws_its_own_noise():
    """Output vectors start at zero, so the words that are only ever noise show whether they were drawn."""
    idle = [f"idle{i}" for i in range(3000)]
    noise = write_lines("noise", [[word, 1] for word in idle])
    trained = train([list(range(100))] * 1000 + [[word] for word in idle], noise_file=noise, epochs=1, window=1)
    assert trained._model.outputs[np.isin(trained.words, idle)].any(axis=1).mean() > 0.9


def test_a_long_basket_pairs_an_item_with_all_others_and_never_itself():
    """Each probe starts on an axis of its own and all else near zero, so the output vectors count its pairs."""
    items = [f"i{i}" for i in range(LINE_CONTEXTS + 6)]
    probes = np.linspace(0, len(items) - 1, DIM).astype(int)
    start = np.zeros((len(items), DIM))
    start[probes, np.arange(DIM)] = 1
    trained = train(
        [items] * 10 + [["noise"]],
        window_mode="line",
        init=vector_file(dict(zip(items, start, strict=True))),
        noise_file=write("noise", "noise 1\n"),
        lr=1e-7,
        epochs=2,
    )
    met = trained._model.outputs[list(map(trained.index.get, items))]
    assert np.array_equal(met > 1e-3 * met.mean(), start == 0)


def test_each_epoch_reports_its_own_loss(corpus):
    """The last epoch's is nearly that of the finished model; a running mean would be well above it."""
    losses = train(corpus, epochs=4, lr=0.02, output="m.npz").report["losses"]
    (finished,) = train(corpus, update="m.npz", epochs=1, lr=STILL, inertia=0).report["losses"]
    assert losses[-1] == pytest.approx(finished, rel=0.05) and losses[0] > 1.3 * finished


def test_biases_start_at_the_frequencies_that_training_sees():
    lines = np.random.default_rng(0).zipf(1.5, (500, 10)).clip(max=50)
    model = train(lines, objective="nce", sample=1e-2, lr=STILL, epochs=1)._model
    counts = model.vocabulary.counts
    rarity = 1e-2 * counts.sum() / counts
    kept = counts * np.minimum(1, np.sqrt(rarity) + rarity)
    assert np.exp(model.biases) == pytest.approx(kept / kept.sum(), rel=1e-4)


def test_an_update_keeps_the_models_shape_and_not_its_rate_epochs_or_seed(corpus):
    train(corpus, window=3, lr=0.001, epochs=1, seed=7, output="m.npz")
    report = train(corpus, update="m.npz").report
    assert report["settings"] == train(corpus, window=3, epochs=5, row_rates=False).report["settings"]
    assert len(report["losses"]) == Settings().epochs


def test_an_update_remembers_what_was_trained_and_read():
    train([["a", "b"], ["alone"]], output="m.npz")
    model = train([["c", "d"]], update="m.npz")._model
    assert {word for word, done in zip(model.vocabulary.words, model.trained, strict=True) if done} == set("abcd")
    assert model.tokens == 5


def test_init_prefers_the_exact_word_and_then_its_commonest_spelling():
    words = ["Apple", "apple", "APPLE", "Pear", "PEAR"]
    start = vector_file({word: np.full(DIM, at / 10) for at, word in enumerate(words)})
    trained = train([["apple", "pear"]], lowercase=True, init=start, lr=STILL)
    assert [trained["apple"][0], trained["pear"][0]] == pytest.approx([0.1, 0.3])


def test_scores_during_training_are_of_the_vectors_that_are_saved(corpus):
    pairs = write_lines("pairs", [[f"g0w{i}", f"g{i % 3}w{i + 1}", i] for i in range(10)])
    trained = train(corpus, eval=pairs, vectors="sum", center=True, epochs=1)
    assert trained.report["evaluations"][-1]["pearson"] == pytest.approx(
        read_benchmark(str(pairs), Settings(), RunSettings()).score(trained._model)["pearson"]
    )


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
def test_forward_likelihood_predicts_the_next_word(architecture):
    cycle = list("abcde")
    model = train([cycle * 20] * 100, context="forward", window=1, architecture=architecture)._model
    onward, backward = (
        score_likelihood(model, FileCorpus([str(write_lines("t", [line * 3]))], "utf-8", "strict"), 100)["perplexity"]
        for line in (cycle, cycle[::-1])
    )
    assert onward < 1.5 and backward > len(cycle)


def test_words_keep_their_counts_when_forgetting_renumbers_them(monkeypatch):
    """Each frequent word arrives behind rare ones, whose removal changes its id while later blocks still hold it."""
    monkeypatch.setattr("w2v_cli.corpus.text.BLOCK", 1 << 14)
    monkeypatch.setattr(scanning, "BLOCK", 1 << 14)
    lines = [[f"once{i}", f"often{i // 2000}", f"only{i}", "always"] for i in range(30_000)]
    trained = train(
        write_lines("c.txt", lines), min_count=5, count_memory="1M", threads=4, epochs=1, lr=STILL, window=1
    )
    assert not trained.report["exact_counts"]
    counts = dict(zip(trained.words, trained._model.vocabulary.counts.tolist(), strict=True))
    assert counts == {f"often{i}": 2000 for i in range(15)} | {"always": 30_000}
