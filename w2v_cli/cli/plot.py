"""`w2v plot`."""

import os
from collections.abc import Sequence
from typing import Any

import click

from w2v_cli.cli import options
from w2v_cli.cli.asking import Asker
from w2v_cli.config.extras import require_extra
from w2v_cli.errors import W2VError

MOST_LABELS = 300
_COMMON_WORDS = 60


@click.command()
@options.model_argument
@click.argument("words", nargs=-1, metavar="[WORD]...")
@click.option(
    "-o", "--output", type=options.FILE, metavar="FILE", required=True, help="The picture: .png, .svg or .pdf."
)
@click.option("-n", type=click.IntRange(0), metavar="N", default=8, show_default=True, help="Neighbours of each word.")
@click.option("--loss", is_flag=True, help="Draw the training curve: alone, or beside the map if there are words.")
@click.option("--font", type=options.FILE, metavar="FILE", help="A .ttf, .otf or .ttc font for the labels.")
@options.model_reading
def plot(model: str, words: Sequence[str], output: str, n: int, loss: bool, font: str | None, **reading: Any) -> None:
    """Draw a 2-D map of words and their neighbours, or the training curve.

    The map shows the first two principal components of the words' unit vectors. With no WORD it shows the most
    frequent words. Needs matplotlib, which the `plot` extra installs.

    \b
    Example:
      w2v plot model.npz king paris bread -o map.png
      w2v plot model.npz --loss -o loss.png
    """
    from w2v_cli.files.targets import check_targets, open_target
    from w2v_cli.formats.loading import load_model, vectors_of

    require_extra("plot", "plot")
    kind = "png" if output == "-" else os.path.splitext(output)[1][1:].lower()
    if kind not in ("png", "svg", "pdf"):
        raise W2VError(f"cannot tell the format of {output}; end its name in .png, .svg or .pdf")
    if len(words) * (n + 1) > MOST_LABELS:
        raise W2VError(f"a map holds at most {MOST_LABELS} labels; give fewer words or lower -n")
    check_targets([output], [model, *filter(None, [font])])

    import numpy as np

    from w2v_cli.cli import figures
    from w2v_cli.query.neighbours import nearest

    first_font = figures.add_font(font) if font else None
    trained = load_model(model, "--loss") if loss else None
    vectors = vectors_of(trained, reading["limit"]) if trained else options.load_vectors(model, **reading)
    asker = Asker(vectors, (), False)
    centres = list(dict.fromkeys(ids[0] for ids in asker.known([word] for word in words)[1]))
    if words and not centres:
        asker.finish()
    groups = [[i] for i in centres]
    if centres and n:
        for group, ids, scores in zip(groups, *nearest(vectors, np.array(groups), n), strict=True):
            group += ids[scores > -np.inf].tolist()
    if not words and not loss:
        groups = [list(range(min(_COMMON_WORDS, len(vectors))))]
    with open_target(output) as stream:
        figures.draw(stream, kind, vectors, groups, bool(words), trained.losses if trained else None, first_font)
    asker.finish()
