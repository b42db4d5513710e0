import django_filters
from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _

from mqconsole.accounts.models import Team
from mqconsole.core.filters import NameFilter
from mqconsole.monitoring import queries as observed
from mqconsole.monitoring.models import Topic
from mqconsole.topics.models import Registration


def topics() -> QuerySet[Topic]:
    return observed.topics().select_related("registration__application__team", "registration__region__profile")


class TopicFilters(observed.ObservedFilters):
    search_fields = ("name", "registration__application__name")
    shown = ("cluster", "team", "status", "show")
    status = observed.status_filter(Topic.Status)
    kind = django_filters.ChoiceFilter(choices=Topic.Kind.choices, label=_("Kind"))
    team = NameFilter("registration__application__team__name", model=Team, label=_("Team"), any_label=_("Any team"))
    application = django_filters.CharFilter("registration__application__name", label=_("Application"))
    partitions = django_filters.NumberFilter(label=_("Partitions"))
    replicas = django_filters.NumberFilter(label=_("Replicas"))
    region = django_filters.CharFilter(method="filter_region", label=_("Region"))

    def filter_region(self, queryset: QuerySet[Topic], name: str, region: str) -> QuerySet[Topic]:
        own = Registration.objects.filter(Q(region__name=region) | Q(further_regions__name=region))
        return queryset.filter(pk__in=own.values("topic"))
