"""Vector files, the native model, and the small tables."""

import gzip
import json
import pickle

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support import DIM, FIXTURES, ROOT, write

import w2v_cli
from w2v_cli import Embeddings, W2VError
from w2v_cli.evaluation.pairs import parse_pairs
from w2v_cli.files.sources import open_source
from w2v_cli.formats.config import read_config
from w2v_cli.formats.tables import read_word_list
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.model.vectors import Vectors
from w2v_cli.query.probabilities import Predictor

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


def test_every_field_of_the_native_format_is_documented():
    manual = (ROOT / "docs" / "formats.md").read_text()
    with np.load(FIXTURES / "checkpoint-v1.npz", allow_pickle=False) as archive:
        names = [*archive.files, *json.loads(str(archive["checkpoint"])), *json.loads(str(archive["history"]))]
        assert [name for name in names if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("name", ["model-v1.npz", "checkpoint-v1.npz", "tree-v1.npz", "vectors-v1.npz"])
def test_released_files_open_whole(name):
    loaded = w2v_cli.load(FIXTURES / name)
    loaded.save("again.npz")
    assert loaded.words[:3] == ["the", "猫", "sat"]
    with np.load(FIXTURES / name) as old, np.load("again.npz") as new:
        for field in set(old.files) - {"format_version"}:
            if old[field].dtype.kind == "U":
                assert json.loads(str(old[field])).items() <= json.loads(str(new[field])).items()
            else:
                assert np.array_equal(old[field], new[field])


def test_a_released_tree_still_predicts_its_corpus():
    """The tree is rebuilt from the counts, so any change in its construction would scramble this."""
    tree = w2v_cli.load(FIXTURES / "tree-v1.npz")
    best = Predictor(tree.model).likeliest(np.array([tree.id_of(word) for word in ("猫", "sat", "on", "a")]), 1)[0]
    assert [tree.words[i] for i in best[:, 0]] == ["sat", "on", "the", "dog"]


def test_a_released_checkpoint_resumes():
    write("c.npz", (FIXTURES / "checkpoint-v1.npz").read_bytes())
    options = {"dim": DIM, "sample": 0, "objective": "nce", "lr": 0.05, "epochs": 4}
    report = w2v_cli.train(FIXTURES / "corpus.txt", checkpoint="c.npz", resume=True, **options).report
    assert report["resumed_at"] == 0.5 and report["losses"][-1] < report["losses"][0]


@pytest.mark.parametrize(
    ("field", "change", "message"),
    [
        ("format_version", lambda _: 3, "format version 3.*upgrade"),
        ("format_version", None, "not a w2v model"),
        ("output_vectors", lambda a: a[:-1], "output_vectors has shape"),
        ("input_vectors", lambda a: a[:, 1:], "input_vectors has shape"),
        ("input_vectors", lambda a: a * np.nan, "NaN"),
        ("biases", None, "biases is missing"),
        ("counts", lambda a: a * 0, "count is out of range"),
        ("counts", lambda a: a[::-1], "falling order"),
        ("counts", lambda a: a.astype(object), "corrupt"),
        ("word_offsets", lambda a: a * 1000, "word_offsets do not fit"),
        ("word_bytes", lambda a: a | 0x80, "utf-8"),
        ("rare_offsets", lambda a: a - 1, "rare_offsets do not fit"),
        ("log_noise", lambda a: a * np.nan, "not a distribution"),
        ("settings", lambda _: '{"window": -1}', "--window must be"),
        ("settings", lambda a: str(a)[:-1] + ', "output": "x"}', "options that no model stores"),
        ("checkpoint", lambda a: json.dumps(json.loads(str(a)) | {"jobs_done": 10**9}), "position is impossible"),
        ("checkpoint_frozen", lambda a: a[1:], "checkpoint_frozen has shape"),
    ],
)
def test_inconsistent_models_are_refused(field, change, message):
    fields = dict(np.load(FIXTURES / "checkpoint-v1.npz"))
    value = fields.pop(field)
    np.savez("bad.npz", **fields, **({field: change(value)} if change else {}))
    with pytest.raises(W2VError, match=f"bad.npz.*{message}"):
        w2v_cli.load("bad.npz")


def test_truncated_and_corrupted_models_are_refused():
    whole = (FIXTURES / "model-v1.npz").read_bytes()
    at = whole.index(w2v_cli.load(FIXTURES / "model-v1.npz").model.outputs.tobytes())
    for content in [*(whole[:size] for size in range(4, len(whole), 97)), whole[:at] + b"\1\1" + whole[at + 2 :]]:
        with pytest.raises(W2VError, match="bad.npz is a damaged model"):
            w2v_cli.load(write("bad.npz", content))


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


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("min_count = 3", "unknown key 'min_count'; did you mean min-count"),
        ("[train]\ndim = 3", "unknown key 'train'"),
        ('dim = "3"', "dim must be a whole number"),
        ("lowercase = 1", "true or false"),
        ("dim 3", "not valid TOML.*line 1"),
    ],
)
def test_faulty_configs(content, message):
    with pytest.raises(W2VError, match=f"c.toml.*{message}"):
        read_config(str(write("c.toml", content)))
