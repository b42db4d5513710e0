from django.urls import path

from mqconsole.findings import api, views

urlpatterns = [
    path("findings/", views.FindingList.as_view(), name="findings"),
    path("findings/<int:pk>/accept/", views.Accept.as_view(), name="finding-accept"),
    path("findings/<int:pk>/reopen/", views.Reopen.as_view(), name="finding-reopen"),
    path("clusters/<int:pk>/findings/<slug:kind>/accept/", views.AcceptKind.as_view(), name="findings-accept"),
    path("clusters/<int:pk>/findings/<slug:kind>/reopen/", views.ReopenKind.as_view(), name="findings-reopen"),
]

api_routes = {"findings": api.FindingViewSet}
