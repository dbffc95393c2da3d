"""The bare command gives the right result."""

import json
import logging
import tomllib
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from support import DIM, FIXTURES, grouped_lines, refusal, w2v, write, write_lines

import w2v_cli
from w2v_cli import W2VError
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.training import settling

WORDS = ["otter", "heron", "badger", "finch", "Maple", "birch", "cedar", "willow"]
LINES = np.random.default_rng(1).choice(WORDS, (300, 6)).tolist()
PROSE = "".join('{} {}, "{}—{}" ({}) {}.\n'.format(*line) for line in LINES)
CHINESE = "我们在北京学习中文，他们在上海工作。\n" * 50
EVENTS = {"item": "item", "group": "user", "order": "step"}
COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))


def train(source, **options):
    return w2v_cli.train(source, **{"dim": DIM, "threads": 1} | options)


def settings(vectors):
    return vectors.info()["settings"]


def events(names=WORDS):
    lines = np.random.default_rng(2).choice(names, (60, 5))
    rows = (f"{user},{item},{step}\n" for user, line in enumerate(lines) for step, item in enumerate(line))
    return write("events.csv", "user,item,step\n" + "".join(rows))


# Raw text.


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ('"Don\'t," (he) said... it’s', "Don't he said it’s"),
        ("3.14, 1,000,000. $5 x,y", "3.14 1,000,000 5 x y"),
        ("C++, C#. + # #tag! @me a@b.com", "C++ C# #tag @me a@b.com"),
        ("king—the a--b e-mail king.[1] _it_ new_york", "king the a b e-mail king 1 it new_york"),
        ("«roi» ¿qué? किताब-घर। مرحبا،", "roi qué किताब-घर مرحبا"),
        ("love❤️! 👨‍👩‍👧👍🏽, 🇫🇷🇩🇪", "love ❤️ 👨‍👩‍👧 👍🏽 🇫🇷 🇩🇪"),
    ],
)
def test_prose_is_split_alike_in_training_and_in_queries(text, tokens):
    assert Tokenizer("prose").split(text) == tokens.split()
    assert list(w2v_cli.phrases(write("c.txt", text + "\n"), tokenize="prose", scoring="npmi")) == [tokens.split()]


def test_raw_prose_trains_as_its_bare_words_do():
    raw = train(write("raw.txt", PROSE))
    bare = train(write_lines("bare.txt", LINES))
    assert (settings(raw)["tokenize"], settings(bare)["tokenize"]) == ("prose", "whitespace")
    assert raw.counts == bare.counts and np.array_equal(raw.matrix, bare.matrix)
    assert np.array_equal(raw["otter,"], raw["otter"])
    assert "otter," in w2v_cli.vocab("raw.txt", tokenize="whitespace")


def test_the_whole_corpus_decides_and_the_choice_is_said_once():
    opening = "".join(" ".join(line) + "\n" for line in LINES) * 150
    done = w2v("vocab", write("c.txt", opening + PROSE * 150))
    assert len(opening) > 2**20 and done.stdout.count("\n") == len(WORDS)
    assert done.stderr.count("--tokenize") == 1 and "--tokenize prose" in done.stderr


@pytest.mark.parametrize(
    "tokens",
    [
        ["sku-1", "sku-2.", "/shop/cart", "/shop/cart/", "-7", "7", "3.14", "a_b", "C++", "C", "#tag", "tag"],
        ["mr.", "smith", "said", ",", ".", "``", "''", "n't", "the", "u.s."],
        ["Mercury_(planet)", "Apple_Inc.", "Washington,_D.C.", "Paris"],
        ["我们", "在", "北京", "，", "学习", "。"],
        ["ポケットモンスター", "ドラゴンクエスト", "スーパーマリオ"],
        ["有机全脂纯牛奶", "新鲜红富士苹果", "东北优质长粒大米"],
    ],
)
def test_ids_and_tokenised_text_stay_as_typed(tokens):
    lines = np.random.default_rng(0).choice(tokens, (300, 8))
    assert set(w2v_cli.vocab(write_lines("c.txt", lines))) == set(tokens)


@pytest.mark.parametrize("end", [".", "😂🔥"])
def test_long_sentences_and_chat_are_prose(end):
    lines = np.random.default_rng(0).choice(WORDS, (100, 60))
    assert set(w2v_cli.vocab(write("c.txt", "".join(" ".join(line) + end + "\n" for line in lines)))) <= {*WORDS, *end}


def test_lists_of_tokens_stay_as_typed():
    assert w2v_cli.vocab([[1.0, float("nan"), 2, None]] * 5) == {"1": 5, "2": 5}
    assert "otter," in w2v_cli.vocab(line.split() for line in PROSE.splitlines())


def test_chinese_is_segmented_and_resumes():
    write("zh.txt", CHINESE.replace("\n", "") * 1500)  # One line that runs over several blocks.
    first = train("zh.txt", checkpoint="c.npz", resume=True, epochs=1)
    assert settings(first)["tokenize"] == "jieba" and first.counts["北京"] == 75_000
    assert train("zh.txt", checkpoint="c.npz", resume=True).report["resumed_at"] == 1


def test_short_chinese_clauses_are_segmented():
    assert set(w2v_cli.vocab(write("c.txt", "学习天气。 北京， 工作！\n" * 9))) == {"学习", "天气", "北京", "工作"}


def test_a_chinese_model_gets_chinese_questions():
    words = ["中国", "北京", "日本", "东京"]
    scores = w2v_cli.Embeddings.from_vectors(words, [[1, 0, 0], [1, 0, 1], [0, 1, 0], [0, 1, 1]]).eval_analogies()
    assert (scores["correct"], scores["answered"]) == (2, 2)


def test_chinese_is_refused_without_jieba():
    message = refusal("vocab", write("zh.txt", CHINESE), prelude="import sys; sys.modules['rjieba'] = None")
    assert "pip install" in message and "[zh]" in message


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("私は毎日学校で日本語を勉強しています。\n" * 50, "--tokenize chars"),
        ("วันนี้อากาศดีมากเราไปเที่ยวทะเลกัน และกินอาหารอร่อยที่ร้านริมหาด\n" * 50, "segmenter"),
        (PROSE * 6 + "".join(f"我们在北京学习中文他们在上海工作第{n}天\n" for n in range(20_000)), "--tokenize jieba"),
        (PROSE * 6 + CHINESE * 100, "--tokenize jieba"),
    ],
    ids=["Japanese", "Thai", "Chinese after English", "recurring Chinese after English"],
)
def test_other_unsegmented_text_is_refused(text, advice):
    with pytest.raises(W2VError, match=advice):
        w2v_cli.vocab(write("c.txt", text))
    assert w2v_cli.vocab("c.txt", tokenize="whitespace")


def test_words_are_nfc_and_ids_are_not():
    lines = [[COMPOSED, DECOMPOSED, "tea"]] * 20
    words = train(write_lines("c.txt", lines))
    assert words.counts == {COMPOSED: 40, "tea": 20} and DECOMPOSED in words
    assert len(w2v_cli.vocab("c.txt", normalize_text="off")) == 3
    assert len(w2v_cli.vocab("c.txt", config="baskets")) == len(w2v_cli.vocab("c.txt", config="graph")) == 3
    assert len(w2v_cli.vocab(lines, separator=",")) == 3
    assert len(w2v_cli.vocab(events(lines[0]), **EVENTS)) == 3


def test_an_older_checkpoint_of_text_that_was_normalised_resumes():
    """Its checksum of the corpus was taken after normalising, so it is not the checksum of the file."""
    write_lines("c.txt", [[DECOMPOSED, "tea"]] * 20)
    train(write_lines("nfc.txt", [[COMPOSED, "tea"]] * 20), checkpoint="c.npz")
    with np.load("c.npz") as fields:
        np.savez("old.npz", **dict(fields) | {"format_version": np.int64(3)})
    assert train("c.txt", checkpoint="old.npz", resume=True).report["resumed_at"] == 1


def test_a_dotted_capital_i_becomes_i():
    assert w2v_cli.vocab([["İnsan", "insan", "I\u0307nsan"]] * 2, lowercase=True) == {"insan": 6}
    assert len(w2v_cli.vocab([["İnsan", "insan"]] * 5, lowercase=True, fold_dotted_i=False)) == 2


def test_an_older_model_tokenises_as_it_did():
    text = write("new.txt", PROSE + f"{DECOMPOSED} {COMPOSED}\n" * 9)
    updated = train(text, update=FIXTURES / "model-v2.npz")
    assert {"otter,", COMPOSED, DECOMPOSED} <= set(updated.words) and not settings(updated)["fold_dotted_i"]


# The size of the corpus.


def test_epochs_and_subsampling_follow_the_counts(corpus, caplog, monkeypatch):
    caplog.set_level(logging.INFO)
    fresh = train(corpus, output="m.npz")
    assert (settings(fresh)["epochs"], settings(fresh)["sample"]) == (60, 1e-3)
    assert "--epochs 60 --sample 0.001" in caplog.text
    without_decay = settings(train(corpus, objective="nce"))
    assert (without_decay["epochs"], without_decay["sample"]) == (22, 3e-3)
    assert (settings(train(corpus, epochs=2))["sample"], settings(train(corpus, sample=0))["epochs"]) == (3e-3, 60)
    assert settings(train(corpus, update="m.npz"))["epochs"] == 5
    assert settings(train(corpus, config="reference"))["epochs"] == 5
    monkeypatch.setattr(settling, "LARGE_CORPUS", fresh.report["tokens"])
    assert (settings(large := train(corpus))["epochs"], settings(large)["sample"]) == (5, 1e-4)


# Precedence.


@pytest.mark.slow
def test_a_flag_changes_only_its_own_value():
    plain = settings(train(events(), **EVENTS))
    assert w2v_cli.presets()["history"].items() - plain.items() == {("dim", 128)}
    for flags in (
        {"checkpoint": "c.npz", "resume": True},
        {"update": "new.npz", "create": True},
        {"config": "history"},
    ):
        assert settings(train("events.csv", **EVENTS, **flags)) == plain
    assert settings(train("events.csv", **EVENTS, epochs=3)) == plain | {"epochs": 3}
    assert settings(train("events.csv", **EVENTS, config=write("c.toml", "sample = 0")))["objective"] == "neg"


@pytest.mark.slow
def test_an_update_keeps_the_models_settings_whatever_the_preset(caplog):
    first = train(events(), **EVENTS, min_count=5, epochs=3, output="m.npz")
    for config in (None, "history", "clicks"):
        assert settings(train("events.csv", **EVENTS, update="m.npz", config=config)) == settings(first)
    assert "wins over --config history" in caplog.text


def test_a_checkpoint_needs_none_of_its_settings_again(corpus):
    first = train(corpus, window=2, epochs=2, lowercase=True, checkpoint="c.npz")
    assert settings(w2v_cli.train(corpus, checkpoint="c.npz", resume=True)) == settings(first)


@pytest.mark.parametrize(
    "flags", [["--order", "step", "--repeatable"], ["--order", "step", "--subwords", "3"], ["--window", "3"]]
)
def test_a_flag_that_the_implied_preset_cannot_take_is_refused(flags):
    assert "--config clicks" in refusal("train", events(), "--item", "item", "--group", "user", *flags)


@pytest.mark.slow
def test_few_epochs_of_baskets_still_learn():
    lines = grouped_lines(np.random.default_rng(0), 1500, groups=25)
    scores = train(lines[300:], config="baskets", epochs=5).eval_items(lines[:300], n=12)
    assert scores["hit_rate"] > 0.9


def test_too_few_epochs_of_small_baskets_are_refused():
    lines = np.random.default_rng(0).integers(200, size=(600, 4))
    train(lines[:50], config="baskets", min_count=1, output="m.npz")
    for base in ({"config": "baskets"}, {"update": "m.npz"}):
        with pytest.raises(W2VError, match="--epochs 5 .* too few"):
            train(lines, epochs=5, **base)


def test_one_flag_does_not_turn_words_into_items():
    chosen = settings(train(write("c.txt", PROSE), window_mode="line"))
    assert (chosen["tokenize"], chosen["keep_rare"]) == ("prose", False)


@pytest.mark.slow
def test_tuning_starts_from_what_training_would_use():
    held_out = write_lines("held.txt", LINES)
    w2v_cli.tune(events(), **EVENTS, dim=DIM, eval=held_out, eval_kind="items", budget=15, output="best.toml")
    written = tomllib.loads(Path("best.toml").read_text())
    assert (written["objective"], written["context"], written["min-count"]) == ("sampled-softmax", "forward", 1)


# Tokens outside the vocabulary.


def stores_secret(path):
    return b"zq81secret" in Path(path).read_bytes()


def test_a_model_of_text_stores_no_rare_token_unless_asked():
    write_lines("c.txt", [*LINES, ["otter", "zq81secret"]])
    train("c.txt", output="m.npz", checkpoint="c.npz", report="r.json")
    train("c.txt", update="m.npz", output="updated.npz")
    assert not any(map(stores_secret, ["m.npz", "c.npz", "r.json", "updated.npz"]))
    assert json.loads(Path("r.json").read_text())["dropped_words"] == 1
    train("c.txt", keep_rare=True, output="asked.npz")
    train("c.txt", update="job.npz", create=True, output="job.npz")
    train(LINES, update="asked.npz", output="later.npz")
    train(LINES, update="asked.npz", keep_rare=False, output="dropped.npz")
    assert all(map(stores_secret, ["asked.npz", "job.npz", "later.npz"])) and not stores_secret("dropped.npz")


def test_an_older_model_keeps_its_rare_counts_through_an_update():
    train(LINES, update=FIXTURES / "model-v2.npz", output="m.npz")
    with np.load(FIXTURES / "model-v2.npz") as old, np.load("m.npz") as new:
        assert len(old["rare_counts"]) and np.array_equal(old["rare_bytes"], new["rare_bytes"])
