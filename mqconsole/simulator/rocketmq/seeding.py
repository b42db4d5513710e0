"""A RocketMQ cluster's first topics and groups."""

from dataclasses import replace

from mqconsole.simulator.model.cluster import Cluster
from mqconsole.simulator.model.seeding import seed_group, seed_topic
from mqconsole.simulator.rocketmq.catalogue import (
    DEAD_LETTER,
    RESERVED_HOURS,
    RETRY,
    SYSTEM_GROUPS,
    SYSTEM_TOPICS,
    ensure_group,
    topic_config,
)
from mqconsole.simulator.rocketmq.roles import broker_groups
from mqconsole.simulator.specs import Behaviour, TopicSpec


def seed_rocketmq(cluster: Cluster, now: float) -> None:
    name, brokers = cluster.spec.name, list(broker_groups(cluster))
    system = [TopicSpec(*each) for each in (*SYSTEM_TOPICS.items(), (name, 16), (f"{name}_REPLY_TOPIC", 1))]
    system += [TopicSpec(broker, 1, brokers=(n,)) for n, broker in enumerate(brokers)]
    for topic in (*system, *cluster.spec.topics):
        _seed_topic(cluster, topic, now)
    for broker in brokers:
        for system_group in SYSTEM_GROUPS:
            ensure_group(cluster, broker, system_group)
    for group in cluster.spec.groups:
        # Consumers send their heartbeats to the brokers that hold their topics, and that makes the group there.
        holders = {broker for topic in (*group.topics, *group.commits) for broker in cluster.topics[topic].queues}
        homes = tuple(n for n, broker in enumerate(brokers) if broker in holders or not holders)
        _seed_topic(cluster, TopicSpec(RETRY + group.name, 1, brokers=homes), now)
        if group.dead_letters:
            _seed_topic(
                cluster, TopicSpec(DEAD_LETTER + group.name, 1, messages=group.dead_letters, brokers=homes), now
            )
        reads_retries = group.behaviour is not Behaviour.BROADCAST and not group.commits
        seed_group(cluster, replace(group, topics=(*group.topics, RETRY + group.name)) if reads_retries else group, now)
        for n in homes:
            ensure_group(cluster, brokers[n], group.name)


def _seed_topic(cluster: Cluster, spec: TopicSpec, now: float) -> None:
    homes = [each for n, each in enumerate(broker_groups(cluster).items()) if n in spec.brokers or not spec.brokers]
    layout = (((broker, number), replicas) for broker, replicas in homes for number in range(spec.partitions))
    topic = seed_topic(cluster, spec, layout, now)
    topic.retention = RESERVED_HOURS * 3600
    attributes = dict(spec.config)
    config = topic_config(cluster, spec.name, spec.partitions)
    config |= {"perm": int(attributes.pop("perm", config["perm"])), "order": attributes.pop("order", "") == "true"}
    if "attributes" in config:
        config["attributes"] = attributes
    topic.queues = {broker: config for broker, _ in homes}
