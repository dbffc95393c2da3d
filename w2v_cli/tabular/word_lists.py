"""Lists of words or names, alone or with counts or weights."""

import itertools
import logging
import re
from collections.abc import Callable, Iterable, Sequence

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.sources import open_source
from w2v_cli.model.tokens import MAX_TOKEN_BYTES, Tokenizer
from w2v_cli.tabular.columns import scored_rows, word_columns
from w2v_cli.tabular.numerals import looks_numeric, numbers_by_column
from w2v_cli.tabular.tables import (
    QUOTED,
    SPACE,
    WHOLE,
    WORD_NAME,
    Fit,
    Line,
    Table,
    filled,
    unquoted,
    with_number,
)

log = logging.getLogger(__name__)
_PROSE = 12  # words a line, on average, over which a list of names is running text


def _word_table(name: str, lines: Iterable[Line], fit: Fit) -> Table:
    """`#` is a word here, so only `# text` at the top is a comment."""
    lines = itertools.dropwhile(lambda line: re.fullmatch(r"# +[^\d\s](?!.*\t\d+$).*", line[1]), lines)
    table = Table(name, lines, fit, literal_quotes=True)
    texts = [row.line for row in table.sample]
    if table.separator == "," and not table.header and texts:
        numbers = all(re.fullmatch(r"\d{1,3}(,\d{3})+", line) for line in texts)
        spaced = all(re.fullmatch(r"\S+ +\d+,\d+", line) for line in texts) and not _numbered(texts)
        if numbers or spaced:
            raise W2VError(
                f"{name}, line {table.sample[0].number}: the comma in {excerpt(texts[0])} could be inside a number "
                "or separate two cells; put a tab after each word"
            )
    return table


def _numbered(lines: Sequence[str]) -> bool:
    """Names such as `Room 1` and `Room 2`, whose numbers are no counts."""
    return len(lines) > 2 * len({line.rsplit(None, 1)[0] for line in lines})


def _spellings(table: Table) -> Callable[[str], list[str]]:
    """A vocabulary of nothing but quoted tokens is also how R quotes a table."""
    if not (table.is_vocabulary and table.sample and all(re.fullmatch(QUOTED, word) for word in table.column(0))):
        return lambda word: [word]
    log.warning(f"every word of {table.name} is in quotes; each is taken both with and without them")
    return lambda word: list(dict.fromkeys([word, unquoted(word)]))


def read_weights(path: str, tokenizer: Tokenizer) -> dict[str, float]:
    """`word weight` rows. A word listed twice gets the sum."""
    with open_source(path) as source:
        table = _word_table(source.name, source.lines(), with_number(1))
        rows, spellings = scored_rows(table, 1, "`word weight`"), _spellings(table)
    number, (word,), _ = rows[-1]
    if word in ("Total", "TOTAL", "Sum") and not table.is_vocabulary:
        log.warning(f"{source.name}, line {number}: {word!r} is read as a word; remove it if it sums the table")
    weights: dict[str, float] = {}
    for number, (word,), weight in rows:
        if not 0 <= weight < 1e300:
            raise W2VError(
                f"{source.name}, line {number}: the weight of {excerpt(word)} must be 0 or more, and under 1e300"
            )
        for spelling in map(tokenizer.fold, spellings(word)):
            weights[spelling] = weights.get(spelling, 0) + weight
    return weights


def _list_fit(separator: str, rows: list[list[str]]) -> float:
    """Lines are whole names unless most have a count, or all have columns that no name would."""
    if separator == WHOLE:
        return 0.5
    wide = [cells for cells in rows if len(cells) > 1]
    if separator == "\t" and wide:
        return max(0.9, with_number(1)(separator, rows))
    if separator == SPACE:
        counted = sum(looks_numeric(cells[1]) for cells in wide)
        if wide and _numbered([" ".join(cells) for cells in rows]):
            return 0
        if counted and (counted == len(wide) or 2 * counted >= len(rows)):
            return counted - 0.1
        indexed = all(cells[0].isdecimal() and (len(cells) == 2 or cells[2].isdecimal()) for cells in wide[1:])
        return 0.6 * (len(wide) > 2 and len(wide) >= len(rows) - 1 and indexed)
    counted = max(numbers_by_column(cells[1:] for cells in wide if filled(cells) > 1).values(), default=0)
    if counted and 2 * counted >= len(rows) - sum(not any(cells) for cells in rows) - (len(wide) > counted):
        return counted
    if len(wide) < max(2, len(rows) - 1):
        return 0
    padded = all(filled(cells) <= 1 for cells in wide)
    indexed = all(cells[0].isdecimal() for cells in wide[1:])
    return 0.8 * (padded or indexed or any(map(WORD_NAME.fullmatch, wide[0])))


def _check_names(table: Table) -> None:
    """Refuse a corpus, and say where a line could be read in two ways."""
    name, lines, first = table.name, [row.line for row in table.sample], table.sample[0]
    sizes = [len(line.split()) for line in lines]
    if table.separator == WHOLE:
        if sum(sizes) > _PROSE * len(lines):
            raise W2VError(
                f"{name} looks like running text, at over {_PROSE} words a line; list one word or name a line, "
                "or put a tab and a count after each"
            )
        if len(lines) > 1 and all(re.search(r"\s\d+$", line) for line in lines) and not _numbered(lines):
            raise table.fault(first, "clearly a name, or a name and a count", "put a tab and a count after each name")
        if all(re.search(r"\w[,;]\w", line) for line in lines):
            log.warning(f"{name}: lines such as {excerpt(first.line)} are read whole; put a tab between any columns")
        if len(lines) > 1 and first.cells[0].lower() in ("word", "words", "token", "term", "item"):
            log.warning(
                f"{name}, line {first.number}: {first.cells[0]!r} is read as a word; remove it if it is a header"
            )
    elif len({len(row.cells) for row in table.sample}) > 4 and len(table.numeric_columns()) > 2:
        raise W2VError(f"{name} looks like a corpus, with rows of over 4 different lengths; list one word a line")
    elif table.separator == SPACE and 2 * sizes.count(1) > len(sizes):
        row = next(row for row in table.sample if len(row.cells) > 1)
        log.warning(
            f"{name}, line {row.number}: {excerpt(row.line)} is read as a word and a count; "
            "if it is one name, put a tab and a count after it"
        )
    elif not table.header and [filled(row.cells) == 1 for row in table.sample[:3]] == [True, False, False]:
        log.warning(
            f"{name}, line {first.number}: {excerpt(first.cells[0])} is read as a word; remove it if it is a title"
        )


def read_word_list(path: str, tokenizer: Tokenizer, may_be_empty: bool = False) -> list[str]:
    """One word or name a line, with or without a count after it, which is ignored."""
    with open_source(path) as source:
        table = _word_table(source.name, source.lines(), _list_fit)
        if not table.sample and may_be_empty:
            return []
        if not table.sample:
            raise W2VError(f"{source.name} lists no words; list one word a line")
        _check_names(table)
        (column,), spellings, words = word_columns(table, 1), _spellings(table), list[str]()
        counted = table.separator != "\t" and column + 1 in table.numeric_columns()
        for row in table:
            word, count = row.cell(column), row.cell(column + 1)
            if table.separator == WHOLE and "\t" in word:
                word = word.split("\t")[0].strip()
            if not word or (count and not looks_numeric(count) and (counted or table.separator == SPACE)):
                raise table.fault(row, "`word` or `word count`", "list one a line, with a tab before any count")
            if len(word) > MAX_TOKEN_BYTES and " " in word:
                raise table.fault(row, f"a name of at most {MAX_TOKEN_BYTES:,} characters", "list one word a line")
            words += map(tokenizer.fold, spellings(word))
    return words
