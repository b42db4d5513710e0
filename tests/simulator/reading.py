"""Ways to look at a simulated cluster."""

from confluent_kafka import TopicPartition

from mqconsole.brokers.connection import Connection, Engine, Security
from mqconsole.brokers.engines import open_driver
from tests.services.kafka_clients import PATIENCE, KafkaClients
from tests.waiting import wait


def driver_for(simulator, cluster, **security):
    [engine] = [spec.engine for spec in simulator.spec.clusters if spec.name == cluster]
    identity = cluster if engine is Engine.ROCKETMQ else ""
    return open_driver(
        Connection(engine, tuple(simulator.endpoints(cluster)), identity, Security(**security), timeout=20)
    )


def snapshot(simulator, cluster):
    with driver_for(simulator, cluster) as driver:
        return driver.read_snapshot()


def lag(reading, group):
    commits = reading.groups[group].commits
    return sum(reading.offsets[topic].ends[slot] - at for topic in commits for slot, at in commits[topic].items())


def kafka_clients(simulator, cluster):
    """Given only the brokers that answer, since librdkafka waits a second after trying one that does not."""
    return KafkaClients([node.address for node in simulator.control.nodes(cluster) if node.state == "up"])


def consume(consumer, count):
    messages = []

    def enough():
        messages.extend(consumer.consume(count - len(messages), 0.05))
        return len(messages) == count

    wait(enough, f"{count} messages", PATIENCE)
    assert [message.error() for message in messages] == [None] * count
    return messages


def read_partition(clients, topic, number, count, offset=0):
    with clients.consumer("browser", {"check.crcs": True, "fetch.wait.max.ms": 20}) as consumer:
        consumer.list_topics(topic, timeout=PATIENCE)
        consumer.assign([TopicPartition(topic, number, offset)])
        return consume(consumer, count)
