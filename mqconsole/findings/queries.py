"""The list that the page and the API share, with its filters."""

from collections.abc import Iterable
from functools import reduce
from operator import or_
from typing import Any

import django_filters
from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _

from mqconsole.clusters.models import Cluster, Node, Region
from mqconsole.clusters.places import Host
from mqconsole.clusters.queries import cluster_filter
from mqconsole.core.filters import FilterSet
from mqconsole.findings.models import Finding, place
from mqconsole.findings.outcomes import SEVERITIES, Severity
from mqconsole.findings.registry import kind_choices

_PLACES: dict[str, tuple[Any, str]] = {"region": (Region, "name"), "node": (Node, "address"), "host": (Host, "name")}


def findings() -> QuerySet[Finding]:
    return Finding.objects.select_related("cluster", "application__team")


def at(noun: str, ids: Iterable[int]) -> Q:
    return reduce(or_, (Q(places__contains=place(noun, pk)) for pk in ids), Q(pk__in=[]))


def clusters_named(name: str | None) -> QuerySet[Cluster]:
    clusters = Cluster.objects.select_related("review")
    return clusters.filter(name=name) if name else clusters


class FindingFilters(FilterSet):
    """Only the open ones, unless a state is asked for."""

    search_fields = ("subject", "evidence", "application__name")
    shown = ("cluster", "kind", "severity", "state")

    cluster = cluster_filter()
    kind = django_filters.ChoiceFilter(choices=kind_choices, label=_("Kind"), empty_label=_("Any kind"))
    severity = django_filters.ChoiceFilter(
        method="of_severity", choices=Severity.choices, label=_("Severity"), empty_label=_("Any severity")
    )
    state = django_filters.ChoiceFilter(
        method="in_state", choices=[*Finding.State.choices, ("all", _("Any state"))], label=_("State"), empty_label=None
    )
    subject = django_filters.CharFilter(label=_("Subject"))
    application = django_filters.CharFilter("application__name", label=_("Application"))
    team = django_filters.CharFilter("application__team__name", label=_("Team"))
    region = django_filters.CharFilter(method="at_place", label=_("Region"))
    node = django_filters.CharFilter(method="at_place", label=_("Node"), help_text="Its address.")
    host = django_filters.CharFilter(method="at_place", label=_("Host"))

    def filter_queryset(self, queryset: QuerySet[Finding]) -> QuerySet[Finding]:
        if not self.form.cleaned_data.get("state"):
            queryset = queryset.filter(state=Finding.State.OPEN)
        filtered: QuerySet[Finding] = super().filter_queryset(queryset)
        return filtered

    def of_severity(self, queryset: QuerySet[Finding], name: str, severity: str) -> QuerySet[Finding]:
        return queryset.filter(rank=SEVERITIES.index(Severity(severity)))

    def in_state(self, queryset: QuerySet[Finding], name: str, state: str) -> QuerySet[Finding]:
        return queryset if state == "all" else queryset.filter(state=state)

    def at_place(self, queryset: QuerySet[Finding], noun: str, name: str) -> QuerySet[Finding]:
        model, field = _PLACES[noun]
        return queryset.filter(at(noun, model.objects.filter(**{field: name}).values_list("pk", flat=True)))
