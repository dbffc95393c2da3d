"""Recommending for the users of a table, and scoring the past against the future."""

import numpy as np
import pandas as pd
import pytest
from support import objects, refusal, rows, w2v, write

import w2v_cli

TABLE = "user,item,rating,time\nann,g0w1,5,2\nann,g0w0,1,1\nbob,g1w0,4,1\nann,g0w2,5,9\n=cat,nothing,5,1\n"
OTHERS = "".join(f"x{i}::Heat::Action\n" for i in range(12))
FLAGS = ["--events=e.csv", "--item=item", "--group=user", "--order=time", "-n", 200]


def test_each_user_gets_what_their_sequence_would(model):
    write("e.csv", TABLE)
    answers = objects(w2v("recommend", model, *FLAGS, "--json"))
    assert list(dict.fromkeys(row["group"] for row in answers)) == ["ann", "bob", "=cat"]
    expected = w2v_cli.load(model).recommend(["g0w0", "g0w1", "g0w2"], 200)
    ann = [(row["rank"], row["item"]) for row in answers if row["group"] == "ann"]
    assert ann == list(enumerate((item for item, _ in expected), 1))


def test_rows_that_where_drops_are_still_left_out_unless_it_drops_them_for_their_time(model):
    write("e.csv", TABLE)

    def withheld(*flags):
        answers = rows(w2v("recommend", model, *FLAGS, *flags))
        return {"g0w0", "g0w1", "g0w2"} - {item for user, _, item, _ in answers if user == "ann"}

    assert withheld("--where=rating >= 4") == {"g0w0", "g0w1", "g0w2"}
    assert withheld("--where=rating >= 4", "--where=time < 5") == {"g0w0", "g0w1"}
    assert withheld("--repeats") == set()


def test_files_of_recommendations_have_titles_and_are_safe_to_open(model):
    write("e.csv", TABLE)
    write("titles.dat", "".join(f"g0w{i}::Film, Part {i}::Drama{'|Crime' * (i % 3)}\n" for i in range(12)) + OTHERS)
    for name in ("top.csv", "top.parquet"):
        w2v("recommend", model, *FLAGS[:-1], 2, "--names=titles.dat", "-o", name)
    text, table = pd.read_csv("top.csv"), pd.read_parquet("top.parquet")
    assert list(table) == list(text) == ["group", "rank", "item", "name", "score"]
    assert table.name[0] == text.name[0] == f"Film, Part {table.item[0][3:]}"
    assert (table.group[5], text.group[5]) == ("=cat", "'=cat") and np.allclose(table.score, text.score)
    assert "--events" in refusal("recommend", model, "g0w0", "--item=item")


def test_recall_and_ndcg_of_the_future():
    vectors = w2v_cli.Embeddings.from_vectors(list("abcd"), [[1, 0], [1, 0.1], [1, 0.5], [0, 1]])
    events = pd.DataFrame(
        [
            (1, "a", "2024-01-01"),
            (1, "c", "2024-02-01"),
            (1, "x", "2024-02-02"),
            (2, "d", "2024-01-05"),
            (3, "a", "2024-03-01"),
        ],
        columns=["user", "item", "time"],
    )
    result = vectors.eval_items(events, 2, item="item", group="user", order="time", start="2024-02-01")
    # User 1 is offered b and then c, and wanted c and x.
    assert (result["answered"], result["total"], result["recall"], result["coverage"]) == (1, 2, 0.5, 0.5)
    assert result["ndcg"] == pytest.approx((1 / np.log2(3)) / (1 + 1 / np.log2(3)))
    assert result["baselines"]["counting"]["recall"] == 0


def test_a_table_with_no_order_gets_a_warning(model):
    write("e.csv", TABLE)
    assert "without --order" in w2v("eval", "items", model, "e.csv", "--item=item", "--group=user").stderr
