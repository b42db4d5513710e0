from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from mqconsole.accounts.authentication import signed_in
from mqconsole.clusters import actions, queries, serializers
from mqconsole.clusters.models import Cluster, Node
from mqconsole.core.access import Access, Role
from mqconsole.core.api import DryRunSerializer, is_dry_run, orderings

_Tested = serializers.TestedClusterSerializer


class ClusterViewSet(viewsets.ModelViewSet[Cluster]):
    access = Access()
    queryset = Cluster.objects.none()
    serializer_class = serializers.ClusterSerializer
    filterset_class = queries.ClusterFilters
    orderings = orderings("name", "engine", "environment", "tps_in", "tps_out", "lag", status="current_status")

    def get_queryset(self) -> QuerySet[Cluster]:
        return queries.clusters()

    @extend_schema(parameters=[DryRunSerializer], responses={201: _Tested, 200: serializers.ConnectionTestSerializer})
    def create(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """Test the connection and register the cluster; a dry run only tests.

        Settings that are proved wrong (TLS, password, engine, cluster name) give 400 with `connection_test`. A cluster
        that does not answer is registered, and is `unreachable` until it does.
        """
        return self._save(Cluster(), self.get_serializer(data=request.data), status.HTTP_201_CREATED)

    @extend_schema(responses=_Tested)
    def update(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        cluster = self.get_object()
        serializer = self.get_serializer(cluster, data=request.data, partial=kwargs.get("partial", False))
        return self._save(cluster, serializer, status.HTTP_200_OK)

    def _save(self, cluster: Cluster, serializer: Any, saved_status: int) -> Response:
        serializer.is_valid(raise_exception=True)
        actor, dry_run = signed_in(self.request), is_dry_run(self.request)
        draft = actions.draft_cluster(cluster, serializer.validated_data, actor=actor, always_test=dry_run)
        test = serializers.ConnectionTestSerializer(draft.test).data if draft.test else None
        if dry_run:
            return Response(test)
        actions.save_cluster(cluster, draft, actor=actor)
        return Response({**serializers.ClusterSerializer(cluster).data, "connection_test": test}, saved_status)

    def perform_destroy(self, instance: Any) -> None:
        actions.delete_cluster(instance, actor=signed_in(self.request))

    @extend_schema(request=None, responses=serializers.ConnectionTestSerializer)
    @action(detail=True, methods=["post"], access=Access.only(Role.OPERATOR))
    def test(self, request: Request, pk: str) -> Response:
        """Test the stored connection now."""
        return Response(serializers.ConnectionTestSerializer(actions.check_connection(self.get_object())).data)


class NodeViewSet(mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet[Node]):
    """Nodes are discovered. Deleting forgets one that is down for good."""

    access = Access(write=Role.OPERATOR)
    queryset = Node.objects.none()
    serializer_class = serializers.NodeSerializer
    filterset_class = queries.NodeFilters
    orderings = orderings(
        "address",
        "broker",
        "role",
        "tps_in",
        "tps_out",
        "leaders",
        "replicas",
        up="current_up",
        cluster="cluster__name",
    )

    def get_queryset(self) -> QuerySet[Node]:
        return queries.nodes()

    def perform_destroy(self, instance: Any) -> None:
        actions.forget_node(instance, actor=signed_in(self.request))

    @extend_schema(responses=serializers.SettingsSerializer)
    @action(detail=True, url_path="settings")
    def stored_settings(self, request: Request, pk: str) -> Response:
        return Response(serializers.SettingsSerializer(self.get_object()).data)
