"""Each name server's health, and what it lacks that another one has."""

from collections.abc import Collection, Mapping
from contextlib import closing

from mqconsole.brokers.connection import Connection
from mqconsole.brokers.readings import NameServer
from mqconsole.brokers.rocketmq.client import Call, Client, each
from mqconsole.brokers.rocketmq.codes import Request
from mqconsole.brokers.rocketmq.nameservers import Directory, read_listing


def read_name_servers(connection: Connection) -> tuple[NameServer, ...]:
    """For when no snapshot can be had: name servers may be well while every broker is gone."""
    with closing(Client(connection)) as client:
        listings, failures = each(connection.endpoints, lambda address: read_listing(client, address))
        return compare_name_servers(client, Directory(connection.identity, listings, failures), ())


def compare_name_servers(client: Client, directory: Directory, own_topics: Collection[str]) -> tuple[NameServer, ...]:
    def read_topics(address: str) -> frozenset[str]:
        return client.ask(address, Call(Request.TOPIC_LIST)).json(lambda body: frozenset(map(str, body["topicList"])))

    # A 5.x name server can be set to refuse this. Its topics are then unknown, and are not compared.
    topics, _ = each(directory.listings, read_topics)
    expected, registrations = _expected_topics(directory, topics, own_topics), directory.registrations
    servers = {
        address: NameServer(address, False if error.retryable else None, str(error))
        for address, error in directory.failures.items()
    }
    for address, listing in directory.listings.items():
        servers[address] = NameServer(
            address,
            up=True,
            latency_ms=listing.seconds * 1000,
            broker_groups=len({entry.broker for entry in listing.registrations}),
            topics=len(topics[address]) if address in topics else None,
            missing_nodes=tuple(
                f"{entry.address} as id {entry.id} of {entry.broker}"
                for entry in registrations
                if entry not in listing.registrations
            ),
            missing_topics=tuple(sorted(expected - topics.get(address, expected))),
        )
    return tuple(servers[address] for address in dict.fromkeys(client.connection.endpoints))


def _expected_topics(
    directory: Directory, topics: Mapping[str, frozenset[str]], own_topics: Collection[str]
) -> frozenset[str]:
    """A neighbouring cluster may use only some of these name servers. Its topics are then no concern of ours."""
    anywhere = frozenset[str]().union(*topics.values())
    neighbours = {listing.registrations - listing.of(directory.cluster) for listing in directory.listings.values()}
    return anywhere if len(neighbours) == 1 else anywhere.intersection(own_topics)
