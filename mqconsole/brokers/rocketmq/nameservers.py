"""What the name servers say of our cluster. They do not talk to each other, so each is asked."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from mqconsole.brokers.errors import Cause, DriverError
from mqconsole.brokers.rocketmq.client import Call, Client, each, first
from mqconsole.brokers.rocketmq.codes import Request, Result

MASTER_ID = 0


class Registration(NamedTuple):
    cluster: str
    broker: str
    id: int
    address: str


@dataclass(frozen=True, slots=True)
class Listing:
    """One name server's answer."""

    registrations: frozenset[Registration]
    # The server's release, as the ordinal in its frames.
    release: int
    # How long the answer took.
    seconds: float

    def of(self, cluster: str) -> frozenset[Registration]:
        return frozenset(entry for entry in self.registrations if entry.cluster == cluster)


@dataclass(frozen=True, slots=True)
class Directory:
    cluster: str
    listings: Mapping[str, Listing]
    failures: Mapping[str, DriverError]

    @property
    def registrations(self) -> list[Registration]:
        """Our nodes, by any name server's word."""
        return sorted({entry for listing in self.listings.values() for entry in listing.of(self.cluster)})

    @property
    def cluster_topics(self) -> frozenset[str]:
        """The system topics of every cluster here: producers find a topic by name alone, whoever holds it."""
        return frozenset(
            name
            for listing in self.listings.values()
            for entry in listing.registrations
            for name in (entry.cluster, f"{entry.cluster}_REPLY_TOPIC", entry.broker)
        )

    @property
    def disagreements(self) -> dict[str, str]:
        everything = set(self.registrations)
        return {
            address: f"The name servers disagree: {address} does not list "
            + ", ".join(f"{entry.address} as id {entry.id} of {entry.broker}" for entry in sorted(missing))
            + ". If that lasts, check that every broker's namesrvAddr names them all."
            for address, listing in self.listings.items()
            if (missing := everything - listing.registrations)
        }

    @property
    def problems(self) -> tuple[str, ...]:
        """Disagreement is not among them: only one that lasts over several polls is a problem."""
        return tuple(f"A name server can't be read: {error}" for error in self.failures.values())


def read_directory(client: Client, cluster: str) -> Directory:
    if not client.connection.endpoints:
        raise DriverError(Cause.INVALID, "Give the address of at least one name server.")
    listings, failures = each(client.connection.endpoints, lambda address: read_listing(client, address))
    if not listings:
        raise first(failures)
    return Directory(choose_cluster(listings, cluster), listings, failures)


def read_listing(client: Client, address: str, padding: bytes = b"") -> Listing:
    began = time.monotonic()
    reply = client.ask(address, Call(Request.CLUSTER_INFO, body=padding))
    seconds = time.monotonic() - began
    return Listing(reply.json(_registrations), reply.frame.version, seconds)


def cluster_names(listings: Mapping[str, Listing]) -> tuple[str, ...]:
    return tuple(sorted({entry.cluster for listing in listings.values() for entry in listing.registrations}))


def choose_cluster(listings: Mapping[str, Listing], wanted: str) -> str:
    names = cluster_names(listings)
    if wanted in names:
        return wanted
    if not names:
        raise DriverError(
            Cause.UNAVAILABLE,
            "No broker is registered with the name servers. Check that the brokers run and that their namesrvAddr "
            "names these servers.",
        )
    if wanted:
        raise DriverError(
            Cause.WRONG_CLUSTER,
            f"The name servers list no cluster called {wanted}, only {', '.join(names)}. "
            "Correct the name, or start that cluster's brokers.",
        )
    if len(names) > 1:
        raise DriverError(
            Cause.WRONG_CLUSTER, f"The name servers serve several clusters. Name one of them: {', '.join(names)}."
        )
    return names[0]


def read_routes(client: Client, directory: Directory, topic: str) -> dict[str, dict[str, int]]:
    """For each name server that answers, the topic's number of queues on each broker group of any cluster."""

    def read(address: str) -> dict[str, int]:
        reply = client.ask(address, Call(Request.ROUTE, {"topic": topic}))
        return {} if reply.code == Result.NO_TOPIC else reply.json(_queue_counts)

    routes, failures = each(directory.listings, read)
    if not routes:
        raise first(failures)
    return routes


def _registrations(info: Any) -> frozenset[Registration]:
    return frozenset(
        Registration(str(group["cluster"]), broker, int(node_id), str(address))
        for broker, group in info["brokerAddrTable"].items()
        for node_id, address in group["brokerAddrs"].items()
    )


def _queue_counts(route: Any) -> dict[str, int]:
    return {
        str(entry["brokerName"]): max(int(entry["readQueueNums"]), int(entry["writeQueueNums"]))
        for entry in route["queueDatas"]
    }
