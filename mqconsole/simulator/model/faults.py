"""Faults that lie in wait for the next requests of a kind."""

from collections.abc import Collection
from dataclasses import dataclass

from mqconsole.simulator.model.nodes import Node

# No request is of this kind, so such a fault stays until it is mended: the name server misses a broker group.
REGISTRATION = "registration"


@dataclass(slots=True)
class RequestFault:
    kind: str
    # The request takes effect before the fault does.
    applied: bool
    # A node's name, or None for any.
    node: str | None
    times: int
    # A fault with a delay only delays. Otherwise it answers `code`, or with None closes the connection.
    delay: float | None = None
    code: int | None = None


def take_fault(faults: list[RequestFault], kinds: Collection[str], node: Node) -> RequestFault | None:
    for fault in faults:
        if fault.kind in kinds and fault.node in (None, node.name):
            fault.times -= 1
            if not fault.times:
                faults.remove(fault)
            return fault
    return None
