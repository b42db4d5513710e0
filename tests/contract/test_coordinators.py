from mqconsole.brokers.connection import Engine
from tests.waiting import wait


def test_the_quorum_or_the_name_servers_are_described(target, driver, topic):
    if target.engine is Engine.KAFKA:
        snapshot = driver.read_snapshot()
        quorum = snapshot.quorum
        [leader] = [voter for voter in quorum.voters if voter.node.key == quorum.leader]
        assert quorum.leader not in target.brokers
        assert (leader.node.up, leader.lag, leader.last_fetch_ms) == (True, 0, 0)
        assert (quorum.epoch > 0, quorum.problem, snapshot.name_servers) == (True, "", ())
    else:

        def counted():
            snapshot = driver.read_snapshot()
            return {server.topics for server in snapshot.name_servers} == {len(target.topic_names())} and snapshot

        snapshot = wait(counted, "the topics to be counted as another client does")
        assert (tuple(server.address for server in snapshot.name_servers), snapshot.quorum) == (target.endpoints, None)
        for server in snapshot.name_servers:
            assert (server.up, server.broker_groups, server.missing_nodes) == (True, len(target.brokers), ())
            assert server.latency_ms > 0
