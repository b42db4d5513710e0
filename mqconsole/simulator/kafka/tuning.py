"""Altering one broker's settings."""

from typing import Any

from kafka import errors

from mqconsole.simulator.kafka.calls import Call
from mqconsole.simulator.kafka.settings import BROKER_SETTINGS, DYNAMIC_SETTINGS, THREAD_POOLS, value_problem
from mqconsole.simulator.model.cluster import Cluster

SET, DELETE = 0, 1
MIN_IN_SYNC = "min.insync.replicas"


def alter_broker(call: Call, resource: Any) -> None:
    node = call.node
    if resource.resource_name != str(node.id):
        raise errors.InvalidRequestError(
            f"Unexpected broker id, expected {node.id}, but received {resource.resource_name}"
        )
    changed = dict(node.changed)
    for entry in resource.configs:
        if entry.name not in DYNAMIC_SETTINGS:
            raise errors.InvalidRequestError(f"Cannot update these configs dynamically: Set({entry.name})")
        if entry.name == MIN_IN_SYNC and _tracks_eligible_leaders(call.cluster):
            raise errors.InvalidConfigurationError(
                f"Broker-level {MIN_IN_SYNC} cannot be altered while ELR is enabled."
            )
        if entry.config_operation == DELETE:
            changed.pop(entry.name, None)
        elif entry.config_operation == SET and entry.value is not None:
            changed[entry.name] = _checked(call, entry.name, entry.value.strip())
        else:
            raise errors.InvalidRequestError("The simulator only sets and deletes a broker's settings.")
    if not call.dry:
        node.changed, call.cluster.journal.core = changed, True


def _tracks_eligible_leaders(cluster: Cluster) -> bool:
    """New clusters do from 4.1 on. One whose brokers have values of their own must have been upgraded without."""
    return cluster.release >= (4, 1) and not any(MIN_IN_SYNC in node.configured for node in cluster.nodes)


def _checked(call: Call, name: str, value: str) -> str:
    if problem := value_problem(BROKER_SETTINGS[name], value):
        raise errors.InvalidRequestError(f"Invalid value {value} for configuration {name}: {problem}")
    if name in THREAD_POOLS:
        now = int({**call.node.configured, **call.node.changed}.get(name) or BROKER_SETTINGS[name].default or 0)
        if not max(now // 2, 1) <= int(value) <= now * 2:
            raise errors.InvalidRequestError(
                f"Dynamic thread count update validation failed for {name}={value}, "
                f"value should be between half and double the current value {now}"
            )
    return value
