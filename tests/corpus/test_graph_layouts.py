"""Graphs in the layouts of public collections, and a property: any edge list reads back exactly or is refused."""

import contextlib
import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import write

from w2v_cli import W2VError
from w2v_cli.api.arguments import as_user_options
from w2v_cli.config.settings import checked, records
from w2v_cli.corpus.inputs import open_graph
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.tabular.word_lists import read_word_list


def edges_in(text, **options):
    model_settings, run = records(checked(options))
    edges = open_graph([write("g", text)], run).edges(model_settings)
    return [(edges.names[a], edges.names[b], weight) for (a, b), weight in zip(edges.ends, edges.weights, strict=True)]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("userId,movieId\n7,7\n", {"bipartite": True}, [("userId:7", "movieId:7", 1)]),
        ("7 7\n", {"bipartite": True}, [("1:7", "2:7", 1)]),
        ("% bip unweighted\n% 1 7 7\n7 7 \n", {}, [("1:7", "2:7", 1)]),
        ("% asym positive\n1 2  3 1100000000\n", {}, [("1", "2", 3)]),
        ("# source, target, time\n1,2,700\n", {}, [("1", "2", 1)]),
        ("source,target,timestamp\n1,2,700\n", {}, [("1", "2", 1)]),
        ("5 a b 2 x\n", {"source": 3, "target": 2, "weight": 4}, [("b", "a", 2)]),
        (
            "u,m,r\n1,2,5\n1,3,2\n",
            {"source": "u", "target": "m", "where": "r > 3", "bipartite": True},
            [("u:1", "m:2", 1)],
        ),
        ("1: 2 3 4\n5\n", {"adjacency": True}, [("1", "2", 1), ("1", "3", 1), ("1", "4", 1), ("5", "5", 0)]),
        (
            "%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 4\n2 1 3\n",
            {"directed": True},
            [("1", "1", 4), ("2", "1", 3), ("1", "2", 3)],
        ),
        ('"a\tb",c\nc,d\nd,e\n', {}, [("a b", "c", 1), ("c", "d", 1), ("d", "e", 1)]),
        ("person,friend\na,b\n", {}, [("a", "b", 1)]),
        ("node_id1,node_id2\na,b\n", {}, [("a", "b", 1)]),
        ("ann paper\nb c\n", {}, [("ann", "paper", 1), ("b", "c", 1)]),
        ("Links of our site\n1 2\n2 3\n", {}, [("1", "2", 1), ("2", "3", 1)]),
        ("Our links\nsource target\n1 2\n2 3\n", {}, [("1", "2", 1), ("2", "3", 1)]),
        ("a::b\n", {}, [("a", "b", 1)]),
    ],
)
def test_layouts(text, options, expected):
    assert edges_in(text, **options) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2 3 4 5\n2 1\n", "--adjacency"),
        ("0 1 0 1\n1 0 0 0\n0 0 0 1\n1 0 1 0\n", "adjacency matrix"),
        (",a,b,c\na,0,1,2\nb,1,0,3\nc,2,3,0\n", "adjacency matrix"),
        ("gi|1 gi|2\ngi|2 gi|3\n", "--delimiter"),
        ("a b 1,5\nb c 2,5\n", "--delimiter"),
        ("a b\t0.5\nb c\t1.5\n", "--delimiter"),
        ("a\tb\nb c\nc\td\n", "line 2"),
        ("a b\nb c # a remark\n", "line 2"),
    ],
)
def test_refusals_name_the_layout(text, message):
    with pytest.raises(W2VError, match=message):
        edges_in(text)


NAMES = st.text("ab1 ,;|\"'.-é", min_size=1, max_size=5).map(str.strip).filter(bool)
QUOTING = st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])


def as_csv(rows, delimiter, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(rows)
    return text.getvalue()


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(NAMES, NAMES), min_size=1, max_size=8), st.sampled_from(",;\t "), QUOTING)
def test_any_edge_list_reads_back_exactly_or_is_refused(edges, delimiter, quoting):
    edges = [("x", "y"), ("y", "x"), *edges]
    text = as_csv(edges, delimiter, quoting)
    expected = [(*edge, 1) for edge in edges]
    assert edges_in(text, delimiter=delimiter, header=False) == expected
    with contextlib.suppress(W2VError):
        assert edges_in(text) == expected


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(NAMES, min_size=1, max_size=8), st.sampled_from(",;\t"), QUOTING)
def test_any_list_of_names_with_counts_reads_back_exactly_or_is_refused(names, delimiter, quoting):
    names = ["x", *names]
    text = as_csv(zip(names, range(10, 99), strict=False), delimiter, quoting)
    with contextlib.suppress(W2VError):
        assert read_word_list(str(write("names.csv", text)), Tokenizer()) == names


@pytest.mark.parametrize(("options", "rate"), [({}, 0.006), ({"walks": 20}, 0.024), ({"walks": 1}, 0.05)])
def test_with_attributes_fewer_walks_get_a_higher_rate(options, rate):
    settings = as_user_options({"graph": True, "attributes": "features.txt"} | options, None).settings
    assert settings.rate == pytest.approx(rate)


def test_a_remark_after_an_edge_is_not_taken_into_a_name():
    text = "a\tb\nb\tc # checked\n"
    with pytest.raises(W2VError, match="line 2.*--delimiter"):
        edges_in(text)
    assert edges_in(text, delimiter="\t")[1] == ("b", "c # checked", 1)


def test_a_word_for_a_missing_weight_does_not_make_a_header():
    with pytest.raises(W2VError, match="line 1: the weight 'none'"):
        edges_in("a b none\nb c 1\nc d 2\n")
