"""Warning of ids that were probably damaged before the table was saved, so that different things share one."""

import logging
import re
from collections.abc import Iterable

from w2v_cli.errors import excerpt

log = logging.getLogger(__name__)
# Python and DuckDB both read these patterns.
_MISSING = r"NULL|null|\\N|None|NaN|nan|<NA>|NA|N/A|#N/A|undefined"
_SCIENTIFIC = r"\d(?:[.,]\d+)?[eE]\+\d\d"
_ZEROED = r"\d{15}0+"  # A spreadsheet keeps 15 digits of a number.
_LONG_NUMBER = r"\d{16,}"
DOUBTFUL_ID = f"{_MISSING}|{_SCIENTIFIC}|{_LONG_NUMBER}"
_FEWEST_ZEROED = 5  # A few long ids could all end in 0 by chance.


def warn_of_doubtful_ids(name: str, column: str | None, ids: Iterable[str]) -> None:
    """Warn about a file's distinct ids. Only those that match DOUBTFUL_ID need be given."""
    doubtful = re.findall(f"(?m)^(?:{DOUBTFUL_ID})$", "\n".join(ids))
    place = name if column is None else f"the column {excerpt(column)} of {name}"
    missing = [text for text in doubtful if re.fullmatch(_MISSING, text)]
    if missing:
        fix = f"pass --where '{column or 'COLUMN'} != {missing[0]}'"
        log.warning(
            f"{place} has the id {missing[0]}, which looks like a missing value; all its rows are taken as one id. "
            f"To leave them out, {fix}"
        )
    rounded = [text for text in doubtful if re.fullmatch(_SCIENTIFIC, text)]
    long_numbers = [text for text in doubtful if re.fullmatch(_LONG_NUMBER, text)]
    if len(long_numbers) >= _FEWEST_ZEROED and all(re.fullmatch(_ZEROED, text) for text in long_numbers):
        rounded += long_numbers
    if rounded:
        log.warning(
            f"{place} has ids such as {rounded[0]}, which look rounded by a spreadsheet, so different ids may have "
            "merged; export the table again with that column as text"
        )
