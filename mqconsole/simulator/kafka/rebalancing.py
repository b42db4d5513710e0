"""The classic group protocol, for groups that real clients have joined."""

import asyncio
from dataclasses import dataclass, field

from kafka import errors

EMPTY, PREPARING, COMPLETING, STABLE = "Empty", "PreparingRebalance", "CompletingRebalance", "Stable"


@dataclass(slots=True)
class Member:
    id: str
    client_id: str
    host: str
    instance_id: str | None = None
    # Its subscription under each assignor that it offers, the preferred first.
    protocols: dict[str, bytes] = field(default_factory=dict)
    assignment: bytes = b""
    session_timeout: float = 0.0
    rebalance_timeout: float = 0.0
    heard_at: float = 0.0
    joining: bool = False


class Membership:
    def __init__(self) -> None:
        self.members: dict[str, Member] = {}
        self.state = EMPTY
        self.generation = 0
        self.protocol = ""
        self._deadline = 0.0
        self._changed = asyncio.Event()

    @property
    def leader(self) -> str:
        return next(iter(self.members), "")

    def member(self, member_id: str, generation: int, now: float) -> Member:
        if member_id not in self.members:
            raise errors.UnknownMemberIdError
        if generation != self.generation:
            raise errors.IllegalGenerationError
        self.members[member_id].heard_at = now
        return self.members[member_id]

    async def join(self, member: Member, now: float) -> None:
        """Return when every member has joined again, or the slow ones have been dropped."""
        others = [other for other in self.members.values() if other.id != member.id]
        if not any(all(name in other.protocols for other in others) for name in member.protocols):
            raise errors.InconsistentGroupProtocolError
        member.joining = True
        self.members[member.id] = member
        generation = self.generation
        self._rebalance(now)
        while self.generation == generation:
            await self._changed.wait()
        if member.id not in self.members:
            raise errors.UnknownMemberIdError

    async def sync(self, member: Member, assignments: dict[str, bytes]) -> None:
        generation = self.generation
        if self.state == COMPLETING and member.id == self.leader:
            for each in self.members.values():
                each.assignment = assignments.get(each.id, b"")
            self._turn(STABLE)
        while self.state == COMPLETING and self.generation == generation:
            await self._changed.wait()
        if self.state != STABLE or self.generation != generation:
            raise errors.RebalanceInProgressError

    def leave(self, member_id: str, now: float) -> None:
        if self.members.pop(member_id, None) is None:
            raise errors.UnknownMemberIdError
        self._rebalance(now)

    def expire(self, now: float) -> None:
        late = self.state == PREPARING and now > self._deadline
        for member in list(self.members.values()):
            silent = now > member.heard_at + member.session_timeout
            if not member.joining and (silent or (late and self.state == PREPARING)):
                self.leave(member.id, now)

    def _rebalance(self, now: float) -> None:
        members = self.members.values()
        if self.state != PREPARING:
            self._deadline = now + max((member.rebalance_timeout for member in members), default=0)
            self._turn(PREPARING)
        if all(member.joining for member in members):
            offered = self.members[self.leader].protocols if members else ()
            self.protocol = next((name for name in offered if all(name in m.protocols for m in members)), "")
            self.generation += 1
            for member in members:
                member.joining, member.heard_at, member.assignment = False, now, b""
            self._turn(COMPLETING if members else EMPTY)

    def _turn(self, state: str) -> None:
        self.state = state
        self._changed.set()
        self._changed = asyncio.Event()
