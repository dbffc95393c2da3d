"""No command loses a file: a named output replaces only its own kind, and an unnamed one keeps the old file."""

import os
import shutil
from pathlib import Path

import pytest
from support import DIM, refusal, train, w2v, write

import w2v_cli
from w2v_cli import W2VError
from w2v_cli.formats.kinds import Kind, kinds_of
from w2v_cli.formats.loading import load
from w2v_cli.formats.outputs import Output
from w2v_cli.training import saving

TRAIN = f"train corpus.txt --dim {DIM} --threads 1 --epochs 1"
TABLES = ("tsv", "csv", "jsonl", "parquet")
WRITERS = [
    *(f"{TRAIN} -o out.{end}" for end in ("npz", "txt")),
    f"{TRAIN} -o other.npz --report out.txt",
    f"{TRAIN} -o other.npz --checkpoint out.npz",
    *(f"convert m.npz out.{end}" for end in ("npz", "txt.gz", "bin", "csv", "parquet", "npy")),
    *(f"convert m.npz --format {format} out.x" for format in ("glove", "projector", "fasttext")),
    "convert m.npz --normalize out.npz",
    *(f"embed m.npz few.txt -o out.{end}" for end in (*TABLES, "npz", "npy")),
    *(f"embed m.npz posts.csv --column text --id id -o out.{end}" for end in ("tsv", "jsonl")),
    *(f"plot m.npz --loss -o out.{end}" for end in ("png", "svg", "pdf")),
]
RANKINGS = [
    *(f"similar m.npz --all -o out.{end}" for end in TABLES),
    *(f"recommend m.npz WORD -o out.{end}" for end in TABLES[:3]),
]
UNMARKED = [*(f"cluster m.npz -k 3 -o out.{end}" for end in ("tsv", "parquet")), "vocab corpus.txt -o out.txt"]


@pytest.fixture(autouse=True)
def files(own_folder, corpus, model):
    shutil.copy(corpus, "corpus.txt")
    shutil.copy(model, "m.npz")
    lines = corpus.read_text().splitlines()[:3]
    write("few.txt", "\n".join(lines))
    write("posts.csv", "id,text\n" + "".join(f"p{number},{line}\n" for number, line in enumerate(lines)))


def run(command):
    return w2v(*command.split())


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("command", WRITERS)
def test_a_named_output_replaces_its_own_kind_and_a_corpus_only_by_force(command):
    *arguments, output = command.split()
    shutil.copy("corpus.txt", output)
    before = contents()
    assert f"{output} already holds text" in refusal(*arguments, output)
    assert contents() == before
    w2v(*arguments, output, "--force")
    names = contents().keys()
    w2v(*arguments, output)
    assert contents().keys() == names and Path(output).read_bytes() != before[output]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("convert m.npz out.npz", "embed m.npz few.txt -o out.npz"),
        ("convert m.npz out.npz", "convert m.npz --limit 5 out.npz"),
        ("convert m.npz out.npz", f"{TRAIN} --checkpoint out.npz"),
        ("convert m.npz out.npz", "phrases corpus.txt -o out.npz"),
        ("convert m.npz --center out.npz", "embed m.npz few.txt -o out.npz"),
        ("convert m.npz out.txt", "embed m.npz few.txt -o out.txt"),
        ("convert m.npz out.txt", "vocab m.npz -o out.txt"),
        ("convert m.npz out.txt", "phrases corpus.txt -o out.txt"),
        ("convert m.npz out.parquet", "similar m.npz --all -o out.parquet"),
        ("convert m.npz --format fasttext out.bin", "convert m.npz out.bin"),
        ("embed m.npz few.txt -o out.npz", f"{TRAIN} -o out.npz"),
    ],
)
def test_one_kind_of_result_does_not_replace_another(first, second):
    run(first)
    before = contents()
    assert "--force" in refusal(*second.split())
    assert contents() == before


@pytest.mark.parametrize(
    ("command", "text"),
    [
        *((command, "a\tb\t0.12345\n") for command in RANKINGS),
        *((command, "ann\t2\nbob\t1\n") for command in UNMARKED),
        ("cluster m.npz -k 3 -o out.csv", "word,cluster\na,1\n"),
        ("convert m.npz --format glove out.txt", "a 1.5\nb 0.5\n"),
        ("convert m.npz out.txt", "1 2\t0.5\n"),
        ("embed m.npz few.txt -o out.tsv", "0.5\t0.25\n"),
    ],
)
def test_a_file_that_may_be_the_users_own_is_kept_once(command, text):
    *arguments, output = command.replace("WORD", load("m.npz").words[0]).split()
    write(output, text)
    w2v(*arguments, output)
    assert Path(output.replace(".", ".1.")).read_text() == text
    names = contents().keys()
    w2v(*arguments, output)
    write(output, text)
    w2v(*arguments, output, "--force")
    assert contents().keys() == names


@pytest.mark.parametrize("text", ["1 2\n3 4\n", "1 2\n1 3 0.25\n", "u\ti\t1\n", "user,item\n1,2\n", '{"text": "a"}\n'])
def test_edges_and_events_are_not_replaced_by_vectors(text):
    assert "already holds text" in refusal("convert", "m.npz", write("out.txt", text))


def test_the_default_output_may_be_the_file_of_init():
    earlier = Path(shutil.copy("m.npz", "model.npz")).read_bytes()
    assert "both an input and an output" in refusal(*f"{TRAIN} --init model.npz -o model.npz".split())
    run(f"{TRAIN} --init model.npz")
    assert contents()["model.1.npz"] == earlier != contents()["model.npz"]


def test_an_unfinished_run_is_replaced_only_by_force():
    run(f"{TRAIN} --checkpoint run.npz -o a.npz")
    unfinished = load("run.npz", mapped=False)
    unfinished.checkpoint.state.losses.clear()
    unfinished.checkpoint.state.jobs_done = 0
    Output("run.npz", "model").write(unfinished)
    for command in (f"{TRAIN} --checkpoint run.npz", f"{TRAIN} -o run.npz", "convert m.npz run.npz"):
        assert "run.npz already holds an unfinished run" in refusal(*command.split())
    run(f"{TRAIN} --checkpoint run.npz --force")
    assert Kind.CHECKPOINT in kinds_of("run.npz")


def test_default_outputs_are_kept_under_free_numbers():
    write("model.npz", "first")
    write("model.1.npz", "taken")
    refusal(*TRAIN.split(), "--min-count", 10**6)
    assert not os.path.exists("model.2.npz")
    assert "kept the earlier model.npz as model.2.npz" in run(f"{TRAIN} --update m.npz --force").stderr
    assert [contents()[name] for name in ("model.1.npz", "model.2.npz")] == [b"taken", b"first"]


def test_a_kept_array_keeps_its_words():
    run(f"{TRAIN} --format npy")
    first = w2v_cli.load("vectors.npy")
    run(f"{TRAIN} --format npy --seed 2")
    assert (w2v_cli.load("vectors.1.npy")[first.words] == first.matrix).all()


@pytest.mark.parametrize("flags", ["--checkpoint run.npz --resume", "--update job.npz --create"])
def test_regular_jobs_leave_no_copies(flags):
    run(f"{TRAIN} {flags}")
    names = contents().keys()
    run(f"{TRAIN} {flags}")
    assert contents().keys() == names


@pytest.mark.parametrize(
    ("command", "name", "kept"),
    [
        ("convert m.npz v.npy", "v.words.txt", "v.1.words.txt"),
        ("convert m.npz v.tsv --format projector", "v.metadata.tsv", "v.1.metadata.tsv"),
        ("embed m.npz posts.csv --column text --id id -o v.npy", "v.words.txt", "v.1.words.txt"),
        ("phrases corpus.txt -o out.txt", "out.txt", "out.1.txt"),
        ("walks edges.txt --threads 1 -o out.txt", "out.txt", "out.1.txt"),
    ],
)
def test_side_files_and_corpora_are_kept_once(command, name, kept):
    write("edges.txt", "a b\nb c\n")
    write(name, "my notes\n")
    assert f"kept the earlier {name} as {kept}" in run(command).stderr
    assert "kept the earlier" not in run(command).stderr
    assert Path(kept).read_text() == "my notes\n"


def test_an_earlier_interrupted_run_is_kept(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(saving, "WORTH_SAVING", -1)
    monkeypatch.setattr(saving, "save_outputs", interrupt)
    monkeypatch.setattr("w2v_cli.training.fitting.Fitting.run", interrupt)
    write("a.npz.interrupted.npz", "earlier")
    with pytest.raises(KeyboardInterrupt):
        train("corpus.txt", output="a.npz")
    assert Path("a.1.npz.interrupted.npz").read_text() == "earlier"


def test_predictions_keep_a_file_of_labels():
    vectors = w2v_cli.load("m.npz")
    labels = {word: str(number % 2) for number, word in enumerate(vectors.words)}
    vectors.eval_labels(labels, splits=1, predictions=write("out.csv", "node,label\na,x\n"))
    assert Path("out.1.csv").read_text() == "node,label\na,x\n"


def test_python_calls_take_force():
    vectors = w2v_cli.load("m.npz")
    for call in (
        lambda **force: vectors.save("out.txt", **force),
        lambda **force: vectors.embed_file("few.txt", "out.txt", **force),
        lambda **force: w2v_cli.convert("m.npz", "out.txt", **force),
        lambda **force: train("corpus.txt", output="out.txt", **force),
    ):
        write("out.txt", "my notes\n")
        with pytest.raises(W2VError, match="already holds text"):
            call()
        call(force=True)
        call()
