"""Spreads slow-changing readings of a large cluster over a minute."""

import zlib
from collections.abc import Collection

PERIOD_SECONDS = 60.0
# Up to this many names are all read at every poll.
SMALL = 200
# What the first poll takes to have passed since the one before.
USUAL_POLL_SECONDS = 10.0


def due(names: Collection[str], previous_poll: float | None, now: float) -> set[str]:
    """Each name has a fixed moment in the minute, and is due when that moment has passed since the previous poll."""
    elapsed = USUAL_POLL_SECONDS if previous_poll is None else now - previous_poll
    if len(names) <= SMALL or elapsed < 0:
        return set(names)
    return {name for name in names if (now - _moment(name)) % PERIOD_SECONDS <= elapsed}


def _moment(name: str) -> float:
    return zlib.crc32(name.encode(errors="replace")) / 2**32 * PERIOD_SECONDS
