"""The kernel's step is the reference's, and the reference's is the gradient."""

import numpy as np
import pytest
import reference
from kernel_step import kernel_step, step_size
from support import DIM, OBJECTIVES, TREE

from w2v_cli.model.huffman import huffman_tree


@pytest.mark.parametrize("objective", [*OBJECTIVES, TREE])
@pytest.mark.parametrize("members", [[2], [0, 3, 3]])
def test_reference_matches_finite_differences(objective, members):
    random = np.random.default_rng(0)
    arrays = [random.normal(size=shape) for shape in ((6, 4), (6, 4), 6)]
    rest = (members, 1, [4, 1, 4, 5], random.normal(size=6), huffman_tree(np.array([9, 7, 4, 3, 2, 1])))
    for array, gradient in zip(arrays, reference.example(objective, *arrays, *rest)[1], strict=True):
        for index in np.ndindex(array.shape):
            losses = []
            for change in (1e-6, -2e-6, 1e-6):
                array[index] += change
                losses.append(reference.example(objective, *arrays, *rest)[0])
            assert gradient[index] == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-6)


def check_step(objective, architecture="skipgram", **options):
    random, size = np.random.default_rng(1), 301
    lines = [random.integers(size, size=random.integers(1, 9)).tolist() for _ in range(60)] + [[3, 7, 3, 3, 11, 2]]
    step = kernel_step(lines, size, objective=objective, architecture=architecture, window=2, **options)

    expected = list(reference.windows(lines, 2))
    assert step.pairs == sum(len(contexts) for contexts, _ in expected)
    if architecture == "skipgram":
        expected = [([word], centre) for contexts, centre in expected for word in contexts]
    assert sorted((members, target) for members, target, _ in step.examples) == sorted(expected)

    loss, gradients = 0, [np.zeros_like(array) for array in step.before]
    for members, target, noise in step.examples:
        one, parts = reference.example(objective, *step.before, members, target, noise, step.log_q, step.tree)
        parts[0] *= len(members)  # as in word2vec.c, each CBOW member takes the whole gradient of the mean
        loss, gradients = loss + one, [total + part for total, part in zip(gradients, parts, strict=True)]
    assert step.loss == pytest.approx(loss, rel=5e-3)

    damping = step_size(step, gradients)
    wide = objective.startswith("full") or options.get("negative", 5) > 5  # such batches crowd so few words
    assert damping == pytest.approx(1, abs=0.01) or (wide and 0.4 < damping < 1)
    return step


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize("objective", [*OBJECTIVES, TREE])
def test_kernel_matches_reference(objective, architecture):
    check_step(objective, architecture, dim=DIM)


@pytest.mark.parametrize(
    ("lanes", "objective", "architecture", "dim", "negative", "rated"),
    [
        (8, "neg", "skipgram", 1, 1, False),
        (8, "nce", "skipgram", 168, 7, True),
        (16, "neg", "skipgram", 100, 5, False),
        (16, "nce", "skipgram", 64, 5, True),
        (16, "sampled-softmax", "cbow", 247, 13, True),
        (16, TREE, "skipgram", 83, 5, True),
    ],
)
def test_any_shape_at_either_width(monkeypatch, lanes, objective, architecture, dim, negative, rated):
    monkeypatch.setenv("W2V_LANES", str(lanes))
    check_step(objective, architecture, dim=dim, negative=negative, rated=rated)


@pytest.mark.parametrize("objective", OBJECTIVES[:4])
def test_hits_and_repeated_noise(objective):
    """With one pair and few words, whether a hit is masked changes the step a great deal."""
    step = kernel_step([[0, 1]], 2, objective=objective, dim=DIM, window=1)
    results = [reference.example(objective, *step.before, *one, step.log_q, None) for one in step.examples]
    assert any(target in noise for _, target, noise in step.examples)
    assert step.loss == pytest.approx(sum(loss for loss, _ in results), rel=1e-4)
    wanted = sum(gradients[1] for _, gradients in results)
    assert step.descent[1] == pytest.approx(wanted, abs=0.01)
