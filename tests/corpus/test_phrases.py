"""Phrases are found in training, and are joined alike wherever the model meets text."""

import collections
import json

import numpy as np
import pytest
from support import refusal, train, w2v, write

import w2v_cli
from w2v_cli.config.settings import RunSettings, Settings
from w2v_cli.corpus import spool
from w2v_cli.query.documents import splitter
from w2v_cli.training.combinations import check_combination

PHRASES = {"New_York", "New_York_Times", "Rio_Grande_do_Sul"}


def prose(seed=0, lines=1500):
    """Return sentences with names, a pair of common words, and two pairs that only punctuation makes."""
    random = np.random.default_rng(seed)
    pieces = [f"w{i}" for i in range(400)] + ["has", "been"] * 30 + ["has been"] * 15
    pieces += ["New York", "New York Times", "Rio Grande do Sul", "Paris, France", "(left) right"] * 3
    return "".join(" ".join(random.choice(pieces, 12)) + ".\n" for _ in range(lines))


def joined(vectors):
    return {word for word in vectors.words if "_" in word}


@pytest.fixture
def model():
    return train(write("c.txt", prose()), phrases=True, tokenize="prose", epochs=1, output="m.npz")


def test_names_are_joined_and_common_words_and_punctuation_are_not(model):
    assert joined(model) == PHRASES
    assert {"has", "Paris", "right"} <= set(model.words) and "York" not in model
    assert {word for word in w2v("phrases", "c.txt", "--tokenize", "prose").stdout.split() if "_" in word} == PHRASES
    assert w2v_cli.vocab("c.txt", phrases=True, tokenize="prose") == dict(model.counts)


@pytest.mark.parametrize("mode", ["prose", "words", "whitespace"])
def test_training_and_queries_join_alike(mode, monkeypatch):
    monkeypatch.setattr(spool, "_BLOCK", 101)
    text = prose() + "w1_w2 New, York New York New York Times has_been\n" * 5
    model = train(write("c.txt", text), phrases=True, tokenize=mode, epochs=1, keep_rare=True, output="m.npz")
    split = splitter(w2v_cli.load("m.npz")._model)
    counts = collections.Counter(word for line in text.splitlines() for word in split(line))
    assert {word: count for word, count in counts.items() if count >= 5} == dict(model.counts)
    assert ("has_been" in model.words) == (mode == "whitespace")


def test_queries_join_phrases(model):
    assert w2v("similar", "m.npz", "New York").stdout.count("\n") >= 10
    assert "did not join" in w2v("similar", "m.npz", "w1 w2", status=1).stderr
    w2v("convert", "m.npz", "small.npz", "--normalize")
    assert np.allclose(w2v_cli.load("small.npz")["New York"] * np.linalg.norm(model["New_York"]), model["New_York"])
    expected = (model["New_York_Times"] + model["w1"]) / 2
    assert np.allclose(model.embed(["New York Times, w1", ["New", "York", "Times", "w1"]]), expected, atol=1e-6)
    write("pairs.tsv", "new york\tw1\t1.5\nNew York Times\tw2\t2.5\nw3\tRio Grande do Sul\t3.5\n")
    assert json.loads(w2v("eval", "similarity", "m.npz", "pairs.tsv", "--json").stdout)["answered"] == 3
    write("held.txt", "New York New York Times\n")
    assert model.eval_likelihood("held.txt")["positions"] == 2


def test_an_update_joins_the_phrases_of_the_model(model):
    updated = train(write("d.txt", "New York Times in Hong Kong.\n" * 9), update="m.npz", epochs=1)
    assert joined(updated) == PHRASES
    assert updated.counts["New_York_Times"] == model.counts["New_York_Times"] + 9


def test_a_checkpoint_resumes(model):
    def interrupt(progress):
        if progress.stage == "training" and progress.finished and progress.epoch == 1:
            raise KeyboardInterrupt

    options = dict(phrases=True, tokenize="prose", epochs=3)
    with pytest.raises(KeyboardInterrupt):
        train("c.txt", checkpoint="k.npz", progress=interrupt, **options)
    resumed = train("c.txt", checkpoint="k.npz", resume=True, **options)
    assert resumed.report["resumed_at"] > 0
    assert np.array_equal(resumed.matrix, train("c.txt", **options).matrix)


@pytest.mark.parametrize("flags", ["--graph", "--separator ,", "--config baskets", "--item a --group b"])
def test_items_and_nodes_have_no_phrases(flags):
    assert "--phrases joins" in refusal("train", write("t.csv", "a,b\n1,2\n2,3\n"), "--phrases", *flags.split())


def test_phrases_are_refused_across_processes():
    with pytest.raises(w2v_cli.W2VError, match="--phrases does not work with --mpi"):
        check_combination(Settings(phrases=True, repeatable=True), RunSettings(mpi=True))


def test_a_phrase_that_the_vocabulary_leaves_out_stays_as_words(model):
    listed = write("v.txt", "New\nYork\nRio_Grande_do_Sul\n")
    counts = train("c.txt", phrases=True, tokenize="prose", epochs=1, vocab=listed).counts
    assert counts["York"] == prose().count("York") and counts["Rio_Grande_do_Sul"] == prose().count("Rio")
    few = train("c.txt", phrases=True, tokenize="prose", epochs=1, max_vocab=4)
    assert few.counts["York"] == prose().count("York") and not joined(few)


@pytest.mark.parametrize(("word", "reason"), [("new york", "case matters.*New_York"), ("Rio", "outside phrases")])
def test_the_reason_for_an_unknown_name_is_given(model, word, reason):
    with pytest.raises(w2v_cli.UnknownWord, match=reason):
        model[word]
