"""What one poll makes of a coordinator and its members."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mqconsole.coordinators.models import Coordinator, Member

# By a member's key, what the previous poll noted.
Notes = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class MemberVerdict:
    key: str
    address: str
    status: Member.Status
    problem: str = ""
    role: str = ""
    version: str = ""
    # By metric. What is absent is unknown.
    figures: Mapping[str, float | None] = field(default_factory=dict)
    notes: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Verdict:
    status: Coordinator.Status
    problem: str = ""
    # None when it could not be told who they are: those already known then stay, as unknown.
    members: tuple[MemberVerdict, ...] | None = None
    epoch: int | None = None
    may_fail: int | None = None


def of_working(members: tuple[MemberVerdict, ...], *, may_fail: int | None, epoch: int | None = None) -> Verdict:
    """A coordinator that does its job is as well as its worst member."""
    for statuses, status in (
        ((Member.Status.DOWN, Member.Status.DEGRADED), Coordinator.Status.DEGRADED),
        ((Member.Status.UNKNOWN,), Coordinator.Status.UNKNOWN),
    ):
        if worst := next((member for member in members if member.status in statuses), None):
            return Verdict(status, worst.problem, members, epoch, may_fail)
    return Verdict(Coordinator.Status.OK, "", members, epoch, may_fail)


def beyond_majority(working: int, voters: int) -> int:
    return max(working - (voters // 2 + 1), 0)


def status_of(up: bool | None) -> Member.Status:
    return {True: Member.Status.UP, False: Member.Status.DOWN, None: Member.Status.UNKNOWN}[up]
