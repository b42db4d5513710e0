"""Brings a cluster's node rows up to date. A node is never dropped by a poll: one that vanishes is down."""

from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from mqconsole.brokers import readings
from mqconsole.clusters.models import DEFAULT_REGION, Cluster, Node, Region
from mqconsole.monitoring.polling.topics import lock_cluster


def sync_nodes(cluster: Cluster, nodes: Sequence[readings.Node]) -> list[Node]:
    rows = {node.key: node for node in cluster.nodes.defer("settings")}
    now = timezone.now()
    for reading in nodes:
        node = rows.get(reading.key)
        fields = {
            "role": reading.role.value,
            "broker": reading.broker,
            "polled_up": reading.up,
            "problem": reading.problem,
            "disk_used": None if reading.disk_used is None else round(reading.disk_used, 3),
            # A node that is down tells none of these, and what it last told is still worth showing.
            **{
                name: value
                for name in ("address", "rack", "version", "mode", "disk_bytes")
                if (value := getattr(reading, name))
            },
        }
        if node is None:
            region = _region_for(cluster, reading.broker, rows)
            rows[reading.key] = cluster.nodes.create(key=reading.key, region=region, status_since=now, **fields)
        elif changes := {name: value for name, value in fields.items() if getattr(node, name) != value}:
            if "polled_up" in changes:
                changes["status_since"] = now
            for name, value in changes.items():
                setattr(node, name, value)
            node.save(update_fields=changes)
    return list(rows.values())


@transaction.atomic
def discover_nodes(cluster: Cluster, nodes: Sequence[readings.Node]) -> None:
    """For a request that comes before the first poll has stored them."""
    if lock_cluster(cluster):
        known = set(cluster.nodes.values_list("key", flat=True))
        sync_nodes(cluster, [node for node in nodes if node.key not in known])


def _region_for(cluster: Cluster, broker: str, rows: dict[str, Node]) -> Region:
    """The nodes of one RocketMQ broker group stay together."""
    if sibling := next((node for node in rows.values() if node.broker == broker), None):
        return sibling.region
    return cluster.regions.get_or_create(name=DEFAULT_REGION)[0]
