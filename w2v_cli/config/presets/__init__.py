"""The presets: config files that ship with the package, and that `--config` takes by name.

Each file opens with a comment, whose first line says what the preset is for.
"""

from pathlib import Path

PRESETS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
