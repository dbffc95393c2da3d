"""Writing a table of results as TSV, JSON Lines, CSV or Parquet, a batch of rows at a time."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from w2v_cli.errors import W2VError
from w2v_cli.files.targets import extension_of, open_target
from w2v_cli.formats.kinds import Kind, check_outputs
from w2v_cli.formats.outputs import format_of
from w2v_cli.tabular.writing import csv_cell

Row = Sequence[Any]
_FORMATS = {".tsv": "tsv", ".txt": "tsv", ".jsonl": "json", ".json": "json", ".csv": "csv", ".parquet": "parquet"}
# A column with one of these names holds numbers of this type in DuckDB, and any other holds text.
_NUMBER_TYPES = {
    **dict.fromkeys(["rank", "line", "cluster"], "BIGINT"),
    **dict.fromkeys(["score", "cosine", "probability"], "DOUBLE"),
}


class TableOutput:
    """A place to write a table. Only CSV and Parquet have a header."""

    def __init__(self, path: str, as_json: bool, inputs: Iterable[str], kind: Kind, force: bool | None) -> None:
        """Refuse a path that could not be written, or that would lose a file."""
        if as_json and extension_of(path) in (".csv", ".parquet"):
            raise W2VError(f"--json would write JSON to {path}; drop it, or end the name in .jsonl")
        self.path = path
        self.format = "json" if as_json else format_of(path, None, _FORMATS)
        check_outputs([(path, kind)], inputs, force)

    def write(self, columns: Sequence[str], batches: Iterable[Iterable[Row]], digits: str = ".6f") -> None:
        """Write each batch as soon as it comes. Floats are rounded to `digits`, and None is a missing float."""
        with open_target(self.path) as stream:
            if self.format == "parquet":
                from w2v_cli.formats.parquet import write_parquet

                types = {f'"{column}"': _NUMBER_TYPES.get(column, "VARCHAR") for column in columns}
                write_parquet(stream, self.path, types, self._encoded(columns, batches, digits))
                return
            if self.format == "csv":
                stream.write(f"{','.join(columns)}\n".encode())
            for block in self._encoded(columns, batches, digits):
                stream.write(block)
                stream.flush()

    def _encoded(self, columns: Sequence[str], batches: Iterable[Iterable[Row]], digits: str) -> Iterator[bytes]:
        formatters = [self._formatter(column, digits) for column in columns]
        if self.format in ("tsv", "csv"):
            line = ("\t" if self.format == "tsv" else ",").join(["%s"] * len(columns)) + "\n"
        else:
            line = "{" + ", ".join(f'"{column}": %s' for column in columns) + "}\n"
        for rows in batches:
            cells = (
                map(formatter, values) for formatter, values in zip(formatters, zip(*rows, strict=True), strict=False)
            )
            yield "".join(line % row for row in zip(*cells, strict=True)).encode(errors="replace")

    def _formatter(self, column: str, digits: str) -> Any:
        """Return the function that turns one of a column's values into text."""
        is_json = self.format in ("json", "parquet")
        kind = _NUMBER_TYPES.get(column)
        if kind == "DOUBLE" and is_json:
            return lambda value: "null" if value is None else repr(float(format(value, digits)))
        if kind == "DOUBLE":
            return lambda value: "nan" if value is None else format(value, digits)
        if kind is None and is_json:
            return json.JSONEncoder(ensure_ascii=False).encode
        return csv_cell if kind is None and self.format == "csv" else str
