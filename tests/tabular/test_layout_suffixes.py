"""Suffixes such as `@columns=a,b` settle the layout of every small table."""

import pytest
from support import objects, refusal, rows, w2v, write

VECTORS = "a 1.0 0.0\nb 1.0 0.5\nc 0.0 1.0\nd 0.2 1.0\n"


def test_words_with_glosses_between_them_are_refused_until_they_are_named():
    write("v.txt", VECTORS)
    write("p.csv", "n,one,gloss1,two,gloss2,rating\n1,a,c,b,a,9.5\n2,a,d,c,c,0.5\n3,b,b,c,d,4.5\n")
    message = refusal("eval", "similarity", "v.txt", "p.csv")
    assert "'one', 'gloss1', 'two', 'gloss2'" in message and "@columns=" in message
    for columns in ("one,two,rating", "2,4,6"):
        done = w2v("eval", "similarity", "v.txt", f"p.csv@columns={columns}", "--json")
        assert objects(done)[0]["spearman"] == pytest.approx(1)


def test_a_row_with_only_its_index_is_blank():
    pairs = write("p.csv", ",word1,word2,similarity\n0,a,b,9.5\n1,a,c,0.5\n2,b,c,4.5\n3,,,\n")
    assert objects(w2v("eval", "similarity", write("v.txt", VECTORS), pairs, "--json"))[0]["total"] == 3


@pytest.mark.parametrize(
    ("content", "suffixes"),
    [
        ("a 9\nb 8\n", "@delimiter=space"),
        ("x\ta\ny\tb\n", "@columns=2"),
        ("c\na\nb\n", "@header"),
        ("c~d\nx~a\ny~b\n", "@delimiter=~@columns=d"),
    ],
)
def test_a_word_list(content, suffixes):
    write("list", content)
    assert rows(w2v("vocab", write("c.txt", "a a b c d\n" * 9), "--vocab", "list" + suffixes)) == [
        ["a", "18"],
        ["b", "9"],
    ]


def test_titles_beside_a_very_long_cell():
    write("v.txt", VECTORS)
    write("n.csv", "text,id,title,french\n" + "".join(f'"{"x, " * 50_000}\n",{i},T{i},F{i}\n' for i in "abcd"))
    assert "Fb" in w2v("similar", "v.txt", "a", "-n", 1, "--names", "n.csv@columns=id,french").stdout
    write("n.csv", "id,title,text\n" + "".join(f'{i},T{i},"{"x, " * 50_000}\n"\n' for i in "abcd"))
    assert "Tb" in w2v("similar", "v.txt", "a", "-n", 1, "--names", "n.csv").stdout


def test_attributes():
    write("e.txt", "a b\n"), write("f.txt", "red|x\nred|a\n")
    done = w2v("walks", "e.txt", "--attributes", "f.txt@no-header@columns=2,1")
    assert set(done.stdout.split()) == {"a", "b", "x"}


def test_a_first_row_of_attributes_is_no_header_for_standing_over_numbers():
    write("e.txt", "a b\n"), write("f.csv", "x,red,small\na,green,3\nb,red,4\n")
    assert "x" in w2v("walks", "e.txt", "--attributes", "f.csv").stdout.split()


def test_a_split_beside_free_text():
    command = ["eval", "labels", write("v.txt", VECTORS), write("l.txt", "a x\nb x\nc y\nd y\n"), "--json"]
    parts = zip("abcd", ["train", "test"] * 2, strict=True)
    write("s.csv", "text,paper,fold\n" + "".join(f'"So; one, two\n# three",{node},{part}\n' for node, part in parts))
    assert "@columns=" in refusal(*command, "--fixed-split", "s.csv")
    assert objects(w2v(*command, "--fixed-split", "s.csv@columns=paper,fold"))[0]["accuracy"] == 1
    write(
        "s.csv",
        "paper,split,text\n"
        + "".join(f"{n},{p},So it; goes\n" for n, p in zip("abcd", ["train", "test"] * 2, strict=True)),
    )
    assert objects(w2v(*command, "--fixed-split", "s.csv"))[0]["accuracy"] == 1


def test_an_input_with_suffixes_is_not_replaced():
    write("c.txt", "a b\n" * 9), write("list.txt", "a 9\nb 9\n")
    message = refusal("train", "c.txt", "--vocab", "list.txt@delimiter=space", "-o", "list.txt", "--force")
    assert "both an input and an output" in message


def test_a_list_to_exclude_that_matches_nothing_is_refused():
    command = ["similar", write("v.txt", VECTORS), "a", "--exclude"]
    assert "@delimiter=space" in refusal(*command, write("gone", "b 9\nc 8\n"))
    assert [row[1] for row in rows(w2v(*command, "gone@delimiter=space"))] == ["d"]
