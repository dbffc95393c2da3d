"""Drawing a 2-D map of words, and the training curve. Importing this module needs matplotlib."""

import io
import logging
import os
import re
import warnings
from collections.abc import Mapping, Sequence

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Annotation
from matplotlib.ticker import MaxNLocator

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.targets import open_target
from w2v_cli.formats.kinds import Kind, check_outputs
from w2v_cli.model.matrix import unit_rows
from w2v_cli.model.model import Model
from w2v_cli.query.neighbours import nearest
from w2v_cli.tabular.benchmarks import Labels

log = logging.getLogger(__name__)
Losses = Sequence[float | None]  # The mean loss of each epoch.
Classes = dict[str, list[int]]  # The ids of each label's words.

MOST_LABELS = 300
_COMMON_WORDS = 60  # A map for which no word is named shows this many.
_LONGEST_LABEL = 40
_MOST_IN_LEGEND = 20
_MOST_SHAPES = 5000  # More points than this are drawn as an image, even in a vector format.
_MAP_WIDTH = 10  # In inches.
_CURVE_WIDTH = 6


class Picture:
    """A picture that is to be written. Creating it checks all that can be checked before a model is read."""

    def __init__(
        self, path: str, words: int, n: int, font: str | None, inputs: Sequence[str] = (), force: bool = False
    ) -> None:
        self._path = path
        self._n = n
        self._format = "png" if path == "-" else os.path.splitext(path)[1][1:].lower()
        if self._format not in ("png", "svg", "pdf"):
            raise W2VError(f"cannot tell the format of {path}; end its name in .png, .svg or .pdf")
        if words * (n + 1) > MOST_LABELS:
            raise W2VError(f"a map holds at most {MOST_LABELS} labels; give fewer words or lower -n")
        check_outputs([(path, Kind.PICTURE)], filter(None, [*inputs, font]), force)
        self._font = _add_font(font) if font else None

    def write(
        self,
        model: Model,
        queries: Sequence[int],
        losses: Losses | None,
        labels: Labels | None,
        titles: Mapping[str, str],
    ) -> None:
        """Draw the `queries` with their neighbours, any `labels` and any `losses`, or else the commonest words."""
        groups = [[i] for i in dict.fromkeys(queries)]
        if queries and self._n and labels is None:
            for group, ids, scores in zip(groups, *nearest(model, np.array(groups), self._n), strict=True):
                group += ids[scores > -np.inf].tolist()
        if not queries and losses is None and labels is None:
            groups = [np.flatnonzero(model.trained)[:_COMMON_WORDS].tolist()]
            if len(model) > _COMMON_WORDS:
                log.info(
                    f"drawing only the first {_COMMON_WORDS} of {len(model):,} words; name words to draw, or pass "
                    "--labels to draw all"
                )
        words = {i: model.words[i] for group in groups for i in group}
        captions = {i: _label(f"{word} {titles[word]}" if word in titles else word) for i, word in words.items()}
        classes = _classes(model, labels) if labels is not None else {}
        logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
        fonts = _fonts_for("".join([*captions.values(), *map(_label, list(classes)[:_MOST_IN_LEGEND])]), self._font)
        has_map = bool(groups or classes)
        widths = [_MAP_WIDTH] * has_map + [_CURVE_WIDTH] * (losses is not None)
        picture = io.BytesIO()
        # Users' words are text, even those with dollar signs in them.
        style = matplotlib.rc_context({"text.parse_math": False, "font.family": fonts})
        with style, warnings.catch_warnings(action="ignore"):
            figure = Figure((sum(widths), 7.5 if has_map else 4), dpi=130, layout="constrained")
            canvas = FigureCanvasAgg(figure)
            (panels,) = figure.subplots(1, len(widths), squeeze=False, width_ratios=widths)
            if losses is not None:
                _draw_curve(panels[-1], losses)
            if has_map:
                drawn = _draw_map(panels[0], model, groups, queries, captions, classes)
                canvas.draw()  # This fixes the layout, so that the captions can be measured.
                if drawn:
                    _separate_labels(panels[0], drawn)
            figure.savefig(picture, format=self._format)
        with open_target(self._path) as stream:
            stream.write(picture.getvalue())


def _classes(model: Model, labels: Labels) -> Classes:
    """Return the ids of each label's words, largest class first. A word with several labels counts under its first."""
    classes: Classes = {}
    for word, own in labels.items():
        if (found := model.find(word)) is not None:
            classes.setdefault(own[0], []).append(found)
    drawn = sum(map(len, classes.values()))
    if not drawn:
        raise W2VError("no word of --labels has a vector; check that its rows are `word label`")
    if drawn < max(len(model), len(labels)):
        log.warning(
            f"drawing {drawn:,} points, and leaving out {len(model) - drawn:,} words with no label and "
            f"{len(labels) - drawn:,} with no vector"
        )
    return dict(sorted(classes.items(), key=lambda entry: -len(entry[1])))


def _draw_curve(axes: Axes, losses: Losses) -> None:
    axes.plot(np.arange(len(losses)) + 1, np.array(losses, float), marker="o" if len(losses) < 50 else "")
    axes.set(xlabel="epoch", ylabel="mean loss per pair", title="Training loss")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid(alpha=0.3)


def _draw_classes(axes: Axes, classes: Classes, points: np.ndarray) -> None:
    """Draw the points of the classes, which are in that order, with a legend of the largest."""
    palette = matplotlib.colormaps["tab10" if len(classes) <= 10 else "tab20"]
    numbers = np.repeat(np.arange(len(classes)), list(map(len, classes.values())))
    shuffled = np.random.RandomState(0).permutation(len(points))  # No class then hides another.
    size = float(np.clip(20_000 / len(points), 1, 25))
    colours = palette(numbers[shuffled] % palette.N)
    x, y = points[shuffled].T
    axes.scatter(x, y, s=size, c=colours, linewidths=0, rasterized=len(points) > _MOST_SHAPES)
    shown = list(classes)[:_MOST_IN_LEGEND]
    dots = [Line2D([], [], marker="o", linestyle="", color=palette(number)) for number in range(len(shown))]
    title = f"largest {len(shown)} of {len(classes):,}" if len(shown) < len(classes) else None
    axes.legend(dots, list(map(_label, shown)), title=title, loc="upper left", bbox_to_anchor=(1, 1), fontsize=9)


def _draw_map(
    axes: Axes,
    model: Model,
    groups: list[list[int]],
    queries: Sequence[int],
    captions: dict[int, str],
    classes: Classes,
) -> list[Annotation]:
    """Draw the `groups` with captions, each in its own colour, and the `classes` as bare dots. Return the captions."""
    group_of = {i: number for number, i in enumerate(dict.fromkeys(queries))}
    group_of |= {i: number for number, group in enumerate(groups) for i in group if i not in queries}
    classified = [i for ids in classes.values() for i in ids]
    points = _principal_components(model.rows([*group_of, *classified]))
    if classified:
        _draw_classes(axes, classes, points[len(group_of) :])
    labels = []
    for (i, number), (x, y) in zip(group_of.items(), points[: len(group_of)].tolist(), strict=True):
        colour = "black" if classified else f"C{number % 10}"
        axes.plot(x, y, "o", color=colour, markersize=7 if i in queries else 4)
        label = axes.annotate(
            captions[i],
            xy=(x, y),
            xytext=(5, 0),
            textcoords="offset points",
            color=colour,
            verticalalignment="center",
            fontsize=12 if i in queries else 9,
            fontweight="bold" if i in queries else "normal",
            in_layout=False,
        )
        labels.append(label)
    axes.margins(0.03 if classified else 0.15)
    axes.set(xticks=[], yticks=[], xlabel="first principal component", ylabel="second principal component")
    return labels


def _principal_components(rows: np.ndarray) -> np.ndarray:
    """Return the first two principal components of the rows' unit vectors. A component that is missing is zero."""
    units = unit_rows(rows)
    left, singular_values, _ = np.linalg.svd(units - units.mean(axis=0), full_matrices=False)
    return np.pad(left * singular_values, ((0, 0), (0, 1)))[:, :2]


def _label(word: str) -> str:
    """Return a word shortened for display, with escapes for the characters that have no glyph or that XML forbids."""
    word = re.sub("[\0-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", lambda found: ascii(found[0])[1:-1], word)
    return word if len(word) <= _LONGEST_LABEL else word[: _LONGEST_LABEL - 1] + "…"


def _separate_labels(axes: Axes, labels: Sequence[Annotation]) -> None:
    """Move each label to the nearest place where it covers no dot or earlier label, with a line back to its dot.

    A box is (left, bottom, right, top) in pixels. An offset from a dot is in points.
    """
    distances = sorted(((x, y) for x in range(5, 90, 28) for y in range(-120, 121, 6)), key=lambda at: np.hypot(*at))
    offsets = np.array([(side * x, y) for x, y in distances for side in (1, -1)])
    pixels_in_a_point = axes.figure.dpi / 72
    dots = axes.transData.transform([label.xy for label in labels])
    taken = np.hstack([dots - 3, dots + 3])
    for label, dot in zip(labels, dots, strict=True):
        extent = label.get_window_extent()
        corners = dot + pixels_in_a_point * offsets - [0, extent.height / 2]
        corners[offsets[:, 0] < 0, 0] -= extent.width  # A label to the left of its dot ends at the offset.
        boxes = np.hstack([corners, corners + extent.size + [2, 0]])
        overlaps = ((boxes[:, None, :2] < taken[:, 2:]) & (boxes[:, None, 2:] > taken[:, :2])).all(axis=2).sum(axis=1)
        outside = (boxes[:, :2] < axes.bbox.min).any(axis=1) | (boxes[:, 2:] > axes.bbox.max).any(axis=1)
        best = int((overlaps + outside).argmin())
        taken = np.vstack([taken, boxes[best]])
        x, y = offsets[best].tolist()
        label.set(position=(x, y), horizontalalignment="left" if x > 0 else "right")
        if np.hypot(x, y) > 10:
            line = {"arrowstyle": "-", "color": label.get_color(), "linewidth": 0.4, "shrinkA": 0, "alpha": 0.6}
            axes.annotate("", label.xy, (x, y), textcoords="offset points", arrowprops=line, in_layout=False)


def _add_font(path: str) -> str:
    """Register a font file with matplotlib, ahead of any installed font of its name, and return that name."""
    fonts = font_manager.fontManager
    known = len(fonts.ttflist)
    try:
        fonts.addfont(path)
    except (OSError, RuntimeError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "it is not a font"
        raise W2VError(f"cannot read {path}: {cause}; give --font a .ttf, .otf or .ttc file") from None
    fonts.ttflist[:] = fonts.ttflist[known:] + fonts.ttflist[:known]
    return fonts.ttflist[0].name


def _fonts_for(text: str, first: str | None) -> list[str]:
    """Return the names of fonts that together have a glyph for every character: `first`, the default, then others."""
    names = []
    missing = set(map(ord, text))
    installed = sorted(
        font_manager.fontManager.ttflist,
        key=lambda font: (font.name != first, font.name != "DejaVu Sans", "Sans" not in font.name, font.name),
    )
    for font in installed:
        if missing and font.style == "normal" and not font.name.startswith("Last Resort"):
            covered = missing & font_manager.get_font(font.fname).get_charmap().keys()
            if covered:
                names.append(font.name)
                missing -= covered
    if missing:
        log.warning(
            f"no installed font has {excerpt(''.join(map(chr, sorted(missing))), 10)}; "
            "install one that does, such as Noto Sans CJK, or name its file with --font"
        )
    return names or ["DejaVu Sans"]
