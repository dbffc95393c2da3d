"""Run `w2v train --mpi` on this machine, and set each rank's memory and the bytes sent beside docs/cluster.md's model.

    python scripts/cluster.py 4 corpus.txt --config reference

The first argument is the number of ranks, and the rest go to `w2v train`. It needs mpi4py and `mpiexec`, on Linux.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import w2v_cli
from w2v_cli.model.model import Model
from w2v_cli.training.kernel_choice import choose_plan
from w2v_cli.training.schedule import ROUND_JOBS

RANK = """import atexit, os, resource
atexit.register(lambda: os.write(1, b"%d\\n" % resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))
import w2v_cli.__main__"""


def expected_bytes(model: Model, pairs: int, ranks: int) -> float:
    assert model.checkpoint and model.settings.parts
    settings = model.settings
    rounds = model.checkpoint.state.jobs_done / np.clip(settings.parts, *ROUND_JOBS)
    tokens = model.vocabulary.counts * model.vocabulary.keep_probabilities(settings.sample) * settings.epochs / rounds
    each, contexts = pairs / rounds / ranks, pairs / rounds / tokens.sum()
    noise = each * settings.negative / choose_plan(settings).batch * np.exp(model.log_noise)
    rows = -np.expm1(-tokens * (1 - (1 - 1 / ranks) ** contexts) - noise).sum()
    return rounds * (ranks - 1) * (8 * each + rows * (8 * settings.dim + 4))


def main(ranks: str, *arguments: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        model, saved, report = (str(Path(folder, name)) for name in ("model.npz", "run.npz", "report.json"))
        flags = ["--mpi", "--threads", "1", "-o", model, "--checkpoint", saved, "--report", report]
        peaks = subprocess.check_output(
            ["mpiexec", "-n", ranks, sys.executable, "-c", RANK, "train", *arguments, *flags]
        )
        facts, trained = json.loads(Path(report).read_text()), w2v_cli.load(saved, mapped=True)._model
        assert trained
        print(f"The two matrices: {8 * facts['vocabulary'] * trained.settings.dim / 1e6:,.0f} MB")
        print("Each rank's peak, in MB:", *sorted(round(int(peak) * 1024 / 1e6) for peak in peaks.split()))
        sent, expected = facts["training_bytes_sent"], expected_bytes(trained, facts["pairs"], int(ranks))
        print(f"Sent in training: {sent / 1e9:.2f} GB, or {sent / facts['pairs']:.1f} bytes a pair")
        print(f"By the cost model: {expected / 1e9:.2f} GB")
        print("Training took {training_seconds:.1f} s, and a rank waited {waiting_seconds:.1f} s".format(**facts))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 2 else sys.exit(__doc__)
