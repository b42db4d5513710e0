import pytest

from mqconsole.brokers.connection import Engine
from mqconsole.simulator.process import SimulatorProcess
from mqconsole.simulator.specs import Behaviour, ClusterSpec, FleetSpec, GroupSpec, TopicSpec
from tests.services.console import Console

TOPICS = (TopicSpec("orders", rate=100), TopicSpec("ledger", partitions=1, brokers=(0,), messages=50))
GROUPS = (GroupSpec("billing", ("ledger",), Behaviour.STOPPED, commits={"ledger": (20,)}),)
CLUSTERS = (
    ClusterSpec("shop", Engine.KAFKA, topics=TOPICS, groups=GROUPS),
    ClusterSpec("trade", Engine.ROCKETMQ, brokers=2, topics=TOPICS, groups=GROUPS),
    ClusterSpec("doomed", brokers=1),
)


@pytest.fixture(scope="package")
def simulator(tmp_path_factory):
    with SimulatorProcess(FleetSpec(CLUSTERS), tmp_path_factory.mktemp("simulator")) as simulator:
        yield simulator


@pytest.fixture(scope="package")
def console(simulator, tmp_path_factory):
    """`mqconsole serve`, embedded. A poll of a cluster that hangs lasts for as long as a test lets it."""
    with Console(tmp_path_factory.mktemp("console"), POLL_SECONDS=0.5, BROKER_TIMEOUT_SECONDS=120) as console:
        console.hire_staff()
        for spec in CLUSTERS:
            console.admin.register(spec.name, spec.engine, simulator.endpoints(spec.name))
        yield console
        assert console.web.stop() == 0
        assert "Traceback" not in console.output, console.output
