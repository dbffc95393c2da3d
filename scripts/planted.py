"""Generate clicks, baskets or graph walks with planted groups, or check the graph preset against gensim.

    python scripts/planted.py baskets > baskets.txt
    python scripts/planted.py walks --check          # needs the `bench` extra

Item g7i12 is item 12 of group 7.
"""

import argparse
from collections.abc import Callable
from statistics import mean
from typing import Any

import numpy as np

import w2v_cli

GROUPS, SIZE = 100, 30
ITEMS = GROUPS * SIZE
KINDS = ("clicks", "baskets", "walks")


def sessions(random: np.random.Generator, drifting: bool) -> list[np.ndarray]:
    """Popular items dominate, and 40% are strays from any group. A click session also drifts between groups."""
    popularity, lines = 1 / np.arange(3, SIZE + 3), []
    for length in random.integers(2, 16, 20_000):
        changes = np.cumsum(random.random(length) < 0.15 * drifting)
        groups = random.integers(GROUPS, size=length + 1)[changes]
        groups = np.where(random.random(length) < 0.4, random.integers(GROUPS, size=length), groups)
        lines.append(groups * SIZE + random.choice(SIZE, length, p=popularity / popularity.sum()))
    return lines


def walks(random: np.random.Generator) -> list[np.ndarray]:
    """Ten walks of 40 steps from each node of a graph in which half the edges leave their group."""
    sources = np.repeat(np.arange(ITEMS), 5)
    near, far = (
        sources // SIZE * SIZE + random.integers(SIZE, size=len(sources)),
        random.integers(ITEMS, size=len(sources)),
    )
    targets = np.where(random.random(len(sources)) < 0.5, near, far)
    sources, targets = np.concatenate([sources, targets]), np.concatenate([targets, sources])
    neighbours, degrees = targets[np.argsort(sources)], np.bincount(sources)
    starts, steps = np.cumsum(degrees) - degrees, [random.permutation(np.tile(np.arange(ITEMS), 10))]
    for _ in range(39):
        steps.append(neighbours[starts[steps[-1]] + random.integers(degrees[steps[-1]])])
    return list(np.transpose(steps))


def generate(kind: str, seed: int) -> list[list[str]]:
    random = np.random.default_rng(seed)
    lines = walks(random) if kind == "walks" else sessions(random, drifting=kind == "clicks")
    return [[f"g{item // SIZE}i{item % SIZE}" for item in line] for line in lines]


def precision(words: list[str], similar: Callable[[str], Any]) -> float:
    """The share of each item's ten nearest neighbours that are in its group."""
    return mean(near.split("i")[0] == word.split("i")[0] for word in words for near, _ in similar(word))


def check() -> None:
    from gensim.models import Word2Vec

    scores = []
    for seed in (1, 2, 3):
        lines = generate("walks", seed)
        ours = w2v_cli.train(lines, config="graph", seed=seed)
        assert ours.model and ours.report
        used = ours.model.settings
        theirs = Word2Vec(
            lines, sg=1, vector_size=used.dim, window=min(used.reach, max(map(len, lines))), negative=used.negative,
            shrink_windows=used.window_mode == "dynamic", ns_exponent=used.noise_power, sample=used.sample,
            min_count=used.min_count, epochs=used.epochs, alpha=used.rate, min_alpha=used.rate * 1e-4,
            workers=ours.report["threads"], seed=seed,
        ).wv  # fmt: skip
        scores.append((precision(ours.words, ours.similar), precision(theirs.index_to_key, theirs.most_similar)))
    print(
        "precision of the ten nearest, mean of three seeds: w2v {:.3f}, gensim {:.3f}".format(*np.mean(scores, axis=0))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("--check", action="store_true")
    args = parser.parse_args()
    if args.check and args.kind != "walks":
        parser.error("only walks have a check; scripts/items.py scores the presets for items on real data")
    if args.check:
        check()
    else:
        print(*map(" ".join, generate(args.kind, 0)), sep="\n")


if __name__ == "__main__":
    main()
