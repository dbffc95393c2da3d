"""Print the machine's float32 multiply-add peak in GFLOP/s: python scripts/peak.py THREADS"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from w2v_cli.config.settings import Settings
from w2v_cli.kernels.compiler.jit import kernel
from w2v_cli.kernels.compiler.simd import fma, load, store
from w2v_cli.kernels.plan import Plan
from w2v_cli.training.planning import choose_plan

CHAINS = 12  # independent of each other: enough to fill the multiply-add units, and few enough to stay in registers
TURNS = 50_000_000


@kernel
def spin(plan: Plan, values: np.ndarray, turns: int) -> None:
    chains = load(plan, values, CHAINS)
    for _ in range(turns):
        chains = fma(chains, 0.999, 0.5)
    store(values, chains)


def main() -> None:
    threads, plan, times = int(sys.argv[1]), choose_plan(Settings()), []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(8):
            started = time.perf_counter()
            list(
                pool.map(lambda _: spin(plan, np.arange(CHAINS * plan.lanes, dtype=np.float32), TURNS), range(threads))
            )
            times.append(time.perf_counter() - started)
    print(2 * threads * CHAINS * plan.lanes * TURNS / min(times) / 1e9)


if __name__ == "__main__":
    main()
