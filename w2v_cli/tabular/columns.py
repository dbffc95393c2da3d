"""Finding the columns of the words and of the score, in rated pairs, word lists and weights."""

import itertools
import math
from collections.abc import Sequence

from w2v_cli.errors import W2VError
from w2v_cli.tabular.cells import Row
from w2v_cli.tabular.numerals import column_values
from w2v_cli.tabular.reader import SmallTable

MAX_ROWS = 2_000_000  # The most pairs, questions or weights in a file.
_CHOOSE = {
    1: "name them, as in FILE@columns=WORD for a list or FILE@columns=WORD,WEIGHT for weights",
    2: "name them and the score, as in FILE@columns=WORD1,WORD2,SCORE",
}
_WORD_HEADING = r"(word|token|item)[ _]?[12]?"
_SCORE_HEADING = (
    r"((score|sim(ilarity|lex|verb)?|relatedness|rating|human|gold|mean|average|avg|weight|count)s?[\W\d_]*)+"
)


def word_columns(table: SmallTable, count: int, score: int | None = None) -> list[int]:
    """Return the columns of a row's `count` words, which are the first ones of text, or else numeric ids."""
    if len(named := table.headed(_WORD_HEADING)) == count:
        return named
    scores = table.headed(_SCORE_HEADING) if score is None else [score]
    columns = [column for column in table.columns(count + len(scores)) if column not in scores]
    numbered = [list(map(str, range(first, first + len(table.layout.sample)))) for first in (0, 1)]
    counts_rows = table.cells(columns[0]) in numbered
    after_numbers = itertools.dropwhile(table.numeric.__contains__, columns)
    texts = list(itertools.takewhile(lambda column: column not in table.numeric, after_numbers))
    if scores and sum(column < scores[0] for column in texts) >= count:  # Any text after the score is a note.
        texts = [column for column in texts if column < scores[0]]
    words = [column for column in texts if len(texts) == count or not _holds_tags(table.cells(column))]
    if len(words) == count and (count > 1 or texts[0] == columns[0] or counts_rows):
        return words
    # Ids, and then a whole number and a score, could also be an index or a tag, ids and a score.
    are_ids = all(cell.isdecimal() for column in columns[1 : count + 1] for cell in table.cells(column))
    if len(texts) < count and not (are_ids and len(columns) > count + (not scores)):
        return columns[:count]
    if len(texts) < count and score is not None and columns[0] in table.numeric:
        return columns[1 : count + 1] if counts_rows and score > count else columns[:count]
    raise table.doubt("the words", columns, _CHOOSE[count])


def _holds_tags(cells: Sequence[str]) -> bool:
    """Whether a column has a few values that recur, as SimLex's parts of speech do."""
    return len(set(cells)) <= min(5, len(cells) / 2) or set(cells) <= set("ANV")


def scored_rows(table: SmallTable, count: int, choice: str | None = None) -> list[tuple[Row, float]]:
    """Return each row as its `count` words, with its score. `choice` is the score's column, if the user gave it."""
    score = table.find_column(choice) if choice else None
    words = word_columns(table, count, score)
    score = _score_column(table, words) if score is None else score
    form = f"`{'word ' * count}number`, with the number in column {score + 1}"
    rows: list[Row] = []
    for row in table:
        if len(rows) == MAX_ROWS:
            raise W2VError(f"{table.name} is over the limit of {MAX_ROWS:,} rows; is this the right file?")
        if not all(map(row.cell, [*words, score])) or len(row.cells) > table.layout.width:
            raise table.fault(row, form)
        rows.append(row)
    cells = [row.cells[score] for row in rows]
    values = column_values(cells, table.layout.delimiter, lambda index: table.place(rows[index].number))
    for row, value in zip(rows, values, strict=True):
        if not math.isfinite(value):
            raise table.fault(row, form)
    return [(Row(row.number, list(map(row.cell, words))), value) for row, value in zip(rows, values, strict=True)]


def _score_column(table: SmallTable, words: Sequence[int]) -> int:
    numeric = [column for column in table.columns(len(words) + 1) if column in table.numeric and column not in words]
    named = [column for column in table.headed(_SCORE_HEADING) if column not in words]
    if len(words) == 2:  # These name the weight of a word, but not the rating of a pair.
        named = [column for column in named if column not in table.headed("weights?|counts?")]
    later = named or [column for column in numeric if column > words[-1]] or numeric or [words[-1] + 1]
    # Published benchmarks with no header put the mean first, and then its spread or the single votes.
    if len(later) > 1 and (table.header or all(map(str.isdecimal, table.cells(later[0])))):
        fix = "name it with --score-column" if len(words) == 2 else _CHOOSE[1]
        raise table.doubt("the score", later, fix)
    return later[0]
