"""A rate for each row, as a multiple of the run's. A constant factor on a row's steps moves no optimum."""

import numpy as np

from w2v_cli.config.settings import Settings

# A row's rate falls as the cube root of its use, much as Adagrad would have it, with no state to keep.
USE_POWER = 1 / 3
FASTEST = 3.0
NEW_ROW = 5  # tokens: a row that has seen about this many still counts as new
AGE_POWER = 0.75


def rates_by_use(settings: Settings, uses: np.ndarray) -> np.ndarray:
    """Rare rows take longer steps than common ones, and the mean step stays as it was."""
    if not settings.row_rates:
        return np.ones(len(uses))
    rates = uses**-USE_POWER
    return np.minimum(rates / np.average(rates, weights=uses), FASTEST)


def rates_by_age(settings: Settings, seen: np.ndarray, growth: float) -> np.ndarray:
    """In an update, a row moves less the more its past outweighs what it can expect to see now.

    `seen` is the tokens that each row has been trained on, and `growth` the new text's size over the old's. What
    counts is the number expected, not the number that came: a rate that rose with a day's luck would favour it.
    A common row's rate comes out in proportion to `growth`, so that each day's text weighs as much as any other's.
    """
    return 1 / (1 + settings.inertia / growth * (growth * seen / (growth * seen + NEW_ROW)) ** AGE_POWER)
