"""The commands that ask a model, and the Python interface."""

import io
import os
import re
import subprocess
from pathlib import Path

import click
import numpy as np
import pytest
from support import DIM, ROOT, commands, objects, refusal, rows, start, w2v, write

import w2v_cli
from w2v_cli.config.settings import OPTIONS, Settings, flag
from w2v_cli.config.user_options import LONGER_TEXT_DEFAULTS

VECTORS = "5 2\nking 1 0\nqueen 1 1\nman 0 -1\n猫 -1 0.5\n$x^$ -2 -1\n"


@pytest.fixture
def small():
    return write("v.txt", VECTORS)


def test_similar(small):
    assert rows(w2v("similar", small, "king", "-n", 2)) == [["king", "queen", "0.707107"], ["king", "man", "0.000000"]]
    assert objects(w2v("similar", small, "-n", 1, "--json", stdin="\ufeffking\r\n\r\n")) == [
        {"query": "king", "word": "queen", "cosine": 0.707107}
    ]
    assert len(rows(w2v("similar", small, "猫", "-n", 99, env={"LC_ALL": "C"}))) == 4


def test_an_unknown_word_gets_spellings_and_the_rest_an_answer(small):
    done = w2v("similar", small, "quen", "king", "-n", 1, status=1)
    assert "'quen'" in done.stderr and "queen" in done.stderr and rows(done) == [["king", "queen", "0.707107"]]
    assert "cannot read absent" in refusal("similar", "absent", "king")
    assert "standard input" in refusal("similar", "-", stdin=VECTORS)


def test_analogy(small):
    for method in ("add", "mul"):
        assert rows(w2v("analogy", small, "man", "king", "猫", "-n", 1, "--method", method))[0][3] == "queen"
    assert "give 3 words" in refusal("analogy", small, "man", "king")
    assert "line 2" in w2v("analogy", small, stdin="man king 猫\nman king\n", status=2).stderr


def test_similarity_keeps_rows_aligned(small):
    pairs = "king nope\nking\tqueen\n"
    assert [row[2] for row in rows(w2v("similarity", small, stdin=pairs, status=1))] == ["nan", "0.707107"]
    assert objects(w2v("similarity", small, "--json", stdin=pairs, status=1))[0]["cosine"] is None


def test_embed_keeps_rows_aligned(small):
    text, expected = "king queen nope\n\nnope\nman", [[1, 0.5], [0, 0], [0, 0], [0, -1]]
    assert np.loadtxt(io.StringIO(w2v("embed", small, stdin=text).stdout)).tolist() == expected
    assert [row["vector"] for row in objects(w2v("embed", small, "--json", stdin=text))] == expected
    w2v("embed", small, write("t", text), "-o", "e.npy")
    assert np.load("e.npy").tolist() == expected


def test_queries_are_tokenised_as_the_corpus_was():
    options = {"tokenize": "chars", "lowercase": True, "dim": DIM, "sample": 0, "output": "m.npz"}
    trained = w2v_cli.train(write("c.txt", "小猫 Likes fish.\n" * 9), **options)
    assert rows(w2v("similar", "m.npz", "LIKES,"))[0][0] == "LIKES,"
    assert "splits it into 小 猫" in w2v("similar", "m.npz", "小猫", status=1).stderr
    (row,) = objects(w2v("embed", "m.npz", "--json", stdin="FISH!猫\n"))
    assert row["vector"] == pytest.approx((trained["fish"] + trained["猫"]) / 2)


def test_predict_is_a_distribution(model):
    answers = objects(w2v("predict", model, "g2w0", "-n", 1000, "--json"))
    assert len(answers) == 96 and sum(row["probability"] for row in answers) == pytest.approx(1, abs=1e-4)
    assert {row["context"][:2] for row in answers[:12]} == {"g2"}


@pytest.mark.parametrize(("command", "query"), [("similar", "king"), ("similarity", "king man"), ("embed", "king")])
def test_a_typist_is_answered_at_once(small, command, query):
    with start(command, small, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        print(query, file=process.stdin, flush=True)
        assert "\t" in process.stdout.readline()
        process.stdin.close()
        assert process.wait() == 0


@pytest.mark.parametrize("arguments", [["similar", "MODEL", "g0w0"], ["convert", "MODEL", "-"], ["info", "MODEL"]])
def test_a_closed_pipe_ends_quietly(model, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    with start(*(model if word == "MODEL" else word for word in arguments), stdout=writer) as process:
        os.close(writer)
        assert process.stderr.read() == "" and process.wait() == 141


def test_convert(model):
    trained = w2v_cli.load(model)._model
    w2v("convert", model, "sum.bin.gz", "--vectors", "sum", "--center", "--normalize")
    expected = trained.inputs + trained.outputs
    expected -= expected.mean(axis=0)
    assert w2v_cli.load("sum.bin.gz").matrix == pytest.approx(
        expected / np.linalg.norm(expected, axis=1)[:, None], abs=1e-5
    )
    w2v("convert", model, "p.tsv", "--format", "projector", "--limit", 7)
    assert np.array_equal(np.loadtxt("p.tsv", np.float32, delimiter="\t"), trained.inputs[:7])
    assert Path("p.metadata.tsv").read_text().split() == trained.vocabulary.words[:7]
    assert "no output vectors" in refusal("convert", "sum.bin.gz", "o.txt", "--vectors", "output")
    assert "both an input and an output" in refusal("convert", model, model, "--center")


def test_info(model, corpus, small):
    (facts,) = objects(w2v("info", model, "--json"))
    assert (facts["words"], facts["tokens"], facts["never_trained"]) == (96, len(corpus.read_text().split()), 0)
    assert "loss in epoch 1" in w2v("info", model).stdout and "vectors" in w2v("info", small).stdout


def test_info_lists_only_the_settings_that_apply(model):
    w2v("train", write("e.txt", "a b\nb c\nc a\n"), "--graph", "--dim", DIM, "--threads", 1, "-o", "graph.npz")
    of_text, of_graph = (set(w2v("info", path).stdout.split()) for path in (model, "graph.npz"))
    assert {"--negative", "--tokenize"} <= of_text and {"--directed", "--walks"} <= of_graph
    assert not of_text & {"--directed", "--buckets", "--self-noise", "--inertia"} and "--tokenize" not in of_graph
    assert objects(w2v("info", model, "--json"))[0]["settings"].keys() == vars(Settings()).keys()


def test_plot(model, small):
    w2v("plot", small, "$x^$", "-o", "map.png")
    w2v("plot", model, "g0w0", "nope", "--loss", "-o", "both.svg", status=1)
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")
    assert all(text in Path("both.svg").read_text() for text in ("g0w0", "Training loss"))
    assert "whole model" in refusal("plot", small, "--loss", "-o", "loss.png")


def test_every_command_has_an_example_and_every_flag_is_in_the_manual():
    manual = "".join(path.read_text() for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")])
    for name, command in commands():
        assert "Example:" in command.help and f"w2v {name}" in command.help and f"w2v {name}" in manual
        flags = [each.opts + each.secondary_opts for each in command.params if isinstance(each, click.Option)]
        assert [names for names in flags if not any(spelling in manual for spelling in names)] == []


@pytest.mark.parametrize("command", ["train", "tune"])
def test_help_lists_each_option_in_its_section(command):
    sections = dict(re.findall(r"^(\w+):\n(.*?)(?:\n\n|\Z)", w2v(command, "--help").stdout, re.DOTALL | re.MULTILINE))
    for name, option in OPTIONS.items():
        if command == "train" or option.for_tuning:
            assert re.search(rf"^  (-o, )?{flag(name)} ", sections[option.section], re.MULTILINE), name


def test_the_brief_help_of_train_fits_on_a_screen_and_has_the_real_defaults():
    brief = w2v("train", "-h").stdout
    assert len(brief.splitlines()) <= 50 and all(name in brief for name in w2v_cli.presets())
    defaults = re.findall(r"--([a-z-]+) (?:N|MODE) [^[]*\[(\w+)\]", brief)
    assert [name for name, _ in defaults] == ["dim", "window", "min-count", "tokenize"]
    assert all(str(OPTIONS[name.replace("-", "_")].default) == value for name, value in defaults)


def test_the_help_has_the_real_defaults_of_walks_and_of_the_rate():
    for name in ("walks", "walk_length", "p", "q"):
        assert OPTIONS[name].help.endswith(f"[default: {w2v_cli.presets()['graph'][name]:g}]")
    assert f"[default: {Settings().rate:g}, or {LONGER_TEXT_DEFAULTS['lr']:g} " in OPTIONS["lr"].help


ONE_CPU_QUOTA = """
import os, threadpoolctl
from w2v_cli.files import machine
for name in [name for name in os.environ if name.endswith("_NUM_THREADS")]:
    del os.environ[name]
machine.usable_cpus = lambda: 1
leave = os._exit
def report(status):
    print("threads", *{pool["num_threads"] for pool in threadpoolctl.threadpool_info()}, flush=True)
    leave(status)
os._exit = report
"""


def test_blas_keeps_within_the_cpu_quota(model):
    done = w2v("eval", "analogies", model, prelude=ONE_CPU_QUOTA)
    assert done.stdout.splitlines()[-1] in ("threads 1", "threads")  # Apple's BLAS does not report its threads.


def test_shell_completion():
    words = {"_W2V_COMPLETE": "bash_complete", "COMP_WORDS": "w2v train --objective nc", "COMP_CWORD": "3"}
    assert w2v(env=words).stdout == "plain,nce\n"


def test_python_interface(corpus):
    lines = (line.split() for line in corpus.read_text().splitlines())
    trained, again = (w2v_cli.train(source, dim=DIM, sample=0, threads=1) for source in (lines, [corpus]))
    assert np.array_equal(trained.matrix, again.matrix) and os.listdir() == []
    trained.save(Path("m.npz"))
    loaded = w2v_cli.load("m.npz")
    assert np.array_equal(loaded["g0w0"], trained["g0w0"]) and "g0w0" in loaded and len(loaded) == 96
    assert loaded.similar("g0w0", 1)[0][0].startswith("g0") and loaded.analogy("g0w0", "g1w0", "g0w1")[0][0].startswith(
        "g1"
    )
    with pytest.raises(KeyError):
        loaded["nope"]


def test_numeric_ids_can_be_looked_up_and_vectors_are_copies():
    trained = w2v_cli.train([[1, 2, b"x"] * 9], dim=DIM, sample=0)
    trained[1][:] = 0
    assert trained.words == ["1", "2", "x"] and 5 not in trained and trained[1].any()


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        ([["a b"]], {}, "whitespace"),
        ([["a"], "b c"], {}, "item 2"),
        ([], {}, "empty"),
        ([["a"]], {"sise": 1}, "unknown option"),
    ],
)
def test_python_interface_refuses_mistakes(corpus, options, message):
    with pytest.raises(w2v_cli.W2VError, match=message):
        w2v_cli.train(corpus, **options)


def test_phrases_reads_a_table_as_plain_text():
    table = write("t.csv", "id,text\n" + "".join(f"{row},new york\n" for row in range(30)))
    assert "--plain-text" in refusal("phrases", table)
    assert len(w2v("phrases", table, "--plain-text").stdout.splitlines()) == 31
