"""Whether a consumer group is in trouble, from how its commits moved over the last minute."""

from enum import StrEnum
from typing import NamedTuple

from mqconsole.brokers.readings import GroupKind

# A transaction's marker takes an offset that no consumer commits past.
NEGLIGIBLE_LAG = 1
# A commit must stand still for this long, three stock commit intervals, before that means anything.
PATIENCE_SECONDS = 15
# A backlog counts when it is more than this many messages, and worth this much traffic or growing by this much.
SMALL_BACKLOG = 100
BACKLOG_SECONDS = 60
GROWTH_SECONDS = 10


class Reason(StrEnum):
    CAUGHT_UP = "caught_up"
    KEEPING_UP = "keeping_up"
    GROWING = "growing"
    BACKLOG = "backlog"
    STUCK = "stuck"
    NO_MEMBERS = "no_members"
    WENT_BACK = "went_back"
    UNREADABLE = "unreadable"
    AHEAD = "ahead"
    NO_COMMITS = "no_commits"
    OWN_OFFSETS = "own_offsets"
    WATCHING = "watching"


STATUS_OF = {
    Reason.CAUGHT_UP: "ok",
    Reason.KEEPING_UP: "ok",
    Reason.GROWING: "behind",
    Reason.BACKLOG: "behind",
    Reason.STUCK: "stalled",
    Reason.NO_MEMBERS: "stopped",
    Reason.WENT_BACK: "rewound",
}


class Evidence(NamedTuple):
    """The first seven after `members` count the group's rows."""

    kind: str
    members: int | None
    unreadable: int
    ahead: int
    # With more than a negligible lag.
    backlogged: int
    # Backlogged then and now, at the same commit, for longer than our patience.
    stuck: int
    advanced: int
    rewound: int
    # Seen for longer than our patience.
    watched: int
    lag: int | None
    growth: float | None
    tps_in: float | None
    tps_out: float | None


class Verdict(NamedTuple):
    reason: Reason
    # How many partitions the reason concerns, where it concerns some.
    partitions: int = 0

    @property
    def status(self) -> str:
        return STATUS_OF.get(self.reason, "unknown")


def judge(group: Evidence) -> Verdict:
    """Trouble that is seen outranks what can't be seen, and what can't be seen outranks good news."""
    if group.rewound:
        return Verdict(Reason.WENT_BACK, group.rewound)
    if group.stuck:
        # Consumers that assign themselves partitions commit without being members.
        gone = group.members == 0 and not group.advanced
        return Verdict(Reason.NO_MEMBERS if gone else Reason.STUCK, group.stuck)
    if group.unreadable:
        return Verdict(Reason.UNREADABLE, group.unreadable)
    if group.ahead:
        return Verdict(Reason.AHEAD, group.ahead)
    if group.lag is None:
        return Verdict(Reason.OWN_OFFSETS if group.kind == GroupKind.BROADCAST else Reason.NO_COMMITS)
    if not group.backlogged:
        return Verdict(Reason.CAUGHT_UP)
    if not group.advanced and (not group.watched or group.members == 0):
        return Verdict(Reason.WATCHING)
    return _judge_backlog(group, group.lag)


def _judge_backlog(group: Evidence, lag: int) -> Verdict:
    if lag <= SMALL_BACKLOG:
        return Verdict(Reason.KEEPING_UP)
    if group.tps_in is None:
        return Verdict(Reason.WATCHING)
    if group.watched and (group.growth or 0) > max(SMALL_BACKLOG, GROWTH_SECONDS * group.tps_in):
        return Verdict(Reason.GROWING)
    if lag > BACKLOG_SECONDS * max(group.tps_in, group.tps_out or 0):
        return Verdict(Reason.BACKLOG)
    return Verdict(Reason.KEEPING_UP)
