"""A topic's routes on name servers that other clusters may share."""

import time
from collections.abc import Callable, Mapping

from mqconsole.brokers.errors import Cause, DriverError
from mqconsole.brokers.rocketmq.client import Call, Client, all_of
from mqconsole.brokers.rocketmq.codes import Request
from mqconsole.brokers.rocketmq.nameservers import Directory, read_routes

# Release 4.9.4. An older name server ignores `clusterName` and removes the route for every cluster.
DELETES_BY_CLUSTER = 401
RECHECK_SECONDS = 0.05


class Routes:
    def __init__(self, client: Client, directory: Directory, topic: str) -> None:
        self._client = client
        self._directory = directory
        self._topic = topic
        self._ours = {entry.broker for entry in directory.registrations}

    def refuse_if_foreign(self) -> None:
        foreign = {broker for route in self._read().values() for broker in route} - self._ours
        if foreign:
            raise DriverError(
                Cause.EXISTS,
                f"{self._topic} already exists on {self._owners(foreign)}, which uses the same name servers. "
                "Creating it here would take a share of its messages. Choose another name.",
            )

    def refuse_if_inseparable(self) -> list[str]:
        """Return the name servers that route the topic to us."""
        routing = {address: route for address, route in self._read().items() if route.keys() & self._ours}
        for address, route in routing.items():
            foreign = route.keys() - self._ours
            if foreign and self._directory.listings[address].release < DELETES_BY_CLUSTER:
                raise DriverError(
                    Cause.INVALID,
                    f"{self._topic} also exists on {self._owners(foreign)}, and the name server {address} is older "
                    "than 4.9.4, so it would remove that cluster's route too. Upgrade the name servers first.",
                )
        return list(routing)

    def remove(self) -> None:
        call = Call(Request.DELETE_ROUTE, {"topic": self._topic, "clusterName": self._directory.cluster})

        def still_routing() -> list[str]:
            # Repeated until none is left, as a registration that was already on its way can bring the route back.
            routing = self.refuse_if_inseparable()
            all_of(routing, lambda address: self._client.write(address, call))
            return routing

        self._wait(still_routing, "still routes it")

    def wait_for(self, queues: Mapping[str, int]) -> None:
        def lagging() -> list[str]:
            return [
                address
                for address, route in self._read().items()
                if any(route.get(broker, 0) < queues[broker] for broker in self._masters_at(address) & queues.keys())
            ]

        self._wait(lagging, "does not route all its queues yet")

    def _wait(self, unfinished: Callable[[], list[str]], complaint: str) -> None:
        deadline = time.monotonic() + self._client.connection.write_timeout
        while addresses := unfinished():
            if time.monotonic() > deadline:
                raise DriverError(
                    Cause.UNAVAILABLE,
                    f"The brokers have changed {self._topic}, but the name server {addresses[0]} {complaint}.",
                )
            time.sleep(RECHECK_SECONDS)

    def _read(self) -> dict[str, dict[str, int]]:
        return read_routes(self._client, self._directory, self._topic)

    def _masters_at(self, address: str) -> set[str]:
        return {entry.broker for entry in self._directory.listings[address].of(self._directory.cluster) if not entry.id}

    def _owners(self, brokers: set[str]) -> str:
        listings = self._directory.listings.values()
        clusters = {entry.cluster for listing in listings for entry in listing.registrations if entry.broker in brokers}
        return f"the cluster {', '.join(sorted(clusters))}" if clusters else f"the broker group {min(brokers)}"
