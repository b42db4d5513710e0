"""Members are the one reading that a large cluster does not repeat at every poll."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mqconsole.brokers.errors import DriverError
from mqconsole.brokers.kafka.groups import Listing
from mqconsole.brokers.kafka.members import Described, Membership

GROUPS_PER_POLL = 200
MAX_AGE_SECONDS = 60


class _Kept(NamedTuple):
    listing: Listing
    membership: Membership
    read_at: float


@dataclass(slots=True)
class MemberRota:
    _kept: dict[str, _Kept] = field(default_factory=dict)
    _last_poll: float = 0.0

    def due(self, live: Sequence[Listing], now: float) -> list[Listing]:
        """Whatever is new, changed, unsettled or too old; then the oldest of the rest, for an even share each poll."""
        urgent, rest = [], []
        for listing in live:
            kept = self._kept.get(listing.name)
            settled = kept and kept.listing == listing and listing.state == "stable"
            if kept and settled and now - kept.read_at < MAX_AGE_SECONDS:
                rest.append(listing)
            else:
                urgent.append(listing)
        share = max(GROUPS_PER_POLL, int(len(live) * (now - self._last_poll) / MAX_AGE_SECONDS) + 1)
        return urgent + sorted(rest, key=lambda listing: self._kept[listing.name].read_at)[:share]

    def merge(self, live: Sequence[Listing], described: Described, now: float) -> Described:
        """Every live group's members: as just described, or else as kept."""
        merged: dict[str, Membership | DriverError] = {}
        kept = {}
        for listing in live:
            name = listing.name
            membership = described.get(name)
            if isinstance(membership, DriverError):
                merged[name] = membership
            else:
                kept[name] = _Kept(listing, membership, now) if membership else self._kept[name]
                merged[name] = kept[name].membership
        self._kept, self._last_poll = kept, now
        return merged
