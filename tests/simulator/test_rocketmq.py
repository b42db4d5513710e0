"""The RocketMQ front end, on the bare wire and through the driver."""

import pytest

from mqconsole.brokers.connection import Engine
from mqconsole.brokers.readings import NodeRole
from mqconsole.simulator.process import SimulatorProcess
from mqconsole.simulator.specs import Behaviour, ClusterSpec, FleetSpec, GroupSpec, TopicSpec
from tests.services.rocketmq_clients import RocketMQClients
from tests.simulator.reading import driver_for, snapshot

TOPICS = (TopicSpec("orders", 1, messages=10), TopicSpec("notes", 1), TopicSpec("doomed", 1, messages=10))
GROUPS = (GroupSpec("billing", behaviour=Behaviour.STOPPED, commits={"orders": (4,), "doomed": (2,)}),)
MODES = ("master-slave", "dledger", "controller")
RELEASES = {"four": "4.9.7", "five": "5.3.3"}
FLEET = FleetSpec((
    *(ClusterSpec(name, Engine.ROCKETMQ, 1, TOPICS, GROUPS, version=version) for name, version in RELEASES.items()),
    *(ClusterSpec(f"locked-{name}", Engine.ROCKETMQ, 1, version=version, username="console", password="open sesame")
      for name, version in RELEASES.items()),
    *(ClusterSpec(mode, Engine.ROCKETMQ, 1, TOPICS, mode=mode, catch_up=0) for mode in MODES),
    *(ClusterSpec(name, Engine.ROCKETMQ, 1, TOPICS, name_service="shared", coordinators=2)
      for name in ("east", "west")),
))  # fmt: skip


@pytest.fixture(scope="module")
def simulator(tmp_path_factory):
    with SimulatorProcess(FLEET, tmp_path_factory.mktemp("rocketmq")) as simulator:
        yield simulator


def clients_of(simulator, cluster):
    return RocketMQClients(simulator.endpoints(cluster), cluster)


@pytest.fixture
def link(simulator):
    with clients_of(simulator, "five").on_master("broker-a") as link:
        yield link


def pull(link, topic, offset, tags="*"):
    header, body = link.call(
        11, accept=(0, 19, 20, 21), consumerGroup="TOOLS_CONSUMER", topic=topic, queueId=0, queueOffset=offset,
        maxMsgNums=32, sysFlag=4, subscription=tags,
    )  # fmt: skip
    return header["code"], int(header["extFields"]["nextBeginOffset"]), body


def test_bodies_have_the_real_bare_and_object_keys(link):
    assert b'"orders@billing":{0:4}' in link.call(43)[1]
    assert b'{{"brokerName":"broker-a","queueId":0,"topic":"orders"}:{' in link.call(202, topic="orders")[1]


def test_a_pull_says_where_to_go_on(link):
    code, following, body = pull(link, "orders", 7)
    assert (code, following, body.count(b'"type":"orders"')) == (0, 10, 3)
    assert pull(link, "orders", 10) == (19, 10, b"")
    assert pull(link, "orders", 11) == (21, 10, b"")
    assert pull(link, "orders", 0, "no-such-tag") == (20, 10, b"")


def test_a_refused_message_is_retried_and_then_becomes_a_dead_letter(link):
    def give_back(topic):
        position = int.from_bytes(pull(link, topic, 0)[2][28:36])
        link.call(36, group="picky", offset=position, delayLevel=0, maxReconsumeTimes=1)

    link.send("notes", 0, b"\xff poison")
    give_back("notes")
    assert link.end("%DLQ%picky", 0) == 0
    give_back("%RETRY%picky")
    dead_letter = pull(link, "%DLQ%picky", 0)[2]
    assert b"\xff poison" in dead_letter
    assert b"RETRY_TOPIC\x01notes\x02" in dead_letter


def test_bad_requests_are_refused_and_the_connection_goes_on(link):
    assert link.call(9999, accept=(3,))[0]["code"] == 3
    assert "<topic>" in link.call(202, accept=(1,))[0]["remark"]
    link.call(34, b"[not json", accept=(1,))
    link.call(310, b"x", accept=(17,), b="missing", e=0)
    link.call(310, b"x", accept=(29,), b="notes", e=5)
    assert link.end("orders", 0) == 10


@pytest.mark.parametrize(("cluster", "batches", "keeps_offsets"), [("four", False, True), ("five", True, False)])
def test_releases_differ_where_real_ones_do(simulator, cluster, batches, keeps_offsets):
    clients = clients_of(simulator, cluster)
    with clients.on_master("broker-a") as link:
        assert (b'"brokerOffset":10' in link.call(208, consumerGroup="nobody", topicList="orders;notes")[1]) == batches
        link.call(215, topic="doomed")
        assert (b"doomed@billing" in link.call(43)[1]) == keeps_offsets
    assert clients.routed_to("doomed") == {"broker-a"}
    assert [node.version for node in snapshot(simulator, cluster).nodes] == [RELEASES[cluster]]


@pytest.mark.parametrize("cluster", ["locked-four", "locked-five"])
@pytest.mark.parametrize(("password", "causes"), [("open sesame", set()), ("guess", {"authentication"})])
def test_a_cluster_with_a_user_demands_a_signature(simulator, cluster, password, causes):
    with driver_for(simulator, cluster, username="console", password=password) as driver:
        assert {problem.cause for problem in driver.check_connection().problems} == causes


@pytest.mark.parametrize("mode", MODES)
def test_only_elected_masters_are_replaced(simulator, mode):
    def masters():
        return [node.key for node in snapshot(simulator, mode).nodes if node.role is NodeRole.MASTER]

    first, second, *_ = (node.key for node in simulator.control.nodes(mode))
    assert {node.mode for node in snapshot(simulator, mode).nodes} == {mode}
    assert masters() == [first]
    simulator.control.stop_broker(mode, first)
    assert masters() == ([] if mode == "master-slave" else [second])
    simulator.control.start_broker(mode, first)
    assert masters() == [first if mode == "master-slave" else second]
    assert masters() == [node.key for node in simulator.control.nodes(mode) if node.role == "master"]


def test_shared_name_servers_each_keep_their_own_routes_and_relearn_them_after_a_restart(simulator):
    clients = clients_of(simulator, "east")
    first, second = simulator.endpoints("west")
    both = {"east-broker-a", "west-broker-a"}
    clients.call(first, 216, topic="orders", clusterName="east")
    assert (clients.routed_to("orders", first), clients.routed_to("orders", second)) == ({"west-broker-a"}, both)
    simulator.control.stop_broker("west", first)
    simulator.control.start_broker("west", first)
    assert clients.routed_to("orders", first) == both
