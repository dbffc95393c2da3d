"""Print made-up clicks or baskets with planted groups. Item g7i12 is item 12 of group 7.

python scripts/planted.py baskets > baskets.txt
"""

import sys

import numpy as np

GROUPS, SIZE = 100, 30


def sessions(random: np.random.Generator, drifting: bool) -> list[np.ndarray]:
    """Popular items dominate, and 40% are strays from any group. A click session also drifts between groups."""
    popularity, lines = 1 / np.arange(3, SIZE + 3), []
    for length in random.integers(2, 16, 20_000):
        changes = np.cumsum(random.random(length) < 0.15 * drifting)
        groups = random.integers(GROUPS, size=length + 1)[changes]
        groups = np.where(random.random(length) < 0.4, random.integers(GROUPS, size=length), groups)
        lines.append(groups * SIZE + random.choice(SIZE, length, p=popularity / popularity.sum()))
    return lines


if __name__ == "__main__":
    if sys.argv[1:] not in (["clicks"], ["baskets"]):
        sys.exit(__doc__)
    for line in sessions(np.random.default_rng(0), drifting=sys.argv[1] == "clicks"):
        print(*(f"g{item // SIZE}i{item % SIZE}" for item in line))
