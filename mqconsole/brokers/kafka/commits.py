"""Committed offsets, many groups to a request."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import replace

from mqconsole.brokers.errors import DriverError
from mqconsole.brokers.kafka.codes import refusal
from mqconsole.brokers.kafka.cursor import SLOTS, Cursor
from mqconsole.brokers.kafka.protocol import Request, request
from mqconsole.brokers.readings import Offsets, Slot

Commits = Mapping[str, Mapping[str, Offsets] | DriverError]
# Number, offset, (leader epoch), length of the client's note plus one, error code, count of tags.
_PLAIN_ENTRY = struct.Struct(">iq4xBhB")


def commits_request(groups: Sequence[str]) -> Request[Commits]:
    asked = request("OffsetFetch", groups=[{"group_id": name, "topics": None} for name in groups])
    return replace(asked, decode=lambda body, _: decode_commits(body))


def decode_commits(body: bytes) -> Commits:
    """OffsetFetch version 8."""
    return dict(Cursor(body, 4).structs(_group))


def _group(cursor: Cursor) -> tuple[str, Mapping[str, Offsets] | DriverError]:
    name = cursor.text()
    commits = {}
    partition_code = 0
    for _ in range(cursor.length()):
        topic = cursor.text()
        count = cursor.length()
        offsets = _plain_entries(cursor, count)
        if offsets is None:
            offsets, code = _any_entries(cursor, count)
            partition_code = partition_code or code
        if offsets:
            commits[topic] = offsets
        cursor.skip_tags()
    # A partition left out would read as one without a commit, so its error spoils the group.
    code = cursor.numbers(">h")[0] or partition_code
    return name, refusal(code, "The group's commits can't be read") if code else commits


def _plain_entries(cursor: Cursor, count: int) -> dict[Slot, int] | None:
    """Nearly all entries have no note, error or tag, and so are of one size. None if one of these is not."""
    end = cursor.at + count * _PLAIN_ENTRY.size
    offsets = {}
    for number, offset, note, code, tags in _PLAIN_ENTRY.iter_unpack(cursor.data[cursor.at : end]):
        if note > 1 or code or tags:
            return None
        if offset >= 0:
            offsets[SLOTS[number]] = offset
    cursor.at = end
    return offsets


def _any_entries(cursor: Cursor, count: int) -> tuple[dict[Slot, int], int]:
    offsets = {}
    first_code = 0
    for _ in range(count):
        number, offset = cursor.numbers(">iq4x")
        cursor.take(cursor.length())
        (code,) = cursor.numbers(">h")
        cursor.skip_tags()
        first_code = first_code or code
        if offset >= 0:
            offsets[SLOTS[number]] = offset
    return offsets, first_code
