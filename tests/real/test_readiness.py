"""One real Kafka with four brokers on three hosts: placement, findings, and what-if against really killing a host.

Then RocketMQ's synchronous masters, whose rules changed with 5.x.
"""

import re
import signal
import socket
import struct
from pathlib import Path

import pytest
from confluent_kafka import KafkaError

from mqconsole.findings.reviewing import review
from mqconsole.monitoring.polling.memory import forget_idle
from tests.cast import body_of
from tests.readiness.fleet import place_nodes, slots_by_effect
from tests.services.kafka import Kafka
from tests.services.kafka_clients import PATIENCE, KafkaClients
from tests.services.rocketmq import RocketMQ
from tests.waiting import wait
from tests.workers import poll, run_job

pytestmark = pytest.mark.real

HOSTS = {"1": "shared", "2": "shared", "3": "third", "4": "fourth", "100": "fourth"}
SHARED = {1, 2}
APPROVED = {"orders": (12, 3), "payments": (7, 2), "clicks": (5, 2), "audit": (1, 3)}
HAND_MADE = {
    "both-on-shared": ([[1, 2], [2, 1], [3, 4]], {}),
    "single": ([[1], [2], [3], [4]], {}),
    "strict": ([[1, 2, 3], [3, 2, 1], [1, 3, 4], [4, 2, 3]], {"min.insync.replicas": "2"}),
    # Kafka takes a minimum above the replica count as that count.
    "impossible": ([[3, 4], [3, 1]], {"min.insync.replicas": "3"}),
    "unclean": ([[1, 2], [2, 3]], {"unclean.leader.election.enable": "true"}),
}
GROUPS = ["billing", "search", "mail", "fraud", "ledger", "stock", "仓库", "polygenelubricants"]
SLAVE_NOT_AVAILABLE, FLUSH_SLAVE_TIMEOUT = 11, 12
_PARTITION = re.compile(
    r"Topic: (\S+)\s+Partition: (\d+)\s+Leader: (\S+)\s+Replicas: ([\d,]+)\s+Isr: ([\d,]*)",
)


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("kafka"), brokers=4, settings={"offsets.topic.replication.factor": 1}) as kafka:
        yield kafka


@pytest.fixture
def cluster(kafka, admin):
    cluster = admin.register("lab", "kafka", kafka.endpoints)
    poll(cluster)
    place_nodes(admin, cluster, HOSTS)
    yield cluster
    forget_idle(0)


def described(kafka):
    """Kafka's own tool: each partition's leader, replicas and in-sync set."""
    return {
        (topic, int(number)): (int(leader) if leader.isdigit() else None, ids(replicas), ids(in_sync))
        for topic, number, leader, replicas, in_sync in _PARTITION.findall(kafka.tool("TopicCommand", "--describe"))
    }


def settled_answer(admin, cluster, host, hosts):
    """A broker that has just started may miss a poll."""

    def settled():
        poll(cluster)
        place_nodes(admin, cluster, hosts)
        answer = admin.read(f"what-if/?host={host}&limit=1000")
        return admin.read(f"clusters/{cluster['id']}/")["status"] == "ok" and answer["complete"] and answer

    return wait(settled, "every replica to be in sync and every setting read", PATIENCE, every=1)


def ids(text):
    return {int(number) for number in text.split(",") if number}


def test_no_approved_partition_has_two_replicas_on_the_shared_host(kafka, cluster, developer, operator):
    def carry_out(kind, **spec):
        request = developer.file(kind, {"cluster": "lab", **spec}, application="checkout")
        body_of(operator.act("approve", request), 200)
        job = run_job(request)
        assert job.state == "done", job.error

    for name, (partitions, replicas) in APPROVED.items():
        config = {"min.insync.replicas": "2"} if name in ("orders", "payments") else {}
        carry_out("topic.create", name=name, partitions=partitions, replicas=replicas, config=config)
    carry_out("topic.update", name="orders", partitions=21)

    layout = {slot: replicas for slot, (_, replicas, _) in described(kafka).items() if slot[0] in APPROVED}
    wanted = APPROVED | {"orders": (21, 3)}
    assert {slot: len(replicas) for slot, replicas in layout.items()} == {
        (name, number): replicas for name, (count, replicas) in wanted.items() for number in range(count)
    }
    assert [slot for slot, replicas in layout.items() if replicas >= SHARED] == []
    assert set().union(*layout.values()) == {1, 2, 3, 4}


@pytest.fixture(scope="module")
def hand_made(kafka):
    clients = KafkaClients(kafka.endpoints)
    for name, (replicas, config) in HAND_MADE.items():
        clients.create_topic(name, replicas, config)
    # It stays whole, so that only a group's coordinator decides whether it can commit.
    clients.create_topic("elsewhere", [[3, 4]])
    for group in GROUPS:
        clients.commit(group, "elsewhere", {0: 0})


def test_a_hand_made_topic_with_two_replicas_on_one_host_is_a_finding(hand_made, cluster, viewer):
    poll(cluster)
    review(cluster["id"])
    found = viewer.list("findings/?kind=replicas_on_one_host")
    assert {finding["subject"] for finding in found} == {"both-on-shared", "strict", "unclean"}
    assert all("on shared" in finding["evidence"] for finding in found)


def test_what_if_names_exactly_what_killing_the_host_does(kafka, hand_made, cluster, admin, viewer):
    """It comes last, since the brokers stay dead."""
    answer = settled_answer(admin, cluster, "shared", HOSTS)
    foretold = slots_by_effect(answer)
    assert set(foretold) == {"offline", "no_quorum"}

    for broker in kafka.brokers[:2]:
        broker.stop(signal.SIGKILL)
    kafka.endpoints = kafka.endpoints[2:]
    clients = KafkaClients(kafka.endpoints)
    clients.wait_everywhere(lambda metadata: set(metadata.brokers) == {3, 4}, "both brokers to be fenced")

    after = described(kafka)
    offline = {slot for slot, (leader, _, _) in after.items() if leader is None}
    assert foretold["offline"] == offline

    led = {slot for slot in after.keys() - offline if not slot[0].startswith("__")}
    errors = send_to_each(clients, led, acks="all")
    assert set(errors.values()) == {None, KafkaError.NOT_ENOUGH_REPLICAS}
    assert foretold["no_quorum"] == {slot for slot, error in errors.items() if error}
    assert set(send_to_each(clients, led, acks="1").values()) == {None}

    stranded = {row["name"] for row in answer["groups"]["results"] if row["coordinator"] == "offline"}
    assert set() < stranded < set(GROUPS)
    assert stranded == {group for group in GROUPS if not has_coordinator(kafka.brokers[2], group)}

    # What was foretold is now the present.
    def seen():
        poll(cluster)
        now = slots_by_effect(viewer.read("what-if/?host=shared&limit=1000"))
        return now == {f"already_{effect}": slots for effect, slots in foretold.items()}

    wait(seen, "the console to see the loss", PATIENCE, every=1)


def send_to_each(clients, slots, acks):
    """The error code that one message to each partition gets, once its leader has taken over."""
    producer, errors = clients.producer({"acks": acks, "retries": 0}), {}

    def answered():
        for slot in slots - errors.keys():
            producer.produce(slot[0], "probe", partition=slot[1], on_delivery=lambda e, _, slot=slot: note(slot, e))
        producer.flush(PATIENCE)
        return errors.keys() == slots

    def note(slot, error):
        if error is None or error.code() != KafkaError.NOT_LEADER_FOR_PARTITION:
            errors[slot] = error and error.code()

    wait(answered, "every partition to answer", PATIENCE)
    return errors


def has_coordinator(broker, group):
    """Asked outright, since a client would only retry until it timed out. This is FindCoordinator, version 0."""
    name = group.encode()
    request = struct.pack(">hhihh", 10, 0, 1, 0, len(name)) + name
    with socket.create_connection(("127.0.0.1", broker.port), PATIENCE) as link, link.makefile("rb") as replies:
        link.sendall(struct.pack(">i", len(request)) + request)
        (code,) = struct.unpack(">8xh", replies.read(10))
    assert code in (0, KafkaError.COORDINATOR_NOT_AVAILABLE)
    return code == 0


@pytest.mark.parametrize(
    ("version", "extra", "refuses"),
    [("4.9.7", {}, True), ("5.3.3", {}, False), ("5.3.3", {"inSyncReplicas": 2}, True)],
)
def test_what_if_knows_whether_a_synchronous_master_needs_its_slave(tmp_path, admin, version, extra, refuses):
    rocketmq = RocketMQ(tmp_path, version, mode="master-slave", settings=extra)
    master, slave = rocketmq.brokers
    config = Path(master.arguments[-1])
    config.write_text(config.read_text().replace("ASYNC_MASTER", "SYNC_MASTER"))

    def acknowledged():
        fields = {"a": "tests", "b": "orders", "c": "TBW102", "d": 4, "e": 0, "f": 0, "g": 0, "h": 0, "i": "", "j": 0}
        with rocketmq.clients.link(master.address) as link:
            return (
                link.call(310, b"probe", accept=(0, SLAVE_NOT_AVAILABLE, FLUSH_SLAVE_TIMEOUT), **fields)[0]["code"] == 0
            )

    with rocketmq:
        rocketmq.clients.create_topic("orders")
        wait(acknowledged, "the slave to catch up", PATIENCE, every=0.5)
        cluster = admin.register("lab", "rocketmq", rocketmq.endpoints)
        answer = settled_answer(admin, cluster, "second", {master.address: "first", slave.address: "second"})
        forget_idle(0)
        assert slots_by_effect(answer) == ({"no_quorum": {("orders", "broker-a", 0)}} if refuses else {})
        slave.stop(signal.SIGKILL)
        assert acknowledged() is not refuses
