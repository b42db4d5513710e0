"""The configs that a broker group keeps for each topic and consumer group."""

from typing import Any

from mqconsole.simulator.model.cluster import Cluster
from mqconsole.simulator.model.topics import Topic
from mqconsole.simulator.rocketmq.roles import broker_groups

RETRY, DEAD_LETTER = "%RETRY%", "%DLQ%"
READABLE, WRITABLE = 4, 2
RESERVED_HOURS = 48
SYSTEM_TOPICS = {
    "SCHEDULE_TOPIC_XXXX": 18,
    "SELF_TEST_TOPIC": 1,
    "OFFSET_MOVED_EVENT": 1,
    "RMQ_SYS_TRANS_HALF_TOPIC": 1,
    "RMQ_SYS_TRANS_OP_HALF_TOPIC": 1,
}
SYSTEM_GROUPS = ("TOOLS_CONSUMER", "FILTERSRV_CONSUMER", "SELF_TEST_C_GROUP", "CID_ONS-HTTP-PROXY", "CID_ONSAPI_PULL")


def topic_config(cluster: Cluster, name: str, queues: int) -> dict[str, Any]:
    unreadable = name.startswith(DEAD_LETTER) and cluster.release < (4, 9, 2)
    config = {
        "order": False,
        "perm": WRITABLE if unreadable else READABLE | WRITABLE,
        "readQueueNums": queues,
        "topicFilterType": "SINGLE_TAG",
        "topicName": name,
        "topicSysFlag": 0,
        "writeQueueNums": queues,
    }
    return {"attributes": {}, **config} if cluster.release >= (5,) else config


def group_config(cluster: Cluster, name: str) -> dict[str, Any]:
    config = {
        "brokerId": 0,
        "consumeBroadcastEnable": True,
        "consumeEnable": True,
        "consumeFromMinEnable": True,
        "groupName": name,
        "notifyConsumerIdsChangedEnable": True,
        "retryMaxTimes": 16,
        "retryQueueNums": 1,
        "whichBrokerWhenConsumeSlowly": 1,
    }
    newer = {"consumeMessageOrderly": False, "consumeTimeoutMinute": 15, "groupRetryPolicy": {"type": "CUSTOMIZED"}}
    return config | newer if cluster.release >= (5,) else config


def put_topic(cluster: Cluster, broker: str, config: dict[str, Any]) -> Topic:
    """Queues beyond a lowered count keep their messages, as real ones do."""
    topic = cluster.topics.get(config["topicName"]) or cluster.create_topic(config["topicName"])
    topic.retention, topic.queues[broker] = RESERVED_HOURS * 3600, config
    count, replicas = max(1, config["readQueueNums"], config["writeQueueNums"]), broker_groups(cluster)[broker]
    cluster.add_partitions(topic, (((broker, number), replicas) for number in range(count)))
    return topic


def ensure_group(cluster: Cluster, broker: str, name: str) -> dict[str, Any]:
    """Brokers create a consumer group at its first use."""
    if name not in cluster.groups or broker not in cluster.groups[name].configs:
        cluster.change_group(name).configs[broker] = group_config(cluster, name)
    return cluster.groups[name].configs[broker]
