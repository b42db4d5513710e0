from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from mqconsole.accounts.authentication import signed_in
from mqconsole.accounts.viewsets import ActionViewSet
from mqconsole.clusters import siting
from mqconsole.clusters.models import Node
from mqconsole.clusters.places import Host
from mqconsole.core.access import Access, Role
from mqconsole.core.api import orderings
from mqconsole.inventory import actions, queries, serializers
from mqconsole.inventory.sheets.api import SheetRoutes
from mqconsole.monitoring import api as monitoring


class HostViewSet(ActionViewSet, SheetRoutes):
    """Physical machines. One that has nodes can't be deleted."""

    access = Access(write=Role.OPERATOR)
    queryset = Host.objects.none()
    serializer_class = serializers.HostSerializer
    filterset_class = queries.HostFilters
    orderings = orderings("name", "node_count", "nodes_down", rack="rack__name", datacenter="datacenter__name")
    save_action = siting.save_host
    delete_action = siting.delete_host

    def get_queryset(self) -> QuerySet[Host]:
        return queries.hosts()


class PlaceViewSet(mixins.UpdateModelMixin, mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet[Any]):
    """Made when a host first names it. It can be renamed, and deleted once it is empty."""

    access = Access(write=Role.OPERATOR)

    def perform_update(self, serializer: Any) -> None:
        actions.rename_place(serializer.instance, serializer.validated_data, actor=signed_in(self.request))

    def perform_destroy(self, instance: Any) -> None:
        actions.delete_place(instance, actor=signed_in(self.request))


class RackViewSet(PlaceViewSet):
    queryset = queries.racks()
    serializer_class = serializers.RackSerializer
    filterset_class = queries.RackFilters
    orderings = orderings("name", "host_count", datacenter="datacenter__name")


class DataCentreViewSet(PlaceViewSet):
    queryset = queries.datacenters()
    serializer_class = serializers.DataCentreSerializer
    filterset_class = queries.DataCentreFilters
    orderings = orderings("name", "rack_count", "host_count")


class NodeViewSet(monitoring.NodeViewSet):
    __doc__ = monitoring.NodeViewSet.__doc__
    serializer_class = serializers.NodeSerializer
    orderings = {**monitoring.NodeViewSet.orderings, "kind": "kind", "host": "host__name", "region": "region__name"}

    def get_queryset(self) -> QuerySet[Node]:
        return queries.nodes()

    @extend_schema(request=serializers.NodeSitingSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Say where it runs. A RocketMQ broker group changes region as a whole. No data moves."""
        node = self.get_object()
        given = serializers.NodeSitingSerializer(node, data=request.data, partial=True)
        given.is_valid(raise_exception=True)
        return Response(
            self.get_serializer(siting.site_node(node, given.validated_data, actor=signed_in(request))).data
        )
