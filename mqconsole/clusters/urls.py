from django.urls import path

from mqconsole.clusters import api, views

urlpatterns = [
    path("clusters/add/", views.ClusterEdit.as_view(), name="cluster-add"),
    path("clusters/<int:pk>/edit/", views.ClusterEdit.as_view(), name="cluster-edit"),
    path("clusters/<int:pk>/test/", views.ClusterTest.as_view(), name="cluster-test"),
    path("clusters/<int:pk>/delete/", views.ClusterDelete.as_view(), name="cluster-delete"),
    path("nodes/<int:pk>/forget/", views.NodeForget.as_view(), name="node-forget"),
]

api_routes = {"clusters": api.ClusterViewSet, "nodes": api.NodeViewSet}
