"""How a caller of the table reader states the rows that it expects."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from w2v_cli.tabular.numerals import looks_numeric

# These are the usual headings of a column of words, and of a column of scores, weights or counts.
WORD_HEADING = re.compile(r"(w|word|term|token|item|node|concept|lemma|verb)s?[ _]?[1-4a-d]?", re.I)
NUMBER_HEADING = re.compile(
    r"((score|sim|similarity|simlex|simverb|relatedness|rating|human|gold|mean|average|avg|weight|count|freq|frequency)"
    r"s?[\W\d_]*)+",
    re.I,
)
TOTAL_LABEL = re.compile(r"((grand|sub)[ -]?)?totals?:?|sum:?", re.I)
MOST_CELLS_EXAMINED = 50
# A row is matched as a string with a letter for each cell: n for a number, t for other text, and e for an empty cell.
_TERMS = {"name": "[nt]", "number": "n", "[number]": "n?", "...": ".*"}


@dataclass(frozen=True)
class Shape:
    """The rows that a kind of table has.

    Each of the `forms` lists a row's cells: `name` is any text, `number` is a number, `[number]` may be absent, and
    `...` is any further cells. The first form is the usual one, such as `name name [number]` for edges. A kind of table
    with conventions of its own overrides the methods.
    """

    forms: tuple[str, ...]
    headings: tuple[re.Pattern[str], ...] = ()  # A row with a cell that matches each of these looks like a header.
    comment_marks: str = "#"  # A line that starts with one of these characters is a comment.
    hashtags: bool = False  # Whether a line that starts with `#name` is a row whenever it has the usual form.
    of_nodes: bool = False  # In files about a graph's nodes, names recur, and a row may end in a `# remark`.
    longest_line: int = 100_000  # A file with more characters in a line is taken for the wrong file.

    @property
    def names(self) -> int:
        """The number of names in a row of the usual form."""
        return self.forms[0].split().count("name")

    def matches(self, cells: Sequence[str], usual_only: bool = False) -> bool:
        """Whether a row has one of the forms. Empty cells at its end do not count."""
        letters = "".join(map(_letter, cells[:MOST_CELLS_EXAMINED])).rstrip("e")
        return bool(_pattern(self.forms[:1] if usual_only else self.forms).fullmatch(letters))

    def fit(self, delimiter: str, rows: Sequence[list[str]]) -> float:
        """Say how well the rows that a delimiter gives suit this shape. The best fit wins, and 0 is none."""
        return sum(map(self.matches, rows))

    def has_usual_headings(self, cells: Sequence[str]) -> bool:
        return bool(self.headings) and all(any(map(heading.fullmatch, cells)) for heading in self.headings)

    def uses_quotes(self, lines: Sequence[str], delimiter: str) -> bool:
        """Whether quotes around a cell are to be removed, in a file that starts with these lines."""
        return True

    def rewrite(self, line: str, delimiter: str) -> str:
        """Turn any notation that is peculiar to this kind of file into plain cells."""
        return line


def _letter(cell: str) -> str:
    if not cell:
        return "e"
    return "n" if looks_numeric(cell) else "t"


@functools.cache
def _pattern(forms: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join("".join(_TERMS[term] for term in form.split()) for form in forms))
