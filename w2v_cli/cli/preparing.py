"""The commands that prepare a corpus or export vectors: `vocab`, `phrases`, `walks`, `convert` and `embed`."""

from typing import Any

import click

from w2v_cli.cli import console, options
from w2v_cli.config.settings import OPTIONS, THRESHOLDS, WALKING


@click.command()
@options.corpus_argument
@options.text_output
@options.force
@options.config("Take the options for reading from this preset or TOML file.")
@options.setting_flags("min_count", "max_vocab", "vocab", *options.LAYOUT, *options.READING, "temp_dir")
def vocab(corpus: tuple[str, ...], output: str, config: str | None, **flags: Any) -> None:
    """Count a corpus's words, or list a model's.

    Prints word and count, separated by a tab, commonest first. CORPUS may be an .npz model.

    \b
    Example:
      w2v vocab corpus.txt --min-count 10 | head
      w2v vocab model.npz
    """
    from w2v_cli.api.functions import write_vocab

    write_vocab(corpus, output, config, console.progress(flags["quiet"]), **flags)


@click.command()
@options.corpus_argument
@options.text_output
@options.force
@click.option(
    "--scoring",
    type=click.Choice(list(THRESHOLDS)),
    default="mikolov",
    show_default=True,
    help="The formula that scores a pair.",
)
@click.option(
    "--threshold",
    type=float,
    metavar="X",
    help="Join the pairs that score above this.  [default: {mikolov:g}; {npmi} for npmi]".format(**THRESHOLDS),
)
@options.setting_flags("min_count", "column", *options.TABLE, *options.READING, "temp_dir")
def phrases(corpus: tuple[str, ...], output: str, scoring: str, threshold: float | None, **flags: Any) -> None:
    """Write a corpus with its collocations joined by _.

    In N tokens, a pair seen at least --min-count times scores (n(ab) - min-count) * N / (n(a) * n(b)), or with
    npmi, ln(n(ab) * N / (n(a) * n(b))) / ln(N / n(ab)), which lies between -1 and 1. Run it twice for longer
    phrases.

    \b
    Example:
      w2v phrases corpus.txt | w2v train -
    """
    from w2v_cli.api.functions import write_phrases

    write_phrases(corpus, output, scoring, threshold, console.progress(flags["quiet"]), **flags)


@click.command()
@click.argument("edges", nargs=-1, required=True, type=options.FILE)
@options.text_output
@options.force
@options.config("Take these options from a preset or TOML file.")
@options.setting_flags(
    *WALKING,
    "seed",
    "attributes",
    "attribute_weight",
    *options.EDGES,
    "lowercase",
    "normalize_text",
    "encoding",
    "encoding_errors",
    "threads",
    "temp_dir",
    "quiet",
)
@click.option("--graph", is_flag=True, hidden=True)  # This lets the flags of a training command carry over.
def walks(edges: tuple[str, ...], output: str, config: str | None, **flags: Any) -> None:
    """Print random walks over a graph.

    They are the walks that `w2v train --graph` learns from, one on each line. EDGES has `node node [weight]` rows.

    \b
    Example:
      w2v walks edges.txt --walks 2 --walk-length 10 --q 0.5
    """
    from w2v_cli.api.functions import write_walks

    console.show_messages(bool(flags["quiet"]))
    write_walks(edges, output, config, **flags)


@click.command()
@options.model_argument
@click.argument("output", type=options.FILE)
@options.setting_flags("format", "force")
@click.option(
    "--dtype",
    type=click.Choice(["float32", "float16"]),
    default="float32",
    show_default=True,
    help="The type of the values in an .npz or .npy. float16 halves the file.",
)
@click.option(
    "--vectors",
    type=click.Choice(OPTIONS["vectors"].choices),
    help="Write a model's input vectors, its output vectors or their sum.  [default: as it was trained]",
)
@click.option("--center", is_flag=True, help="Subtract the mean vector from every vector.")
@click.option("--normalize", is_flag=True, help="Scale each vector to length 1, after any centring.")
@click.option(
    "--keep-rare/--no-keep-rare",
    default=True,
    help="Keep or drop any tokens from outside the vocabulary that a model stores for its updates.  [default: keep]",
)
@click.option(
    "--align", type=options.FILE, metavar="MODEL", help="Last of all, rotate the vectors into this model's space."
)
@options.model_reading
def convert(model: str, output: str, model_encoding: str, **arguments: Any) -> None:
    """Write a model's vectors in another format.

    The extension of OUTPUT picks the format: .npz, .txt, .vec, .bin, .csv, .parquet or .npy. Add .gz, .bz2, .xz or .zst
    to compress. The words of an .npy go to NAME.words.txt, and those of the projector format to NAME.metadata.tsv.

    \b
    Example:
      w2v convert model.npz vectors.parquet
      w2v convert model.npz small.npz --dtype float16
      w2v convert glove.txt vectors.tsv --format projector --limit 10000
    """
    from w2v_cli import api

    api.convert(model, output, encoding=model_encoding, **arguments)


@click.command()
@options.model_argument
@click.argument("file", type=options.FILE, default="-")
@options.text_output
@options.force
@click.option(
    "--format",
    type=click.Choice(["tsv", "jsonl", "npy", "csv", "parquet", "model"]),
    help="The output's format, whatever its extension.",
)
@click.option("--json", "as_json", is_flag=True, help="The same as --format jsonl.")
@click.option(
    "--weighting",
    type=click.Choice(["mean", "sif"]),
    default="mean",
    show_default=True,
    help="mean weighs all words alike. sif gives frequent words less weight, which is usually better for sentences.",
)
@options.setting_flags("column")
@click.option("--id", metavar="COLUMN", help="Name each vector by this column of the table.")
@options.setting_flags("separator", *options.TABLE, "plain_text", "temp_dir", "quiet")
@options.model_reading
@options.text_encoding
def embed(
    model: str,
    file: str,
    output: str,
    format: str | None,
    as_json: bool,
    quiet: bool | None,
    limit: int | None,
    model_encoding: str,
    **arguments: Any,
) -> None:
    """Give each document a vector: the mean of its known words.

    FILE has a document on each line, or is a table with --column. With no FILE, reads standard input. A document with
    no known word gets zeros, so that rows stay aligned. With --id, or in an .npz, .csv or .parquet, the result is a
    vector file that the other commands read.

    \b
    Example:
      w2v embed model.npz sentences.txt -o sentences.npy
      w2v embed model.npz posts.csv --column text --id id --weighting sif -o posts.npz
    """
    options.check_files([model, file], output)
    vectors = options.load(model, limit, model_encoding)
    format = format or ("jsonl" if as_json else None)
    vectors.embed_file(file, output, format=format, progress=console.progress(quiet, output), **arguments)
