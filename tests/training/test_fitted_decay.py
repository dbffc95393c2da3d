"""The history preset takes its decay and window from the events."""

import numpy as np
from support import DIM, train, w2v, write_lines

import w2v_cli

RANDOM = np.random.default_rng(0)
# In the first, an item depends only on the one before it. In the second, each user mostly keeps to one of 50 tastes.
CHAINS = (RANDOM.integers(2000, size=(1500, 1)) + RANDOM.integers(1, 3, (1500, 30)).cumsum(axis=1)) % 2000
NOISE = RANDOM.integers(2000, size=(1500, 30))
TASTES = np.where(RANDOM.random(NOISE.shape) < 0.6, np.arange(1500)[:, None] % 50 * 40 + NOISE % 40, NOISE)


def named(lines):
    return [[f"i{item}" for item in line] for line in lines]


def context(lines, **options):
    settings = train(named(lines), config="history", epochs=1, **options).report["settings"]
    return settings["context_decay"], settings["window"]


def test_a_lasting_taste_gets_a_slow_decay_and_a_chain_a_quick_one():
    decay, window = context(TASTES)
    assert decay >= 0.9 and window > 30
    assert context(CHAINS)[0] < 0.75


def test_events_that_show_nothing_keep_the_preset():
    assert context(NOISE) == context(TASTES[:3]) == context([[1, 2]]) == (0.65, 20)


def test_a_flag_changes_only_its_own_value():
    decay, window = context(TASTES)
    assert context(TASTES, window=7) == (decay, 7)
    assert context(TASTES, context_decay=0.5) == (0.5, 20)
    assert context(CHAINS, context_decay=0.96) == (0.96, 100)


def test_the_choice_is_told_stored_and_kept_by_an_update():
    decay, window = context(TASTES)
    flags = ["--config=history", f"--dim={DIM}", "--epochs=1", "--threads=1", "--update=m.npz", "--create"]
    told = w2v("train", write_lines("first.txt", named(TASTES)), *flags).stderr
    assert f"--context-decay {decay} --window {window}" in told
    assert "wins over" not in w2v("train", write_lines("next.txt", named(CHAINS)), *flags).stderr
    settings = w2v_cli.load("m.npz")._model.settings
    assert (settings.context_decay, settings.window) == (decay, window)
