import pytest

from mqconsole.brokers.kafka.driver import KafkaDriver
from mqconsole.brokers.kafka.names import kind_of
from mqconsole.brokers.readings import TopicKind


@pytest.mark.parametrize("name", ["orders", "a.B_c-9", "...", "_audit", "connect-orders", "x" * 249])
def test_a_legal_name_is_a_user_s(name):
    assert KafkaDriver.topic_name_problem(name) is None
    assert kind_of(name) is TopicKind.USER


@pytest.mark.parametrize(
    ("name", "reason"),
    [("", "needs a name"), ("x" * 250, "has 250"), ("..", "'..'"), ("a b", "not ' '"), ("订单", "not '订'"),
     ("orders\n", r"not '\n'"), ("__mine", "kept for")],
)  # fmt: skip
def test_a_refused_name_comes_with_its_reason(name, reason):
    assert reason in KafkaDriver.topic_name_problem(name)


@pytest.mark.parametrize(
    "name",
    ["__transaction_state", "_schemas", "_confluent-metrics", "connect-offsets", "mm2-offset-syncs.east.internal",
     "east.checkpoints.internal"],
)  # fmt: skip
def test_the_topics_of_kafka_and_its_tools_are_system_topics(name):
    assert kind_of(name) is TopicKind.SYSTEM
