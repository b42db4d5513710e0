"""How full each broker's disk is."""

from mqconsole.simulator.model.cluster import Cluster

LEAST_DISK_BYTES = 100 << 30
SYSTEM_BYTES = 6 << 30
# Measuring visits every partition, and each broker is asked at each poll.
MEASURE_EVERY = 30.0


class Disks:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._used: list[int] = []
        self._measured_at = 0.0

    def used(self, position: int) -> int:
        if self._cluster.clock.now() > self._measured_at + MEASURE_EVERY:
            self._used, self._measured_at = _measure(self._cluster), self._cluster.clock.now()
        size = self._cluster.disk_bytes
        return min(max(self._used[position], round(size * self._cluster.nodes[position].least_disk_used)), size)


def fitting_disk_bytes(cluster: Cluster) -> int:
    """A size that leaves the fullest broker at most 60% full."""
    return LEAST_DISK_BYTES * (1 + int(max(_measure(cluster)) / 0.6 / LEAST_DISK_BYTES))


def _measure(cluster: Cluster) -> list[int]:
    now = cluster.clock.now()
    used = [SYSTEM_BYTES] * len(cluster.nodes)
    for topic in cluster.topics.values():
        for partition in topic.partitions.values():
            size = topic.stored_bytes(partition, now)
            for position in partition.replica_set.replicas:
                used[position] += size
    return used
