"""A broker's settings beside what its profile expects, as the comparison and the planner take them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from mqconsole.clusters.models import Cluster, Node


@dataclass(frozen=True)
class Broker:
    node: Node
    # None for a secret. Empty while they are unread.
    values: Mapping[str, str | None]
    expected: Mapping[str, str]
    # What the process still runs with, where a change waits for its restart.
    running: Mapping[str, str]


def broker_nodes(cluster: Cluster) -> QuerySet[Node]:
    nodes = cluster.nodes.exclude(role=Node.Role.CONTROLLER)
    return nodes.select_related("region__profile").prefetch_related("pending_restarts")


def broker_of(node: Node, stored: Mapping[str, Any] | None) -> Broker:
    """`stored` has the form of `Node.settings`."""
    values = {name: value for name, (value, _explicit) in (stored or {}).items()}
    profile = node.region.profile
    expected = profile.expected_of(node.cluster.engine, node.role, node.mode) if profile else {}
    waiting = node.pending_restarts.all()
    running = {row.name: row.running_value for row in waiting if values.get(row.name) != row.running_value}
    return Broker(node, values, expected, running)


def stored_brokers(cluster: Cluster, region: str = "") -> list[Broker]:
    nodes = broker_nodes(cluster).filter(region__name=region) if region else broker_nodes(cluster)
    return [broker_of(node, node.settings) for node in nodes]
