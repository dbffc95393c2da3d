"""The files that models are scored on: rated pairs, analogy questions and the labels of nodes."""

import collections
import dataclasses
import itertools
import logging
import re
from collections.abc import Callable, Iterator, Sequence

from w2v_cli.errors import W2VError, excerpt, excerpts
from w2v_cli.tabular.cells import MISSING, SPACES, count_filled
from w2v_cli.tabular.columns import scored_rows
from w2v_cli.tabular.numerals import has_fraction, is_number
from w2v_cli.tabular.reader import Lines, Row, Table, find_layout
from w2v_cli.tabular.shapes import WORD_HEADING, Shape

log = logging.getLogger(__name__)
Pairs = list[tuple[str, str, float]]
Sections = dict[str, list[list[str]]]  # Each question is a, b and c, followed by every right answer.
Labels = dict[str, list[str]]  # Each node has one label or more.

MAX_ROWS = 2_000_000  # The most pairs or questions in a file.
MOST_LABELS = 5000


def _limited(table: Table) -> Iterator[Row]:
    for count, row in enumerate(table):
        if count == MAX_ROWS:
            raise W2VError(
                f"{table.name} is over the limit of {MAX_ROWS:,} rows; check that it is the right file, or cut it"
            )
        yield row


# Rated pairs.

_PAIRS = Shape(("name name number", "... name name ... number ...", "number name name ..."), (WORD_HEADING,))


def read_pairs(lines: Lines, score_column: str | None = None) -> Pairs:
    """Read `word word score` rows. `score_column` gives the score's column, by name or by number from 1."""
    table = Table(lines, _PAIRS, [score_column])
    rows = scored_rows(table, _limited(table), 2, "`word word score`", score_column)
    return [(one, other, score) for _, (one, other), score in rows]


# Analogy questions.

_QUESTION_HEADING = re.compile(
    r"[a-d]|(w|word|term)[ _]?[1-4a-d]|section|category|relation|type|question|target|answers?|expected|id|index", re.I
)
_MOST_WORDS_IN_A_CELL = 6  # If cells have more on average, they are clauses of running text.


class _QuestionShape(Shape):
    """Rows of four words, perhaps after an index and a section, or else BATS's rows of two."""

    def fit(self, delimiter: str, rows: Sequence[list[str]]) -> float:
        """The rows of a file have one width. Of two readings with as many such rows, that of four words wins."""
        widths = collections.Counter(map(count_filled, rows))
        return max(widths[width] * 0.9**rank for rank, width in enumerate((4, 5, 6, 2)))

    def has_usual_headings(self, cells: Sequence[str]) -> bool:
        names = list(filter(None, cells))
        return len(names) > 1 and all(map(_QUESTION_HEADING.fullmatch, names))


_QUESTIONS = _QuestionShape(("name name name name", "name name ..."), hashtags=True)


def opens_with_section(text: str) -> bool:
    """Whether text starts as a file of questions does. A GloVe file may start with the vector of the word `:`."""
    lines = (line.strip() for line in text.replace("\ufeff", "").splitlines())
    first = next((line for line in lines if line and not line.startswith("#")), "")
    values = first.split()[1:]
    is_vector = len(values) > 1 and all(map(is_number, values))
    return first.startswith((":", '": ')) and not is_vector


def read_questions(lines: Lines) -> Sections:
    """Read `a b c d` rows, or BATS's `word answer/answer` rows, under `: section` lines or after a section's name."""
    if lines.options.header is None and [text.split() for text in lines.first_texts()[:1]] == [list("abcd")]:
        lines.options = dataclasses.replace(lines.options, header=False)  # Between spaces, this is a question.
    table = Table(lines, _QUESTIONS)
    width = _question_width(table)
    sections: Sections = {}
    unsectioned: list[list[str]] = []
    current = None
    for row in _limited(table):
        words = _words(row)
        section = _section_opened_by(row)
        if section is not None:
            if unsectioned:
                raise W2VError(
                    f"{table.place(row.number)}: the first `: section` line comes after "
                    f"{excerpt(' '.join(unsectioned[0]))}; remove that if it is a header row, "
                    "or put a section line above it"
                )
            current = sections.setdefault(section, [])
        elif len(words) != width:
            is_title = not sections and not unsectioned and _is_title(table, row)
            if not is_title and not row.line.startswith("#"):
                form = "a pair, `word answer/answer`" if width == 2 else "four words"
                raise table.fault(row, f"`: section` or {form}")
        elif current is not None:
            current.append(words[-4:])
        elif width > 4:
            section = next((word for word in words[:-4] if not word.isdecimal()), "all")
            sections.setdefault(section.lstrip(": "), []).append(words[-4:])
        else:
            unsectioned.append(words)
    sections = sections or {"all": unsectioned}
    if width == 2:
        sections = _questions_from_pairs(table.name, sections)
    if not any(sections.values()):
        raise W2VError(f"{table.name} holds no questions; write `a b c d` lines under `: section` lines")
    return sections


def _question_width(table: Table) -> int:
    """Return the number of cells in a question's row: 2 for BATS, 5 or 6 with an index or a section, or else 4."""
    rows = [_words(row) for row in table.sample if _section_opened_by(row) is None and len(_words(row)) > 1]
    if sum(len(cell.split()) for cells in rows for cell in cells) > _MOST_WORDS_IN_A_CELL * sum(map(len, rows)):
        raise W2VError(
            f"{table.name} looks like running text, at over {_MOST_WORDS_IN_A_CELL} words a cell; "
            "is this the right file?"
        )
    width = collections.Counter(map(len, rows)).most_common(1)[0][0] if rows else 4
    rows = [cells for cells in rows if len(cells) == width]
    if width not in (2, 5, 6) or all(is_number(cells[-1]) for cells in rows):
        return 4
    has_sections = re.search("section|categ|relation|type", " ".join(table.header[:-4]), re.I)
    has_index = all(cell.isdecimal() for cells in rows for cell in cells[:-4])
    return width if has_sections or has_index else 4


def _words(row: Row) -> list[str]:
    return list(filter(None, row.cells))


def _section_opened_by(row: Row) -> str | None:
    """Return the name in a `: section` line, or None for any other row."""
    first = row.cell(0)
    is_section_column = " " in first and len(_words(row)) > 4
    if not first.startswith(":") or is_section_column:
        return None
    text = first if len(_words(row)) == 1 else row.line
    return text[1:].strip()


def _is_title(table: Table, row: Row) -> bool:
    """Whether a row at the top of the file is a single cell, or any text just above the first section line."""
    top = table.sample[:6]
    if row not in top:
        return False
    is_one_cell = len(_words(row)) == 1 and table.delimiter != SPACES
    return is_one_cell or any(_section_opened_by(other) is not None for other in top)


def _questions_from_pairs(name: str, sections: Sections) -> Sections:
    """Ask about every pair of a section by means of every other."""
    if sum(len(pairs) * (len(pairs) - 1) for pairs in sections.values()) > MAX_ROWS:
        raise W2VError(
            f"{name} has pairs of words that make over the limit of {MAX_ROWS:,} questions; "
            "check that it is the right file, or divide it with `: section` lines"
        )
    return {
        section: [[a, b.split("/")[0], c, *d.split("/")] for (a, b), (c, d) in itertools.permutations(pairs, 2)]
        for section, pairs in sections.items()
    }


# The labels of nodes.

_NODE_HEADING = re.compile(r"#?(node|vertex|id|name|word|item|user|paper)([ _]?(id|name))?", re.I)
_LABEL_HEADING = re.compile(
    r"(label|class|group|category|community|target|tag|club|subject|type|genre|y)(s|es|[ _]?(id|\d+))?", re.I
)
_LABELS = Shape(("name name", "... name ... name ..."), (_NODE_HEADING, _LABEL_HEADING), "#%", of_nodes=True)
_FLAGS = {"0": False, "1": True, "0.0": False, "1.0": True, "False": False, "True": True}
LabelReader = Callable[[list[str]], list[str] | None]  # It gives a row's labels, or None if the row is faulty.


def read_labels(lines: Lines, label_column: str | None = None) -> Labels:
    """Read `node label` rows. A node has several labels in further cells or rows, or has a 0 or 1 for each label.

    `label_column` picks one column of a wider file, by name or by number from 1.
    """
    table = Table(lines, _LABELS, [label_column])
    table.find_header_over_categories()
    node = _node_column(table)
    labels_of = _label_reader(table, node, label_column)
    labels: Labels = {}
    kinds: set[str] = set()
    for batch in table.batches():
        for number, cells in zip(*batch, strict=True):
            own = labels_of(cells) if len(cells) > node else None
            if own is None:
                raise W2VError(
                    f"{table.place(number)}: {excerpt(table.delimiter.join(cells))} is not `node label`; "
                    "correct that line, or pass --delimiter or --separator"
                )
            own = [label for label in own if label not in MISSING]
            if own and cells[node] not in MISSING:
                labels.setdefault(cells[node], []).extend(own)
                kinds.update(own)
        if len(kinds) > MOST_LABELS:
            raise W2VError(
                f"{table.name} has over the limit of {MOST_LABELS:,} labels; check that its rows are `node label`, "
                "or pick a column with --label-column"
            )
    if len(kinds) < 2:
        raise W2VError(f"{table.name} has under two labels to tell apart; write `node label` rows")
    if len(kinds) >= len(labels) > 10 and label_column is None:
        raise W2VError(f"{table.name} has as many labels as nodes; name the column of the labels with --label-column")
    return labels


def _node_column(table: Table) -> int:
    named = table.columns_headed(_NODE_HEADING)
    if named and named[0] > 0:
        return named[0]
    return 1 if table.header[:1] == [""] and len(table.header) > 2 else 0  # pandas leaves its index unnamed.


def _label_reader(table: Table, node: int, label_column: str | None) -> LabelReader:
    if label_column is not None:
        column = table.find_column(label_column)
        if column == node:
            raise W2VError(f"{table.name}: column {column + 1} holds the nodes; give --label-column another")
        return _column_reader(table, [column])
    named = [column for column in table.columns_headed(_LABEL_HEADING) if column != node]
    unnumbered = [column for column in named if not table.header[column][-1].isdigit()]
    rows = [list(filter(None, row.cells[node + 1 :])) for row in table.sample]
    width = len(rows[0]) if rows else 0
    is_rectangular = width > 1 and all(len(cells) == width for cells in rows)
    if is_rectangular and not unnumbered and all(set(cells) <= _FLAGS.keys() for cells in rows):
        log.info(f"{table.name}: taking its 0s and 1s for a column for each of {width:,} labels")
        return _flag_reader(node + 1, width)
    if is_rectangular and not named and _has_features(rows):
        raise W2VError(
            f"{table.name} has columns of numeric features among its labels; pick the column of the class with "
            f"--label-column, by name or by number, such as {table.width} for the last"
        )
    others = [column for column, heading in enumerate(table.header) if heading and column != node]
    if len(unnumbered) > 1 or (not named and len(others) > 1):
        headings = excerpts(list(map(table.heading, unnumbered or others)))
        raise W2VError(f"{table.name}: the labels could be in any of {headings}; name one with --label-column")
    columns = unnumbered or named or others or [node + 1]
    return _column_reader(table, columns, runs_on=columns[-1] >= len(table.header) - 1)


def _has_features(rows: Sequence[list[str]]) -> bool:
    """Whether rows of equal length hold measurements, and so cannot be lists of labels.

    They do if a column of numbers stands beside one of words or holds fractions, or if most rows repeat a number.
    """
    numeric = [column for column in zip(*rows, strict=True) if all(map(is_number, column))]
    if not numeric:
        return False
    has_words = any(not any(map(is_number, column)) for column in zip(*rows, strict=True))
    has_fractions = any(has_fraction(cell) and not cell.endswith(".0") for column in numeric for cell in column)
    repeating = sum(len(set(cells)) < len(cells) for cells in rows)
    return has_words or has_fractions or 2 * repeating > len(rows)


def _column_reader(table: Table, columns: Sequence[int], runs_on: bool = False) -> LabelReader:
    """Return a reader of these columns. If the last `runs_on`, any cells after it are labels too."""

    def labels_of(cells: list[str]) -> list[str] | None:
        chosen = [cells[column] for column in columns if column < len(cells)]
        further = cells[columns[-1] + 1 :] if runs_on else []
        return list(filter(None, chosen + further)) or None

    return labels_of


def _flag_reader(first: int, width: int) -> LabelReader:
    """Return a reader of rows that have a 0 or 1 for each of `width` labels, from column `first` on."""

    def labels_of(cells: list[str]) -> list[str] | None:
        flags = cells[first:]
        if len(flags) != width or not set(flags) <= _FLAGS.keys():
            return None
        return [str(label) for label, flag in enumerate(flags) if _FLAGS[flag]]

    return labels_of


# Telling the kinds apart.

_FEW_LABELS = 20
_REGULAR = 0.9  # In a table, at least this share of the rows have the usual number of cells.


def recognise_kind(lines: Lines, separator: str | None, prefer_items: bool) -> str:
    """Say whether a file holds "analogies", "pairs" or held-out "items", without consuming its lines.

    Questions and rated pairs come in regular rows, and baskets or sessions do not. With `prefer_items`, only section
    lines or decimal ratings show that a file holds something else. `separator` is what splits a line of items.
    """
    texts = lines.first_texts()
    if any(text.lstrip('"').split()[:1] == [":"] for text in texts):
        return "analogies"
    texts = [text for text in texts if not text.startswith(("#", '"# '))]
    if not texts:
        return "analogies"
    rows = [re.split(r"[\s,;]+" if separator is None else re.escape(separator), text) for text in texts]
    rated = sum(any(re.fullmatch(r'"?-?\d*\.\d+"?', cell) for cell in cells[2:]) for cells in rows) > len(rows) / 2
    delimited = any(len({text.count(mark) for text in texts} - {0}) == 1 for mark in "\t,;")
    ((width, usual),) = collections.Counter(map(len, rows)).most_common(1)
    ragged = usual < _REGULAR * len(rows) - 2  # A title and a header may differ from the rest.
    is_a_corpus = max(map(len, texts)) > _PAIRS.longest_line  # No basket is this long, so the table refuses the file.
    if not rated and (prefer_items or (not delimited and not is_a_corpus and (ragged or width > 4))):
        return "items"
    table = Table(lines, _PAIRS)
    numeric = table.numeric_columns()
    if not numeric or numeric == [1, 3]:  # `one 1 two 2` is a question.
        return "analogies"
    names_a_score = bool(table.header) and table.width == 3
    return "pairs" if numeric[-1] >= 2 or names_a_score else "analogies"


def recognise_graph_kind(lines: Lines, bipartite: bool) -> str:
    """Say whether a file beside a graph holds "labels" or held-out "links", without consuming its lines.

    Many nodes share a few labels, but the two ends of edges are about equally varied.
    """
    rows = [row.cells for row in find_layout(lines, _LABELS).sample if len(row.cells) > 1]
    firsts = {cells[0] for cells in rows}
    seconds = {cells[1] for cells in rows}
    are_nodes = bipartite or len(seconds) > _FEW_LABELS or not firsts.isdisjoint(seconds)
    return "links" if are_nodes and 2 * len(seconds) > len(firsts) and len(seconds) > len(rows) / 3 else "labels"
