"""What tells one Kafka release and mode from another on the wire."""

from collections.abc import Iterable

from kafka.protocol.broker_version_data import BROKER_API_VERSIONS

from mqconsole.simulator.kafka.calls import Call
from mqconsole.simulator.kafka.wire import Reply
from mqconsole.simulator.model.cluster import Cluster

LEADER_AND_ISR, DESCRIBE_QUORUM = 4, 55
METADATA_VERSIONS = {
    (3, 0): 1, (3, 3): 7, (3, 4): 8, (3, 5): 11, (3, 6): 14, (3, 7): 19, (3, 8): 20, (3, 9): 21,
    (4, 0): 25, (4, 1): 27, (4, 2): 29, (4, 3): 30,
}  # fmt: skip


def api_ranges(cluster: Cluster, keys: Iterable[int]) -> dict[int, range]:
    """The versions of these requests that the cluster's release takes."""
    known = dict(BROKER_API_VERSIONS[max(release for release in BROKER_API_VERSIONS if release <= cluster.release)])
    if cluster.spec.mode == "kraft":
        known[DESCRIBE_QUORUM] = 0, 2 if cluster.release >= (3, 9) else 1
    else:
        known.pop(DESCRIBE_QUORUM, None)
    return {key: range(known[key][0], known[key][1] + 1) for key in keys if key in known}


def api_versions(call: Call) -> Reply:
    offered = call.service.offered(call.link)
    features = []
    if call.cluster.spec.mode == "kraft":
        runs = call.node.release or call.cluster.release
        level = max(level for release, level in METADATA_VERSIONS.items() if release <= runs)
        features = [{"name": "metadata.version", "min_version": 1, "max_version": level}]
    else:
        # Only a ZooKeeper controller sends this, but it is how a client can tell the mode.
        offered = offered | api_ranges(call.cluster, [LEADER_AND_ISR])
    keys = [{"api_key": key, "min_version": each[0], "max_version": each[-1]} for key, each in sorted(offered.items())]
    return {"api_keys": keys, "supported_features": features}
