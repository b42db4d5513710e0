"""Lays a snapshot out as a frame, beside arrays that say whose each partition and row is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mqconsole.brokers.readings import Snapshot, TopicOffsets
from mqconsole.clusters.models import Node
from mqconsole.monitoring.frames import BROKER_SHIFT, ID_SHIFT, Frame
from mqconsole.monitoring.lag import NO_COMMIT, UNKNOWN
from mqconsole.monitoring.packing import Integers
from mqconsole.monitoring.polling.groups import SeenGroup, SeenSubscription
from mqconsole.monitoring.polling.topics import SeenTopic

_NO_OFFSETS = TopicOffsets({}, {})


@dataclass(frozen=True)
class Catalog:
    snapshot: Snapshot
    nodes: Sequence[Node]
    topics: Sequence[SeenTopic]
    groups: Sequence[SeenGroup]
    subscriptions: Sequence[SeenSubscription]


@dataclass(frozen=True)
class Survey:
    """The arrays hold positions in the catalog's lists. A partition with no leader has the position past the last."""

    catalog: Catalog
    frame: Frame
    partition_topics: Integers
    partition_leaders: Integers
    row_subscriptions: Integers
    row_groups: Integers


def survey(catalog: Catalog, known_brokers: Sequence[str | None]) -> Survey:
    topics, subscriptions = catalog.topics, catalog.subscriptions
    brokers = {broker: index for index, broker in enumerate(known_brokers)}
    nodes = {node.key: position for position, node in enumerate(catalog.nodes)}
    codes, starts, ends, leaders = [], [], [], []
    for topic in topics:
        offsets, slots = catalog.snapshot.offsets.get(topic.name, _NO_OFFSETS), topic.shape.slots
        codes += [brokers.setdefault(broker, len(brokers)) << BROKER_SHIFT | number for broker, number in slots]
        starts += [offsets.starts.get(slot, UNKNOWN) for slot in slots]
        ends += [offsets.ends.get(slot, UNKNOWN) for slot in slots]
        leaders += [nodes.get(partition.leader or "", len(nodes)) for partition in topic.shape.partitions]

    unread = catalog.snapshot.unread_brokers
    commits = []
    for subscription in subscriptions:
        slots, committed = topics[subscription.topic].shape.slots, subscription.commits
        if committed is None:
            commits += [UNKNOWN] * len(slots)
        else:
            # RocketMQ stores a negative commit if it is given one. That is no position.
            commits += [
                offset if (offset := committed.get(slot, -1)) >= 0 else UNKNOWN if slot[0] in unread else NO_COMMIT
                for slot in slots
            ]

    sizes = _array([len(topic.shape.slots) for topic in topics])
    partition_topics = np.repeat(np.arange(len(topics)), sizes)
    partition_keys = _array([topic.id for topic in topics])[partition_topics] << ID_SHIFT | _array(codes)
    read_topics = _array([subscription.topic for subscription in subscriptions])
    row_subscriptions = np.repeat(np.arange(len(subscriptions)), sizes[read_topics])
    shifts = _offsets(sizes)[read_topics] - _offsets(sizes[read_topics])
    row_partitions = np.arange(len(commits)) + shifts[row_subscriptions]
    row_keys = _array([s.id for s in subscriptions])[row_subscriptions] << ID_SHIFT | _array(codes)[row_partitions]

    # Ids ascend already, so sorting only moves a topic's partitions among themselves.
    by_partition, by_row = np.argsort(partition_keys, kind="stable"), np.argsort(row_keys, kind="stable")
    frame = Frame(
        ends_at=catalog.snapshot.ends_read_at,
        commits_at=catalog.snapshot.commits_read_at,
        brokers=list(brokers),
        partition_keys=partition_keys[by_partition],
        starts=_array(starts)[by_partition],
        ends=_array(ends)[by_partition],
        row_keys=row_keys[by_row],
        row_partitions=np.argsort(by_partition, kind="stable")[row_partitions[by_row]],
        commits=_array(commits)[by_row],
    )
    row_groups = _array([subscription.group for subscription in subscriptions])[row_subscriptions]
    return Survey(catalog, frame, partition_topics, _array(leaders)[by_partition], row_subscriptions, row_groups)


def _array(values: list[int]) -> Integers:
    return np.array(values, np.int64)


def _offsets(sizes: Integers) -> Integers:
    return np.asarray(sizes.cumsum() - sizes, np.int64)
