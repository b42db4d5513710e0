from django.urls import path

from mqconsole.regions import api, views

urlpatterns = [
    path("regions/", views.RegionList.as_view(), name="regions"),
    path("regions/<int:pk>/", views.RegionPage.as_view(), name="region"),
    path("regions/<int:pk>/edit/", views.RegionEdit.as_view(), name="region-edit"),
    path("regions/<int:pk>/delete/", views.RegionDelete.as_view(), name="region-delete"),
    path("clusters/<int:cluster>/regions/add/", views.RegionEdit.as_view(), name="region-add"),
    path("profiles/", views.ProfileList.as_view(), name="profiles"),
    path("profiles/add/", views.ProfileEdit.as_view(), name="profile-add"),
    path("profiles/<int:pk>/", views.ProfilePage.as_view(), name="profile"),
    path("profiles/<int:pk>/edit/", views.ProfileEdit.as_view(), name="profile-edit"),
    path("profiles/<int:pk>/delete/", views.ProfileDelete.as_view(), name="profile-delete"),
]

api_routes = {"regions": api.RegionViewSet, "profiles": api.ProfileViewSet}
