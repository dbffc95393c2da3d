"""The history model and attributes: their step is the gradient, and they checkpoint, update and recommend."""

import itertools

import numpy as np
import pandas as pd
import pytest
from support import DIM, SMALL, group_precision, rows, train, w2v, write, write_lines

import w2v_cli
from w2v_cli.config.settings import Settings
from w2v_cli.kernels.state import new_workspace
from w2v_cli.kernels.train import Job, train_job
from w2v_cli.model.attributes import AttributeLists
from w2v_cli.model.vocabulary import Vocabulary
from w2v_cli.tabular.attributes import read_attributes
from w2v_cli.tabular.reader import Lines
from w2v_cli.training.schedule import Schedule
from w2v_cli.training.weights import Weights

EVENTS = {"item": "item", "group": "user", "order": "time"}
HISTORY = {"config": "history", "min_count": 1}


def shoppers(users=400):
    """Return events in which each user stays with one of four brands. Item b2i5 is item 5 of brand 2."""
    random = np.random.default_rng(0)
    events = [
        (user, f"b{user % 4}i{item}", time)
        for user in range(users)
        for time, item in enumerate(random.permutation(10)[:6])
    ]
    return pd.DataFrame(events, columns=["user", "item", "time"])


def brands(items=12):
    """Write the brand of each item, including two of each brand that nobody has had."""
    return write_lines("brands.txt", [[f"b{brand}i{item}", f"b{brand}"] for brand in range(4) for item in range(items)])


@pytest.mark.parametrize("dropout", [0, 0.5])
@pytest.mark.parametrize("optimizer", ["adagrad", "sgd"])
def test_the_first_step_follows_the_gradient(optimizer, dropout):
    changes = {"dim": DIM, "dropout": dropout, "optimizer": optimizer, "attribute_weight": 0.5, "context_decay": 0.6}
    settings = Settings(**w2v_cli.presets()["history"] | changes)
    words = list("abcde")
    lists = AttributeLists.of(words, {"a": "xy", "b": "x", "d": "z"}, 0.5)
    vocabulary = Vocabulary.ranked(words)
    weights = Weights(settings, vocabulary, np.log(np.full(5, 0.2)), 1, attributes=lists)
    arrays = [weights.inputs, weights.outputs, *weights.attribute_rows]
    for array in arrays:
        array[:] = np.random.default_rng(len(array)).normal(0, 0.5, array.shape)
    weights.squares[:] = 1e6  # Adagrad's rate then hardly changes from 1 / 1000.
    before = [array.astype(float) for array in arrays]
    ids = np.array([0, 1, 2, 3, -1], np.int32)
    ids.flags.writeable = False
    windows = Schedule(settings, vocabulary, 5, 4).windows
    examples, scratch = new_workspace(weights.plan, weights.network, windows)
    masks = [np.ones(DIM)]
    if dropout:  # With alternate values dropped, each example has one of two masks.
        assert set(scratch.dropout) == {0, 2} and scratch.dropout.mean() == pytest.approx(1, abs=0.05)
        scratch.dropout[:] = np.resize([0, 2], len(scratch.dropout))
        masks = [np.resize(pattern, DIM) for pattern in ([0, 2], [2, 0])]
    job = Job(0, 5, 1, 10.0 if optimizer == "adagrad" else 0.01, 0.0, 1)
    train_job(weights.plan, weights.network, windows, ids, job, examples, scratch)
    noise = scratch.columns[: settings.negative]
    shares = np.array([[0.5**1.5, 0.5**1.5, 0], [0.5, 0, 0], [0, 0, 0], [0, 0, 0.5], [0, 0, 0]])

    def losses(chosen, own_inputs, own_outputs, attribute_inputs, attribute_outputs):
        inputs = own_inputs + shares @ attribute_inputs
        outputs = own_outputs + shares @ attribute_outputs
        for target, mask in zip((1, 2, 3), chosen, strict=True):
            decayed = 0.6 ** np.arange(target)[::-1]
            scores = outputs[[target, *noise]] @ (mask * (decayed @ inputs[:target]) / decayed.sum())
            yield np.logaddexp.reduce(scores) - scores[0]

    def follows_gradient(chosen):
        start = np.array(list(losses(chosen, *before)))
        for number, (array, old) in enumerate(zip(arrays, before, strict=True)):
            # Under SGD, as in word2vec.c, the step of an input row is multiplied by the size of its window.
            sizes = [1, 2, 3] if optimizer == "sgd" and number % 2 == 0 else [1, 1, 1]
            gradient = np.zeros_like(old)
            for index in np.ndindex(old.shape):
                old[index] += 1e-6
                gradient[index] = (list(losses(chosen, *before)) - start) @ sizes / 1e-6
                old[index] -= 1e-6
            if not np.allclose((old - array) * 100, gradient, atol=4e-3):
                return False
        return True

    assert sum(map(follows_gradient, itertools.product(masks, repeat=3))) == 1


def test_the_optimizer_is_a_flag(corpus):
    w2v("train", corpus, *SMALL, "--epochs", 3, "--threads", 1, "--optimizer", "adagrad", "-o", "m.npz")
    with np.load("m.npz") as fields:
        assert (fields["adagrad_squares"] > 0).all()
    assert group_precision(w2v_cli.load("m.npz")) > 0.95


def test_an_item_with_only_attributes_is_like_its_brand():
    vectors = train(shoppers(), **EVENTS, **HISTORY, attributes=brands())
    assert len(vectors) == 48 and vectors.report["never_trained"] == 0
    assert {item[:2] for item, _ in vectors.similar("b2i11", 5)} == {"b2"}
    new = [f"b{brand}i{item}" for brand in range(4) for item in (10, 11)]
    assert {item for item, _ in vectors.recommend(["b1i0", "b1i3"], 2, only=new)} == {"b1i10", "b1i11"}


def test_a_query_is_the_decaying_mean_of_the_last_items():
    vectors = train(shoppers(), **EVENTS, **HISTORY, window=2, context_decay=0.6)
    model = vectors._model
    earlier, later = model.inputs[[vectors.index["b0i1"], vectors.index["b1i2"]]]
    chances = np.exp(model.outputs @ ((0.6 * earlier + later) / 1.6) + model.biases)
    for item, score in vectors.recommend(["b3i3", "b0i1", "b1i2"], 50):
        assert item != "b3i3" and score == pytest.approx(chances[vectors.index[item]] / chances.sum(), rel=1e-3)


def test_an_update_adds_items_and_attributes_and_keeps_the_rest():
    first = train(shoppers(), **EVENTS, **HISTORY, attributes=brands(), output="m.npz")
    today = pd.DataFrame({"user": 1, "item": ["fresh", "b0i0", "b0i1"], "time": [1, 2, 3]})
    write("more.txt", "fresh b0 organic\nunsold b3\n")
    second = train(today, **EVENTS, update="m.npz", attributes="more.txt", lr=1e-9)
    assert second._model.attributes.lists.names == [*first._model.attributes.lists.names, "organic"]
    assert np.allclose(second[first.words], first.matrix, atol=1e-5)
    assert second.similar("unsold", 1)[0][0].startswith("b3")
    assert second.update(today, **EVENTS, threads=1)._model.attributes.lists.by_word(second.words) != {}


def test_item_implies_a_preset_and_says_so():
    shoppers().to_csv("e.csv", index=False)
    command = ["train", "e.csv", "--item=item", "--group=user", "--order=time", f"--dim={DIM}", "--epochs=1"]
    assert "implies the preset history" in w2v(*command, "--checkpoint=c.npz").stderr
    assert "at 100.0%" in w2v(*command, "--checkpoint=c.npz", "--resume").stderr


def test_a_nightly_job_is_one_command():
    shoppers().to_csv("e.csv", index=False)
    flags = ["--item=item", "--group=user", "--order=time", "--config=history", f"--dim={DIM}", "--update=m.npz"]
    assert "starts afresh" in w2v("train", "e.csv", *flags, "--create").stderr
    assert "0 new items join" in w2v("train", "e.csv", *flags, "--create").stderr
    saved = w2v_cli.load("m.npz").matrix
    for empty in ("", "user,item,time\n"):
        assert "nothing to learn" in w2v("train", write("none.csv", empty), *flags, "--create").stderr
        assert np.array_equal(w2v_cli.load("m.npz").matrix, saved)
    w2v("train", "none.csv", *flags, status=2)


def test_features_join_nodes_that_have_no_path_between_them():
    write_lines("edges.txt", [[f"{side}{node}", f"{side}{node + 1}"] for side in "ab" for node in range(5)])
    write("features.txt", "a0 red\nb0 red\nloner red\n")
    walks = rows(w2v("walks", "edges.txt", "--attributes=features.txt", "--attribute-weight=1"))
    nodes = [set(walk.split()) for (walk,) in walks]
    assert any({"a0", "b0", "loner"} <= walk for walk in nodes) and "red" not in set().union(*nodes)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("7 red big\n8 red\n7 old\n", {"7": ["red", "big", "old"], "8": ["red"]}),
        ("item,attribute\nx,red\nx,big one\n", {"x": ["red", "big one"]}),
        ("sku,brand,size\nx,7,7\ny,,8\n", {"x": ["brand=7", "size=7"], "y": ["size=8"]}),
        (
            "1::Up (2009)::Comedy|Drama\n2::Heat, The (1995)::Crime\n",
            {"1": ["Up (2009)", "Comedy", "Drama"], "2": ["Heat, The (1995)", "Crime"]},
        ),
    ],
)
def test_layouts_of_attributes(text, expected):
    assert read_attributes(Lines("a", [text.splitlines()])) == expected
