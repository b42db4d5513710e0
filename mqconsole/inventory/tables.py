from typing import Any

from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from mqconsole.core.tables import Column, FigureColumn, NameColumn, PartColumn, Table


def _hosts_in_rack(record: Any) -> str:
    return reverse("hosts", query={"rack": record.name, "datacenter": record.datacenter or ""})


class HostTable(Table):
    name = Column(_("Host"), linkify=True, css="text-nowrap")
    datacenter = Column(_("Data centre"), order_by="datacenter__name", wide=True)
    rack = Column(_("Rack"), order_by="rack__name", wide=True)
    nodes = PartColumn(_("Nodes"), template="inventory/host_nodes.html", order_by=("-nodes_down", "name"))
    notes = Column(_("Notes"), wide=True, css="details")

    class Meta:
        order_by = "nodes"


class RackTable(Table):
    name = NameColumn(_("Rack"), linkify=_hosts_in_rack)
    datacenter = Column(_("Data centre"), order_by=("datacenter__name", "name"))
    host_count = FigureColumn(_("Hosts"))
    edit = PartColumn("", template="inventory/rack_buttons.html", orderable=False, css="text-end")

    class Meta:
        order_by = "datacenter"


class DataCentreTable(Table):
    name = NameColumn(_("Data centre"), linkify=lambda record: reverse("hosts", query={"datacenter": record.name}))
    rack_count = FigureColumn(_("Racks"))
    host_count = FigureColumn(_("Hosts"))
    edit = PartColumn("", template="inventory/datacenter_buttons.html", orderable=False, css="text-end")

    class Meta:
        order_by = "name"
