"""The presets: config files that ship with the package, and that `--config` takes by name.

Each file opens with a comment, whose first line says what the preset is for.
"""

from pathlib import Path

PRESETS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def summary_of(name: str) -> str:
    """Return the line that says what a preset is for."""
    return PRESETS[name].read_text("utf-8").partition("\n")[0].removeprefix("# ")
