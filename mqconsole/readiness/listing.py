"""Filters and sorts lists that are worked out rather than stored, for the page and the API alike."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _


class Listing(NamedTuple):
    # Its order when none is asked for, which also breaks ties; and what else it can be ordered by.
    order: tuple[str, ...]
    others: tuple[str, ...] = ()
    searched: str = "name"

    def narrowed(self, rows: Iterable[Any], *, q: str = "", **exact: str) -> list[Any]:
        """A filter that these rows have no field for leaves them alone."""
        for name, value in exact.items():
            if value and name in (*self.order, *self.others):
                rows = [row for row in rows if getattr(row, name) == value]
        return [row for row in rows if q.casefold() in getattr(row, self.searched).casefold()] if q else list(rows)

    def ordered(self, rows: list[Any], terms: Sequence[str] = ()) -> list[Any]:
        """Unknown comes last, either way."""
        choices = (*self.order, *self.others)
        for term in terms:
            if term.removeprefix("-") not in choices:
                named = {"name": term.removeprefix("-"), "choices": ", ".join(sorted({c.lstrip("-") for c in choices}))}
                raise ValidationError({"ordering": _("Can't order by %(name)s. Use: %(choices)s.") % named})
        for term in reversed(dict.fromkeys((*terms, *self.order))):
            name = term.removeprefix("-")
            key = attrgetter("severity" if name in ("effect", "verdict") else name)
            known, unknown = [row for row in rows if key(row) is not None], [row for row in rows if key(row) is None]
            rows = sorted(known, key=key, reverse=term != name) + unknown
        return rows


LISTINGS = {
    "partitions": Listing(("effect", "cluster", "topic", "broker", "partition"), searched="topic"),
    "topics": Listing(
        ("effect", "priority", "cluster", "name"), ("application", "partitions", "offline", "no_quorum", "writable")
    ),
    "groups": Listing(("effect", "cluster", "name")),
    "applications": Listing(("effect", "priority", "name"), ("team",)),
    "teams": Listing(("effect", "priority", "name")),
    "people": Listing(("effect", "priority", "name"), ("email",)),
}
REGIONS = Listing(
    ("verdict", "max_factor", "cluster", "region"),
    ("peak", "demand", "capacity_left", "headroom", "host", "offline", "no_quorum"),
    searched="region",
)
