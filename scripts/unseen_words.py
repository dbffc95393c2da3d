"""Hold words out of a corpus in any language, and see whether their guessed vectors fit where the words stood.

    python scripts/unseen_words.py corpus.txt --epochs 20

Each held-out word's vector is matched against the mean context of every held-out word, by cosine after centring.
The baseline is a model without subwords, which borrows the known word with the longest common start. fastText joins
in if `fasttext` is on the PATH.
"""

import argparse
import bisect
import collections
import os
import random
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import w2v_cli
from w2v_cli.model.matrix import unit_rows
from w2v_cli.model.tokens import Tokenizer

WORDS, COUNTS, SHORTEST, WINDOW = 500, range(10, 100), 5, 5


def borrowed(known: list[str], word: str) -> str:
    at = bisect.bisect(known, word)
    return max(known[max(at - 1, 0) : at + 1], key=lambda other: len(os.path.commonprefix([word, other])))


def score(vectors: w2v_cli.Embeddings, contexts: dict[str, list[str]]) -> str:
    known = sorted(vectors.words)
    stand_ins = list(contexts) if vectors._model.word_features else [borrowed(known, word) for word in contexts]
    guesses = vectors.embed(stand_ins)
    units = unit_rows(vectors.matrix)
    places = [units[[vectors.index[w] for w in near if w in vectors.index]].mean(axis=0) for near in contexts.values()]
    cosines = unit_rows(guesses - guesses.mean(axis=0)) @ unit_rows(np.array(places) - np.mean(places, axis=0)).T
    ranks = (cosines >= cosines.diagonal()[:, None]).sum(axis=1)
    return f"{np.mean(ranks <= 10):.1%} | {np.mean(1 / ranks):.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--epochs", type=int, default=5)
    args = parser.parse_args()
    lines = list(map(Tokenizer("words", lowercase=True).split, args.corpus.read_text("utf-8").splitlines()))
    counts = collections.Counter(word for line in lines for word in line)
    eligible = [word for word, count in counts.items() if count in COUNTS and len(word) >= SHORTEST]
    contexts: dict[str, list[str]] = {word: [] for word in random.Random(0).sample(eligible, WORDS)}
    for line in lines:
        for at, word in enumerate(line):
            contexts.get(word, []).extend(line[max(at - WINDOW, 0) : at + WINDOW + 1])
    print(f"{counts.total():,} tokens\n\n| Model | Seconds | In the first 10 of {WORDS} | MRR |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        text, model = Path(folder, "text"), Path(folder, "model.bin")
        text.write_text("".join(" ".join(w for w in line if w not in contexts) + "\n" for line in lines), "utf-8")
        ours = ["w2v", "train", text, "-o", model, "--format", "model", "--quiet", "--epochs", args.epochs]
        commands = {"w2v, borrowing a word": ours, "w2v --subwords 3-6": [*ours, "--subwords", "3-6"]}
        if shutil.which("fasttext"):
            theirs = ["-input", text, "-output", model.with_suffix(""), "-epoch", args.epochs, "-verbose", 0]
            commands["fastText"] = ["fasttext", "skipgram", *theirs, "-thread", os.cpu_count()]
        for name, command in commands.items():
            started = time.perf_counter()
            subprocess.run(list(map(str, command)), check=True)
            print(f"| {name} | {time.perf_counter() - started:.1f} | {score(w2v_cli.load(model), contexts)} |")


if __name__ == "__main__":
    main()
