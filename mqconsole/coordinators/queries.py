"""The list that the page and the API route share, with its filters."""

import django_filters
from django.db.models import Case, F, QuerySet, Value, When
from django.utils.translation import gettext_lazy as _

from mqconsole.clusters.queries import cluster_filter, polled_lately
from mqconsole.coordinators.models import Coordinator
from mqconsole.core.filters import FilterSet
from mqconsole.monitoring.queries import status_filter


def coordinators() -> QuerySet[Coordinator]:
    current = Case(When(polled_lately(), then=F("polled_status")), default=Value(Coordinator.Status.UNKNOWN.value))
    severity = Case(*(When(current_status=status, then=rank) for rank, status in enumerate(Coordinator.Status.values)))
    rows = Coordinator.objects.select_related("cluster").prefetch_related("members")
    return rows.alias(current_status=current).alias(severity=severity).order_by("severity", "cluster__name")


class CoordinatorFilters(FilterSet):
    search_fields = ("cluster__name", "addresses", "given_addresses")
    shown = ("kind", "status")
    cluster = cluster_filter()
    kind = django_filters.ChoiceFilter(choices=Coordinator.Kind.choices, label=_("Kind"), empty_label=_("Any kind"))
    status = status_filter(Coordinator.Status)
