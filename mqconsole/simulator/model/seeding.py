"""From a spec to the first state of a cluster, as far as the engines agree."""

import uuid
from collections.abc import Iterable

from mqconsole.brokers.connection import Engine
from mqconsole.brokers.readings import Slot
from mqconsole.simulator.control import NodeState
from mqconsole.simulator.errors import SimulatorError
from mqconsole.simulator.model.cluster import Cluster
from mqconsole.simulator.model.disks import fitting_disk_bytes
from mqconsole.simulator.model.groups import Group, Pace, Reader, usual_delay
from mqconsole.simulator.model.nodes import Node
from mqconsole.simulator.model.topics import Topic
from mqconsole.simulator.model.traffic import Clock
from mqconsole.simulator.specs import Behaviour, ClusterSpec, FleetSpec, GroupSpec, MachineSpec, NodeSpec, TopicSpec

FIRST_CONTROLLER_ID = 1001
# Slow enough that the lag grows even while the waves ebb.
SLOW_SPEED = 0.4


def empty_clusters(fleet: FleetSpec, clock: Clock) -> list[Cluster]:
    """Clusters with their nodes and nothing else."""
    shared: dict[str, list[Node]] = {}
    clusters = []
    for spec in fleet.clusters:
        if spec.mode == "kraft":
            ids = range(FIRST_CONTROLLER_ID, FIRST_CONTROLLER_ID + spec.coordinators)
            coordinators = [Node(f"{spec.name}/controller/{id_}", id_) for id_ in ids]
        else:
            service = f"/{spec.name_service}" if spec.name_service else spec.name
            service += "/zookeeper" if spec.mode == "zookeeper" else "/names"
            coordinators = shared.setdefault(service, [Node(f"{service}/{n}", n) for n in range(spec.coordinators)])
        clusters.append(Cluster(spec, _broker_nodes(spec), coordinators, clock))
    return clusters


def _broker_nodes(spec: ClusterSpec) -> list[Node]:
    nodes = []
    for n, machine in enumerate(spec.machines or [MachineSpec()] * spec.node_count):
        node = Node(f"{spec.name}/broker/{n}", n + 1, rack=machine.rack, host=machine.host)
        own = spec.nodes.get(n, NodeSpec())
        node.release = tuple(map(int, (own.version or spec.version).split(".")))
        node.configured, node.least_disk_used = {**spec.settings, **own.settings}, own.disk_used
        if spec.engine is Engine.ROCKETMQ:
            group, node.id = divmod(n, spec.nodes_per_broker)
            letters = chr(ord("a") + group % 26) + (str(group // 26) if group >= 26 else "")
            node.broker = f"{spec.name}-broker-{letters}" if spec.name_service else f"broker-{letters}"
        nodes.append(node)
    return nodes


def seed_topic(cluster: Cluster, spec: TopicSpec, layout: Iterable[tuple[Slot, tuple[int, ...]]], now: float) -> Topic:
    topic = cluster.add_topic(Topic(spec.name, uuid.uuid4().hex, spec.rate, spec.waves, spec.message_bytes))
    partitions = [topic.add_partition(slot, cluster.replica_set(replicas)) for slot, replicas in layout]
    if spec.messages is None:
        topic.spread_rate(now - spec.age)
    else:
        each, extra = divmod(spec.messages, len(partitions))
        for n, partition in enumerate(partitions):
            partition.log.stream.fill(each + (n < extra), now - spec.age, now)
        topic.spread_rate(now)
    return topic


def seed_group(cluster: Cluster, spec: GroupSpec, now: float) -> Group:
    group = cluster.change_group(spec.name)
    topics = list(dict.fromkeys((*spec.topics, *spec.commits)))
    group.reader = reader = Reader(
        topics, spec.members, broadcast=spec.behaviour is Behaviour.BROADCAST, tags=spec.tags
    )
    delay = usual_delay(spec.name)
    if spec.behaviour in (Behaviour.KEEPS_UP, Behaviour.BROADCAST):
        reader.pace = Pace(now, now, 1.0, delay)
    elif spec.behaviour is Behaviour.FALLS_BEHIND:
        reader.pace = Pace(now, now - spec.behind, SLOW_SPEED, delay)
    else:
        behind = spec.behind
        if spec.behaviour is Behaviour.EXPIRED:
            behind += max((cluster.topics[name].retention or 0 for name in topics), default=0)
        reader.pace = Pace(now, now - behind, 0.0, 0.0)
        reader.online = spec.behaviour is Behaviour.STALLED
        group.stall(cluster.topics, now)
    for name, offsets in spec.commits.items():
        group.stored[name] = _exact_commits(spec, cluster.topics[name], offsets)
    return group


def _exact_commits(spec: GroupSpec, topic: Topic, offsets: tuple[int | None, ...]) -> dict[Slot, int]:
    if len(offsets) != len(topic.partitions):
        raise SimulatorError(f"Group {spec.name} needs {len(topic.partitions)} commits for {topic.name}.")
    return {slot: offset for slot, offset in zip(topic.partitions, offsets, strict=True) if offset is not None}


def finish_seeding(cluster: Cluster, now: float) -> None:
    cluster.disk_bytes = fitting_disk_bytes(cluster)
    for n, node in enumerate(cluster.nodes):
        node.started_at = now - 86_400
        if n in cluster.spec.stopped:
            node.state, node.lost_at = NodeState.STOPPED, now
    cluster.settle(force=True)
