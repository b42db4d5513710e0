"""What it takes to reach a cluster, and what a connection test finds."""

from dataclasses import dataclass, field
from enum import StrEnum

from mqconsole.brokers.errors import Cause

SASL_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")


class Engine(StrEnum):
    KAFKA = "kafka"
    ROCKETMQ = "rocketmq"


@dataclass(frozen=True, slots=True)
class Security:
    """Certificates and the key are PEM text. On RocketMQ, the user and password are the access key and secret key."""

    tls: bool = False
    verify_hostname: bool = True
    ca_certificate: str = ""
    client_certificate: str = ""
    client_key: str = field(default="", repr=False)
    client_key_password: str = field(default="", repr=False)
    sasl_mechanism: str = ""
    username: str = ""
    password: str = field(default="", repr=False)


@dataclass(frozen=True, slots=True)
class Connection:
    engine: Engine
    endpoints: tuple[str, ...]
    # Kafka's cluster id or RocketMQ's cluster name. Once set, the driver reads and writes no other cluster.
    identity: str = ""
    security: Security = Security()
    read_only: bool = False
    # Seconds that one broker may take to answer one read. A broker that has missed it is not waited for again
    # within the same driver call. Writes get `write_timeout`.
    timeout: float = 3.0
    write_timeout: float = 15.0
    # RocketMQ's broker groups as the console knows them. Name servers forget a dead group at once, so only this can
    # tell a new driver that a topic may also lie on a group that it can't see.
    broker_groups: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Problem:
    cause: Cause
    message: str
    address: str = ""


@dataclass(frozen=True, slots=True)
class MissingPermission:
    permission: str
    consequence: str


@dataclass(frozen=True, slots=True)
class ConnectionReport:
    """`usable` means that a poll would read something. Problems beside it concern single endpoints or nodes."""

    usable: bool
    identity: str = ""
    version: str = ""
    node_count: int = 0
    problems: tuple[Problem, ...] = ()
    missing_permissions: tuple[MissingPermission, ...] = ()
    # Every cluster that RocketMQ's name servers list.
    broker_clusters: tuple[str, ...] = ()
