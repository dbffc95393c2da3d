"""Cut the Google analogies and the pair sets in two: choose settings on tuning-*, and confirm them on held-*.

    python scripts/split_questions.py FOLDER

Questions are split by a checksum of their answer pair, so that no answer is in both halves. Needs the `bench` extra.
"""

import sys
from pathlib import Path

from bench import SETS, evaluation_file

from w2v_cli.evaluation.kinds import half_of


def half(line: str) -> int:
    words = line.split()
    return half_of(words[2:] if len(words) == 4 else words[:2])


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in SETS:
        lines = [line for line in evaluation_file(name).read_text().splitlines(True) if not line.startswith("#")]
        for number, prefix in enumerate(("tuning", "held")):
            kept = (line for line in lines if line.startswith(":") or half(line) == number)
            (folder / f"{prefix}-{name}").write_text("".join(kept))


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
