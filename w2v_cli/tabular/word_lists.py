"""Lists of words or names, alone or with counts or weights."""

import dataclasses
import logging
import math
import re
from collections.abc import Container, Iterator, Sequence

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.sources import open_source
from w2v_cli.model.tokens import MAX_TOKEN_BYTES, Tokenizer
from w2v_cli.tabular.cells import SPACES, TAB, WHOLE_LINE, count_filled, is_quoted, raw_cells, unquoted
from w2v_cli.tabular.columns import ScoredRow, scored_rows, word_columns
from w2v_cli.tabular.headers import count_numbers
from w2v_cli.tabular.numerals import is_number, looks_numeric
from w2v_cli.tabular.options import TableOptions, preferring_utf8
from w2v_cli.tabular.reader import Lines, Table
from w2v_cli.tabular.shapes import TOTAL_LABEL, WORD_HEADING, Shape

log = logging.getLogger(__name__)
_PROSE = 12  # A list with more words a line than this, on average, is running text.
_VOCABULARY_LINE = re.compile(r"[^\t]+\t[0-9]{1,19}")


class _WordShape(Shape):
    """Rows that start with a word. Any token of a corpus may be listed, even `#` or one in quotes."""

    def has_usual_headings(self, cells: Sequence[str]) -> bool:
        return any(len(cell) > 1 and WORD_HEADING.fullmatch(cell) for cell in list(filter(None, cells))[:2])

    def uses_quotes(self, lines: Sequence[str], delimiter: str) -> bool:
        """Quotes are removed in CSV, and elsewhere if every row has them or just the cells that need them do."""
        if delimiter not in (TAB, SPACES, WHOLE_LINE):
            return True
        rows = [raw_cells(line, delimiter) for line in lines]
        below_header = rows[1:] if len(rows) > 2 else rows
        if all(any(map(is_quoted, row)) for row in below_header):
            return True
        needs_quotes = r'[",]' if delimiter == WHOLE_LINE else '"'
        return all(
            re.search(r'[",;\s]', cell[1:-1]) if is_quoted(cell) else not re.search(needs_quotes, cell)
            for row in rows
            for cell in row
        )


class _ListShape(_WordShape):
    """Rows of a word, with or without other cells. Any line is a valid name, so columns must prove themselves."""

    def fit(self, delimiter: str, rows: Sequence[list[str]]) -> float:
        """Whole lines fit by 1. A delimiter fits better if it gives most rows a count, or columns that no name has."""
        if delimiter == WHOLE_LINE:
            return 1
        wide = [cells for cells in rows if len(cells) > 1]
        if delimiter == TAB:
            return 2 + super().fit(delimiter, rows) if any(count_filled(cells) > 1 for cells in wide) else 0
        if delimiter == SPACES:
            return _fit_of_spaces(rows, wide)
        counted = max(count_numbers([cells[1:] for cells in wide if count_filled(cells) > 1]).values(), default=0)
        header_rows = 1 if len(wide) > counted else 0
        if counted and 2 * counted >= len(rows) - header_rows:
            return 2 + counted
        if len(wide) < max(2, len(rows) - 1):
            return 0
        padded = all(count_filled(cells) <= 1 for cells in wide)
        indexed = all(cells[0].isdecimal() for cells in wide[1:])
        return 1.5 if padded or indexed or any(map(WORD_HEADING.fullmatch, wide[0])) else 0


def _fit_of_spaces(rows: Sequence[list[str]], wide: Sequence[list[str]]) -> float:
    has_row_names = all(cells[0].isdecimal() for cells in rows[1:])  # R then writes one heading fewer.
    if not wide or len(wide) < len(rows) - has_row_names or _are_numbered_names([" ".join(cells) for cells in rows]):
        return 0
    counted = sum(looks_numeric(cells[1]) for cells in wide)
    if 2 * counted >= len(rows):
        return 1.9 + counted  # Any other delimiter that finds as many counts is likelier.
    indexed = all(cells[0].isdecimal() and (len(cells) == 2 or cells[2].isdecimal()) for cells in wide[1:])
    return 1.25 if indexed and len(wide) > 2 else 0


_WEIGHTS = _WordShape(("name ... number ...", "... number name ..."), comment_marks="")
_LIST = _ListShape(_WEIGHTS.forms, comment_marks="")


def read_word_list(
    path: str,
    tokenizer: Tokenizer,
    may_be_empty: bool = False,
    options: TableOptions | None = None,
    known: Container[str] = (),
    items: bool = False,
) -> list[str]:
    """Read a word or name from each line. A count after it is ignored.

    `Pixel 8` could be a name, or a word and its count. Every line is a name if some such line is among the `known`
    names, or if the list is for a corpus of `items`, which may hold spaces.
    """
    with open_source(path) as source:
        lines = Lines.of(source, preferring_utf8(source, options))
        if _is_vocabulary(lines):
            words = [spelling for row in _vocabulary_rows(lines) for spelling in row.words]
        else:
            words = _listed_words(lines, known, items)
    if not words and not may_be_empty:
        raise W2VError(f"{source.name} lists no words; list one word on each line")
    return list(map(tokenizer.fold, words))


def read_weights(path: str, tokenizer: Tokenizer, options: TableOptions | None = None) -> dict[str, float]:
    """Read `word weight` rows. A word that is listed twice gets the sum."""
    with open_source(path) as source:
        lines = Lines.of(source, preferring_utf8(source, options))
        if _is_vocabulary(lines):
            rows = list(_vocabulary_rows(lines, need_counts=True))
        else:
            table = _word_table(lines, _WEIGHTS)
            rows = scored_rows(table, table, 1, "`word weight`")
            *others, last = rows
            is_the_sum = math.isclose(last.score, sum(row.score for row in others), rel_tol=0.01)
            if is_the_sum and TOTAL_LABEL.fullmatch(last.words[0]):
                rows = others
    weights: dict[str, float] = {}
    for number, spellings, weight in rows:
        if not 0 <= weight < 1e300:
            raise W2VError(
                f"{source.name}, line {number}: the weight of {excerpt(spellings[0])} must be 0 or more, "
                "and under 1e300"
            )
        for word in map(tokenizer.fold, spellings):
            weights[word] = weights.get(word, 0) + weight
    return weights


def _is_vocabulary(lines: Lines) -> bool:
    """Whether the file is as `w2v vocab` writes it, with any word, a tab and a falling count on each line."""
    texts = lines.first_texts()
    if not texts or lines.options.delimiter not in (None, TAB) or lines.options.header:
        return False
    if not all(map(_VOCABULARY_LINE.fullmatch, texts)):
        return False
    counts = [int(text.partition(TAB)[2]) for text in texts]
    return counts == sorted(counts, reverse=True)


class _VocabularyShape(Shape):
    """The rows that `w2v vocab` writes. It quotes nothing."""

    def uses_quotes(self, lines: Sequence[str], delimiter: str) -> bool:
        return False


def _vocabulary_rows(lines: Lines, need_counts: bool = False) -> Iterator[ScoredRow]:
    """Yield each word exactly as it is written. R quotes every word of such a table, so then both spellings count."""
    lines.options = dataclasses.replace(lines.options, delimiter=TAB, header=False)
    table = Table(lines, _VocabularyShape(("name number",), comment_marks=""))
    all_quoted = all(is_quoted(word) and unquoted(word) for word in table.column(0))
    if all_quoted:
        log.info(f"every word of {table.name} is in quotes; each is taken both with and without them")
    for row in table:
        word = row.cells[0]
        count = row.cell(1)
        if not word or (need_counts and not is_number(count)):
            raise table.fault(row, "`word count`")
        spellings = list(dict.fromkeys([word, unquoted(word)])) if all_quoted else [word]
        yield ScoredRow(row.number, spellings, float(count) if need_counts else 0)


def _listed_words(lines: Lines, known: Container[str], items: bool) -> list[str]:
    texts = lines.first_texts()
    has_known_name = any(" " in text and text in known for text in texts)
    if lines.options.delimiter is None and TAB not in "".join(texts) and has_known_name:
        lines.options = dataclasses.replace(lines.options, delimiter=WHOLE_LINE)
    table = _word_table(lines, _LIST)
    if items and table.delimiter == SPACES and not any(mark in text for text in texts for mark in '"\t'):
        lines.options = dataclasses.replace(lines.options, delimiter=WHOLE_LINE)
        table = Table(lines, _LIST)
    if not table.sample:
        return []
    if lines.options.delimiter is None:
        _check_names(table, items)
    (column,) = word_columns(table, 1)
    needs_counts = table.delimiter == SPACES or (table.delimiter != TAB and column + 1 in table.numeric_columns())
    words = []
    for row in table:
        word = row.cell(column)
        count = row.cell(column + 1)
        if table.delimiter == WHOLE_LINE and TAB in row.line and not is_quoted(row.line):
            word = row.line.partition(TAB)[0].strip()  # This is the first count in a list that began with none.
        if not word or (count and needs_counts and not looks_numeric(count)):
            raise table.fault(row, "`word` or `word count`", "list one name on each line, with a tab before any count")
        if len(word) > MAX_TOKEN_BYTES and " " in word:
            raise table.fault(row, f"a name of at most {MAX_TOKEN_BYTES:,} characters", "list one word on each line")
        words.append(word)
    return words


def _word_table(lines: Lines, shape: Shape) -> Table:
    """Open the table, and refuse it if each line's only comma could be part of a number."""
    texts = lines.first_texts()
    if texts and lines.options.delimiter is None:
        grouped = all(re.fullmatch(r"\d{1,3}(,\d{3})+", text) for text in texts)
        decimal = all(re.fullmatch(r"\S+ +\d+,\d+", text) for text in texts)
        if decimal and _are_numbered_names(texts):
            lines.options = dataclasses.replace(lines.options, delimiter=",")
        elif grouped or decimal:
            number = next(number for number, line in enumerate(lines.head, 1) if line.strip())
            raise W2VError(
                f"{lines.name}, line {number}: the comma in {excerpt(texts[0])} could be inside a number "
                "or separate two cells; put a tab after each word"
            )
    return Table(lines, shape)


def _are_numbered_names(lines: Sequence[str]) -> bool:
    """Whether the lines are names such as `Room 1` and `Room 2`, whose numbers are not counts."""
    return len(lines) > 2 * len({line.rsplit(None, 1)[0] for line in lines})


def _check_names(table: Table, items: bool) -> None:
    """Refuse a corpus that was given as a list, and a line that could be read in two ways."""
    first = table.sample[0]
    if table.delimiter == WHOLE_LINE:
        _check_whole_lines(table, items)
    elif len({len(row.cells) for row in table.sample}) > 4 and len(table.numeric_columns()) > 2:
        raise W2VError(
            f"{table.name} looks like a corpus, with rows of over 4 different lengths; list one word on each line"
        )
    elif not table.header and [count_filled(row.cells) == 1 for row in table.sample[:3]] == [True, False, False]:
        raise table.fault(first, "like the rows below it", "remove it if it is a title, or give it a count too")


def _check_whole_lines(table: Table, items: bool) -> None:
    """Check a list of one column, and pass over a CSV file's heading."""
    first = table.sample[0]
    texts = [row.line for row in table.sample]
    if sum(len(text.split()) for text in texts) > _PROSE * len(texts):
        raise W2VError(
            f"{table.name} looks like running text, at over {_PROSE} words a line; list one word or name a line, "
            "or put a tab and a count after each"
        )
    may_have_counts = len(texts) > 1 and all(re.search(r"\s\d+$", text) for text in texts)
    if may_have_counts and not items and not _are_numbered_names(texts):
        raise table.fault(first, "clearly a name, or a name and a count", "put a tab and a count after each name")
    is_csv = table.name.lower().endswith(".csv")
    if is_csv and len(texts) > 1 and not table.header and _LIST.has_usual_headings(first.cells):
        table.skip(1)
