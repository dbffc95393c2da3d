"""The int8 kernel: its instructions are exact, its expected step is the gradient, and it stays stable."""

import numpy as np
import pytest
import reference
from support import DIM, SMALL, group_precision, grouped_lines, refusal, train

from w2v_cli import W2VError
from w2v_cli.config.settings import Settings
from w2v_cli.kernels.compiler import integers
from w2v_cli.kernels.int8.check import dot_products, require_exact_dots
from w2v_cli.kernels.train import Job
from w2v_cli.model.vocabulary import Vocabulary
from w2v_cli.training import kernel_choice
from w2v_cli.training.schedule import Schedule
from w2v_cli.training.weights import Weights

RATE = 1e-4
CALLS = 400
STEP_ERROR = 0.04  # The mean step differs from the float64 gradient by at most this share of its length.


@pytest.mark.parametrize("instruction", integers.usable_instructions())
def test_each_instruction_agrees_with_plain_integers(instruction, monkeypatch):
    lanes = 16 if instruction in (integers.MADD_512, integers.VNNI_512) else 8
    require_exact_dots.__wrapped__(lanes, instruction)

    def one_sum_is_wrong(plan, vectors):
        dot_products(plan, vectors)
        vectors.sums[-1] += 1

    monkeypatch.setattr("w2v_cli.kernels.int8.check.dot_products", one_sum_is_wrong)
    with pytest.raises(W2VError, match="wrong sums"):
        require_exact_dots.__wrapped__(lanes, instruction)


def test_the_portable_instruction_trains_the_same_bytes_as_the_quickest(corpus, monkeypatch):
    quickest = train(corpus, kernel="int8", epochs=1).matrix
    monkeypatch.setattr(integers, "usable_instructions", lambda: [integers.PORTABLE])
    assert np.array_equal(train(corpus, kernel="int8", epochs=1).matrix, quickest)


@pytest.mark.parametrize(
    ("objective", "window_mode", "context"),
    [("neg", "dynamic", "both"), ("neg", "harmonic", "forward"), ("nce", "fixed", "both")],
)
def test_the_expected_step_is_the_gradient(objective, window_mode, context):
    size = 12
    settings = Settings(
        objective=objective, window_mode=window_mode, context=context, window=3, dim=DIM, sample=0, kernel="int8"
    )
    random = np.random.default_rng(0)
    lines = [random.integers(size, size=length).tolist() for length in (90, 2, 1, 25)]
    ids = np.array([word for line in lines for word in (*line, -1)], np.int32)
    ids.flags.writeable = False
    vocabulary = Vocabulary.ranked(list(map(str, range(size))))
    noise = random.dirichlet(np.full(size, 5.0))
    weights = Weights(settings, vocabulary, np.log(noise), threads=1, row_rates=True)
    weights.network = weights.network._replace(self_noise=0.0)
    weights.matrices.self_offsets[:] = 0
    views = weights.inputs, weights.outputs, weights.bias_column
    start = [random.normal(0, DIM**-0.25, view.shape).astype(np.float32) for view in views]
    start[2] *= settings.traits.bias

    kernel = kernel_choice.hogwild_kernel(settings, weights.plan)
    windows = Schedule(settings, vocabulary, len(ids), len(ids)).windows
    buffers = kernel.new_buffers(weights.network, windows)
    descent = [np.zeros(view.shape) for view in views]
    for key in range(CALLS):
        for view, values in zip(views, start, strict=True):
            view[:] = values
        kernel.train(kernel.plan, weights.network, windows, ids, Job(0, len(ids), key, RATE, 0.0, 1), *buffers)
        for total, view, values in zip(descent, views, start, strict=True):
            total += (values - view) / RATE / CALLS

    arrays = [start[0].astype(float), start[1].astype(float), start[2] + weights.log_q]
    expected = [np.zeros(view.shape) for view in views]
    chances = {"dynamic": [1, 2 / 3, 1 / 3], "harmonic": [1, 1 / 2, 1 / 3], "fixed": [1, 1, 1]}[window_mode]
    for line in lines:
        for at, word in enumerate(line):
            for other in range(at + 1 if context == "forward" else max(at - 3, 0), min(at + 4, len(line))):
                if other != at:
                    gradients = pair_gradient(objective, arrays, word, line[other], 5 * noise, weights.log_q)
                    for total, gradient in zip(expected, gradients, strict=True):
                        total += chances[abs(other - at) - 1] * gradient
    for got, wanted in zip(descent, expected, strict=True):
        assert np.linalg.norm(got - wanted) <= STEP_ERROR * np.linalg.norm(wanted)


def pair_gradient(objective, arrays, word, target, expected_counts, log_q):
    """Return the gradient of one pair, averaged exactly over its noise words."""

    def gradient(noise):
        return reference.example(objective, *arrays, [word], target, noise, log_q, None)[1]

    alone = gradient([])
    totals = [part.copy() for part in alone]
    for noise_word, count in enumerate(expected_counts):
        for total, with_noise, without in zip(totals, gradient([noise_word]), alone, strict=True):
            total += count * (with_noise - without)
    return totals


@pytest.mark.parametrize("options", [{}, {"lr": 0.2}, {"threads": 64}, {"window": 40}, {"negative": 64}])
def test_it_stays_stable_on_a_tiny_vocabulary(corpus, options):
    vectors = train(corpus, kernel="int8", **options)
    assert vectors.report["kernel"] == "int8" and group_precision(vectors) > 0.95


@pytest.mark.parametrize("options", [{}, {"lr": 0.05}, {"window": 10}, {"negative": 15}])
def test_walks_that_stay_among_two_nodes_train_as_with_the_float_kernel(options):
    edges = [(node, node + 1) for node in range(0, 1000, 2)]
    of_float, of_int8 = (train(edges, graph=True, kernel=kernel, epochs=2, **options) for kernel in ("float", "int8"))
    assert of_int8.report["losses"][-1] < 1.5 * of_float.report["losses"][-1]
    assert np.abs(of_int8.matrix).max() < 1.5 * np.abs(of_float.matrix).max()


def test_a_rate_far_too_high_for_either_kernel_is_reported(corpus):
    assert "training diverged" in refusal("train", corpus, *SMALL, "--kernel=int8", "--lr=1")


@pytest.mark.parametrize("objective", ["neg", "nce"])
def test_its_perplexity_is_that_of_the_float_kernel(corpus, objective):
    held_out = grouped_lines(np.random.default_rng(1), 500)
    models = (train(corpus, objective=objective, kernel=kernel, lr=0.025) for kernel in ("float", "int8"))
    of_float, of_int8 = (model.eval_likelihood(held_out)["perplexity"] for model in models)
    assert of_int8 == pytest.approx(of_float, rel=0.02)


def test_the_choice_follows_the_settings_the_vocabulary_and_the_cpu(monkeypatch):
    monkeypatch.setattr(integers, "usable_instructions", lambda: [integers.VNNI_256])
    many = np.full(5000, 1000)
    assert kernel_choice.choose_kernel(Settings(), many) == "int8"
    assert kernel_choice.choose_kernel(Settings(kernel="float"), many) == "float"
    assert kernel_choice.choose_kernel(Settings(), np.full(50, 100_000)) == "float"
    assert kernel_choice.choose_kernel(Settings(), np.ones(5000)) == "float"
    for options in ({"repeatable": True}, {"partners": 1}, {"window_mode": "line"}, {"objective": "sampled-softmax"}):
        assert kernel_choice.choose_kernel(Settings(**options), many) == "float"
    monkeypatch.setattr(integers, "usable_instructions", lambda: [integers.PORTABLE])
    assert kernel_choice.choose_kernel(Settings(), many) == "float"


def test_settings_that_it_cannot_train_are_refused(corpus):
    assert "--kernel int8 cannot train with --repeatable" in refusal("train", corpus, "--kernel=int8", "--repeatable")
