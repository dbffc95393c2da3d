"""Refusing ids that a spreadsheet has rounded, since different things then share one id."""

import re
from collections.abc import Iterable

from w2v_cli.errors import W2VError

# Python and DuckDB both read these patterns.
SCIENTIFIC = r"\d(?:[.,]\d+)?[eE]\+\d\d"
_ZEROED = r"\d{15}0+"  # A spreadsheet keeps 15 digits of a number.
DOUBTFUL_ID = SCIENTIFIC + r"|\d{16,}"
_FEWEST_ZEROED = 5  # A few long ids could all end in 0 by chance.


def refuse_rounded_ids(place: str, ids: Iterable[str]) -> None:
    """Check a file's distinct ids. Only those that match DOUBTFUL_ID need be given."""
    doubtful = re.findall(f"(?m)^(?:{DOUBTFUL_ID})$", "\n".join(ids))
    rounded = [text for text in doubtful if re.fullmatch(SCIENTIFIC, text)]
    if len(doubtful) >= _FEWEST_ZEROED and all(re.fullmatch(_ZEROED, text) for text in doubtful):
        rounded = doubtful
    if rounded:
        raise W2VError(
            f"{place} has ids such as {rounded[0]}, which look rounded by a spreadsheet, so different ids may have "
            "merged; export the table again with that column as text or, if the ids are right, put a letter before each"
        )
