import json
from typing import Any

from django.utils.html import format_html_join
from django.utils.translation import gettext_lazy as _

from mqconsole.core.tables import Column, FigureColumn, NameColumn, PartColumn, Table, TimeColumn


def _names(related: Any) -> str:
    return ", ".join(map(str, related.all())) or "–"


class UserTable(Table):
    username = NameColumn(_("User"))
    full_name = Column(_("Full name"), wide=True)
    role = Column(_("Role"))
    teams = Column(_("Teams"), orderable=False)
    is_active = Column(_("May sign in"), wide=True)
    last_login = TimeColumn(_("Last sign-in"), wide=True)
    edit = PartColumn("", template="accounts/user_buttons.html", orderable=False, css="text-end")

    class Meta:
        order_by = "username"

    def render_teams(self, value: Any) -> str:
        return _names(value)

    def render_is_active(self, value: bool) -> Any:
        return _("Yes") if value else _("No")


class TeamTable(Table):
    name = NameColumn(_("Team"))
    description = Column(_("Description"), wide=True)
    members = Column(_("Members"), orderable=False)
    application_count = FigureColumn(_("Applications"))
    edit = PartColumn("", template="accounts/team_buttons.html", orderable=False, css="text-end")

    class Meta:
        order_by = "name"

    def render_members(self, value: Any) -> str:
        return _names(value)


class ApplicationTable(Table):
    name = NameColumn(_("Application"), linkify=True)
    team = Column(_("Team"), order_by="team__name")
    priority = Column(_("Priority"))
    description = Column(_("Description"), wide=True)

    class Meta:
        order_by = "name"


class TokenTable(Table):
    name = NameColumn(_("Token"))
    user = Column(_("User"), accessor="credential__user__username")
    created = TimeColumn(_("Made"), accessor="credential__created", wide=True)
    last_used_at = TimeColumn(_("Last used"), default=_("never"))
    revoke = PartColumn("", template="accounts/token_buttons.html", orderable=False, css="text-end")

    class Meta:
        order_by = "-created"


class AuditTable(Table):
    at = TimeColumn(_("When"), order_by="id")
    actor = Column(_("Who"))
    action = Column(_("Did"), css="font-monospace")
    subject = NameColumn(_("To"))
    details = Column(_("Details"), orderable=False, wide=True, css="details")

    class Meta:
        order_by = "-at"

    def render_details(self, value: dict[str, Any]) -> str:
        told = ((name, _told(detail)) for name, detail in value.items() if detail not in ("", None, [], {}))
        return format_html_join(" ", '<span><span class="text-secondary">{}</span> {}</span>', told)


def _told(detail: Any) -> str:
    if isinstance(detail, dict) and detail.keys() == {"from", "to"}:
        return f"{_told(detail['from'])} → {_told(detail['to'])}"
    return detail if isinstance(detail, str) and detail else json.dumps(detail, ensure_ascii=False)
