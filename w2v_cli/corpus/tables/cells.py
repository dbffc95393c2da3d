"""SQL that turns cells of any type into text, so that ids stay as they were typed."""

import re

from w2v_cli.corpus.tables.database import Database, literal
from w2v_cli.corpus.tables.table import Column, Table
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.model.tokens import BREAKS

_EXACT_BITS = {"FLOAT": 24, "DOUBLE": 53}
_BREAK = "[" + "".join(f"\\x{{{ord(character):x}}}" for character in BREAKS) + "]"
_SPACE = _BREAK[:-1] + r"\x1f\p{Z}]"


def element_type(kind: str) -> str | None:
    """Of a type of lists."""
    return match[1] if (match := re.fullmatch(r"(.*)\[\d*\]", kind, re.DOTALL)) else None


def refusal(column: Column, holds: str) -> str:
    """SQL that stops the query, for `blaming` to report."""
    return f"error({literal(f'w2v: the column {excerpt(column.name)} holds {holds}')})"


def as_text(table: Table, column: Column) -> str:
    """NULL for a missing value."""
    cell, kind = column.sql, column.type
    nested = "lists or records where single values belong; flatten it, or read a column of lists with --column"
    if element_type(kind) or kind.startswith(("STRUCT", "MAP")):
        raise W2VError(f"{table.name}: the column {excerpt(column.name)} holds {nested}")
    if kind == "JSON":
        return f"""CASE WHEN starts_with({cell}, '"') THEN ({cell} ->> '$')
            WHEN left({cell}, 1) IN ('[', '{{') THEN {refusal(column, nested)}
            WHEN {cell}::VARCHAR NOT IN ('null', 'NaN') THEN regexp_replace({cell}::VARCHAR, '\\.0$', '') END"""
    if kind in _EXACT_BITS:
        rounded = refusal(column, "floating-point numbers too large to be exact ids; store them as integers or text")
        return f"""CASE WHEN isnan({cell}) THEN NULL WHEN abs({cell}) >= {2 ** _EXACT_BITS[kind]} THEN {rounded}
            WHEN {cell} = trunc({cell}) THEN {cell}::BIGINT::VARCHAR ELSE {cell}::VARCHAR END"""
    if kind.startswith("DECIMAL"):
        return rf"regexp_replace({cell}::VARCHAR, '\.0+$', '')"
    if kind == "BLOB":
        return f"coalesce(try(decode({cell})), hex({cell}))"
    return f"{cell}::VARCHAR"


def as_id(database: Database, table: Table, column: Column) -> str:
    """What `as_items` makes of the cell, or NULL."""
    text = as_text(table, column)
    if column.type.endswith(("INT", "INTEGER")):
        return text
    if column.type == "CSV" and not database.row(
        rf"SELECT 1 FROM {table.source} WHERE NOT regexp_full_match({text}, ' *(-?(0|[1-9]\d*)\.0)? *')"
    ):  # whole numbers that were held as floats, as pandas holds those with gaps
        text = f"replace({text}, '.0', '')"
    tidied = f"regexp_replace(regexp_replace({text}, '{_BREAK}', ' ', 'g'), '^{_SPACE}+|{_SPACE}+$', '', 'g')"
    return f"CASE WHEN regexp_full_match({text}, '[!-~]([ -~]*[!-~])?') THEN {text} ELSE nullif({tidied}, '') END"
