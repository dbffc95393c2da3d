"""Small tables of words and numbers, as people and spreadsheets save them.

`Table` finds the separator, the quoting and the header from the first lines, and streams the rest, so a wrong file
fails at its first wrong row. The functions below it choose columns.
"""

import collections
import csv
import itertools
import logging
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.sources import open_source
from w2v_cli.formats.text import is_number
from w2v_cli.model.tokens import MAX_TOKEN_BYTES, Tokenizer

log = logging.getLogger(__name__)
Line = tuple[int, str]
Fit = Callable[[str, list[list[str]]], float]  # how well lines split at a separator suit a reader

SAMPLE = 200  # lines that decide the layout
MAX_LINE = 100_000  # characters
MAX_ROWS = 2_000_000  # of pairs or questions; a vocabulary may be longer
_MAX_TITLES = 10
_PROSE = 12  # words a line, on average, over which a list of names is running text
_WHOLE, _SPACE = "\n", " "
_SEPARATORS = ("\t", ";", ",", "|", _SPACE)  # in order of preference

_QUOTED = r'"(?:[^"]|"")+"'
_LOCAL_NUMBER = re.compile(r"[-+]?(\d*[.,]?\d+(e[-+]?\d+)?|\d{1,3}([.,]\d{3})+([.,]\d+)?)", re.I | re.A)
_NO_VALUE = {"na", "n/a", "nan", "null", "none", "inf", "infinity"}
_INDEX_NAME = re.compile(r"|#|index|idx|row|rank|n[or]\.?|unnamed: 0", re.I)
_WORD_NAME = re.compile(r"(w|word|term|token|item|node|concept|lemma|verb)s?[ _]?[1-4a-d]?", re.I)
_NUMBER_NAME = re.compile(
    r"((score|sim|similarity|simlex|simverb|relatedness|rating|human|gold|mean|average|avg|weight|count|freq|frequency)"
    r"s?[\W\d_]*)+",
    re.I,
)


class Row(NamedTuple):
    number: int
    line: str
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Table:
    """The rows under any titles and header, to be iterated once. `sample` holds the first of them."""

    def __init__(
        self,
        name: str,
        lines: Iterable[Line],
        fit: Fit,
        literal_quotes: bool = False,
        is_header: Callable[[Row], bool] | None = None,
    ) -> None:
        """With `literal_quotes`, quotes belong to the words unless the whole table is quoted as CSV would be.

        A header is known by its names over numbers. A table of words alone can bring its own test, `is_header`.
        """
        self.name, self._lines = name, _short(name, lines)
        first = list(itertools.islice(self._lines, SAMPLE))
        if first and re.fullmatch(r'"?sep=.?"?', first[0][1]):  # Excel's hint
            del first[0]
        texts = [line for _, line in first]
        self.is_vocabulary = literal_quotes and _is_vocabulary(texts)
        self.separator = "\t" if self.is_vocabulary else _best_separator(texts, fit)
        self._unquote = not self.is_vocabulary and (not literal_quotes or _uses_quotes(texts, self.separator))
        self.sample, self.header = list(self._rows(first)), list[str]()
        if self.separator != _WHOLE and not self.is_vocabulary:
            self._take_header(is_header)

    def __iter__(self) -> Iterator[Row]:
        return itertools.chain(self.sample, self._rows(self._lines))

    def _rows(self, lines: Iterable[Line]) -> Iterator[Row]:
        rows = (Row(number, line, split_row(line, self.separator, self._unquote)) for number, line in lines)
        return (row for row in rows if any(row.cells))

    def _take_header(self, is_header: Callable[[Row], bool] | None) -> None:
        numeric = self.numeric_columns()
        for at, row in enumerate(self.sample[:-1][: _MAX_TITLES + 1]):
            below = self.sample[at + 1 :]
            if row.cells[0].startswith(": ") or row.cells[0] == ":" and is_header:
                return
            names = not is_header and any(map(_NUMBER_NAME.fullmatch, below[0].cells[1:]))
            if names and not any(map(_looks_numeric, (*row.cells[1:3], *below[0].cells))):
                continue  # a title of several cells
            if is_header(row) if is_header else _is_header(row, below, numeric):
                above = (_filled(title.cells) for title in self.sample[:at])
                if self.separator == _SPACE or all(size < len(row.cells) for size in above):
                    self.header, self.sample = row.cells, below
                    # Over its row names, R writes no cell, and pandas an empty one that stripping removes.
                    if all(len(r.cells) == len(row.cells) + 1 and r.cells[0].isdecimal() for r in self.sample):
                        self.header = ["", *row.cells]
                    return
            elif numeric and all(_looks_numeric(row.cell(column)) for column in numeric):
                return

    def drop_titles(self) -> None:
        """Leading rows of one cell, for readers to which such a row means nothing."""
        if not self.header and self.separator != _SPACE:
            titles = itertools.takewhile(lambda row: _filled(row.cells) == 1, self.sample[:-1][:_MAX_TITLES])
            self.sample = self.sample[sum(1 for row in titles if not _ends_in_score(row.line)) :]

    @property
    def width(self) -> int:
        return max((len(row.cells) for row in self.sample), default=0)

    def column(self, column: int) -> list[str]:
        return [row.cell(column) for row in self.sample]

    def heading(self, column: int) -> str:
        return "".join(self.header[column : column + 1])

    def numeric_columns(self) -> list[int]:
        """Judged from the later half of the sample, which is clear of titles."""
        later = self.sample[len(self.sample) // 2 :]
        counts = _numbers_by_column(row.cells for row in later)
        return sorted(column for column, count in counts.items() if 2 * count >= len(later))

    def fault(self, row: Row, shape: str, fix: str = "correct or remove that line") -> W2VError:
        return W2VError(f"{self.name}, line {row.number}: {excerpt(row.line)} is not {shape}; {fix}")


def _short(name: str, lines: Iterable[Line]) -> Iterator[Line]:
    for number, line in lines:
        if len(line) > MAX_LINE:
            raise W2VError(f"{name}, line {number}: over a table's {MAX_LINE:,} characters; is this the right file?")
        yield number, line


def at_most(name: str, lines: Iterable[Line]) -> Iterator[Line]:
    for count, line in enumerate(_short(name, lines)):
        if count == MAX_ROWS:
            raise W2VError(f"{name} is over the limit of {MAX_ROWS:,} rows; check that it is the right file, or cut it")
        yield line


def _raw_cells(line: str, separator: str) -> list[str]:
    if separator != _SPACE:
        return [cell.strip() for cell in line.split(separator)]
    return re.findall(rf"{_QUOTED}(?!\S)|\S+", line) if '"' in line else line.split()


def split_row(line: str, separator: str, unquote: bool = True) -> list[str]:
    if '"' in line and separator in ",;|":
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    if not unquote or '"' not in line:
        return line.split() if separator == _SPACE else list(map(str.strip, line.split(separator)))
    return [_unquoted(cell) for cell in _raw_cells(line, separator)]


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if re.fullmatch(f'{_QUOTED}|""', cell) else cell


def _uses_quotes(lines: Sequence[str], separator: str) -> bool:
    """Whether every word is quoted, or just those that need it."""
    rows = [_raw_cells(line, separator) for line in lines]
    if all(any(_unquoted(cell) != cell for cell in row) for row in rows[len(rows) > 2 :]):
        return True
    special = r'[",]' if separator == _WHOLE else '"'
    return all(
        re.search(r'[",;\s]', cell[1:-1]) if re.fullmatch(_QUOTED, cell) else not re.search(special, cell)
        for row in rows
        for cell in row
    )


def _is_vocabulary(lines: Sequence[str]) -> bool:
    """As `w2v vocab` writes it: any word, a tab and a falling count."""
    counts = [int(line.split("\t")[1]) for line in lines if re.fullmatch(r"[^\t]+\t[0-9]{1,19}", line)]
    return len(counts) == len(lines) and counts == sorted(counts, reverse=True)


def _best_separator(lines: Sequence[str], fit: Fit) -> str:
    fits = {mark: fit(mark, [split_row(line, mark) for line in lines]) for mark in (*_SEPARATORS, _WHOLE)}
    # In a regular table, an empty or faulty cell must not let another way of splitting win.
    for mark in "\t;":
        marks = [line.count(mark) for line in lines if mark in line]
        if fits[mark] >= 1 and len(set(marks)) == 1 and len(marks) > max(0.8 * len(lines), len(lines) - _MAX_TITLES):
            return mark
    return max(fits, key=fits.__getitem__)


def _is_header(row: Row, below: Sequence[Row], numeric: Sequence[int]) -> bool:
    """Whether names, and not faulty values, stand over the numbers. With no numbers, the names must be usual ones."""
    cells, following = row.cells, below[0].cells
    names = list(filter(None, cells))
    if names == list(map(str, range(len(names)))) and len(cells) > 1:  # pandas numbers columns that have no names
        return not cells[0] or not all(map(_looks_numeric, following[:2])) and len(cells) > 2
    if len(cells) == 1:  # over R's row names
        return [other.cell(0) for other in below[:3]] in (["0", "1", "2"], ["1", "2", "3"]) and (
            len(following) == 2 and not _looks_numeric(following[1])
        )
    spilt = len(cells) > len(following) and cells[0].startswith('"')
    if len(names) < 2 and cells[0] or _looks_numeric(cells[0]) or spilt:
        return False
    over = [row.cell(column) for column in numeric if column]
    if not over:
        numbered = len(below) > 1 and all(_looks_numeric(other.cell(0)) for other in below)
        return (
            numbered or not cells[0] and 0 in numeric or any(len(n) > 1 and _WORD_NAME.fullmatch(n) for n in names[:2])
        )
    if any(map(_looks_numeric, over)):  # raters may be numbered
        first = next(filter(None, numeric))
        unlike = len(below) > 2 and 0 not in numeric and all(_looks_numeric(other.cell(first)) for other in below)
        return _is_name(over[0]) and (unlike or any(map(_NUMBER_NAME.fullmatch, over)))
    shifted = len(following) == len(cells) + 1 and following[0].isdecimal()
    return _is_name(cells[-1] if shifted else over[0]) and not _NO_VALUE & set(map(str.lower, over))


def _is_name(cell: str) -> bool:
    return (
        cell[:1].isalpha()
        and cell.lower() not in _NO_VALUE
        and (not any(map(is_number, cell.split())) or any(p.fullmatch(cell) for p in (_WORD_NAME, _NUMBER_NAME)))
    )


def _filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _ends_in_score(line: str) -> bool:
    return bool(re.search(r"[\s,;]-?\d*[.,]\d+$", line))


def _bare(cell: str) -> str:
    """Without the marks that can only group thousands."""
    return re.sub(r"(?<=\d)[ '’\xa0\u202f](?=\d{3}\b)", "", cell).replace("−", "-")


def _looks_numeric(cell: str) -> bool:
    if len(cell) < 20 and cell.isascii() and cell.isdigit():  # the common case, for speed
        return True
    if is_number(cell):
        return math.isfinite(float(cell))
    return cell[-1:].isdigit() and bool(_LOCAL_NUMBER.fullmatch(_bare(cell)))


def _grouped(mark: str) -> str:
    return rf"^[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(?![\d{mark}])"


def _numbers_by_column(rows: Iterable[Sequence[str]]) -> collections.Counter[int]:
    return collections.Counter(at for cells in rows for at, cell in enumerate(cells[:50]) if _looks_numeric(cell))


def _numbers(table: Table, cells: Sequence[Line]) -> list[float]:
    """The column as a whole says whether its commas are decimal or group thousands."""
    odd = [(number, _bare(cell)) for number, cell in cells if not is_number(cell)]
    if not odd:
        return [float(cell) for _, cell in cells]
    commas = [(number, cell) for number, cell in odd if "," in cell]
    if any(re.search(r"\.\d{3}[.,]", cell) for _, cell in odd):
        group = "."
    elif (
        table.separator == ";"
        and not any(re.search(r",\d{3}[.,]", cell) for _, cell in commas)
        or not all(re.search(_grouped(","), cell) for _, cell in commas)
        or not commas
    ):
        group = ""
    elif any(cell.count(",") > 1 or "." in cell for _, cell in cells):
        group = ","
    else:
        number, cell = commas[0]
        raise W2VError(
            f"{table.name}, line {number}: the comma in {excerpt(cell)} could be decimal or mark thousands; "
            f"write {cell.replace(',', '.')} or {cell.replace(',', '')}"
        )
    values = []
    for number, cell in cells:
        text = _bare(cell)
        if group and re.search(_grouped(group), text):
            text = text.replace(group, "")
        if not is_number(text := text.replace(",", ".")) or not math.isfinite(float(text)):
            raise W2VError(f"{table.name}, line {number}: {excerpt(cell)} is not a number; correct that line")
        values.append(float(text))
    return values


def with_cells(*widths: int) -> Fit:
    """For rows of words alone, such as questions or `node label`. Earlier widths are preferred."""

    def fit(separator: str, rows: list[list[str]]) -> float:
        sizes = collections.Counter(map(_filled, rows))
        return max(sizes[width] / (len(rows) + 1) * 0.9**rank for rank, width in enumerate(widths))

    return fit


def with_number(words: int) -> Fit:
    """For rows of `words` words and a number."""

    def fit(separator: str, rows: list[list[str]]) -> float:
        rows = [cells for cells in rows if _filled(cells) > words]
        return max(_numbers_by_column(rows).values(), default=0)

    return fit


def _first_word(table: Table, words: int) -> int:
    """The first column that is neither empty nor a row index."""
    start = next((column for column in range(table.width) if any(table.column(column))), 0)
    first, heading = table.column(start), table.heading(start)
    if table.is_vocabulary or table.width <= start + words or not all(map(str.isdecimal, first)):
        return start
    if table.header and _INDEX_NAME.fullmatch(heading):
        return start + (not _NUMBER_NAME.fullmatch(table.heading(start + 1)) or table.width > start + words + 1)
    if _WORD_NAME.fullmatch(heading):
        return start
    after = range(start + 1, start + 1 + words)
    if all(_WORD_NAME.fullmatch(table.heading(column)) for column in after):
        return start + 1
    if set(after) & set(table.numeric_columns()):
        return start
    if words == 1 and table.header and not _NUMBER_NAME.fullmatch(heading):
        raise W2VError(
            f"{table.name}: the words could be in column {excerpt(heading)} or {excerpt(table.heading(start + 1))}; "
            "name the right one `word`"
        )
    return start + 1


def _may_be_index(table: Table, words: int) -> bool:
    """Whether the first column counts the rows, with ids and a number after it."""
    first = table.column(0)
    counts = any(first == list(map(str, range(start, start + len(first)))) for start in (0, 1))
    ids = all(cell.isdecimal() for column in range(1, words + 1) for cell in table.column(column))
    return counts and ids and len(first) > 2 and table.width > words + 1 and not _WORD_NAME.fullmatch(table.heading(0))


def _word_columns(table: Table, words: int, score: int | None = None) -> list[int]:
    start, numeric = _first_word(table, words), table.numeric_columns()
    if not start and _may_be_index(table, words):
        start = int(score is not None and score > words)
        if score is None:
            fix = "pass --score-column 4" if words == 2 else "remove that column"
            log.warning(f"{table.name}: column 1 counts the rows, and is read as words; if it is an index, {fix}")
    named = [column for column, name in enumerate(table.header) if _WORD_NAME.fullmatch(name)]
    if len(named) == words and (start + words in named or start + words not in numeric):
        return named
    return [column for column in range(start, start + words + 1) if column != score][:words]


def _named_column(table: Table, choice: str) -> int:
    names = [name.casefold() for name in table.header]
    if choice.isdecimal() and len(choice) < 9 and 0 < int(choice) <= table.width:
        return int(choice) - 1
    if names.count(choice.strip().casefold()) == 1:
        return names.index(choice.strip().casefold())
    known = f" or one of {excerpt(', '.join(filter(None, table.header)), 200)}" if names else ", as it has no header"
    raise W2VError(
        f"{table.name} has no single column {excerpt(choice)}; "
        f"give --score-column a number from 1 to {table.width}{known}"
    )


def _score_column(table: Table, words: Sequence[int]) -> int | None:
    """The column that the header names as the score, or else the first numbers after the words."""
    counts = _numbers_by_column(row.cells for row in table.sample)
    named = [at for at, name in enumerate(table.header) if _NUMBER_NAME.fullmatch(name) and at not in words]
    later = sorted(column for column in counts if column > words[-1])
    if table.separator == "," and table.header and later:
        for row in table.sample:
            if len(row.cells) > len(table.header) and row.cells[-1].isdecimal() and row.cells[-2].isdecimal():
                log.warning(
                    f"{table.name}, line {row.number}: more cells than the header has; "
                    "if a comma is inside a number, put the number in quotes"
                )
                break
    if len(named) == 1 and (counts[named[0]] or not later):
        return named[0]
    column = next((column for column in later if column in named), later[0] if later else None)
    if column is not None and len(later) > 1:
        heading = f" ({table.heading(column)})" * bool(table.heading(column))
        fix = "--score-column chooses" if len(words) == 2 else "name the right one `weight` in a header row"
        log.warning(f"{table.name} has several columns of numbers; using column {column + 1}{heading}; {fix}")
    return column


def scored_rows(table: Table, words: int, shape: str, choice: str | None = None) -> list[tuple[int, list[str], float]]:
    """Each row's line number, words and score. `choice` is the score's column, by name or number from 1."""
    table.drop_titles()
    score = _named_column(table, choice) if choice and table.sample else None
    columns = _word_columns(table, words, score)
    score = _score_column(table, columns) if score is None else score
    if score is None:
        raise W2VError(
            f"{table.name} has no {shape} row in its first {SAMPLE} lines; "
            "check that it is the right file, or pick its columns with `cut -f`"
        )
    keys, cells = [], []
    for row in table:
        if not all(key := list(map(row.cell, columns))) or not _looks_numeric(cell := row.cell(score)):
            raise table.fault(row, f"{shape}, with a number in column {score + 1}")
        keys.append(key)
        cells.append((row.number, cell))
    return [(number, key, value) for (number, _), key, value in zip(cells, keys, _numbers(table, cells), strict=True)]


def without_comments(lines: Iterable[Line]) -> Iterator[Line]:
    return ((number, line) for number, line in lines if not line.startswith(("#", '"# ')))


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
    if not (table.is_vocabulary and table.sample and all(re.fullmatch(_QUOTED, word) for word in table.column(0))):
        return lambda word: [word]
    log.warning(f"every word of {table.name} is in quotes; each is taken both with and without them")
    return lambda word: list(dict.fromkeys([word, _unquoted(word)]))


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
    if separator == _WHOLE:
        return 0.5
    wide = [cells for cells in rows if len(cells) > 1]
    if separator == "\t" and wide:
        return max(0.9, with_number(1)(separator, rows))
    if separator == _SPACE:
        counted = sum(_looks_numeric(cells[1]) for cells in wide)
        if wide and _numbered([" ".join(cells) for cells in rows]):
            return 0
        if counted and (counted == len(wide) or 2 * counted >= len(rows)):
            return counted - 0.1
        indexed = all(cells[0].isdecimal() and (len(cells) == 2 or cells[2].isdecimal()) for cells in wide[1:])
        return 0.6 * (len(wide) > 2 and len(wide) >= len(rows) - 1 and indexed)
    counted = max(_numbers_by_column(cells[1:] for cells in wide if _filled(cells) > 1).values(), default=0)
    if counted and 2 * counted >= len(rows) - sum(not any(cells) for cells in rows) - (len(wide) > counted):
        return counted
    if len(wide) < max(2, len(rows) - 1):
        return 0
    padded = all(_filled(cells) <= 1 for cells in wide)
    indexed = all(cells[0].isdecimal() for cells in wide[1:])
    return 0.8 * (padded or indexed or any(map(_WORD_NAME.fullmatch, wide[0])))


def _check_names(table: Table) -> None:
    """Refuse a corpus, and say where a line could be read in two ways."""
    name, lines, first = table.name, [row.line for row in table.sample], table.sample[0]
    sizes = [len(line.split()) for line in lines]
    if table.separator == _WHOLE:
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
    elif table.separator == _SPACE and 2 * sizes.count(1) > len(sizes):
        row = next(row for row in table.sample if len(row.cells) > 1)
        log.warning(
            f"{name}, line {row.number}: {excerpt(row.line)} is read as a word and a count; "
            "if it is one name, put a tab and a count after it"
        )
    elif not table.header and [_filled(row.cells) == 1 for row in table.sample[:3]] == [True, False, False]:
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
        (column,), spellings, words = _word_columns(table, 1), _spellings(table), list[str]()
        counted = table.separator != "\t" and column + 1 in table.numeric_columns()
        for row in table:
            word, count = row.cell(column), row.cell(column + 1)
            if table.separator == _WHOLE and "\t" in word:
                word = word.split("\t")[0].strip()
            if not word or (count and not _looks_numeric(count) and (counted or table.separator == _SPACE)):
                raise table.fault(row, "`word` or `word count`", "list one a line, with a tab before any count")
            if len(word) > MAX_TOKEN_BYTES and " " in word:
                raise table.fault(row, f"a name of at most {MAX_TOKEN_BYTES:,} characters", "list one word a line")
            words += map(tokenizer.fold, spellings(word))
    return words
