"""What goes into a picture. `figures` draws it, and needs matplotlib."""

import os
from collections.abc import Sequence

import numpy as np

from w2v_cli.config.extras import require_extra
from w2v_cli.errors import W2VError
from w2v_cli.files.targets import check_targets, open_target
from w2v_cli.model.model import Model
from w2v_cli.query.neighbours import nearest

MOST_LABELS = 300
_COMMON_WORDS = 60


class Picture:
    def __init__(self, path: str, words: int, n: int, font: str | None, inputs: Sequence[str] = ()) -> None:
        """Checks all that it can before a model is read."""
        require_extra("plot", "plot")
        from w2v_cli.cli import figures

        self._path, self._n, self._kind = path, n, "png" if path == "-" else os.path.splitext(path)[1][1:].lower()
        if self._kind not in ("png", "svg", "pdf"):
            raise W2VError(f"cannot tell the format of {path}; end its name in .png, .svg or .pdf")
        if words * (n + 1) > MOST_LABELS:
            raise W2VError(f"a map holds at most {MOST_LABELS} labels; give fewer words or lower -n")
        check_targets([path], filter(None, [*inputs, font]))
        self._font = figures.add_font(font) if font else None

    def draw(self, vectors: Model, centres: Sequence[int], losses: Sequence[float | None] | None) -> None:
        from w2v_cli.cli import figures

        groups = [[i] for i in dict.fromkeys(centres)]
        if centres and self._n:
            for group, ids, scores in zip(groups, *nearest(vectors, np.array(groups), self._n), strict=True):
                group += ids[scores > -np.inf].tolist()
        if not centres and losses is None:
            groups = [list(range(min(_COMMON_WORDS, len(vectors))))]
        with open_target(self._path) as stream:
            figures.draw(stream, self._kind, vectors, groups, bool(centres), losses, self._font)
