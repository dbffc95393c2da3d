"""Reading text: tokens, counts, encodings and archives."""

import bz2
import collections
import contextlib
import gzip
import lzma
import os
import threading
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import rows, w2v, write, write_lines

from w2v_cli import W2VError
from w2v_cli.config.settings import records
from w2v_cli.corpus import counting, inputs, phrases, scanning, spool
from w2v_cli.corpus.selection import adopt_vocabulary, choose_words
from w2v_cli.files.compression import zstd
from w2v_cli.kernels.hash_table import PADDING
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.progress import unwatched

CLEAN = "the cat sat\nthe 猫 007 sat\ncafé the\n"


def read(*paths, **options):
    """The vocabulary with its counts, and the lines as the trainer will see them."""
    chosen, run = records({"min_count": 1, "plain_text": True} | options)
    with contextlib.closing(spool.Spool(None)) as ids:
        census = counting.count_corpus(inputs.open_corpus(paths, run), chosen, run, ids, unwatched)
        vocabulary = census.tally.vocabulary(choose_words(census, chosen, run))
        adopt_vocabulary(census, ids, vocabulary)
        text = "\t".join("\n" if i < 0 else vocabulary.words[i] for i in np.concatenate(list(ids.blocks())).tolist())
    lines = [words for line in text.split("\n") if (words := list(filter(None, line.split("\t"))))]
    return list(zip(vocabulary.words, vocabulary.counts.tolist(), strict=True)), lines


def plain_tokens(line, mode):
    """The tokeniser, one character at a time."""
    if mode == "whitespace":
        return line.replace("\ufeff", " ").split()
    tokens, open_kind = [], None
    for character in line:
        category = unicodedata.category(character)[0]
        kind = (
            "mark"
            if category == "M" or character == "\u200d"
            else "letter"
            if category in "LN" or character == "_"
            else None
        )
        if mode == "chars" and unicodedata.name(character, "").startswith(("CJK UNIFIED", "HIRAGANA LETTER")):
            kind = "solo"
        if open_kind and (kind == "mark" or kind == open_kind == "letter"):
            tokens[-1] += character
        else:
            open_kind = None if kind == "mark" else kind
            tokens += [character] * bool(open_kind)
    return tokens


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    st.text("abAZ7_ \t\n\u00a0\u3000\u2028\x1c\ufeff,.éİΣक\u093f\u0301\u200d猫\U00020000か😀", max_size=24),
    st.booleans(),
)
@pytest.mark.parametrize("mode", ["whitespace", "words", "chars"])
def test_scanner_matches_plain_python_at_every_boundary(mode, text, lowercase):
    text, tokenizer = "x " + text, Tokenizer(mode, lowercase)
    lines = [[tokenizer.fold(token) for token in plain_tokens(line, mode)] for line in text.split("\n")]
    assert [tokenizer.split(line) for line in text.split("\n")] == lines
    expected = collections.Counter(token for line in lines for token in line).most_common(), list(filter(None, lines))
    for block in range(1, len(text) + 1):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("w2v_cli.corpus.text.BLOCK", block)
            patch.setattr(scanning, "BLOCK", block)
            assert read(write("c.txt", text), tokenize=mode, lowercase=lowercase) == expected


def lines_of(source, tokenizer=None, **options):
    return list(inputs.open_corpus(source, records(options)[1]).lines(tokenizer or Tokenizer()))


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.text("aZΣ猫,, \t\n\u00a0\u2028\ufeff", max_size=20), st.sampled_from(",\t 猫"), st.booleans())
def test_a_separator_gives_the_same_items_at_every_boundary(text, separator, lowercase):
    text, tokenizer = "x" + text + "\n", Tokenizer("words", lowercase, separator)
    spaces = str.maketrans("\t\u2028\ufeff", "   ")
    cells = [[cell.translate(spaces).strip() for cell in line.split(separator)] for line in text.split("\n")[:-1]]
    lines = [[tokenizer.fold(cell) for cell in line if cell] for line in cells]
    assert [tokenizer.split(line) for line in text.split("\n")[:-1]] == lines
    for block in range(1, len(text) + 1):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("w2v_cli.corpus.text.BLOCK", block)
            assert lines_of([write("c.txt", text)], tokenizer, separator=separator) == lines
            assert read("c.txt", separator=separator, lowercase=lowercase)[1] == list(filter(None, lines))


def test_lines_are_whole_and_lack_overlong_tokens(monkeypatch):
    monkeypatch.setattr("w2v_cli.corpus.text.BLOCK", 7)
    path = write("c.txt", f"One, two{' ' * 2000},{'é' * 501}, a{' ' * 2000}b\n\nlast")
    assert lines_of([path], Tokenizer("words", True)) == [["one", "two", "a", "b"], [], ["last"]]
    assert lines_of([path], separator=",") == [["One", "two"], [], ["last"]]


def test_a_separator_lets_token_lists_hold_any_name():
    lists = [[" whole milk", "", "nuts, salted", 7], ["two\nlines"]]
    expected = [["whole milk", "nuts, salted", "7"], ["two lines"]]
    assert lines_of(lists, separator=",") == read(*lists, separator=",")[1] == expected


def test_words_that_differ_in_one_byte_or_only_in_length_stay_apart():
    lengths = [*range(1, 30), 254, 255, 256, 511, 1000]
    words = ["a" * n for n in lengths] + ["a" * i + "b" + "a" * (n - i - 1) for n in lengths for i in range(n)]
    assert read(write_lines("c.txt", [words, words])) == ([(word, 2) for word in words], [words, words])


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \n\n \n"),
        CLEAN.rstrip(),
        *(CLEAN.replace(" ", space) for space in "\t\u00a0\u2003\u3000\x85\x0c"),
        gzip.compress(CLEAN.encode(), mtime=0),
        bz2.compress(CLEAN.encode()),
        lzma.compress(CLEAN.encode()),
    ],
    ids=lambda content: ascii(content[:12]),
)
def test_files_as_people_save_them(content):
    assert read(write("saved", content)) == read(write("clean", CLEAN))


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16", "utf-16-be", "utf-32"])
def test_encodings(encoding):
    path = write("c.txt", CLEAN.encode(encoding))
    assert read(path, encoding=encoding) == read(write("clean", CLEAN))
    with pytest.raises(W2VError, match="c.txt, line.*--encoding"):
        read(path)


def test_bad_bytes_give_the_line_and_both_remedies():
    path = write("c.txt", b"fine\r\n" * 300_000 + b"caf\xe9 au lait\n")
    with pytest.raises(W2VError, match="c.txt, line 300001: .*--encoding .*--encoding-errors replace"):
        read(path)
    assert ("caf\ufffd", 1) in read(path, encoding_errors="replace")[0]


@pytest.mark.parametrize("extension", ["gz", "bz2", "xz", "zst"])
def test_a_cut_off_archive_is_an_error(extension):
    with {"gz": gzip, "bz2": bz2, "xz": lzma, "zst": zstd}[extension].open(
        f"c.{extension}", "wt", encoding="utf-8"
    ) as file:
        print(*range(50_000), file=file)
    assert len(read(f"c.{extension}")[0]) == 50_000
    os.truncate(f"c.{extension}", os.path.getsize(f"c.{extension}") - 6)
    with pytest.raises(W2VError, match=f"c.{extension} is a cut-off"):
        read(f"c.{extension}")


@pytest.mark.parametrize(
    ("content", "kind"), [(b"PK\3\4zz", "zip"), (b"%PDF-1.4\n", "PDF"), (b"\x7fELF\0\0", "binary")]
)
def test_binary_files_are_refused_by_name(content, kind):
    with pytest.raises(W2VError, match=f"thing.*{kind}"):
        read(write("thing", content))


def test_folders_are_read_in_order_and_a_file_ends_its_line():
    for name, text in {"d/b.txt": "three", "d/a/z.txt": "two", "d/.hidden": "no", "first": "one"}.items():
        write(name, text)
    os.symlink("..", "d/a/up")
    assert read("first", "d")[1] == [["one"], ["two"], ["three"]]


def test_a_named_pipe():
    os.mkfifo("pipe")
    threading.Thread(target=write, args=("pipe", gzip.compress(CLEAN.encode()))).start()
    assert read("pipe") == read(write("clean", CLEAN))


@pytest.mark.parametrize(
    "bad", [b"\x80", b"\xc0\xaf", b"\xe0\x80\xaf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe4\xb8 ", b"\0"]
)
@pytest.mark.parametrize("filler", [b"word \xc3\xa9\r\n", b"word\r", "字".encode() * 3000 + b"\n"])
def test_workers_report_bad_bytes_with_their_line(bad, filler, monkeypatch):
    monkeypatch.setattr("w2v_cli.corpus.text.BLOCK", 1001)
    write("good.txt", "a b\n" * 9)
    with pytest.raises(W2VError, match="^c.txt, line 301: "):
        read("good.txt", write("c.txt", filler * 300 + bad + filler * 9), threads=3)


def test_ties_are_stable_and_max_vocab_is_exact(monkeypatch):
    monkeypatch.setattr("w2v_cli.corpus.text.BLOCK", 4096)
    monkeypatch.setattr(scanning, "BLOCK", 4096)
    words = [f"a-long-prefix-{i}" for i in np.random.default_rng(0).integers(20_000, size=60_000)]
    expected, path = collections.Counter(words).most_common(777), write_lines("c.txt", [words])
    assert read(path, max_vocab=777, threads=1)[0] == read(path, max_vocab=777, threads=5)[0] == expected


def test_overlong_tokens_are_skipped_and_never_cut(caplog):
    longest = "é" * 500
    assert read(write("c.txt", f"a {longest} {longest}x {'y' * 5_000_000} b\n"))[1] == [["a", longest, "b"]]
    assert "skipped 2 tokens" in caplog.text


def test_counting_past_its_budget_keeps_frequent_words_exact(monkeypatch, caplog):
    monkeypatch.setattr("w2v_cli.corpus.text.BLOCK", 1 << 14)
    monkeypatch.setattr(scanning, "BLOCK", 1 << 14)
    monkeypatch.setattr(spool, "_BLOCK", 1000)
    path = write_lines("c.txt", [[f"common{i % 7}", f"once{i}", f"also{i % 5}"] for i in range(60_000)])
    exact = read(path, min_count=2)
    assert not caplog.text
    assert read(path, min_count=2, count_memory="1M") == exact
    assert "--count-memory" in caplog.text


def test_vocab_command_and_its_use_in_training():
    write("c.txt", "B a b, a c\n" * 3)
    listed = w2v("vocab", "c.txt", "--lowercase", "--tokenize", "words")
    assert rows(listed) == [["b", "6"], ["a", "6"]]
    write("words.tsv", "word\tcount\nc\t1\na\t1\n")
    w2v("train", "c.txt", "--vocab", "words.tsv", "--min-count", 1, "--dim", 10, "--sample", 0)
    assert np.load("model.npz")["word_bytes"].tobytes() == b"ac"


@pytest.mark.parametrize(("scoring", "threshold"), [("mikolov", 1.0), ("npmi", 0.1)])
def test_phrases_match_plain_python(scoring, threshold):
    random = np.random.default_rng(0)
    pieces = [*(f"w{i}" for i in range(40)), "new york", "new york city", "ha ha ha"]
    lines = [" ".join(random.choice(pieces, random.integers(0, 9))).split() for _ in range(3000)]
    counts = collections.Counter(word for line in lines for word in line)
    pairs = collections.Counter(pair for line in lines for pair in zip(line, line[1:], strict=False))

    def joins(a, b):
        together, lift = pairs[a, b], counts.total() / counts[a] / counts[b]
        npmi = np.log(together * lift) / np.log(counts.total() / together)
        return together >= 5 and ((together - 5) * lift if scoring == "mikolov" else npmi) > threshold

    expected = []
    for line in lines:
        expected.append(out := [])
        for word in line:
            out.append(f"{out.pop()}_{word}" if out and "_" not in out[-1] and joins(out[-1], word) else word)
    small_blocks = "from w2v_cli.corpus import spool; spool._BLOCK = 101"
    done = w2v(
        "phrases", write_lines("c.txt", lines), "--scoring", scoring, "--threshold", threshold, prelude=small_blocks
    )
    assert "new_york" in done.stdout
    assert done.stdout == "".join(" ".join(line) + "\n" for line in expected)


def test_pairs_of_ids_leave_the_table_room_to_read_ahead():
    _, pairs = phrases._pairs(np.arange(3, dtype=np.int32), np.ones(3, bool))
    assert pairs.ends.tolist() == [8, 12] and len(pairs.data) >= 12 + PADDING


def test_phrases_are_found_in_a_column_of_text_only():
    write("t", '{"text": "new york", "list": ["new york"]}\n' * 9)
    assert w2v("phrases", "t", "--column", "text", "--threshold", 0).stdout == "new_york\n" * 9
    assert "name a column of text" in w2v("phrases", "t", "--column", "list", status=2).stderr
