"""Brokers that differ from each other."""

import pytest

from mqconsole.brokers.connection import Connection, Engine
from mqconsole.brokers.engines import open_driver
from mqconsole.brokers.readings import NodeRole
from mqconsole.simulator.specs import ClusterSpec, NodeSpec

CASES = [
    (Engine.KAFKA, "num.io.threads", "4.1.0", ["4.3", "4.1"]),
    (Engine.ROCKETMQ, "fileReservedTime", "5.1.4", ["5.3.3", "5.1.4"]),
]


def brokers(driver):
    return [node for node in driver.read_nodes() if node.role is not NodeRole.CONTROLLER]


@pytest.mark.parametrize(("engine", "setting", "version", "versions"), CASES)
def test_a_node_differs_from_its_cluster_as_its_spec_says(simulate, engine, setting, version, versions):
    odd = NodeSpec({setting: "16"}, version=version, disk_used=0.87)
    simulator = simulate(ClusterSpec("shop", engine, brokers=2, settings={setting: "12"}, nodes={1: odd}))
    with open_driver(Connection(engine, tuple(simulator.endpoints("shop")))) as driver:
        nodes = brokers(driver)
        settings = driver.read_node_settings([node.key for node in nodes])

    assert [settings[node.key][setting].value for node in nodes] == ["12", "16"]
    assert [node.version for node in nodes] == versions
    assert [round(node.disk_used, 2) for node in nodes] == [0.06, 0.87]
    assert [node.disk_bytes for node in nodes] == [100 << 30] * 2
