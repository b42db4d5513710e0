"""Changing one broker's settings. Kafka keeps such a change in the cluster's metadata, over the broker's file."""

import re
import time
from collections.abc import Mapping
from typing import Any

from mqconsole.brokers.errors import Cause, DriverError
from mqconsole.brokers.kafka.codes import check
from mqconsole.brokers.kafka.protocol import Request, request
from mqconsole.brokers.kafka.session import Session
from mqconsole.brokers.kafka.settings import BROKER_RESOURCE
from mqconsole.brokers.kafka.writes import alter_request
from mqconsole.brokers.tunables import LONG_MAX, SWITCH, Catalogue, OneOf, Tunable, Whole

_DYNAMIC_BROKER_SOURCE = 2
_THREADS = Tunable(Whole(1, 1024))
_READ_AT_START = (
    "auto.create.topics.enable", "auto.leader.rebalance.enable", "broker.rack", "default.replication.factor",
    "delete.topic.enable", "log.dirs", "log.retention.check.interval.ms", "num.partitions", "offsets.retention.minutes",
    "offsets.topic.replication.factor", "replica.fetch.max.bytes", "replica.lag.time.max.ms",
)  # fmt: skip
_AT_START = "Kafka reads it only as a broker starts."
_WITH_ELR = (
    "min.insync.replicas can't be changed on one broker: the cluster tracks eligible leader replicas, and so has one "
    "value for all. Set it on each topic, or for the whole cluster with kafka-configs --entity-default."
)

CATALOGUE = Catalogue(
    tunables={
        "background.threads": _THREADS,
        "compression.type": Tunable(OneOf(("producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"))),
        "log.flush.interval.messages": Tunable(Whole(1, LONG_MAX)),
        "log.flush.interval.ms": Tunable(Whole(0, LONG_MAX)),
        "log.message.timestamp.type": Tunable(OneOf(("CreateTime", "LogAppendTime"))),
        "log.retention.bytes": Tunable(Whole(-1, LONG_MAX)),
        "log.retention.ms": Tunable(Whole(-1, LONG_MAX)),
        "log.roll.ms": Tunable(Whole(60_000, LONG_MAX)),
        "log.segment.bytes": Tunable(Whole(1 << 20)),
        "message.max.bytes": Tunable(Whole(1024)),
        "min.insync.replicas": Tunable(Whole(1, 20)),
        "num.io.threads": _THREADS,
        "num.network.threads": _THREADS,
        "num.replica.fetchers": _THREADS,
        "unclean.leader.election.enable": Tunable(SWITCH),
    },
    refusals={
        **dict.fromkeys(_READ_AT_START, f"{_AT_START} Edit each broker's server.properties, and restart them in turn."),
        "log.retention.hours": f"{_AT_START} Change log.retention.ms, which overrules it.",
        "log.retention.minutes": f"{_AT_START} Change log.retention.ms, which overrules it.",
        "log.roll.hours": f"{_AT_START} Change log.roll.ms, which overrules it.",
    },
    own_names=re.compile(r"(broker|node)\.id|broker\.rack|(advertised\.)?listeners|.*\.(dirs?|location)"),
    resettable=True,
)


def change_node_settings(
    session: Session, key: str, changes: Mapping[str, str | None], *, validate_only: bool = False
) -> None:
    """Only the broker itself can judge a change, so it is asked, and passes it on to the controller."""
    address = next((broker.address for node, broker in session.brokers.items() if str(node) == key), None)
    if address is None:
        raise DriverError(Cause.UNAVAILABLE, f"Node {key} is not among the cluster's live brokers.")

    def ask(question: Request[Any], *, write: bool = False) -> Any:
        return session.pool.exchange(address, question, session.identity, write=write).read()

    asked = alter_request(key, changes, validate_only=validate_only, resource_type=BROKER_RESOURCE)
    for result in ask(asked, write=True).responses:
        if result.error_code and "while ELR is enabled" in (result.error_message or ""):
            raise DriverError(Cause.INVALID, _WITH_ELR)
        check(result.error_code, f"The settings of broker {key} can't be changed", result.error_message)
    if validate_only:
        return
    resource = {"resource_type": BROKER_RESOURCE, "resource_name": key, "configuration_keys": list(changes)}
    deadline = time.monotonic() + session.pool.connection.timeout
    while _overrides(ask(request("DescribeConfigs", resources=[resource])), key) != changes:
        if time.monotonic() > deadline:
            raise DriverError(Cause.TIMED_OUT, f"Broker {key} accepted the change, but does not show it yet.")
        time.sleep(0.02)


def _overrides(reply: Any, key: str) -> dict[str, str | None]:
    """None for a setting whose value comes from the file, the cluster or Kafka's default."""
    overrides = {}
    for result in reply.results:
        check(result.error_code, f"The settings of broker {key} can't be read", result.error_message)
        for item in result.configs:
            overrides[item.name] = item.value if item.config_source == _DYNAMIC_BROKER_SOURCE else None
    return overrides
