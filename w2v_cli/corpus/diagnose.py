"""Refusing a corpus that is not the plain text that it would be read as.

A few plain checks look at the start of the corpus and at its file's extension. They never change how it is read.
"""

import csv
import os
import re

from w2v_cli.config.settings import RunSettings
from w2v_cli.corpus.source import TABLE_FLAGS, TextCorpus
from w2v_cli.errors import W2VError
from w2v_cli.files.targets import split_compression
from w2v_cli.model.tokens import ITEM_END, Tokenizer

SAMPLE_BYTES = 1 << 16  # The checks see this much of the start of a corpus.
_MAX_LINES = 50  # They compare this many distinct lines,
_MIN_LINES = 8  # and fewer than this many could have one shape by chance.
_MAX_TABLE_WIDTH = 4  # Longer rows of single words between tabs are taken for walks or sessions.

SEGMENTING = "pass --tokenize jieba for Chinese words or --tokenize chars, or pipe the text through a word segmenter"
_JSON = "looks like JSON, so its keys and punctuation would be counted as words"
_MARKUP = (
    "looks like XML or HTML markup, so its tags would be counted as words; strip the tags first, or for wikiextractor, "
    "run it with --json and pass --column text"
)
_LISTS = (
    "looks like printed Python lists or JSON arrays, so brackets, quotes and commas would stick to its words; write "
    "each list's tokens on a line, pass --tokenize words, or store the lists in a table and pass --column NAME"
)
_TABLE = f"looks like a table (CSV or TSV), so all its columns would be counted as words; {TABLE_FLAGS}"
_EDGES = (
    "looks like an edge list, so each line would be one sentence and any weight a word; pass --graph to learn from "
    "walks over it. If its rows are events, pass --item NAME --group NAME"
)
_BY_EXTENSION = {
    **dict.fromkeys([".csv", ".tsv"], _TABLE),
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], f"{_JSON}; {TABLE_FLAGS}"),
    **dict.fromkeys([".xml", ".html", ".htm"], _MARKUP),
    **dict.fromkeys([".edgelist", ".edges", ".mtx"], _EDGES),
}
_DELIMITERS = {",": "commas", ";": "semicolons", "|": "bars"}

_JSON_START = re.compile(r"""\[?\s*\{\s*["']""")
# A list starts with another list, a string or several numbers, as a tuple may. A reference such as [1] does not.
_LIST_START = re.compile(r"""\[\s*(\[|["']|-?[\d.]+[, ])|\(-?\d+, ?\d""")
# Markup starts with a declaration, or a tag that has attributes or is closed. <s> and <unk> are tokens of plain text.
_MARKUP_START = re.compile(r"<[?!]|<[\w:]+\s+[\w:]+=|<(?!s>)(\w+)>.*</\1>", re.DOTALL)
# An edge is two nodes and perhaps a weight, which is a decimal fraction or a dictionary as NetworkX writes it.
# Numbered nodes may also have a weight of one digit, or a Unix time.
_EDGE = re.compile(r"\w[^\s,;|]*(\s+|[,;|])\w[^\s,;|]*(?<![.!?])(\1(-?\d*\.\d+|\{.*\}))?|\d+\s+\d+\s+(\d|\d{10,13})")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def require_plain_text(start: str, corpus: TextCorpus, tokenizer: Tokenizer, run: RunSettings) -> None:
    """Refuse a corpus whose text, which opens with `start`, looks like another kind of file."""
    if problem := _diagnose(start, corpus, tokenizer, run):
        raise W2VError(f"{corpus.name} {problem}. To read it as it is, pass --plain-text")


def _diagnose(start: str, corpus: TextCorpus, tokenizer: Tokenizer, run: RunSettings) -> str:
    """Return what a corpus looks like and what to do about it, or nothing if it looks like plain text."""
    start = start.lstrip("\ufeff").strip()
    is_text_file = bool(corpus.paths) and not run.reads_table
    is_raw_text = is_text_file or bool(run.column)  # Otherwise, the tokens were given one by one.
    if not start:
        return ""
    if corpus.itemised:
        if run.separator and is_raw_text:
            return _check_items(start, run.separator, is_text_file)
        return ""

    keeps_punctuation = tokenizer.mode in ("auto", "whitespace")
    if is_raw_text:
        if _JSON_START.match(start):
            return f"{_JSON}; {TABLE_FLAGS if is_text_file else 'extract the text from it first'}"
        if _MARKUP_START.match(start):
            return _MARKUP
        if _LIST_START.match(start) and (start.partition("\n")[0].rstrip()[-1] in "[])," or "\n" not in start):
            return _LISTS if keeps_punctuation else ""
    lines = _first_lines(start)
    if is_text_file and _is_edge_list(start):
        return _EDGES
    if is_text_file and (problem := _check_columns(lines)):
        return problem
    if is_raw_text and keeps_punctuation and (problem := _check_baskets(lines)):
        return problem
    if is_text_file and not re.fullmatch(r"[\d\s]+", start):  # Lines of ids are read correctly under any name.
        uncompressed, _ = split_compression(corpus.paths[0])
        return _BY_EXTENSION.get(os.path.splitext(uncompressed)[1].lower(), "")
    return ""


def looks_like_table(path: str, lines: list[str]) -> bool:
    """Whether a file of documents, which starts with these lines, is really a table or JSON."""
    extension = os.path.splitext(split_compression(path)[0])[1].lower()
    start = "\n".join(line[:SAMPLE_BYTES] for line in lines[: 2 * _MAX_LINES]) + "\n"
    return (
        extension in (".csv", ".tsv") or bool(_JSON_START.match(start)) or _TABLE in _check_columns(_first_lines(start))
    )


def _first_lines(start: str) -> list[str]:
    """Return the first distinct lines, without blank ones, comments, or the last, which may be cut short."""
    lines = [line.strip(" ") for line in start.split("\n")[:-1]]
    distinct = dict.fromkeys(line for line in lines if line.strip() and not line.startswith(("#", "%")))
    return list(distinct)[:_MAX_LINES]


def _check_items(start: str, separator: str, is_text_file: bool) -> str:
    """Return any problem with text that was split at --separator, so that ITEM_END stands between its items."""
    if ITEM_END not in start:
        return f"has no {separator!r} between items, so each line is one item; check --separator"
    lines = _first_lines(start.replace(ITEM_END, "\t"))
    if lines and all(line.startswith(("[", '"', "'")) for line in lines):
        return "has quotes or brackets around its items, and --separator keeps them in the names; remove them first"
    if not is_text_file:
        return ""
    if _is_edge_list(start.replace(ITEM_END, "\t")):
        return _EDGES
    if _rows_of_one_width(lines, "\t") and _DATE.search(lines[-1]):
        return f"looks like a table, so all its columns would be counted as items; drop --separator and {TABLE_FLAGS}"
    return ""


def _check_columns(lines: list[str]) -> str:
    """Return the problem if every line has the same number of cells, as a table has."""
    rows = _rows_of_one_width(lines, "\t")
    if rows and (len(rows[0]) <= _MAX_TABLE_WIDTH or any(" " in line for line in lines)):
        return _TABLE
    for delimiter in _DELIMITERS:
        rows = _rows_of_one_width(lines, delimiter)
        if rows and not rows[-1][1].startswith(" "):  # In prose and code, a space follows the punctuation.
            return f"{_TABLE}. If each line is a basket, pass --separator '{delimiter}'"
    return ""


def _is_edge_list(start: str) -> bool:
    """Whether every line is an edge, after any header. Lines that recur are pairs of words, and not edges."""
    lines = _first_lines(start)
    all_lines = list(filter(None, start.splitlines()))
    has_names = any(map(str.isalpha, "".join(lines[1:])))  # Between numbered nodes, some edges may well recur.
    seldom_recur = len(set(all_lines)) > (0.99 if has_names else 0.8) * len(all_lines)
    return len(lines) >= _MIN_LINES and seldom_recur and all(map(_EDGE.fullmatch, lines[1:]))


def _rows_of_one_width(lines: list[str], delimiter: str) -> list[list[str]]:
    """Return the cells of the lines if they make a table with several filled columns, and otherwise no rows."""
    rows = list(csv.reader(lines, delimiter=delimiter))[1:]  # A header may name fewer columns than the rows have.
    if len(lines) < _MIN_LINES or len(rows) < 2 or len(set(map(len, rows))) > 1:
        return []
    filled_columns = sum(map(any, zip(*rows, strict=True)))
    return rows if filled_columns > 1 else []


def _check_baskets(lines: list[str]) -> str:
    """Return the problem if the lines average more than one delimiter, and at most one space for each item."""
    text = "\n".join(lines)
    for delimiter, name in _DELIMITERS.items():
        count = text.count(delimiter)
        if _MIN_LINES <= len(lines) < count and text.count(" ") <= count + len(lines):
            return (
                f"looks like items with {name} between them (CSV), which would stick to its words; "
                f"pass --separator '{delimiter}'"
            )
    return ""
