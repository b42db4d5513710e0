from dataclasses import replace

import pytest

from mqconsole.brokers.connection import Connection, Engine
from mqconsole.brokers.rocketmq.driver import RocketMQDriver
from mqconsole.simulator.process import SimulatorProcess
from mqconsole.simulator.specs import Behaviour, ClusterSpec, FleetSpec, GroupSpec, TopicSpec
from tests.services.rocketmq_clients import RocketMQClients

ORDERS = TopicSpec("orders", partitions=2, messages=40)
GROUPS = (
    GroupSpec("billing", ("orders",), Behaviour.STALLED, commits={"orders": (1, None, 0, 4)}, tags="paid || sent"),
    GroupSpec("caches", ("orders",), Behaviour.BROADCAST),
)
LARGE = {
    "topics": (*(TopicSpec(f"topic-{n}", 2, messages=8) for n in range(300)), TopicSpec("old", rate=5, age=1e7)),
    "groups": tuple(GroupSpec(f"group-{n}", (f"topic-{n}",), Behaviour.STOPPED) for n in range(300)),
}
FLEET = FleetSpec(
    (
        ClusterSpec("shop", Engine.ROCKETMQ, 2, (ORDERS,), GROUPS, coordinators=2, catch_up=0),
        ClusterSpec("large", Engine.ROCKETMQ, 1, **LARGE),
        ClusterSpec("large-old", Engine.ROCKETMQ, 1, LARGE["topics"][:-1], version="4.9.7"),
        ClusterSpec("oldest", Engine.ROCKETMQ, 2, version="4.7.1", name_service="old"),
        ClusterSpec("neighbour", Engine.ROCKETMQ, 1, version="4.7.1", name_service="old"),
        ClusterSpec(
            "guarded", Engine.ROCKETMQ, 1, mode="dledger", version="4.9.7", username="console", password="secret"
        ),
        ClusterSpec("kafka", brokers=1),
    )
)


@pytest.fixture(scope="package")
def simulator(tmp_path_factory):
    with SimulatorProcess(FLEET, tmp_path_factory.mktemp("rocketmq")) as simulator:
        yield simulator


@pytest.fixture
def connect(simulator):
    drivers = []

    def connect(cluster="shop", **changes):
        connection = Connection(Engine.ROCKETMQ, tuple(simulator.endpoints(cluster)), cluster, timeout=10)
        drivers.append(RocketMQDriver(replace(connection, **changes)))
        return drivers[-1]

    yield connect
    for driver in drivers:
        driver.close()


@pytest.fixture
def clients(simulator):
    return RocketMQClients(simulator.endpoints("shop"), "shop")


@pytest.fixture
def second_master(simulator):
    """The key of broker-b's master, which serves again after the test."""
    key = simulator.control.nodes("shop")[1].key
    yield key
    if (state := simulator.control.nodes("shop")[1].state) != "up":
        (simulator.control.start_broker if state == "stopped" else simulator.control.resume_broker)("shop", key)
