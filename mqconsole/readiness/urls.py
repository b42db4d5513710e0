from django.urls import path

from mqconsole.readiness import api, views

urlpatterns = [
    path("what-if/", views.WhatIfPage.as_view(), name="what-if"),
    path("readiness/", views.ReadinessPage.as_view(), name="readiness"),
]

api_routes = {"what-if": api.WhatIfViewSet, "readiness": api.ReadinessViewSet}
