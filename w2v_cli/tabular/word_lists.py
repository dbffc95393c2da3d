"""Lists of words or names, alone or with weights."""

import itertools
import math
import re

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.model.tokens import MAX_TOKEN_BYTES, Tokenizer
from w2v_cli.tabular.cells import TAB, TOTAL_LABEL
from w2v_cli.tabular.columns import scored_rows, word_columns
from w2v_cli.tabular.names import has_id_heading
from w2v_cli.tabular.options import TableOptions
from w2v_cli.tabular.reader import SmallTable, open_lines

_COMMENT = re.compile(r"# +[^\d\s][^\t]*$")  # `# 12` is the word `#` and its count.
_COUNTED = re.compile(r"[^\t]+\t[0-9]{1,19}")
_PROSE = 12  # A list with more words a line than this, on average, is running text.


def read_word_list(
    path: str, tokenizer: Tokenizer, encoding: str | None = None, may_be_empty: bool = False
) -> list[str]:
    """Read one whole name from each line, up to any tab, or else a column of a .csv file or of one with suffixes."""
    with open_lines(path, TableOptions(encoding=encoding, has_flags=False)) as lines:
        texts = [text.partition(TAB)[0] for text in lines.first_texts()]
        has_layout = lines.options.delimiter or lines.options.columns or lines.options.header
        if texts and (has_layout or re.search(r"\.csv(\.\w+)?$", lines.name, re.I)):
            table = SmallTable(lines, has_id_heading, ["1"], _COMMENT)
            (column,) = word_columns(table, 1)
            words = [row.cell(column) for row in table]
        elif sum(len(text.split()) for text in texts) > _PROSE * len(texts):
            raise W2VError(f"{lines.name} looks like running text, at over {_PROSE} words a line; list one name a line")
        else:
            words = [line.strip().partition(TAB)[0].strip() for line in itertools.dropwhile(_COMMENT.match, lines)]
    if not any(words) and not may_be_empty:
        raise W2VError(f"{lines.name} lists no words; list one word on each line")
    if long := next((word for word in words if len(word) > MAX_TOKEN_BYTES and " " in word), None):
        raise W2VError(f"{lines.name}: {excerpt(long)} is over {MAX_TOKEN_BYTES:,} characters; list one name a line")
    return [tokenizer.fold(word) for word in words if word]


def read_weights(path: str, tokenizer: Tokenizer, encoding: str | None = None) -> dict[str, float]:
    """Read `word weight` rows. A word that is listed twice gets the sum, and a last row of totals is skipped."""
    with open_lines(path, TableOptions(encoding=encoding, has_flags=False)) as lines:
        if all(map(_COUNTED.fullmatch, lines.first_texts())):  # `w2v vocab` quotes nothing, and a word may be `"`.
            lines = lines.rewritten(lambda line: '"' + line.replace('"', '""').replace(TAB, '"\t') if line else "")
        rows = scored_rows(SmallTable(lines, lambda *_: False, comment=_COMMENT), 1)
    if not rows:
        raise W2VError(f"{lines.name} holds no weights; write `word weight` rows")
    is_the_sum = math.isclose(rows[-1][1], sum(weight for _, weight in rows[:-1]), rel_tol=0.01)
    if is_the_sum and TOTAL_LABEL.fullmatch(rows[-1][0].cells[0]):
        rows.pop()
    weights: dict[str, float] = {}
    for row, weight in rows:
        word = tokenizer.fold(row.cells[0])
        if not 0 <= weight < 1e300:
            raise W2VError(f"{lines.name}, line {row.number}: the weight of {excerpt(word)} must be from 0 to 1e300")
        weights[word] = weights.get(word, 0) + weight
    return weights
