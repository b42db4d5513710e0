"""One cluster's stored readings as plain data. It is all that a check sees."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from mqconsole.brokers.readings import NodeRole, Partition, TopicKind
from mqconsole.topics.drift import Difference

# A secret's value is None.
Values = Mapping[str, str | None]


def whole(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch(r"-?[0-9]{1,19}", text) else None


@dataclass(frozen=True)
class ProfileFacts:
    """The settings are those for the cluster's engine."""

    name: str
    min_replicas: int
    topic_config: Mapping[str, str] = field(default_factory=dict)
    broker_settings: Mapping[str, str] = field(default_factory=dict)
    fixed_settings: Collection[str] = ()
    max_partitions: int | None = None
    max_retention_hours: int | None = None

    def for_topics(self, name: str) -> str | None:
        """For a setting that has one name on topics and on brokers."""
        return self.topic_config.get(name, self.broker_settings.get(name))


@dataclass(frozen=True, eq=False)
class RegionFacts:
    id: int
    name: str
    profile: ProfileFacts | None = None

    @property
    def durable(self) -> bool:
        """Its profile promises that messages outlive a broker."""
        return self.profile is not None and self.profile.min_replicas > 1

    @property
    def lenient(self) -> bool:
        """Its profile allows a single copy. A region with no profile is neither."""
        return self.profile is not None and not self.durable


@dataclass(frozen=True)
class HostFacts:
    id: int
    name: str


@dataclass(frozen=True, eq=False)
class NodeFacts:
    id: int
    key: str
    name: str
    address: str
    broker: str
    role: str
    region: RegionFacts
    host: HostFacts | None = None
    up: bool | None = True
    version: str = ""
    mode: str = ""
    disk_used: float | None = None
    # None unless it is up and they have been read. These are in force, whatever waits for a restart.
    settings: Values | None = None
    settings_problem: str = ""
    # What it will have after its next restart, where that differs.
    after_restart: Values = field(default_factory=dict)
    # What its region's profile asks of it.
    expected: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def release(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"[0-9]+", self.version)))


@dataclass(frozen=True, eq=False)
class TopicFacts:
    id: int
    name: str
    partitions: Sequence[Partition]
    kind: str = TopicKind.USER
    # False when the last poll did not see it, so that its leaders and in-sync replicas are old.
    current: bool = True
    settings: Values | None = None
    settings_problem: str = ""
    application_id: int | None = None
    # Those of its registration, the first one first.
    regions: Sequence[RegionFacts] = ()
    # From its approved request. Its settings are compared only once they have been read.
    differences: Sequence[Difference] = ()
    has_approved_settings: bool = False

    @cached_property
    def replica_sets(self) -> Counter[tuple[str, ...]]:
        """How many partitions lie on each list of nodes."""
        return Counter(partition.replicas for partition in self.partitions)

    @cached_property
    def holders(self) -> set[str]:
        return {key for keys in self.replica_sets for key in keys}

    @cached_property
    def copies(self) -> int:
        return min(map(len, self.replica_sets), default=0)

    @property
    def ordinary(self) -> bool:
        """Made by people, not by the engine."""
        return self.kind == TopicKind.USER


@dataclass(frozen=True)
class SharedEnsemble:
    addresses: Sequence[str]
    other_clusters: Sequence[str]


@dataclass(frozen=True, eq=False)
class ClusterFacts:
    id: int
    name: str
    engine: str
    # Those that hold messages: no controllers.
    nodes: Sequence[NodeFacts]
    topics: Sequence[TopicFacts] = ()
    read_only: bool = False
    # The broker settings that a request can change.
    tunables: Collection[str] = ()
    ensemble_known: bool = True
    shared_ensemble: SharedEnsemble | None = None

    @cached_property
    def node(self) -> dict[str, NodeFacts]:
        """By key. A partition can still name a node that has been forgotten."""
        return {node.key: node for node in self.nodes}

    def known(self, keys: Collection[str]) -> list[NodeFacts]:
        return sorted((self.node[key] for key in keys if key in self.node), key=lambda node: node.id)

    @cached_property
    def broker_groups(self) -> dict[str, list[NodeFacts]]:
        """RocketMQ's, each with its master first."""
        groups = defaultdict(list)
        for node in sorted(self.nodes, key=lambda node: node.role != NodeRole.MASTER):
            groups[node.broker].append(node)
        return dict(groups)

    @cached_property
    def spread(self) -> dict[TopicFacts, list[tuple[RegionFacts, int]]]:
        """Each topic's replicas by region, the most first."""
        spread = {}
        for topic in self.topics:
            held: dict[RegionFacts, int] = defaultdict(int)
            for keys, count in topic.replica_sets.items():
                for key in keys:
                    if node := self.node.get(key):
                        held[node.region] += count
            # In a tie the stricter region judges, so that a risk is not talked down.
            spread[topic] = sorted(held.items(), key=lambda pair: (-pair[1], not pair[0].durable, pair[0].id))
        return spread

    def region_of(self, topic: TopicFacts) -> RegionFacts:
        """The region that judges a topic: its registered one, or else the one that holds most of it."""
        if topic.regions:
            return topic.regions[0]
        return self.spread[topic][0][0] if self.spread[topic] else _NOWHERE


_NOWHERE = RegionFacts(0, "")
