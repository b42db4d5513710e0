"""The ways to colour the map. Each node gets a word or a figure too, so that colour is never the only sign."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from mqconsole.clusters.models import Node
from mqconsole.core import display

# Where RocketMQ begins to delete early, deletes by force, and refuses writes.
DISK_MARKS = (0.75, 0.85, 0.9)


class Paint(NamedTuple):
    shade: str
    text: Any


def _unknown() -> Paint:
    return Paint("unknown", _("unknown"))


def _down() -> Paint:
    return Paint("down", _("Down"))


class Colouring:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes = nodes

    def paint(self, node: Node) -> Paint:
        """A node that is down says so in every colouring, and an old figure is not shown as a current one."""
        if node.up is None:
            return _unknown()
        return self.paint_running(node) if node.up else _down()

    def legend(self) -> list[Paint]:
        return [*self.steps(), _down(), _unknown()]

    def paint_running(self, node: Node) -> Paint:
        raise NotImplementedError

    def steps(self) -> list[Paint]:
        raise NotImplementedError


class Health(Colouring):
    def paint_running(self, node: Node) -> Paint:
        return Paint("warning", _("Trouble")) if node.problem else Paint("well", _("Up"))

    def steps(self) -> list[Paint]:
        return [Paint("well", _("Up")), Paint("warning", _("Up, with trouble"))]


class Load(Colouring):
    """Four equal steps that reach the busiest node in view. They are round, so that they seldom shift."""

    @cached_property
    def marks(self) -> list[int]:
        quarter = max([4, *(node.tps_in or 0 for node in self.nodes if node.up)]) / 4
        power = 10 ** math.floor(math.log10(quarter))
        step = math.ceil(quarter / power) * power
        return [step, 2 * step, 3 * step]

    def paint_running(self, node: Node) -> Paint:
        if node.role == Node.Role.CONTROLLER:
            return Paint("idle", "–")
        if node.tps_in is None:
            return _unknown()
        text = display.figure(round(node.tps_in), node.tps_in_complete)
        return Paint(f"load-{bisect_right(self.marks, round(node.tps_in))}", text)

    def steps(self) -> list[Paint]:
        if not any(node.up and node.tps_in is not None for node in self.nodes):
            return []
        low, *others = map(display.number, self.marks)
        texts = [_("Messages in, a second: under %s") % low, *(_("from %s") % mark for mark in (low, *others))]
        return [Paint(f"load-{step}", text) for step, text in enumerate(texts)]


class Disk(Colouring):
    shades = ("well", "warning", "high", "full")

    def paint_running(self, node: Node) -> Paint:
        if node.role == Node.Role.CONTROLLER:
            return Paint("idle", "–")
        if node.disk_used is None:
            return _unknown()
        percent = math.floor(round(node.disk_used * 100, 1))
        return Paint(self.shades[bisect_right(DISK_MARKS, node.disk_used)], f"{percent}%")

    def steps(self) -> list[Paint]:
        marks = [f"{mark:.0%}" for mark in DISK_MARKS]
        texts = [_("Under %s used") % marks[0], *(_("from %s") % mark for mark in marks)]
        return list(map(Paint, self.shades, texts))


COLOURINGS: dict[str, type[Colouring]] = {"health": Health, "load": Load, "disk": Disk}
