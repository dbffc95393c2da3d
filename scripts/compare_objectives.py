"""Train objectives × noise distributions × k, with several seeds each, and write a table and a figure.

    python scripts/compare_objectives.py corpus.txt --output results

Needs the `bench` extra. One line in fifty is held out for perplexity, so the corpus must have many lines.
"""

import argparse
import itertools
import sys
import tempfile
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from bench import evaluation_file
from matplotlib.figure import Figure

import w2v_cli
from w2v_cli.config.objectives import OBJECTIVES
from w2v_cli.config.settings import OPTIONS
from w2v_cli.files.sources import open_source

NOISES = ("unigram", "log-uniform", "uniform")
SAMPLED_OBJECTIVES = [name for name, objective in OBJECTIVES.items() if objective.sampled]
DIGITS = {"Seconds": 1, "Analogies (%)": 1, "WordSim-353": 3, "Perplexity": 0, "Mean log Z": 2, "S.d. of log Z": 2}
# Defaults depend on the corpus and the objective, and the int8 kernel draws more negative samples for NCE.
PINNED: dict[str, Any] = {"epochs": 5, "weight_decay": 0, "row_rates": False, "kernel": "float"}
Setting = tuple[str, str, int]  # objective, noise, k
Results = dict[Setting, list[list[float]]]  # for each seed, the figures that DIGITS names


def split(corpus: str, folder: Path) -> None:
    with open_source(corpus) as source, open(folder / "train", "wb") as train, open(folder / "held", "wb") as held:
        for number, line in enumerate(source.stream, 1):
            (train if number % 50 else held).write(line)


def compare(args: argparse.Namespace, folder: Path) -> Results:
    results = Results()
    for seed, objective, noise, k in itertools.product(range(1, args.seeds + 1), args.objectives, args.noises, args.k):
        if objective not in SAMPLED_OBJECTIVES and (noise, k) != (args.noises[0], args.k[0]):
            continue  # these draw no noise
        options = {"objective": objective, "noise": noise, "negative": k, "seed": seed}
        trained = w2v_cli.train(folder / "train", config=args.config, **PINNED, **options)
        assert trained.report
        held = trained.eval_likelihood(folder / "held", positions=args.positions)
        figures = [
            trained.report["training_seconds"],
            100 * trained.eval_analogies(evaluation_file("questions-words.txt"), restrict=30_000)["accuracy"],
            trained.eval_similarity(evaluation_file("wordsim353.tsv"))["spearman"] or 0,
            *(held[name] for name in ("perplexity", "log_z_mean", "log_z_std")),
        ]
        results.setdefault((objective, noise, k), []).append(figures)
        print(options, figures, "unigram perplexity", held["unigram_perplexity"], file=sys.stderr)
    return results


def table(results: Results) -> str:
    lines = [["Objective", "Noise", "k", *DIGITS], ["---"] * (3 + len(DIGITS))]
    for (objective, noise, k), runs in results.items():
        columns = zip(zip(*runs, strict=True), DIGITS.values(), strict=True)
        cells = [f"{mean(c):.{d}f}" + (f" ± {stdev(c):.{d}f}" if len(c) > 1 else "") for c, d in columns]
        lines.append([f"`{objective}`", *([noise, str(k)] if objective in SAMPLED_OBJECTIVES else "--"), *cells])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def figure(results: Results) -> Figure:
    objectives = list(dict.fromkeys(objective for objective, *_ in results))
    samplers = list(dict.fromkeys(setting[1:] for setting in results))
    noises, ks = (list(dict.fromkeys(column)) for column in zip(*samplers, strict=True))
    picture = Figure((12, 6.5), dpi=110, layout="constrained")
    for column, (title, axes) in enumerate(zip(DIGITS, picture.subplots(2, 3).flat, strict=True)):
        for (objective, noise, k), runs in results.items():
            values = [run[column] for run in runs]
            x = objectives.index(objective) + 0.7 * ((samplers.index((noise, k)) + 0.5) / len(samplers) - 0.5)
            colour, label = (
                f"C{noises.index(noise)}",
                f"{noise}, k = {k}" * (column == objectives.index(objective) == 0),
            )
            axes.plot([x, x], [min(values), max(values)], "_-", color=colour)
            axes.plot(x, mean(values), "o^sD"[ks.index(k) % 4], color=colour, markersize=5, label=label)
        axes.set_xticks(range(len(objectives)), [name.replace("-", "-\n") for name in objectives])
        axes.set_title(title)
        axes.grid(axis="y", alpha=0.3)
    picture.legend(loc="outside lower center", ncols=len(samplers), title="Mean and range over seeds")
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--objectives", nargs="+", choices=OPTIONS["objective"].choices, default=SAMPLED_OBJECTIVES)
    parser.add_argument("--noises", nargs="+", choices=NOISES, default=NOISES)
    parser.add_argument("-k", nargs="+", type=int, default=[5, 15])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--positions", type=int, default=5000, help="held-out tokens whose windows are scored")
    parser.add_argument("--config", help="further training options, apart from " + ", ".join(PINNED))
    parser.add_argument("--output", type=Path, default=Path(), help="folder for comparison.md and comparison.png")
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory() as folder:
            split(args.corpus, Path(folder))
            results = compare(args, Path(folder))
    except w2v_cli.W2VError as error:
        sys.exit(f"error: {error}")
    print(table(results), end="")
    (args.output / "comparison.md").write_text(table(results), encoding="utf-8")
    figure(results).savefig(args.output / "comparison.png")


if __name__ == "__main__":
    main()
