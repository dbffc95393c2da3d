"""JSON Lines, or one JSON array of objects. No types are inferred, so numbers keep their digits."""

import contextlib
import json
import re
from collections.abc import Iterator

from w2v_cli.corpus.tables.database import Database, file_literal, literal
from w2v_cli.corpus.tables.table import Column, Request, Table, blaming

START = re.compile(r'\s*(\{\s*["}]|\[\s*[{\]])')
MAX_RECORD = 1 << 26  # bytes


@contextlib.contextmanager
def open_records(database: Database, request: Request, path: str, head: str) -> Iterator[Table]:
    layout = "array" if head.lstrip().startswith("[") else "newline_delimited"
    reader = f"""read_json_objects({file_literal(path)}, format='{layout}', hive_partitioning=false,
        maximum_object_size={MAX_RECORD})"""
    source = f"(SELECT if(starts_with(ltrim(json), '{{'), json, error('a row is not an object')) AS json FROM {reader})"
    with blaming(request.name, lambda _: _malformed(request.name, path, layout == "array")):
        keys = list[str]()
        for limit in ("LIMIT 1", ""):  # a row may leave keys out
            if not keys or request.lacking(keys):
                found = database.run(f"SELECT DISTINCT unnest(json_keys(json)) FROM (FROM {source} {limit}) ORDER BY 1")
                keys = [key for (key,) in found]
        request.check(keys)
        keys = [key for key in keys if key in request.wanted]
        pointers = ", ".join(literal("/" + key.replace("~", "~0").replace("/", "~1")) for key in keys or [""])
        columns = (Column(key, f"cells[{at}]", "JSON") for at, key in enumerate(keys, 1))
        yield request.table(f"(SELECT json_extract(json, [{pointers}]) AS cells FROM {source})", columns)


def _malformed(name: str, path: str, array: bool) -> str:
    """DuckDB's own line numbers leave out blank lines."""
    fix = "mend or remove it, and write one JSON object on each line"
    if array:
        return f"{name} is not a whole JSON array of objects; export it again, with one JSON object on each line"
    with open(path, "rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip() and not isinstance(json.loads(line, parse_int=str), dict):
                    return f"{name}, line {number}: this is not a JSON object; {fix}"
            except (ValueError, RecursionError) as error:
                return f"{name}, line {number}: this is not valid JSON ({getattr(error, 'msg', 'too deep')}); {fix}"
    return ""
