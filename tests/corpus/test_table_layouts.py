"""Layouts of large tables, through the command line."""

import pytest
from support import refusal, rows, w2v, write

EVENTS = ["--item", "item", "--group", "user", "--min-count", 1]


@pytest.mark.parametrize(
    "table",
    [
        'Orders\n\nuser;item;price\r\n1;tea;1,5\r\n\r\n1;"jam";2,5\r\n2;tea;1,5',
        "user::item\n1::tea\n1::jam\n2::tea\n",
        "user   item\n1      tea\n  1\tjam\n# a comment\n2      tea  \n",
        '"user" "item"\n"1" 1 "tea"\n"2" 1 "jam"\n"3" 2 "tea"\n',
        'user\titem\tnote\n1\ttea\t"two\nlines"\n1\tjam\t\n2\ttea\t"Hi" she said\n',
        ",user,item\n0,1,tea\n1\n2,1,jam\n3,2,tea\n",
    ],
    ids=["spreadsheet", "MovieLens", "aligned", "R", "TSV", "pandas"],
)
def test_ordinary_layouts_need_no_flag(table):
    assert rows(w2v("vocab", write("t.csv", table), *EVENTS)) == [["tea", "2"], ["jam", "1"]]


@pytest.mark.parametrize("row", ["2", "2,jam,3", '2,"jam'])
@pytest.mark.parametrize("below", ["", "\n3,tea\n"])
def test_a_ragged_row_is_refused_with_its_line(row, below):
    assert "t.csv, line 4" in refusal("vocab", write("t.csv", f"user,item\n1,tea\n1,jam\n{row}{below}"), *EVENTS)


def test_an_empty_cell_of_a_single_column_keeps_its_row(model):
    table = write("t.csv", 'text\ng0w0\n""\n"g0w1\ng0w2"\n')
    assert len(w2v("embed", model, table, "--column", "text", "--format", "tsv").stdout.splitlines()) == 3
