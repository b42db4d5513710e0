"""What a broker runs. Kafka never says, so it is told from what the broker supports, down to the minor release."""

from collections.abc import Mapping

from mqconsole.brokers.kafka.protocol import ApiRanges, release_by_apis

_LEADER_AND_ISR = 4
_DESCRIBE_QUORUM = 55
# The highest metadata.version that each KRaft release supports.
_RELEASES = {
    7: "3.3", 8: "3.4", 11: "3.5", 14: "3.6", 19: "3.7", 20: "3.8", 21: "3.9",
    25: "4.0", 27: "4.1", 29: "4.2", 30: "4.3",
}  # fmt: skip


def release_of(ranges: ApiRanges, features: Mapping[str, int]) -> str:
    """A "+" means that release or a later one. Empty for what is not Apache Kafka, as far as that shows."""
    if level := features.get("metadata.version"):
        reached = [known for known in _RELEASES if known <= level]
        return _RELEASES.get(level) or (f"{_RELEASES[max(reached)]}+" if reached else "")
    if mode_of(ranges) != "zookeeper":
        return ""
    major, minor, *_ = release_by_apis(ranges)
    # 3.9 is the last release that runs on ZooKeeper.
    return "3.9" if (major, minor) >= (3, 9) else f"{major}.{minor}+"


def mode_of(ranges: ApiRanges) -> str:
    if _DESCRIBE_QUORUM in ranges:
        return "kraft"
    return "zookeeper" if _LEADER_AND_ISR in ranges else ""
