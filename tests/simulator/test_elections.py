import pytest

from mqconsole.simulator.model.nodes import Election, ReplicaSet


# Each step names the living nodes, with a ? after one that is still catching up, and then the leader that results.
@pytest.mark.parametrize(
    ("election", "steps"),
    [
        (Election.PREFERRED, [("1 2", 1), ("0? 1 2", 1), ("0 1 2", 0)]),
        (Election.PREFERRED, [("2", 2), ("", None), ("0 1", None), ("0 1 2", 2), ("0 1 2", 0)]),
        (Election.FIXED, [("1 2", None), ("0? 1 2", 0)]),
        (Election.IN_SYNC, [("1 2", 1), ("0 1 2", 1), ("2", 2), ("0?", None), ("0 2", 2)]),
        (Election.MAJORITY, [("1 2", 1), ("0 1 2", 1), ("1", None), ("", None), ("0? 2?", 0)]),
    ],
)
def test_who_leads(election, steps):
    replica_set = ReplicaSet((0, 1, 2), [0, 1, 2], 0)
    for living, leader in steps:
        before, epoch = replica_set.leader, replica_set.epoch
        nodes = living.split()
        replica_set.settle(election, {int(node[0]) for node in nodes}, {int(node) for node in nodes if "?" not in node})
        assert replica_set.leader == leader, living
        assert (replica_set.epoch > epoch) == (leader != before)
        assert leader is None or leader in replica_set.in_sync
