import pytest

from mqconsole.simulator.specs import ClusterSpec, TopicSpec
from tests.cast import body_of
from tests.workers import poll, run_job


class Estate:
    """A registered cluster, as an operator arranges it."""

    def __init__(self, operator, cluster, simulator):
        self.operator, self.cluster, self.simulator, self.name = operator, cluster, simulator, cluster["name"]

    def put_on(self, *hosts):
        nodes = self.simulator.control.nodes(self.name)
        ids = {node["address"]: node["id"] for node in self.operator.list(f"nodes/?cluster={self.name}")}
        for node, host in zip(nodes, hosts, strict=True):
            if not self.operator.list(f"hosts/?name={host}"):
                self.operator.create("hosts/", {"name": host})
            body_of(self.operator.patch(f"nodes/{ids[node.address]}/", {"host": host}), 200)

    def region(self, name, brokers, **fields):
        return self.operator.create("regions/", {"cluster": self.name, "name": name, "brokers": brokers, **fields})

    def carry_out(self, request):
        body_of(self.operator.act("approve", request), 200)
        job = run_job(request)
        assert job.state == "done", job.error

    def partitions(self, topic):
        poll(self.cluster)
        found = self.operator.find(f"topics/?cluster={self.name}&name={topic}")
        return self.operator.read(f"topics/{found['id']}/partitions/")


@pytest.fixture
def estates(simulate, register, operator):
    def estates(*specs):
        simulator = simulate(*specs)
        return [Estate(operator, register(simulator, spec, environment=spec.environment), simulator) for spec in specs]

    return estates


@pytest.fixture
def shop(estates):
    """Six Kafka brokers, and a topic that takes 1,000 messages a second on the last two."""
    clicks = TopicSpec("clicks", partitions=2, rate=1000, replicas=2, brokers=(4, 5))
    return estates(ClusterSpec("shop", brokers=6, topics=(clicks,)))[0]
