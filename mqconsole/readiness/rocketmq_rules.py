"""When a RocketMQ broker group keeps a master, and when that master acknowledges writes. Its queues go with it."""

from collections.abc import Mapping
from dataclasses import dataclass

from mqconsole.readiness.fates import FINE, Keys, Outcome, Reason, Shape, State

WRITE_PERMISSION = 2
# Of a broker's several hundred settings, those that decide anything here.
SETTINGS = (
    *("brokerRole", "brokerPermission", "dLegerPeers", "inSyncReplicas", "minInSyncReplicas"),
    *("allAckInSyncStateSet", "enableAutoInSyncReplicas", "enableSlaveActingMaster"),
)
Config = Mapping[str, str]


@dataclass(frozen=True)
class RocketMQRules:
    # By broker group; empty where unknown.
    modes: Mapping[str, str]
    # By node key, for the nodes whose settings have been read.
    configs: Mapping[str, Config]
    down: Keys = frozenset()

    def outcome(self, shape: Shape, lost: Keys, *, hopeful: bool) -> Outcome:
        if shape.leader is None:
            return Outcome(State.OFFLINE, Reason.NO_LEADER)
        live = [key for key in shape.replicas if key not in lost and key not in self.down]
        if not live:
            return Outcome(State.OFFLINE, Reason.ALL_REPLICAS)
        mode = self.modes.get(shape.broker or "")
        if not mode:
            return FINE if hopeful else Outcome(State.OFFLINE, Reason.UNREAD)
        if mode == "dledger":
            # A peer that has been down since before the console came is in no listing, and still counts.
            peers = self.configs.get(shape.leader, {}).get("dLegerPeers", "").strip(";").split(";")
            majority = 2 * len(live) > max(len(shape.replicas), len(peers))
            return FINE if majority else Outcome(State.OFFLINE, Reason.NO_MAJORITY)
        if mode == "controller":
            return self._under_controller(shape.leader, live, hopeful)
        if shape.leader not in live:
            return Outcome(State.OFFLINE, Reason.MASTER_LOST)
        config = self.configs.get(shape.leader)
        needed = (1 if hopeful else len(shape.replicas)) if config is None else _copies_needed(config, len(live))
        return FINE if len(live) >= needed else Outcome(State.NO_QUORUM, Reason.TOO_FEW_SLAVES)

    def doubt(self, shape: Shape) -> Reason:
        return Reason.UNREAD

    def allows_writes(self, shape: Shape) -> bool:
        return bool(int(self.configs.get(shape.leader or "", {}).get("brokerPermission", 6)) & WRITE_PERMISSION)

    def _under_controller(self, master: str, live: list[str], hopeful: bool) -> Outcome:
        old, new = self.configs.get(master), self.configs.get(master if master in live else live[0])
        if old is None or new is None:
            return FINE if hopeful else Outcome(State.NO_QUORUM, Reason.UNREAD)
        waits_for = 1 if _is_on(new, "allAckInSyncStateSet") else _count(new, "inSyncReplicas")
        if len(live) < max(waits_for, _count(new, "minInSyncReplicas")):
            return Outcome(State.NO_QUORUM, Reason.TOO_FEW_SLAVES)
        copied = _is_on(old, "allAckInSyncStateSet") or _count(old, "inSyncReplicas") > 1
        return FINE if master in live or copied else Outcome(State.OK, Reason.ASYNC_FAILOVER)


def _copies_needed(config: Config, live: int) -> int:
    """Of a fixed master, itself included."""
    if config.get("brokerRole") != "SYNC_MASTER":
        return 1
    # 4.x always waits for a slave. 5.x has this setting instead, whose default of 1 waits for none.
    if "inSyncReplicas" not in config:
        return 2
    if _is_on(config, "enableSlaveActingMaster") and _is_on(config, "enableAutoInSyncReplicas"):
        return max(min(_count(config, "inSyncReplicas"), live), _count(config, "minInSyncReplicas"))
    return _count(config, "inSyncReplicas")


def _is_on(config: Config, name: str) -> bool:
    return config.get(name) == "true"


def _count(config: Config, name: str) -> int:
    return int(config.get(name, 1))


def topic_allows_writes(perm: str, group: str) -> bool:
    """`perm` is one number, or each group's, as in `broker-a: 6, broker-b: 4`."""
    by_group = dict(part.rpartition(": ")[::2] for part in perm.split(", "))
    own = by_group.get(group) or by_group.get("", "")
    return own.isdigit() and bool(int(own) & WRITE_PERMISSION)
