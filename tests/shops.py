"""The simulated clusters that the apps' tests share, the same on both engines.

Nothing is ever written to a shop, so its figures are exact. A lab takes writes, each test's under a name of its own.
"""

import uuid
from urllib.parse import quote

import pytest
from django.conf import settings

from mqconsole.brokers.changes import Layout, NewTopic
from mqconsole.simulator.specs import Behaviour, ClusterSpec, FleetSpec, GroupSpec, TopicSpec
from tests.services.kafka_clients import KafkaClients
from tests.services.rocketmq_clients import RocketMQClients
from tests.simulator.reading import driver_for
from tests.workers import poll

# For a test of `shop` or `lab` that one engine is enough for.
on_kafka = pytest.mark.parametrize("engine", ["kafka"])
on_rocketmq = pytest.mark.parametrize("engine", ["rocketmq"])

DAY = 86_400
MARKUP = '<img src=x onerror="alert(1)">/ é?&'
BROKER_PASSWORD = "tangerine-lighthouse-42"

# Each topic has three partitions, one on each broker, and each of `orders` ends at 100.
GROUPS = (
    GroupSpec("billing", ("orders",), Behaviour.STALLED, commits={"orders": (10, 40, 100)}),
    GroupSpec("archiver", ("orders",), Behaviour.STOPPED, commits={"orders": (70, None, 100)}),
    GroupSpec("replayer", ("orders",), Behaviour.STOPPED, commits={"orders": (100, 100, 250)}),
    GroupSpec("finished", ("orders",), Behaviour.STOPPED, commits={"orders": (100, 100, 100)}),
    GroupSpec("sleeper", ("logs",), Behaviour.STOPPED, commits={"logs": (5, 5, 5)}),
)


def _topics(partitions, replicas=None, **orders_config):
    return (
        TopicSpec("orders", partitions, messages=300, age=10 * DAY, replicas=replicas, config=orders_config),
        TopicSpec("logs", partitions, rate=3, age=100 * DAY),
        TopicSpec("idle_topic", partitions, messages=0),
    )


FLEET = FleetSpec(
    (
        ClusterSpec(
            "kafka-shop",
            "kafka",
            topics=_topics(3, 1, **{"retention.ms": "-1"}),
            groups=(*GROUPS, GroupSpec(MARKUP, ("idle_topic",), Behaviour.STALLED, commits={"idle_topic": (0, 0, 0)})),
            catch_up=0,
        ),
        ClusterSpec(
            "rocketmq-shop",
            "rocketmq",
            topics=(TopicSpec("orders", 1, messages=300, age=DAY), *_topics(1)[1:]),
            groups=(
                *GROUPS,
                GroupSpec("caches", ("idle_topic",), Behaviour.BROADCAST),
                GroupSpec("refunds", ("logs",), tags="refunded"),
            ),
            catch_up=0,
        ),
        ClusterSpec("kafka-lab", "kafka", catch_up=0),
        ClusterSpec("rocketmq-lab", "rocketmq", catch_up=0),
        ClusterSpec("kafka-guarded", "kafka", 1, username="console", password=BROKER_PASSWORD),
        ClusterSpec("rocketmq-guarded", "rocketmq", 1, username="console", password=BROKER_PASSWORD),
        ClusterSpec("failover", "rocketmq", 1, (TopicSpec("clicks", rate=50),), mode="controller", catch_up=0),
        ClusterSpec("east", "rocketmq", 1, name_service="shared"),
        ClusterSpec("west", "rocketmq", 1, name_service="shared"),
    )
)
SPECS = {spec.name: spec for spec in FLEET.clusters}


class Shop:
    """A simulated cluster that is registered as `shop`: what the console shows of it, and what others do to it."""

    def __init__(self, simulator, spec, cluster, reader):
        self.simulator, self.control, self.spec, self.cluster = simulator, simulator.control, spec, cluster
        self.kafka = spec.engine == "kafka"
        self.url = f"clusters/{cluster['id']}/"
        # A topic name that no other test has.
        self.name = f"topic-{uuid.uuid4().hex[:8]}"
        self.nodes = self.control.nodes(spec.name)
        self._reader = reader

    def poll(self):
        poll(self.cluster)

    def read(self, path=""):
        return self._reader.read(self.url + path)

    def topic(self, name=None):
        return self._reader.find(f"topics/?cluster={self.cluster['name']}&name={quote(name or self.name)}")

    def group(self, name):
        return self._reader.find(f"groups/?cluster={self.cluster['name']}&name={quote(name)}")

    def rows(self, group):
        return self._reader.read(f"groups/{self.group(group)['id']}/partitions/")

    def about(self, name=None, **more):
        """The spec of a request."""
        return {"cluster": self.cluster["name"], "name": name or self.name, **more}

    def stop(self, number):
        self.control.stop_broker(self.spec.name, self.nodes[number].key)

    def hang(self, number, patience=1.0):
        settings.BROKER_TIMEOUT_SECONDS = patience
        self.control.hang_broker(self.spec.name, self.nodes[number].key)

    def go_away(self):
        for node in self._every_node():
            self.control.stop_broker(self.spec.name, node.key)

    def recover(self):
        for node in self._every_node():
            if node.state != "up":
                revive = self.control.start_broker if node.state == "stopped" else self.control.resume_broker
                revive(self.spec.name, node.key)

    def _every_node(self):
        return [*self.control.nodes(self.spec.name), *self.control.nodes(self.spec.name, coordinators=True)]

    def fail_next(self, kind, **fault):
        self.control.fail_next(self.spec.name, kind, **fault)

    def driver(self):
        return driver_for(self.simulator, self.spec.name)

    def _layout(self, per_broker):
        brokers = [node.broker for node in self.nodes]
        if self.kafka:
            return Layout(replicas=tuple((broker,) for broker in brokers * per_broker))
        return Layout(queues=dict.fromkeys(brokers, per_broker))

    def create_by_hand(self, per_broker=1):
        with self.driver() as driver:
            driver.create_topic(NewTopic(self.name, self._layout(per_broker), {}))

    def grow_by_hand(self, per_broker):
        with self.driver() as driver:
            driver.grow_topic(self.name, self._layout(per_broker))

    def configure_by_hand(self, config):
        with self.driver() as driver:
            driver.change_topic_settings(self.name, config)

    def delete_by_hand(self):
        with self.driver() as driver:
            driver.delete_topic(self.name)

    def partitions_on_brokers(self):
        """None if the topic is not there."""
        with self.driver() as driver:
            topic = driver.read_topic(self.name)
        return topic and len(topic.partitions)

    @property
    def clients(self):
        endpoints = self.simulator.endpoints(self.spec.name)
        return KafkaClients(endpoints) if self.kafka else RocketMQClients(endpoints, self.spec.name)

    def produce(self, count):
        """To the first partition."""
        self.clients.produce(self.name, 0 if self.kafka else ("broker-a", 0), count)

    def commit(self, group, offset):
        if self.kafka:
            self.clients.commit(group, self.name, {0: offset})
        else:
            self.clients.commit(group, self.name, ("broker-a", 0), offset)
