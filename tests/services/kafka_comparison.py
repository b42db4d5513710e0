"""The comparison cluster, on which a poll is timed beside Kafka's own tools."""

from concurrent.futures import ThreadPoolExecutor

from confluent_kafka import ConsumerGroupTopicPartitions, KafkaException, TopicPartition
from confluent_kafka.admin import NewTopic

from tests.services.kafka_clients import KafkaClients
from tests.waiting import wait

MESSAGES_PER_PARTITION = 3
COMMITTED = 1
TOPICS_PER_GROUP = 4
_PATIENCE = 300


def fill_comparison_cluster(endpoints, topics=1000, groups=500, partitions=5):
    """Make topics of one replica, and idle groups that have each committed on four. Return each group's lag by name."""
    clients = KafkaClients(endpoints)
    names = [f"topic-{number:04}" for number in range(topics)]
    with clients.admin() as admin:
        for start in range(0, topics, 100):
            batch = [NewTopic(name, partitions, 1) for name in names[start : start + 100]]
            for created in admin.create_topics(batch, operation_timeout=_PATIENCE, request_timeout=_PATIENCE).values():
                created.result()
        clients.wait_everywhere(lambda metadata: metadata.topics.keys() >= set(names), "the topics")
        _produce(clients, names, partitions)

        def commit(number):
            read = [names[(number * TOPICS_PER_GROUP + step) % topics] for step in range(TOPICS_PER_GROUP)]
            offsets = [TopicPartition(name, index, COMMITTED) for name in read for index in range(partitions)]
            group = f"group-{number:04}"
            wait(lambda: _try_commit(admin, ConsumerGroupTopicPartitions(group, offsets)), group, _PATIENCE)
            return group, len(offsets) * (MESSAGES_PER_PARTITION - COMMITTED)

        with ThreadPoolExecutor(8) as committers:
            return dict(committers.map(commit, range(groups)))


def _produce(clients, names, partitions):
    producer = clients.producer({"linger.ms": 200, "acks": 1, "enable.idempotence": False})
    errors = []
    for name in names:
        for index in range(partitions):
            for _ in range(MESSAGES_PER_PARTITION):
                producer.produce(name, b"message", partition=index, on_delivery=lambda error, _: errors.append(error))
    producer.flush(_PATIENCE)
    assert errors == [None] * (len(names) * partitions * MESSAGES_PER_PARTITION)


def _try_commit(admin, offsets):
    try:
        result = admin.alter_consumer_group_offsets([offsets])[offsets.group_id].result()
    except KafkaException as error:
        # The first commits wait for the offsets topic to be made and loaded.
        if "COORD" not in error.args[0].name():
            raise
        return False
    return not any(partition.error for partition in result.topic_partitions)
