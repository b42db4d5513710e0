import json
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from confluent_kafka import KafkaError

from mqconsole.brokers.changes import Layout, NewTopic
from mqconsole.brokers.connection import Engine
from mqconsole.brokers.errors import Cause, DriverError
from mqconsole.simulator.control import CONTROL_FILE, Control
from mqconsole.simulator.errors import SimulatorError
from mqconsole.simulator.process import SimulatorProcess
from mqconsole.simulator.specs import ClusterSpec, FleetSpec, GroupSpec, TopicSpec
from tests.services.kafka_clients import PATIENCE
from tests.simulator.reading import driver_for, kafka_clients, lag, read_partition, snapshot
from tests.waiting import wait

BUSY = {"topics": (TopicSpec("orders", rate=3000), TopicSpec("quiet")), "groups": (GroupSpec("billing", ("orders",)),)}
REPLICATED = (
    TopicSpec("safe", 3, config={"min.insync.replicas": "2"}),
    TopicSpec("lonely", 1, replicas=1, brokers=(0,), rate=100),
)
FLEET = FleetSpec((
    ClusterSpec("kafka", **BUSY),
    ClusterSpec("rocketmq", Engine.ROCKETMQ, 1, **BUSY),
    ClusterSpec("stopping", topics=REPLICATED, catch_up=0.2),
    ClusterSpec("lagging", topics=REPLICATED, catch_up=3600),
    ClusterSpec("hanging", topics=REPLICATED, catch_up=0),
    ClusterSpec("voting", coordinators=3),
))  # fmt: skip
LAYOUTS = {"kafka": Layout(replicas=(("1",),)), "rocketmq": Layout(queues={"broker-a": 1})}
either_engine = pytest.mark.parametrize("cluster", LAYOUTS)


@pytest.fixture(scope="module")
def simulator(tmp_path_factory):
    with SimulatorProcess(FLEET, tmp_path_factory.mktemp("faults")) as simulator:
        yield simulator


def partitions(simulator, cluster, topic):
    return kafka_clients(simulator, cluster).metadata().topics[topic].partitions.values()


def test_a_stopped_broker_loses_its_partitions_and_gets_them_back(simulator):
    kafka_clients(simulator, "stopping").produce("safe", 0, 3)
    simulator.control.stop_broker("stopping", "1")
    clients = kafka_clients(simulator, "stopping")
    assert sorted(clients.metadata().brokers) == [2, 3]
    assert all(sorted(p.isrs) == [2, 3] and p.leader != 1 for p in partitions(simulator, "stopping", "safe"))
    assert [p.leader for p in partitions(simulator, "stopping", "lonely")] == [-1]
    assert [message.value() for message in read_partition(clients, "safe", 0, 3)] == [
        b"message %d" % n for n in range(3)
    ]
    for group in "abc":
        clients.commit(group, "safe", {0: 1})
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", simulator.endpoints("stopping")[0].split(":")[1]))
    simulator.control.start_broker("stopping", "1")
    wait(lambda: {p.leader for p in partitions(simulator, "stopping", "safe")} == {1, 2, 3}, "the preferred leaders")
    assert snapshot(simulator, "stopping").groups["a"].commits == {"safe": {(None, 0): 1}}


def test_replicas_that_have_not_caught_up_do_not_count_for_acks_all(simulator):
    for key in "12":
        simulator.control.stop_broker("lagging", key)
        simulator.control.start_broker("lagging", key)
    assert [p.isrs for p in partitions(simulator, "lagging", "safe")] == [[3]] * 3
    clients, errors = kafka_clients(simulator, "lagging"), []
    producer = clients.producer({"acks": "all", "retries": 0})
    producer.list_topics("safe", timeout=PATIENCE)
    producer.produce("safe", b"x", on_delivery=lambda error, _: errors.append(error.code()))
    producer.flush(PATIENCE)
    assert errors == [KafkaError.NOT_ENOUGH_REPLICAS]
    clients.produce("safe", 0, 1, {"acks": 1})


def test_a_hung_broker_answers_only_once_resumed_and_leads_until_it_is_evicted(simulator):
    simulator.control.hang_broker("hanging", "1")
    with socket.create_connection(("127.0.0.1", simulator.endpoints("hanging")[0].split(":")[1]), 0.2) as link:
        link.sendall(b"\0\0\0\x0a\0\x12\0\0\0\0\0\x07\0\0")
        with pytest.raises(TimeoutError):
            link.recv(1)
        assert [p.leader for p in partitions(simulator, "hanging", "lonely")] == [1]
        simulator.control.hang_broker("hanging", "1", evict_after=0)
        assert [p.leader for p in partitions(simulator, "hanging", "lonely")] == [-1]
        simulator.control.resume_broker("hanging", "1")
        link.settimeout(PATIENCE)
        assert link.recv(8, socket.MSG_WAITALL)[4:] == b"\0\0\0\x07"


def test_without_a_quorum_no_topic_is_made_and_no_leader_moves(simulator):
    simulator.control.stop_broker("voting", "1001")
    with driver_for(simulator, "voting") as driver:
        driver.create_topic(NewTopic("in-time", LAYOUTS["kafka"]))
        simulator.control.stop_broker("voting", "1002")
        with pytest.raises(DriverError, match=r"(?i)time"):
            driver.create_topic(NewTopic("too-late", LAYOUTS["kafka"]))
    simulator.control.stop_broker("voting", "1")
    assert [p.leader for p in partitions(simulator, "voting", "in-time")] == [1]
    simulator.control.start_broker("voting", "1001")
    assert [p.leader for p in partitions(simulator, "voting", "in-time")] == [-1]


@either_engine
def test_a_stalled_group_keeps_its_members_until_it_is_resumed(simulator, cluster):
    simulator.control.stall_group(cluster, "billing")
    with driver_for(simulator, cluster) as driver:
        stalled = driver.read_snapshot()
        later = wait(lambda: lag(s := driver.read_snapshot(), "billing") > lag(stalled, "billing") and s, "lag")
        assert later.groups["billing"] == stalled.groups["billing"]
        assert len(later.groups["billing"].members) == 2
        simulator.control.resume_group(cluster, "billing")
        wait(lambda: driver.read_snapshot().groups["billing"].commits != later.groups["billing"].commits, "commits")


@either_engine
def test_a_topic_s_rate_can_be_set_and_ended(simulator, cluster):
    with driver_for(simulator, cluster) as driver:
        simulator.control.set_rate(cluster, "quiet", 1000)
        wait(lambda: all(driver.read_topic_offsets("quiet").ends.values()), "messages")
        simulator.control.set_rate(cluster, "quiet", 0)
        ends, busy = (driver.read_topic_offsets(name).ends for name in ("quiet", "orders"))
        wait(lambda: sum(driver.read_topic_offsets("orders").ends.values()) > sum(busy.values()) + 100, "time to pass")
        assert driver.read_topic_offsets("quiet").ends == ends


@pytest.mark.parametrize("applied", [False, True])
@pytest.mark.parametrize(
    ("cluster", "code", "cause"),
    [("kafka", 29, Cause.PERMISSION), ("rocketmq", 16, Cause.PERMISSION), ("rocketmq", None, None)],
)
def test_a_failed_request_takes_effect_only_if_asked_and_strikes_once(simulator, cluster, code, cause, applied):
    topic = NewTopic(f"failed-{code}-{applied}", LAYOUTS[cluster])
    simulator.control.fail_next(cluster, "create_topic", code=code, applied=applied)
    with driver_for(simulator, cluster) as driver:
        driver.validate_topic(topic)
        with pytest.raises(DriverError) as raised:
            driver.create_topic(topic)
        assert raised.value.cause is cause if cause else raised.value.retryable
        assert (driver.read_topic(topic.name) is not None) == applied
        driver.create_topic(replace(topic, name=f"{topic.name}-next"))


@pytest.mark.parametrize("applied", [False, True])
def test_a_delay_holds_back_the_request_or_only_its_answer(simulate, applied):
    simulator = simulate(ClusterSpec("kafka"))
    simulator.control.delay_next("kafka", "create_topic", 3600, applied=applied)
    clients = kafka_clients(simulator, "kafka")
    with ThreadPoolExecutor(1) as thread, driver_for(simulator, "kafka") as driver:
        creating = thread.submit(driver.create_topic, NewTopic("slow", LAYOUTS["kafka"]))
        wait(lambda: simulator.control.request_counts("kafka").get("CreateTopics"), "the request")
        found, done = "slow" in clients.metadata().topics, creating.done()
        simulator.stop()
    assert (found, done) == (applied, False)


@pytest.mark.parametrize(
    ("action", "reason"),
    [
        (lambda control: control.stop_broker("shop", "1"), "no cluster shop. The clusters are kafka, rocketmq"),
        (lambda control: control.hang_broker("kafka", "9"), "no node 9. Its nodes are 1, 2, 3, 1001"),
        (lambda control: control.stall_group("kafka", "nobody"), "no group nobody"),
        (lambda control: control.set_rate("kafka", "missing", 1), "no topic missing"),
        (lambda control: control.set_rate("kafka", "orders", float("nan")), "rate must be from 0"),
        (lambda control: control.fail_next("kafka", "everything"), "The kinds are metadata"),
        (lambda control: control.fail_next("kafka", "fetch", times=0), "at least once"),
        (lambda control: control.delay_next("kafka", "fetch", -1), "delay must be from 0"),
    ],
)
def test_a_mistaken_fault_is_refused_with_the_reason(simulator, action, reason):
    with pytest.raises(SimulatorError, match=reason):
        action(Control(simulator.folder))


def test_control_needs_the_token_that_only_the_folder_s_owner_can_read(simulator, tmp_path):
    contact = simulator.folder / CONTROL_FILE
    assert contact.stat().st_mode & 0o077 == 0
    (tmp_path / CONTROL_FILE).write_text(json.dumps(json.loads(contact.read_text()) | {"token": "guess"}))
    with pytest.raises(SimulatorError, match="token"):
        Control(tmp_path).clusters()
