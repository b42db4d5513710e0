"""What is measured of each kind of member, and what the pages call it."""

from django.utils.translation import gettext_lazy as _

from mqconsole.coordinators.models import Coordinator
from mqconsole.monitoring.history.blocks import Scope, metrics_of

SCOPES: dict[str, Scope] = {
    Coordinator.Kind.KRAFT: Scope.VOTER,
    Coordinator.Kind.ZOOKEEPER: Scope.ZOOKEEPER,
    Coordinator.Kind.NAME_SERVERS: Scope.NAME_SERVER,
}
# A chart's title and unit.
HEADINGS = {
    "lag": (_("Lag behind the leader"), _("records")),
    "last_fetch_ms": (_("Since the last fetch"), _("ms")),
    "epoch": (_("Epoch"), _("rises with each election")),
    "latency_ms": (_("Latency"), _("ms")),
    "broker_groups": (_("Broker groups known"), ""),
    "topics": (_("Topics known"), ""),
    "write_rate": (_("Write rate"), _("writes/s")),
    "outstanding": (_("Outstanding requests"), ""),
    "connections": (_("Connections"), ""),
    "watches": (_("Watches"), ""),
    "znodes": (_("Znodes"), ""),
}


def metrics_for(kind: str) -> list[str]:
    return metrics_of(SCOPES[kind]) if kind else []
