"""Vectors built from n-grams: training them, asking about unseen words, and fastText's files."""

import itertools
import json
import struct

import numpy as np
import pytest
from gensim.models.fasttext import FastText, ft_ngram_hashes, load_facebook_vectors, save_facebook_model
from support import (
    DIM,
    FIXTURES,
    SMALL,
    group_precision,
    grouped_lines,
    objects,
    refusal,
    rows,
    w2v,
    write,
    write_lines,
)

import w2v_cli
from w2v_cli.model.subwords import CharacterNgrams
from w2v_cli.model.vocabulary import PackedWords

STEMS = ["walk", "coração", "кошка", "北京市", "zebra", "light"]
ENDINGS = ["", "s", "ing", "ed", "er", "ly"]
UNSEEN = ["walkish", "coraçãozinho", "кошками", "北京市长"]
OPTIONS = {"dim": DIM, "sample": 0, "subwords": "3-6", "buckets": 50_000, "threads": 1, "epochs": 5}


def inflected(count=3000, stems=STEMS):
    random = np.random.default_rng(0)
    return [
        [stems[stem] + ENDINGS[at] for at in random.integers(len(ENDINGS), size=8)]
        for stem in random.integers(len(stems), size=count)
    ]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = tmp_path_factory.mktemp("subwords") / "model.npz"
    w2v_cli.train(inflected(), output=path, **OPTIONS)
    return path


@pytest.mark.parametrize("lengths", [(3, 6), (1, 2), (4, 4)])
def test_buckets_are_fasttexts(lengths):
    words = ["a", "ab", "naïve", "北京", "😀x", "<>", "internationalisation"]
    lists = CharacterNgrams(*lengths, 2_000_000).keys_of(PackedWords.of(words))
    for word, (start, stop) in zip(words, itertools.pairwise(lists.starts), strict=True):
        assert sorted(lists.members[start:stop]) == sorted(ft_ngram_hashes(word, *lengths, 2_000_000))


@pytest.mark.parametrize(
    ("objective", "architecture"),
    [("neg", "skipgram"), ("nce", "skipgram"), ("sampled-softmax", "cbow"), ("sampled-logistic", "cbow")],
)
def test_an_unseen_form_lands_beside_its_stem(objective, architecture):
    options = OPTIONS | {"objective": objective, "architecture": architecture, "threads": 2}
    vectors = w2v_cli.train(inflected(), **options)
    assert vectors.report["threads"] == 1  # On so small a corpus, two would now and then merge two stems.
    for word, stem in zip(UNSEEN, STEMS, strict=False):
        assert word not in vectors
        assert all(near.startswith(stem) for near, _ in vectors.similar(word, 5))


def test_shared_spelling_does_not_stop_words_from_parting(corpus):
    assert group_precision(w2v_cli.train(corpus, **OPTIONS)) > 0.97


@pytest.mark.parametrize("threads", [1, 8])
@pytest.mark.parametrize(
    "lines",
    [
        [["aaaaaaaaaaaaaaaaaaaa"] * 50] * 400,
        [["ab", "ba"] * 5],
        [[f"product-number-{n:06}" for n in np.random.default_rng(i).integers(3000, size=20)] for i in range(5100)],
        [["a" * n for n in range(1, 60)]] * 300,
    ],
    ids=["one word", "tiny", "one prefix", "one n-gram"],
)
def test_it_does_not_diverge(lines, threads):
    vectors = w2v_cli.train(
        lines, **OPTIONS | {"threads": threads, "min_count": 1, "epochs": 24 if len(lines) < 999 else 5}
    )
    assert vectors.report["losses"][-1] <= 6 * np.log(2) + 0.01
    assert np.abs(vectors.matrix).max() < 20


def test_many_threads_learn_as_much_as_two(caplog, monkeypatch):
    caplog.set_level("INFO")
    monkeypatch.setattr("w2v_cli.training.kernel_choice._FEWEST_WORDS", 1)
    monkeypatch.setattr("w2v_cli.training.kernel_choice._FEWEST_SHARED_TOKENS", 1)
    lines = [[f"product-number-{word}" for word in line] for line in grouped_lines(np.random.default_rng(0), 4000)]
    two, many = (w2v_cli.train(lines, **OPTIONS | {"threads": threads, "epochs": 2}).report for threads in (2, 64))
    assert many["threads"] == 8 and "trains on 8 threads and not 64" in caplog.text
    assert many["losses"][-1] < 1.05 * two["losses"][-1]


def test_only_used_rows_are_stored(trained):
    stored = np.load(trained)
    words = w2v_cli.load(trained).words
    assert sorted(stored["ngram_buckets"]) == sorted({b for word in words for b in ft_ngram_hashes(word, 3, 6, 50_000)})
    assert stored["ngram_vectors"].shape == (len(stored["ngram_buckets"]), DIM)


def test_every_command_guesses_and_says_so(trained):
    write("questions.txt", ": all\nwalkish walk zebraish zebra\n")
    write("pairs.txt", "walkish walk 9\nwalkish zebra 1\nwalk walks 8\n")
    for command in (["similar", trained, "walkish"], ["analogy", trained, "walk", "walkish", "zebra"]):
        done = w2v(*command)
        assert len(rows(done)) == 10 and "'walkish' is not in the vocabulary, so its vector is built" in done.stderr
    assert float(rows(w2v("similarity", trained, "walkish", "walk"))[0][2]) > 0.8
    done = w2v("embed", trained, "--json", stdin="walkish qqqq\n")
    assert objects(done)[0]["guessed"] == 1 and "subwords" in done.stderr
    assert np.allclose(objects(done)[0]["vector"], w2v_cli.load(trained)["walkish"])
    for kind, path, expected in (("analogies", "questions.txt", (1, 1)), ("similarity", "pairs.txt", (3, 2))):
        done = w2v("eval", kind, trained, path, "--json")
        assert (objects(done)[0]["answered"], objects(done)[0]["guessed"]) == expected and "subwords" in done.stderr
    assert objects(w2v("eval", "similarity", trained, "pairs.txt", "--json", "--restrict", 35))[0]["guessed"] == 0


def test_a_word_with_no_trained_ngram_stays_unknown(trained, caplog):
    assert "none of its n-grams was trained" in w2v("similar", trained, "qqqq", status=1).stderr
    with pytest.raises(w2v_cli.UnknownWord):
        w2v_cli.load(trained)["qqqq"]


@pytest.mark.parametrize("flags", [{}, {"center": True, "vectors": "sum"}])
def test_gensim_reads_what_we_write(flags):
    ours = w2v_cli.train(inflected(), output="model.bin", format="fasttext", **OPTIONS | flags)
    theirs, again = load_facebook_vectors("model.bin"), w2v_cli.load("model.bin")
    assert theirs.index_to_key == ours.words == again.words
    for word in [*ours.words, *UNSEEN]:
        assert np.abs(theirs[word] - ours[word]).max() < 1e-5 and np.abs(again[word] - ours[word]).max() < 1e-5


@pytest.fixture(scope="module")
def foreign(tmp_path_factory):
    model = FastText(inflected(300), vector_size=DIM, bucket=5000, sg=1, sample=0, workers=1)
    save_facebook_model(model, path := str(tmp_path_factory.mktemp("foreign") / "model.bin"))
    return path, model.wv


def test_we_read_what_gensim_writes(foreign):
    path, theirs = foreign
    w2v("convert", path, "ours.npz")
    for ours in (w2v_cli.load(path), w2v_cli.load("ours.npz")):
        assert all(np.abs(theirs[word] - ours[word]).max() < 1e-5 for word in [*theirs.index_to_key, *UNSEEN])
    assert objects(w2v("info", path, "--json"))[0]["settings"]["subwords"] == "3-6"
    assert len(rows(w2v("predict", path, "walk"))) == 10
    with open(path, "rb") as file:
        assert rows(w2v("similar", "-", "walkish", stdin=file.read())) == rows(w2v("similar", path, "walkish"))


def test_init_takes_the_ngrams(foreign):
    path, theirs = foreign
    ours = w2v_cli.train(inflected(300), init=path, sample=0, lr=1e-9, threads=1)
    assert ours._model.settings.subwords == "3-6" and ours._model.settings.buckets == 5000
    assert np.abs(ours["walking"] - theirs["walking"]).max() < 1e-4
    assert ours.similarity("walkish", "walk") > 0.5


def test_damaged_and_quantised_files_are_refused(foreign):
    with open(foreign[0], "rb") as file:
        data = file.read()
    for size in (6, 100, 300, len(data) // 2, len(data) - 1):
        assert "damaged fastText model" in refusal("info", write("cut.bin", data[:size]))
    assert "damaged" in refusal("info", write("huge.bin", data[:64] + struct.pack("<2i", 2**30, 2**30) + data[72:]))
    flag = data.index(struct.pack("<2q", 36 + 5000, DIM)) - 1
    assert "quantised" in refusal("info", write("model.ftz", data[:flag] + b"\1" + data[flag + 1 :]))


def test_word2vec_binary_says_what_it_drops(trained):
    assert "drops the subwords" in w2v("convert", trained, "plain.bin").stderr
    w2v("similar", "plain.bin", "walkish", status=1)


def test_an_update_keeps_old_vectors_and_learns_new_ngrams(trained):
    before = w2v_cli.load(trained)
    still = w2v_cli.train(inflected(500, ["walk", "fjord"]), update=trained, lr=1e-9, threads=1)
    assert all(np.abs(still[word] - before[word]).max() < 1e-4 for word in [*before.words, "кошками"])
    after = w2v_cli.train(inflected(2000, ["walk", "fjord"]), update=trained, threads=1)
    assert after.similar("fjordish", 1)[0][0].startswith("fjord")


def test_a_resumed_run_gives_the_same_bytes(trained):
    def stop(progress):
        if progress.epoch == 2 and progress.finished:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        w2v_cli.train(inflected(), checkpoint="run.npz", progress=stop, **OPTIONS)
    resumed, whole = w2v_cli.train(inflected(), checkpoint="run.npz", resume=True, **OPTIONS), w2v_cli.load(trained)
    assert resumed.report["resumed_at"] == 0.4
    assert (resumed.matrix == whole.matrix).all() and (resumed["walkish"] == whole["walkish"]).all()


@pytest.mark.parametrize("name", ["subwords-v2.npz", "subwords-checkpoint-v2.npz"])
def test_the_stored_fixtures_still_guess(name):
    vectors = w2v_cli.load(FIXTURES / name)
    assert np.allclose(vectors["walkish"], json.loads((FIXTURES / "subwords-v2.json").read_text()), atol=1e-6)


def test_what_cannot_have_subwords_is_refused(corpus):
    assert "sampled objective" in refusal("train", corpus, "--subwords", "3-6", "--objective", "full-softmax")
    assert "such as 3-6" in refusal("train", corpus, "--subwords", "6-3")


@pytest.mark.parametrize(
    ("flags", "text", "words"),
    [
        (["--tokenize", "jieba"], "我们喜欢北京大学，café au lait。", "我们 喜欢 北京大学 café au lait"),
        (["--normalize-text", "nfc"], "cafe\u0301 caf\xe9 Ａ", "caf\xe9 Ａ"),
        (["--normalize-text", "nfkc", "--lowercase"], "ＡＢ１ ab1 ﬁ", "ab1 fi"),
        (["--tokenize", "words", "--keep-inside", "'-"], "'don't' guarda-chuva a--b -c", "don't guarda-chuva a b c"),
    ],
)
def test_a_model_remembers_how_its_text_was_cut(flags, text, words):
    write_lines("text.txt", [[text]] * 20)
    w2v("train", "text.txt", *SMALL, *flags)
    assert sorted(w2v_cli.load("model.npz").words) == sorted(words.split())
    counts = sum(int(count) for _, count in rows(w2v("vocab", "text.txt", *flags))) // 20
    assert objects(w2v("embed", "model.npz", "--json", stdin=text))[0]["known"] == counts


def test_plot_takes_a_font(trained):
    import matplotlib

    font = f"{matplotlib.get_data_path()}/fonts/ttf/STIXGeneral.ttf"
    w2v("plot", trained, "walk", "-n", 3, "-o", "map.svg", "--font", font)
    with open("map.svg") as picture:
        assert "STIXGeneral" in picture.read()
    assert "--font" in refusal("plot", trained, "walk", "-o", "map.svg", "--font", trained)
    w2v_cli.train([["\U00020000\U0010fffd", "b"]] * 9, dim=DIM, sample=0, output="odd.npz")
    assert "--font" in w2v("plot", "odd.npz", "-o", "odd.png").stderr
