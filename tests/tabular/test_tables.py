"""Word pairs, word lists, weights and questions, as people save them."""

import itertools
import json
import zipfile

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from support import refusal, write

from w2v_cli import W2VError
from w2v_cli.cli.evaluate import evaluate
from w2v_cli.config.settings import RunSettings, Settings
from w2v_cli.evaluation.analogies import score_analogies
from w2v_cli.evaluation.kinds import read_benchmark
from w2v_cli.formats.loading import load
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.tabular import columns
from w2v_cli.tabular.benchmarks import read_pairs, read_questions
from w2v_cli.tabular.names import read_labels
from w2v_cli.tabular.reader import Lines, open_lines
from w2v_cli.tabular.word_lists import read_weights, read_word_list

PAIRS = [("cat", "dog", 7.5), ("red", "blue", 1.25), ("sun", "moon", 3.5), ("cup", "mug", 9.75)]
IDS = [("5", "3", 7.5), ("7", "0", 1.25), ("3", "6", 3.5), ("1", "4", 9.75)]
WORDS = [("otter", 39), ("heron", 38), ("finch", 70), ("maple", 2)]
VECTORS = "man 1 0 0\nwoman 1 1 0\nking 0 0 1\nqueen 0 1 1\napple -1 -1 -1\n"


def laid_out(top, layout, rows):
    """In `layout`, {i} is the row's index and {comma} its number with a decimal comma."""
    return top + "".join(
        layout.format(*row, i=i, comma=str(row[-1]).replace(".", ",")) + "\n" for i, row in enumerate(rows)
    )


def words_in(content, name="words"):
    return read_word_list(str(write(name, content)), Tokenizer())


def weights_in(content):
    return read_weights(str(write("weights", content)), Tokenizer())


def questions_in(content):
    with open_lines(str(write("questions", content))) as source:
        return read_questions(source)


def benchmark_in(path, score_column=None):
    return read_benchmark(path, Settings(), RunSettings(score_column=score_column)).score


def pairs_in(content, score_column=None):
    with open_lines(str(write("pairs", content))) as source:
        return read_pairs(source, score_column)


@pytest.mark.parametrize(
    "content",
    [
        "# a comment\ncat\tdog\t7.5\nred\t007\t1\n",
        "\ufeffWord 1,Word 2,Human (mean)\r\ncat,dog,7.5\r\n\r\nred,007,1",
        '"cat", "dog", 7.5, 9\n"red", "007", 1, 2\n',
        "cat, dog, 7.5\n,,\nred, 007, 1\n",
        '"cat"\t"dog"\t"7.5"\n"red"\t"007"\t"1"\n',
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
        ("x,y,z\na,b,NaN\nc,d,1\n", 2),
        ("a b 1\nc d nan\n", 2),
        ("a\tb\t\t5\nc\td\t1.5\t2\n", 1),
        *((f"a,b,{cell}\nc,d,1\n", 1) for cell in ("1x", "n/a", "#DIV/0!")),
    ],
)
def test_faulty_pair_files(content, line):
    with pytest.raises(W2VError, match=f"pairs, line {line}"):
        pairs_in(content)


@pytest.mark.parametrize("content", ["#\n,\n007\n", "\ufeff#\t3\r\n,\t2\r\n007\t1"])
def test_word_lists(content):
    assert read_word_list(str(write("words", content)), Tokenizer()) == ["#", ",", "007"]


@pytest.mark.parametrize("pairs", [PAIRS, IDS], ids=["words", "ids"])
@pytest.mark.parametrize(
    ("top", "layout"),
    [
        ("word1\tword2\tPOS\tSimLex999\tconc(w1)\tSimAssoc333\tSD(SimLex)\n", "{0}\t{1}\tA\t{2}\t2.{i}\t1\t0.4"),
        ("", "{0}\t{1}\tV\t{2}\tSYNONYMS"),
        ("Word 1,Word 2,Human (mean),1,2\n", "{0},{1},{2},9,{i}"),
        (",item1,item2,score\n", "{i},{0},{1},{2}"),
        ("\tleft\tright\tvalue\n", "{i}\t{0}\t{1}\t{2}"),
        (",0,1,2\n", "{i},{0},{1},{2}"),
        ('"x" "y" "z"\n', '"1{i}" "{0}" "{1}" {2}'),
        ("pair_id,word1,word2,rating\n", "4{i},{0},{1},{2}"),
        ("score,word1,word2\n", "{2},{0},{1}"),
        ("pos,word1,word2,score\n", "N,{0},{1},{2}"),
        ("word1,word2,raters,similarity\n", "{0},{1},12,{2}"),
        ("Ratings,,\nMay 2020,,\n,,\na,b,score\n", "{0},{1},{2}"),
        ("Pair,,Result\nword1,word2,score\n", "{0},{1},{2}"),
        ("Ratings\t\t\n", "{0}\t{1}\t{2}"),
        ("Our own ratings of pairs\nword1 word2 score\n", "{0} {1} {2}"),
        ("sep=;\n", "{0};{1};{comma};;"),
        ("", ",{0},{1},{2}"),
        ("", '{0},{1},"{comma}"'),
        ("", "{0}\t{1}\t{comma}"),
        ("", "{0} | {1} | {2}"),
    ],
)
def test_layouts_of_pairs(top, layout, pairs, caplog):
    assert pairs_in(laid_out(top, layout, pairs)) == pairs and not caplog.text


@pytest.mark.parametrize("top", ["", "0,1,2,3\n", "id,left,right,value\n"])
def test_an_index_before_words_needs_no_header(top):
    assert pairs_in(laid_out(top, "{i},{0},{1},{2}", PAIRS)) == PAIRS


@pytest.mark.parametrize(
    ("top", "layout", "pairs", "choice"),
    [
        ("", "{0};{1};N;1{i};{comma}", PAIRS, "5"),
        ("a,b,first,Second\n", "{0},{1},{i},{2}", PAIRS, "second"),
        ("a,b,rating1,rating2,mean\n", "{0},{1},{i},1,{2}", PAIRS, "mean"),
        ("", "{i},{0},{1},{2}", IDS, "4"),
    ],
)
def test_an_ambiguous_score_names_the_flag_that_settles_it(top, layout, pairs, choice, caplog):
    content = laid_out(top, layout, pairs)
    assert pairs_in(content, choice) == pairs and not caplog.text
    with pytest.raises(W2VError, match="could be in any of the columns"):
        pairs_in(content)


@pytest.mark.parametrize(
    ("choice", "message"), [("rank", "'a', 'b', 'c'.*1 to 3"), ("0", "1 to 3"), ("4", "1 to 3"), ("b", "line 2")]
)
def test_a_wrong_score_column(choice, message):
    with pytest.raises(W2VError, match=f"pairs.*{message}"):
        pairs_in(laid_out("a,b,c\n", "{0},{1},{2}", PAIRS), choice)


@pytest.mark.parametrize("first", ["a,b,", "a,b", "a,,1", "a,b,n/a\nc,d,soon"])
def test_a_faulty_first_row_is_no_title(first):
    with pytest.raises(W2VError, match="pairs, line 1"):
        pairs_in(laid_out(first + "\n", "{0},{1},{2}", PAIRS))


@pytest.mark.parametrize(
    ("top", "layout"),
    [
        ("", "{0}"),
        ("", '"{0}"'),
        ("", "{0},,"),
        ("", "{i},{0}"),
        ("", "{0};noun;{1}"),
        ("# our list\n", "{0},{1}"),
        ("word\n", "{0}"),
        ("word,kind\n", "{0},noun"),
        (",0\n", "{i},{0}"),
        (",word,count\n", "{i},{0},{1}"),
        ("id;token;freq\n", "7{i};{0};{1}"),
        ("count,word\n", "{1},{0}"),
        ("Animals,\n,\nname,seen\n", "{0},{1}"),
    ],
)
def test_layouts_of_word_lists_in_csv(top, layout, caplog):
    assert words_in(laid_out(top, layout, WORDS), "w.csv") == [word for word, _ in WORDS] and not caplog.text


@pytest.mark.parametrize(
    ("top", "layout"),
    [("", "{0}"), ("", "{0},{1}"), (",count\n", "{0},{1}"), ("id,n\n", "{0},{1}"), (",item\n", "{i},{0}")],
)
def test_ids_are_not_taken_for_an_index(top, layout):
    assert words_in(laid_out(top, layout, [(3, 9), (1, 12), (20, 4)]), "w.csv") == ["3", "1", "20"]


@pytest.mark.parametrize(
    ("file", "layout"), [("w", "{0}"), ("w", "{0}\t{i}\tnoun"), ("w.csv", '"{0}"'), ("w.csv", '"{0}",{i}')]
)
@pytest.mark.parametrize(
    "names", [["Old Mill Lane", "Apollo 13", "Alien"], ["Room 1", "Room 2", "Room 3"], ["Doe, Jane", "Poe, Al", "7 Up"]]
)
def test_names_may_hold_spaces(names, file, layout, caplog):
    assert words_in(laid_out("# ours\n" * (file == "w"), layout, [[name] for name in names]), file) == names


def test_outside_csv_each_line_is_a_name_as_typed():
    assert words_in('word\na,b\n"c"\nd 1\n') == ["word", "a,b", '"c"', "d 1"]


@pytest.mark.parametrize("content", ["otter 39\nheron 38\n", "otter,39\nheron,38\n", '"otter"\n"heron"\n'])
def test_a_list_that_matches_no_word_is_refused(content):
    corpus = write("corpus.txt", "otter heron\n" * 9)
    assert "no word of list" in refusal("vocab", corpus, "--vocab", write("list", content))


@pytest.mark.parametrize(
    ("content", "message"), [("\n", "lists no words"), ("film,title\n7,Alien\n3,Jaws\n", "'film', 'title'")]
)
def test_faulty_word_lists(content, message):
    with pytest.raises(W2VError, match=f"w.csv.*{message}"):
        words_in(content, "w.csv")


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text('"#,;|: 01a', min_size=1).map(str.strip) | st.sampled_from(["word", "sep=;"]), unique=True))
def test_the_vocab_commands_output_round_trips(words):
    words = [*filter(None, words), "z"]
    counts = dict(zip(words, range(len(words), 0, -1), strict=True))
    content = laid_out("", "{0}\t{1}", counts.items())
    assert words_in(content) == words and weights_in(content) == counts


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("a;1,500\nb;2\n", [1.5, 2]),
        ("name,b\na,3\nb,2\n", [3, 2]),
        ("a\t1,500\nb\t0,250\n", [1.5, 0.25]),
        ('a,"1,500"\nb,"1,200,000"\n', [1500, 1.2e6]),
        ("a\t1,500\nb\t2.5\n", [1500, 2.5]),
        ("a;1500\nb;2,5E-1\n", [1500, 0.25]),
        (",word,weight\n0,a,3\n1,b,1\n2,b,1\n", [3, 2]),
        ("weight word\n3 a\n2 b\n", [3, 2]),
    ],
)
def test_weights(content, values, caplog):
    assert weights_in(content) == dict(zip("ab", values, strict=True)) and not caplog.text


@pytest.mark.parametrize(
    "content", ["a\t2\nb\t1,500\n", "a;2\nb;1.200,5\n", "a;2\nb;1 200\n", "a 2\nb -1\n", "a 2\nb\n"]
)
def test_faulty_weights(content):
    with pytest.raises(W2VError, match="weights, line 2"):
        weights_in(content)


def test_a_row_of_totals_is_no_weight():
    assert weights_in("a,1\nb,2\nTotal,3\n") == {"a": 1, "b": 2}
    assert weights_in("a,1\nb,2\nTotal,1\n")["Total"] == 1


QUESTIONS = [["man", "woman", "king", "queen"], ["one", "1", "two", "2"], ["big", "bigger", "old", "older"]]


@pytest.mark.parametrize(
    ("top", "layout"),
    [
        (": s\n", "{0}\t{1}\t{2}\t{3}"),
        (": s,,,\n", "{0}, {1}, {2}, {3}"),
        ('": s";"";"";""\n', '"{0}";"{1}";"{2}";"{3}"'),
        ("Our questions\n# a b c d\n: s\n", '"{0}" "{1}" "{2}" "{3}"'),
        ("word1,word2,word3,word4\n: s\n", "{0},{1},{2},{3}"),
        ("category,a,b,c,d\n", "s,{0},{1},{2},{3}"),
        (",section,word1,word2,word3,target\n", "{i},s,{0},{1},{2},{3}"),
    ],
)
def test_layouts_of_questions(top, layout):
    assert questions_in(laid_out(top, layout, QUESTIONS)) == {"s": QUESTIONS}


def test_bats_pairs_ask_about_each_other_and_take_any_answer():
    sections = questions_in("man\twoman/lady\nking\tempress/apple/queen\n")
    assert sections == {
        "all": [["man", "woman", "king", "empress", "apple", "queen"], ["king", "empress", "man", "woman", "lady"]]
    }
    result = score_analogies(load(str(write("v", VECTORS))), sections, 0)
    assert (result["correct"], result["answered"], result["total"]) == (1, 1, 2)


def test_each_file_of_a_zip_is_a_relation():
    with zipfile.ZipFile("bats.zip", "w") as archive:
        archive.writestr("plural.txt", "cat\tcats\ndog\tdogs\n")
        archive.writestr("less.txt", "use\tuseless\nend\tendless\nair\tairless\n")
    with open_lines("bats.zip") as lines:
        assert sorted(map(len, read_questions(lines).values())) == [2, 6]
    assert read_word_list("bats.zip", Tokenizer()) == ["cat", "dog", "use", "end", "air"]


def test_rows_of_words_alone():
    labels = read_labels(Lines("t", [["node,label", '"New York",city', "7,2"]]))
    assert labels == {"New York": ["city"], "7": ["2"]}


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("man woman king queen\n", "accuracy"),
        ("one 1 two 2\n", "accuracy"),
        ("man,woman,king,queen\n", "accuracy"),
        ("man\twoman\nking\tqueen\n", "accuracy"),
        ("man king N 1\nwoman apple N 2\n", "spearman"),
        ("a,b,score\nman,king,1\n", "spearman"),
    ],
)
def test_training_tells_questions_from_pairs(content, kind):
    assert kind in benchmark_in(str(write("b", content)))(load(str(write("v", VECTORS))))


@pytest.mark.parametrize(("content", "field", "value"), [("e f g h\n", "accuracy", 0.0), ("e f 1\n", "spearman", None)])
def test_a_score_over_nothing_warns_once(content, field, value, caplog):
    benchmark, vectors = benchmark_in(str(write("b", content))), load(str(write("v", VECTORS)))
    assert [benchmark(vectors)[field] for _ in range(2)] == [value] * 2 and caplog.text.count("b has no") == 1


def test_the_score_column_reaches_both_commands():
    write("v", VECTORS), write("p", "a,b,x,y\nman,woman,1,2\nman,apple,2,1\n")
    printed = CliRunner().invoke(evaluate, ["similarity", "v", "p", "--json", "--score-column", "y"]).stdout
    assert json.loads(printed).items() >= benchmark_in("p", "4")(load("v")).items()
    assert json.loads(printed)["spearman"] == pytest.approx(1)


@pytest.mark.parametrize("reader", [pairs_in, words_in, weights_in, questions_in])
@pytest.mark.parametrize(
    "text",
    ["a line of prose, which runs on for more words than a name would have\n", "word " * 30_000 + "\n"],
    ids="ab",
)
def test_a_corpus_is_refused_from_its_first_lines(reader, text):
    content = text * (3_000_000 // len(text)) + "\0"  # reading to the end would give another message
    with pytest.raises(W2VError, match="^(?!.*NUL)"):
        reader(content)


def test_limits_on_rows(monkeypatch):
    with pytest.raises(W2VError, match="limit of 2,000,000 questions"):
        questions_in("cat dog\n" * 1500)
    monkeypatch.setattr(columns, "MAX_ROWS", 300)
    with pytest.raises(W2VError, match="limit of 300 rows"):
        read_pairs(Lines("endless", itertools.repeat(["a b 1"] * 100)))
