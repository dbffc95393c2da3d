"""`w2v embed`."""

import logging
import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from w2v_cli.cli import options
from w2v_cli.errors import W2VError

if TYPE_CHECKING:
    from w2v_cli.query.embedding import Means

log = logging.getLogger(__name__)
_EXTENSIONS = {".tsv": "tsv", ".txt": "tsv", ".jsonl": "jsonl", ".npy": "npy"}
_LINES_AT_ONCE = 4096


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
    from w2v_cli.query.embedding import guesses_notice, mean_vectors

    extension = os.path.splitext(split_compression(output)[0])[1].lower()
    format = format or ("jsonl" if as_json else _EXTENSIONS.get(extension, "tsv" if is_stream(output) else None))
    if format is None:
        raise W2VError(f"cannot tell the format of {output}; end its name in .tsv, .jsonl or .npy, or pass --format")
    one_stdin(model, file)
    check_targets([output], [model, file])
    vectors, empty, guessed = options.load_vectors(model, **reading), 0, 0

    def means(batches: Iterable[list[str]]) -> Iterator["Means"]:
        nonlocal empty, guessed
        for lines in batches:
            for start in range(0, len(lines), _LINES_AT_ONCE):
                some = mean_vectors(vectors, lines[start : start + _LINES_AT_ONCE])
                empty, guessed = empty + some.known.count(0), guessed + sum(some.guessed)
                yield some

    with open_target(output) as stream:
        batches = typed_lines(encoding, encoding_errors, file)
        if format == "npy":
            _write_npy(stream, means(batches), vectors.dim)
        else:
            _write_lines(stream, means(batches), format == "jsonl")
    if guessed:
        log.warning(guesses_notice(guessed))
    if empty:
        log.warning(f"{empty:,} of the lines had no known word and got zeros")


def _write_lines(stream: BinaryIO, batches: Iterable["Means"], as_json: bool) -> None:
    from w2v_cli.formats.text import number_rows

    number = 0
    for matrix, known, guessed in batches:
        for row, words, guesses in zip(number_rows(matrix, b"," if as_json else b"\t"), known, guessed, strict=True):
            number += 1
            if as_json:
                row = b'{"line":%d,"known":%d,%s"vector":[%s]}' % (
                    number,
                    words,
                    b'"guessed":%d,' % guesses * bool(guesses),
                    row,
                )
            stream.write(row + b"\n")
        stream.flush()


def _write_npy(stream: BinaryIO, batches: Iterable["Means"], dim: int) -> None:
    """The header holds the row count, so the rows wait in a temporary file."""
    import shutil
    import tempfile

    from numpy.lib import format as npy

    with tempfile.TemporaryFile() as rows:
        rows.writelines(matrix.astype("<f4").data for matrix, *_ in batches)
        shape = (rows.tell() // (4 * dim), dim)
        npy.write_array_header_1_0(stream, {"descr": "<f4", "fortran_order": False, "shape": shape})
        rows.seek(0)
        shutil.copyfileobj(rows, stream)
