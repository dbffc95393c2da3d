"""A learning rate for each row, as a multiple of the run's. A constant factor on a row's steps moves no optimum."""

import numpy as np

from w2v_cli.config.settings import Settings

# A row's rate falls as the cube root of its use, much as Adagrad would have it, with no state to keep.
USE_POWER = 1 / 3
FASTEST = 3.0  # No row's rate is more than this multiple.
NEW_ROW = 5  # A row that has been trained on about this many tokens still counts as new.
AGE_POWER = 0.75


def rates_by_use(settings: Settings, uses: np.ndarray) -> np.ndarray:
    """Return the rates of --row-rates. Rare rows take longer steps than common ones, and the mean step is unchanged."""
    if not settings.row_rates:
        return np.ones(len(uses))
    rates = uses**-USE_POWER
    return np.minimum(rates / np.average(rates, weights=uses), FASTEST)


def rates_by_age(settings: Settings, seen: np.ndarray, growth: float) -> np.ndarray:
    """Return the rates of --inertia, by which an update slows each row according to how much it has been trained.

    `seen` is the number of tokens that each row has been trained on, and `growth` is the new text's size over the
    old's. The rate depends on the number of tokens that a row can expect now, and not on the number that came, which
    would favour a day's luck. A common row's rate is in proportion to `growth`, so every day's text weighs the same.
    """
    return 1 / (1 + settings.inertia / growth * (growth * seen / (growth * seen + NEW_ROW)) ** AGE_POWER)
