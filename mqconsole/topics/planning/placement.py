"""Which brokers hold each replica of each partition. The same input always gives the same answer."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

Replicas = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Broker:
    key: str
    rack: str = ""
    # What it carries already, over all topics.
    leaders: int = 0
    replicas: int = 0


def place(brokers: Sequence[Broker], partitions: int, copies: int, *, seed: str, existing: Replicas = ()) -> Replicas:
    """The replicas of `partitions` new partitions, the leader first. There must be at least `copies` brokers.

    In order of weight: a partition's replicas are on different racks; the topic's own leaders and replicas are even,
    since its traffic is what they will share; the brokers that carry least get what is left over.
    """
    brokers = sorted(brokers, key=lambda broker: broker.key)
    position = {broker.key: index for index, broker in enumerate(brokers)}
    # A broker whose rack is unknown is taken to have one of its own.
    racks = np.unique([broker.rack or f"\n{broker.key}" for broker in brokers], return_inverse=True)[1]
    own_leaders = np.bincount([position[keys[0]] for keys in existing if keys[0] in position], minlength=len(brokers))
    own = np.bincount([position[key] for keys in existing for key in keys if key in position], minlength=len(brokers))
    # Chance breaks the last ties, so that a broker's followers are spread and its failure does not land on one other.
    chance = np.random.RandomState(zlib.crc32(seed.encode()))

    leader_order = own_leaders + _rank([(b.leaders, b.replicas) for b in brokers], chance.random(len(brokers)))
    placed = []
    for _ in range(partitions):
        leader = int(leader_order.argmin())
        leader_order[leader] += 1
        own[leader] += 1
        placed.append([leader])

    carried = np.array([broker.replicas for broker in brokers])
    load = own + carried / (carried.max() + 1)
    rack_weight = float(own.sum() + partitions * copies + 2)
    for replicas, noise in zip(placed, chance.random((partitions, len(brokers))) / (carried.max() + 1), strict=True):
        cost = load + noise
        while len(replicas) < copies:
            cost[racks == racks[replicas[-1]]] += rack_weight
            cost[replicas[-1]] = np.inf
            replicas.append(int(cost.argmin()))
            load[replicas[-1]] += 1
    _even_out(placed, load, racks)
    return tuple(tuple(brokers[index].key for index in replicas) for replicas in placed)


def _rank(loads: Sequence[tuple[int, int]], noise: np.ndarray) -> np.ndarray:
    """From 0 for the least loaded to just under 1."""
    order = sorted(range(len(loads)), key=lambda index: (loads[index], noise[index]))
    return np.argsort(order) / len(loads)


def _even_out(placed: list[list[int]], load: np.ndarray, racks: np.ndarray) -> None:
    """The last partitions had little choice. Hand followers to brokers with fewer, where no rack is lost by it."""
    counts, rack_of = load.astype(int), racks.tolist()
    moved = True
    while moved:
        moved = False
        for replicas in reversed(placed):
            if counts.max() - counts.min() <= 1:
                return
            for slot in range(1, len(replicas)):
                giver = replicas[slot]
                others = {rack_of[index] for index in replicas if index != giver}
                for taker in np.flatnonzero(counts < counts[giver] - 1).tolist():
                    if taker not in replicas and (rack_of[taker] not in others or rack_of[giver] in others):
                        replicas[slot], moved = taker, True
                        counts[giver] -= 1
                        counts[taker] += 1
                        break
