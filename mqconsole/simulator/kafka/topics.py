"""Creating, growing and deleting topics, with the refusals of a real controller."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from kafka import errors

from mqconsole.simulator.kafka.calls import OFFSETS_TOPIC, Call
from mqconsole.simulator.kafka.configs import topic_entries
from mqconsole.simulator.kafka.names import name_problem
from mqconsole.simulator.kafka.placement import place, rack_ring
from mqconsole.simulator.kafka.settings import check_settings, configure
from mqconsole.simulator.kafka.wire import Reply, outcome

MAX_NEW_PARTITIONS = 10_000
UNSET = -1

Layout = list[tuple[int, ...]]


def create_topics(call: Call) -> Reply:
    cluster = call.cluster
    results: list[Reply] = []
    repeats = Counter(wanted.name for wanted in call.request.topics)
    # Metric names do not tell a dot from an underscore, so Kafka refuses names that differ only in that.
    taken = {name.replace(".", "_"): name for name in cluster.topics}
    for wanted in {wanted.name: wanted for wanted in call.request.topics}.values():
        name = wanted.name
        with outcome(results, name=name) as result:
            call.require_controller()
            if repeats[name] > 1:
                raise errors.InvalidRequestError("Duplicate topic name.")
            if problem := name_problem(name):
                raise errors.InvalidTopicError(problem)
            if name in cluster.topics:
                raise errors.TopicAlreadyExistsError(f"Topic '{name}' already exists.")
            if other := taken.get(name.replace(".", "_")):
                raise errors.InvalidTopicError(f"Topic '{name}' collides with existing topic: {other}")
            config = {entry.name: entry.value for entry in wanted.configs}
            check_settings(config)
            layout = _first_layout(call, wanted)
            entries = topic_entries(config, call.node)
            result.update(num_partitions=len(layout), replication_factor=len(layout[0]), configs=entries)
            if not call.dry:
                topic = cluster.create_topic(name)
                cluster.add_partitions(topic, (((None, n), replicas) for n, replicas in enumerate(layout)))
                configure(cluster, topic, config, call.now)
                taken[name.replace(".", "_")], result["topic_id"] = name, topic.id
    return {"topics": results}


def _first_layout(call: Call, wanted: Any) -> Layout:
    if wanted.assignments:
        if (wanted.num_partitions, wanted.replication_factor) != (UNSET, UNSET):
            raise errors.InvalidRequestError(
                "A manual partition assignment was specified, but the partitions and replication factor are not -1."
            )
        assignments = sorted(wanted.assignments, key=lambda each: each.partition_index)
        if [each.partition_index for each in assignments] != list(range(len(assignments))):
            raise errors.InvalidReplicationAssignmentError(
                "partitions should be a consecutive 0-based integer sequence"
            )
        return _chosen_layout(call, assignments, len(assignments[0].broker_ids))
    if wanted.replication_factor < 1 and wanted.replication_factor != UNSET:
        raise errors.InvalidReplicationFactorError("Replication factor must be larger than 0, or -1 for the default.")
    if wanted.num_partitions < 1 and wanted.num_partitions != UNSET:
        raise errors.InvalidPartitionsError("Number of partitions was set to an invalid non-positive value.")
    return _placed_layout(call, wanted.name, range(max(1, wanted.num_partitions)), max(1, wanted.replication_factor))


def _placed_layout(call: Call, name: str, numbers: range, replicas: int) -> Layout:
    _check_size(len(numbers))
    cluster = call.cluster
    # KRaft falls back on registered brokers that are down; ZooKeeper forgets them.
    known = len(cluster.nodes) if cluster.spec.mode == "kraft" else len(cluster.alive)
    if replicas > known:
        raise errors.InvalidReplicationFactorError(
            f"Unable to replicate the partition {replicas} time(s): only {known} broker(s) are registered."
        )
    ring = rack_ring(cluster, cluster.alive)
    down = tuple(position for position in range(len(cluster.nodes)) if position not in cluster.alive)
    return [(living + down)[:replicas] for living in place(ring, name, numbers, min(replicas, len(ring)))]


def _chosen_layout(call: Call, assignments: Sequence[Any], replicas: int) -> Layout:
    _check_size(len(assignments))
    positions = {node.id: position for position, node in enumerate(call.cluster.nodes)}
    for ids in (each.broker_ids for each in assignments):
        if not ids:
            problem = "includes an empty replica list"
        elif unknown := set(ids) - positions.keys():
            problem = f"includes broker {min(unknown)}, but no such broker is registered"
        elif len(set(ids)) < len(ids):
            problem = "includes a broker more than once"
        elif len(ids) != replicas:
            problem = f"includes a partition with {len(ids)} replica(s), where the others have {replicas}"
        elif call.cluster.alive.isdisjoint(map(positions.get, ids)):
            problem = "includes a partition whose brokers are all fenced"
        else:
            continue
        raise errors.InvalidReplicationAssignmentError(f"The manual partition assignment {problem}.")
    return [tuple(positions[id_] for id_ in each.broker_ids) for each in assignments]


def _check_size(partitions: int) -> None:
    if partitions > MAX_NEW_PARTITIONS:
        raise errors.PolicyViolationError("Excessively large number of partitions per request.")


def create_partitions(call: Call) -> Reply:
    results: list[Reply] = []
    for wanted in call.request.topics:
        with outcome(results, name=wanted.name):
            call.require_controller()
            topic = call.topic(wanted.name)
            count, replicas = len(topic.partitions), len(topic.partitions[None, 0].replica_set.replicas)
            numbers = range(count, wanted.count)
            if wanted.count == count:
                raise errors.InvalidPartitionsError(f"Topic already has {count} partition(s).")
            if not numbers:
                raise errors.InvalidPartitionsError(
                    f"Topic {topic.name} has {count} partition(s); {wanted.count} would not be an increase."
                )
            if wanted.assignments is None:
                layout = _placed_layout(call, topic.name, numbers, replicas)
            elif len(wanted.assignments) == len(numbers):
                layout = _chosen_layout(call, wanted.assignments, replicas)
            else:
                raise errors.InvalidReplicationAssignmentError(
                    f"Attempted to add {len(numbers)} partition(s), but {len(wanted.assignments)} were assigned."
                )
            if not call.dry:
                call.cluster.add_partitions(topic, zip(((None, n) for n in numbers), layout, strict=True))
    return {"results": results}


def delete_topics(call: Call) -> Reply:
    results: list[Reply] = []
    named = [(each.name, each.topic_id) for each in call.request.topics]
    for name, topic_id in named or [(name, None) for name in call.request.topic_names]:
        with outcome(results, name=name, topic_id=topic_id) as result:
            call.require_controller()
            topic = call.topic(name, topic_id)
            if topic.name == OFFSETS_TOPIC:
                raise errors.InvalidRequestError("The simulator can't do without its offsets topic.")
            result.update(name=topic.name, topic_id=topic.id)
            if not call.dry:
                call.cluster.remove_partitions(topic, list(topic.partitions))
    return {"responses": results}
