"""Which clusters lean on the same servers."""

from collections import defaultdict
from dataclasses import dataclass

from mqconsole.clusters.models import Cluster
from mqconsole.coordinators.models import Coordinator


@dataclass(frozen=True)
class Shared:
    # Every address by which these clusters know the servers, sorted.
    addresses: tuple[str, ...]
    # By cluster name. Each comes with its `cluster`, and has its `chroot`.
    coordinators: tuple[Coordinator, ...]

    @property
    def clusters(self) -> tuple[Cluster, ...]:
        return tuple(coordinator.cluster for coordinator in self.coordinators)


def shared_ensembles() -> list[Shared]:
    """The ZooKeeper ensembles that several clusters use, in one query.

    One server in common is enough, under any chroot and in any order. Two registrations of one real cluster do not
    make an ensemble shared, though both are listed if a further cluster does.
    """
    return _shared(Coordinator.Kind.ZOOKEEPER)


def sharers() -> dict[int, list[Coordinator]]:
    """By coordinator id, those of other real clusters on the same ZooKeeper or name servers."""
    return {
        own.pk: [other for other in shared.coordinators if other.cluster.identity != own.cluster.identity]
        for shared in _shared(Coordinator.Kind.ZOOKEEPER, Coordinator.Kind.NAME_SERVERS)
        for own in shared.coordinators
    }


def _shared(*kinds: str) -> list[Shared]:
    coordinators = Coordinator.objects.filter(kind__in=kinds).exclude(cluster__identity="").select_related("cluster")
    users = defaultdict(list)
    for coordinator in coordinators:
        for address in _addresses(coordinator):
            users[address].append(coordinator)
    found = []
    while users:
        addresses, linked = [min(users)], set()
        for address in addresses:
            for coordinator in users.pop(address, ()):
                if coordinator not in linked:
                    linked.add(coordinator)
                    addresses.extend(_addresses(coordinator))
        if len({coordinator.cluster.identity for coordinator in linked}) > 1:
            found.append(Shared(tuple(sorted(set(addresses))), tuple(sorted(linked, key=str))))
    return found


def _addresses(coordinator: Coordinator) -> set[str]:
    both = (*coordinator.addresses, *coordinator.given_addresses)
    return {f"127.0.0.1{address[9:]}" if address.startswith("localhost:") else address for address in both}
