import os
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from mqconsole.brokers.changes import Layout, NewTopic
from mqconsole.brokers.connection import Engine
from mqconsole.simulator.control import CONTROL_FILE, Control, NodeState
from mqconsole.simulator.errors import SimulatorError
from mqconsole.simulator.process import SimulatorProcess
from mqconsole.simulator.specs import ClusterSpec, FleetSpec, GroupSpec, TopicSpec
from mqconsole.simulator.store import STATE_FILE
from tests.services.rocketmq_clients import RocketMQClients
from tests.simulator.reading import driver_for, kafka_clients, read_partition, snapshot
from tests.waiting import wait

BUSY = {
    "topics": (TopicSpec("busy", rate=900, waves=True), TopicSpec("doomed")),
    "groups": (GroupSpec("billing", ("busy",)),),
}
TINY = FleetSpec((ClusterSpec("shop"),))
PROLOGUE = """
import sys, time
from mqconsole.simulator.process import SimulatorProcess, run_in_foreground
from mqconsole.simulator.specs import ClusterSpec, FleetSpec
fleet = FleetSpec((ClusterSpec("shop"),))
"""


def python(code, folder):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen(
        [sys.executable, "-uc", PROLOGUE + code, folder], stdout=subprocess.PIPE, text=True, env=environment
    )


def test_everything_survives_kill_9(simulate):
    simulator = simulate(
        ClusterSpec("kafka", **BUSY), ClusterSpec("rocketmq", Engine.ROCKETMQ, 1, mode="dledger", **BUSY)
    )
    control, clusters = simulator.control, ("kafka", "rocketmq")
    with driver_for(simulator, "kafka") as driver:
        driver.create_topic(NewTopic("notes", Layout(replicas=(("1", "2"),)), {"retention.ms": "86400000"}))
    kafka_clients(simulator, "kafka").produce("notes", 0, 3)
    kafka_clients(simulator, "kafka").commit("readers", "notes", {0: 2})
    rocketmq = RocketMQClients(simulator.endpoints("rocketmq"), "rocketmq")
    rocketmq.create_topic("notes")
    rocketmq.produce("notes", ("broker-a", 0), 3)
    rocketmq.commit("readers", "notes", ("broker-a", 0), 2)
    for cluster in clusters:
        with driver_for(simulator, cluster) as driver:
            driver.delete_topic("doomed")
        control.stall_group(cluster, "billing")
        control.stop_broker(cluster, control.nodes(cluster)[0].key)
    control.fail_next("rocketmq", "produce", code=2)
    before = {cluster: (control.nodes(cluster), snapshot(simulator, cluster)) for cluster in clusters}

    os.kill(simulator.pid, signal.SIGKILL)
    simulator.stop()
    simulator.start()

    for cluster, (nodes, earlier) in before.items():
        later = snapshot(simulator, cluster)
        assert control.nodes(cluster) == nodes
        assert nodes[0].state is NodeState.STOPPED
        assert (later.identity, later.topics, later.groups) == (earlier.identity, earlier.topics, earlier.groups)
        assert later.offsets["notes"] == earlier.offsets["notes"]
        written = sum(later.offsets["busy"].ends.values()) - sum(earlier.offsets["busy"].ends.values())
        assert 0 < written < 1.6 * 900 * (later.ends_read_at - earlier.ends_read_at + 60)
    assert read_partition(kafka_clients(simulator, "kafka"), "notes", 0, 1, offset=2)[0].value() == b"message 2"
    with driver_for(simulator, "kafka") as driver:
        assert driver.read_topic_settings(["notes"])["notes"]["retention.ms"].value == "86400000"
    with pytest.raises(AssertionError, match="fault was injected"):
        rocketmq.produce("notes", ("broker-a", 0), 1)


def test_a_restart_moves_only_the_node_whose_port_is_taken_and_refuses_another_shape_or_format(tmp_path):
    with SimulatorProcess(TINY, tmp_path) as simulator:
        taken, *kept = simulator.endpoints("shop")
        with pytest.raises(SimulatorError, match="Another simulator is running"):
            SimulatorProcess(TINY, tmp_path).start()
        assert simulator.control.clusters() == ["shop"]
    with socket.create_server(("127.0.0.1", int(taken.split(":")[1]))), simulator:
        moved, *others = simulator.endpoints("shop")
    assert moved != taken
    assert others == kept
    with pytest.raises(SimulatorError, match="saved with 3 kraft brokers"):
        SimulatorProcess(FleetSpec((replace(TINY.clusters[0], brokers=4),)), tmp_path).start()
    with closing(sqlite3.connect(tmp_path / STATE_FILE)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(SimulatorError, match="has format 99"):
        simulator.start()


def test_a_damaged_state_file_is_named(tmp_path):
    (tmp_path / STATE_FILE).write_bytes(b"not a database" * 100)
    with pytest.raises(SimulatorError, match=f"{STATE_FILE} can't be used"):
        SimulatorProcess(TINY, tmp_path).start()


def test_the_child_ends_when_its_parent_is_killed(tmp_path):
    with python("SimulatorProcess(fleet, sys.argv[1]).start(); print('started'); time.sleep(600)", tmp_path) as parent:
        try:
            assert parent.stdout.readline() == "started\n"
            assert Control(tmp_path).clusters() == ["shop"]
        finally:
            parent.kill()
    wait(lambda: not (tmp_path / CONTROL_FILE).exists(), "the child to end")
    with pytest.raises(SimulatorError, match="No simulator is running"):
        Control(tmp_path).clusters()


def test_in_the_foreground_it_tells_its_endpoints_and_ends_cleanly_on_ctrl_c(tmp_path):
    with python("run_in_foreground(fleet, sys.argv[1], lambda endpoints: print(*endpoints['shop']))", tmp_path) as run:
        try:
            assert run.stdout.readline().split() == Control(tmp_path).endpoints("shop")
        finally:
            run.send_signal(signal.SIGINT)
    assert run.returncode == 0
