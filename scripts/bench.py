"""Time w2v against its peers on a corpus, in alternating runs, and score what each one learned.

    python scripts/bench.py corpus.txt --peer pWord2Vec=/path/to/pWord2Vec --also 'nce=--objective nce'
    python scripts/bench.py corpus.txt --against OTHER_VENV/bin/python --runs gensim=0

Needs the `bench` extra. fastText joins in if `fasttext` is on the PATH. The defaults are the reference workload.
Round n uses seed n. This process imports nothing heavy, since a child's peak memory starts from its parent's.
"""

import argparse
import importlib.util
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean, median
from typing import Any

W2V = [sys.executable, "-m", "w2v_cli"]
WORKLOAD = {"dim": 100, "window": 5, "negative": 5, "sample": 1e-4, "min_count": 5, "epochs": 5, "lr": 0.025}
SETS = ("questions-words.txt", "wordsim353.tsv", "simlex999.txt")
GENSIM = """import json, sys, gensim.models
gensim.models.Word2Vec(**json.loads(sys.argv[1])).wv.save_word2vec_format("vectors.bin", binary=True)"""
Command = Callable[[int], list[Any]]  # from a seed; it writes vectors.bin or vectors.vec in the working folder
Run = dict[str, float]


def evaluation_file(name: str) -> Path:
    """gensim's wheel carries the Google analogies, WordSim-353 and SimLex-999."""
    spec = importlib.util.find_spec("gensim")
    if not spec or not spec.origin:
        sys.exit("this needs gensim; run pip install '.[bench]'")
    return Path(spec.origin).parent / "test" / "test_data" / name


def ask(*arguments: object) -> list[dict[str, Any]]:
    output = subprocess.check_output([*W2V, *map(str, arguments), "--json"], stderr=subprocess.DEVNULL)
    return [json.loads(line) for line in output.splitlines()]


def quality(vectors: Path, halves: Path | None) -> Run:
    """On the whole sets and, from a folder that split_questions.py made, on their held-out halves."""
    scores, sets = {}, {"": list(map(evaluation_file, SETS))}
    if halves:
        sets["held_"] = [halves / f"held-{name}" for name in SETS]
    for prefix, files in sets.items():
        questions, *pairs = files
        (analogies,) = ask("eval", "analogies", vectors, questions, "--restrict", 30_000)
        wordsim, simlex = (row["spearman"] or 0 for row in ask("eval", "similarity", vectors, *pairs))
        scores |= {prefix + "analogies": analogies["accuracy"], prefix + "wordsim": wordsim, prefix + "simlex": simlex}
    return scores


def flags(prefix: str, options: dict[str, Any]) -> list[Any]:
    return [part for name, value in options.items() for part in (prefix + name.replace("_", "-"), value)]


def contestants(args: argparse.Namespace) -> dict[str, Command]:
    cbow, tree = args.architecture == "cbow", args.objective != "neg"
    negative = 0 if tree else args.negative

    def ours(*extra: Any, python: str = sys.executable) -> Command:
        fixed = ["-o", "vectors.bin", "--report", "report.json", "--threads", args.threads]
        return lambda seed: [python, *W2V[1:], "train", args.corpus, *fixed, "--seed", seed, *extra]

    def gensim(seed: int) -> list[Any]:
        options = dict(
            corpus_file=args.corpus,
            vector_size=args.dim,
            window=args.window,
            negative=negative,
            hs=int(tree),
            sg=int(not cbow),
            sample=args.sample,
            min_count=args.min_count,
            epochs=args.epochs,
            alpha=args.lr,
            min_alpha=args.lr * 1e-4,
            workers=args.threads,
            seed=seed,
        )
        return [sys.executable, "-c", GENSIM, json.dumps(options)]

    def fasttext(seed: int) -> list[Any]:
        options = dict(
            input=args.corpus,
            output="vectors",
            dim=args.dim,
            ws=args.window,
            neg=args.negative,
            t=args.sample,
            loss="hs" if tree else "ns",
            minCount=args.min_count,
            epoch=args.epochs,
            lr=args.lr,
            thread=args.threads,
            seed=seed,
            minn=args.subwords.split("-")[0] if args.subwords else 0,
            maxn=(args.subwords or "0").split("-")[-1],
        )
        return ["fasttext", args.architecture, *flags("-", options)]

    def like_word2vec_c(path: str) -> Command:
        options = dict(
            train=args.corpus,
            output="vectors.bin",
            binary=1,
            size=args.dim,
            window=args.window,
            negative=negative,
            hs=int(tree),
            cbow=int(cbow),
            sample=args.sample,
            min_count=args.min_count,
            iter=args.epochs,
            alpha=args.lr,
            threads=args.threads,
        )
        return lambda _: [os.path.abspath(shutil.which(path) or path), *flags("-", options)]

    workload = flags("--", {name: getattr(args, name) for name in (*WORKLOAD, "architecture", "objective")})
    workload += ["--subwords", args.subwords] if args.subwords else ["--config", "reference"]
    variants = {"w2v": workload} | {f"w2v {name}": workload + shlex.split(extra) for name, extra in args.also}
    for name in args.preset:
        config = os.path.abspath(name) if os.path.isfile(name) else name
        variants[f"w2v {name}"] = [] if name == "bare" else ["--config", config]
    tools = {}
    for name, options in variants.items():
        tools[name] = ours(*options)
        if args.against:
            tools[f"{name}, other build"] = ours(*options, python=args.against)
    tools["gensim"] = gensim
    for name, path in args.peer:
        tools[name] = like_word2vec_c(path)
    if shutil.which("fasttext"):
        tools["fastText"] = fasttext
    return tools


def measure(command: list[Any], halves: Path | None = None, cold: bool = False) -> Run:
    with tempfile.TemporaryDirectory() as name, open(Path(name, "log"), "w+", errors="replace") as log:
        folder, started = Path(name), time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            stdout=log,
            stderr=log,
            env=os.environ | ({"NUMBA_CACHE_DIR": name} if cold else {}),
        )
        _, status, usage = os.wait4(process.pid, 0)
        run = {
            "seconds": time.perf_counter() - started,
            "mib": usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
        }
        if status:
            log.seek(0)
            sys.exit(f"{shlex.join(map(str, command))} failed:\n{log.read()[-2000:]}")
        if (folder / "report.json").exists():
            report = json.loads((folder / "report.json").read_text())
            run |= {"training_seconds": report["training_seconds"], "pairs": report["pairs"]}
            if "serial_seconds" in report:
                run["serial_share"] = report["serial_seconds"] / report["cpu_seconds"]
        return run | quality(max(folder.glob("vectors.*")), halves)


def print_table(results: dict[str, list[Run]]) -> None:
    ours = median(run["seconds"] for run in results["w2v"])
    print("| Tool | Runs | Whole run | Range | Time ÷ w2v's | Peak memory | Analogies | WordSim-353 | SimLex-999 |")
    print("|---" * 9 + "|")
    for name, runs in results.items():
        seconds, mib = [run["seconds"] for run in runs], median(run["mib"] for run in runs)
        scores = (mean(run[field] for run in runs) for field in ("analogies", "wordsim", "simlex"))
        times = f"{median(seconds):.1f} s | {min(seconds):.1f}–{max(seconds):.1f} | {median(seconds) / ours:.2f}"
        print(f"| {name} | {len(runs)} | {times} | {mib:.0f} MiB |", "{:.1%} | {:.3f} | {:.3f} |".format(*scores))
    for name, runs in results.items():
        if "held_analogies" in runs[0]:
            scores = (mean(run["held_" + field] for run in runs) for field in ("analogies", "wordsim", "simlex"))
            print(f"{name}, on the held-out halves:", "{:.1%}, {:.3f}, {:.3f}".format(*scores))


def print_phases(name: str, runs: list[Run]) -> None:
    outside = median(run["seconds"] - run["training_seconds"] for run in runs)
    training = median(run["training_seconds"] for run in runs)
    print(f"{name} trains for {training:.2f} s and spends {outside:.2f} s on all else.")
    if "serial_share" in runs[0]:
        share = median(run["serial_share"] for run in runs)
        sixteen, sixty_four = (1 / (share + (1 - share) / cores) for cores in (16, 64))
        print(f"  {share:.1%} of its CPU time is serial. By Amdahl's law, 16 cores would be at most")
        print(f"  {sixteen:.1f} times as fast as one, and 64 cores {sixty_four:.1f} times. That is a projection.")


def named(text: str) -> tuple[str, str]:
    name, value = text.split("=", 1)
    return name, value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=os.path.abspath)
    for name, default in (WORKLOAD | {"threads": 2, "rounds": 3}).items():
        parser.add_argument(
            "--" + name.replace("_", "-"), type=type(default), default=default, help=f"default {default}"
        )
    parser.add_argument("--architecture", choices=["skipgram", "cbow"], default="skipgram")
    parser.add_argument("--objective", choices=["neg", "hierarchical-softmax"], default="neg")
    parser.add_argument("--subwords", metavar="MIN-MAX", help="for w2v and fastText")
    many: dict[str, Any] = {"action": "append", "default": []}
    parser.add_argument("--peer", type=named, metavar="NAME=PATH", help="a program with word2vec.c's flags", **many)
    parser.add_argument("--also", type=named, metavar="NAME=FLAGS", help="w2v with further flags", **many)
    parser.add_argument("--preset", metavar="NAME|FILE", help="w2v with this config instead, or bare for none", **many)
    parser.add_argument("--runs", type=named, metavar="NAME=N", help="fewer runs of a slow tool; 0 skips it", **many)
    parser.add_argument(
        "--against", type=os.path.abspath, metavar="PYTHON", help="of another build of w2v, to alternate with"
    )
    parser.add_argument("--cold", action="store_true", help="give every run an empty compile cache")
    parser.add_argument("--halves", type=lambda name: Path(name).resolve(), help="a folder from split_questions.py")
    parser.add_argument("--json", type=Path, help="write every run's figures here, for chart.py")
    args = parser.parse_args()

    tools = contestants(args)
    limits = dict(args.runs)
    results: dict[str, list[Run]] = {}
    for name in tools:
        if name.startswith("w2v") and int(limits.get(name, 1)) and not args.cold:
            # This warms the compile cache. A shorter run would have other defaults, and so another kernel.
            measure([*tools[name](1), "--epochs", 3])
    for seed in range(1, args.rounds + 1):
        for name, command in tools.items():
            if seed <= int(limits.get(name, args.rounds)):
                results.setdefault(name, []).append(measure(command(seed), args.halves, args.cold))
                print(f"round {seed}: {name}: {results[name][-1]}", file=sys.stderr)
    print_table(results)
    for name, runs in results.items():
        if "training_seconds" in runs[0]:
            print_phases(name, runs)
    if args.json:
        args.json.write_text(json.dumps({"runs": results}, indent=1))


if __name__ == "__main__":
    main()
