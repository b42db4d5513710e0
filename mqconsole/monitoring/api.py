from datetime import UTC, datetime, timedelta
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from mqconsole.clusters import api as clusters
from mqconsole.clusters.serializers import RATES
from mqconsole.core.access import Access
from mqconsole.core.api import NameField, ZonedTimeField, orderings, validated
from mqconsole.monitoring import queries
from mqconsole.monitoring.history.blocks import Scope
from mqconsole.monitoring.history.reading import read_history
from mqconsole.monitoring.models import Group, Subscription
from mqconsole.monitoring.partitions import PositionState, positions_of

# For an action that returns a plain list of one object's parts.
WHOLE_LIST: dict[str, Any] = {"detail": True, "pagination_class": None, "filter_backends": []}


class HistoryQuerySerializer(serializers.Serializer[Any]):
    since = ZonedTimeField(required=False, help_text="By default an hour before `until`.")
    until = ZonedTimeField(required=False, help_text="By default now.")


class GroupHistoryQuerySerializer(HistoryQuerySerializer):
    topic = serializers.CharField(required=False, help_text="Only its reading of this topic.")


class SeriesSerializer(serializers.Serializer[Any]):
    values = serializers.ListField(child=serializers.FloatField(allow_null=True), help_text="Null is a gap.")
    complete = serializers.ListField(child=serializers.BooleanField(), help_text="False marks a lower bound.")


class HistorySerializer(serializers.Serializer[Any]):
    times = serializers.ListField(child=serializers.DateTimeField())
    series = serializers.DictField(child=SeriesSerializer(), help_text="By metric, such as `tps_in` or `lag`.")


def history_response(cluster_id: int, scope: Scope, object_id: int, query: dict[str, Any]) -> Response:
    until = query.get("until", timezone.now()).timestamp()
    since = query["since"].timestamp() if "since" in query else until - timedelta(hours=1).total_seconds()
    if since > until:
        raise serializers.ValidationError({"since": [_("It is after `until`.")]})
    history = read_history(cluster_id, scope, object_id, since, until)
    times = [datetime.fromtimestamp(time, UTC) for time in history.times]
    return Response(HistorySerializer({"times": times, "series": history.series}).data)


class HistoryRoute(viewsets.GenericViewSet[Any]):
    @extend_schema(parameters=[HistoryQuerySerializer], responses=HistorySerializer)
    @action(**WHOLE_LIST)
    def history(self, request: Request, pk: str) -> Response:
        """Its rates and lag over time. Past 720 samples, a point is the peak of its stretch."""
        subject, query = self.get_object(), validated(HistoryQuerySerializer, request.query_params)
        cluster_id = getattr(subject, "cluster_id", subject.pk)
        return history_response(cluster_id, Scope(subject._meta.model_name), subject.pk, query)


class ClusterViewSet(clusters.ClusterViewSet, HistoryRoute):
    pass


class NodeViewSet(clusters.NodeViewSet, HistoryRoute):
    __doc__ = clusters.NodeViewSet.__doc__


class ObservedSerializer(serializers.ModelSerializer[Any]):
    cluster = NameField(read_only=True)
    polled_at = serializers.DateTimeField(source="cluster.polled_at", allow_null=True)

    class Meta:
        fields = [
            *("id", "cluster", "name", "kind", "system", "status", "problem", *RATES, "lag", "lag_complete"),
            *("polled_at", "first_seen_at", "gone_at"),
        ]


class ObservedViewSet(viewsets.ReadOnlyModelViewSet[Any]):
    access = Access()

    def filter_queryset(self, queryset: Any) -> Any:
        """What a list leaves out by default still has a page of its own."""
        return queryset if self.detail else super().filter_queryset(queryset)


class GroupSerializer(ObservedSerializer):
    status = serializers.ChoiceField(Group.Status.choices)
    evidence = serializers.CharField()

    class Meta:
        model = Group
        fields = [*ObservedSerializer.Meta.fields, "status_since", "evidence", "state", "members", "expired"]


class PositionSerializer(serializers.Serializer[Any]):
    topic = serializers.CharField()
    broker = serializers.CharField(allow_null=True)
    partition = serializers.IntegerField()
    start = serializers.IntegerField(allow_null=True)
    end = serializers.IntegerField(allow_null=True)
    committed = serializers.IntegerField(allow_null=True)
    lag = serializers.IntegerField(allow_null=True)
    expired = serializers.IntegerField(allow_null=True)
    state = serializers.ChoiceField(PositionState.choices)
    member = serializers.CharField(allow_null=True)


class MemberSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    client_id = serializers.CharField()
    host = serializers.CharField()
    assignment = serializers.DictField(allow_null=True, help_text="By topic, pairs of broker group and partition.")


class MembersSerializer(serializers.Serializer[Any]):
    members = MemberSerializer(source="member_list", many=True, allow_null=True)


class SubscriptionSerializer(serializers.ModelSerializer[Subscription]):
    group = NameField(read_only=True)
    topic = NameField(read_only=True)

    class Meta:
        model = Subscription
        fields = ["group", "topic", "filter", "tps_out", "tps_out_complete", "lag", "lag_complete", "expired"]


class GroupViewSet(ObservedViewSet):
    queryset = Group.objects.none()
    serializer_class = GroupSerializer
    filterset_class = queries.GroupFilters
    orderings = orderings(
        "name", "lag", "tps_in", "tps_out", "members", "expired", status="severity", cluster="cluster__name"
    )

    def get_queryset(self) -> QuerySet[Group]:
        return queries.groups()

    @extend_schema(responses=PositionSerializer(many=True))
    @action(**WHOLE_LIST)
    def partitions(self, request: Request, pk: str) -> Response:
        """Its position in every partition of every topic that it reads."""
        return Response(PositionSerializer(positions_of(self.get_object()), many=True).data)

    @extend_schema(responses=SubscriptionSerializer(many=True))
    @action(**WHOLE_LIST)
    def topics(self, request: Request, pk: str) -> Response:
        return Response(SubscriptionSerializer(queries.subscriptions(group=self.get_object()), many=True).data)

    @extend_schema(responses=MembersSerializer)
    @action(**WHOLE_LIST)
    def members(self, request: Request, pk: str) -> Response:
        return Response(MembersSerializer(self.get_object()).data)

    @extend_schema(parameters=[GroupHistoryQuerySerializer], responses=HistorySerializer)
    @action(**WHOLE_LIST)
    def history(self, request: Request, pk: str) -> Response:
        """Its rates and lag over time. Past 720 samples, a point is the peak of its stretch."""
        group, query = self.get_object(), validated(GroupHistoryQuerySerializer, request.query_params)
        if "topic" not in query:
            return history_response(group.cluster_id, Scope.GROUP, group.pk, query)
        subscription = get_object_or_404(group.subscriptions, topic__name=query["topic"])
        return history_response(group.cluster_id, Scope.SUBSCRIPTION, subscription.pk, query)
