"""JSON Lines, or one JSON array of objects, as a table. No types are inferred, so numbers keep their digits."""

import contextlib
import json
import re
from collections.abc import Iterable, Iterator

from w2v_cli.corpus.tables.database import Database, file_literal, literal
from w2v_cli.corpus.tables.table import Column, Request, Table, json_pointer, naming_errors

START = re.compile(r'\s*(\{\s*["}]|\[\s*[{\]])')
MAX_RECORD = 1 << 26  # A record may have this many bytes.
# The group is half of a surrogate pair, such as a text that was cut inside an emoji ends with. DuckDB refuses those.
_ESCAPE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.I)
# DuckDB would rewrite numbers such as 1.10 and 1e3, and round long ones. So in a record that seems to hold one, every
# number becomes a string that starts with NUMBER_MARK.
NUMBER_MARK = "\x01"
_REWRITTEN_NUMBER = r"(\.\d+0|\d[eE][-+]?\d+|\.\d{14,}|\d{14,}\.\d+|0\.0000\d+)\s*[,}\]]"
_UP_TO_A_NUMBER = r'((?:"(?:[^"\\]|\\.)*"|[^"\d-]|-I)*)(-?\d[\d.eE+-]*)'
_MARKED_NUMBER = r'"\\u0001\2"'


@contextlib.contextmanager
def open_records(database: Database, request: Request, text: Iterable[str], copy: str) -> Iterator[Table]:
    """Write the text to the file `copy`, and open that."""
    is_array = _write_copy(text, copy)
    reader = f"""read_json_objects({file_literal(copy)}, format='{"array" if is_array else "newline_delimited"}',
        hive_partitioning=false, maximum_object_size={MAX_RECORD})"""
    # Each match must end in a number, so one is appended, and its 9 characters as a marked string are then cut off.
    replacement = literal(r"\1" + _MARKED_NUMBER)
    marked = f"regexp_replace(json || ' 0', {literal(_UP_TO_A_NUMBER)}, {replacement}, 'g')[:-10]"
    records = f"""(SELECT CASE WHEN NOT starts_with(ltrim(json), '{{') THEN error('a row is not an object')
        WHEN regexp_matches(json, {literal(_REWRITTEN_NUMBER)}) THEN {marked}::JSON
        ELSE json END AS json FROM {reader})"""
    with naming_errors(request.name, lambda _: _describe_fault(request.name, copy, is_array)):
        keys = database.strings(f"SELECT unnest(json_keys(json)) FROM (FROM {records} LIMIT 1)")
        if not {*keys, *request.partitions}.issuperset(request.wanted):  # The first row may leave keys out.
            others = database.strings(f"SELECT DISTINCT unnest(json_keys(json)) FROM {records} ORDER BY 1")
            keys = list(dict.fromkeys([*keys, *others]))
        chosen = {choice: keys[index] for choice, index in request.indices(keys).items()}
        pointers = ", ".join(map(json_pointer, chosen.values() or [""]))
        source = f"(SELECT json_extract(json, [{pointers}]) AS cells FROM {records})"
        columns = {
            choice: Column(key, f"cells[{number}]", "JSON") for number, (choice, key) in enumerate(chosen.items(), 1)
        }
        yield request.table(database, source, columns)


def _write_copy(text: Iterable[str], copy: str) -> bool:
    """Write the text with U+FFFD for each half of a surrogate pair, and return whether it is an array."""
    start = ""
    rest = ""
    with open(copy, "w", encoding="utf-8", errors="replace", newline="\n") as file:
        for block in text:
            start = start or block.lstrip()[:1]
            block = rest + block
            cut = max(map(block.rfind, '\n" ')) + 1  # No escape continues past one of these.
            file.write(_without_lone_surrogates(block[:cut]))
            rest = block[cut:]
        file.write(_without_lone_surrogates(rest) + "\n")
    return start == "["


def _without_lone_surrogates(text: str) -> str:
    if "\\ud" not in text and "\\uD" not in text:
        return text
    return _ESCAPE.sub(lambda escape: "\\ufffd" if escape[1] else escape[0], text)


def _describe_fault(name: str, path: str, is_array: bool) -> str:
    """Find the line that is not a JSON object. DuckDB's own line numbers leave out blank lines."""
    fix = "mend or remove it, and write one JSON object on each line"
    if is_array:
        return f"{name} is not a whole JSON array of objects; export it again, with one JSON object on each line"
    with open(path, "rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip() and not isinstance(json.loads(line, parse_int=str), dict):
                    return f"{name}, line {number}: this is not a JSON object; {fix}"
            except (ValueError, RecursionError) as error:
                return f"{name}, line {number}: this is not valid JSON ({getattr(error, 'msg', 'too deep')}); {fix}"
    return ""
