"""One call of the training kernel from known weights, with the examples and the noise that it used."""

from types import SimpleNamespace

import numpy as np

from w2v_cli.config.settings import Settings
from w2v_cli.kernels.plan import SAMPLED
from w2v_cli.kernels.state import new_workspace
from w2v_cli.kernels.train import Job, train_job
from w2v_cli.model.huffman import huffman_tree
from w2v_cli.model.vocabulary import PackedWords, Vocabulary
from w2v_cli.training.schedule import Schedule
from w2v_cli.training.weights import Weights

# So small that the steps of a call barely see each other, and their sum is the gradient at the start.
RATE = 3e-5
GUARD = 64


def kernel_step(lines, size, rated=False, **options):
    settings, random = Settings(sample=0, window_mode="fixed", self_noise=0, **options), np.random.default_rng(0)
    vocabulary = Vocabulary(PackedWords.of(map(str, range(size))), np.arange(size, 0, -1) + 5)
    noise = np.where(np.arange(size) < 25, 1, 0.01) * random.uniform(0.5, 1.5, size)  # so that hits are common
    log_noise = np.log(noise / noise.sum())
    weights = Weights(settings, vocabulary, log_noise, threads=1, row_rates=rated)
    rates = np.random.default_rng(1).uniform(0.5, 2, (2, size)) if rated else np.ones((2, size))
    weights.set_rates(*rates)
    for matrix in (weights.inputs, weights.outputs):
        matrix[:] = random.normal(0, settings.dim**-0.25, matrix.shape)
    if settings.traits.bias:
        weights.bias_column[:] = random.normal(0, 1, size)

    def arrays():
        return [np.array(a, np.float64) for a in (weights.inputs, weights.outputs, weights.bias_column + weights.log_q)]

    ids = np.array([word for line in lines for word in (*line, -1)], np.int32)
    ids.flags.writeable = False
    windows, plan, before = Schedule(settings, vocabulary, len(ids), len(ids)).windows, weights.plan, arrays()
    (examples, scratch), guards = zip(*map(_guarded, new_workspace(plan, weights.network, windows)), strict=True)
    job = Job(0, len(ids), 1, RATE, 0.0, 1)
    pairs, count, loss = train_job(plan, weights.network, windows, ids, job, examples, scratch)
    assert all((guard == 1).all() for some in guards for guard in some), "the kernel wrote outside a buffer"

    width, seen = -(-settings.negative // plan.column_tile) * plan.column_tile, []
    for at, (row, target) in enumerate(zip(examples.rows[:count], examples.targets[:count], strict=True)):
        members = examples.contexts[examples.starts[row] : examples.starts[row + 1]] if plan.cbow else [row]
        drawn = scratch.columns[at // plan.batch * width :][: settings.negative] if plan.columns == SAMPLED else []
        seen.append((list(members), target, list(drawn)))
    scales = RATE * rates[0, :, None], RATE * rates[1, :, None], RATE * rates[1]
    descent = [(old - new) / scale for old, new, scale in zip(before, arrays(), scales, strict=True)]
    log_q, tree = log_noise + np.log(settings.negative), huffman_tree(vocabulary.counts)
    return SimpleNamespace(
        before=before, descent=descent, examples=seen, loss=loss, pairs=pairs, log_q=log_q, tree=tree
    )


def step_size(step, gradients):
    """Check that every row moved down its gradient, and return how far: 1 unless crowding damped all steps alike."""
    damping = np.vdot(step.descent[0], gradients[0]) / np.vdot(gradients[0], gradients[0])
    for got, wanted in zip(step.descent, gradients, strict=True):
        errors, sizes = (
            np.linalg.norm(array.reshape(len(got), -1), axis=1) for array in (got - damping * wanted, wanted)
        )
        assert (errors <= 0.03 * (sizes + sizes.mean())).all()
    return damping


def _guarded(record):
    padded = [np.pad(array, GUARD, constant_values=1) for array in record]
    guards = [edge for array in padded for edge in (array[:GUARD], array[-GUARD:])]
    return type(record)(*(array[GUARD:-GUARD] for array in padded)), guards
