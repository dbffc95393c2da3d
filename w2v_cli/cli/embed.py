"""`w2v embed`."""

import logging
import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from w2v_cli.cli import options
from w2v_cli.errors import W2VError

if TYPE_CHECKING:
    import numpy as np

log = logging.getLogger(__name__)
_EXTENSIONS = {".tsv": "tsv", ".txt": "tsv", ".jsonl": "jsonl", ".npy": "npy"}
_LINES_AT_ONCE = 4096
Rows = Iterable[tuple["np.ndarray", list[int]]]  # batches of means, and how many known words each line had


@click.command()
@options.model_argument
@click.argument("file", type=options.FILE, default="-")
@options.text_output
@click.option("--format", type=click.Choice(["tsv", "jsonl", "npy"]), help="Output format, whatever the extension.")
@click.option("--json", "as_json", is_flag=True, help="The same as --format jsonl.")
@options.model_reading
@options.text_encoding
def embed(
    model: str, file: str, output: str, format: str | None, as_json: bool, encoding: str, encoding_errors: str,
    **reading: Any,
) -> None:  # fmt: skip
    """Give each line of text a vector: the mean of its known words.

    A line with no known word gets zeros, so that rows stay aligned. Reads standard input if there is no FILE.

    \b
    Example:
      w2v embed model.npz sentences.txt -o sentences.npy
    """
    from w2v_cli.files.sources import one_stdin, typed_lines
    from w2v_cli.files.targets import check_targets, is_stream, open_target, split_compression
    from w2v_cli.query.embedding import mean_vectors

    extension = os.path.splitext(split_compression(output)[0])[1].lower()
    format = format or ("jsonl" if as_json else _EXTENSIONS.get(extension, "tsv" if is_stream(output) else None))
    if format is None:
        raise W2VError(f"cannot tell the format of {output}; end its name in .tsv, .jsonl or .npy, or pass --format")
    one_stdin(model, file)
    check_targets([output], [model, file])
    vectors, empty = options.load_vectors(model, **reading), 0

    def means(batches: Iterable[list[str]]) -> Iterator[tuple["np.ndarray", list[int]]]:
        nonlocal empty
        for lines in batches:
            for start in range(0, len(lines), _LINES_AT_ONCE):
                matrix, known = mean_vectors(vectors, lines[start : start + _LINES_AT_ONCE])
                empty += known.count(0)
                yield matrix, known

    with open_target(output) as stream:
        batches = typed_lines(encoding, encoding_errors, file)
        if format == "npy":
            _write_npy(stream, means(batches), vectors.dim)
        else:
            _write_lines(stream, means(batches), format == "jsonl")
    if empty:
        log.warning(f"{empty:,} of the lines had no known word and got zeros")


def _write_lines(stream: BinaryIO, batches: Rows, as_json: bool) -> None:
    from w2v_cli.formats.text import number_rows

    number = 0
    for matrix, known in batches:
        for row, words in zip(number_rows(matrix, b"," if as_json else b"\t"), known, strict=True):
            number += 1
            stream.write(b'{"line":%d,"known":%d,"vector":[%s]}\n' % (number, words, row) if as_json else row + b"\n")
        stream.flush()


def _write_npy(stream: BinaryIO, batches: Rows, dim: int) -> None:
    """The header holds the row count, so the rows wait in a temporary file."""
    import shutil
    import tempfile

    from numpy.lib import format as npy

    with tempfile.TemporaryFile() as rows:
        rows.writelines(matrix.astype("<f4").data for matrix, _ in batches)
        shape = (rows.tell() // (4 * dim), dim)
        npy.write_array_header_1_0(stream, {"descr": "<f4", "fortran_order": False, "shape": shape})
        rows.seek(0)
        shutil.copyfileobj(rows, stream)
