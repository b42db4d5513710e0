"""A Kafka cluster's first topics and groups."""

from kafka.errors import BrokerResponseError

from mqconsole.simulator.errors import SimulatorError
from mqconsole.simulator.kafka.calls import OFFSETS_TOPIC
from mqconsole.simulator.kafka.placement import place, rack_ring
from mqconsole.simulator.kafka.settings import BROKER_SETTINGS, check_settings, configure
from mqconsole.simulator.model.cluster import Cluster
from mqconsole.simulator.model.seeding import seed_group, seed_topic
from mqconsole.simulator.specs import TopicSpec

OFFSETS = TopicSpec(OFFSETS_TOPIC, 50, config={"cleanup.policy": "compact", "segment.bytes": "104857600"})


def seed_kafka(cluster: Cluster, now: float) -> None:
    if unknown := {name for node in cluster.nodes for name in node.configured} - set(BROKER_SETTINGS):
        raise SimulatorError(f"{cluster.spec.name}: the simulator knows no broker setting {min(unknown)}.")
    every_broker = rack_ring(cluster, range(len(cluster.nodes)))
    for spec in (OFFSETS, *cluster.spec.topics):
        try:
            check_settings(spec.config)
        except BrokerResponseError as error:
            raise SimulatorError(f"Topic {spec.name}: {error.args[0]}") from error
        ring = rack_ring(cluster, spec.brokers) if spec.brokers else every_broker
        layout = place(ring, spec.name, range(spec.partitions), spec.replicas or min(3, len(ring)))
        topic = seed_topic(cluster, spec, (((None, n), replicas) for n, replicas in enumerate(layout)), now)
        configure(cluster, topic, spec.config, now)
    for group in cluster.spec.groups:
        seed_group(cluster, group, now).protocol_type = "consumer"
