from django.urls import path

from mqconsole.inventory import api, fleet_map, views
from mqconsole.inventory.sheets.views import ImportPage

urlpatterns = [
    path("map/", fleet_map.MapPage.as_view(), name="map"),
    path("hosts/", views.HostList.as_view(), name="hosts"),
    path("hosts/add/", views.HostEdit.as_view(), name="host-add"),
    path("hosts/import/", ImportPage.as_view(), name="host-import"),
    path("hosts/<int:pk>/", views.HostPage.as_view(), name="host"),
    path("hosts/<int:pk>/edit/", views.HostEdit.as_view(), name="host-edit"),
    path("hosts/<int:pk>/delete/", views.HostDelete.as_view(), name="host-delete"),
    path("racks/", views.RackList.as_view(), name="racks"),
    path("racks/<int:pk>/edit/", views.RackRename.as_view(), name="rack-edit"),
    path("racks/<int:pk>/delete/", views.RackDelete.as_view(), name="rack-delete"),
    path("datacenters/", views.DataCentreList.as_view(), name="datacenters"),
    path("datacenters/<int:pk>/edit/", views.DataCentreRename.as_view(), name="datacenter-edit"),
    path("datacenters/<int:pk>/delete/", views.DataCentreDelete.as_view(), name="datacenter-delete"),
    path("nodes/<int:pk>/edit/", views.NodeSiting.as_view(), name="node-edit"),
]

# Nodes again, now with where they run.
api_routes = {
    "hosts": api.HostViewSet,
    "racks": api.RackViewSet,
    "datacenters": api.DataCentreViewSet,
    "nodes": api.NodeViewSet,
}
