from collections.abc import Sequence
from dataclasses import dataclass

import django_filters
from django.db.models import Count, QuerySet
from django.utils.translation import gettext_lazy as _

from mqconsole.clusters.models import Node, Region
from mqconsole.clusters.profiles import Profile
from mqconsole.clusters.queries import cluster_filter
from mqconsole.core.filters import FilterSet, NameFilter
from mqconsole.regions.levels import Levels, data_nodes, measure


def regions() -> QuerySet[Region]:
    return Region.objects.select_related("cluster", "profile").prefetch_related("teams")


def profiles() -> QuerySet[Profile]:
    return Profile.objects.annotate(region_count=Count("regions")).order_by("name")


@dataclass(frozen=True)
class Measured:
    region: Region
    nodes: Sequence[Node]
    levels: Levels

    @property
    def brokers(self) -> list[str]:
        return sorted({node.broker for node in self.nodes}, key=lambda name: (len(name), name))

    @property
    def hosts(self) -> int:
        return len({node.host_id for node in self.nodes if node.host_id})

    @property
    def unplaced(self) -> int:
        return sum(node.host_id is None for node in self.nodes)


def measured(rows: Sequence[Region]) -> list[Measured]:
    nodes = data_nodes(rows)
    return [Measured(region, nodes[region.pk], measure(region, nodes[region.pk])) for region in rows]


class RegionFilters(FilterSet):
    shown = ("cluster", "profile")
    cluster = cluster_filter()
    profile = NameFilter("profile__name", model=Profile, label=_("Profile"), any_label=_("Any profile"))
    admission = django_filters.ChoiceFilter(choices=Region.Admission.choices, label=_("Open to"))

    class Meta:
        model = Region
        fields = ["name"]


class ProfileFilters(FilterSet):
    search_fields = ("name", "description")

    class Meta:
        model = Profile
        fields = ["name", "built_in"]
