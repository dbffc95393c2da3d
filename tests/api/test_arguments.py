"""What a Python caller passes is used or refused."""

import numpy as np
import pytest

import w2v_cli


def vectors_of(words):
    return w2v_cli.Embeddings.from_vectors(words, np.random.default_rng(0).normal(size=(len(words), 3)))


@pytest.fixture
def items():
    return vectors_of(range(40, 80))


def test_weights_are_used_or_refused(items):
    assert items.similar({"50": 0.5, 61: 9.0}) == items.similar([("50", 0.5), ("61", 9.0)])
    for basket in ({"50": 0.0, "61": 9.0}, [("50", 0.0)]):
        with pytest.raises(w2v_cli.W2VError, match="no weights"):
            items.recommend(basket)


def test_each_call_warns_of_its_own_unknown_items(items, caplog):
    server = items.recommendations()
    server.answer([["nope"]])
    assert "1 unknown item, such as 'nope'" in caplog.text and "1 of 1 baskets" in caplog.text
    caplog.clear()
    server.answer([["50"]])
    assert not caplog.text


def test_whole_floats_find_numeric_ids(items):
    assert items.recommend(np.array([50.0, 61.0])) == items.recommend(["50", "61"])
    assert items.similar(50.0) == items.similar("50") and np.array_equal(items[50.0], items["50"])
    assert 50.5 not in items and "3.0" not in vectors_of(["the", "3"])


@pytest.mark.parametrize("option", [{"epochs": 3}, {"output": "m.npz"}, {"item": "sku"}])
def test_options_that_mean_nothing_are_refused(items, option):
    for score, rows in ((items.eval_analogies, [range(40, 44)]), (items.eval_similarity, [(40, 41, 1)])):
        with pytest.raises(w2v_cli.W2VError, match=f"{min(option)}= has no effect"):
            score(rows, **option)


@pytest.mark.parametrize("form", ["{}_NOUN", "{}|VERB", "/c/en/{}"])
def test_a_word_that_is_stored_with_a_tag_is_shown(form):
    with pytest.raises(w2v_cli.UnknownWord) as error:
        vectors_of([form.format(word) for word in ("cat", "ox")])["ox"]
    assert str(error.value).endswith("close spellings: " + form.format("ox"))


@pytest.mark.parametrize("tag", ["-n", "_NOUN", ".n.01"])
def test_rated_pairs_lose_tags_that_the_model_lacks(items, tag):
    rated = [(40 + i, 60 + i, i) for i in range(9)]
    assert items.eval_similarity([(f"{a}{tag}", f"{b}{tag}", s) for a, b, s in rated]) == items.eval_similarity(rated)


def test_the_default_cut_off_spares_the_end_of_an_alphabetical_file():
    words = [f"w{i:06}" for i in range(300_004)]
    result = vectors_of(words).eval_analogies([words[-4:]])
    assert (result["answered"], result["restrict"]) == (1, 0)
    assert vectors_of(words[::-1]).eval_analogies([words[:4]])["answered"] == 0
