"""Edge lists, the walks over them, and node labels."""

import collections
import itertools

import numpy as np
import pandas
import pytest
from sklearn.metrics import f1_score
from support import DIM, group_precision, objects, refusal, w2v, write, write_lines

import w2v_cli
from w2v_cli.config.user_options import UserOptions
from w2v_cli.corpus.inputs import open_graph
from w2v_cli.evaluation.labels import _best_labels, _f1
from w2v_cli.tabular.names import read_labels
from w2v_cli.tabular.reader import Lines

EDGES = [
    ("a", "b", 1),
    ("b", "c", 2.5),
    ("c", "a", 0.5),
    ("c", "d", 3),
    ("d", "e", 1),
    ("e", "c", 2),
    ("b", "a", 4),
    ("d", "d", 1),
    ("d", "b", 1),
    ("a", "e", 0.25),
]
CLEAN = "007 b 1.5\nb c 2\nc 007 0.25\nc d 1\n"


def walks(source, /, **options):
    given = UserOptions.of({"graph": True, "walks": 20, "walk_length": 6} | options)
    made = open_graph([source] if isinstance(source, str) else source, given.run).walks(given.settings)
    text = " ".join(made.graph.names[node] for block in made.blocks() for node in block.tolist())
    return [line.split() for line in text.split("\n")[:-1]]


def communities(groups=6, size=15):
    random = np.random.default_rng(0)
    nodes = [[f"g{group}w{node}" for node in range(size)] for group in range(groups)]
    inside = [pair for group in nodes for pair in itertools.combinations(group, 2) if random.random() < 0.4]
    return inside + [(nodes[group][0], nodes[group - 1][1]) for group in range(groups)]


@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 0.25), (0.1, 3), (4, 0.5), (1e4, 1e4)])
def test_steps_have_their_exact_probabilities(p, q, directed, weighted):
    edges = EDGES if weighted else [(one, other, 1) for one, other, _ in EDGES if (one, other) != ("b", "a")]
    out = collections.defaultdict(collections.Counter)
    for one, other, weight in edges:
        out[one][other] += weight
        if not directed and one != other:
            out[other][one] += weight
    seen = collections.defaultdict(collections.Counter)
    for walk in walks(edges, p=p, q=q, directed=directed, walks=6000, walk_length=8):
        for before, here, after in zip([None, *walk], walk, walk[1:], strict=False):
            seen[before, here][after] += 1
    assert len(seen) == len(out) + sum(map(len, out.values()))
    for (before, here), counts in seen.items():
        odds = {
            after: weight / (1 if before is None else p if after == before else 1 if after in out[before] else q)
            for after, weight in out[here].items()
        }
        assert counts.keys() <= odds.keys()
        for after, weight in odds.items():
            chance = weight / sum(odds.values())
            assert (
                abs(counts[after] - chance * counts.total())
                <= 4.5 * (counts.total() * chance * (1 - chance)) ** 0.5 + 2
            )


def test_walks_follow_from_the_seed_alone():
    options = {"walks": 100, "walk_length": 80, "p": 0.5, "q": 2}
    first = walks(communities(), threads=1, **options)
    assert first == walks(communities(), threads=5, **options) != walks(communities(), seed=2, **options)
    assert set(collections.Counter(walk[0] for walk in first).values()) == {100}


def test_dead_ends_loops_repeats_and_lone_nodes():
    write("edges.txt", "a b\na b\nb c\nd d\nalone\nx y 0\n")
    done = w2v("walks", "edges.txt", "--directed", "--walks", 1, "--walk-length", 4)
    assert sorted(done.stdout.splitlines()) == ["a b c", "b c", "c", "d d d d"]
    assert "added: 1; loops: 1; dead ends: 1" in done.stderr and "no vector: 'alone', 'x', 'y'" in done.stderr
    assert sorted(w2v_cli.train("edges.txt", graph=True, directed=True, dim=DIM).words) == list("abcd")


@pytest.mark.parametrize("copies", [1, 30_000])
@pytest.mark.parametrize(
    ("above", "row"),
    [
        ("\ufeff", "{} {} {}\r\n\r\n"),
        ("# Nodes: 4\n% made by hand\n", "{}\t{}\t{}\n"),
        ("source,target,weight\n", "{},{},{}\n"),
        ("source,,target,weight\n", "{},,{},{}\n"),
        ("", "{}, {}, {}\n"),
        ("My graph\nfrom;to;value\n", "{};{};{}\n"),
        ('"","from","to","weight"\n', '"1","{}","{}",{}\n'),
        ("Weight,Target,Type,Source\n", "{2},{1},Undirected,{0}\n"),
        ("", "{} {} {{'colour': 'red', 'weight': {}}}\n"),
        ("", "  {}  {} {} \n"),
        ("%%MatrixMarket matrix coordinate real symmetric\n4 4 4\n", "{} {} {}\n"),
    ],
)
def test_a_list_as_people_save_it(above, row, copies):
    write("clean.txt", CLEAN)
    write("saved.txt", above + "".join(row.format(*line.split()) for line in CLEAN.splitlines()) * copies)
    assert walks("saved.txt") == walks("clean.txt")


def test_tables_and_tuples_give_the_same_walks():
    frame = pandas.DataFrame([line.split() for line in CLEAN.splitlines()], columns=["x", "y", "z"]).astype(
        {"z": float}
    )
    frame.to_parquet("edges.parquet")
    frame.to_csv("edges.csv")
    frame.to_json("edges.jsonl", orient="records", lines=True)
    expected = walks(str(write("clean.txt", CLEAN)))
    for source in ("edges.parquet", "edges.csv", "edges.jsonl", frame):
        assert walks(source, source="x", target="y", weight="z") == expected
    assert walks(frame.itertuples(index=False)) == expected
    assert "--source and --target" in refusal("walks", "edges.parquet")


@pytest.mark.parametrize(
    ("text", "options", "nodes"),
    [
        ("source,target\n#python,ann\n#TODO more\nann,bob\n", {"delimiter": ","}, "#python|ann|bob"),
        ("source,target\n#4,5\n#TODO check these edges again\n1,2\n", {}, "1|2"),
        ("# source target\nwho whom\na b\n", {"source": "who", "target": "whom"}, "a|b"),
        ("user,source,target\nx,1,2\n", {}, "1|2"),
        ("1 2 3\n2 3 4\n", {"weight": "3"}, "1|2|3"),
        ("#Nodes: 2\n1 2\n", {}, "1|2"),
        ("#python ann\nann bob\n", {"delimiter": " "}, "#python|ann|bob"),
        ("user,item\nu1,i1\n", {}, "i1|u1"),
        ("who,whom,rating\nann,bob,5\n", {"weight": "rating"}, "ann|bob"),
        ("# A graph\n# FromNodeId\tToNodeId\n0\t1\n1\t2\n", {"header": True}, "0|1|2"),
        ("#node1\tnode2\tx\ty\nA\tB\t1\t2\n", {"source": "#node1", "target": "node2"}, "A|B"),
        ("New York\tRoute # 4\nSan Diego\n", {"delimiter": "tab"}, "New York|Route # 4"),
        ("Route # 4\tBoston\nBoston\tRoute # 5\n", {}, "Boston|Route # 4|Route # 5"),
        ("a;b;1,200\n", {}, "a|b"),
    ],
)
def test_names_stay_as_typed(text, options, nodes):
    assert sorted({node for walk in w2v_cli.walks(write("e", text), **options) for node in walk}) == nodes.split("|")


def test_doubtful_input_is_named():
    assert "line 2: '#python ann' is not clearly" in refusal("walks", write("e", "ann bob\n#python ann\n"))
    assert "line 2: the comma" in refusal("walks", write("e", "a\tb\t500\nb\tc\t1,200\n"))
    for text in ("*Vertices 2\n*Edges\n1 2\n", "graph [\n node [\n", "digraph G {\na -> b\n}\n"):
        assert "export it" in refusal("walks", write("e", text))
    for rows in ([{"source": "a", "target": "b"}], [("a", None)], [("a", np.nan)], {("a", "b"): -5}, {"a": ["b"]}):
        with pytest.raises(w2v_cli.W2VError, match="item 1"):
            list(w2v_cli.walks(rows))
    assert {walk[0] for walk in w2v_cli.walks(np.array([[1, 2, 0.5]]))} == {"1", "2"}


def test_a_graphs_model_is_not_updated_as_text():
    w2v("train", write("e", "a b\nb c\n"), "--graph", "--dim", DIM)
    assert "pass that again" in refusal("train", "e", "--update", "model.npz")
    w2v("train", "e", "--config", "graph", "--dim", DIM)
    w2v("train", "e", "--update", "model.npz")


@pytest.mark.parametrize(
    ("text", "column", "expected"),
    [
        ("a 1 0 1\nb 0 1 0\nc 0 0 0\n", None, {"a": ["0", "2"], "b": ["1"]}),
        ("node,label1,label2\na,x,y\nb,y,\n", None, {"a": ["x", "y"], "b": ["y"]}),
        ("label,node,z\nx,a,1\ny,b,2\n", None, {"a": ["x"], "b": ["y"]}),
        ("node,label,is_train\na,0,0\nb,1,0\n", None, {"a": ["0"], "b": ["1"]}),
        ("node,name,genre\na,Ann,x\nb,Bob,y\n", "genre", {"a": ["x"], "b": ["y"]}),
        ("Id,Label,module\na,Ann,x\nb,Bob,y\n", "module", {"a": ["x"], "b": ["y"]}),
    ],
)
def test_wide_label_files(text, column, expected):
    assert read_labels(Lines("labels", [text.splitlines()]), column) == expected


def test_a_header_is_reported_and_can_be_settled():
    write("edges.csv", "source,target\na,b\n")
    assert "taking 'source,target' for a header" in w2v("walks", "edges.csv").stderr
    assert {walk[0] for walk in walks("edges.csv", header=False)} == {"source", "target", "a", "b"}
    assert {walk[0] for walk in walks(str(write("odd.csv", "who,whom\na,b\n")), header=True)} == {"a", "b"}
    assert len(walks(str(write("words.txt", "from to\nto be\n")), walks=1)) == 3
    assert len(walks(str(write("tags.txt", "# tags\n#a #b\n#b #c\n")), walks=1)) == 3


@pytest.mark.parametrize(
    ("row", "message"),
    [("c d -1", "negative"), ("c d heavy", "not a number"), ("c d nan", "not a number"), ("c d 1 2", "--source")],
)
@pytest.mark.parametrize("before", [2, 70_000])
def test_a_bad_row_is_refused_with_its_line(row, message, before):
    write("edges.txt", "# edges\n" + "a b 1\n" * before + row + "\n")
    with pytest.raises(w2v_cli.W2VError, match=f"edges.txt, line {before + 2}: .*{message}"):
        walks("edges.txt")


def test_names_with_spaces():
    write("edges.txt", "New York|Boston\nBoston|Los Angeles\n")
    assert "--delimiter" in refusal("walks", "edges.txt")
    assert "New York|Boston" in w2v("walks", "edges.txt", "--delimiter", "|", "--separator", "|").stdout
    assert "pass --separator" in refusal("walks", "edges.txt", "--delimiter", "|")
    assert "pass --delimiter" in refusal("train", "edges.txt", "--graph", "--separator", "|")
    w2v("train", "edges.txt", "--graph", "--delimiter", "|", "--dim", DIM)
    write("labels.txt", "New York|east coast\nBoston|east coast\nLos Angeles|west coast\n")
    result = objects(w2v("eval", "labels", "model.npz", "labels.txt", "--delimiter", "|", "--json"))[0]
    assert (result["answered"], result["labels"]) == (3, 2)


def test_from_edges_to_scored_vectors():
    write_lines("edges.txt", communities())
    nodes = sorted({node for edge in communities() for node in edge})
    write_lines("labels.txt", [("node", "label"), ("ghost", "g0"), *((node, node[:2]) for node in nodes)])
    done = w2v("train", "edges.txt", "--graph", "--dim", DIM, "--eval", "labels.txt")
    vectors = w2v_cli.load("model.npz")
    assert sorted(vectors.words) == nodes and group_precision(vectors) > 0.95 and "macro-F1" in done.stderr
    assert vectors._model.settings.min_count == 1 and vectors._model.settings.dim == DIM
    done = w2v("eval", "labels", "model.npz", "labels.txt", "--json")
    result = objects(done)[0]
    assert result["macro_f1"] > 0.95 and result["baselines"]["commonest"]["micro_f1"] < 0.2 and "'ghost'" in done.stderr
    printed = collections.Counter(w2v("walks", "edges.txt").stdout.split())
    assert printed == dict(zip(vectors.words, vectors._model.vocabulary.counts.tolist(), strict=True))


def test_f1_is_scikit_learns():
    random = np.random.default_rng(0)
    truth, scores = random.random((50, 7)) < [0.5, 0.3, 0.2, 0.1, 0.1, 0.05, 0], random.random((50, 7))
    given = np.array(
        [row >= np.sort(row)[-n] if n else row < 0 for row, n in zip(scores, truth.sum(axis=1), strict=True)]
    )
    expected = [f1_score(truth, given, average=kind, zero_division=0) for kind in ("micro", "macro")]
    assert np.allclose(_f1(_best_labels(scores, truth), truth), expected)


def test_a_run_on_a_graph_resumes_and_updates():
    def stop(progress):
        if progress.epoch == 1 and progress.finished:
            raise KeyboardInterrupt

    options = {"graph": True, "dim": DIM, "epochs": 2, "threads": 1, "q": 0.5}
    with pytest.raises(KeyboardInterrupt):
        w2v_cli.train(communities(), checkpoint="run.npz", progress=stop, **options)
    with pytest.raises(w2v_cli.W2VError, match="corpus differs"):
        w2v_cli.train(communities()[1:], checkpoint="run.npz", resume=True, **options)
    resumed = w2v_cli.train(communities(), checkpoint="run.npz", resume=True, output="model.npz", **options)
    assert (resumed.matrix == w2v_cli.train(communities(), **options).matrix).all()
    updated = w2v_cli.train([*communities(), ("new", "g2w3"), ("new", "g2w4")], graph=True, update="model.npz")
    assert updated.similar("new", 1)[0][0].startswith("g2") and updated._model.settings.q == 0.5
