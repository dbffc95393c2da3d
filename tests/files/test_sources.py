"""Compressed files, zip archives and pipes: all of the text is read, or the file is refused."""

import bz2
import gzip
import itertools
import lzma
import os
import struct
import subprocess
import threading
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from support import FIXTURES, refusal, start, vector_model, w2v, write
from zipping import zipped

import w2v_cli
from w2v_cli import W2VError
from w2v_cli.files.compression import CHUNK
from w2v_cli.files.sources import lines_as_they_arrive, open_source
from w2v_cli.files.targets import open_target

TEXT = "".join(f"line {i}\n" for i in range(300))
MODEL = (FIXTURES / "model-v1.npz").read_bytes()
EXTENSIONS = ["gz", "bz2", "xz", "zst"]


def packed(extension, text=TEXT):
    with open_target(f"packed.{extension}") as stream:
        stream.write(text.encode())
    return Path(f"packed.{extension}").read_bytes()


def text_of(content, encoding="utf-8"):
    with open_source(str(write("thing", content))) as source:
        return "".join(source.blocks(encoding))


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 4]) + content[at + 1 :]


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_every_stream_is_read(extension):
    one, large = packed(extension), "a b\n" * (1 << 17)
    whole = one + packed(extension, "") + bytes(4) + packed(extension, large) + one + bytes(200_000)
    assert text_of(whole) == TEXT + large + TEXT


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_no_flip_or_cut_in_a_later_stream_goes_unseen(extension):
    one = packed(extension)
    for at in range(0, len(one), 7):
        try:
            assert text_of(one + flipped(one, at)) == 2 * TEXT  # a header has bits that mean nothing
        except W2VError as error:
            assert "thing is a cut-off or damaged archive" in str(error)
        with pytest.raises(W2VError, match="thing is a cut-off"):
            text_of(one + one[: len(one) - 1 - at or 1])
    with pytest.raises(W2VError, match="damaged"):
        text_of(one + b"plain text that was appended\n")


@pytest.mark.parametrize("fields", [4, 8, 4 | 8, 8 | 16, 2 | 4 | 8 | 16], ids="flags={}".format)
def test_a_gzip_header_may_straddle_two_chunks(fields):
    header = b"\x1f\x8b\x08" + bytes([fields]) + bytes(6)
    for flag, field in ((4, b"\6\0BC\2\0\0\0"), (8, b"name.txt\0"), (16, b"comment\0")):
        if fields & flag:
            header += field
    if fields & 2:
        header += struct.pack("<H", zlib.crc32(header) & 0xFFFF)
    first, second = gzip.compress(b"a\n"), header + gzip.compress(b"b\n")[10:]
    for cut in range(len(header) + 1):
        assert text_of(first.ljust(CHUNK - cut, b"\0") + second) == "a\nb\n"


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_the_same_content_is_compressed_to_the_same_bytes(extension, monkeypatch):
    earlier = packed(extension)
    monkeypatch.setattr("time.time", lambda: 1e9)
    assert packed(extension) == earlier


def test_skippable_zstd_frames():
    skip = struct.pack("<II4s", 0x184D2A5E, 4, b"note")
    assert text_of(skip + packed("zst") + skip + packed("zst") + skip) == 2 * TEXT


@pytest.mark.parametrize("text", ["BZh is a word\n", "BZh9 too\n", "BZ", "PK", "P*M", "PAR1 gene\n", "\n"])
def test_text_that_starts_like_an_archive(text):
    assert text_of(text) == text


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_members_are_files(method):
    hidden = dict.fromkeys(["d/", ".DS_Store", "d/.git/config", "__MACOSX/d/a", "d/desktop.ini", "Thumbs.db"], b"\0")
    members = {**hidden, "d/a": "one", "./b": "two\r\n", "empty": "", "c": "3"}
    assert text_of(zipped(members, method)) == "one\ntwo\n3\n"
    assert text_of(zipped({"a": "猫".encode("utf-16"), "b": "b".encode("utf-16")}, method), "utf-16") == "猫\nb\n"


def patched(content, offset, value):
    """With one byte of the zip's directory entry changed."""
    at = content.index(b"PK\1\2") + offset
    return content[:at] + bytes([value]) + content[at + 1 :]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"a": TEXT})[:-30], "cut-off or damaged"),
        (flipped(zipped({"a": TEXT}, zipfile.ZIP_STORED), 99), "damaged.*CRC"),
        (zipped({"a": TEXT}) + zipped({"b": TEXT}), "joined end to end"),
        (zipped({"a": "fine", "b": b"fine\ncaf\xe9"}), r"\(b\), line 2.*--encoding"),
        (zipped({"a": "fine", "b.pdf": "%PDF-1.4"}), r"\(b.pdf\) is a PDF"),
        (zipped({}), "an archive"),
        (zipped({"d/": "", "d/.hidden": "a"}), "holds no files"),
        (patched(zipped({"a": TEXT}), 8, 1), "is encrypted"),
        (patched(zipped({"a": TEXT}), 10, 9), "a method.*unzip it first"),
        (zipped({"[Content_Types].xml": "", "word/document.xml": "<a/>"}), "save it as plain text or CSV"),
        (zipped({"[Content_Types].xml": "", "xl/workbook.xml": "<a/>"}), "save it as plain text or CSV"),
        (zipped({"mimetype": "", "META-INF/manifest.xml": "<a/>"}), "save it as plain text or CSV"),
        (zipped({"a": "fine", "b.gz": gzip.compress(b"two")}), "inside an archive; unpack"),
        (zipped({"a.zip": zipped({"a": TEXT})}), "inside an archive; unpack"),
        (lzma.compress(zipped({"a": TEXT})), "inside an archive; unpack"),
        (gzip.compress(gzip.compress(b"a")), "inside an archive; unpack"),
        (gzip.compress(b"a.txt".ljust(257, b"\0") + b"ustar"), "is a tar archive"),
        (MODEL, "is a model"),
        (zipped({"model.npz": MODEL}), r"\(model.npz\) is a model"),
    ],
    ids=itertools.count(),
)
def test_refused_archives(content, message):
    with pytest.raises(W2VError, match=f"thing.*{message}"):
        text_of(content)


def test_a_model_opens_zipped_or_compressed():
    for content in (zipped({"run/": "", "run/model.npz": MODEL}), bz2.compress(MODEL)):
        assert np.array_equal(w2v_cli.load(write("m", content)).matrix, w2v_cli.load(FIXTURES / "model-v1.npz").matrix)


@pytest.mark.parametrize(
    "content",
    [b"a\nb", bz2.compress(b"a\nb"), gzip.compress(b"a\n") + gzip.compress(b"b"), zipped({"1": "a", "2": "b"})],
    ids=["plain", "bz2", "gz", "zip"],
)
def test_a_pipe_that_trickles(content):
    def trickle():
        with open("pipe", "wb", buffering=0) as pipe:
            for byte in content:
                pipe.write(bytes([byte]))

    os.mkfifo("pipe")
    threading.Thread(target=trickle).start()
    assert list(itertools.chain(*lines_as_they_arrive("utf-8", "strict", "pipe"))) == ["a", "b"]


def test_a_large_model_on_a_pipe():
    model = vector_model([f"w{i}" for i in range(4000)], np.random.default_rng(0).random((4000, 20), np.float32))
    w2v_cli.Embeddings(model).save("m.npz")
    content = Path("m.npz").read_bytes()
    assert len(content) > 2 * CHUNK
    assert w2v("similar", "-", "w1", stdin=content).stdout == w2v("similar", "m.npz", "w1").stdout


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gz"])
def test_a_seek_holds_after_the_position_was_moved_as_mapping_moves_it_on_windows(pack):
    with open_source(str(write("m", pack(MODEL)))) as source, source.own_file() as file:
        file.seek(100)
        file.read(10)
        os.lseek(file.fileno(), 0, os.SEEK_SET)
        file.seek(110)
        assert file.read() == MODEL[110:]


def test_files_that_windows_hides_are_passed_over_in_a_folder():
    write("texts/a.txt", "a b a\n")
    for name in ("desktop.ini", "Thumbs.db", "~$a.docx", "$RECYCLE.BIN/old.txt"):
        write(f"texts/{name}", "[.ShellClassInfo]".encode("utf-16"))
    assert w2v("vocab", "texts", "--min-count", 1).stdout.split() == ["a", "2", "b", "1"]


def test_queries_and_embed_take_archives_on_standard_input():
    write("v.txt", "a 1 0\nb 1 1\n")
    assert w2v("embed", "v.txt", stdin=zipped({"1": "a", "2": "b"})).stdout == "1.0\t0.0\n1.0\t1.0\n"
    assert w2v("similarity", "v.txt", stdin=gzip.compress(b"a b\n")).stdout == "a\tb\t0.707107\n"
    assert "standard input is a PDF" in refusal("similar", "v.txt", stdin="%PDF-1.4\n")


def test_a_typist_is_answered_at_once_even_by_a_non_blocking_pipe():
    write("v.txt", "B 1 0\nb 1 1\n")
    theirs, ours = os.pipe()
    os.set_blocking(theirs, False)
    with start("embed", "v.txt", stdin=theirs, stdout=subprocess.PIPE) as process, open(ours, "wb", 0) as keys:
        os.close(theirs)
        for line, answer in ((b"B\n", "1.0\t0.0\n"), (b"b\n", "1.0\t1.0\n")):
            keys.write(line)
            assert process.stdout.readline() == answer
    assert process.returncode == 0
