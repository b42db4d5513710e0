"""Changes that a broker accepts, and that do harm or nothing."""

import math
from collections.abc import Iterator

from django.utils.translation import gettext as _

from mqconsole.clusters.models import Node
from mqconsole.topics.planning.settings import topic_defaults, whole_number
from mqconsole.tuning.brokers import Broker
from mqconsole.workflow.plans import Finding, blocker, warning

_RETENTIONS = ("fileReservedTime", "log.retention.bytes", "log.retention.ms")


def hazards(broker: Broker, name: str, after: str | None) -> Iterator[Finding]:
    node = broker.node
    if name in _RETENTIONS and (after is None or _kept(after) < _kept(_retention(broker, name))):
        text = _("With a lower %s, messages past the new limit are deleted for good, read or not.")
        yield warning("retention_cut", text % name)
    if name == "flushDiskType" and node.mode == "dledger":
        yield warning("no_effect", _("DLedger's store does not heed flushDiskType."))
    elif after == "SYNC_FLUSH" != broker.running.get(name) and _takes_sends(node):
        yield blocker(
            "sends_fail",
            _(
                "A running master that is switched to SYNC_FLUSH fails every send until it restarts. Edit its "
                "configuration file and restart it instead; or send its producers away first, and override."
            ),
        )
    if after == "SYNC_MASTER" and node.mode == "master":
        yield warning("no_slave", _("A lone master has no slave to wait for, so sends may get SLAVE_NOT_AVAILABLE."))
    elif after == "SYNC_MASTER" and broker.values.get("inSyncReplicas") == "1":
        yield warning("no_effect", _("On 5.x a SYNC_MASTER waits for a slave only with inSyncReplicas above 1."))
    if name in ("min.insync.replicas", "inSyncReplicas") and _kept(after) > _kept(broker.values.get(name)):
        text = _("Writes that must be replicated are refused wherever fewer copies than %s are in sync.")
        yield warning("writes_refused", text % name)
    if name == "unclean.leader.election.enable" and node.mode == "kraft":
        text = _("On KRaft the controller elects leaders, and heeds the topic's or the cluster's %s, not a broker's.")
        yield warning("no_effect", text % name)
    if (name, after) == ("autoCreateSubscriptionGroup", "false"):
        yield warning("groups_refused", _("A consumer whose group does not exist yet can no longer start."))


def _takes_sends(node: Node) -> bool:
    """Under a controller, any slave may be the master a moment later."""
    return node.role == Node.Role.MASTER or node.mode == "controller"


def _retention(broker: Broker, name: str) -> str | None:
    return topic_defaults(broker.values).get("retention.ms") if name == "log.retention.ms" else broker.values.get(name)


def _kept(text: str | None) -> float:
    amount = whole_number(text)
    return math.inf if amount is None or amount < 0 else amount
