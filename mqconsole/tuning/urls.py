from django.urls import path

from mqconsole.tuning import api, views

urlpatterns = [
    path("clusters/<int:pk>/settings/", views.SettingsPage.as_view(), name="broker-settings"),
    path("clusters/<int:pk>/settings/change/", views.Configure.as_view(), name="broker-configure"),
]

api_routes = {"broker-settings": api.BrokerSettingViewSet, "broker-groups": api.BrokerGroupViewSet}
