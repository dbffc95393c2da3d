"""Strings and open files as a corpus, and the vectors that a callback gets."""

import io

import numpy as np
import pandas as pd
import pytest
from support import refusal, train, write

import w2v_cli

DOCUMENTS = ["The cat sat, and the dog ran.", "", "A café is\r\non the corner.", "The dog sat on the cat."] * 5
TEXT = "\ufeff" + "".join(document.replace("\r\n", "  ") + "\r\n" for document in DOCUMENTS)


@pytest.mark.parametrize(
    "given",
    [
        lambda: DOCUMENTS,
        lambda: iter(DOCUMENTS),
        lambda: np.array(DOCUMENTS),
        lambda: pd.Series([document or None for document in DOCUMENTS]),
        lambda: io.StringIO(TEXT),
        lambda: io.BytesIO(TEXT.encode()),
    ],
)
def test_text_in_memory_trains_as_its_file_does(given):
    expected, vectors = train(write("text", TEXT)), train(given())
    assert vectors.counts == expected.counts and "corner" in vectors.words
    assert np.array_equal(vectors.matrix, expected.matrix)


def test_open_files_follow_the_options_of_reading():
    path = write("baskets", "café noir,tea\ntea,milk".encode("cp1252"))
    with open(path, "rb") as file:
        assert w2v_cli.vocab(file, encoding="cp1252", separator=",", min_count=1) == {
            "tea": 2,
            "café noir": 1,
            "milk": 1,
        }
    with open(path, encoding="utf-8") as file, pytest.raises(w2v_cli.W2VError, match="its own encoding"):
        w2v_cli.vocab(file)


@pytest.mark.parametrize(
    "paths",
    [
        ["a.txt", "b.txt"],
        ["my old notes"],
        ["my corpus", "your corpus"],
        ["real", "the notes that I took last year"],
        [f"notes of day {day}.txt" for day in range(20)],
        [f"My Notes/day {day}" for day in range(20)],
        ["the", "cat", "sat"] * 20,
    ],
)
def test_a_mistyped_path_never_becomes_text(paths):
    write("real", TEXT)
    with pytest.raises(w2v_cli.W2VError, match=r"No such file.*lists of tokens"):
        w2v_cli.vocab(paths, min_count=1)


@pytest.mark.parametrize("command", ["train", "vocab", "phrases"])
def test_the_shell_gives_only_paths(command):
    assert "No such file" in refusal(command, "the cat sat on the mat", "the dog sat on the cat", "--min-count", 1)


@pytest.mark.parametrize("mixed", [[*DOCUMENTS, ["a", "cat"]], [["a", "cat"], "a dog"]])
def test_strings_and_lists_do_not_mix(mixed):
    with pytest.raises(w2v_cli.W2VError, match=rf"item {len(mixed)} .*lists of tokens"):
        w2v_cli.vocab(mixed)


def test_a_callback_can_keep_the_vectors_of_each_epoch(corpus):
    kept = []
    final = train(corpus, epochs=3, progress=lambda report: report.vectors and kept.append(report.vectors()))
    assert [np.array_equal(vectors.matrix, final.matrix) for vectors in kept] == [False, False, True]
    assert kept[-1].similar("g0w0") == final.similar("g0w0")
