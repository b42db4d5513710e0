"""How each RocketMQ broker group is deployed. None stands for unknown."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db import models
from django.utils.translation import gettext_lazy as _

from mqconsole.clusters.models import Node
from mqconsole.tuning.brokers import Broker


class Mode(models.TextChoices):
    MASTER = "master", _("Lone master")
    MASTER_SLAVE = "master-slave", _("Master and slaves")
    DLEDGER = "dledger", _("DLedger")
    CONTROLLER = "controller", _("Under a controller")


class Replication(models.TextChoices):
    NONE = "none", _("No second copy")
    ASYNCHRONOUS = "asynchronous", _("Asynchronous")
    SYNCHRONOUS = "synchronous", _("Synchronous")
    MAJORITY = "majority", _("By majority")


@dataclass(frozen=True)
class Deployment:
    name: str
    region: str
    nodes: Sequence[Node]
    mode: Mode | None
    replication: Replication | None
    # As the master runs, whatever waits for its restart. None on DLedger too, whose store does not heed the setting.
    flush: str | None


def deployments(brokers: Sequence[Broker]) -> list[Deployment]:
    groups = defaultdict(list)
    for broker in brokers:
        if broker.node.role != Node.Role.BROKER:
            groups[broker.node.broker].append(broker)
    return [_deployment(name, members) for name, members in sorted(groups.items())]


def _deployment(name: str, members: Sequence[Broker]) -> Deployment:
    master = next((member for member in members if member.node.role == Node.Role.MASTER), None)
    node = (master or members[0]).node
    mode = Mode(node.mode) if node.mode in Mode.values else None
    running = {**master.values, **master.running} if master else {}
    if mode is Mode.DLEDGER:
        replication = Replication.MAJORITY
    elif len(members) == 1 and master:
        replication = Replication.NONE
    elif mode and running:
        # From 5.0 on, the role alone makes a master wait for nobody.
        waits = running.get("inSyncReplicas") != "1" or running.get("allAckInSyncStateSet") == "true"
        synchronous = waits and (mode is Mode.CONTROLLER or running.get("brokerRole") == "SYNC_MASTER")
        replication = Replication.SYNCHRONOUS if synchronous else Replication.ASYNCHRONOUS
    else:
        replication = None
    flush = None if mode is Mode.DLEDGER else running.get("flushDiskType")
    # Leaving SYNC_FLUSH takes the promise away at once, although the flushing thread changes only with a restart.
    if flush and master and "flushDiskType" in master.running:
        flush = "ASYNC_FLUSH"
    return Deployment(name, node.region.name, [member.node for member in members], mode, replication, flush)
