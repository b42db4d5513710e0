"""A topic's partitions and a group's rows, from the last stored frame."""

from dataclasses import dataclass

from django.db import models
from django.utils.translation import gettext_lazy as _

from mqconsole.brokers.readings import Slot
from mqconsole.monitoring.frames import span_of
from mqconsole.monitoring.lag import RowState
from mqconsole.monitoring.models import Group, Topic
from mqconsole.monitoring.polling.window import latest_frame


class PositionState(models.TextChoices):
    """Worst first."""

    UNKNOWN = "unknown", _("Unknown")
    EXPIRED = "expired", _("Expired unread")
    AHEAD = "ahead", _("Past the end")
    NO_COMMIT = "no_commit", _("No commit")
    OK = "ok", _("OK")


@dataclass(frozen=True)
class PartitionRow:
    broker: str | None
    partition: int
    leader: str | None
    replicas: tuple[str, ...]
    in_sync: tuple[str, ...] | None
    start: int | None
    end: int | None
    state: Topic.Status

    @property
    def messages(self) -> int | None:
        return None if self.end is None or self.start is None else max(self.end - self.start, 0)


@dataclass(frozen=True)
class PositionRow:
    topic: str
    topic_id: int
    broker: str | None
    partition: int
    start: int | None
    end: int | None
    committed: int | None
    lag: int | None
    expired: int | None
    state: PositionState
    member: str | None


def _offset(value: object) -> int | None:
    number = int(value)  # type: ignore[call-overload]
    return number if number >= 0 else None


def partitions_of(topic: Topic) -> list[PartitionRow]:
    if topic.gone_at:
        return []
    offsets: dict[Slot, tuple[int | None, int | None]] = {}
    if frame := latest_frame(topic.cluster):
        for at in span_of(frame.partition_keys, topic.pk):
            offsets[frame.slot(int(frame.partition_keys[at]))] = (_offset(frame.starts[at]), _offset(frame.ends[at]))
    current = topic.offline_partitions is not None and not topic.cluster.stale
    rows = []
    for partition in topic.stored_partitions():
        start, end = offsets.get((partition.broker, partition.number), (None, None))
        if current and partition.leader is None:
            state = Topic.Status.OFFLINE
        elif not current or end is None:
            state = Topic.Status.UNKNOWN
        elif partition.in_sync is not None and len(partition.in_sync) < len(partition.replicas):
            state = Topic.Status.UNDER_REPLICATED
        else:
            state = Topic.Status.OK
        rows.append(PartitionRow(*partition, start, end, state))
    return rows


def positions_of(group: Group) -> list[PositionRow]:
    frame = latest_frame(group.cluster)
    if frame is None:
        return []
    holders = {
        (topic, *slot): f"{member['client_id']} {member['host']}".strip()
        for member in group.member_list or ()
        for topic, slots in (member["assignment"] or {}).items()
        for slot in slots
    }
    rows = []
    for subscription, topic_id, topic in group.subscriptions.filter(active=True).values_list(
        "id", "topic", "topic__name"
    ):
        for at in span_of(frame.row_keys, subscription):
            slot, partition = frame.slot(int(frame.row_keys[at])), frame.row_partitions[at]
            offsets = (frame.starts[partition], frame.ends[partition], frame.commits[at])
            start, end, committed, lag, expired = map(
                _offset, (*offsets, frame.lag.messages[at], frame.lag.expired[at])
            )
            state = PositionState[RowState(frame.lag.state[at]).name]
            if group.cluster.stale:
                state, lag, expired = PositionState.UNKNOWN, None, None
            member = holders.get((topic, *slot))
            rows.append(PositionRow(topic, topic_id, *slot, start, end, committed, lag, expired, state, member))
    return sorted(rows, key=lambda row: (row.topic, row.broker or "", row.partition))
