"""What is lost: a host, a rack or a data centre, and which nodes go with it."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from mqconsole.clusters.models import Node
from mqconsole.clusters.places import DataCentre, Host, Rack
from mqconsole.readiness.fates import Loss


@dataclass(frozen=True)
class Place:
    subject: Host | Rack | DataCentre

    @property
    def kind(self) -> str:
        return {Host: "host", Rack: "rack", DataCentre: "datacenter"}[type(self.subject)]

    @property
    def query(self) -> dict[str, str]:
        centre = self.subject.datacenter if isinstance(self.subject, Rack) else None
        return {self.kind: self.subject.name} | ({"datacenter": centre.name} if centre else {})

    def __str__(self) -> str:
        return f"{self.subject._meta.verbose_name} {self.subject.name}"

    def holds(self, host: Host | None) -> bool | None:
        """None where the inventory does not say."""
        subject = self.subject
        if host is None:
            return None
        if isinstance(subject, Host):
            return host.pk == subject.pk
        if isinstance(subject, DataCentre):
            return None if host.datacenter_id is None else host.datacenter_id == subject.pk
        if host.rack_id is not None:
            return host.rack_id == subject.pk
        elsewhere = host.datacenter_id and subject.datacenter_id and host.datacenter_id != subject.datacenter_id
        return False if elsewhere else None

    def loss_among(self, nodes: Iterable[Node]) -> Loss:
        held = [(node, self.holds(node.host)) for node in nodes]
        return Loss(
            sure=frozenset(node.key for node, here in held if here),
            maybe=frozenset(node.key for node, here in held if here is None),
            silent=frozenset(node.key for node, _here in held if not node.polled_up),
        )


def find_place(host: str = "", rack: str = "", datacenter: str = "") -> Place:
    """Beside `rack`, `datacenter` says which rack of that name."""
    if bool(host) == bool(rack or datacenter):
        raise ValidationError(_("Name a host, or else a rack or a data centre."))
    found: list[Host | Rack | DataCentre]
    if host:
        field, found = "host", [*Host.objects.filter(name=host)]
    elif rack:
        racks = Rack.objects.filter(name=rack).select_related("datacenter")
        field, found = "rack", [*(racks.filter(datacenter__name=datacenter) if datacenter else racks)]
    else:
        field, found = "datacenter", [*DataCentre.objects.filter(name=datacenter)]
    if len(found) > 1:
        # A rack outside every data centre has no other way to be named.
        found = [each for each in found if isinstance(each, Rack) and each.datacenter_id is None]
        if not found:
            raise ValidationError({field: _("Several data centres have a rack %s. Name the data centre too.") % rack})
    if not found:
        name = host or " / ".join(filter(None, (datacenter, rack)))
        raise ValidationError({field: _("The inventory has no “%s”.") % name})
    return Place(found[0])
