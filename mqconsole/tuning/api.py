from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from mqconsole.clusters.models import Cluster
from mqconsole.core.access import Access
from mqconsole.core.api import NameField, validated
from mqconsole.tuning.brokers import Broker, stored_brokers
from mqconsole.tuning.comparison import State, compare, search
from mqconsole.tuning.deployment import Mode, Replication, deployments


class PlaceQuery(serializers.Serializer[Any]):
    cluster = NameField(queryset=Cluster.objects.all())
    region = serializers.CharField(default="", max_length=300)


class SettingQuery(PlaceQuery):
    q = serializers.CharField(default="", max_length=300, help_text="In names, values and explanations.")
    state = serializers.ChoiceField(State.values, required=False)


def _word(words: list[str], **options: Any) -> serializers.CharField:
    return serializers.CharField(help_text=f"One of {', '.join(words)}.", **options)


class SettingShareSerializer(serializers.Serializer[Any]):
    value = serializers.CharField(allow_null=True, help_text="Null for a secret, and where it is not `present`.")
    present = serializers.BooleanField()
    expected = serializers.CharField(allow_null=True, help_text="What their profile expects instead.")
    running = serializers.CharField(allow_null=True, help_text="What they run with until they restart.")
    nodes = serializers.SerializerMethodField()

    def get_nodes(self, share: Any) -> list[str]:
        return [node.address for node in share.nodes]


class BrokerSettingSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    state = _word(State.values)
    explanation = serializers.CharField()
    changeable = serializers.BooleanField()
    needs_restart = serializers.BooleanField()
    values = SettingShareSerializer(source="shares", many=True)


class BrokerGroupSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    region = serializers.CharField()
    nodes = serializers.SerializerMethodField()
    mode = _word(Mode.values, allow_null=True)
    replication = _word(Replication.values, allow_null=True)
    flush = serializers.CharField(allow_null=True)

    def get_nodes(self, group: Any) -> list[str]:
        return [node.address for node in group.nodes]


class _ComputedList(viewsets.GenericViewSet[Any]):
    access = Access()
    filter_backends = ()

    def brokers(self, query: dict[str, Any]) -> list[Broker]:
        return stored_brokers(query["cluster"], query["region"])

    def paged(self, rows: Any) -> Response:
        return self.get_paginated_response(self.get_serializer(self.paginate_queryset(rows), many=True).data)


class BrokerSettingViewSet(_ComputedList):
    serializer_class = BrokerSettingSerializer

    @extend_schema(parameters=[SettingQuery])
    def list(self, request: Request) -> Response:
        """Each setting across the brokers, differences first. `unread` names the brokers that are left out."""
        query = validated(SettingQuery, request.query_params)
        brokers = self.brokers(query)
        rows = compare(brokers, query["cluster"].driver_class.catalogue)
        response = self.paged(search(rows, query["q"], query.get("state", "")))
        response.data["unread"] = [broker.node.address for broker in brokers if not broker.values]
        return response


class BrokerGroupViewSet(_ComputedList):
    serializer_class = BrokerGroupSerializer

    @extend_schema(parameters=[PlaceQuery])
    def list(self, request: Request) -> Response:
        """How each of a RocketMQ cluster's broker groups is deployed."""
        return self.paged(deployments(self.brokers(validated(PlaceQuery, request.query_params))))
