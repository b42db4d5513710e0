"""What-if is asked, the host's nodes are stopped, and a client that shares no code with the console tries to send."""

import pytest

from mqconsole.clusters.models import Region
from mqconsole.simulator.specs import ClusterSpec, TopicSpec
from tests.readiness.fleet import place_nodes, slots_by_effect
from tests.services.rocketmq_clients import RocketMQClients
from tests.workers import poll

TOPICS = (TopicSpec("wide", 2, rate=10), TopicSpec("narrow", 1, brokers=(0,)))


@pytest.mark.parametrize(
    ("mode", "doomed"),
    [
        ("master", [0]),
        # The master of one group, and the slave of the next.
        ("master-slave", [0, 3]),
        # Both followers of one group, and the leader of the next.
        ("dledger", [1, 2, 3]),
        # All of one group, and the master of the next.
        ("controller", [0, 1, 2]),
    ],
)
def test_what_if_foretells_each_rocketmq_mode(simulate, register, admin, mode, doomed):
    spec = ClusterSpec("mq", "rocketmq", brokers=2, mode=mode, topics=TOPICS)
    simulator = simulate(spec)
    cluster, nodes = register(simulator, spec), simulator.control.nodes("mq")
    place_nodes(admin, cluster, {node.key: "doomed" if n in doomed else "spared" for n, node in enumerate(nodes)})
    Region.objects.update(capacity_tps=1000, daily_peaks={"2026-01-01": 100})
    answer = admin.read("what-if/?host=doomed")
    assert answer["complete"]
    writable_on = {topic["name"]: topic["writable_on"] for topic in answer["topics"]["results"]}
    assert writable_on == {"wide": ["broker-b"], "narrow": []}
    assert admin.find("readiness/")["brokers_left"] == 1

    for n in doomed:
        simulator.control.stop_broker("mq", nodes[n].key)
    clients = RocketMQClients(simulator.endpoints("mq"), "mq")
    assert set(clients.masters()) == {"broker-b"}
    clients.produce("wide", ("broker-b", 0), 1)
    offline = {("wide", "broker-a", 0), ("wide", "broker-a", 1), ("narrow", "broker-a", 0)}
    foretold = slots_by_effect(answer)
    assert foretold.pop("offline") == offline
    assert set(foretold) == ({"may_lose_data"} if mode == "controller" else set())
    poll(cluster)
    assert slots_by_effect(admin.read("what-if/?host=doomed")) == {"already_offline": offline}


def test_a_synchronous_master_needs_its_slave(simulate, register, admin):
    settings = {"brokerRole": "SYNC_MASTER"}
    spec = ClusterSpec("mq", "rocketmq", 1, TOPICS[1:], mode="master-slave", version="4.9.7", settings=settings)
    simulator = simulate(spec)
    master, slave = simulator.control.nodes("mq")
    place_nodes(admin, register(simulator, spec), {master.key: "first", slave.key: "second"})
    assert slots_by_effect(admin.read("what-if/?host=second")) == {"no_quorum": {("narrow", "broker-a", 0)}}


def test_what_if_foretells_kafka_from_its_in_sync_sets(simulate, register, admin):
    topics = (TopicSpec("strict", 3, config={"min.insync.replicas": "2"}), TopicSpec("pairs", 3, replicas=2))
    spec = ClusterSpec("shop", topics=topics, stopped=(2,))
    simulator = simulate(spec)
    cluster = register(simulator, spec)
    place_nodes(admin, cluster, {"1": "a", "2": "b", "3": "c", "1001": "c"})
    foretold = slots_by_effect(admin.read("what-if/?host=a&q=r"))
    assert foretold["no_quorum"] >= {("strict", 0), ("strict", 1), ("strict", 2)}
    assert any(topic == "pairs" for topic, _ in foretold["offline"])

    simulator.control.stop_broker("shop", "1")
    poll(cluster)
    now = slots_by_effect(admin.read("what-if/?host=a&q=r"))
    assert now == {f"already_{effect}": slots for effect, slots in foretold.items()}
