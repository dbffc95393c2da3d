"""The processes that share a run. `cluster` has a team of several."""

from collections.abc import Sequence
from typing import Any


class Team:
    """Of one."""

    rank, size = 0, 1

    def trade(self, parcels: Sequence[Any]) -> list[Any]:
        """Give each rank its parcel, and get one from each. All ranks must call it together."""
        return list(parcels)

    def share(self, value: Any) -> list[Any]:
        """Every rank's value."""
        return self.trade([value] * self.size)

    def check(self) -> None:
        """Stop if another rank has."""
