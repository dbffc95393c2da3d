"""Files as pandas and spreadsheets write them are read rightly."""

import pytest
from support import objects, refusal, rows, w2v, write

VECTORS = "3 2\nking 1 0\nqueen 0.9 0.2\ncat 0 1\n"
PAIRS = ["king,queen,9", "queen,cat,3", "king,cat,1"]


@pytest.mark.parametrize(
    "text", [" id 0 1 2\n0 101 1.5 0.5 2.5\n1 102 1.5 -0.5 0.5\n", "sep=;\n;0;1;2\n101;1.5;0.5;2.5\n"]
)
def test_vectors_with_an_index_or_a_hint(text):
    assert w2v("convert", write("v.txt", text), "-").stdout.splitlines()[1] == "101 1.5 0.5 2.5"


def test_text_after_the_score_is_not_a_word():
    pairs = write("p.csv", "a,b,sim,note\n" + "".join(f"{row},note{n}\n" for n, row in enumerate(PAIRS)))
    assert objects(w2v("eval", "similarity", write("v.txt", VECTORS), pairs, "--json"))[0]["spearman"] == pytest.approx(
        1
    )


def test_a_count_is_not_taken_for_the_score():
    pairs = write("p.csv", "a,b,judgement,count\n" + "".join(f"{row},{n}\n" for n, row in enumerate(PAIRS)))
    assert "--score-column" in refusal("eval", "similarity", write("v.txt", VECTORS), pairs)


def test_a_row_of_text_is_never_a_comment():
    table = write("t.csv", "text,label\nplain words,0\n# 1 fan,0\n% of people,1\n")
    assert {"fan", "people"} <= {word for word, _ in rows(w2v("vocab", table, "--column", "text", "--min-count", 1))}


def test_the_column_headed_title_is_the_title():
    names = write("n.csv", "id,brand_name,title\nqueen,Acme,The Queen\n")
    assert rows(w2v("similar", write("v.txt", VECTORS), "king", "-n", 1, "--names", names))[0][2] == "The Queen"
