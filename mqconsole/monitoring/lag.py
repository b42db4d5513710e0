"""The one definition of lag."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from mqconsole.monitoring.packing import Integers

# What stands in an array of offsets where there is none.
UNKNOWN = -1
NO_COMMIT = -2


class RowState(IntEnum):
    OK = 0
    EXPIRED = 1
    NO_COMMIT = 2
    AHEAD = 3
    UNKNOWN = 4


class Lag(NamedTuple):
    """`messages` and `expired` are UNKNOWN unless the state is OK or EXPIRED."""

    state: Integers
    messages: Integers
    expired: Integers


def measure_lag(commits: Integers, starts: Integers, ends: Integers) -> Lag:
    """Data deleted before it was read is expired, and is no part of the lag."""
    state = np.select(
        [(commits == UNKNOWN) | (ends == UNKNOWN), commits == NO_COMMIT, commits > ends, commits < starts],
        [RowState.UNKNOWN, RowState.NO_COMMIT, RowState.AHEAD, RowState.EXPIRED],
        RowState.OK,
    )
    known = state <= RowState.EXPIRED
    return Lag(
        state,
        np.where(known, np.maximum(ends - np.maximum(commits, starts), 0), UNKNOWN),
        np.where(known, np.maximum(starts - commits, 0), UNKNOWN),
    )
