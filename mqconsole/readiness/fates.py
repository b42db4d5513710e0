"""What a loss does to one partition. What is unknown is tried both ways, and only what holds either way is sure."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple, Protocol

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _

Keys = frozenset[str]


class State(IntEnum):
    OK = 0
    NO_QUORUM = 1
    OFFLINE = 2


class Effect(TextChoices):
    """Worst first."""

    OFFLINE = "offline", _("Goes offline")
    NO_QUORUM = "no_quorum", _("Loses quorum")
    MAY_LOSE_DATA = "may_lose_data", _("May lose data")
    UNKNOWN = "unknown", _("Unknown")
    ALREADY_OFFLINE = "already_offline", _("Offline already")
    ALREADY_NO_QUORUM = "already_no_quorum", _("No quorum already")


SEVERITY = {effect: rank for rank, effect in enumerate(Effect)}
ALREADY = (Effect.ALREADY_OFFLINE, Effect.ALREADY_NO_QUORUM)


class Reason(TextChoices):
    NO_LEADER = "no_leader", _("It has no leader now.")
    ALL_REPLICAS = "all_replicas", _("Every live replica is lost.")
    IN_SYNC_LOST = "in_sync_lost", _("Every in-sync replica is lost, and the others may not lead.")
    BELOW_MINIMUM = "below_minimum", _("Fewer replicas are in sync than min.insync.replicas.")
    UNCLEAN = "unclean", _("A replica that is behind takes over, and what it lacks is lost.")
    NO_ELECTION = "no_election", _("Its leader is lost, and without a KRaft majority no other is elected.")
    NO_SHRINKING = "no_shrinking", _("Without a KRaft majority its lost follower stays in sync, so acks=all times out.")
    MASTER_LOST = "master_lost", _("Its master is lost. A slave serves what it has copied, and takes no writes.")
    TOO_FEW_SLAVES = "too_few_slaves", _("Its master has too few slaves to acknowledge a write.")
    NO_MAJORITY = "no_majority", _("Its DLedger group has no majority.")
    ASYNC_FAILOVER = "async_failover", _("A slave takes over, but the master acknowledged writes without it.")
    UNPLACED = "unplaced", _("It depends on a node whose place or state is unknown.")
    UNREAD = "unread", _("It depends on settings, or a release, that have not been read.")
    ELIGIBLE = "eligible", _("It goes offline unless a live replica is an eligible leader, which is not read.")
    VOTERS = "voters", _("It depends on the KRaft quorum, whose voters have not been read.")
    UNSEEN = "unseen", _("Its cluster can't be seen now.")


class Outcome(NamedTuple):
    state: State
    reason: Reason | None = None

    @property
    def loses_data(self) -> bool:
        return self.reason in (Reason.UNCLEAN, Reason.ASYNC_FAILOVER)

    @property
    def harm(self) -> tuple[State, bool]:
        return self.state, self.loses_data


FINE = Outcome(State.OK)


class Shape(NamedTuple):
    """All that decides a partition's fate. The last two are its Kafka topic's settings, None until they are read."""

    broker: str | None
    leader: str | None
    replicas: tuple[str, ...]
    in_sync: tuple[str, ...] = ()
    min_in_sync: int | None = None
    unclean: bool | None = None


class Rules(Protocol):
    """One cluster's, by its engine."""

    def outcome(self, shape: Shape, lost: Keys, *, hopeful: bool) -> Outcome:
        """`hopeful` says which way to take whatever has not been read."""

    def doubt(self, shape: Shape) -> Reason:
        """Why `hopeful` makes a difference."""


@dataclass(frozen=True)
class Loss:
    """Node keys of one cluster."""

    sure: Keys
    # Those whose place is unknown, so that they may be lost too.
    maybe: Keys = frozenset()
    # Those that are not known to be up.
    silent: Keys = frozenset()

    @cached_property
    def reach(self) -> Keys:
        return self.sure | self.maybe

    @cached_property
    def at_worst(self) -> Keys:
        return self.reach | self.silent


class Fate(NamedTuple):
    effect: Effect
    reason: Reason | None
    may_be_worse: bool = False


def judge(rules: Rules, shape: Shape, loss: Loss) -> Fate | None:
    """None means that it surely takes writes, before and after, and loses nothing."""
    before = rules.outcome(shape, frozenset(), hopeful=True)
    if before.state is State.OFFLINE:
        return Fate(Effect.ALREADY_OFFLINE, before.reason)
    if not loss.reach.isdisjoint(shape.replicas):
        best = rules.outcome(shape, loss.sure, hopeful=True)
        worst = rules.outcome(shape, loss.at_worst, hopeful=False)
        unsure = worst.harm > best.harm
        if best.state > before.state:
            return Fate(Effect.OFFLINE if best.state is State.OFFLINE else Effect.NO_QUORUM, best.reason, unsure)
        if unsure:
            unread = rules.outcome(shape, loss.sure, hopeful=False).harm > best.harm
            return Fate(Effect.UNKNOWN, rules.doubt(shape) if unread else Reason.UNPLACED)
        if best.loses_data:
            return Fate(Effect.MAY_LOSE_DATA, best.reason)
    return Fate(Effect.ALREADY_NO_QUORUM, before.reason) if before.state is State.NO_QUORUM else None
