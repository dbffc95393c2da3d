"""Every example in the manual runs, on small stand-ins for the files that it names."""

import gzip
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
from support import ROOT, grouped_lines, w2v, write, write_lines

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NAMES = {"g0w0": "king", "g0w1": "man", "g1w0": "queen", "g1w1": "woman", "g2w0": "bread", "g2w1": "butter"}
# These lines install, measure on the real data, or set up a shell.
NOT_RUN = re.compile(r"pip install|scripts/\w+\.sh|head |eval \"|_W2V_COMPLETE|w2v train zipf")


def stand_ins():
    """Write a small file for each name that an example reads."""
    lines = [[NAMES.get(word, word) for word in line] for line in grouped_lines(np.random.default_rng(0), 1500)]
    for name in ("corpus.txt", "today.txt", "texts/a.txt", "baskets.txt"):
        write_lines(name, lines)
    write_lines("later.txt", lines[:100])
    write("新闻.txt.gz", gzip.compress(("我们在北京学习中文。\n" * 300).encode("gb18030")))
    write("reviews.jsonl.gz", gzip.compress("\n".join(json.dumps({"text": " ".join(x)}) for x in lines).encode()))
    events = pd.DataFrame([(item, group) for group, line in enumerate(lines) for item in line], columns=["a", "b"])
    columns = dict.fromkeys(["product", "product_id", "page"], events.a) | {"time": events.index}
    events = pd.DataFrame(columns | dict.fromkeys(["basket", "basket_id", "user"], events.b))
    for name in ("sales.csv", "next-month.csv", "clicks.csv", "clicks/part.csv"):
        write(name, events.to_csv(index=False))
    for name in ("sales.parquet", "today.parquet", "events.parquet"):
        events.to_parquet(name)
    write_lines("edges.txt", [[node, node + step] for node in range(150, 200) for step in (1, 2)])
    write_lines("labels.txt", [[node, node // 10] for node in range(150, 200)])
    questions = [[f"g{a}w2", f"g{b}w2", f"g{a}w{i}", f"g{b}w{i}"] for a in (3, 4) for b in (5, 6) for i in range(3, 9)]
    write_lines("questions-words.txt", [[": made-up"], *questions])
    write("ratings.csv", "a,b,mean,sd\nking,man,9,1\nking,queen,5,2\nking,bread,1,1\n")


def run_line(line):
    """Run one line of a shell example, which must succeed."""
    line = line.replace("--budget 5m", "--budget 4s")
    words = shlex.split(line, comments=True)
    if line.startswith("python scripts/"):  # These take minutes, so only their flags are checked.
        source = (ROOT / words[1]).read_text() + w2v("train", "--help").stdout
        assert [flag for flag in words if flag.startswith("--") and flag not in source] == []
    elif words[0] == "w2v" and not {"|", "<", ">"} & set(words):
        w2v(*words[1:])
    else:
        env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        subprocess.run(["bash", "-o", "pipefail", "-c", line], env=env, stdin=subprocess.DEVNULL, check=True)


def examples(page):
    """Return the language and the code of each example on a page."""
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, model):
    stand_ins()
    write("model.npz", model.read_bytes())
    for language, code in examples(page):
        if language == "python":
            exec(code, {})
        else:
            for line in code.replace("\\\n", "").splitlines():
                if not NOT_RUN.match(line):
                    run_line(line)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        assert target.exists() and anchor in ["", *anchors], (name, anchor)
