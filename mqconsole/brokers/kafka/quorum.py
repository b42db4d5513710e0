"""The KRaft quorum as its leader describes it. Metadata's "controller" is only a broker picked at random."""

from collections.abc import Mapping
from typing import Any

from mqconsole.brokers.readings import Node, Quorum, Voter


def describe_quorum(reply: Any, nodes: Mapping[str, Node]) -> Quorum:
    """`nodes` are the voters of the same reply, already judged up or down."""
    for topic in reply.topics:
        for quorum in topic.partitions:
            # The leader's own entry holds the end of its log, and its clock.
            end = max((voter.log_end_offset for voter in quorum.current_voters), default=-1)
            now = max((voter.last_fetch_timestamp for voter in quorum.current_voters), default=-1)
            voters = tuple(
                Voter(
                    nodes[str(voter.replica_id)],
                    lag=_behind(end, voter.log_end_offset),
                    last_fetch_ms=_behind(now, voter.last_fetch_timestamp),
                )
                for voter in sorted(quorum.current_voters, key=lambda voter: voter.replica_id)
            )
            return Quorum(str(quorum.leader_id), quorum.leader_epoch, voters)
    return Quorum(problem="The broker's answer describes no KRaft quorum.")


def _behind(leader: int, own: int) -> int | None:
    """A leader gives -1 for a voter that it has not heard from since it was elected."""
    return None if own < 0 else leader - own
