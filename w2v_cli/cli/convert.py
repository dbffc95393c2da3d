"""`w2v convert`."""

import click

from w2v_cli.cli import options
from w2v_cli.config.settings import OPTIONS


@click.command()
@options.model_argument
@click.argument("output", type=options.FILE)
@options.setting_flags("format")
@click.option(
    "--vectors", "which", type=click.Choice(OPTIONS["vectors"].choices),
    help="Which of a native model's matrices to write.  [default: as it was trained]",
)  # fmt: skip
@click.option("--center", is_flag=True, help="Subtract the mean vector.")
@click.option("--normalize", is_flag=True, help="Scale each vector to length 1, after any centring.")
@click.option(
    "--align", type=options.FILE, metavar="MODEL", help="Last of all, turn the vectors into this model's space."
)
@options.model_reading
def convert(
    model: str, output: str, format: str | None, which: str | None, center: bool, normalize: bool, limit: int | None,
    model_encoding: str, align: str | None,
) -> None:  # fmt: skip
    """Write a model's vectors in another format.

    The extension of OUTPUT picks the format, as in `w2v train`; add .gz, .bz2, .xz or .zst to compress. The
    projector format is two files: OUTPUT, and the words in NAME.metadata.tsv.

    \b
    Example:
      w2v convert model.npz vectors.txt.gz --center
      w2v convert glove.txt vectors.tsv --format projector --limit 10000
    """
    from w2v_cli.files.sources import one_stdin
    from w2v_cli.files.targets import check_targets
    from w2v_cli.formats.loading import load
    from w2v_cli.formats.outputs import Output
    from w2v_cli.query.comparing import Alignment

    target = Output.named(output, format)
    check_targets(target.paths, filter(None, [model, align]))
    one_stdin(model, align)
    content = load(model, limit, model_encoding)
    if which not in (None, "input"):
        content.require_outputs(f"--vectors {which}", model)
    if which or center or normalize or limit:
        content = content.word_vectors(which).first(limit)
    if center:
        content = content.centered()
    if normalize:
        content = content.normalized()
    if align:
        space = options.load_vectors(align, None, model_encoding)
        content = Alignment(space, content, f"{align} and {model}").aligned()
    target.write(content)
