"""The pictures of `w2v plot`."""

import io
import logging
import re
import warnings
from collections.abc import Sequence
from typing import BinaryIO

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Annotation
from matplotlib.ticker import MaxNLocator

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.model.matrix import unit_rows
from w2v_cli.model.model import Model

log = logging.getLogger(__name__)


def add_font(path: str) -> str:
    """Returns its family's name."""
    fonts = font_manager.fontManager
    try:
        known = len(fonts.ttflist)
        fonts.addfont(path)
    except (OSError, RuntimeError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "it is not a font"
        raise W2VError(f"cannot read {path}: {cause}; give --font a .ttf, .otf or .ttc file") from None
    fonts.ttflist[:] = fonts.ttflist[known:] + fonts.ttflist[:known]  # ahead of any installed font of that name
    return fonts.ttflist[0].name


def draw(
    stream: BinaryIO, kind: str, vectors: Model, groups: Sequence[Sequence[int]], headed: bool,
    losses: Sequence[float | None] | None, first_font: str | None = None,
) -> None:  # fmt: skip
    """Each group of ids gets a colour; if `headed`, its first word is the query and is drawn in bold."""
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    fonts = _fonts_for("".join(_label(vectors.words[i]) for group in groups for i in group), first_font)
    # Users' words are text, even those with dollar signs in them.
    with (
        matplotlib.rc_context({"text.parse_math": False, "font.family": fonts}),
        warnings.catch_warnings(action="ignore"),
    ):
        widths = [10] * bool(groups) + [6] * (losses is not None)
        figure = Figure((sum(widths), 7.5 if groups else 4), dpi=130, layout="constrained")
        canvas, panels = (
            FigureCanvasAgg(figure),
            figure.subplots(1, len(widths), squeeze=False, width_ratios=widths)[0],
        )
        if losses is not None:
            _curve(panels[-1], losses)
        if groups:
            labels = _map(panels[0], vectors, groups, headed)
            canvas.draw()
            _spread(labels)
        figure.savefig(picture := io.BytesIO(), format=kind)
    stream.write(picture.getvalue())


def _label(word: str) -> str:
    """Short, and with escapes for the characters that have no glyph and that XML forbids."""
    word = re.sub("[\0-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", lambda found: ascii(found[0])[1:-1], word)
    return word if len(word) <= 30 else word[:29] + "…"


def _curve(axes: Axes, losses: Sequence[float | None]) -> None:
    axes.plot(np.arange(len(losses)) + 1, np.array(losses, float), marker="o" if len(losses) < 50 else "")
    axes.set(xlabel="epoch", ylabel="mean loss per pair", title="Training loss")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid(alpha=0.3)


def _map(axes: Axes, vectors: Model, groups: Sequence[Sequence[int]], headed: bool) -> list[Annotation]:
    heads = {group[0]: number for number, group in enumerate(groups) if headed}
    colours = heads | {i: number for number, group in enumerate(groups) for i in group if i not in heads}
    units = unit_rows(vectors.rows(list(colours)))
    left, sizes, _ = np.linalg.svd(units - units.mean(axis=0), full_matrices=False)
    points, labels = np.pad(left * sizes, ((0, 0), (0, 1)))[:, :2], []
    for (i, number), (x, y) in zip(colours.items(), points.tolist(), strict=True):
        colour = f"C{number % 10}"
        axes.plot(x, y, "o", color=colour, markersize=7 if i in heads else 4)
        labels.append(
            axes.annotate(
                _label(vectors.words[i]), (x, y), (5, 0), textcoords="offset points", color=colour,
                va="center", fontsize=12 if i in heads else 9, fontweight="bold" if i in heads else "normal",
                in_layout=False,
            )
        )  # fmt: skip
    axes.margins(0.15)
    axes.set(xticks=[], yticks=[], xlabel="first principal component", ylabel="second principal component")
    return labels


def _spread(labels: Sequence[Annotation]) -> None:
    """Move each label to the nearest place where it covers no dot or earlier label, with a line back to its point."""
    offsets = sorted(((x, y) for x in range(5, 90, 28) for y in range(-120, 121, 6)), key=lambda at: np.hypot(*at))
    axes = labels[0].axes
    assert isinstance(axes, Axes)
    points = axes.transData.transform([label.xy for label in labels])
    taken = np.hstack([points - 3, points + 3])
    for label in labels:
        box, point, scale = (label.get_window_extent(), axes.transData.transform(label.xy), axes.figure.dpi / 72)
        places = [(side, x, y) for x, y in offsets for side in (1, -1)]
        corners = np.array(
            [
                point + scale * np.array([side * x, y]) - [box.width * (side < 0), box.height / 2]
                for side, x, y in places
            ]
        )
        boxes = np.hstack([corners, corners + box.size + [2, 0]])
        covers = ((boxes[:, None, :2] < taken[:, 2:]) & (boxes[:, None, 2:] > taken[:, :2])).all(axis=2).sum(axis=1)
        outside = (boxes[:, :2] < axes.bbox.min).any(axis=1) | (boxes[:, 2:] > axes.bbox.max).any(axis=1)
        best = int((covers + outside).argmin())
        (side, x, y), taken = places[best], np.vstack([taken, boxes[best]])
        label.set(position=(side * x, y), horizontalalignment="left" if side > 0 else "right")
        if np.hypot(x, y) > 10:
            line = {"arrowstyle": "-", "color": label.get_color(), "linewidth": 0.4, "shrinkA": 0, "alpha": 0.6}
            axes.annotate("", label.xy, (side * x, y), textcoords="offset points", arrowprops=line, in_layout=False)


def _fonts_for(text: str, first: str | None) -> list[str]:
    """The first font or the default one, then installed ones until every character has a glyph."""
    names, missing = list[str](), set(map(ord, text))
    for font in sorted(
        font_manager.fontManager.ttflist,
        key=lambda font: (font.name != first, font.name != "DejaVu Sans", "Sans" not in font.name, font.name),
    ):
        if missing and font.style == "normal" and not font.name.startswith("Last Resort"):
            covered = missing & font_manager.get_font(font.fname).get_charmap().keys()
            names, missing = names + [font.name] * bool(covered), missing - covered
    if missing:
        log.warning(
            f"no installed font has {excerpt(''.join(map(chr, sorted(missing))), 10)}; "
            "install one that does, such as Noto Sans CJK, or name its file with --font"
        )
    return names or ["DejaVu Sans"]
