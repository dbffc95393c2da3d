"""Recommending for baskets and sessions, and scoring that."""

import collections
import json
import subprocess

import numpy as np
import pytest
from support import (
    DIM,
    FIXTURES,
    TREE,
    grouped_lines,
    objects,
    refusal,
    rows,
    start,
    vector_model,
    w2v,
    write,
    write_lines,
)

import w2v_cli
from w2v_cli.config.settings import Settings
from w2v_cli.evaluation.cooccurrence import Cooccurrence
from w2v_cli.evaluation.items import ItemTest, hide_items, score_items
from w2v_cli.query import recommending
from w2v_cli.query.probabilities import Predictor
from w2v_cli.query.recommending import Recommender, Rules
from w2v_cli.training.rates import rates_by_age


def train(source, **options):
    return w2v_cli.train(source, **{"dim": DIM, "sample": 0, "min_count": 1, "threads": 1} | options)


@pytest.fixture(scope="module")
def baskets(corpus):
    train(corpus, window_mode="line", objective="sampled-softmax", output=(path := corpus.with_name("baskets.npz")))
    return path


def chances(model, word):
    """Plain arithmetic for P(item | word), with its own score held to the best of the others'."""
    at = model.vocabulary.words.index(word)
    scores = (model.outputs @ model.inputs[at] + model.biases).astype(float)
    scores[at] = min(scores[at], np.delete(scores, at).max())
    return np.exp(scores) / np.exp(scores).sum()


def test_a_basket_gets_the_mean_of_its_items_probabilities(baskets):
    model = w2v_cli.load(baskets)._model
    expected = dict(zip(model.vocabulary.words, (chances(model, "g0w0") + chances(model, "g1w0")) / 2, strict=True))
    done = w2v("recommend", baskets, "g0w0", "nope", "g1w0", "g1w0", "-n", 999, "--json")
    got = {row["item"]: row["score"] for row in objects(done)}
    assert got == pytest.approx({item: expected[item] for item in expected.keys() - {"g0w0", "g1w0"}}, rel=1e-4)
    assert list(got.values()) == sorted(got.values(), reverse=True) and "1 unknown item, such as 'nope'" in done.stderr


def test_a_session_weighs_its_later_items_more(corpus):
    trained = train(corpus, objective="sampled-softmax")
    expected = (0.4 * chances(trained._model, "g0w0") + chances(trained._model, "g1w0")) / 1.4
    got = dict(trained.recommend(["g2w0", "g0w0", "g1w0"], 999, last=2))
    assert "g2w0" in got and "g0w0" not in got and next(iter(got)).startswith("g1")
    assert got == pytest.approx({item: expected[trained.index[item]] for item in got}, rel=1e-4)
    assert "g0w0" in dict(trained.recommend(["g0w0"], 999, repeats=True))
    assert trained.recommend(["g0w0", "g1w0"], decay=1) == trained.recommend(["g1w0", "g0w0"], decay=1)


@pytest.mark.parametrize("objective", ["neg", TREE])
def test_every_kind_of_objective_votes_with_its_probabilities(corpus, objective):
    model = train(corpus, objective=objective)._model
    ids, predictor = np.arange(5), Predictor(model)
    exact = np.exp(predictor.log_probabilities(model.inputs[ids])[0]).T
    others = ~np.eye(*exact.shape, dtype=bool)
    assert predictor.chances_of_others(ids)[others] == pytest.approx(exact[others], rel=0.02)


def test_lines_are_numbered_and_one_with_no_known_item_gets_the_most_popular(baskets):
    done = w2v("recommend", baskets, "-n", 2, stdin="\ufeffg3w0 g3w1\r\nnope\r\n\r\ng4w0")
    lines, items, _ = zip(*rows(done), strict=True)
    assert lines == tuple("11223344") and [item[:2] for item in items[:2] + items[6:]] == ["g3", "g3", "g4", "g4"]
    assert list(items[2:6]) == w2v_cli.load(baskets).words[:2] * 2 and "2 of 4 baskets" in done.stderr


def test_a_typist_is_answered_at_once(baskets):
    with start("recommend", baskets, "-n", 1, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for number in (1, 2):
            print("g0w0", file=process.stdin, flush=True)
            assert process.stdout.readline().startswith(f"{number}\tg0")
        process.stdin.close()
        assert process.wait() == 0


def test_batches_of_any_size_agree(baskets, monkeypatch):
    recommender = Recommender.of(w2v_cli.load(baskets)._model)
    queries = [recommender.query(line, Rules()) for line in grouped_lines(np.random.default_rng(3), 50)]
    whole = [scores for _, scores in recommender.rank(queries, 5)]
    monkeypatch.setattr(recommending, "_MIXED_SCORES", 7 * 96)
    monkeypatch.setattr(recommending, "_VOTES_AT_ONCE", 3 * 96)
    assert np.allclose([scores for _, scores in recommender.rank(queries, 5)], whole, rtol=1e-5)


def test_only_and_exclude_limit_the_answers(baskets):
    limits = ["--only", write("only", "g0w1\ng0w2\ng5w5\ngone\n"), "--exclude", write("not", "g0w2\n")]
    for command in ("recommend", "similar"):
        done = w2v(command, baskets, "g0w0", *limits)
        assert [row[1] for row in rows(done)] == ["g0w1", "g5w5"] and "'gone'" in done.stderr
    assert "knows nothing that only lists" in refusal("recommend", baskets, "g0w0", "--only", write("only", "x\n"))


def test_names_with_spaces_from_a_table_to_a_score():
    events = [(f"{i}", item) for i in range(300) for item in (["whole milk", "007"], ["rye bread", "jam, red"])[i % 2]]
    table = write("events.csv", "basket,name\n" + "".join(f'{basket},"{name}"\n' for basket, name in events))
    held = write("held.csv", 'basket,name\n1,whole milk\n1,007\n2,rye bread\n2,"jam, red"\n')
    layout = ["--item", "name", "--group", "basket"]
    w2v("train", table, *layout, "--dim", DIM, "--sample", 0, "--eval", held, "--report", "r.json")
    with open("r.json") as report:
        assert json.load(report)["evaluations"][-1]["mrr"] == 1
    assert rows(w2v("recommend", "model.npz", "whole milk", "-n", 1))[0][1] == "007"
    assert (
        rows(w2v("recommend", "model.npz", "-n", 1, "--separator", ";", stdin="nope; jam, red\n"))[0][1] == "rye bread"
    )
    (result,) = objects(w2v("eval", "items", "model.npz", held, *layout, "-n", 1, "--baselines", table, "--json"))
    assert result["hit_rate"] == result["baselines"]["counting"]["hit_rate"] == 1
    assert result["baselines"]["popularity"]["hit_rate"] < 0.6
    assert objects(w2v("eval", "likelihood", "model.npz", table, *layout, "--json"))[0]["pairs"] == 600


def test_metrics_equal_plain_arithmetic():
    angles = np.arange(6) * 0.3
    vectors = vector_model(list("abcdef"), np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32))
    lines = [["a", "b"], ["a", "d"], ["a", "f"], ["a", "x"], ["x", "a"], ["a"]]  # ranks 1, 3 and 5, then no answers
    result = score_items(Recommender.of(vectors), "lines", lines, ItemTest(3, "last"))
    assert (result["answered"], result["total"], result["coverage"], result["catalogue_share"]) == (3, 5, 0.6, 0.5)
    expected = {"hit_rate": 0.4, "mrr": 4 / 15, "ndcg": 0.3, "hit_rate_of_all": 0.4, "standard_error": 0.048**0.5}
    assert {name: result[name] for name in expected} == pytest.approx(expected)


def test_hiding_is_uniform_and_leaves_no_copy():
    questions = hide_items("lines", [list("aaabc")] * 3000 + [list("aa")], "random", repeats=False)
    assert all(each.hidden not in each.given for each in questions) and len(questions) == 3000
    assert list(collections.Counter(q.hidden for q in questions).values()) == pytest.approx([1000] * 3, rel=0.1)


@pytest.mark.parametrize("sequences", [False, True])
def test_counting_equals_plain_python(sequences):
    lines = [list(map(str, line)) for line in np.random.default_rng(0).integers(12, size=(40, 9))]
    expected, totals = np.zeros((10, 10)), np.zeros(10)
    for line in lines:
        ids = [int(item) for item in (line if sequences else dict.fromkeys(line)) if int(item) < 10]
        for i, one in enumerate(ids):
            totals[one] += 1
            for j, other in enumerate(ids):
                if i != j:
                    in_sequence = (abs(i - j) <= 5) * (1 if j > i else 0.5) / abs(i - j)
                    expected[one, other] += in_sequence if sequences else 1 / (len(ids) - 1)
    counts = Cooccurrence(vector_model(list(map(str, range(10))), np.zeros((10, 1))), lines, sequences)
    assert counts.votes(np.arange(10)) == pytest.approx(expected / (totals[:, None] + 10), rel=1e-5)


def test_eval_items_shows_popularity_and_says_when_nothing_is_answered(baskets):
    shown = w2v("eval", "items", baskets, write_lines("held", grouped_lines(np.random.default_rng(5), 200))).stdout
    assert "100.00% ± 0.00%" in shown and "popularity" in shown and "a random item" in shown
    done = w2v("eval", "items", baskets, write("held", "x y\n"))
    assert "too few items" in done.stderr and "0.00%" not in done.stdout
    assert "no line with two items" in refusal("eval", "items", baskets, write("held", "g0w0,g0w1\n"))


def test_vectors_alone_recommend_by_cosine_and_say_so():
    done = w2v("recommend", FIXTURES / "vectors-v1.npz", "猫", "-n", 1)
    assert (
        rows(done)[0][1] == w2v_cli.load(FIXTURES / "vectors-v1.npz").similar("猫", 1)[0][0] and "cosine" in done.stderr
    )


def test_training_tells_baskets_of_numbers_from_rated_pairs_and_scores_them_ten_times():
    random = np.random.default_rng(0)
    lines, held = ([random.integers(50, size=size) for size in random.integers(3, 9, 200)] for _ in range(2))
    scores = train(lines, epochs=30, eval=write_lines("held", held)).report["evaluations"]
    assert [score["epoch"] for score in scores] == list(range(3, 31, 3)) and 0 < scores[-1]["hit_rate"] < 1
    triples = write_lines("held", [line[:3] for line in held])
    assert "spearman" in train(lines, eval=triples).report["evaluations"][0]
    assert "hit_rate" in train(lines, eval=triples, eval_kind="items").report["evaluations"][0]
    assert "hit_rate" in train(lines, eval=triples, window_mode="line").report["evaluations"][0]


@pytest.mark.parametrize(("partners", "power"), [(1, 0), (2.5, -0.5), (3, 0.5)])
def test_partners_set_the_pairs_that_a_line_supplies(partners, power):
    sizes = np.array([1, 2, 5, 30, 200])
    lines = map(range, np.tile(sizes, 60))
    report = train(lines, window_mode="line", partners=partners, partner_power=power, epochs=5).report
    others = sizes[1:] - 1.0
    assert report["pairs"] == pytest.approx(300 * sizes[1:] @ np.minimum(partners * others**power, others), rel=0.01)


def test_a_harmonic_window_weighs_distance_inversely():
    pairs = train([list(range(1000)) * 100], window=5, window_mode="harmonic", epochs=1).report["pairs"]
    assert pairs == pytest.approx(2e5 * sum(1 / distance for distance in range(1, 6)), rel=0.01)


def test_an_update_holds_seasoned_rows_and_lets_new_ones_learn(baskets):
    before, day = w2v_cli.load(baskets), [["g0w0", "g0w1", "fresh"], ["g0w2", "g5w0", "fresh"]] * 10
    held, loose = (train(day, update=baskets, **options) for options in ({}, {"inertia": 0}))
    moves = [np.linalg.norm(after["g5w0"] - before["g5w0"]) for after in (held, loose)]
    assert 0 < moves[0] < 0.1 * moves[1] and np.linalg.norm(held["fresh"]) > 0.5 * np.linalg.norm(loose["fresh"])
    assert "fresh" in dict(held.recommend(["g0w1"], 15))


@pytest.mark.parametrize("growth", [1e-3, 1e-2])
def test_a_common_row_moves_in_proportion_to_the_new_text(growth):
    new, common = rates_by_age(Settings(), np.array([0, 10**8]), growth)
    assert new == 1 and common == pytest.approx(growth / Settings().inertia, rel=0.01)


def test_scores_are_of_the_lines_before_subsampling():
    lines = [["bag", *line[:2]] for line in grouped_lines(np.random.default_rng(0), 4000)]
    trained = train(lines, window_mode="line", objective="sampled-softmax", sample=1e-2, epochs=20)
    assert trained.recommend("g0w0", 1) == [("bag", pytest.approx(0.5, abs=0.1))]
    assert "bag" not in dict(trained.recommend("g0w0", exclude="bag"))


def test_an_empty_exclusion_list_excludes_nothing(baskets):
    assert len(rows(w2v("recommend", baskets, "g0w0", "--exclude", write("none", "\n")))) == 10


def test_hidden_repeats_are_pointed_out(model):
    assert "1 hidden items are also" in w2v("eval", "items", model, write("held", "g0w0 g0w1 g0w0\n")).stderr


def test_an_update_does_not_split_names_at_their_spaces():
    names = write("names", "whole milk;jam\n" * 9)
    train(names, separator=";", output="m.npz")
    with pytest.raises(w2v_cli.W2VError, match="'whole milk'.*--separator"):
        train(names, update="m.npz")


def test_partners_pass_on_their_epochs_until_they_are_turned_off(corpus):
    train(corpus, window_mode="line", partners=1, epochs=7, output="m.npz")
    assert [train(corpus, update="m.npz", **more)._model.settings.epochs for more in ({}, {"partners": 0})] == [7, 5]
