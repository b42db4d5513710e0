"""From a stated need to a topic's size in one region, and what it does to the region's level."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from django.utils.translation import gettext as _

from mqconsole.regions.levels import HIGH_WATER, Level, Levels
from mqconsole.topics.planning.placement import host_count
from mqconsole.topics.planning.settings import HOUR_MS, whole_number
from mqconsole.topics.planning.site import Site
from mqconsole.workflow.plans import Finding, warning

DEFAULT_REPLICAS = 3
DEFAULT_PARTITIONS = 3
DEFAULT_QUEUES_PER_GROUP = 4
DEFAULT_MESSAGE_BYTES = 1000
PARTITION_BYTES_PER_SECOND = 10 * 2**20
MAX_PARTITIONS = 10_000


@dataclass(frozen=True)
class Wanted:
    name: str
    partitions: int | None = None
    replicas: int | None = None
    config: Mapping[str, str] = field(default_factory=dict)
    ordered: bool = False
    peak_rate: float | None = None
    message_bytes: int | None = None
    retention_hours: float | None = None


@dataclass(frozen=True)
class Size:
    partitions: int
    copies: int
    # What the request itself sets; and that on top of the profile's defaults.
    asked: Mapping[str, str]
    config: Mapping[str, str]


def size_in(site: Site, wanted: Wanted) -> Size:
    asked = dict(wanted.config)
    if site.replicas_per_topic and wanted.retention_hours is not None:
        asked["retention.ms"] = str(round(wanted.retention_hours * HOUR_MS))
    if site.replicas_per_topic:
        # Brokers that are down count too: a passing fault must not make a topic with fewer copies for good.
        hosts = host_count([*site.brokers, *site.unavailable])
        copies = wanted.replicas or site.rules.replicas or min(DEFAULT_REPLICAS, hosts)
    else:
        copies = site.group_size
    return Size(wanted.partitions or _partitions_for(site, wanted), copies, asked, {**site.rules.config, **asked})


def _partitions_for(site: Site, wanted: Wanted) -> int:
    brokers, rate = max(len(site.brokers), 1), wanted.peak_rate or 0
    usual = DEFAULT_PARTITIONS if site.replicas_per_topic else DEFAULT_QUEUES_PER_GROUP * brokers
    volume = rate * (wanted.message_bytes or DEFAULT_MESSAGE_BYTES)
    needed = math.ceil(max(rate / site.rules.partition_rate, volume / PARTITION_BYTES_PER_SECOND))
    if needed <= usual:
        return usual
    # Past one for each broker, only a multiple lets them all lead the same number.
    return min(needed if needed < brokers else math.ceil(needed / brokers) * brokers, MAX_PARTITIONS)


def disk_needed(site: Site, wanted: Wanted, size: Size) -> float | None:
    """At its peak rate all the time, so an upper bound. None where nothing bounds it."""
    if not wanted.peak_rate:
        return 0
    settings, bounds = {**site.defaults, **size.config}, []
    if (milliseconds := whole_number(settings.get("retention.ms"))) is not None and milliseconds >= 0:
        bounds.append(wanted.peak_rate * (wanted.message_bytes or DEFAULT_MESSAGE_BYTES) * milliseconds / 1000)
    if (each := whole_number(settings.get("retention.bytes"))) is not None and each >= 0:
        bounds.append(each * size.partitions)
    return min(bounds) * size.copies if bounds else None


def levels_after(site: Site, wanted: Wanted, size: Size) -> Levels:
    levels, disk = site.levels, disk_needed(site, wanted, size)
    return replace(
        levels,
        peak=levels.peak.plus(wanted.peak_rate or 0),
        disk=replace(levels.disk, complete=False) if disk is None else levels.disk.plus(disk),
        partitions=levels.partitions.plus(size.partitions * size.copies),
    )


def _named(levels: Levels) -> dict[str, tuple[str, Level]]:
    return {
        "peak": (_("Peak, messages/s"), levels.peak),
        "disk": (_("Disk"), levels.disk),
        "partitions": (_("Partitions, with replicas"), levels.partitions),
    }


def stored_levels(before: Levels, after: Levels) -> dict[str, Any]:
    def stored(level: Level) -> dict[str, Any]:
        return {**asdict(level), "share": level.share, "percent": level.percent, "tone": level.tone}

    return {
        name: {"label": label, "before": stored(getattr(before, name)), "after": stored(level)}
        for name, (label, level) in _named(after).items()
    }


def level_findings(region: str, after: Levels) -> list[Finding]:
    """The approver decides: a stated peak is a guess, and a capacity is a plan."""
    findings = []
    for label, level in _named(after).values():
        if level.share is not None and level.share >= HIGH_WATER:
            text = _("%(what)s: the region %(region)s would be at %(percent)s%% of its capacity.")
            message = text % {"what": label, "region": region, "percent": level.percent}
            findings.append(warning("over_capacity" if level.share > 1 else "high_water", message))
    return findings
