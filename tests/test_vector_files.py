"""Vector files, as other programs and people write them."""

import gzip
import pickle

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support import write

import w2v_cli
from w2v_cli import Embeddings, W2VError
from w2v_cli.model.vectors import Vectors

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
        binary(b"\n"),
        binary(b""),
        gzip.compress(binary(b""), mtime=0),
    ],
    ids=range(9),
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
    Embeddings(Vectors(words, matrix)).save(name, "glove" if name == "glove" else None)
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


@pytest.mark.parametrize("name", ["v.txt", "v.bin"])
def test_rows_longer_than_the_head(name):
    matrix = np.random.default_rng(0).normal(size=(2, 30_000)).astype(np.float32)
    Embeddings(Vectors(["a", "b"], matrix)).save(name)
    assert np.array_equal(w2v_cli.load(name).matrix, matrix)


def test_glove_words_may_hold_spaces():
    assert w2v_cli.load(write("g", "the 1 2\n. . . 3 4\nat x@y.z 5 6\n")).words == ["the", ". . .", "at x@y.z"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("just some text\n", "not a model or a vector file"),
        ("2 2\na 1 2\nb 1\n", "line 3.*has 1 values, not 2"),
        ("2 2\na 1\nb 1 2\n", "line 2.*has 1 values, not 2"),
        ("a 1 2\nb 1 2 3\n", "line 2.*has 3 values, not 2"),
        ("a 1 2\nb 1 x 2 3\n", "line 2.*has 4 values"),
        ("2 2\na 1 2\nb 1x 2 3\n", "line 3.*has 3 values"),
        ("the year was 1999\n", "not a model or a vector file"),
        ("2 2\na 1 2\nb x 2\n", "line 3: 'x' is not a number"),
        ("2 2\na 1 2\nb nan 2\n", "line 3.*'b' holds NaN"),
        ("2 2\na 1 2\nb 1e99 2\n", "line 3.*infinity"),
        ("99999999999999 2\na 1 2\n", "promises 99,999,999,999,999 rows and it holds 1"),
        ("1 2\na 1 2\nb 1 2\n", "promises 1 rows and it holds 2"),
        ("0.1\t0.2\n0.3\t0.4\n", "values but no words"),
        (binary(b"")[:-3], "truncated in row 4"),
        (binary(b"").replace(b"4 3", b"9 3"), "promises 9 rows"),
        (binary(b"").replace(b"4 3", b"4 999999999999"), "truncated in row 1"),
        (b"1 1\na " + np.float32("nan").tobytes(), "row 1.*NaN"),
        ((793712314).to_bytes(4, "little") + bytes(60), "fastText model"),
        (pickle.dumps({}), "pickle"),
        (TEXT.encode("utf-16"), "--model-encoding utf-16"),
    ],
    ids=range(21),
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
