"""The commands that prepare a corpus or export vectors: `vocab`, `phrases`, `walks`, `convert` and `embed`."""

from typing import Any

import click

from w2v_cli.cli import console, options
from w2v_cli.cli.help import GroupedOptions
from w2v_cli.config.settings import OPTIONS, THRESHOLDS, in_sections

_COUNTING = (*in_sections("Tokens", "Rows"), "min_count", "count_memory", "threads", "temp_dir", "quiet")


@click.command(cls=GroupedOptions)
@options.files_argument("corpus")
@options.output()
@options.config()
@options.setting_flags(*in_sections("Layout", "Corpus"), *_COUNTING, "max_vocab", "vocab")
def vocab(corpus: tuple[str, ...], **flags: Any) -> None:
    """Count a corpus's words, or list a model's.

    Prints word and count, separated by a tab, commonest first. CORPUS may be an .npz model.

    \b
    Example:
      w2v vocab corpus.txt --min-count 10 | head
      w2v vocab model.npz
    """
    from w2v_cli.api import functions

    functions.vocab(corpus, progress=console.progress(flags["quiet"]), **flags)


@click.command(cls=GroupedOptions)
@options.files_argument("corpus")
@options.output()
@options.value("--scoring", "|".join(THRESHOLDS), None, "Join only pairs, scored by this formula.")
@options.value("--threshold", "float", None, "Join pairs above this.  [default: 300; 100 for mikolov; 0.5 for npmi]")
@options.setting_flags("column", "plain_text", "delimiter", "header", "encoding", "encoding_errors", *_COUNTING)
def phrases(corpus: tuple[str, ...], **flags: Any) -> None:
    """Write a corpus with its collocations joined by _.

    In N tokens, a pair seen n >= --min-count times scores the odds ratio (n - min-count + 1) * N / ((a - n + 1) *
    (b - n + 1)), where a and b are its words' counts. To keep out the commonest words, that is divided by 1 + 10,000 *
    max(a - 2n, b - 2n, 0) / N. A second round gives phrases of up to four words.

    mikolov scores (n - min-count) * N / (a * b), and npmi ln(n * N / (a * b)) / ln(N / n), from -1 to 1.

    \b
    Example:
      w2v phrases corpus.txt | w2v train -
    """
    from w2v_cli.api import functions

    functions.phrases(corpus, progress=console.progress(flags["quiet"]), **flags)


@click.command(cls=GroupedOptions)
@options.files_argument("edges")
@options.output()
@options.config()
@options.setting_flags(*in_sections("Layout", "Rows", "Edges", "Walks"), "seed", "attributes", "attribute_weight")
@options.setting_flags("lowercase", "normalize_text", "threads", "temp_dir", "quiet")
@click.option("--graph", is_flag=True, hidden=True)  # This lets the flags of a training command carry over.
def walks(edges: tuple[str, ...], **flags: Any) -> None:
    """Print random walks over a graph.

    They are the walks that `w2v train --graph` learns from, one on each line. EDGES has `node node [weight]` rows.

    \b
    Example:
      w2v walks edges.txt --walks 2 --walk-length 10 --q 0.5
    """
    from w2v_cli.api import functions

    console.show_messages(bool(flags["quiet"]))
    functions.walks(edges, **flags)


@click.command()
@options.model_argument
@click.argument("output", type=options.FILE)
@options.setting_flags("format", "force")
@options.value("--dtype", "float32|float16", "float32", "The type of the values in an .npz or .npy.")
@options.value(
    "--vectors", OPTIONS["vectors"].kind, None, "Which of a model's vectors to write.  [default: as trained]"
)
@click.option("--center", is_flag=True, help="Subtract the mean vector from every vector.")
@click.option("--normalize", is_flag=True, help="Scale each vector to length 1, after any centring.")
@options.value("--keep-rare/--no-keep-rare", "bool", True, "Keep any tokens stored from outside the vocabulary.")
@options.file("--align", "Last of all, rotate the vectors into this model's space.", metavar="MODEL")
@options.model_reading
def convert(model: str, output: str, model_encoding: str, **flags: Any) -> None:
    """Write a model's vectors in another format.

    The extension of OUTPUT picks the format: .npz, .txt, .vec, .bin, .csv, .parquet or .npy. Add .gz, .bz2, .xz or .zst
    to compress. The words of an .npy go to NAME.words.txt, and those of the projector format to NAME.metadata.tsv.

    \b
    Example:
      w2v convert model.npz vectors.parquet
      w2v convert model.npz small.npz --dtype float16
      w2v convert glove.txt vectors.tsv --format projector --limit 10000
    """
    from w2v_cli.api import functions

    functions.convert(model, output, encoding=model_encoding, **flags)


@options.model_command(options.model_reading)
@click.argument("file", type=options.FILE, default="-")
@options.output()
@options.value("--format", "tsv|jsonl|npy|csv|parquet|model", None, "The output's format, whatever its extension.")
@options.value("--weighting", "mean|sif", "mean", "sif gives frequent words less weight, which suits sentences.")
@options.value("--id", "name", None, "Name each vector by this column of the table.")
@options.setting_flags("column", "plain_text", *in_sections("Layout", "Rows"), "temp_dir", "quiet")
def embed(model: str, file: str, output: str, as_json: bool, quiet: bool | None, **flags: Any) -> None:
    """Give each document a vector: the mean of its known words.

    FILE has a document on each line, or is a table with --column. With no FILE, reads standard input. A document with
    no known word gets zeros, so that rows stay aligned. With --id, or in an .npz, .csv or .parquet, the result is a
    vector file that the other commands read.

    \b
    Example:
      w2v embed model.npz sentences.txt -o sentences.npy
      w2v embed model.npz posts.csv --column text --id id --weighting sif -o posts.npz
    """
    vectors = options.load(model, flags)
    flags["format"] = flags["format"] or ("jsonl" if as_json else None)
    vectors.embed_file(file, output, progress=console.progress(quiet, output), **flags)
