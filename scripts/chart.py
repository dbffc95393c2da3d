"""Draw quality against time from the figures of bench.py. Needs the `bench` extra.

python scripts/chart.py results.json docs/speed.svg
"""

import argparse
import json
from pathlib import Path
from statistics import mean, median

import matplotlib
from matplotlib.figure import Figure

OURS = "#1f5fbf"
PEERS = "#555555"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("results", type=Path, help="a file that bench.py wrote with --json")
    parser.add_argument("picture", type=Path)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="draw only these tools")
    args = parser.parse_args()
    results = json.loads(args.results.read_text())["runs"]

    figure = Figure((7, 3.4), layout="constrained")
    axes = figure.subplots()
    points = {
        name: (median(run["seconds"] for run in results[name]), 100 * mean(run["analogies"] for run in results[name]))
        for name in args.only or results
    }
    # Labels lie above and below in turn, so that those of close points do not overlap.
    for place, name in enumerate(sorted(points, key=points.__getitem__)):
        seconds, accuracy = points[name]
        colour = OURS if name.startswith("w2v") else PEERS
        axes.plot(seconds, accuracy, "o", color=colour)
        label = f"{name}\n{seconds:.{1 if seconds < 20 else 0}f} s, {accuracy:.1f}%"
        offset = (0, -28) if place % 2 else (0, 8)
        axes.annotate(label, (seconds, accuracy), offset, textcoords="offset points", ha="center", color=colour)
    axes.set(xscale="log", xlabel="Seconds from text file to vectors (log scale)", ylabel="Google analogies (%)")
    axes.margins(0.12, 0.35)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(args.picture, metadata={"Date": None})


if __name__ == "__main__":
    main()
