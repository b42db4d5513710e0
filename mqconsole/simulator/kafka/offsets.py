"""The starts and ends of logs."""

import struct

from kafka import errors

from mqconsole.simulator.kafka.calls import Call
from mqconsole.simulator.kafka.settings import setting
from mqconsole.simulator.kafka.wire import NO_TAGS, Reply, outcome, pack_topic
from mqconsole.simulator.model.topics import Partition, Topic

LATEST, EARLIEST, NEWEST_TIMESTAMP, EARLIEST_LOCAL = -1, -2, -3, -4
NONE = (-1, -1)
_LISTED = struct.Struct(">ihqqi")


def list_offsets(call: Call) -> Reply:
    # Before version 4 an entry ends without the leader's epoch.
    size, tail = _LISTED.size - (4 if call.version < 4 else 0), NO_TAGS if call.flexible else b""
    topics = []
    for wanted in call.request.topics:
        topic, entries = call.find_topic(wanted.name), []
        for each in wanted.partitions:
            try:
                partition = call.led_partition(topic, each.partition_index)
                assert topic is not None
                listed = (
                    call.error,
                    *_look_up(topic, partition, each.timestamp, call.now),
                    partition.replica_set.epoch,
                )
            except errors.BrokerResponseError as error:
                listed = (error.errno, *NONE, -1)
            entries.append(_LISTED.pack(each.partition_index, *listed)[:size] + tail)
        topics.append(pack_topic(wanted.name, entries, call.flexible))
    return {"topics": topics}


def _look_up(topic: Topic, partition: Partition, timestamp: int, now: float) -> tuple[int, int]:
    """The timestamp and offset that were asked for."""
    log = partition.log
    if timestamp == LATEST:
        return -1, log.end(now)
    start = topic.start(partition, now)
    if timestamp in (EARLIEST, EARLIEST_LOCAL):
        return -1, start
    end = log.end(now)
    if start == end or timestamp < EARLIEST_LOCAL:
        return NONE
    if timestamp == NEWEST_TIMESTAMP:
        held = (message for message in log.produced if message.offset >= start)
        newest = max((*held, topic.read(partition, end - 1)), key=lambda message: message.timestamp)
        return newest.timestamp, newest.offset
    offset = log.first_stamped_since(timestamp, start, end)
    return (topic.read(partition, offset).timestamp, offset) if offset < end else NONE


def delete_records(call: Call) -> Reply:
    topics = []
    for wanted in call.request.topics:
        results: list[Reply] = []
        for each in wanted.partitions:
            with outcome(results, partition_index=each.partition_index, low_watermark=-1) as result:
                topic = call.topic(wanted.name)
                partition = call.led_partition(topic, each.partition_index)
                end = partition.log.end(call.now)
                if "delete" not in setting(topic, "cleanup.policy"):
                    raise errors.PolicyViolationError
                if not LATEST <= each.offset <= end:
                    raise errors.OffsetOutOfRangeError
                partition.log.cut(end if each.offset == LATEST else each.offset)
                call.cluster.note_change(topic)
                result["low_watermark"] = topic.start(partition, call.now)
        topics.append({"name": wanted.name, "partitions": results})
    return {"topics": topics}
