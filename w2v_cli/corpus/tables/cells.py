"""SQL that turns cells of any type into text, so that ids stay as they were typed."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from w2v_cli.corpus.tables.database import literal
from w2v_cli.errors import excerpt
from w2v_cli.model.tokens import BREAKS
from w2v_cli.tabular.cells import MISSING

_EXACT_BITS = {"FLOAT": 24, "DOUBLE": 53}  # Each type of float holds every integer with this many bits.
_BREAK = "[" + "".join(f"\\x{{{ord(character):x}}}" for character in BREAKS) + "]"
_SPACE = _BREAK[:-1] + r"\x1f\p{Z}]"


class Column(NamedTuple):
    name: str  # Empty if the table has no header.
    sql: str  # The expression that gives a cell.
    type: str  # As DuckDB names it.


def element_type(kind: str) -> str | None:
    """Return the type of a list's elements, or None if `kind` is not a type of list."""
    match = re.fullmatch(r"(.*)\[\d*\]", kind, re.DOTALL)
    return match[1] if match else None


def cell_text(column: Column, is_id: bool = False) -> str:
    """Return SQL for the text of a single value. A float is an id only if it is whole and has all its digits."""
    name, cell, kind = column

    def refusal(holds: str) -> str:
        return f"error({literal(f'w2v: the column {excerpt(name)} holds {holds}')})"

    lists = refusal("lists where single values belong; flatten it, or read a column of lists with --column")
    records = refusal(f"records where single values belong; name one of their fields, as in {name}.FIELD")
    if element_type(kind) or kind.startswith(("STRUCT", "MAP")):
        return lists if element_type(kind) else records
    if kind == "JSON":  # An integer that is too long for 64 bits has the type DOUBLE, but keeps its digits.
        number = cell_text(Column(name, f"{cell}::DOUBLE", "DOUBLE"), is_id)
        return rf"""CASE json_type({cell}) WHEN 'ARRAY' THEN {lists} WHEN 'OBJECT' THEN {records}
            WHEN 'DOUBLE' THEN if(regexp_full_match({cell}, '-?\d+'), {cell}::VARCHAR, {number})
            ELSE {cell} ->> '$' END"""
    if kind in _EXACT_BITS:
        inexact = refusal("fractions, or floats too large to be exact ids; store the ids as integers or text")
        is_whole = f"{cell} = trunc({cell}) AND abs({cell}) < {2 ** _EXACT_BITS[kind]}"
        other = inexact if is_id else f"{cell}::VARCHAR"
        return f"CASE WHEN {is_whole} THEN TRY_CAST({cell} AS BIGINT)::VARCHAR WHEN NOT isnan({cell}) THEN {other} END"
    if kind == "BLOB":
        binary = refusal("bytes that are not text; store them as hexadecimal text")
        is_text = rf"NOT regexp_matches(try(decode({cell})), '[\x00-\x08\x0e-\x1f]')"
        return f"CASE WHEN {is_text} THEN try(decode({cell})) WHEN {cell} IS NOT NULL THEN {binary} END"
    if kind.startswith("DECIMAL"):
        return rf"regexp_replace({cell}::VARCHAR, '\.0+$', '')"
    if kind == "TIMESTAMP WITH TIME ZONE":  # In UTC with no zone, it is much quicker to write and to read again.
        return f"make_timestamp(epoch_us({cell}))::VARCHAR"
    return f"(TIMESTAMP '1970-01-01' + {cell})::VARCHAR" if kind == "INTERVAL" else f"{cell}::VARCHAR"


def unless_missing(text: str, missing: Sequence[str] = MISSING) -> str:
    """Return SQL for a text, or NULL if it is empty or spells a missing value."""
    return f"if({text} IN ('', {', '.join(map(literal, missing))}), NULL, {text})"


def tidy_text(column: Column, is_id: bool) -> str:
    """Return SQL for a cell that is stripped and has spaces for tabs and line breaks, or NULL if it is missing."""
    text = cell_text(column, is_id)
    if column.type.endswith(("INT", "INTEGER")) or column.type.startswith(("TIME", "DATE")):
        return text
    tidied = f"regexp_replace(regexp_replace({text}, '{_BREAK}', ' ', 'g'), '^{_SPACE}+|{_SPACE}+$', '', 'g')"
    return f"if(regexp_full_match({text}, '[!-~]([ -~]*[!-~])?'), {unless_missing(text)}, {unless_missing(tidied)})"


def text_or_list(column: Column) -> str:
    """Return SQL for a cell of --column. A list gives ITEM_END, which is NUL, before each element."""
    name, cell, kind = column

    def joined(elements: str, kind: str) -> str:
        element = f"replace({cell_text(Column(name, 'x', kind), is_id=True)}, chr(0), ' ')"
        return f"chr(0) || nullif(array_to_string([{element} FOR x IN ({elements})], chr(0)), '')"

    single = Column(name, f"if(starts_with({cell}, '['), NULL, {cell})", kind) if kind == "JSON" else column
    text = f"replace({unless_missing(cell_text(single))}, chr(0), ' ')"
    if kind == "JSON":
        elements = f"json_extract({cell}, '$[*]')"
        return f"coalesce({text}, {joined(elements, kind)})"
    return joined(cell, inner) if (inner := element_type(kind)) else text
