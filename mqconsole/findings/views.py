from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from django import forms
from django.db.models import QuerySet, Window
from django.db.models.functions import RowNumber
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext
from django.views import View

from mqconsole.accounts.authentication import signed_in
from mqconsole.clusters.models import FLEET_SUBJECT, Cluster
from mqconsole.core.access import Access, Role
from mqconsole.core.pages import ButtonAction, FormPage, Link, LivePage
from mqconsole.findings import actions, queries
from mqconsole.findings.models import Finding
from mqconsole.findings.registry import CHECKS, title_of
from mqconsole.findings.summaries import KindSummary, by_kind, by_severity, gaps_of
from mqconsole.findings.tables import FindingTable

SHOWN_OF_A_KIND = 3


class FindingList(LivePage):
    """Every kind with its worst few; or, once a kind is chosen, all of that kind."""

    title = _("Findings")
    section = "findings"
    template_name = "findings/findings_page.html"
    live_template = "findings/findings.html"

    def live_subjects(self) -> Sequence[str]:
        return [FLEET_SUBJECT]

    def get_crumbs(self) -> Iterable[Link]:
        return [Link(_("All findings"), reverse("findings"))] if self.request.GET.get("kind") else []

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        asked = self.request.GET
        filters = queries.FindingFilters(asked, queries.findings(), request=self.request)
        findings = filters.qs if filters.is_valid() else queries.findings().none()
        clusters = list(queries.clusters_named(filters.form.cleaned_data.get("cluster")))
        kinds = by_kind(findings)
        if kinds and asked.get("kind"):
            kwargs |= {"table": FindingTable.paged(self.request, findings), "whole": self._whole(kinds[0], clusters)}
        else:
            worst = _worst_of_each_kind(findings)
            kwargs["groups"] = [(kind, worst[kind.kind]) for kind in kinds]
        accepted = queries.FindingFilters({**asked.dict(), "state": "accepted"}, queries.findings())
        return super().get_context_data(
            **kwargs,
            filters=filters,
            anything=Cluster.objects.exists(),
            narrowed=any(
                value for name, value in filters.form.cleaned_data.items() if (name, value) != ("state", "open")
            )
            or not filters.is_valid(),
            kinds=kinds,
            severities=by_severity(kinds),
            accepted=accepted.qs.count() if asked.get("state", "") in ("", "open") and filters.is_valid() else 0,
            gaps=gaps_of(clusters, asked.get("kind")),
            checked_at=min(
                (at for c in clusters if (at := hasattr(c, "review") and c.review.finished_at)), default=None
            ),
        )

    def _whole(self, kind: KindSummary, clusters: Sequence[Cluster]) -> list[Cluster]:
        """The clusters whose findings of this kind are all in the list, and so can be accepted together."""
        narrowing = queries.FindingFilters.base_filters.keys() - {"cluster", "kind", "state"}
        if any(self.request.GET.get(name) for name in narrowing):
            return []
        return [cluster for cluster in clusters if kind.by_cluster[cluster.name] > 1]


def _worst_of_each_kind(findings: QuerySet[Finding]) -> dict[str, list[Finding]]:
    position = Window(RowNumber(), partition_by="kind", order_by=["rank", "-since", "subject", "pk"])
    first = findings.alias(position=position).filter(position__lte=SHOWN_OF_A_KIND).values_list("pk", flat=True)
    worst = defaultdict(list)
    for finding in queries.findings().filter(pk__in=list(first.order_by())):
        worst[finding.kind].append(finding)
    return worst


class OfOne(View):
    access = Access.only(Role.OPERATOR)

    @cached_property
    def finding(self) -> Finding:
        return get_object_or_404(queries.findings(), pk=self.kwargs["pk"])

    def cancel_url(self) -> str:
        return reverse("findings", query={"cluster": self.finding.cluster.name, "kind": self.finding.kind})


class OfKind(View):
    access = Access.only(Role.OPERATOR)

    @cached_property
    def cluster(self) -> Cluster:
        if self.kwargs["kind"] not in CHECKS:
            raise Http404
        return get_object_or_404(Cluster, pk=self.kwargs["pk"])

    def cancel_url(self) -> str:
        return reverse("findings", query={"cluster": self.cluster.name, "kind": self.kwargs["kind"]})


class ReasonForm(forms.Form):
    reason = forms.CharField(
        label=_("Reason"),
        max_length=actions.MAX_REASON,
        widget=forms.Textarea({"rows": 3}),
        help_text=_("An accepted finding is open again if it gets more severe, or goes and comes back."),
    )


class Acceptance(FormPage):
    section = "findings"
    template_name = "findings/accept.html"
    form_class = ReasonForm
    submit_label = _("Accept")


class Accept(OfOne, Acceptance):
    def get_title(self) -> Any:
        return _("Accept “%s”") % self.finding

    def act(self, form: Any) -> HttpResponse:
        actions.accept(self.finding, reason=form.cleaned_data["reason"], actor=signed_in(self.request))
        return self.done(_("Accepted."), self.cancel_url())


class AcceptKind(OfKind, Acceptance):
    def get_title(self) -> Any:
        names = {"cluster": self.cluster, "kind": title_of(self.kwargs["kind"])}
        return _("Accept all “%(kind)s” on %(cluster)s") % names

    def open_kinds(self) -> list[KindSummary]:
        return by_kind(self.cluster.findings.filter(kind=self.kwargs["kind"], state=Finding.State.OPEN))

    def act(self, form: Any) -> HttpResponse:
        reason, actor = form.cleaned_data["reason"], signed_in(self.request)
        count = actions.accept_kind(self.cluster, self.kwargs["kind"], reason=reason, actor=actor)
        message = ngettext("%s finding is accepted.", "%s findings are accepted.", count) % count
        return self.done(message, reverse("findings", query={"cluster": self.cluster.name}))


class Reopen(OfOne, ButtonAction):
    def get_next(self) -> str:
        return self.cancel_url()

    def act(self) -> Any:
        actions.reopen(self.finding, actor=signed_in(self.request))
        return _("It is open again.")


class ReopenKind(OfKind, ButtonAction):
    def get_next(self) -> str:
        return self.cancel_url()

    def act(self) -> Any:
        count = actions.reopen_kind(self.cluster, self.kwargs["kind"], actor=signed_in(self.request))
        return ngettext("%s finding is open again.", "%s findings are open again.", count) % count
