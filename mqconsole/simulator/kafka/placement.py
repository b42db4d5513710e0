"""Where the brokers put replicas when the client does not say."""

from collections.abc import Iterable
from itertools import chain, zip_longest

from mqconsole.simulator.model.cluster import Cluster
from mqconsole.simulator.model.traffic import fraction


def rack_ring(cluster: Cluster, positions: Iterable[int]) -> list[int]:
    """The brokers in an order in which neighbours are in different racks, as far as that can be."""
    racks: dict[str, list[int]] = {}
    for position in sorted(positions):
        racks.setdefault(cluster.nodes[position].rack, []).append(position)
    return [position for position in chain.from_iterable(zip_longest(*racks.values())) if position is not None]


def place(ring: list[int], topic: str, numbers: range, replicas: int) -> list[tuple[int, ...]]:
    first = int(len(ring) * fraction(topic, "placement"))
    return [tuple(ring[(first + number + n) % len(ring)] for n in range(replicas)) for number in numbers]
