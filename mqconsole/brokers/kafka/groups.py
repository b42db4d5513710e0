"""Which groups there are, and their members and commits.

A broker lists the groups that it coordinates, and is then asked about those. So no coordinator is remembered, and a
move has healed by the next poll.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from mqconsole.brokers.errors import Cause, DriverError
from mqconsole.brokers.kafka.codes import refusal
from mqconsole.brokers.kafka.commits import Commits, commits_request
from mqconsole.brokers.kafka.layouts import TopicLayout, layouts_request
from mqconsole.brokers.kafka.members import DESCRIBABLE_TYPES, Described, Membership, members_request
from mqconsole.brokers.kafka.permissions import may_hide_groups
from mqconsole.brokers.kafka.protocol import Request, request
from mqconsole.brokers.kafka.session import Answers, Session, batches, read_each
from mqconsole.brokers.readings import GroupKind

T = TypeVar("T")
OFFSETS_TOPIC = "__consumer_offsets"
GROUPS_PER_REQUEST = 500
HIDDEN_GROUPS = "Groups may be hidden: the console's principal lacks the permission Describe on group *."
_LIST_GROUPS = request("ListGroups", states_filter=[], types_filter=[])


class Listing(NamedTuple):
    name: str
    coordinator: int
    # classic, consumer, share or streams
    type: str
    protocol_type: str
    state: str

    @property
    def kind(self) -> GroupKind:
        if self.type == "consumer":
            return GroupKind.CONSUMER
        # A group that only commits, and never joins, has no protocol type.
        return (
            GroupKind.CLASSIC if self.type == "classic" and self.protocol_type in ("consumer", "") else GroupKind.OTHER
        )

    @property
    def live(self) -> bool:
        return self.state not in ("empty", "dead")


@dataclass(frozen=True, slots=True)
class Directory:
    listings: Mapping[str, Listing]
    # Why there may be more groups than these.
    gaps: tuple[str, ...]


def read_offsets_topic(session: Session) -> TopicLayout | None:
    """The leaders of its partitions are the coordinators. Absent or hidden, it has no partitions."""
    return session.ask_any(layouts_request([OFFSETS_TOPIC], {})).get(OFFSETS_TOPIC)


def list_groups(session: Session, offsets_topic: TopicLayout | None) -> Directory:
    listings = {}
    gaps = []
    for node, reply in session.ask_all(_LIST_GROUPS).items():
        if isinstance(reply, DriverError):
            gaps.append(str(reply))
            continue
        if reply.error_code:
            gaps.append(str(refusal(reply.error_code, f"Broker {node} can't list all of its groups")))
        for item in reply.groups:
            group_type, state = (item.group_type or "classic").lower(), item.group_state.lower()
            listings[item.group_id] = Listing(item.group_id, node, group_type, item.protocol_type, state)
    if offsets_topic and (offsets_topic.leaderless or offsets_topic.led_by.keys() - session.brokers.keys()):
        gaps.append(f"A partition of {OFFSETS_TOPIC} has no leader, so its groups have no coordinator.")
    if may_hide_groups(session):
        gaps.append(HIDDEN_GROUPS)
    return Directory(listings, tuple(gaps))


def read_members(session: Session, listings: Iterable[Listing]) -> dict[str, Membership | DriverError]:
    asked = []
    unknowable: dict[str, Membership | DriverError] = {}
    names: dict[tuple[int, str], list[str]] = defaultdict(list)
    for listing in listings:
        if listing.type in DESCRIBABLE_TYPES:
            asked.append(listing)
            names[listing.coordinator, listing.type].append(listing.name)
        else:
            message = f"The console can't read the members of a {listing.type} group."
            unknowable[listing.name] = DriverError(Cause.PROTOCOL, message)
    requests: dict[int, list[Request[Described]]] = defaultdict(list)
    for (node, group_type), groups in names.items():
        requests[node] += [members_request(group_type, batch) for batch in batches(groups, GROUPS_PER_REQUEST)]
    return unknowable | by_group(session.ask_each(requests), asked)


def commit_requests(listings: Iterable[Listing]) -> dict[int, list[Request[Commits]]]:
    names = defaultdict(list)
    for listing in listings:
        names[listing.coordinator].append(listing.name)
    return {
        node: [commits_request(batch) for batch in batches(groups, GROUPS_PER_REQUEST)]
        for node, groups in names.items()
    }


def by_group(answers: Answers[Mapping[str, T | DriverError]], asked: Iterable[Listing]) -> dict[str, T | DriverError]:
    """An entry for every group that was asked about: its own answer, or its coordinator's failure."""
    results: dict[str, T | DriverError] = {}
    failures = {}
    for node, answer in read_each(answers):
        if isinstance(answer, DriverError):
            failures[node] = answer
        else:
            results.update(answer)
    left_out = DriverError(Cause.PROTOCOL, "The coordinator's reply leaves out the group.")
    return {item.name: results.get(item.name, failures.get(item.coordinator, left_out)) for item in asked}
