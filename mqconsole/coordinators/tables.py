from typing import Any

from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _

from mqconsole.coordinators.models import Coordinator, Member
from mqconsole.core import display
from mqconsole.core.tables import Column, FigureColumn, NameColumn, PartColumn, StatusColumn, Table


class FreshFigureColumn(FigureColumn):
    def render(self, value: float | None, record: Any) -> str:
        return display.figure(None if getattr(record, "coordinator", record).stale else value)


class CoordinatorTable(Table):
    cluster = NameColumn(_("Cluster"), linkify=lambda record: record.get_absolute_url(), order_by="cluster__name")
    status = StatusColumn(
        _("Status"), labels=Coordinator.Status, field="status", order_by=("severity", "cluster__name")
    )
    kind = Column(_("Kind"), wide=True, css="text-nowrap")
    up = PartColumn(_("Healthy"), template="coordinators/up.html", orderable=False, css="figure")
    may_fail = FreshFigureColumn(_("May fail"))
    leader = Column(_("Leader"), orderable=False, wide=True, css="text-nowrap")
    problem = Column(_("Notes"), orderable=False, wide=True, css="details", empty_values=())

    class Meta:
        order_by = "status"

    def render_problem(self, record: Coordinator) -> str:
        context = {"coordinator": record, "sharers": self.sharers.get(record.pk)}
        return render_to_string("coordinators/notes.html", context)


class MemberTable(Table):
    key = PartColumn(_("Member"), template="coordinators/member.html", css="name")
    status = StatusColumn(_("Status"), labels=Member.Status, field="status", order_by=("severity", "key"))
    role = Column(_("Role"), empty_values=())
    version = Column(_("Version"), wide=True)
    lag = FreshFigureColumn(_("Lag, records"), wide=True)
    last_fetch_ms = FreshFigureColumn(_("Last fetch, ms ago"), wide=True)
    write_rate = FreshFigureColumn(_("Writes/s"), wide=True)
    latency_ms = FreshFigureColumn(_("Latency, ms"), wide=True)
    broker_groups = FreshFigureColumn(_("Broker groups"), wide=True)
    topics = FreshFigureColumn(_("Topics"), wide=True)
    outstanding = FreshFigureColumn(_("Outstanding"), wide=True)
    connections = FreshFigureColumn(_("Connections"), wide=True)
    watches = FreshFigureColumn(_("Watches"), wide=True)
    znodes = FreshFigureColumn(_("Znodes"), wide=True)

    class Meta:
        order_by = "status"

    def render_role(self, record: Member) -> str:
        return record.get_role_display() if record.role and not record.coordinator.stale else "–"
