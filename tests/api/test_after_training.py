"""Documents, neighbours for every word, links, fixed splits, clusters and exports."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import DIM, objects, refusal, rows, train, w2v, write, write_lines

import w2v_cli
from w2v_cli import Embeddings, W2VError
from w2v_cli.api.evaluations import read_known
from w2v_cli.config.settings import RunSettings
from w2v_cli.evaluation import links
from w2v_cli.query import neighbours
from w2v_cli.query.links import KnownLinks
from w2v_cli.tabular.names import read_split
from w2v_cli.tabular.reader import Lines

POSTS = 'id,title,body,year\n"p, 1",g0w0,g0w1 g0w2,2020\np2,g1w0,,2021\n=p3,,nothing,2022\n'


@pytest.mark.parametrize("name", ["d.npz", "d.tsv", "d.csv", "d.parquet", "d.npy", "d.jsonl"])
def test_documents_with_ids_make_a_vector_file(model, name):
    write("posts.csv", POSTS)
    w2v("embed", model, "posts.csv", "--column=title", "--column=body", "--id=id", "-o", name)
    documents = w2v_cli.load(name)
    assert documents.words == ["p, 1", "p2", "=p3"]
    assert np.array_equal(documents.matrix, w2v_cli.load(model).embed(["g0w0 g0w1 g0w2", "g1w0", ""]))


def test_blank_rows_are_not_documents_with_ids(model):
    command = ["embed", model, "posts.csv", "--column=body", "--id=id"]
    write("posts.csv", "id,body\na,g0w0\n,\nb,\n,\n")
    done = w2v(*command)
    assert [row[0] for row in rows(done)] == ["a", "b"]
    write("posts.csv", "id,body\na,g0w0\n,g0w1\n")
    assert "give every row an id" in refusal(*command)


def test_documents_are_searched_by_a_sentence(model):
    w2v("embed", model, write("posts.txt", "g0w0 g0w1\ng1w0 g1w1\n"), "-o", "d.npz")
    w2v("embed", model, write("query.txt", "g1w5\n"), "-o", "query.tsv")
    assert rows(w2v("similar", "d.npz", "--vector=query.tsv", "-n1"))[0][:2] == ["1", "2"]
    write("posts.csv", POSTS)
    assert "--column" in refusal("embed", model, "posts.csv")
    assert len(rows(w2v("embed", model, "posts.csv", "--plain-text"))) == len(POSTS.splitlines())
    assert "unique" in refusal("embed", model, write("t.csv", "a,b\n1,x\n1,y\n"), "--column=b", "--id=a", "-o", "d.npz")


def test_sif_weighs_a_word_by_its_frequency(model):
    vectors = w2v_cli.load(model)
    weights = [1e-3 / (1e-3 + vectors.counts[word] / vectors.info()["tokens"]) for word in ("g0w0", "g1w0")]
    assert np.allclose(vectors.embed("g0w0 g1w0", weighting="sif"), weights @ vectors[["g0w0", "g1w0"]] / 2)


def test_all_neighbours_are_exact(monkeypatch):
    monkeypatch.setattr(neighbours, "_WORDS_IN_A_TILE", 64)
    monkeypatch.setattr(neighbours, "_SCORES_IN_A_TILE", 64 * 50)
    vectors = Embeddings.from_vectors(range(700), np.random.default_rng(0).normal(size=(700, 8)))
    units = vectors.converted(normalize=True).matrix
    cosines = units @ units.T - 9 * np.eye(700)
    cosines[:, ::3] = -9
    found = dict(vectors.similar_all(5, exclude=range(0, 700, 3)))
    assert list(found) == vectors.words
    assert [[int(word) for word, _ in ranked] for ranked in found.values()] == np.argsort(-cosines)[:, :5].tolist()


def test_min_count_keeps_rare_words_out_of_the_answers(model):
    counts = w2v_cli.load(model).counts
    least = sorted(counts.values())[50]
    table = rows(w2v("similar", model, "--all", "-n2", "--min-count", least))
    assert [(query, rank) for query, rank, _, _ in table] == [(word, rank) for word in counts for rank in "12"]
    assert min(counts[word] for _, _, word, _ in table) == least


def test_links_are_scored_beside_adamic_adar():
    edges = [(f"{a}", f"{b}") for a in range(60) for b in range(a) if a // 10 == b // 10]
    write_lines("train.txt", [edge for index, edge in enumerate(edges) if index % 7])
    write_lines("held.txt", [*edges[::7], ("0", "stranger")])
    vectors = train("train.txt", graph=True, eval="held.txt", output="m.npz")
    (result,) = objects(w2v("eval", "links", "m.npz", "held.txt", "--known=train.txt", "--json"))
    assert result["auc"] == pytest.approx(vectors.report["evaluations"][0]["auc"]) and result["auc"] > 0.99
    baseline = result["baselines"]["adamic_adar"]
    assert (result["answered"], result["total"], baseline["auc"]) == (39, 40, 1)
    # Only the stranger is missed, both as a neighbour of node 0 and as a node to rank for.
    nodes = result["ranked_nodes"]
    assert nodes == len({node for edge in edges[::7] for node in edge}) + 1
    hidden_of_zero = 1 + sum("0" in edge for edge in edges[::7])
    assert result["recall"] == baseline["recall"] == pytest.approx((nodes - 1 - 1 / hidden_of_zero) / nodes)


def test_suggested_links_leave_out_the_known_ones():
    Embeddings.from_vectors(list("abcde"), np.array([[1, step / 4] for step in range(5)])).save("v.txt")
    write_lines("known.csv", [["x,y"], ["b,a"], ["a,d"], ["a,stranger"]])
    printed = w2v("recommend", "v.txt", "a", "--known", "known.csv", "--source=x", "--target=y").stdout
    assert [line.split("\t")[1] for line in printed.splitlines()] == ["c", "e"]
    vectors = w2v_cli.load("v.txt")
    assert [node for node, _ in vectors.recommend("a", known=[("b", "a"), ("a", "d")])] == ["c", "e"]
    with pytest.raises(W2VError, match="no node of the known edges"):
        vectors.recommend("a", known=[("p", "q")])


def test_a_bipartite_graph_gets_links_of_the_other_kind():
    vectors = Embeddings.from_vectors(["1:a", "1:b", "2:x", "2:y"], np.eye(4) + 1)
    suggested = vectors.recommend("1:a", known=[("a", "x"), ("b", "y")], bipartite=True)
    assert [node for node, _ in suggested] == ["2:y"]


def test_auc_and_adamic_adar():
    scores = np.random.default_rng(0).integers(5, size=50)
    assert links._auc(scores, 20) == pytest.approx(roc_auc_score(np.arange(50) < 20, scores))
    model = Embeddings.from_vectors(list("0134"), np.eye(4))._model  # Node 2 has no vector, and still counts.
    edges = read_known(model, [("0", "2"), ("1", "2"), ("2", "3"), ("0", "4"), ("1", "4")], RunSettings())
    known = KnownLinks(model, edges)
    expected = [1 / np.log(3) + 1 / np.log(2), 1 / np.log(3), 0]
    assert np.allclose([known.baseline_score(0, other) for other in (1, 2, 3)], expected)
    assert np.allclose(known.baseline_votes(np.array([0]))[0, 1:], expected)


def test_a_fixed_split_reports_accuracy_and_writes_predictions(model):
    words = w2v_cli.load(model).words
    write_lines("labels.txt", [[word, "g9" if word == "g0w5" else word[:2]] for word in words])
    write_lines(
        "split.txt", [[word, {"w0": "train", "w1": "train", "w2": "val"}.get(word[2:], "test")] for word in words]
    )
    (result,) = objects(w2v("eval", "labels", model, "labels.txt", "--fixed-split=split.txt", "-o", "p.csv", "--json"))
    assert (result["tested"], result["accuracy"]) == (72, 71 / 72)
    assert all(node[:2] == label for node, label in pd.read_csv("p.csv").to_numpy())
    assert "line 2" in refusal("eval", "labels", model, "labels.txt", "--fixed-split", write("s", "a train\nb later\n"))


@pytest.mark.parametrize(
    "text",
    [
        "a train\nb test\n",
        "paper fold\na train\nb test\n",
        "split,node\ntrain,a\ntest,b\n",
        "node,label,split,remark\na,x,train,checked\nb,y,test,\n",
        ",node,split\n0,a,train\n1,b,test\n",
        "label,node_id,fold\nx,a,train\nx,b,test\nx,c,\n",
        "a,,train\nb,,test\n",
        ",split\na,train\nb,test\n",
    ],
)
def test_a_fixed_split_is_read_in_any_layout(text):
    assert read_split(Lines("split", [text.splitlines()])) == {"a": "train", "b": "test"}


def test_faults_of_a_fixed_split_are_named(model):
    labels = write("labels.txt", "g0w0 x\ng1w0 y\ng0w1 x\n")
    command = ["eval", "labels", model, labels, "--fixed-split"]
    assert "s lists no nodes" in refusal(*command, write("s", "node,split\n"))
    assert "line 2" in refusal(*command, write("s", "a train\nb test test\nc test\nd test\n"))
    assert "line 2" in refusal(*command, write("s", "b train\na\nc test\n"))
    for header in ("paper,label,split", ",label,split"):
        assert "head them" in refusal(*command, write("s", f"{header}\na,x,train\nb,y,test\n"))
    assert "such as 'G1W1'" in w2v(*command, write("s", "g0w0 train\ng1w0 train\ng0w1 test\nG1W1 test\n")).stderr


def test_clusters_recover_the_groups_and_can_be_drawn(model):
    done = w2v("cluster", model, "-k8")
    assert len({(word[:2], cluster) for word, cluster in rows(done)}) == 8 and rows(done)[0][1] == "0"
    write("clusters.tsv", "".join(done.stdout.splitlines(keepends=True)[:90]))
    assert "leaving out 6 words" in w2v("plot", model, "--labels=clusters.tsv", "-o", "map.png").stderr
    assert "only the first 60 of 96" in w2v("plot", model, "-o", "map.png").stderr
    assert "more clusters" in refusal("cluster", model, "-k97")


@pytest.mark.parametrize("name", ["v.csv", "v.csv.gz", "v.parquet", "v.npy"])
def test_exports_read_back_exactly(name):
    words = ["=1+1", "'=a", "'b", "-", "@x", ' "a", b ', "007", "NA", "猫", "#", "1.5", "a\tb"]
    vectors = Embeddings.from_vectors(words, np.random.default_rng(0).normal(size=(12, 3)) * [1e-20, 1, 1e20])
    vectors.save(name)
    loaded = w2v_cli.load(name)
    assert loaded.words == words and np.array_equal(loaded.matrix, vectors.matrix)
    if name == "v.csv":
        assert not pd.read_csv(name, keep_default_na=False).word.str.match(r"[-=+@]").any()


def test_float16_halves_a_model_and_keeps_its_tokeniser(corpus):
    vectors = train(corpus, lowercase=True, output="m.npz")
    w2v("convert", "m.npz", "half.npz", "--dtype=float16")
    half = w2v_cli.load("half.npz", mapped=True)
    assert np.load("half.npz")["output_vectors"].dtype == np.float16
    assert np.allclose(half["G0W0"], vectors["g0w0"], atol=2e-3) and half.predict("g0w0")[0][0].startswith("g0")
    assert "does not record" not in w2v("convert", "m.npz", "v.txt").stderr
    assert "cannot give probabilities" in w2v("convert", "m.npz", "cut.npz", "--limit=5").stderr
    assert "only .npz and .npy" in refusal("convert", "m.npz", "v.txt", "--dtype=float16")


def test_vocab_lists_a_model_and_similar_reads_its_first_column(model, corpus):
    listed = w2v("vocab", model).stdout
    assert listed == w2v("vocab", corpus).stdout
    assert len(rows(w2v("similar", model, "-n1", stdin=listed))) == 96


def test_info_summarises_many_losses(corpus):
    train(corpus, epochs=30, output="m.npz")
    printed = w2v("info", "m.npz").stdout
    assert printed.count("loss in epoch") == 12 and "loss in epoch 30" in printed


def test_python_takes_vectors_files_and_graphs():
    vectors = Embeddings.from_vectors(["a", "b", "c"], [[1, 0], [0, 2], [1, 1]])
    assert vectors.similarity("a", [3.0, 4.0]) == pytest.approx(0.6)
    assert vectors.similar("a", only=str(write("stock.txt", "b\n"))) == [("b", 0)]
    assert w2v_cli.vocab([("x", "y")], graph=True, walks=1, walk_length=4) == {"x": 4, "y": 4}
    with pytest.raises(W2VError, match="repeated"):
        Embeddings.from_vectors(["a", "a"], np.zeros((2, DIM)))


@pytest.mark.skipif(os.name == "nt", reason="Windows does not let a mapped file be overwritten")
def test_a_model_that_is_overwritten_in_use_is_refused(model):
    vectors = w2v_cli.load(shutil.copy(model, "live.npz"), mapped=True)
    assert vectors.recommend(["g0w0"])
    write("live.npz", "")
    for ask in (vectors.recommend, vectors.similar, vectors.predict, vectors.embed):
        with pytest.raises(W2VError, match="overwritten while in use"):
            ask("g0w0")


def test_a_table_of_long_documents_also_serves_as_their_titles_and_labels(model, caplog):
    bodies = ["g0w0 g0w1 g0w4\ng0w5\n#g0w2, g0w3\n" * 300, "g1w0 g1w1\n" * 900]
    posts = pd.DataFrame({"id": range(60), "topic": ["x", "y"] * 30, "subject": "Hello", "body": bodies * 30})
    posts.loc[58, "body"] = bodies[0] * 16
    posts.to_csv("posts.csv", index=False)
    w2v_cli.load(model).embed_file("posts.csv", "posts.npz", column="body", id="id")
    documents = w2v_cli.load("posts.npz")
    assert documents.titles("posts.csv") == dict.fromkeys(map(str, range(60)), "Hello")
    assert documents.eval_labels("posts.csv", label_column="topic", splits=1)["accuracy"] == 1
    assert "comment" not in caplog.text


def test_bipartite_links_are_scored_beside_popularity_and_may_have_their_prefixes():
    edges = [(f"user:{user}", f"film:{film}") for user in range(20) for film in range(2 + user % 5)]
    hidden = [(f"user:{user}", f"film:{2 + user % 5}") for user in range(20) if user % 5 < 4]
    vectors = w2v_cli.train(edges, graph=True, dim=DIM, walks=2, threads=1)
    assert {node[:4] for node, _ in vectors.recommend("user:0", known=edges)} == {"film"}
    ((name, baseline),) = vectors.eval_links(hidden, edges)["baselines"].items()
    assert name == "popularity" and baseline["auc"] > 0.6
