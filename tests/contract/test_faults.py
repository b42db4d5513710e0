from dataclasses import replace

import pytest

from mqconsole.brokers.engines import open_driver
from tests.waiting import wait

RECOVERY_SECONDS = 120


@pytest.mark.parametrize("fault", ["stopped", "frozen"])
def test_a_failed_broker_spoils_only_its_own_partitions_and_the_driver_recovers(target, topic, group, fault):
    # The first, so that on Kafka it is the first endpoint too.
    broken, *healthy = target.brokers
    slots = target.slots()
    [lost] = [slot for slot, broker in slots.items() if broker == broken]
    kept = [slot for slot in slots if slot != lost]
    target.produce(topic, kept[0], 4)
    target.commit(group, topic, kept[0], 1)
    ends = dict.fromkeys(kept, 0) | {kept[0]: 4}
    commits = {topic: {kept[0]: 1}}

    with open_driver(replace(target.connection, timeout=2)) as driver:
        known = driver.read_snapshot().nodes
        with getattr(target, fault)(broken):
            snapshot = driver.read_snapshot(known)
            nodes = {node.key: node for node in snapshot.nodes}
            assert nodes[target.node_key(broken)].up is False
            assert nodes[target.node_key(broken)].problem
            assert all(nodes[target.node_key(broker)].up for broker in healthy)
            offsets = snapshot.offsets[topic]
            assert offsets.ends == ends
            assert offsets.starts.keys() == ends.keys()
            assert offsets.problems.keys() == {lost} or broken in snapshot.unread_brokers
            reading = snapshot.groups[group]
            assert reading.commits == commits or (reading.commits is None and reading.problem)

            # A driver that never saw the broker alive does as well, and proves nothing that it can't know.
            with open_driver(replace(target.connection, timeout=2)) as newcomer:
                assert newcomer.read_topic_usage(topic).problems

        def recovered():
            snapshot = driver.read_snapshot(known)
            return (
                all(node.up for node in snapshot.nodes)
                and snapshot.offsets[topic].ends == ends | {lost: 0}
                and snapshot.groups_complete
                and snapshot.groups[group].commits == commits
            )

        assert wait(recovered, "the poll to be whole again", RECOVERY_SECONDS)
