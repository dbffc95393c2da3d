"""Every example in the manual runs on small stand-ins for the files that it names, and prints what the manual shows.

A `text` block shows the output of the example before it. The stand-ins give other words and numbers than the real data,
so only the layout is compared, unless the block is marked `text exact`.
"""

import contextlib
import csv
import gzip
import io
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import DIM, ROOT, grouped_lines, w2v, write, write_lines

import w2v_cli

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NAMES = {"g0w0": "king", "g0w1": "man", "g1w0": "queen", "g1w1": "woman", "g2w0": "bread", "g2w1": "butter"}
NAMES |= {"g7w0": "oil", "g7w1": "motorcycle"}
# These lines install, measure on the real data, or set up a shell.
NOT_RUN = re.compile(r"pip install|scripts/\w+\.sh|head .*>|eval \"|_W2V_COMPLETE|w2v train zipf|python -m spacy")
HEAVY_PACKAGES = ("torch", "spacy", "faiss")  # The recipes that import these are not run.
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```text( exact)?\n(.*?)^```)?", re.DOTALL | re.MULTILINE)


def write_texts(lines):
    """Write the stand-ins for corpora, and for tests of word vectors."""
    for name in ("corpus.txt", "wikipedia.txt", "today.txt", "texts/a.txt", "baskets.txt"):
        write_lines(name, lines)
    write_lines("later.txt", grouped_lines(np.random.default_rng(1), 100))
    write("新闻.txt.gz", gzip.compress(("我们在北京学习中文。\n" * 300).encode("gb18030")))
    write("新闻.txt", "我们在北京学习中文。\n" * 300)
    write("reviews.jsonl.gz", gzip.compress("\n".join(json.dumps({"text": " ".join(x)}) for x in lines).encode()))
    posts = [(number, f"group{len(x) % 2}", "A subject", " ".join(x)) for number, x in enumerate(lines)]
    pd.DataFrame(posts, columns=["id", "newsgroup", "subject", "body"]).to_csv("posts.csv", index=False)
    questions = [[f"g{a}w2", f"g{b}w2", f"g{a}w{i}", f"g{b}w{i}"] for a in (3, 4) for b in (5, 6) for i in range(3, 9)]
    write_lines("questions-words.txt", [[": capital-world"], *questions[:9], [": gram9-plural-verbs"], *questions[9:]])
    write("rated-pairs.csv", "a,b,mean,sd\nking,man,9,1\nking,queen,5,2\nking,bread,1,1\n")
    for name in ("wordsim353.tsv", "simlex999.txt"):
        write(name, "king\tman\t9\nking\tqueen\t5\nking\tbread\t1\n")


def write_events(lines):
    """Write the stand-ins for tables of events."""
    events = pd.DataFrame([(item, group) for group, line in enumerate(lines) for item in line], columns=["a", "b"])
    columns = dict.fromkeys(["product", "product_id", "page", "item"], events.a) | {
        "time": 1_700_000_000 + events.index
    }
    events = pd.DataFrame(columns | dict.fromkeys(["basket", "basket_id", "user"], events.b))
    events["step"] = events.groupby("user").cumcount()
    events["steps_left"] = events.groupby("user").cumcount(ascending=False)
    for name in ("sales.csv", "events.csv", "clicks.csv", "clicks/part.csv"):
        write(name, events.to_csv(index=False))
    for name in ("today.parquet", "events.parquet"):
        events.to_parquet(name)
    write("attributes.csv", "item,attribute\nking,royal\nqueen,royal\n")

    films = {item: number for number, item in enumerate(events.item.unique(), 50)} | {"king": 172}
    ratings = pd.DataFrame({"userId": events.user, "movieId": events.item.map(films), "rating": 3 + events.index % 3})
    ratings["timestamp"] = 886_000_000 + 500_000 * events.step  # A user's first six ratings come before March 1998.
    ratings.to_csv("ratings.csv", index=False)
    ratings.to_csv("u.data", index=False, header=False, sep="\t")
    write("movies.csv", "movieId,title,genres\n" + "".join(f"{n},Film (1995),Drama|G{n % 3}\n" for n in range(50, 173)))


def write_graph():
    """Write the stand-ins for a graph with features and labels."""
    nodes = range(60)
    write_lines("edges.txt", [[node, (node + step) % 60] for node in nodes for step in (1, 2, 3)])
    write_lines("features.txt", [[node, f"w{node // 10}", f"w{10 + node % 7}"] for node in nodes])
    write_lines("labels.txt", [[node, node // 20] for node in nodes])
    write_lines("split.txt", [[node, ("train", "val", "test")[node % 3]] for node in nodes])


def run_line(line):
    """Run one line of a shell example, which must succeed, and return what it prints."""
    line = line.replace("--budget 5m", "--budget 4s")
    line = re.sub(r"w2v (train|tune) ", rf"\g<0>--dim {DIM} ", line)  # Each other dimension would compile a kernel.
    words = shlex.split(line, comments=True)
    if line.startswith("python scripts/"):  # These take minutes, so only their flags are checked.
        source = (ROOT / words[1]).read_text() + w2v("train", "--help").stdout
        assert [flag for flag in words if flag.startswith("--") and flag not in source] == []
        return ""
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    options = [] if "head" in words else ["-o", "pipefail"]  # `head` closes the pipe early.
    done = subprocess.run(["bash", *options, "-c", line], env=env, input="", capture_output=True, text=True)
    assert done.returncode == 0, f"{line}\n{done.stderr}"
    return done.stdout


def run_example(language, code):
    """Run an example, and return what it prints."""
    if language == "sh":
        return "".join(run_line(line) for line in code.replace("\\\n", "").splitlines() if not NOT_RUN.match(line))
    needs_gensim = "to_gensim" in code and sys.version_info >= (3, 14)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        if not needs_gensim and not any(f"import {name}" in code for name in HEAVY_PACKAGES):
            exec(code, {})
    return printed.getvalue()


def layout(output):
    """Return what stays the same on other data: each row's cells and which are fractions, and all other words."""
    lines = []
    for line in output.splitlines():
        cells = line.split("\t") if "\t" in line else next(csv.reader([line])) if re.match(r"\d+,\d,", line) else None
        if cells:
            lines.append([bool(re.fullmatch(r"-?\d\.\d+(e-\d+)?", cell)) for cell in cells])
        else:
            lines.append(" ".join(re.sub(r"-?\d+([.,]\d+)*", "0", line).split()))
    return lines


def test_the_layout_of_output_ignores_only_the_data():
    shown = "king\tqueen\t0.75\nScored 1,000 edges.\n"
    assert layout(shown) == layout("cat\tdog\t-0.1\nScored 7 edges.\n")
    assert layout(shown) != layout("king\t0.75\tqueen\nScored 1,000 edges.\n")
    assert layout(shown) != layout("king\tqueen\t0.75\nScored 1,000 nodes.\n")


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda p: p.name)
def test_the_examples_print_what_the_manual_shows(page):
    lines = [[NAMES.get(word, word) for word in line] for line in grouped_lines(np.random.default_rng(0), 1500)]
    write_texts(lines)
    write_events(lines)
    write_graph()
    w2v_cli.train("corpus.txt", dim=DIM, sample=0, threads=1, output="model.npz")
    for language, code, exact, shown in EXAMPLE.findall(page.read_text()):
        printed = run_example(language, code)
        if exact:
            assert printed == shown
        elif shown:
            assert layout(printed) == layout(shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        assert target.exists() and anchor in ["", *anchors], (name, anchor)
