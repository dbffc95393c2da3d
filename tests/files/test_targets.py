"""Outputs appear whole, under their own names, and never replace what they should not."""

import errno
import os
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from support import DIM, FIXTURES, SMALL, refusal, vector_model, w2v, write

import w2v_cli
from w2v_cli import W2VError
from w2v_cli.api import pictures
from w2v_cli.cli import main
from w2v_cli.errors import reader_left
from w2v_cli.files.targets import check_targets, open_target, open_targets
from w2v_cli.formats.archive import Writer


def folder():
    return {path.name: path.read_text() for path in Path().iterdir()}


@pytest.mark.parametrize("other", ["x" * 60 + "a", "x" * 60 + "b"])
def test_writers_with_one_process_id_keep_apart(other):
    with open_target(name := "x" * 60 + "a") as first:
        first.write(b"first")
        first.flush()
        check_targets([other])
        with open_target(other) as second:
            second.write(b"second")
        assert Path(other).read_text() == "second"
    assert folder() == {other: "second", name: "first"}


def test_the_longest_name_is_written_and_a_longer_one_refused_at_once():
    with open_target(name := "𝄞" * 63) as stream:
        stream.write(b"new")
    assert folder() == {name: "new"}
    with pytest.raises(W2VError, match="too long"):
        check_targets(["x" * 300])


@pytest.mark.parametrize("old", [{}, {"a": "old", "b": "old"}])
@pytest.mark.parametrize("fault", [OSError(errno.EIO, "broken"), KeyboardInterrupt()])
@pytest.mark.parametrize("at", ["a", "b"])
def test_a_pair_is_replaced_whole_or_not_at_all(old, fault, at, monkeypatch):
    def failing(path, target):
        if path.suffix == ".partial" and target.name == at:
            raise fault
        os.replace(path, target)

    def save():
        with open_targets(["a", "b"]) as streams:
            for stream in streams:
                stream.write(b"new")

    for name, content in old.items():
        write(name, content)
    with monkeypatch.context() as patch, pytest.raises((W2VError, KeyboardInterrupt)):
        patch.setattr(Path, "replace", failing)
        save()
    assert folder() == old
    save()
    assert folder() == {"a": "new", "b": "new"}


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EACCES, errno.EIO])
def test_only_a_full_disk_is_answered_with_making_room(number):
    with pytest.raises(W2VError, match=f"cannot write a: {os.strerror(number)}") as caught, open_target("a"):
        raise OSError(number, os.strerror(number))
    assert ("make room" in str(caught.value)) == (number == errno.ENOSPC)


@pytest.mark.skipif(sys.platform != "win32", reason="other systems replace an open file")
def test_a_file_that_is_open_on_windows_is_refused_with_the_cause():
    with open(write("a", "old")):
        with pytest.raises(W2VError, match="cannot write a: .*another process"):
            check_targets(["a"])
        with pytest.raises(W2VError, match="cannot write a: "), open_target("a") as stream:
            stream.write(b"new")
    check_targets(["a"])
    assert folder() == {"a": "old"}


def test_a_projector_pair_with_a_long_name_and_a_blank_word():
    w2v_cli.load(write("v", "a 1 2\n\xa0 3 4\n")).save((stem := "x" * 70) + ".tsv", "projector")
    assert folder()[stem + ".tsv"] == "1.0\t2.0\n3.0\t4.0\n" and folder()[stem + ".metadata.tsv"] == "a\n'\\xa0'\n"


def test_a_default_name_never_receives_another_format(corpus):
    write("model.npz", "old")
    w2v("train", corpus, *SMALL, "--epochs", 1, "--format", "text")
    files = folder()
    assert files.pop("model.npz") == "old" and [text[:6] for text in files.values()] == [f"96 {DIM}\n"]


def test_a_checkpoint_that_memory_cannot_hold_is_not_replaced(corpus, monkeypatch):
    def no_memory(*_):
        raise MemoryError

    earlier = write("keep.npz", (FIXTURES / "checkpoint-v1.npz").read_bytes()).read_bytes()
    monkeypatch.setattr("w2v_cli.formats.archive.Archive.array", no_memory)
    with pytest.raises(MemoryError):
        w2v_cli.train(corpus, dim=DIM, checkpoint="keep.npz")
    assert Path("keep.npz").read_bytes() == earlier


@pytest.mark.parametrize("content", [b"notes", (FIXTURES / "checkpoint-v1.npz").read_bytes()[:-9]], ids=["text", "cut"])
def test_a_checkpoint_that_cannot_be_read_is_not_replaced(corpus, content):
    with pytest.raises(W2VError, match="keep.npz already holds"):
        w2v_cli.train(corpus, dim=DIM, checkpoint=write("keep.npz", content))
    assert Path("keep.npz").read_bytes() == content


@pytest.mark.parametrize("bit", range(16))
def test_a_flipped_header_length_in_a_model_is_damage(model, bit):
    content = bytearray(model.read_bytes())
    content[content.index(b"\x93NUMPY", content.index(b"input_vectors.npy")) + 8 + bit // 8] ^= 1 << bit % 8
    with pytest.raises(W2VError, match="m.npz is a damaged model"):
        w2v_cli.load(write("m.npz", bytes(content)))


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
def test_a_model_that_declares_gigabytes_is_refused_under_a_cap():
    import resource

    def capped():
        resource.setrlimit(resource.RLIMIT_AS, (800 << 20, 800 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    with open("m.npz", "wb") as file, (writer := Writer(file)).zip:
        writer.add("format_version", np.int64(2))
        writer.add_in_parts("input_vectors", np.float32, (1 << 20, 512), [])
        writer.zip.filelist[-1].file_size, writer.zip.filelist[-1].compress_type = 1 << 31, zipfile.ZIP_DEFLATED
    message = refusal("similar", "m.npz", "a", preexec_fn=capped, env={"OPENBLAS_NUM_THREADS": "1"})
    assert "m.npz is a damaged model: it claims 2,147," in message


def test_a_closed_standard_error_or_input(corpus):
    assert w2v("train", corpus, *SMALL, "--epochs", 1, preexec_fn=lambda: os.close(2)).stdout == ""
    assert len(w2v_cli.load("model.npz")) == 96
    assert "cannot read standard input" in refusal("similar", "model.npz", preexec_fn=lambda: os.close(0))


def test_a_picture_of_control_characters_is_valid_xml():
    vectors = vector_model(["a\x1bb", "\0\uffff", "<c&>"], np.eye(3, dtype=np.float32))
    pictures.Picture("map.svg", 0, 0, None).write(vectors, [], None, None, {})
    assert (
        ElementTree.fromstring(Path("map.svg").read_bytes()).tag.endswith("svg")
        and rb"a\x1bb" in Path("map.svg").read_bytes()
    )


def test_windows_keeps_query_words_and_knows_a_closed_pipe(monkeypatch):
    assert [main._takes_words([name, "*"]) for name in ("similar", "plot", "train")] == [True, True, False]
    invalid = OSError(errno.EINVAL, "Invalid argument")
    assert not reader_left(invalid)
    monkeypatch.setattr(sys, "platform", "win32")
    assert reader_left(invalid) and not reader_left(OSError(errno.EINVAL, "Invalid argument", "a?b.txt"))
