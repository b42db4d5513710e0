"""The Kafka front end, as librdkafka finds it."""

import json
import socket
from contextlib import ExitStack

import pytest
from confluent_kafka import KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import ConfigResource, NewPartitions, NewTopic, OffsetSpec

from mqconsole.simulator.process import SimulatorProcess
from mqconsole.simulator.specs import Behaviour, ClusterSpec, FleetSpec, GroupSpec, TopicSpec
from tests.services.kafka_clients import PATIENCE
from tests.simulator.reading import consume, driver_for, kafka_clients, read_partition
from tests.waiting import wait

TOPICS = (
    TopicSpec("orders", 2, messages=40),
    TopicSpec("order_lines", 1),
    TopicSpec("busy", 1, rate=500, waves=True, config={"retention.ms": "60000"}),
    TopicSpec("notes", 1),
    TopicSpec("small", 1, config={"max.message.bytes": "200"}),
)
FLEET = FleetSpec((
    ClusterSpec("shop", topics=TOPICS, groups=(GroupSpec("billing", ("orders",), Behaviour.STALLED),)),
    ClusterSpec("old", mode="zookeeper", version="3.2.0", topics=TOPICS),
    ClusterSpec("locked", username="console", password="open sesame"),
))  # fmt: skip
QUICK_GROUP = {"heartbeat.interval.ms": 50, "fetch.wait.max.ms": 20}


@pytest.fixture(scope="module")
def simulator(tmp_path_factory):
    with SimulatorProcess(FLEET, tmp_path_factory.mktemp("kafka")) as simulator:
        yield simulator


@pytest.fixture
def clients(simulator):
    return kafka_clients(simulator, "shop")


def refusal(futures):
    with pytest.raises(KafkaException) as raised:
        next(iter(futures.values())).result(PATIENCE)
    return raised.value.args[0].code()


@pytest.mark.parametrize("cluster", ["shop", "old"])
def test_it_lists_topics_and_reads_their_synthetic_messages(simulator, cluster):
    clients = kafka_clients(simulator, cluster)
    metadata = clients.metadata()
    assert sorted(metadata.brokers) == [1, 2, 3]
    assert [sorted(partition.isrs) for partition in metadata.topics["orders"].partitions.values()] == [[1, 2, 3]] * 2
    messages = read_partition(clients, "orders", 1, 20)
    assert [message.offset() for message in messages] == list(range(20))
    assert len({json.loads(message.value())["eventId"] for message in messages}) == 20


@pytest.mark.parametrize(("cluster", "told"), [("shop", ("kraft", "4.3")), ("old", ("zookeeper", "3.2+"))])
def test_its_mode_and_release_show(simulator, cluster, told):
    with driver_for(simulator, cluster) as driver:
        node, *_ = driver.read_nodes()
    assert (node.mode, node.version) == told


def test_produced_messages_come_back_unchanged(clients):
    sent = [
        (None, None, [("a", None)]),
        (b"", b"", [("b", b"1"), ("a", b""), ("b", b"2")]),
        (b"\xff", b"null" * 99, None),
    ]
    producer = clients.producer({"compression.type": "zstd", "enable.idempotence": True})
    producer.list_topics("notes", timeout=PATIENCE)
    for key, value, headers in sent:
        producer.produce("notes", value, key, headers=headers, timestamp=1234)
    assert producer.flush(PATIENCE) == 0
    read = read_partition(clients, "notes", 0, 3)
    assert [(message.key(), message.value(), message.headers()) for message in read] == sent
    assert {message.timestamp()[1] for message in read} == {1234}


def test_a_message_beyond_the_topic_s_limit_is_refused(clients):
    producer, errors = clients.producer(), []
    producer.list_topics("small", timeout=PATIENCE)
    producer.produce("small", b"x" * 300, on_delivery=lambda error, _: errors.append(error.code()))
    producer.flush(PATIENCE)
    assert errors == [KafkaError.MSG_SIZE_TOO_LARGE]


def test_a_busy_topic_s_start_and_end_both_move(clients):
    with clients.admin() as admin:

        def offset(spec):
            [future] = admin.list_offsets({TopicPartition("busy", 0): spec}).values()
            return future.result(PATIENCE).offset

        start, end = offset(OffsetSpec.earliest()), offset(OffsetSpec.latest())
        assert 0 < start < end
        assert wait(lambda: offset(OffsetSpec.earliest()) > start and offset(OffsetSpec.latest()) > end, "traffic")


def test_two_members_share_the_partitions_and_one_takes_them_back(clients):
    def shares(*consumers):
        for consumer in consumers:
            consumer.poll(0.02)
        return sorted([partition.partition for partition in consumer.assignment()] for consumer in consumers)

    with clients.consumer("pair", QUICK_GROUP) as first, ExitStack() as leaving:
        first.subscribe(["orders"])
        assert len({(message.partition(), message.offset()) for message in consume(first, 40)}) == 40
        first.commit(asynchronous=False)
        second = leaving.enter_context(clients.consumer("pair", QUICK_GROUP))
        second.subscribe(["orders"])
        wait(lambda: shares(first, second) == [[0], [1]], "the partitions to be shared")
        assert [each.offset for each in second.committed([TopicPartition("orders", n) for n in (0, 1)])] == [20, 20]
        leaving.close()
        wait(lambda: shares(first) == [[0, 1]], "the first member to take both")


def test_a_synthetic_group_has_members_and_refuses_an_outsider_s_commit(clients):
    with clients.admin() as admin:
        group = admin.describe_consumer_groups(["billing"])["billing"].result(PATIENCE)
        assert [[each.partition for each in member.assignment.topic_partitions] for member in group.members] == [
            [0],
            [1],
        ]
        assert refusal(admin.delete_consumer_groups(["billing"])) == KafkaError.NON_EMPTY_GROUP
    with pytest.raises(KafkaException, match="UNKNOWN_MEMBER_ID"):
        clients.commit("billing", "orders", {0: 1})


@pytest.mark.parametrize(
    ("topic", "code"),
    [
        (NewTopic("orders", 1, 1), KafkaError.TOPIC_ALREADY_EXISTS),
        (NewTopic("order.lines", 1, 1), KafkaError.TOPIC_EXCEPTION),
        (NewTopic("two words", 1, 1), KafkaError.TOPIC_EXCEPTION),
        (NewTopic("new", 1, 4), KafkaError.INVALID_REPLICATION_FACTOR),
        (NewTopic("new", 10_001, 1), KafkaError.POLICY_VIOLATION),
        (NewTopic("new", 1, replica_assignment=[[1, 1]]), KafkaError.INVALID_REPLICA_ASSIGNMENT),
        (NewTopic("new", 1, 1, config={"retention.days": "1"}), KafkaError.INVALID_CONFIG),
        (NewTopic("new", 1, 1, config={"min.insync.replicas": "0"}), KafkaError.INVALID_CONFIG),
        (NewTopic("new", 1, 1, config={"cleanup.policy": "shred"}), KafkaError.INVALID_CONFIG),
    ],
)
def test_a_bad_topic_gets_kafka_s_own_error(clients, topic, code):
    with clients.admin() as admin:
        assert refusal(admin.create_topics([topic])) == code


def test_a_topic_s_life(clients):
    with clients.admin() as admin:
        wanted = NewTopic("brief", 2, 2, config={"retention.ms": "1000"})
        admin.create_topics([wanted], validate_only=True)["brief"].result(PATIENCE)
        assert "brief" not in clients.metadata().topics
        admin.create_topics([wanted])["brief"].result(PATIENCE)
        [described] = admin.describe_configs([ConfigResource("topic", "brief")]).values()
        config = described.result(PATIENCE)
        assert {name: entry.value for name, entry in config.items() if not entry.is_default} == {"retention.ms": "1000"}
        assert refusal(admin.create_partitions([NewPartitions("brief", 1)])) == KafkaError.INVALID_PARTITIONS
        admin.create_partitions([NewPartitions("brief", 5)])["brief"].result(PATIENCE)
        assert [len(each.replicas) for each in clients.metadata().topics["brief"].partitions.values()] == [2] * 5
        admin.delete_topics(["brief"])["brief"].result(PATIENCE)
        assert refusal(admin.delete_topics(["brief"])) == KafkaError.UNKNOWN_TOPIC_OR_PART


@pytest.mark.parametrize(
    ("password", "causes"), [("open sesame", set()), ("guess", {"authentication"}), ("", {"authentication"})]
)
def test_a_cluster_with_a_user_demands_the_password(simulator, password, causes):
    security = {"sasl_mechanism": "PLAIN", "username": "console", "password": password} if password else {}
    with driver_for(simulator, "locked", **security) as driver:
        report = driver.check_connection()
    assert ({problem.cause for problem in report.problems}, report.usable) == (causes, not causes)


@pytest.mark.parametrize("junk", [b"GET / HTTP/1.1\r\n\r\n", b"\0\0\0\0", b"\0\0\0\x0b\0\x03\0\x01\0\0\0\x01\0\0\x7f"])
def test_junk_closes_its_own_connection_and_nothing_else(simulator, clients, junk):
    host, port = simulator.endpoints("shop")[0].split(":")
    with socket.create_connection((host, int(port)), PATIENCE) as link:
        link.sendall(junk)
        assert link.recv(1) == b""
    assert "orders" in clients.metadata(f"{host}:{port}").topics
