import pytest

from mqconsole.simulator.specs import ClusterSpec, NodeSpec

KAFKA = ClusterSpec("logs", nodes={2: NodeSpec({"num.io.threads": "16"})}, settings={"ssl.key.password": "hunter22"})
ROCKETMQ = ClusterSpec("trade", "rocketmq", brokers=2, mode="master-slave", version="4.9.7")


@pytest.fixture
def simulator(simulate):
    return simulate(KAFKA, ROCKETMQ)


@pytest.fixture
def logs(simulator, register):
    return register(simulator, KAFKA)


@pytest.fixture
def trade(simulator, register):
    return register(simulator, ROCKETMQ)
