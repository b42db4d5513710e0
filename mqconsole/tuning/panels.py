"""What the pages of clusters, regions and nodes say of settings."""

from collections.abc import Sequence
from typing import Any

from django.urls import reverse

from mqconsole.clusters.models import Cluster, Node, Region
from mqconsole.tuning.brokers import Broker, broker_of, stored_brokers
from mqconsole.tuning.comparison import State, compare, drift_of
from mqconsole.tuning.deployment import deployments

_NOTABLE = (State.RESTART, State.DRIFT, State.DIFFERS)


def profile_fixes(cluster: Cluster, brokers: Sequence[Broker]) -> dict[str, str]:
    """For each region that has drifted in what can be changed here, the form that would mend it."""
    wanted: dict[str, dict[str, str]] = {}
    for broker in () if cluster.read_only else brokers:
        for name, value in drift_of(broker).items():
            if name in cluster.driver_class.catalogue.tunables:
                wanted.setdefault(broker.node.region.name, {})[name] = f"{name}={value}"
    return {
        region: reverse("broker-configure", args=[cluster.pk], query={"region": region, "config": [*lines.values()]})
        for region, lines in wanted.items()
    }


def _summary(cluster: Cluster, region: str) -> dict[str, Any] | None:
    if not (brokers := stored_brokers(cluster, region)):
        return None
    rows = compare(brokers, cluster.driver_class.catalogue)
    return {
        "url": reverse("broker-settings", args=[cluster.pk], query={"region": region} if region else None),
        "notable": {state: found for state in _NOTABLE if (found := [row for row in rows if row.state is state])},
        "anything": bool(rows),
        "unread": sum(not broker.values for broker in brokers),
        "groups": deployments(brokers),
        "fixes": profile_fixes(cluster, brokers),
    }


def of_cluster(cluster: Cluster, request: Any) -> dict[str, Any] | None:
    return _summary(cluster, "")


def of_region(region: Region, request: Any) -> dict[str, Any] | None:
    return _summary(region.cluster, region.name)


def of_node(node: Node, request: Any) -> dict[str, Any] | None:
    waiting = list(node.pending_restarts.select_related("request"))
    running = broker_of(node, node.settings).running if waiting else {}
    return {"waiting": [row for row in waiting if row.name in running]} if running else None
