"""A block holds the figures of neighbouring objects over some polls.

Each poll writes wide blocks of one sample, which is cheap to write. Each hour they become narrow blocks of many
samples, which pack well and are cheap to read.
"""

from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import Self

from mqconsole.monitoring.packing import Integers, pack, unpack

OPEN_WIDTH = 256
COMPACTED_WIDTH = 32


class Scope(StrEnum):
    CLUSTER = "cluster"
    NODE = "node"
    TOPIC = "topic"
    GROUP = "group"
    SUBSCRIPTION = "subscription"


class Quality(IntEnum):
    UNKNOWN = 0
    PARTIAL = 1
    COMPLETE = 2


# Figures are stored as whole numbers: rates in tenths.
SCALES = {"tps_in": 10, "tps_out": 10, "lag": 1}


def metrics_of(scope: Scope) -> list[str]:
    left_out = {Scope.NODE: "lag", Scope.SUBSCRIPTION: "tps_in"}.get(scope)
    return [metric for metric in SCALES if metric != left_out]


@dataclass(frozen=True)
class Block:
    metrics: list[str]
    ids: Integers
    # Unix time in milliseconds.
    times: Integers
    # Both by metric, object and time.
    values: Integers
    qualities: Integers

    def pack(self) -> bytes:
        first = int(self.times[0])
        return pack({"metrics": self.metrics, "at": first}, [self.ids, self.times - first, self.values, self.qualities])

    @classmethod
    def unpack(cls, data: bytes | memoryview) -> Self:
        notes, (ids, times, values, qualities) = unpack(data)
        shape = (len(notes["metrics"]), ids.size, times.size)
        return cls(notes["metrics"], ids, times + notes["at"], values.reshape(shape), qualities.reshape(shape))
