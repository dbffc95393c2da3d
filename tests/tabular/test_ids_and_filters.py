"""Which rows and ids the commands take from a table: missing values, conditions, headers and ambiguous columns."""

import json

import pytest
from support import refusal, rows, w2v, write

EVENTS = ["--item", "item", "--group", "user", "--min-count", 1]


def items(table, *flags):
    """Return the sorted items of a table of events, with spaces between them."""
    return " ".join(sorted(word for word, _ in rows(w2v("vocab", write("t.csv", table), *EVENTS, *flags))))


def nodes(edges, *flags):
    return " ".join(sorted(set(w2v("walks", write("edges", edges), "--walks", 1, *flags).stdout.split())))


def with_ids(*ids):
    return "user,item\n" + "".join(f"1,{each}\n" for each in ids)


def with_times(*times):
    return "user,item,time\n" + "".join(f"1,{item},{time}\n" for item, time in zip("abcd", times, strict=False))


def test_missing_values_are_no_items_groups_or_times():
    table = 'user,item,time\n1,NA,1\n1,NULL,2\n1, \\N ,3\n1,"NULL",4\nNULL,b,5\nNone,c,6\n1,d,\\N\n1,e,NA\n1,Null,7\n'
    assert items(table, "--order", "time") == "NA Null"
    assert items('{"user": 1, "item": "NULL"}\n{"user": 1, "item": "a"}\n') == "a"
    assert items(with_ids("7.0", "NULL", "8.0")) == "7 8"


def test_a_condition_can_ask_for_missing_values():
    table = "user,item,code\n1,a,NULL\n1,b,\n1,c,x\n"
    assert items(table, "--where", "code = NULL") == "a b"
    assert items(table, "--where", "code != NULL") == "c"


def test_missing_values_are_no_texts():
    done = w2v("vocab", write("t.csv", "id,text\n1,NULL\n2,a b\n3,\\N\n"), "--column", "text", "--min-count", 1)
    assert sorted(rows(done)) == [["a", "1"], ["b", "1"]]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], "a b c d"),
        (["--bipartite"], "source:a source:c target:b target:d"),
        (["--source", "source", "--target", "target", "--where", "source != z"], "a b c d"),
    ],
)
def test_missing_values_are_no_nodes(flags, expected):
    assert nodes("source,target\na,NULL\na,b\n\\N,c\nc,d\n", *flags) == expected


@pytest.mark.parametrize("ids", [["4.71001E+12"], [f"12345678901234{n}000" for n in range(5)]])
def test_ids_that_a_spreadsheet_rounded_are_refused(ids):
    assert "rounded" in refusal("vocab", write("t.csv", with_ids(*ids)), *EVENTS)
    assert "rounded" in refusal("walks", write("edges", "".join(f"1 {each}\n" for each in ids)))


@pytest.mark.parametrize(
    ("table", "condition", "expected"),
    [
        (with_ids("007", "7", "1e3", "1000"), "item != 007", "1000 1e3 7"),
        (with_ids("007", "7", "1e3", "1000"), "2 = 1000", "1000"),
        (with_ids("007", "7", "1e3", "1000"), "item > 7", "1000 1e3"),
        (with_ids("true", "True", "1-2-3"), "item != true", "1-2-3 True"),
        (with_ids("true", "1-2-3"), "item = 1-2-3", "1-2-3"),
        (with_ids("7.0", "8.0"), "item != 7", "8"),
        ("user,item\n01,a\n1,b\n", "user = 1", "b"),
        ("user,item,stars\n1,a,5.0\n1,b,4.5\n", "stars = 5", "a"),
    ],
)
def test_conditions_compare_ids_as_typed(table, condition, expected):
    assert items(table, "--where", condition) == expected


def test_conditions_compare_nodes_as_typed():
    flags = ["--source", "u", "--target", "v", "--where", "u != 07", "--where", "v != 1.0"]
    assert nodes("u,v\n07,a\n7,1\nb,1.0\n", *flags) == "1 7"


@pytest.mark.parametrize(
    "times",
    [
        ["2024-01-30 23:59", "2024-01-31 00:00", "2024-01-31 23:59:59.5", "2024-02-01 00:00"],
        [1706659199999, 1706659200000, 1706745599999, 1706745600000],
    ],
)
@pytest.mark.parametrize(
    ("comparison", "expected"), [("<", "a"), ("<=", "a b c"), ("=", "b c"), ("!=", "a d"), (">=", "b c d"), (">", "d")]
)
def test_a_date_is_its_whole_day(times, comparison, expected):
    assert items(with_times(*times), "--where", f"time {comparison} 2024-01-31") == expected


def test_a_date_may_have_any_spelling_and_a_clock_makes_it_an_instant():
    table = with_times("31/01/2024 00:00", "31/01/2024 10:00", "01/02/2024 00:00")
    assert items(table, "--where", "time <= 31 Jan 2024") == "a b"
    assert items(table, "--where", "time <= 2024-01-31T00:00") == "a"


@pytest.mark.parametrize(
    ("form", "wrong", "right"),
    [("%d/%m/%Y", "01/02/24", "01/02/2024"), ("%Y-%m-%d %H:%M %Z", "2024-02-01 10:00 BST", "2024-02-01 10:00 UTC")],
)
def test_a_time_format_takes_no_short_year_or_ambiguous_zone(form, wrong, right):
    flags = ["--order", "time", "--time-format", form]
    assert items(with_times(right), *flags) == "a"
    assert f"'{wrong}'" in refusal("vocab", write("t.csv", with_times(right, wrong)), *EVENTS, *flags)


def test_comments_among_the_rows_are_skipped():
    table = 'user,item,note\n1,a,"x\n# not a comment"\n# 3,zz,\n# 5" disks\n#tag,b,\n% 4,yy,\n'
    assert items(table) == "a b"


@pytest.mark.parametrize(
    "edges", ["userId,movieId\n1,2\n2,1\n", "%%MatrixMarket matrix coordinate pattern general\n2 3 2\n1 2\n2 1\n"]
)
def test_two_kinds_of_node_do_not_merge(edges):
    message = refusal("walks", write("edges", edges))
    assert "--bipartite" in message and "--no-bipartite" in message
    assert len(nodes(edges, "--bipartite").split()) == 4
    assert nodes(edges, "--no-bipartite") == "1 2"


@pytest.mark.parametrize("header", ["user1,user2", "from,to"])
def test_columns_of_one_kind_may_share_ids(header):
    assert nodes(f"{header}\n1,2\n2,3\n3,1\n4,1\n") == "1 2 3 4"


def test_a_dense_matrix_that_is_not_square_is_refused():
    assert "matrix" in refusal("walks", write("edges", ",a,b,c,d\nu,0,1,0,0\nv,1,0,0,1\nw,0,0,1,0\n"))


@pytest.mark.parametrize("time", ["1700000000", "1700000000123456", "1700000000.5", "20240131", "2019"])
def test_times_are_not_taken_for_weights(time):
    edges = f"a b {time}\nb c {time}\n"
    assert "--source 1 --target 2" in refusal("walks", write("edges", edges))
    assert nodes(edges, "--source", 1, "--target", 2) == nodes(edges, "--weight", 3) == "a b c"


def test_plain_numbers_are_not_escaped_in_csv():
    words = ["-36", "+1.5", "-1+1", "'-7", "=A1"]
    w2v("convert", write("v.txt", "".join(f"{word} 0.5 1.5\n" for word in words)), "v.csv")
    with open("v.csv") as file:
        assert [line.split(",")[0] for line in file][1:] == ["-36", "+1.5", "'-1+1", "''-7", "'=A1"]
    w2v("convert", "v.csv", "back.txt")
    w2v("convert", write("escaped.csv", "word,dim_1,dim_2\n'-36,0.5,1.5\n"), "unescaped.txt")
    for name, expected in (("back.txt", words), ("unescaped.txt", ["-36"])):
        with open(name) as file:
            assert [line.split()[0] for line in file][1:] == expected


def test_a_csv_word_list_may_have_a_header():
    assert items(with_ids("item", "a", "b"), "--vocab", write("keep.csv", "item\na\n")) == "a"
    assert items(with_ids("item", "a", "b"), "--vocab", write("keep.txt", "item\na\n")) == "a item"


@pytest.mark.parametrize(
    ("top", "bottom", "extra"),
    [
        ("film,brand,colour\n", "", ""),
        ("film,brand,colour\n", "Total,4,2\nNULL,acme,red\n", ""),
        ("", "Grand Total,all,all\n", ""),
        ("new,acme,pink\n", "Total,acme,red\n", "Total new "),
    ],
)
def test_only_the_items_of_attributes_become_nodes(top, bottom, extra):
    table = write("features.csv", f"{top}w,acme,red\nx,acme,blue\ny,zen,red\nz,zen,blue\n{bottom}")
    assert nodes("w x\ny z\n", "--attributes", table) == f"{extra}w x y z"


def test_several_columns_that_could_be_the_labels_are_refused():
    vectors = write("v.txt", "".join(f"n{i} {i % 2}.5 {1 - i % 2}.0\n" for i in range(40)))
    lines = "".join(f"n{i},t{i % 3},{'NULL' if i < 4 else 'ab'[i % 2]}\n" for i in range(40))
    for header in ("node,town,party", "node,type,class"):
        assert "--label-column" in refusal("eval", "labels", vectors, write("labels.csv", f"{header}\n{lines}"))
    done = w2v("eval", "labels", vectors, write("labels.csv", f"node,town,label\n{lines}"), "--splits", 1)
    assert "36 nodes and 2 labels" in done.stdout + done.stderr


def test_several_columns_that_could_be_the_scores_are_refused():
    vectors = write("v.txt", "a 1.0 0.0\nb 1.0 0.5\nc 0.0 1.0\n")
    pairs = write("pairs.csv", "word1,word2,first,second\na,b,0.5,9.5\na,c,1.5,1.5\nb,c,1.0,4.5\n")
    assert "--score-column" in refusal("eval", "similarity", vectors, pairs)
    done = w2v("eval", "similarity", vectors, pairs, "--score-column", "second", "--json")
    assert json.loads(done.stdout)["spearman"] == pytest.approx(1)


@pytest.mark.parametrize("names", [["100 Grand", "3 Musketeers", "7 Up"], ["Galaxy 24", "Pixel 8", "iPhone 7"]])
def test_names_in_a_list_of_items_may_hold_numbers(names):
    assert items(with_ids(*names, "Pixel", "Up"), "--vocab", write("keep.txt", "\n".join(names))) == " ".join(names)
