"""Telling, from a sample of what was counted, that a corpus is not the plain text that it was read as."""

import collections
import contextlib
import csv
import re
from collections.abc import Callable, Sequence

from w2v_cli.config.settings import RunSettings
from w2v_cli.corpus.base import TABLE_FLAGS, Corpus
from w2v_cli.corpus.sample import Sample
from w2v_cli.model.tokens import ITEM_END, Tokenizer

SEGMENTING = "pass --tokenize jieba for Chinese words or --tokenize chars, or pipe the text through a word segmenter"
_DELIMITERS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}
_EDGES = (
    "looks like an edge list, so each line is one edge and any weight becomes a node; pass --graph to learn from "
    "walks over it. If its rows are events, pass --item NAME --group NAME, named in a header row"
)
_RECORD = r"""[\[,]?\s*\{\s*["'][^"']+["']\s*:"""
_KEY = r'"[^"]+"\s*:'
_PRINTED = (
    r"""[\[({]+ ?(?:[bu]?["']|[\d. ]+[\])],?$|[^\s,()]+(?:, ?[^\s,()]+){1,2}[,\])}]|[^\s,()]+\]$)(?:.*[\])}])?,?$"""
)
_CALL = r'[^"(\t]*\([^)"]*,'  # a comma within brackets, as code has them
_TAG = r"""</(?!s>)[A-Za-z][\w:.-]*>|<[A-Za-z][\w:.-]*(?:\s+[\w:.-]+=(?:"[^"<]*"|'[^'<]*'|\w+))+\s*/?>|<\w+ ?/>"""
_CELL_KINDS = re.compile(
    r"(?P<date>\d+[-/.]\w+[-/.]\d+(?:[ T].*)?|\d+:\d\d.*)|(?P<long>\d{9,})|(?P<whole>-?\d+)"
    r"|(?P<fraction>-?\d*[.,]?\d+(?:e-?\d+)?)|(?P<word>\S*)|(?P<text>.*)",
    re.DOTALL,
)


def diagnose(sample: Sample, corpus: Corpus, tokenizer: Tokenizer, run: RunSettings) -> str:
    """What the corpus looks like and what to do, to follow its name; or nothing."""
    runs, files = sample.runs, bool(corpus.paths) and run.column is None and run.item is None
    lines, found = [line for some in runs for line in some], ""
    if lines and corpus.itemised:
        found = _misparted(lines, files, run.separator) if run.separator and (files or run.column) else ""
    elif lines and (files or run.column is not None):
        # Where punctuation is dropped, lists come out right.
        glued = tokenizer.mode == "whitespace"
        found = _markup(lines) or _records(lines, files) or _printed(lines) * glued
        if not found and not _printed(lines) and _share(_CALL, lines) < 0.5:
            found = (files and _table(runs[0], lines, glued)) or _baskets(lines) * glued
    if not found and not corpus.itemised and _unsegmented(tokenizer.split(sample.text)):
        return f"looks unsegmented, so whole clauses are counted as words; {SEGMENTING}"
    return found


def _share(test: str | Callable[[str], object], texts: Sequence[str]) -> float:
    """That pass a test, or start with a pattern."""
    return sum(map(bool, map(re.compile(test).match if isinstance(test, str) else test, texts))) / max(1, len(texts))


def _unsegmented(tokens: list[str]) -> bool:
    """Whether much of the text is in a script written without spaces, in tokens too long to be its words."""
    size, tokens = sum(map(len, tokens)), [token for token in tokens if not token.isascii()]
    for script, longest_mean in (
        ("[\u3041-\u30ff\u3400-\u9fff]", 4),
        ("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]", 12),
    ):
        lengths = list(filter(None, map(len, map(re.compile(script).findall, tokens))))
        if sum(lengths) > max(longest_mean * len(lengths), 0.2 * size):
            return True
    return False


def _markup(lines: list[str]) -> str:
    tags = sum(map(len, re.findall(_TAG, text := "\n".join(lines))))
    declared = re.match(r"\W*<(\?xml|!doctype|html|mediawiki|doc[ >])", lines[0], re.IGNORECASE)
    if tags and (declared or tags > 0.15 * len(text) or _share(r"<(?!s>)[A-Za-z/].*>$", lines) > 0.5):
        return (
            "looks like XML or HTML markup, so its tags are counted as words; strip the tags first, or for "
            "wikiextractor, run it with --json and pass --column text"
        )
    return ""


def _records(lines: list[str], files: bool) -> str:
    indented = _share(_KEY, lines) > 0.2 and _share(rf'{_KEY}|[\[\]{{}}, ]+$|(".*"|[-\d.]+),?$', lines) > 0.95
    if indented or _share(_RECORD, lines) > 0.5:
        fix = TABLE_FLAGS if files else "extract the text from it first"
        return f"looks like JSON, so its keys and punctuation are counted as words; {fix}"
    return ""


def _printed(lines: list[str]) -> str:
    if _share(_PRINTED, lines) > 0.7 or (lines[0] == "[" and _share(r'[\[\], ]+$|(".*"|[-\d.]+),?$', lines) > 0.9):
        return (
            "looks like printed Python lists or JSON arrays, so brackets, quotes and commas stick to its words; write "
            "each list's tokens on a line, pass --tokenize words, or store the lists in a table and pass --column NAME"
        )
    return ""


def _table(first: list[str], lines: list[str], glued: bool) -> str:
    first, lines = ([line for line in some if line[0] not in "#%"] for some in (first, lines))
    if len(lines) >= 8 and _share(r"\S+\s\S+\s\{.*\}$", lines) > 0.9:  # as NetworkX writes them
        return _EDGES
    for delimiter in (*_DELIMITERS, " "):
        if not (
            columns := _columns(lines, delimiter) or (delimiter != " " and _columns(first, delimiter, spanning=True))
        ):
            continue
        if _are_edges(columns):
            return _EDGES
        name = f"a table with {_DELIMITERS.get(delimiter, 'spaces')} between its cells"
        name += " (CSV or TSV)" * (delimiter != " ")
        if _unalike(columns, delimiter):
            return f"looks like {name}, so all its columns are counted as words; {TABLE_FLAGS}, named in a header row"
        if glued and not delimiter.isspace() and _share(lambda cell: cell[:1] == " ", columns[1]) < 0.5:
            return (
                f"looks like {name}; if each line is a basket, pass --separator '{delimiter}'. Otherwise {TABLE_FLAGS}"
            )
    return ""


def _columns(lines: list[str], delimiter: str, spanning: bool = False) -> list[Sequence[str]]:
    """If nearly all rows have one width. With `spanning`, a quoted cell may run over lines."""
    rows = list[list[str]]()
    with contextlib.suppress(csv.Error):
        if delimiter == " ":
            rows = [line.split() for line in lines]
        elif spanning:
            rows = list(csv.reader(lines, delimiter=delimiter))[:-1]
            rows *= len(rows) < len(lines) - 1 and bool(re.fullmatch(rf'[\w ".{delimiter}]+', lines[0]))
        elif _share(lambda line: delimiter in line, lines) > 0.8:
            rows = [next(csv.reader([line.lstrip("\t")], delimiter=delimiter)) for line in lines]
    for width, count in collections.Counter(map(len, rows)).most_common(1):
        if width > 1 and count >= max(3, 0.9 * len(rows) - 1):
            columns: list[Sequence[str]] = list(zip(*(row for row in rows if len(row) == width), strict=True))
            # Sentences and statements can each have one comma, or end in a semicolon.
            prose = _share(r" \S+ |$", columns[1]) > 0.5 and not delimiter.isspace()
            return [] if prose and width < 4 else columns
    return []


def _kind(column: Sequence[str]) -> str | None:
    """What nearly all of its cells are."""
    cells = [cell.strip() for cell in column[:: len(column) // 200 + 1]]
    kinds = collections.Counter(match.lastgroup for match in map(_CELL_KINDS.fullmatch, filter(None, cells)) if match)
    for kind, also in (
        ("whole", ""),
        ("fraction", "whole"),
        ("word", ""),
        ("text", "word"),
        ("long", ""),
        ("date", ""),
    ):
        if kinds[kind] > 0.1 * kinds[also] and kinds[kind] + kinds[also] >= 0.9 * kinds.total() - (len(cells) > 2):
            return kind
    return None


def _are_weights(column: Sequence[str], nodes: Sequence[str]) -> bool:
    kind = _kind(column)
    return kind == "fraction" or (
        kind == "whole" and (_kind(nodes) == "word" or 3 * len(set(column)) < len(set(nodes)))
    )


def _are_edges(columns: list[Sequence[str]]) -> bool:
    one, other, *rest = columns
    if (
        len(set(zip(one, other, strict=True))) < 8
        or _share(r" ?\w\S*$", other) < 0.9
        or _share(r".*[.!?。;]$", other) > 0.2
    ):
        return False
    return _kind(one) == _kind(other) != "text" and (not rest or (len(rest) == 1 and _are_weights(rest[0], other)))


def _unalike(columns: list[Sequence[str]], delimiter: str) -> bool:
    """Whether columns hold different things, as the steps of walks and the items of baskets do not."""
    each = list(map(_kind, columns[:50]))
    kinds = set(each) - {None}
    if delimiter == " " and each.count("word") > max(3, len(each) / 2):  # sentences made from a template
        return False
    if delimiter.isspace() and len(set(zip(*columns, strict=True))) < 8:
        return False
    headed = kinds <= {"whole", "long"} and all(re.match(r"[^\W\d]", column[0]) for column in columns)
    rated = len(columns) in (3, 4) and _are_weights(columns[2], columns[1])
    if kinds <= {"word", "text"}:
        return delimiter == "\t" and "text" in kinds
    return headed or rated or len(kinds) > 1


def _baskets(lines: list[str]) -> str:
    for delimiter in ",;|":
        if _share(lambda line: delimiter in line, lines) < 0.4:  # noqa: B023
            continue
        cell = rf"(?>[^\s{delimiter}={{}};]+(?: [^\s{delimiter}={{}};]+){{0,5}})"
        line = rf"(?!from |import ){cell}(?: ?[{delimiter}] ?{cell})*[{delimiter}]*(?<![.!?:])$"
        cells = [part.split() for text in lines for part in text.split(delimiter) if part.strip()]
        short = sum(map(len, cells)) < 3.2 * len(cells) and len(cells) > 1.5 * len(lines)
        if short and _share(line, lines) > 0.85:
            return (
                f"looks like items with {_DELIMITERS[delimiter]} between them (CSV), which stick to its words; "
                f"pass --separator '{delimiter}'"
            )
    return ""


def _misparted(lines: list[str], files: bool, separator: str) -> str:
    """Of lines that were split at --separator."""
    if not any(ITEM_END in line for line in lines):
        return f"has no {separator!r} between items, so each line is one item; check --separator"
    if _share(r"""\[?(["']).*\1\]?$""", [item for line in lines for item in line.split(ITEM_END)]) > 0.5 or _printed(
        [line.replace(ITEM_END, ",") for line in lines]
    ):
        return "has quotes or brackets around its items, and --separator keeps them in the names; remove them first"
    if files and (columns := _columns([line.replace(ITEM_END, "\t") for line in lines], "\t")):
        if _are_edges(columns):
            return _EDGES
        if _unalike(columns, separator.strip() or ","):
            return f"looks like a table, so all its columns are counted as items; drop --separator and {TABLE_FLAGS}"
    return ""
