"""The configs that travel with the package. Each opens with a comment whose first line says what it is for."""

from pathlib import Path

PRESETS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
