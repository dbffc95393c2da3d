"""Embedding documents: finding their words, keeping their ids, and knowing their model."""

import dataclasses
import pickle
import tempfile

import numpy as np
import pytest
from support import objects, refusal, train, w2v, write

import w2v_cli
from w2v_cli import Embeddings, W2VError
from w2v_cli.config.settings import Settings
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.query import documents


def plain(*words):
    return Embeddings.from_vectors(words, np.eye(len(words)))


@pytest.mark.parametrize(
    ("words", "text", "found"),
    [
        ("the king of paris", 'The King, (of) "Paris".', "the king of paris"),
        ("king queen well", "The king's well-known queen/king.", "king well queen king"),
        ("b well well-known", "b-17 Well-known", "well-known"),
        ("US us king, king u.s.", "US Us king, king; u.s.", "US us king, king u.s."),
        ("7 5 shop/cart /shop/cart id", "-7 +7 .5 /shop/cart/ shop/cart/ _id", ""),
        ("7 -7 /shop/cart/", "(-7), 7. /shop/cart/,", "-7 7 /shop/cart/"),
        ("我 喜欢 北京 iphone", "我喜欢北京，iPhone。", "我 喜欢 北京 iphone"),
        ("caf\u00e9 ne\u0301", "Cafe\u0301! ne\u0301", "caf\u00e9 ne\u0301"),
    ],
)
def test_plain_vectors_find_the_words_of_sentences(words, text, found):
    vectors = plain(*words.split())
    assert [vectors.words[i] for i in vectors.known_ids(text)] == found.split()
    assert (vectors.embed(text) == vectors.embed([found.split()])[0]).all()


@pytest.mark.parametrize("name", ["q.tsv", "q.jsonl", "q.npy"])
def test_similar_asks_with_what_embed_wrote(name):
    plain("a", "b").save("v.txt")
    w2v("embed", "v.txt", write("texts.txt", "b\n"), "-o", name)
    assert w2v("similar", "v.txt", "--vector", name, "-n", 1).stdout == "1\tb\t1.000000\n"


def test_only_unsegmented_chinese_needs_jieba(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda _: None)
    assert plain("我", "喜欢").known_ids("我 喜欢 北京") == [0, 1]
    assert plain("to").known_ids("to 北京") == [0]
    with pytest.raises(W2VError, match=r"pip install 'w2v-cli\[zh\]'"):
        plain("我", "喜欢").embed("我喜欢北京")


def test_the_skipped_share_is_reported_in_one_line():
    plain("a", "b").save("v.txt")
    (line,) = w2v("embed", "v.txt", write("texts.txt", "A b, c.\nd\n")).stderr.splitlines()
    assert "skipped 50.0% of the 4 tokens" in line and "1 of the lines had no known word" in line


@pytest.mark.parametrize("end", ["npz", "npy", "csv", "parquet", "tsv", "jsonl"])
def test_a_repeated_id_is_refused(end, tmp_path):
    with pytest.raises(W2VError, match="two documents have the id '7'"):
        plain("a", "b").embed_file(write("t.csv", "id,text\n7,a\n7,b\n"), f"out.{end}", column="text", id="id")
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


@pytest.mark.parametrize("end", ["npz", "npy", "parquet"])
def test_temp_dir_is_used(end, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "missing")
    texts = write("texts.txt", "a b\n")
    plain("a", "b").embed_file(texts, f"out.{end}", temp_dir=".")
    with pytest.raises(W2VError, match="--temp-dir"):
        plain("a", "b").embed_file(texts, f"out.{end}", temp_dir="missing")


@pytest.mark.parametrize("posts", ["posts.npz", "posts.jsonl"])
def test_a_query_from_another_model_is_refused(posts, model, corpus):
    vectors = w2v_cli.load(model)
    other = train(corpus, seed=2, output="other.npz")
    text = " ".join(vectors.words[:3])
    vectors.embed_file(write("t.csv", f"id,text\na,{text}\nb,{text}\n"), posts, column="text", id="id")
    w2v_cli.convert(posts, "unit.npz", normalize=True)
    for stored in (w2v_cli.load(posts), w2v_cli.load("unit.npz", limit=1), vectors):
        for name, dtype in [("v.txt", "float32"), ("v.bin", "float32"), ("half.npz", "float16")]:
            vectors.save(name, dtype=dtype)
            assert stored.similar(w2v_cli.load(name).embed(text))
        with pytest.raises(W2VError, match="another model"):
            stored.similar([other.embed(text)])
        with pytest.raises(W2VError, match="another model"):
            stored.similar_batch(other.embed([text]))
        assert stored.similar(np.asarray(other.embed(text)))
    vectors.embed_file(write("query.txt", text), "query.jsonl")
    assert w2v("similar", posts, "--vector", "query.jsonl").stdout
    other.embed_file("query.txt", "query.jsonl")
    assert "line 1: this vector was embedded with another model" in refusal("similar", posts, "--vector", "query.jsonl")


def test_embedded_vectors_behave_as_plain_arrays():
    rows = plain("a", "b").embed(["a", "b"])
    assert type(rows.sum()) is np.float32 and type(rows @ rows) is np.ndarray and repr(rows).startswith("array(")
    assert plain("a", "b").similar(pickle.loads(pickle.dumps(rows))[0])[0][0] == "a"


def test_convert_drops_the_tokens_that_info_reports(corpus):
    whole = train(write("c.txt", corpus.read_text() + "zq81canary\n"), keep_rare=True, output="m.npz")
    assert "1 from outside the vocabulary" in w2v("info", "m.npz").stdout
    w2v("convert", "m.npz", "clean.npz", "--no-keep-rare")
    (facts,) = objects(w2v("info", "clean.npz", "--json"))
    assert "rare_tokens" not in facts and facts["settings"]["keep_rare"] is False
    with open("clean.npz", "rb") as file:
        assert b"zq81canary" not in file.read()
    assert (w2v_cli.load("clean.npz")._model.outputs == whole._model.outputs).all()


AWKWARD = (
    "The king's e-mail (C++, #1, @you) (Yes), .5 ok. cost 1,000.5\u00a0ΟΔΟΣ İz \u0301x Cafe\u0301"
    "\ufeffﬁn ¨a 👍🏽ok a- -b\x1f我爱T恤，北京-x の"
)


@pytest.mark.parametrize("mode", ["whitespace", "words", "prose", "chars", "jieba", "auto"])
@pytest.mark.parametrize("rules", [{}, {"lowercase": True, "keep_inside": "'-", "normalize_text": "nfkc"}])
def test_a_large_input_gets_the_vectors_of_a_small_one(mode, rules, monkeypatch):
    settings = Settings(tokenize=mode, **rules)
    tokens = Tokenizer.of(settings).split(AWKWARD) if mode != "auto" else ["king", "s", "e", "mail", "ok", "Yes"]
    model = dataclasses.replace(plain(*dict.fromkeys(tokens))._model, settings=settings)
    texts = ["", AWKWARD, " , ", AWKWARD.replace(" ", "\n"), "\0 unknown\r", AWKWARD[::-1], ""]
    small = documents.Embedder(model, "sif").means(texts)
    assert mode == "auto" or small.known[1] == len(tokens)
    monkeypatch.setattr(documents, "_LARGE_INPUT", 0)
    monkeypatch.setattr(documents.Embedder, "_numbered", None)
    large = documents.Embedder(model, "sif").means(texts * 100)
    assert np.allclose(large.matrix, np.tile(small.matrix, (100, 1))) and large.known == small.known * 100
    assert large.coverage["tokens"] == 100 * small.coverage["tokens"]


@pytest.mark.parametrize("remembered", [3, 1000])
def test_batches_and_long_documents_get_their_own_means(remembered, monkeypatch):
    monkeypatch.setattr(documents, "_MOST_REMEMBERED", remembered)
    monkeypatch.setattr(documents, "_LARGE_INPUT", 0)
    random = np.random.default_rng(1)
    matrix = random.normal(size=(50, 4))
    embedder = documents.Embedder(Embeddings.from_vectors([f"w{i}" for i in range(50)], matrix)._model, "mean")
    for length in (5, 20, 5000, 9, 3000):
        ids = random.integers(60, size=(3, length))
        means = embedder.means([" ".join(f"W{i}," for i in row) for row in ids])
        assert np.allclose(means.matrix, [matrix[row[row < 50]].mean(axis=0) for row in ids], atol=1e-6)
        assert means.known == (ids < 50).sum(axis=1).tolist()
