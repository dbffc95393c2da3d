"""Finding a column by its name or number."""

import pytest

from w2v_cli import W2VError
from w2v_cli.tabular.options import find_column


@pytest.mark.parametrize(
    ("choice", "header", "index"),
    [
        ("item", ["user", "item"], 1),
        ("ITEM", ["user", "item"], 1),
        ("item", ["Item", "item"], 1),
        ("node1", ["#node1", "node2"], 0),
        (2, ["user", "item"], 1),
        ("2", ["2", "1", "0"], 0),
        ("3", [], 2),
    ],
)
def test_a_name_wins_over_a_number(choice, header, index):
    assert find_column("t", choice, header, 3) == index


@pytest.mark.parametrize(
    ("choice", "header", "message"),
    [
        ("x", ["a", "b"], "no column 'x'; its columns are 'a', 'b'.*1 to 2"),
        ("0", ["a", "b"], "no column '0'"),
        ("3", ["a", "b"], "no column '3'"),
        ("a", ["a", "a"], "several columns named 'a'"),
        ("a", [], "no header row"),
    ],
)
def test_a_wrong_choice_is_refused(choice, header, message):
    with pytest.raises(W2VError, match=message):
        find_column("t", choice, header, 2)
