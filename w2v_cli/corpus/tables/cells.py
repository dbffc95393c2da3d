"""SQL that turns cells of any type into text, so that ids stay as they were typed."""

import re
from collections.abc import Sequence

from w2v_cli.corpus.tables.database import Database, literal
from w2v_cli.corpus.tables.json_records import NUMBER_MARK
from w2v_cli.corpus.tables.table import Column, Table, refusal
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.model.tokens import BREAKS
from w2v_cli.tabular.cells import MAYBE_MISSING, MISSING

EXACT_BITS = {"FLOAT": 24, "DOUBLE": 53}  # Each type of float holds every integer with this many bits.
WHOLE_FLOAT = r"'-?(0|[1-9]\d*)\.0'"
_BREAK = "[" + "".join(f"\\x{{{ord(character):x}}}" for character in BREAKS) + "]"
_SPACE = _BREAK[:-1] + r"\x1f\p{Z}]"
_LISTS = "lists where single values belong; flatten it, or read a column of lists with --column"


def element_type(kind: str) -> str | None:
    """Return the type of a list's elements, or None if `kind` is not a type of list."""
    match = re.fullmatch(r"(.*)\[\d*\]", kind, re.DOTALL)
    return match[1] if match else None


def is_integer(column: Column) -> bool:
    return column.type.endswith(("INT", "INTEGER"))


def as_text(database: Database, table: Table, column: Column, values: str | None = None) -> str:
    """Return SQL for a cell's text, which is NULL if it is missing.

    If `column` stands for the elements of lists, then `values` is the SQL that lists them all.
    """
    cell = column.sql
    kind = column.type
    records = f"records where single values belong; name one of their fields, as in {column.name}.FIELD"
    if element_type(kind) or kind.startswith(("STRUCT", "MAP")):
        raise W2VError(
            f"{table.name}: the column {excerpt(column.name)} holds {_LISTS if element_type(kind) else records}"
        )
    if kind == "JSON":
        string = f"({cell} ->> '$')"
        return rf"""CASE WHEN starts_with({cell}, '"') THEN
                if(starts_with({string}, {literal(NUMBER_MARK)}), regexp_replace({string}[2:], '\.0$', ''), {string})
            WHEN starts_with({cell}, '[') THEN {refusal(column, _LISTS)}
            WHEN starts_with({cell}, '{{') THEN {refusal(column, records)}
            WHEN {cell}::VARCHAR NOT IN ('null', 'NaN') THEN regexp_replace({cell}::VARCHAR, '\.0$', '') END"""
    if kind in EXACT_BITS:
        rounded = refusal(column, "floating-point numbers too large to be exact ids; store them as integers or text")
        return f"""CASE WHEN isnan({cell}) THEN NULL WHEN abs({cell}) >= {2 ** EXACT_BITS[kind]} THEN {rounded}
            WHEN {cell} = trunc({cell}) THEN {cell}::BIGINT::VARCHAR ELSE {cell}::VARCHAR END"""
    if kind.startswith("DECIMAL"):
        return rf"regexp_replace({cell}::VARCHAR, '\.0+$', '')"
    if kind == "BLOB":  # Bytes are text only if every cell of the column is, or else two ids could become the same.
        is_binary = database.row(
            rf"""SELECT 1 FROM (SELECT {values or cell} AS bytes FROM {table.source}) WHERE bytes IS NOT NULL
            AND coalesce(regexp_matches(try(decode(bytes)), '[\x00-\x08\x0e-\x1f]'), true)"""
        )
        return f"hex({cell})" if is_binary else f"decode({cell})"
    return f"{cell}::VARCHAR"


def unless_missing(text: str, missing: Sequence[str] = MISSING) -> str:
    """Return SQL for a text, or NULL if it is empty or spells a missing value."""
    return f"if({text} IN ('', {', '.join(map(literal, missing))}), NULL, {text})"


def as_id(database: Database, table: Table, column: Column, missing: Sequence[str] = MISSING) -> str:
    """Return SQL for a cell as an item, stripped and with spaces for tabs and line breaks, or NULL if missing."""
    text = as_text(database, table, column)
    if is_integer(column):
        return text
    tidied = f"regexp_replace(regexp_replace({text}, '{_BREAK}', ' ', 'g'), '^{_SPACE}+|{_SPACE}+$', '', 'g')"
    is_tidy = f"regexp_full_match({text}, '[!-~]([ -~]*[!-~])?')"
    return f"if({is_tidy}, {unless_missing(text, missing)}, {unless_missing(tidied, missing)})"


def as_number_or_time_text(database: Database, table: Table, column: Column) -> str:
    """Return SQL for the text of a cell that holds a number or a time, or NULL if it is missing.

    A float is given by its shortest digits, as a text file would have it, and a decimal comma becomes a point.
    """
    if column.type in EXACT_BITS:
        return f"if(isnan({column.sql}), NULL, {column.sql}::VARCHAR)"
    text = unless_missing(f"trim({as_text(database, table, column)})", MAYBE_MISSING)
    if column.type != "CSV":
        return text
    decimals = r"\d+" if table.decimal_commas else r"\d\d?|\d{4,}"  # Elsewhere, 1,200 could be a thousand and more.
    return rf"if(contains({text}, ','), regexp_replace({text}, '^([-+]?\d+),({decimals})$', '\1.\2'), {text})"
