"""Writes to racks and data centres. Those to hosts and nodes are in `clusters.siting`."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from mqconsole.accounts.audit import Actor, delete_audited, save_audited
from mqconsole.clusters.models import Node
from mqconsole.clusters.places import DataCentre, Rack
from mqconsole.clusters.siting import announce_siting
from mqconsole.core.access import Role, require_role


@transaction.atomic
def rename_place(place: Rack | DataCentre, fields: Mapping[str, Any], *, actor: Actor) -> Rack | DataCentre:
    require_role(actor, Role.OPERATOR)
    name = fields.get("name", place.name)
    if isinstance(place, Rack) and Rack.objects.filter(name=name, datacenter=place.datacenter).exclude(pk=place.pk):
        raise ValidationError({"name": _("Another rack there has that name. To merge them, move its hosts.")})
    save_audited(place, {"name": name}, actor=actor)
    announce_siting(set(Node.objects.filter(host__in=place.hosts.all()).values_list("cluster_id", flat=True)))
    return place


@transaction.atomic
def delete_place(place: Rack | DataCentre, *, actor: Actor) -> None:
    require_role(actor, Role.OPERATOR)
    delete_audited(place, actor=actor)
    announce_siting(set())
