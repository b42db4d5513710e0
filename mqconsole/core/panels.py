"""Lets a higher app add a part to a lower app's page. Apps register in `ready()`; pages use `{% panels %}`."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple


class Panel(NamedTuple):
    order: int
    template: str
    # From the page's subject and the request to the template's context, or None to leave the panel out.
    context: Callable[[Any, Any], dict[str, Any] | None]


PANELS: dict[str, list[Panel]] = defaultdict(list)


def register_panel(page: str, panel: Panel) -> None:
    PANELS[page] = sorted([*PANELS[page], panel], key=lambda each: each.order)
