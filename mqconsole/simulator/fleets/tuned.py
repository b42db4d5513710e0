"""Broker and topic settings that fit the console's two built-in profiles."""

SAFE_TOPIC = {
    "retention.ms": "604800000",
    "flush.messages": "1",
    "min.insync.replicas": "2",
    "unclean.leader.election.enable": "false",
}
FAST_TOPIC = {"retention.ms": "43200000"}
SAFE_KAFKA = {"log.flush.interval.messages": "1", "min.insync.replicas": "2"}
SAFE_ROCKETMQ = {
    "flushDiskType": "SYNC_FLUSH",
    "brokerRole": "SYNC_MASTER",
    "inSyncReplicas": "2",
    "fileReservedTime": "168",
}
FAST_ROCKETMQ = {
    "flushDiskType": "ASYNC_FLUSH",
    "brokerRole": "ASYNC_MASTER",
    "inSyncReplicas": "1",
    "fileReservedTime": "12",
}
NO_AUTO_CREATION = {"autoCreateTopicEnable": "false", "autoCreateSubscriptionGroup": "false"}
