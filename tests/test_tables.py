"""Word pairs, word lists, weights and questions, as people save them."""

import pytest
from support import write

from w2v_cli import W2VError
from w2v_cli.evaluation.pairs import parse_pairs
from w2v_cli.files.sources import open_source
from w2v_cli.formats.tables import read_word_list
from w2v_cli.model.tokens import Tokenizer


def pairs_in(content):
    with open_source(str(write("pairs", content))) as source:
        return parse_pairs(source.name, source.lines())


@pytest.mark.parametrize(
    "content",
    [
        "# a comment\ncat\tdog\t7.5\nred\t007\t1\n",
        "\ufeffWord 1,Word 2,Human (mean)\r\ncat,dog,7.5\r\n\r\nred,007,1",
        '"cat", "dog", 7.5, 9\n"red", "007", 1, 2\n',
        "cat, dog, 7.5\n,,\nred, 007, 1\n",
        '"cat"\t"dog"\t"7.5"\n"red"\t"007"\t"1"\n',
        "cat\t\tdog\t7.5\nred\t007\t1\n",
        "a;b;score\ncat;dog;7,5\nred;007;1\n",
        "word1 word2 score\ncat  dog 7.5\n red 007 1 \n",
    ],
)
def test_pair_files(content):
    assert pairs_in(content) == [("cat", "dog", 7.5), ("red", "007", 1)]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("a b 1\nc d\n", 2),
        ("a b 1\nc d nan\n", 2),
        ("a\tb\t\t5\nc\td\t1\t2\n", 1),
        *((f"a,b,{cell}\nc,d,1\n", 1) for cell in ("1x", "n/a", "#DIV/0!", "about 6")),
    ],
)
def test_faulty_pair_files(content, line):
    with pytest.raises(W2VError, match=f"pairs, line {line}"):
        pairs_in(content)


@pytest.mark.parametrize("content", ["#\n,\n007\n", "\ufeff#\t3\r\n,\t2\r\n007\t1", 'word,count\n#,3\n",",2\n007,1\n'])
def test_word_lists(content):
    assert read_word_list(str(write("words", content)), Tokenizer()) == ["#", ",", "007"]
