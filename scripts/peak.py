"""Print the machine's float32 multiply-add peak in GFLOP/s: python scripts/peak.py THREADS"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from w2v_cli.config.settings import Settings
from w2v_cli.kernels.compiler.jit import kernel
from w2v_cli.kernels.compiler.simd import fma, load, store
from w2v_cli.kernels.plan import Plan
from w2v_cli.training.kernel_choice import choose_plan

CHAINS = 12  # This many independent chains fill the multiply-add units, and still fit in the registers.
ITERATIONS = 50_000_000


@kernel
def spin(plan: Plan, values: np.ndarray, iterations: int) -> None:
    """Apply one multiply-add to every chain, `iterations` times over."""
    chains = load(plan, values, CHAINS)
    for _ in range(iterations):
        chains = fma(chains, 0.999, 0.5)
    store(values, chains)


def main() -> None:
    threads = int(sys.argv[1])
    plan = choose_plan(Settings())

    def work(_: int) -> None:
        spin(plan, np.arange(CHAINS * plan.lanes, dtype=np.float32), ITERATIONS)

    times = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(8):
            started = time.perf_counter()
            list(pool.map(work, range(threads)))
            times.append(time.perf_counter() - started)
    operations = 2 * threads * CHAINS * plan.lanes * ITERATIONS  # A multiply-add counts as two.
    print(operations / min(times) / 1e9)


if __name__ == "__main__":
    main()
