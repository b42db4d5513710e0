"""Whether what is left of a region's capacity takes a multiple of its peak."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _

from mqconsole.regions.levels import HIGH_WATER


class Verdict(TextChoices):
    """Worst first."""

    SHORT = "short", _("Over capacity")
    OUTAGE = "outage", _("Loses partitions")
    TIGHT = "tight", _("Tight")
    UNKNOWN = "unknown", _("Unknown")
    READY = "ready", _("Ready")


class HostLoad(NamedTuple):
    # The region's messages a second that it takes in now, and the brokers that would still serve without it.
    rate: float
    serving_without: int


def busiest(hosts: Mapping[str, HostLoad]) -> str | None:
    """Of those that take in the most, the one that costs the most."""
    return min(hosts, key=lambda name: (-hosts[name].rate, hosts[name].serving_without, name), default=None)


@dataclass(frozen=True)
class Sums:
    """In messages a second. `share_left` is the share of the region's brokers that still serve."""

    factor: float
    peak: float | None
    capacity: float | None
    share_left: float | None

    @property
    def demand(self) -> float | None:
        return self.factor * self.peak if self.peak else None

    @property
    def capacity_left(self) -> float | None:
        return None if self.capacity is None or self.share_left is None else self.capacity * self.share_left

    @property
    def headroom(self) -> float | None:
        return None if self.demand is None or self.capacity_left is None else self.capacity_left - self.demand

    @property
    def max_factor(self) -> float | None:
        """Rounded down to hundredths, so that it is never promised more than it takes."""
        return None if not self.peak or self.capacity_left is None else 100 * self.capacity_left // self.peak / 100

    def verdict(self, *, broken_partitions: int, doubts: bool) -> Verdict:
        """Bad news stands whatever else is unknown. Good news does not."""
        if self.demand is None or self.capacity_left is None:
            return Verdict.UNKNOWN
        if self.demand > self.capacity_left:
            return Verdict.SHORT
        if broken_partitions:
            return Verdict.OUTAGE
        if doubts:
            return Verdict.UNKNOWN
        return Verdict.TIGHT if self.demand >= HIGH_WATER * self.capacity_left else Verdict.READY
