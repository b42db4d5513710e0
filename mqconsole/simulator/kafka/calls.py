"""What a handler is given, and the look-ups that most of them need."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from kafka import errors

from mqconsole.simulator.listeners import Link
from mqconsole.simulator.model.cluster import Cluster
from mqconsole.simulator.model.nodes import Node
from mqconsole.simulator.model.topics import Partition, Topic

if TYPE_CHECKING:
    from mqconsole.simulator.kafka.service import KafkaService

OFFSETS_TOPIC = "__consumer_offsets"
INTERNAL_TOPICS = (OFFSETS_TOPIC, "__transaction_state")


@dataclass(slots=True)
class Call:
    service: "KafkaService"
    cluster: Cluster
    link: Link
    request: Any
    version: int
    flexible: bool
    now: float
    # The error code that a fault puts in the reply. Handlers that pack their replies must use it themselves.
    error: int = 0
    # Check everything, and change nothing.
    dry: bool = False

    @property
    def node(self) -> Node:
        return self.link.node

    def find_topic(self, name: str | None, topic_id: Any = None) -> Topic | None:
        """Newer versions of several requests give a topic's id in place of its name."""
        if not name and topic_id:
            return self.cluster.topics_by_id.get(topic_id.hex)
        return self.cluster.topics.get(name or "")

    def topic(self, name: str | None, topic_id: Any = None) -> Topic:
        if topic := self.find_topic(name, topic_id):
            return topic
        if not name and topic_id:
            raise errors.UnknownTopicIdError("This server does not host this topic ID.")
        raise errors.UnknownTopicOrPartitionError("This server does not host this topic-partition.")

    def led_partition(self, topic: Topic | None, number: int) -> Partition:
        partition = topic.partitions.get((None, number)) if topic else None
        if not partition:
            raise errors.UnknownTopicOrPartitionError("This server does not host this topic-partition.")
        if self.cluster.leader(partition.replica_set) is not self.node:
            raise errors.NotLeaderForPartitionError
        return partition

    def coordinator(self, group: str) -> Node | None:
        partitions = self.cluster.topics[OFFSETS_TOPIC].partitions
        return self.cluster.leader(partitions[None, _java_hash(group) % len(partitions)].replica_set)

    def require_coordinator(self, group: str) -> None:
        if self.coordinator(group) is not self.node:
            raise errors.NotCoordinatorError

    def require_controller(self) -> None:
        if not self.cluster.has_controller:
            raise errors.RequestTimedOutError("No controller is active.")


def node_ids(cluster: Cluster, positions: Any) -> list[int]:
    return [cluster.nodes[position].id for position in positions]


@lru_cache(maxsize=1 << 16)
def _java_hash(text: str) -> int:
    """The absolute value of String.hashCode, by which Kafka gives each group a partition of its offsets topic."""
    units, total = text.encode("utf-16-be"), 0
    for n in range(0, len(units), 2):
        total = (31 * total + int.from_bytes(units[n : n + 2])) & 0xFFFFFFFF
    return min(total, (1 << 32) - total) & 0x7FFFFFFF
