from collections.abc import Iterable
from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from mqconsole.accounts.editing import DeletePage, EditPage
from mqconsole.clusters import queries as cluster_queries
from mqconsole.clusters.models import DEFAULT_REGION, Cluster, Node, Region
from mqconsole.clusters.profiles import Profile
from mqconsole.core.access import Access, Role
from mqconsole.core.pages import Link, ListPage, LivePage
from mqconsole.monitoring.tables import NodeTable
from mqconsole.monitoring.views import ReadingPage, ReadingsList
from mqconsole.regions import actions, forms, queries, tables


class RegionList(ReadingsList):
    title = _("Regions")
    section = "regions"
    table_class = tables.RegionTable
    filterset_class = queries.RegionFilters
    none_yet = _("Each cluster starts with one region. Split it on the cluster's page.")

    def get_queryset(self) -> QuerySet[Region]:
        return queries.regions()

    def rows_of(self, queryset: QuerySet[Any]) -> list[queries.Measured]:
        return queries.measured(list(queryset))

    def get_buttons(self) -> Iterable[Link]:
        return [Link(_("Profiles"), reverse("profiles"))]


def cluster_panel(cluster: Cluster, request: HttpRequest) -> dict[str, Any]:
    rows = queries.measured(list(queries.regions().filter(cluster=cluster)))
    return {
        "cluster": cluster,
        "table": tables.RegionTable.paged(request, rows, prefix="regions-", exclude=["cluster"]),
    }


class RegionPage(ReadingPage):
    title = _("Regions")
    section = "regions"
    live_template = "regions/region.html"

    def get_queryset(self) -> QuerySet[Region]:
        return queries.regions()

    def get_title(self) -> Any:
        return _("Region %(region)s of %(cluster)s") % {"region": self.subject, "cluster": self.cluster}

    def get_buttons(self) -> Iterable[Link]:
        region = self.subject
        yield Link(_("Its topics"), reverse("topics", query={"cluster": self.cluster.name, "region": region.name}))
        yield Link(_("Edit"), reverse("region-edit", args=[region.pk]), Role.OPERATOR)
        if region.name != DEFAULT_REGION:
            yield Link(_("Delete"), reverse("region-delete", args=[region.pk]), Role.OPERATOR)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        nodes = cluster_queries.nodes().filter(region=self.subject).exclude(role=Node.Role.CONTROLLER)
        return super().get_context_data(
            **kwargs,
            measured=queries.measured([self.subject])[0],
            nodes=NodeTable.paged(self.request, nodes, exclude=["cluster", "region"]),
        )


class RegionEdit(EditPage):
    access = Access.only(Role.OPERATOR)
    section = list_url = "regions"
    model = Region
    form_class = forms.RegionForm
    save_action = actions.save_region

    @cached_property
    def cluster(self) -> Cluster:
        if "cluster" in self.kwargs:
            return get_object_or_404(Cluster, pk=self.kwargs["cluster"])
        return Cluster.objects.get(pk=self.instance.cluster_id)

    def get_title(self) -> Any:
        return _("Add a region to %s") % self.cluster if "cluster" in self.kwargs else super().get_title()

    def get_form_kwargs(self) -> dict[str, Any]:
        return {**super().get_form_kwargs(), "cluster": self.cluster}


class RegionDelete(DeletePage):
    access = Access.only(Role.OPERATOR)
    introduction = _("Only a region with no brokers and no topics can be deleted.")
    section = list_url = "regions"
    model = Region
    delete_action = actions.delete_region


class ProfileList(ListPage):
    title = _("Profiles")
    section = "regions"
    table_class = tables.ProfileTable
    filterset_class = queries.ProfileFilters

    def get_queryset(self) -> QuerySet[Profile]:
        return queries.profiles()

    def get_crumbs(self) -> Iterable[Link]:
        return [Link(_("Regions"), reverse("regions"))]

    def get_buttons(self) -> Iterable[Link]:
        return [Link(_("Add a profile"), reverse("profile-add"), Role.ADMIN, "primary")]


class ProfilePage(LivePage):
    section = "regions"
    live_template = "regions/profile.html"

    @cached_property
    def subject(self) -> Profile:
        return get_object_or_404(Profile, pk=self.kwargs["pk"])

    def get_title(self) -> str:
        return self.subject.name

    def get_crumbs(self) -> Iterable[Link]:
        return [Link(_("Regions"), reverse("regions")), Link(_("Profiles"), reverse("profiles"))]

    def get_buttons(self) -> Iterable[Link]:
        yield Link(_("Copy"), reverse("profile-add", query={"like": self.subject.name}), Role.ADMIN)
        if not self.subject.built_in:
            yield Link(_("Edit"), reverse("profile-edit", args=[self.subject.pk]), Role.ADMIN)
            yield Link(_("Delete"), reverse("profile-delete", args=[self.subject.pk]), Role.ADMIN)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        rows = queries.measured(list(queries.regions().filter(profile=self.subject)))
        return super().get_context_data(
            **kwargs, subject=self.subject, regions=tables.RegionTable.paged(self.request, rows, exclude=["profile"])
        )


class ProfileEdit(EditPage):
    access = Access.only(Role.ADMIN)
    title = _("Add a profile")
    section, list_url = "regions", "profiles"
    model = Profile
    form_class = forms.ProfileForm
    save_action = actions.save_profile

    def get_form_kwargs(self) -> dict[str, Any]:
        like = next((each for each in Profile.objects.all() if each.name == self.request.GET.get("like")), None)
        return {**super().get_form_kwargs(), "like": like}


class ProfileDelete(DeletePage):
    access = Access.only(Role.ADMIN)
    introduction = _("A profile that a region has can't be deleted.")
    section, list_url = "regions", "profiles"
    model = Profile
    delete_action = actions.delete_profile
