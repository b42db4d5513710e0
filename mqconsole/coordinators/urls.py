from django.urls import path

from mqconsole.coordinators import api, views

urlpatterns = [
    path("coordinators/", views.CoordinatorList.as_view(), name="coordinators"),
    path("coordinators/<int:pk>/", views.CoordinatorPage.as_view(), name="coordinator"),
    path("coordinators/<int:pk>/addresses/", views.AddressesPage.as_view(), name="coordinator-addresses"),
]

api_routes = {"coordinators": api.CoordinatorViewSet}
