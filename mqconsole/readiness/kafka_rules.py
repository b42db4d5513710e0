"""When a Kafka partition keeps a leader, and when that leader takes acks=all."""

import re
import struct
from collections.abc import Iterable
from dataclasses import dataclass

from mqconsole.readiness.fates import FINE, Keys, Outcome, Reason, Shape, State

OFFSETS_TOPIC = "__consumer_offsets"
TRANSACTIONS_TOPIC = "__transaction_state"
CAPS_MINIMUM_SINCE = (3, 7)
ELIGIBLE_LEADERS_SINCE = (4, 0)


@dataclass(frozen=True)
class KafkaRules:
    down: Keys = frozenset()
    # KRaft's. Empty on ZooKeeper, and None when they have not been read.
    voters: Keys | None = frozenset()
    # Voters of which their leader has told nothing.
    unheard: Keys = frozenset()
    # Whether a min.insync.replicas above the replica count is taken as that count. None if the release is unclear.
    caps_minimum: bool | None = True
    may_have_eligible_leaders: bool = True

    def has_majority(self, lost: Keys, *, hopeful: bool) -> bool:
        if self.voters is None:
            return hopeful
        left = self.voters - lost - self.down
        return not self.voters or 2 * len(left if hopeful else left - self.unheard) > len(self.voters)

    def outcome(self, shape: Shape, lost: Keys, *, hopeful: bool) -> Outcome:
        if shape.leader is None:
            return Outcome(State.OFFLINE, Reason.NO_LEADER)
        needed = self._needed(shape, hopeful)
        in_sync = len(shape.in_sync) - len(lost.intersection(shape.in_sync))
        if not in_sync and all(key in lost or key in self.down for key in shape.replicas):
            return Outcome(State.OFFLINE, Reason.ALL_REPLICAS)
        if in_sync < len(shape.in_sync) and not self.has_majority(lost, hopeful=hopeful):
            # Only a controller can change a leader or an in-sync set.
            if shape.leader in lost:
                return Outcome(State.OFFLINE, Reason.NO_ELECTION)
            return Outcome(State.NO_QUORUM, Reason.NO_SHRINKING)
        if in_sync:
            return FINE if in_sync >= needed else Outcome(State.NO_QUORUM, Reason.BELOW_MINIMUM)
        if hopeful and self._may_have_eligible(shape):
            return Outcome(State.NO_QUORUM, Reason.BELOW_MINIMUM)
        if hopeful if shape.unclean is None else shape.unclean:
            return Outcome(State.OK if needed == 1 else State.NO_QUORUM, Reason.UNCLEAN)
        return Outcome(State.OFFLINE, Reason.IN_SYNC_LOST)

    def doubt(self, shape: Shape) -> Reason:
        if self._may_have_eligible(shape):
            return Reason.ELIGIBLE
        voters_known = self.voters is not None and not self.unheard
        return Reason.UNREAD if voters_known or shape.min_in_sync is None else Reason.VOTERS

    def _needed(self, shape: Shape, hopeful: bool) -> int:
        if shape.min_in_sync is None:
            return 1 if hopeful else len(shape.replicas)
        capped = hopeful if self.caps_minimum is None else self.caps_minimum
        return min(shape.min_in_sync, len(shape.replicas)) if capped else shape.min_in_sync

    def _may_have_eligible(self, shape: Shape) -> bool:
        """Kafka names eligible leaders only while the in-sync set is below its minimum."""
        return self.may_have_eligible_leaders and len(shape.in_sync) < self._needed(shape, hopeful=True)


def all_since(versions: Iterable[str], release: tuple[int, int]) -> bool | None:
    """None where the brokers differ or don't tell. A version such as "3.5+" means that one or any later."""

    def since(version: str) -> bool | None:
        told = re.match(r"(\d+)\.(\d+)", version)
        if told and (int(told[1]), int(told[2])) >= release:
            return True
        return False if told and not version.endswith("+") else None

    answers = {since(version) for version in versions}
    return answers.pop() if len(answers) == 1 else None


def coordinator_partition(group: str, partitions: int) -> int:
    """The partition of the offsets topic whose leader coordinates a group: by Java's hash of its name."""
    code = 0
    for (unit,) in struct.iter_unpack(">H", group.encode("utf-16-be")):
        code = (31 * code + unit) % 2**32
    return min(code, 2**32 - code) % 2**31 % partitions
