"""What a driver is asked to write."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Layout:
    """Where partitions go. An engine with `replicas_per_topic` takes `replicas`; the other takes `queues`."""

    # Node keys for each partition from number 0 on, the preferred leader first.
    replicas: tuple[tuple[str, ...], ...] = ()
    # The number of queues on each broker group.
    queues: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class NewTopic:
    name: str
    layout: Layout
    config: Mapping[str, str] = field(default_factory=dict)
