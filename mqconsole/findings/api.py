from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from mqconsole.accounts.authentication import signed_in
from mqconsole.clusters.models import Cluster
from mqconsole.core.access import Access, Role
from mqconsole.core.api import NameField, Pagination, Strict, orderings, validated
from mqconsole.findings import actions, queries
from mqconsole.findings.models import Finding
from mqconsole.findings.outcomes import Severity
from mqconsole.findings.registry import CHECKS
from mqconsole.findings.summaries import Gap, by_kind, by_severity, gaps_of


class StandingFindingSerializer(serializers.ModelSerializer[Finding]):
    cluster = NameField(read_only=True)
    title = serializers.CharField()
    severity = serializers.ChoiceField(Severity.choices)
    subject_url = serializers.CharField()
    fix_url = serializers.CharField(allow_null=True, help_text="The form that mends it, filled in.")
    application = NameField(read_only=True, allow_null=True)
    team = serializers.CharField(source="application.team.name", allow_null=True)
    confirmed = serializers.BooleanField(help_text="False while it can't be checked: this is what was last known.")

    class Meta:
        model = Finding
        fields = [
            *("id", "cluster", "kind", "title", "severity", "state", "subject", "part", "subject_url", "evidence"),
            *("cause", "fix", "fix_url", "application", "team", "since", "confirmed", "resolved_at"),
            *("accepted_by", "accepted_at", "accepted_reason"),
        ]


class KindSummarySerializer(serializers.Serializer[Any]):
    kind = serializers.CharField()
    title = serializers.CharField()
    severity = serializers.ChoiceField(Severity.choices, help_text="The worst among them.")
    count = serializers.IntegerField()
    clusters = serializers.ListField(child=serializers.CharField())
    causes = serializers.ListField(child=serializers.CharField())
    since = serializers.DateTimeField()


class GapSerializer(serializers.Serializer[Any]):
    cluster = serializers.CharField()
    why = serializers.CharField()
    kinds = serializers.ListField(child=serializers.CharField(), help_text="Empty when nothing at all was checked.")
    count = serializers.IntegerField(allow_null=True, help_text="Of the subjects.")
    examples = serializers.ListField(child=serializers.CharField())


class FindingSummarySerializer(serializers.Serializer[Any]):
    severities = serializers.DictField(child=serializers.IntegerField())
    kinds = KindSummarySerializer(many=True)
    unchecked = GapSerializer(many=True)


class AcceptanceSerializer(Strict):
    reason = serializers.CharField(max_length=actions.MAX_REASON)


class KindInClusterSerializer(Strict):
    cluster = NameField(queryset=Cluster.objects.all())
    kind = serializers.CharField(max_length=50)

    def validate_kind(self, kind: str) -> str:
        return str(serializers.ChoiceField(sorted(CHECKS)).run_validation(kind))


class KindAcceptanceSerializer(KindInClusterSerializer, AcceptanceSerializer):
    pass


class FindingCountSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField()


def _gaps(request: Request) -> list[Gap]:
    asked = request.query_params
    return gaps_of(queries.clusters_named(asked.get("cluster", "").strip()), asked.get("kind"))


class PaginationWithCompleteness(Pagination):
    """An empty list must not pass for a clean bill."""

    def get_paginated_response(self, data: Any) -> Response:
        assert self.request
        return Response({"complete": not _gaps(self.request), **super().get_paginated_response(data).data})

    def get_paginated_response_schema(self, schema: Any) -> Any:
        paginated = super().get_paginated_response_schema(schema)
        description = "False if something could not be checked. The summary says what."
        paginated["properties"]["complete"] = {"type": "boolean", "description": description}
        return paginated


class FindingViewSet(viewsets.ReadOnlyModelViewSet[Finding]):
    """What is at risk, worst first. The list holds only the open ones unless `state` is given."""

    access = Access(write=Role.OPERATOR)
    queryset = queries.findings()
    serializer_class = StandingFindingSerializer
    filterset_class = queries.FindingFilters
    pagination_class = PaginationWithCompleteness
    orderings = orderings("since", "kind", "subject", "state", severity="rank", cluster="cluster__name")

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset if self.detail else super().filter_queryset(queryset)

    @extend_schema(responses=FindingSummarySerializer, filters=True)
    @action(detail=False)
    def summary(self, request: Request) -> Response:
        """The same list counted by kind and by severity, and what could not be checked."""
        self.action = "list"  # So that a misspelt filter is refused here too.
        kinds = by_kind(self.filter_queryset(self.get_queryset()))
        summary = {"severities": dict(by_severity(kinds)), "kinds": kinds, "unchecked": _gaps(request)}
        return Response(FindingSummarySerializer(summary).data)

    @extend_schema(request=AcceptanceSerializer)
    @action(detail=True, methods=["post"])
    def accept(self, request: Request, pk: str) -> Response:
        """Accept an open finding, until it gets more severe, or goes and comes back."""
        finding = self.get_object()
        actions.accept(finding, **validated(AcceptanceSerializer, request.data), actor=signed_in(request))
        return Response(StandingFindingSerializer(finding).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def reopen(self, request: Request, pk: str) -> Response:
        """Take an acceptance back."""
        finding = self.get_object()
        actions.reopen(finding, actor=signed_in(request))
        return Response(StandingFindingSerializer(finding).data)

    @extend_schema(
        request=KindAcceptanceSerializer, responses=FindingCountSerializer, operation_id="findings_accept_kind"
    )
    @action(detail=False, methods=["post"], url_path="accept")
    def accept_kind(self, request: Request) -> Response:
        """Accept all of a kind that are open in a cluster now."""
        fields = validated(KindAcceptanceSerializer, request.data)
        return Response({"count": actions.accept_kind(**fields, actor=signed_in(request))})

    @extend_schema(
        request=KindInClusterSerializer, responses=FindingCountSerializer, operation_id="findings_reopen_kind"
    )
    @action(detail=False, methods=["post"], url_path="reopen")
    def reopen_kind(self, request: Request) -> Response:
        """Reopen all of a kind that are accepted in a cluster."""
        fields = validated(KindInClusterSerializer, request.data)
        return Response({"count": actions.reopen_kind(**fields, actor=signed_in(request))})
