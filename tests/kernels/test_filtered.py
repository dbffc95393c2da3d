"""CBOW with an exponential window, and weight decay in every kernel."""

import numpy as np
import pytest
import reference
from support import DIM, group_precision, grouped_lines, refusal, train

from w2v_cli import W2VError
from w2v_cli.config.settings import Settings
from w2v_cli.kernels.filtered import FILTER_TILE, INPUT_RATE
from w2v_cli.kernels.train import Job
from w2v_cli.model.vocabulary import Vocabulary
from w2v_cli.training.kernel_choice import hogwild_kernel
from w2v_cli.training.schedule import Schedule
from w2v_cli.training.weights import Weights

EXPONENTIAL = {"architecture": "cbow", "window_mode": "exponential", "context_decay": 0.7}
RATE = 3e-5
WORDS = 900


class Step:
    """A kernel with random weights and row rates, ready to train on some lines."""

    def __init__(self, lines, **options):
        random = np.random.default_rng(0)
        settings = Settings(**{"dim": DIM, "sample": 0, "kernel": "float"} | options)
        vocabulary = Vocabulary.ranked(list(map(str, range(WORDS))))
        noise = np.where(np.arange(WORDS) < 25, 1, 0.01)  # Accidental hits are then common.
        self.weights = weights = Weights(settings, vocabulary, np.log(noise / noise.sum()), 1, row_rates=True)
        self.rates = random.uniform(0.5, 2, (2, WORDS))
        weights.set_rates(*self.rates)
        for matrix in (weights.inputs, weights.outputs):
            matrix[:] = random.normal(0, settings.dim**-0.25, matrix.shape)
        weights.bias_column[:] = random.normal(0, settings.traits.bias, WORDS)
        self.ids = np.frombuffer(
            np.array([word for line in lines for word in (*line, -1)], np.int32).tobytes(), np.int32
        )
        self.windows = Schedule(settings, vocabulary, len(self.ids), len(self.ids)).windows
        self.kernel = hogwild_kernel(settings, weights.plan)
        self.buffers = self.kernel.new_buffers(weights.network, self.windows)

    def arrays(self):
        weights = self.weights
        return [
            np.array(each, float) for each in (weights.inputs, weights.outputs, weights.bias_column + weights.log_q)
        ]

    def run(self, key=1, rate=RATE):
        job = Job(0, len(self.ids), key, rate, 0.0, 1)
        return self.kernel.train(self.kernel.plan, self.weights.network, self.windows, self.ids, job, *self.buffers)


@pytest.mark.parametrize(
    ("lanes", "objective", "dim", "negative"), [(16, "neg", DIM, 5), (8, "nce", 120, 5), (16, "nce", 230, 7)]
)
def test_the_step_is_the_gradient_in_float64(monkeypatch, lanes, objective, dim, negative):
    monkeypatch.setenv("W2V_LANES", str(lanes))
    random = np.random.default_rng(1)
    lines = [random.integers(WORDS, size=random.integers(1, 30)).tolist() for _ in range(25)] + [[3, 7, 3, 3, 11]]
    step = Step(lines, **EXPONENTIAL, objective=objective, dim=dim, negative=negative)
    before = inputs, outputs, biases = step.arrays()
    pairs, measured, loss = step.run()

    tokens = [(word, number) for number, line in enumerate(lines) for word in line]
    assert len(tokens) > FILTER_TILE
    width = -(-negative // step.weights.plan.column_tile) * step.weights.plan.column_tile
    noise = iter(step.buffers[1].columns[: 100 * width].reshape(-1, width)[:, :negative])
    gradients = [np.zeros_like(array) for array in before]
    losses, all_weights = [], 0
    for start in range(0, len(tokens), FILTER_TILE):
        words, numbers = np.array(tokens[start : start + FILTER_TILE]).T
        distances = np.abs(np.arange(len(words))[:, None] - np.arange(len(words)))
        weights = 0.7 ** (distances - 1.0) * (distances > 0) * (numbers[:, None] == numbers)
        centres = np.flatnonzero(weights.any(axis=1))
        batches = -(-len(centres) // 16)
        for batch in range(batches):
            drawn = list(next(noise))
            for t in centres[batch::batches]:
                means = np.zeros_like(inputs)
                means[0] = weights[t] @ inputs[words] / weights[t].sum()
                one, parts = reference.example(
                    objective, means, outputs, biases, [0], words[t], drawn, step.weights.log_q, None
                )
                # As in word2vec.c, the gradient of the mean is not divided by the sum of the weights.
                np.add.at(gradients[0], words, INPUT_RATE * np.outer(weights[t], parts[0][0]))
                gradients[1] += parts[1]
                gradients[2] += parts[2]
                losses.append(one)
        all_weights += weights.sum()

    assert (pairs, measured) == (round(all_weights), len(losses)) and loss == pytest.approx(sum(losses), rel=5e-3)
    rates = step.rates[0, :, None], step.rates[1, :, None], step.rates[1]
    for old, new, rate, gradient in zip(before, step.arrays(), rates, gradients, strict=True):
        assert np.linalg.norm((old - new) / (RATE * rate) - gradient) <= 0.02 * np.linalg.norm(gradient) + 1e-9


@pytest.mark.parametrize("options", [EXPONENTIAL, {"window": 2}, {"window": 2, "kernel": "int8"}])
def test_each_token_shrinks_its_rows_by_the_weight_decay(options):
    lines = np.random.default_rng(1).permutation(np.arange(100, 400)).reshape(-1, 10).tolist()
    plain, decayed = (Step(lines, **options, weight_decay=decay) for decay in (0, 1))
    for key in range(400):
        plain.run(key, 1e-5)
        decayed.run(key, 1e-5)
    for without, with_decay, rates in zip(plain.arrays(), decayed.arrays(), plain.rates, strict=False):
        shrinking = (1 - np.linalg.norm(with_decay, axis=1) / np.linalg.norm(without, axis=1)) / (400 * 1e-5 * rates)
        assert shrinking[100:400].mean() == pytest.approx(1, abs=0.03) and np.abs(shrinking[400:]).max() < 0.02


def test_weight_decay_is_the_default_only_for_fresh_neg_on_text(corpus):
    def decay(**options):
        return train(corpus, epochs=1, **options).report["settings"]["weight_decay"]

    assert decay() == decay(architecture="cbow") == 0.03
    assert decay(objective="nce") == decay(config="reference") == decay(config="graph") == 0
    assert decay(weight_decay=0, output="m.npz") == decay(update="m.npz") == 0


def test_an_update_keeps_the_weight_decay_unless_a_flag_rules_it_out(corpus, model):
    for options, decay in [({}, 0.03), ({"repeatable": True}, 0), ({"optimizer": "adagrad"}, 0)]:
        assert train(corpus, update=model, epochs=1, **options).report["settings"]["weight_decay"] == decay
    with pytest.raises(W2VError, match="--weight-decay does not work with --repeatable"):
        train(corpus, update=model, repeatable=True, weight_decay=0.01)


@pytest.mark.parametrize("objective", ["neg", "nce"])
def test_it_learns_resumes_exactly_and_updates(corpus, objective):
    def stop(progress):
        if progress.epoch == 2 and progress.finished:
            raise KeyboardInterrupt

    options = {"config": "fast", "objective": objective, "epochs": 5}
    whole = train(corpus, **options)
    with pytest.raises(KeyboardInterrupt):
        train(corpus, **options, checkpoint="c.npz", progress=stop)
    assert np.array_equal(train(corpus, checkpoint="c.npz", resume=True).matrix, whole.matrix)
    assert group_precision(whole) > 0.95
    scores = whole.eval_likelihood(corpus)
    assert scores["perplexity"] < scores["unigram_perplexity"] / 3
    lines = [["new", *line] for line in grouped_lines(np.random.default_rng(1), 600, groups=1)]
    assert whole.update(lines, threads=1).similar("new", 1)[0][0].startswith("g0")


@pytest.mark.parametrize("threads", [1, 64])
@pytest.mark.parametrize("objective", ["neg", "nce"])
@pytest.mark.parametrize("repeated", [["a"] * 300, ["a", "b"] * 150, list(range(30))], ids=["word", "pair", "list"])
def test_it_stays_stable_where_words_repeat(repeated, objective, threads):
    lines = [*grouped_lines(np.random.default_rng(0), 8000), *[repeated] * (60_000 // len(repeated))]
    vectors = train(lines, config="fast", objective=objective, epochs=8, threads=threads)
    assert np.abs(vectors.matrix).max() < 20
    assert all(near.startswith("g3") for near, _ in vectors.similar("g3w0", 5))


def test_the_window_needs_cbow(corpus):
    assert "--architecture skipgram" in refusal("train", corpus, "--window-mode", "exponential")
    assert "pass --config cbow" in refusal("train", corpus, "--config", "fast", "--subwords", "3-5")
