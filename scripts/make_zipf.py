"""Write a large corpus of Zipf-distributed tokens: python scripts/make_zipf.py [TOKENS] > zipf.txt

The default 160 million tokens hold over 10 million distinct ones, of which over a million occur five times.
"""

import sys

import numpy as np

RANKS, LINE, BLOCK = 22_000_000, 50, 1_000_000


def main() -> None:
    tokens, random = int(sys.argv[1]) if sys.argv[1:] else 160_000_000, np.random.default_rng(0)
    for _ in range(tokens // BLOCK):
        ranks = (RANKS ** random.random(BLOCK)).astype(np.int64)  # P(rank) falls as 1 / rank
        sys.stdout.writelines(" ".join(map(str, line)) + "\n" for line in ranks.reshape(-1, LINE).tolist())


if __name__ == "__main__":
    main()
