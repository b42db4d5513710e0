"""Arranges nodes for the map: areas hold bands, bands hold boxes, and a box is one host."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from mqconsole.clusters.models import Cluster, Node, Region
from mqconsole.clusters.places import DataCentre, Host, Rack
from mqconsole.inventory.colouring import Colouring, Paint
from mqconsole.regions.levels import measure

_Key = TypeVar("_Key")
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Guests:
    """One cluster's nodes in a box."""

    cluster: Cluster
    nodes: list[tuple[Node, Paint]]
    # How many the cluster has on this host. Some may be drawn in another region.
    count: int


@dataclass(frozen=True)
class Box:
    """Without a host it gathers the nodes whose host is unknown."""

    host: Host | None
    guests: list[Guests]

    @property
    def nodes(self) -> list[Node]:
        return [node for guests in self.guests for node, _paint in guests.nodes]

    @property
    def shared(self) -> bool:
        return any(guests.count > 1 for guests in self.guests)

    @property
    def urgency(self) -> tuple[bool, bool, bool]:
        return self.host is None, all(node.up is not False for node in self.nodes), not self.shared


@dataclass(frozen=True)
class Band:
    subject: Region | Rack | None
    boxes: list[Box]
    # How full a region is, by the highest of its levels.
    level: float | None = None


@dataclass(frozen=True)
class Area:
    subject: Cluster | DataCentre | None
    bands: list[Band]


def _grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> defaultdict[_Key, list[_Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _unknown_last(place: Rack | DataCentre | None) -> tuple[bool, str]:
    return place is None, str(place)


class Layout:
    def __init__(self, nodes: Sequence[Node], colouring: Colouring) -> None:
        self.nodes, self.colouring = nodes, colouring
        self.together = Counter((node.host_id, node.cluster_id) for node in nodes if node.host_id)

    @property
    def shared_hosts(self) -> int:
        return len({host for (host, _cluster), count in self.together.items() if count > 1})

    def by_cluster(self, clusters: Iterable[Cluster], regions: Iterable[Region]) -> list[Area]:
        nodes_in = _grouped(self.nodes, lambda node: node.region_id)
        regions_of = _grouped(regions, lambda region: region.cluster_id)
        return [
            Area(cluster, [self._region(region, nodes_in[region.pk]) for region in regions_of[cluster.pk]])
            for cluster in sorted(clusters, key=lambda cluster: list(Cluster.Status).index(cluster.status))
        ]

    def by_place(self, hosts: Iterable[Host]) -> list[Area]:
        nodes_on = _grouped(self.nodes, lambda node: node.host_id)
        hosts_in = _grouped(hosts, lambda host: host.datacenter)
        areas = []
        for centre in sorted(hosts_in, key=_unknown_last):
            racks = _grouped(hosts_in[centre], lambda host: host.rack)
            bands = [
                Band(rack, self._boxes((host, nodes_on[host.pk]) for host in racks[rack]))
                for rack in sorted(racks, key=_unknown_last)
            ]
            areas.append(Area(centre, bands))
        return areas

    def hostless(self) -> Box:
        return self._box(None, [node for node in self.nodes if not node.host_id])

    def _region(self, region: Region, nodes: Sequence[Node]) -> Band:
        level = measure(region, [node for node in nodes if node.role != Node.Role.CONTROLLER]).highest
        return Band(region, self._boxes(_grouped(nodes, lambda node: node.host).items()), level)

    def _boxes(self, hosts: Iterable[tuple[Host | None, list[Node]]]) -> list[Box]:
        return sorted((self._box(host, nodes) for host, nodes in hosts), key=lambda box: box.urgency)

    def _box(self, host: Host | None, nodes: Sequence[Node]) -> Box:
        guests = []
        for cluster, own in _grouped(nodes, lambda node: node.cluster).items():
            count = self.together[host.pk, cluster.pk] if host else 0
            guests.append(Guests(cluster, [(node, self.colouring.paint(node)) for node in own], count))
        return Box(host, guests)
