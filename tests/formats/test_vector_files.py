"""Vector files, as other programs and people write them."""

import gzip
import itertools
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support import vector_model, w2v, write
from zipping import zipped

import w2v_cli
from w2v_cli import Embeddings, W2VError

WORDS = ["</s>", "007", "猫", "a\u00a0b"]
MATRIX = np.array([[1e-5, -2, 0.1], [3, 4e10, 0], [0.5, 0.25, 1], [7, 8, 9]], np.float32)
MATRIX[2, :2] = np.frombuffer(b"\n \n?  \n@", "<f4")  # newlines and spaces inside binary values
ROWS = [f"{word} {' '.join(map(str, row))}" for word, row in zip(WORDS, MATRIX, strict=True)]
TEXT = "4 3\n" + "\n".join(ROWS) + "\n"


def binary(ending):
    return b"4 3\n" + b"".join(w.encode() + b" " + row.tobytes() + ending for w, row in zip(WORDS, MATRIX, strict=True))


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.replace("\n", " \n"),
        "\ufeff" + TEXT.replace("\n", "\r\n\r\n").rstrip(),
        TEXT.replace("\n", "\r"),
        TEXT.replace(" ", "\t"),
        "\n".join(ROWS),
        *(
            top + "\n".join(ROWS)
            for top in ("word 0 1 2\n", " 0 1 2\n", "0 1 2\n", "word x y z\n", "word 0.0 1.0 2.0\n", "My words\n\n")
        ),
        *(top + "\n".join(ROWS).replace(" ", ",") for top in ("", ",0,1,2\n", "4,3,,\n", ",,,\nw,a,b,c\n")),
        ",word,0,1,2\n" + "".join(f"{i},{row.replace(' ', ',')}\n" for i, row in enumerate(ROWS)),
        "\tword\tx\ty\tz\n" + "".join(f"{i} {row}\n".replace(" ", "\t") for i, row in enumerate(ROWS)),
        '"V1" "V2" "V3"\n' + "".join('"' + row.replace(" ", '" ', 1) + "\n" for row in ROWS),
        "".join('"' + row.replace(" ", '","') + '"\r\n' for row in ROWS),
        "\n".join(ROWS).replace(" ", ", "),
        "\n".join(ROWS).replace(" ", ";").replace(".", ","),
        TEXT.replace(".", ","),
        "\n".join(row.replace(" ", "\t", 1) for row in ROWS),
        '"","word","V1","V2","V3"\n' + "".join(f'"{i}",{row.replace(" ", ",")}\n' for i, row in enumerate(ROWS, 1)),
        zipped({"vectors/": "", "vectors/v.txt": TEXT, "__MACOSX/._v.txt": "\0"}),
        binary(b"\n"),
        binary(b""),
        gzip.compress(binary(b""), mtime=0),
    ],
    ids=itertools.count(),
)
def test_every_variant_reads_the_same(content):
    path = write("vectors", content)
    assert (loaded := w2v_cli.load(path)).words == WORDS and np.array_equal(loaded.matrix, MATRIX)
    assert (first := w2v_cli.load(path, limit=2)).words == WORDS[:2] and np.array_equal(first.matrix, MATRIX[:2])


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.data(), st.sampled_from(["v.npz", "v.txt", "v.bin", "v.vec.gz", "v.bin.zst", "v.npz.bz2", "glove"]))
def test_round_trips_are_exact(data, name):
    letters = st.characters(exclude_categories=["Cs", "Cc"], exclude_characters=" \ufeff\ufffd")
    words = data.draw(st.lists(st.text(letters, min_size=1, max_size=8), min_size=1, max_size=6, unique=True))
    values = st.floats(width=32, allow_nan=False, allow_infinity=False)
    matrix = data.draw(arrays(np.float32, (len(words), data.draw(st.integers(1, 5))), elements=values))
    Embeddings(vector_model(words, matrix)).save(name, "glove" if name == "glove" else None)
    loaded = w2v_cli.load(name)
    assert loaded.words == words and loaded.matrix.tobytes() == matrix.tobytes()


@pytest.mark.parametrize("name", ["v.txt", "v.bin"])
def test_gensim_reads_ours_and_we_read_gensims(model, name):
    ours = w2v_cli.load(model)
    ours.save(name)
    theirs = KeyedVectors.load_word2vec_format(name, binary=name.endswith("bin"))
    assert theirs.index_to_key == ours.words and np.array_equal(theirs.vectors, ours.matrix)
    theirs.save_word2vec_format("theirs", binary=name.endswith("bin"))
    assert (back := w2v_cli.load("theirs")).words == ours.words and np.array_equal(back.matrix, ours.matrix)


@pytest.mark.parametrize("format", ["text", "binary", "glove"])
def test_rows_longer_than_the_head(format):
    matrix = np.random.default_rng(0).normal(size=(2, 30_000)).astype(np.float32)
    Embeddings(vector_model(["a", "b"], matrix)).save("v", format)
    assert np.array_equal(w2v_cli.load("v").matrix, matrix)


def test_glove_words_may_hold_spaces():
    assert w2v_cli.load(write("g", "the 1 2\n. . . 3 4\nat x@y.z 5 6\n")).words == ["the", ". . .", "at x@y.z"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("just some text\n", "not a model or a vector file"),
        ("2 2\na 1 2\nb 1\n", "line 3: 'b 1' is not a row of 2 values"),
        ("2 2\na 1\nb 1 2\n", "line 2.*not a row of 2"),
        ("a 1 2\nb 1 2 3\n", "line 2.*not a row of 2"),
        ("a 1 2\nb 1 x 2 3\n", "line 2.*not a row of 2"),
        ("the year was 1999\n", "not a model or a vector file"),
        ("2 2\na 1 2\nb x 2\n", "line 3: 'x' is not a number"),
        ("2 2\na 1 2\nb nan 2\n", "line 3.*holds NaN"),
        ("2 2\na 1 2\nb 1e99 2\n", "line 3.*infinity"),
        ("9 2\na 1 2\n", "promises 9 rows and it holds 1"),
        ("1 2\na 1 2\nb 1 2\n", "promises 1 rows and it holds 2"),
        ("0.1\t0.2\n0.3\t0.4\n", "values but no words"),
        (binary(b"")[:-3], "row 4.*truncated"),
        (binary(b"").replace(b"4 3", b"9 3"), "promises 9 rows"),
        (binary(b"\n").replace(b"4 3", b"4 2"), "row 2.*not a word and 2 values"),
        (binary(b"").replace(b"4 3", b"4 999999999999"), "correct its first line"),
        (binary(b"").replace(b"4 3", b"0 999999999999"), "correct its first line"),
        (b"1 1\na " + np.float32("nan").tobytes(), "row 1.*NaN"),
        ((793712314).to_bytes(4, "little") + bytes(60), "fastText model"),
        ("2 2\na 0.5 1.5\nb 0.5 1.5 2.5\n", "line 3.*a tab after it"),
        ("2 2\na 0.5 1.5\nWeb 2.0 0.5 1.5\n", "line 3.*a tab after it"),
        ("a 0.5 1.5 2.5\nb 0.5 1.5\nc 0.5 1.5\n", "line 1.*not a row of 2"),
        ("a\tNOUN\t0.5\t1.5\nb\tVERB\t0.5\t1.5\n", "line 1.*not a row of 2"),
        ("3 2\na 0.5 x\nb 0.5 1.5\nc 0.5 1.5\n", "line 2: 'x' is not a number"),
        ("a,0.5,1.5\nb,c,0.5,1.5\n", "line 2.*double quotes"),
        ("a,0.5,1.5\nb,,1.5\n", "line 2: '' is not a number"),
        ("a,0.5,1.5\nb,−0.5,1.5\n", "line 2: '−0.5' is not a number"),
        ('w,x,y\na,0.5,1.5\n"two\nlines",0.5,1.5\nb,0.5,1.5\n', "line 3"),
        ("0.1,0.2\n0.3,0.4\n", "values but no words"),
        *((f"7{mark}0.5,0.25\n8{mark}1.5,0.25\n", "one separator throughout") for mark in " \t:|"),
        ("7:0.5 0.25 1.5\n8:1.5 0.25 1.5\n", "one separator throughout"),
        (f"0\ta\t{np.linspace(0, 1, 30)}\n", "brackets that run over several lines"),
        (f'word,vector\na,"{np.linspace(-1, 1, 30)}"\n', "brackets that run over several lines"),
        ("id,title,x,y\n17,Up,0.5,1.5\n5,Heat,0.5,1.5\n", "line 2.*not a row of 2"),
        ("x,y,word\n0.1,0.2,a\n0.3,0.4,b\n", "words in the first column"),
        ("Title,,\n,,\nw,a,b\nc,0.5,1.5\nd,0.5,1.5\n", "remove any title"),
        ("My vectors\nword 0 1\nc 0.5 1.5\nd 0.5 1.5\n", "remove any title"),
        ("word,x,y\na,0.5,1.5\nb,0.25,1\nTotal,0.75,2.5\n", "'Total', holds the totals"),
        ("word,x,y\na,0.5,1.5\nb,0.25,1\nTotal,2,2\n", "'Total', holds the totals"),
        ("".join(f"w{i} 0.5 {i}\n" for i in range(11)) + "Summe 5.5 55\n", "'Summe', holds the totals"),
        (b"1000000000000 300\na " + bytes(100_000), "header promises 1,000,000,000,000 rows.*memory.*--limit"),
        (b"\x93NUMPY\1\0", "a NumPy array"),
        (zipped({"50d.txt": TEXT, "100d.txt": TEXT}), "holds 2 files .'50d.txt', '100d.txt'"),
        (pickle.dumps({}), "pickle"),
        (TEXT.encode("utf-16"), "--model-encoding utf-16"),
    ],
    ids=itertools.count(),
)
def test_faulty_vector_files(content, message):
    with pytest.raises(W2VError, match=f"bad.vec.*{message}"):
        w2v_cli.load(write("bad.vec", content))


def test_duplicates_undecodable_words_and_an_open_last_row_warn(caplog):
    loaded = w2v_cli.load(write("v", b"3 1\na 1\ncaf\xe9 2\na 3"))
    assert "truncated" in caplog.text
    assert loaded.words == ["a", "caf\ufffd"] and loaded["a"] == 1
    assert "duplicate" in caplog.text and "--model-encoding" in caplog.text
    assert "café" in w2v_cli.load("v", encoding="cp1252")


PHRASES = ["Old Mill Lane", "otter", "Apollo 11", "a b", "新 加坡", 'say "no", twice', "Henry V"]


@pytest.mark.parametrize("header", [True, False])
def test_gensims_keys_may_hold_spaces_or_nothing(header, caplog):
    theirs = KeyedVectors(10)
    theirs.add_vectors([*PHRASES, "", " ", "last one"], np.random.default_rng(0).normal(size=(10, 10)))
    theirs.save_word2vec_format("v", write_header=header)
    loaded = w2v_cli.load("v")
    assert loaded.words == [*PHRASES, "last one"] and np.array_equal(loaded.matrix, theirs[loaded.words])
    assert "2 rows whose word is empty" in caplog.text


@pytest.mark.parametrize("ending", [b"", b"\n"])
@pytest.mark.parametrize("phrase", ["Old Mill Lane", "Apollo 11", "a b", "新 加坡", "big cat"])
def test_a_space_in_a_binary_word_is_refused(phrase, ending):
    matrix = np.random.default_rng(0).normal(size=(3, 50)).astype("<f4")
    for words in ([phrase, "y", "z"], ["x", phrase, "z"], ["x", "y", phrase]):
        rows = (word.encode() + b" " + row.tobytes() + ending for word, row in zip(words, matrix, strict=True))
        with pytest.raises(W2VError, match="if its words hold spaces, export it as text"):
            w2v_cli.load(write("v", b"3 50\n" + b"".join(rows)))


@pytest.mark.parametrize("layout", ["csv", "indexed", "lists", "spaces", "parquet", "wide parquet"])
def test_tables_as_pandas_writes_them(layout):
    frame = pd.DataFrame(MATRIX, index=pd.Index(WORDS, name="word"))
    lists = pd.DataFrame({"word": WORDS, "vector": MATRIX.tolist()})
    {
        "csv": frame.to_csv,
        "indexed": frame.reset_index().to_csv,
        "lists": lists.to_csv,
        "spaces": lambda path: frame.to_csv(path, sep=" "),
        "parquet": lists.to_parquet,
        "wide parquet": frame.rename(columns=str).to_parquet,
    }[layout]("v")
    assert w2v("convert", "v", "-").stdout == w2v("convert", write("plain", TEXT), "-").stdout


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("item 1\t0.5\t1.5\nPython 3.1\t2.5\t3.5\nitem 3\t0.5\t1.5\n", ["item 1", "Python 3.1", "item 3"]),
        ('"a,b",0.5,1.5\n"say ""no""",2.5,3.5\nroute 66,1,2\n', ["a,b", 'say "no"', "route 66"]),
        ('word 0 1\n"Web 2.0" 0.5 1.5\nb 2.5 3.5\nc 1.0 2.0\n', ["Web 2.0", "b", "c"]),
        (",id,0,1\n0,17,0.5,1.5\n1,5,2.5,3.5\n", ["17", "5"]),
        (",a,0.5,1.5\n,b,2.5,3.5\n", ["a", "b"]),
        ("a 0.5 1.5\nb 2.5 3.5\nTotal 1.0 2.0\n", ["a", "b", "Total"]),
        ("a, 0.5 ,1.5\nb,2.5,3.5\nc,1,2\n", ["a", "b", "c"]),
        ("a\tb,0.5,1.5\nVoë 1.5,2.5,3.5\nc,1,2\n", ["a\tb", "Voë 1.5", "c"]),
        (",0,1\n0,0.5,1.5\n1,2.5,3.5\n", ["0", "1"]),
        ("0 0.5 1.5\n1 2.5 3.5\n", ["0", "1"]),
        ('"a" 0.5 1.5\n, 2.5 3.5\n1,2,3 1 2\n', ['"a"', ",", "1,2,3"]),
        ("1 2\na 0.5 1.5\n<unk> 2.5 3.5\n", ["a", "<unk>"]),
        ("2 2\n\ufeff 0.5 1.5\n\ufeffa 2.5 3.5\n", ["\ufeff", "\ufeffa"]),
    ],
)
def test_where_the_word_ends(content, words):
    loaded = w2v_cli.load(write("v", content))
    assert loaded.words == words and loaded.matrix[:2].tolist() == [[0.5, 1.5], [2.5, 3.5]]


def test_a_small_first_row_is_no_header():
    assert w2v_cli.load(write("v", "cat 0 1\ndog 0.5 0.5\n")).words == ["cat", "dog"]


ODD = [*' _\t\r\0\x1b\x85\xa0\u2028\ufeff,;"#a猫', "1", "0.5", "nan", "word", "BZh91AY&SY", "%PDF-", "PK\3\4"]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.lists(st.sampled_from(ODD), min_size=1, max_size=4).map("".join), min_size=1, max_size=5, unique=True),
    st.sampled_from(["text", "binary", "glove", "projector"]),
    st.integers(1, 4),
    st.integers(0, 999),
)
def test_an_export_reads_back_or_is_refused(words, format, dim, seed):
    matrix = np.random.default_rng(seed).normal(size=(len(words), dim)).astype(np.float32)
    write("v", "old")
    try:
        Embeddings(vector_model(words, matrix)).save("v", format, force=True)
    except W2VError as error:
        assert "the same word" in str(error)
        assert Path("v").read_text() == "old"
        return
    if format == "glove":  # With no header, a file that starts with an odd word may be taken for another kind.
        words, matrix = ["first", "second", *words], np.vstack([matrix[:1], matrix[:1], matrix])
        Embeddings(vector_model(words, matrix)).save("v", format, force=True)
    if format == "projector":
        back = [label for label in Path("v.metadata.tsv").read_text().split("\n") if label.strip("\ufeff").strip()]
        values = np.loadtxt("v", np.float32, ndmin=2)
    else:
        back, values = (loaded := w2v_cli.load("v")).words, loaded.matrix
    assert len(set(back)) == len(words) and np.array_equal(values, matrix)
    for word, new in zip(words, back, strict=True):
        kept = all(a == b or (b == "_" and a in " \t\r\0\ufeff") for a, b in itertools.zip_longest(word, new))
        assert kept or (format, new) == ("projector", ascii(word))


@pytest.mark.parametrize(
    ("words", "format", "message"),
    [
        (["sea otter", "sea_otter"], "binary", "'sea otter' and 'sea_otter' would both become"),
        (["a\tb", "a b"], "text", "would both become the same word, 'a_b'"),
        (["x" * 70_000, "y"], "binary", "too long"),
    ],
    ids=itertools.count(),
)
def test_refused_exports(words, format, message):
    with pytest.raises(W2VError, match=message):
        Embeddings(vector_model(words, MATRIX[:2])).save("v", format)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("top", "layout"),
    [
        ("word,embedding\n", '{w},"[{x}, {y}]"'),
        (",id,embedding\n", '{i},{w},"[np.float32({x}), np.float32({y})]"'),
        ("", "{w}\t[{x} {y}]"),
        ("", "{w} {{{x},{y}}}"),
        ("id,x_0,x_1\n", "{w}.0,{x},{y}"),
    ],
)
def test_printed_lists_and_ids_written_as_floats(top, layout):
    rows = (layout.format(i=i, w=word, x=f"{i}.5", y=-0.25) for i, word in enumerate([7, 3, 9]))
    loaded = w2v_cli.load(write("v", top + "\n".join(rows) + "\n"))
    assert loaded.words == ["7", "3", "9"] and loaded.matrix.tolist() == [[0.5, -0.25], [1.5, -0.25], [2.5, -0.25]]
