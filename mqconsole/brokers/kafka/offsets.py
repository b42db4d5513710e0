"""Log starts, log ends and offsets by time, asked of each partition's leader."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from mqconsole.brokers.errors import DriverError
from mqconsole.brokers.kafka.codes import refusal
from mqconsole.brokers.kafka.cursor import SLOTS
from mqconsole.brokers.kafka.layouts import Layouts, TopicLayout
from mqconsole.brokers.kafka.protocol import Request
from mqconsole.brokers.kafka.session import Answers, Session, read_each
from mqconsole.brokers.readings import Offsets, Slot, TopicOffsets

LATEST = -1
EARLIEST = -2
PARTITIONS_PER_REQUEST = 10_000
_ASKED = struct.Struct(">iq")
_ANSWERED = struct.Struct(">ih8xq")
# A topic's name, and its partitions' entries in a reply.
Listed = list[tuple[str, bytes]]


@dataclass(slots=True)
class Found:
    offsets: dict[str, dict[Slot, int]] = field(default_factory=dict)
    error_codes: dict[tuple[str, int], int] = field(default_factory=dict)
    silent_leaders: dict[int, DriverError] = field(default_factory=dict)

    def reason(self, topic: str, number: int, leader: str | None) -> str | None:
        if leader is None:
            return "The partition has no leader."
        if code := self.error_codes.get((topic, number)):
            return str(refusal(code, "The partition can't be read"))
        error = self.silent_leaders.get(int(leader))
        return str(error) if error else None


def offset_requests(layouts: Layouts, timestamp: int) -> dict[int, list[Request[Listed]]]:
    """ListOffsets version 1, since its entries are of one size and so pack and unpack in bulk."""
    entry = cache(lambda number: _ASKED.pack(number, timestamp))
    bodies: dict[int, list[list[bytes]]] = {}
    room: dict[int, int] = {}
    for name, layout in layouts.items():
        encoded = name.encode()
        prefix = len(encoded).to_bytes(2) + encoded
        for leader, numbers in layout.led_by.items():
            if room.get(leader, 0) <= 0:
                bodies.setdefault(leader, []).append([])
                room[leader] = PARTITIONS_PER_REQUEST
            bodies[leader][-1].append(prefix + len(numbers).to_bytes(4) + b"".join(map(entry, numbers)))
            room[leader] -= len(numbers)
    return {leader: [_request(topics) for topics in parts] for leader, parts in bodies.items()}


def _request(topics: Sequence[bytes]) -> Request[Listed]:
    body = struct.pack(">ii", -1, len(topics)) + b"".join(topics)
    return Request("ListOffsets", 2, range(1, 2), lambda _: False, lambda _: body, lambda reply, _: _split(reply))


def _split(body: bytes) -> Listed:
    listed = []
    at = 4
    for _ in range(int.from_bytes(body[:4])):
        name_end = at + 2 + (body[at] << 8 | body[at + 1])
        end = name_end + 4 + int.from_bytes(body[name_end : name_end + 4]) * _ANSWERED.size
        listed.append((body[at + 2 : name_end].decode(), body[name_end + 4 : end]))
        at = end
    if at != len(body):
        raise ValueError("the reply's length is not that of its entries")
    return listed


def gather(answers: Answers[Listed]) -> Found:
    found = Found()
    for leader, listed in read_each(answers):
        if isinstance(listed, DriverError):
            found.silent_leaders[leader] = listed
            continue
        for name, entries in listed:
            offsets = found.offsets.setdefault(name, {})
            for number, code, offset in _ANSWERED.iter_unpack(entries):
                if code:
                    found.error_codes[name, number] = code
                elif offset >= 0:
                    offsets[SLOTS[number]] = offset
    return found


def pair_offsets(layouts: Layouts, starts: Found, ends: Found) -> dict[str, TopicOffsets]:
    return {name: _pair(layout, starts, ends) for name, layout in layouts.items()}


def _pair(layout: TopicLayout, found_starts: Found, found_ends: Found) -> TopicOffsets:
    topic = layout.topic
    starts, ends = found_starts.offsets.get(topic.name, {}), found_ends.offsets.get(topic.name, {})
    problems = {}
    for partition in topic.partitions:
        slot = SLOTS[partition.number]
        # Starts are read first, so one past its end belongs to a topic that was deleted and made anew in between.
        if not 0 <= starts.get(slot, -1) <= ends.get(slot, -1):
            where = (topic.name, partition.number, partition.leader)
            problems[slot] = (
                found_ends.reason(*where) or found_starts.reason(*where) or "The partition changed while it was read."
            )
            starts.pop(slot, None)
            ends.pop(slot, None)
    return TopicOffsets(starts, ends, problems)


def find_offsets(session: Session, layout: TopicLayout, timestamp: int) -> Found:
    return gather(session.ask_each(offset_requests({layout.topic.name: layout}, timestamp)))


def read_topic_offsets(session: Session, layout: TopicLayout) -> TopicOffsets:
    return _pair(layout, find_offsets(session, layout, EARLIEST), find_offsets(session, layout, LATEST))


def read_offsets_at(session: Session, layout: TopicLayout, unix_time: float) -> Offsets:
    name = layout.topic.name
    # Ends first: a message that arrives between the two questions is then found, or lies at the end.
    ends = find_offsets(session, layout, LATEST).offsets.get(name, {})
    # Negative times are the protocol's special values.
    found = find_offsets(session, layout, max(round(unix_time * 1000), 0))
    matches: Mapping[Slot, int] = found.offsets.get(name, {})
    slots = (SLOTS[item.number] for item in layout.topic.partitions if not found.reason(name, item.number, item.leader))
    return {slot: matches.get(slot, ends[slot]) for slot in slots if slot in ends}
