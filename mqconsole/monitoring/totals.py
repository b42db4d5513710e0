"""Sums that carry the unknown forward."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mqconsole.monitoring.packing import Integers
from mqconsole.monitoring.trends import Floats

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Totals:
    """One figure for each of several objects: NaN where no part is known, and `complete` where every part is."""

    values: Floats
    complete: Flags

    def where(self, known: Flags | bool) -> "Totals":
        return Totals(np.where(known, self.values, np.nan), self.complete & known)

    def unless_more(self, sure: Flags | bool) -> "Totals":
        """Where parts may exist that were not seen, the sum is a lower bound, and a sum of nothing is unknown."""
        return Totals(np.where(sure | (self.values > 0), self.values, np.nan), self.complete & sure)

    def plain(self, digits: int | None = None) -> list[Any]:
        """As the database takes them: whole numbers unless `digits` is given, and None for unknown."""
        unknown = np.isnan(self.values)
        filled = np.where(unknown, 0, self.values)
        return np.where(unknown, None, filled.round(digits) if digits else filled.astype(np.int64)).tolist()  # type: ignore[call-overload,no-any-return]


def total(values: Floats, owners: Integers, size: int, counted: Flags | None = None) -> Totals:
    """Add each counted value to its owner, a position below `size`. An owner with no parts has zero."""
    if counted is not None:
        values, owners = values[counted], owners[counted]
    unknown = np.isnan(values)
    sums = np.bincount(owners, np.where(unknown, 0, values), size).astype(np.float64)
    missing, known = count(unknown, owners, size), count(~unknown, owners, size)
    return Totals(np.where((known == 0) & (missing > 0), np.nan, sums), missing == 0)


def count(flags: Flags, owners: Integers, size: int) -> Integers:
    return np.bincount(owners[flags], minlength=size)
