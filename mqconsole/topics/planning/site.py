"""Where a topic's partitions can go, and the layout that they get there."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from mqconsole.brokers.changes import Layout
from mqconsole.brokers.readings import Partition
from mqconsole.topics.planning.placement import Broker, place
from mqconsole.workflow.plans import Finding, blocker, note, warning


@dataclass(frozen=True)
class Site:
    cluster: str
    region: str
    replicas_per_topic: bool
    # Kafka's brokers, or RocketMQ's broker groups, that can take partitions now; and those that can't.
    brokers: tuple[Broker, ...]
    unavailable: tuple[str, ...] = ()


@dataclass(frozen=True)
class Placed:
    """The whole layout, or None with a blocker among the findings."""

    layout: Layout | None
    findings: list[Finding]


def layout_of(partitions: Sequence[Partition], replicas_per_topic: bool) -> Layout:
    if replicas_per_topic:
        return Layout(replicas=tuple(partition.replicas for partition in partitions))
    return Layout(queues=dict(Counter(str(partition.broker) for partition in partitions)))


def size_of(layout: Layout) -> int:
    return len(layout.replicas) + sum(layout.queues.values())


def stored_layout(layout: Layout) -> dict[str, Any]:
    if layout.replicas:
        return {"replicas": [list(keys) for keys in layout.replicas]}
    return {"queues": dict(layout.queues)}


def load_layout(stored: Mapping[str, Any]) -> Layout:
    return Layout(tuple(map(tuple, stored.get("replicas", ()))), stored.get("queues", {}))


def shares(layout: Layout) -> list[dict[str, Any]]:
    """What each broker holds of it, for the approver."""
    if layout.queues:
        return [{"broker": broker, "queues": queues} for broker, queues in sorted(layout.queues.items())]
    leaders = Counter(keys[0] for keys in layout.replicas)
    replicas = Counter(key for keys in layout.replicas for key in keys)
    keys = sorted(replicas, key=lambda key: (len(key), key))
    return [{"broker": key, "leaders": leaders[key], "replicas": replicas[key]} for key in keys]


def lay_out(site: Site, name: str, total: int, copies: int, existing: Layout) -> Placed:
    """Add partitions to `existing` until it has `total`. `copies` counts only where replicas are the topic's own."""
    findings = []
    if site.unavailable:
        text = _("Left out because they are not up: %s.") % ", ".join(site.unavailable)
        findings.append(warning("brokers_down", text))
    if not site.brokers:
        text = _("No broker is up in the region %(region)s of %(cluster)s.") % vars(site)
        return Placed(None, [blocker("no_brokers", text), *findings])
    if not site.replicas_per_topic:
        return _lay_out_queues(site, total, existing, findings)
    if copies > len(site.brokers):
        text = _("%(copies)s replicas need %(copies)s brokers; the region %(region)s has %(count)s up.")
        text %= {"copies": copies, "region": site.region, "count": len(site.brokers)}
        return Placed(None, [blocker("too_few_brokers", text), *findings])
    added = place(site.brokers, total - len(existing.replicas), copies, seed=name, existing=existing.replicas)
    return Placed(Layout(replicas=existing.replicas + added), findings)


def _lay_out_queues(site: Site, total: int, existing: Layout, findings: list[Finding]) -> Placed:
    """Every group gets the same number, and none loses a queue."""
    groups = [broker.key for broker in site.brokers]
    elsewhere = sum(queues for group, queues in existing.queues.items() if group not in groups)
    each = next(
        each
        for each in range(max(1, math.ceil((total - size_of(existing)) / len(groups))), total + 1)
        if elsewhere + sum(max(each, existing.queues.get(group, 0)) for group in groups) >= total
    )
    layout = Layout(queues={**existing.queues, **{group: max(each, existing.queues.get(group, 0)) for group in groups}})
    if size_of(layout) != total:
        text = ngettext(
            "%(asked)s queues are rounded up to %(total)s, so that its %(groups)s broker group has %(each)s.",
            "%(asked)s queues are rounded up to %(total)s, so that each of %(groups)s broker groups has %(each)s.",
            len(groups),
        )
        findings.append(
            note("rounded", text % {"asked": total, "total": size_of(layout), "groups": len(groups), "each": each})
        )
    return Placed(layout, findings)
