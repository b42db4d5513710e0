import pytest

from mqconsole.simulator.specs import ClusterSpec, TopicSpec
from tests.findings.reviews import look_again, put_on_hosts

SHOP = ClusterSpec(
    "shop",
    topics=(TopicSpec("orders", replicas=3), TopicSpec("clicks", replicas=2), TopicSpec("scratch", replicas=1)),
    settings={"auto.create.topics.enable": "false"},
    catch_up=0.0,
)


@pytest.fixture
def simulator(simulate):
    return simulate(SHOP)


@pytest.fixture
def shop(simulator, register, operator):
    """Three Kafka brokers on the hosts a, b and c, reviewed."""
    cluster = register(simulator, SHOP)
    cluster["nodes"] = put_on_hosts(operator, cluster, "abc")
    look_again(cluster)
    return cluster
