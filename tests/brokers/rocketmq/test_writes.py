import pytest

from mqconsole.brokers.changes import Layout, NewTopic
from mqconsole.brokers.connection import Security
from mqconsole.brokers.errors import Cause
from mqconsole.brokers.rocketmq.driver import RocketMQDriver
from mqconsole.simulator.control import RequestKind
from tests.real.rocketmq_scenarios import a_topic_s_life, refusal
from tests.services.rocketmq_clients import RocketMQClients

BOTH = Layout(queues={"broker-a": 2, "broker-b": 2})


@pytest.mark.parametrize("cluster", ["shop", "oldest", "guarded"])
def test_a_topic_s_life(simulator, connect, cluster):
    clients = RocketMQClients(simulator.endpoints(cluster), cluster)
    clients.keys = ("console", "secret")
    a_topic_s_life(connect(cluster, security=Security(username="console", password="secret")), clients)


def test_another_cluster_s_route_is_neither_shared_nor_deleted(simulator, connect):
    ours, theirs = (RocketMQClients(simulator.endpoints(name), name) for name in ("oldest", "neighbour"))
    driver = connect("oldest")
    theirs.create_topic("shared")
    assert refusal(driver.create_topic, NewTopic("shared", Layout(queues={"oldest-broker-a": 1}))).cause is Cause.EXISTS
    ours.create_topic("shared")
    assert "older than 4.9.4" in str(refusal(driver.delete_topic, "shared"))
    assert len(ours.routed_to("shared")) == 3


@pytest.mark.parametrize("name", ["TBW102", "rmq_sys_x", "RMQ_SYS_TRACE_TOPIC", "%RETRY%g", "%DLQ%g", "a.b", "a" * 128])
def test_reserved_and_illegal_names_have_a_problem(name):
    assert RocketMQDriver.topic_name_problem(name)


def test_the_longest_name_of_every_legal_character_has_none():
    assert RocketMQDriver.topic_name_problem("aZ0_-%|".ljust(127, "x")) is None


@pytest.mark.parametrize("name", ["shop", "shop_REPLY_TOPIC", "broker-b"])
def test_names_that_the_cluster_takes_for_itself_are_refused(connect, name):
    assert refusal(connect().validate_topic, NewTopic(name, BOTH)).cause is Cause.INVALID


@pytest.mark.parametrize(
    ("layout", "config", "reason"),
    [
        (Layout(queues={"broker-a": 0}), {}, "1 to 1,024 queues"),
        (Layout(queues={"broker-a": 1025}), {}, "1 to 1,024 queues"),
        (BOTH, {"retention.ms": "1"}, "only message.type"),
        (BOTH, {"message.type": "MIXED"}, "is one of"),
        (BOTH, {"message.type": "FIFO,+reserve.time=1"}, "is one of"),
    ],
)
def test_a_bad_request_is_refused_with_its_reason(connect, layout, config, reason):
    assert reason in str(refusal(connect().validate_topic, NewTopic("refused", layout, config)))


def test_a_creation_that_failed_on_one_master_is_finished_by_resuming(simulator, connect, clients, second_master):
    driver, topic = connect(), NewTopic("halfway", BOTH, {"message.type": "FIFO"})
    simulator.control.fail_next("shop", RequestKind.CREATE_TOPIC, key=second_master)
    assert refusal(driver.create_topic, topic).retryable
    assert clients.routed_to("halfway") == {"broker-a"}
    assert refusal(driver.create_topic, topic).cause is Cause.EXISTS
    driver.create_topic(topic, resume=True)
    assert clients.routed_to("halfway") == {"broker-a", "broker-b"}


def test_resuming_does_not_adopt_someone_else_s_topic(connect, clients):
    clients.create_topic("taken", 5, ["broker-a"])
    assert refusal(lambda: connect().create_topic(NewTopic("taken", BOTH), resume=True)).cause is Cause.EXISTS
    assert clients.routed_to("taken") == {"broker-a"}


def test_a_deletion_whose_answer_was_lost_is_finished_by_repeating(simulator, connect, clients):
    clients.create_topic("doomed")
    driver = connect()
    simulator.control.fail_next("shop", RequestKind.DELETE_TOPIC, applied=True)
    assert refusal(driver.delete_topic, "doomed").retryable
    driver.delete_topic("doomed")
    assert not any(clients.routed_to("doomed", address) for address in clients.endpoints)


def test_nothing_is_written_or_called_absent_while_a_known_group_is_missing(simulator, connect, clients, second_master):
    clients.create_topic("hidden", 1, ["broker-b"])
    simulator.control.stop_broker("shop", second_master)
    driver = connect(broker_groups=("broker-a", "broker-b"))
    assert refusal(driver.read_topic, "hidden").retryable
    assert refusal(driver.delete_topic, "hidden").retryable
    assert refusal(driver.create_topic, NewTopic("hidden", Layout(queues={"broker-a": 1}))).retryable
    assert driver.read_topic_settings(["hidden"])["hidden"].retryable


def test_settings_on_which_the_masters_differ_show_each_value(connect, clients):
    clients.create_topic("uneven", 1, ["broker-a"], perm=4, attributes="+message.type=FIFO")
    clients.create_topic("uneven", 1, ["broker-b"])
    settings = connect().read_topic_settings(["uneven"])["uneven"]
    assert settings["readQueueNums"].value == "1"
    assert settings["perm"].value == "broker-a: 4, broker-b: 6"
    assert settings["message.type"].value == "broker-a: FIFO, broker-b: NORMAL"
