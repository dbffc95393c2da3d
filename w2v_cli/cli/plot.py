"""`w2v plot`."""

from collections.abc import Sequence
from typing import Any

import click

from w2v_cli.cli import options
from w2v_cli.cli.asking import Asker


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
    from w2v_cli.cli.pictures import Picture
    from w2v_cli.formats.loading import load_model

    picture = Picture(output, len(words), n, font, [model])
    trained = load_model(model, "--loss") if loss else None
    vectors = trained.first(reading["limit"]) if trained else options.load_vectors(model, **reading)
    asker = Asker(vectors, (), False)
    centres = [ids[0] for ids in asker.known([word] for word in words)[1]]
    if centres or not words:
        picture.draw(vectors, centres, trained.losses if trained else None)
    asker.finish()
