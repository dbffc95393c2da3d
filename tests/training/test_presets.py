"""What each preset learns on one thread stays as it is, unless the preset or its kernel is changed on purpose."""

import pytest
from support import train

import w2v_cli

# The last of three epochs' losses. Other CPUs round differently, so these are not held to the last digit.
LOSSES = {
    "baskets": 0.768,
    "best": 1.597,
    "cbow": 1.101,
    "clicks": 0.728,
    "fast": 1.161,
    "full-softmax": 2.47,
    "graph": 1.072,
    "history": 3.867,
    "nce": 1.919,
    "reference": 1.076,
    "sampled-logistic": 1.85,
    "sampled-softmax": 0.976,
}


@pytest.mark.parametrize("preset", w2v_cli.presets())
def test_a_preset_reaches_its_usual_loss(corpus, preset):
    thin = {"partners": 1} if preset == "baskets" else {}
    assert train(corpus, config=preset, epochs=3, **thin).report["losses"][-1] == pytest.approx(
        LOSSES[preset], rel=0.01
    )
