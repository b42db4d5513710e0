"""Who uses a topic, and how much it holds: what to know before deleting from it."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from mqconsole.brokers.errors import DriverError
from mqconsole.brokers.kafka.codes import Code, refusal
from mqconsole.brokers.kafka.cursor import SLOTS
from mqconsole.brokers.kafka.groups import by_group, commit_requests, list_groups, read_members, read_offsets_topic
from mqconsole.brokers.kafka.layouts import TopicLayout
from mqconsole.brokers.kafka.members import NO_MEMBERS
from mqconsole.brokers.kafka.offsets import read_topic_offsets
from mqconsole.brokers.kafka.protocol import Request, request
from mqconsole.brokers.kafka.session import Session, read_each
from mqconsole.brokers.readings import Offsets, TopicUsage

# Brokers remember a producer for a day after its last message.
RECENT_WRITER_SECONDS = 300
_MAX_TIMESTAMP = -3
# The request for one leader, given the numbers of its partitions.
Question = Callable[[Sequence[int]], Request[Any]]


def read_usage(session: Session, layout: TopicLayout) -> TopicUsage:
    problems: list[str] = []
    readers = _readers(session, layout.topic.name, problems)
    writers = _writers(session, layout, problems)
    last_write_at = _last_write_at(session, layout, problems)
    return TopicUsage(readers, writers, last_write_at, tuple(dict.fromkeys(problems)))


def read_partition_bytes(session: Session, layout: TopicLayout) -> Offsets:
    name = layout.topic.name
    sizes = {}
    for leader, reply in _ask_leaders(
        session, layout, lambda numbers: request("DescribeLogDirs", topics=[{"topic": name, "partitions": numbers}])
    ):
        if isinstance(reply, DriverError):
            continue
        # Before 3.2 a denial has no code, and shows only as a broker without disks.
        if reply.error_code or not reply.results:
            raise refusal(reply.error_code or Code.CLUSTER_DENIED, f"The size of topic {name} can't be read")
        for item in (item for disk in reply.results for topic in disk.topics for item in topic.partitions):
            if not item.is_future_key and item.partition_index in layout.led_by[leader]:
                sizes[SLOTS[item.partition_index]] = item.partition_size
    return sizes


def _readers(session: Session, topic: str, problems: list[str]) -> dict[str, tuple[str, ...]]:
    directory = list_groups(session, read_offsets_topic(session))
    problems += directory.gaps
    readers = {}
    untold = []
    for name, membership in read_members(session, [item for item in directory.listings.values() if item.live]).items():
        known = NO_MEMBERS if isinstance(membership, DriverError) else membership
        labels = [f"{member.client_id} at {member.host}" for member in known.members]
        if reading := [label for label, topics in zip(labels, known.topics, strict=True) if topic in (topics or ())]:
            readers[name] = tuple(reading)
        elif isinstance(membership, DriverError) or None in membership.topics:
            untold.append((directory.listings[name], tuple(labels)))

    # Kafka hides the subscriptions of a group that is rebalancing, and in a large cluster some group always is.
    listings = [listing for listing, _ in untold]
    commits = by_group(session.ask_each(commit_requests(listings)), listings)
    for listing, members in untold:
        committed = commits[listing.name]
        if isinstance(committed, DriverError):
            problems.append(f"Group {listing.name}: {committed}")
        elif topic in committed:
            readers[listing.name] = members
        elif not committed:
            problems.append(f"Group {listing.name} is live, and neither its members nor commits tell what it reads.")
    return readers


def _writers(session: Session, layout: TopicLayout, problems: list[str]) -> tuple[str, ...]:
    """Brokers know only idempotent and transactional producers, and those only by number."""
    name = layout.topic.name

    def question(numbers: Sequence[int]) -> Request[Any]:
        return request("DescribeProducers", topics=[{"name": name, "partition_indexes": numbers}])

    since = (time.time() - RECENT_WRITER_SECONDS) * 1000
    recent = {
        producer.producer_id
        for partition in _partitions(session, layout, question, "The topic's producers can't be read", problems)
        for producer in partition.active_producers
        if producer.last_timestamp >= since or producer.current_txn_start_offset >= 0
    }
    return tuple(f"producer id {number}" for number in sorted(recent))


def _last_write_at(session: Session, layout: TopicLayout, problems: list[str]) -> float | None:
    name = layout.topic.name

    def question(numbers: Sequence[int]) -> Request[Any]:
        partitions = [{"partition_index": number, "timestamp": _MAX_TIMESTAMP} for number in numbers]
        return request("ListOffsets", replica_id=-1, topics=[{"name": name, "partitions": partitions}])

    offsets = read_topic_offsets(session, layout)
    problems += offsets.problems.values()
    # A broker still names the time of a message that has been deleted from a segment that remains.
    holding = {number for (_, number), end in offsets.ends.items() if end > offsets.starts[None, number]}
    times = [
        partition.timestamp / 1000
        for partition in _partitions(session, layout, question, "The newest message can't be found", problems)
        if partition.partition_index in holding and partition.timestamp >= 0
    ]
    return max(times, default=None)


def _ask_leaders(session: Session, layout: TopicLayout, question: Question) -> Iterator[tuple[int, Any]]:
    return read_each(session.ask_each({leader: [question(numbers)] for leader, numbers in layout.led_by.items()}))


def _partitions(session: Session, layout: TopicLayout, question: Question, what: str, problems: list[str]) -> list[Any]:
    answered = []
    for _, reply in _ask_leaders(session, layout, question):
        if isinstance(reply, DriverError):
            problems.append(str(reply))
            continue
        for partition in (partition for topic in reply.topics for partition in topic.partitions):
            if partition.error_code:
                problems.append(str(refusal(partition.error_code, what)))
            else:
                answered.append(partition)
    return answered
