"""A corpus that is not plain text is refused, and plain text is read."""

import argparse
import json
import textwrap
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, refusal, write

import w2v_cli

RANDOM = np.random.default_rng(0)
WORDS = "the of a river mill stone light over was and went by under slow old field".split()  # noqa: SIM905
LINES = [RANDOM.choice(WORDS, RANDOM.integers(3, 14)).tolist() for _ in range(200)]
IDS = RANDOM.integers(3000, size=(200, 12)).tolist()
PROSE = [f"{' '.join(line[:2]).title()}, {' '.join(line * 2)}." for line in LINES]


def each(form):
    """`form` is formatted with a row's number, text and words, and then ids."""
    rows = enumerate(zip(PROSE, LINES, IDS, strict=True))
    return "".join(form.format(*ids, n=n, text=text, words=words, stars=n % 5) + "\n" for n, (text, words, ids) in rows)


def joined(separator, lines=LINES):
    return "".join(separator.join(map(str, line)) + "\n" for line in lines)


def refusals(content, name="c", **options):
    try:
        w2v_cli.vocab(write(name, content), min_count=1, **options)
    except w2v_cli.W2VError as error:
        return [str(error)]
    return []


MISREAD = {
    "--column NAME": [
        "id,text\n" + each('{n},"{text}"'),
        "id,text\n" + each('{n},"{text}\n{text}\n\n{text}"'),
        "id,text\n" + each('{n},"' + "{text} " * 20 + '",yes'),
        each('"yes";"{text}"'),
        each("{n}\t{text}"),
        each("{text}\t{text}"),
        each('{{"id": {n}, "text": "{text}"}}'),
        each('{{"text":"' + "{text} " * 200 + '"}}'),
        json.dumps([{"text": text} for text in PROSE]),
        json.dumps([{"tokens": line[:3], "n": 1} for line in LINES], indent=1),
    ],
    "--item NAME --group NAME": [
        "user,item,time\n" + each("u{0},{1},2024-01-0{stars} 10:00"),
        each("{0}\t{1}\t{stars}\t170000{n:04}"),
        "basket|item\n" + each("{stars}|{words[0]} {words[1]}"),
    ],
    "markup": [
        each('<doc id="{n}">\n' + "{text}\n" * 30 + "</doc>"),
        each("<p>{text}</p>"),
        each('<row a="{text}" />'),
    ],
    "printed Python lists": [
        each("{words}"),
        each("[{0}, {1}, {2}, {3}]"),
        each("({0}, {1}, {2})"),
        each("[{0} {1} {2}]"),
        json.dumps(LINES),
        json.dumps(LINES, indent=2),
    ],
    "--separator ','": [
        joined(","),
        joined(", "),
        joined(",", IDS),
        joined(",", [[f"fresh {word}" for word in line[2:]] for line in LINES]),
        joined(",", [(line + [""] * 14)[:14] for line in LINES]),
    ],
    "--separator ';'": [joined(";")],
    "--graph": [
        "# nodes\n# from to\n" + each("{0}\t{1}"),
        "source,target\n" + each("{0},{1}"),
        each("{words[0]} {words[1]} 0.{n}"),
        each("{0} {1} {stars}"),
        each("{0} {1} 170000{n:04}"),
        each("{0} {1} {{'weight': {n}}}"),
    ],
}


@pytest.mark.parametrize(("hint", "number"), [(hint, n) for hint in MISREAD for n in range(len(MISREAD[hint]))])
def test_other_forms_are_refused(hint, number):
    (message,) = refusals(MISREAD[hint][number])
    assert message.startswith("c looks like") and hint in message


@pytest.mark.parametrize(
    ("name", "hint"), [("c.CSV", "table"), ("c.jsonl.gz", "JSON"), ("c.xml", "markup"), ("c.edgelist", "--graph")]
)
def test_the_extension_speaks_when_the_text_does_not(name, hint):
    (message,) = refusals("too short to tell\n", name)
    assert hint in message


def test_walks_are_read_under_a_tables_name():
    assert not refusals(joined("\t", IDS), "walks.tsv")


PLAIN = [
    each("{text}"),
    each('"{text}" [{n}]'),
    each("[1, {n}] showed this: {text}"),
    each("[[Anarchism]] is {text}"),
    each("Word{0} word{1}."),
    each("[{n}] {text} (Stone, 1999)"),
    each("<s> {text} <unk> </s>"),
    each("\t{text}"),
    textwrap.fill(" ".join(PROSE), 30),
    " ".join(PROSE),
    each("Когда пришла весна, река {n} разлилась; поля — под водой."),
    each("我们 在 {n} 号 看到 了 河 ， 很 高兴 。"),
    joined(" "),
    joined(" ", IDS),
    joined("\t", IDS),
    each("{stars} {0} {1} {2}"),
    each("{0} {1} {2}"),
    joined(" ", [line[:2] for line in LINES]),
    each("#include <h{n}.h>\nint f{n}(int a, char *b);\nstd::vector<int> v{n} = {{1, 2}};"),
    each("call(a{n}, b);"),
    Path(argparse.__file__),
    ROOT / "w2v_cli" / "config" / "settings.py",
]


@pytest.mark.parametrize("content", PLAIN, ids=range(len(PLAIN)))
def test_prose_code_and_ids_are_read(content):
    assert not refusals(content.read_bytes() if isinstance(content, Path) else content)


@pytest.mark.parametrize(
    ("content", "options", "hints"),
    [
        (joined(","), {"separator": ","}, []),
        (joined(",", IDS), {"separator": ","}, []),
        (each("有机全脂纯牛奶,新鲜红富士苹果,{n}号商品"), {"separator": ","}, []),
        (joined(","), {"tokenize": "words"}, []),
        (each("{words}"), {"tokenize": "words"}, []),
        ("id,text\n" + each('{n},"{text}"'), {"column": "text"}, []),
        ("g,i\n" + each("{n},{0}\n{n},{1}"), {"item": "i", "group": "g"}, []),
        (joined(","), {"separator": ";"}, ["check --separator"]),
        (each("{0} {1}"), {"plain_text": True}, []),
        (each("{0} {1}"), {"tokenize": "whitespace"}, []),
        (each('{{"text": "{text}"}}'), {"tokenize": "words"}, ["JSON"]),
        (each("{words}"), {"separator": ","}, ["quotes or brackets"]),
        (each("u{0},{1},2024-01-01"), {"separator": ","}, ["drop --separator"]),
        (each("{0},{1}"), {"separator": ","}, ["--graph"]),
        ("id,tokens\n" + each('{n},"{words}"'), {"column": "tokens"}, ["printed Python lists"]),
    ],
    ids=range(15),
)
def test_the_options_count(content, options, hints):
    assert all(hint in message for hint, message in zip(hints, refusals(content, **options), strict=True))


def test_an_update_is_refused_too(model):
    message = refusal("train", write("c", each('{{"text": "{text}"}}')), "--update", model)
    assert "looks like JSON" in message and "--plain-text" in message
