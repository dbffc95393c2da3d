"""Nightly updates of a model of items: earlier events as context, and nights with no pair."""

import datetime

import numpy as np
import pandas as pd
import pytest
from support import DIM, train, w2v, write

import w2v_cli

EVENTS = {"item": "item", "group": "user", "order": "time"}
FLAGS = ["--item=item", "--group=user", "--order=time", f"--dim={DIM}", "--threads=1"]


def table(events):
    return pd.DataFrame(events, columns=["user", "item", "time"])


PAST = [(user, f"B{user % 4}i{(user // 4 + day) % 10}", day) for user in range(200) for day in range(6)]
NIGHT = [(user, f"new{user % 4}", 6) for user in range(100)]


def counts(vectors):
    vocabulary = vectors._model.vocabulary
    return dict(zip(vocabulary.words, vocabulary.counts.tolist(), strict=True))


@pytest.mark.parametrize("options", [{}, {"lowercase": True}])
def test_earlier_events_are_context_and_are_not_counted_again(options):
    first = train(table(PAST), **EVENTS, window=4, output="m.npz", **options)
    second = train(table([*NIGHT, (0, "stranger", -1), *PAST]), **EVENTS, update="m.npz", start=6, epochs=30)
    assert counts(second) == counts(first) | {f"new{brand}": 25 for brand in range(4)}
    assert second._model.tokens == len(PAST) + len(NIGHT) and not len(second._model.rare)
    assert second.report["pairs"] == len(NIGHT) * 4 * 30
    # Each new event adds one run to the sample, and each user with one adds a line.
    assert second._model.event_sample.counts.sum() == first._model.event_sample.counts.sum() + 2 * len(NIGHT)
    for brand in range(4):
        history = [f"B{brand}i{item}" for item in (3, 4, 5)]
        assert second.recommend(history, 1, only=[f"new{each}" for each in range(4)])[0][0] == f"new{brand}"


@pytest.mark.parametrize("options", [{"config": "clicks"}, {"config": "nce", "sample": 0}])
def test_skipgram_predicts_only_new_events(options):
    train(table(PAST), **EVENTS, **options, output="m.npz")
    second = train(table(PAST + NIGHT), **EVENTS, update="m.npz", start=6, window=2, window_mode="fixed", epochs=1)
    assert second.report["pairs"] == len(NIGHT) * 2


def test_context_stops_at_a_gap_and_a_time_may_be_a_date():
    train(table(PAST), **EVENTS, output="m.npz")
    times = ["2024-03-01 09:00", "2024-03-01 23:50", "2024-03-02 00:10"]
    events = table([(1, f"B0i{item}", time) for item, time in enumerate(times)])
    second = train(events, **EVENTS, gap="1h", update="m.npz", start=datetime.date(2024, 3, 2), epochs=1)
    assert (second.report["tokens"], second.report["pairs"]) == (1, 1)


def test_one_command_serves_the_first_night_later_ones_and_empty_ones():
    command = ["train", "e.csv", *FLAGS, "--config=history", "--update=m.npz", "--create"]
    table(PAST).to_csv("e.csv", index=False)
    w2v(*command, "--from=5")
    assert w2v_cli.load("m.npz")._model.tokens == len(PAST)
    table(PAST + NIGHT).to_csv("e.csv", index=False)
    assert "warning" not in w2v(*command, "--from=6").stderr
    saved = w2v_cli.load("m.npz")
    assert saved._model.tokens == len(PAST) + len(NIGHT)
    assert "no event from 7 on" in w2v(*command, "--from=7").stderr
    assert np.array_equal(w2v_cli.load("m.npz").matrix, saved.matrix)


def test_a_night_with_no_pair_keeps_its_counts_items_and_attributes():
    write("old.txt", "".join(f"B{brand}i{item} B{brand}\n" for brand in range(4) for item in range(10)))
    first = train(table(PAST), **EVENTS, attributes="old.txt", output="m.npz")
    table([*NIGHT, (500, "B0i0", 6)]).to_csv("night.csv", index=False)
    w2v("train", "night.csv", *FLAGS, "--update=m.npz", "--create", "--attributes", write("new.txt", "new2 B2\n"))
    second = w2v_cli.load("m.npz")
    added = {f"new{brand}": 25 for brand in range(4)} | {"B0i0": counts(first)["B0i0"] + 1}
    assert counts(second) == counts(first) | added
    assert np.allclose(second[first.words], first.matrix, atol=1e-5)
    assert second.similar("new2", 1)[0][0].startswith("B2")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([*FLAGS, "--from=6"], "pass --update MODEL"),
        (["--item=item", "--group=user", "--update=m.npz", "--from=6"], "--order"),
        ([*FLAGS, "--update=m.npz", "--from=soon"], "neither a number nor a time"),
        ([*FLAGS, "--update=m.npz", "--from=6", "--repeatable"], "--from does not work with --repeatable"),
    ],
)
def test_from_is_refused_where_it_cannot_work(flags, message):
    train(table(PAST), **EVENTS, config="clicks", output="m.npz")
    table(PAST + NIGHT).to_csv("e.csv", index=False)
    assert message in w2v("train", "e.csv", *flags, status=2).stderr


def test_a_night_is_not_counted_twice():
    night = [(user, f"new{user}", 6) for user in range(100)]
    first = train(table(PAST), **EVENTS).update(table(PAST + night), **EVENTS, start=6)
    with pytest.raises(w2v_cli.W2VError, match="counted twice; give a later --from"):
        first.update(table(PAST + night), **EVENTS, start=6)


@pytest.mark.parametrize("start", ["1d", "yesterday", "$TODAY"])
def test_times_are_not_compared_with_other_text(start):
    events = table([(user, item, f"2024-03-0{day + 1} 09:00") for user, item, day in PAST])
    with pytest.raises(w2v_cli.W2VError, match="holds times, and .* is not one"):
        train(events, **EVENTS).update(events, **EVENTS, start=start)
    assert sum(w2v_cli.vocab(events, **EVENTS, where="time < 2024-04").values()) == len(PAST)
