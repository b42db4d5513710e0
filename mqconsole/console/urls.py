from django.urls import include, path
from rest_framework.routers import APIRootView, DefaultRouter

from mqconsole.accounts import urls as accounts
from mqconsole.clusters import urls as clusters
from mqconsole.console import views
from mqconsole.coordinators import urls as coordinators
from mqconsole.core.access import Access
from mqconsole.findings import urls as findings
from mqconsole.inventory import urls as inventory
from mqconsole.monitoring import urls as monitoring
from mqconsole.readiness import urls as readiness
from mqconsole.regions import urls as regions
from mqconsole.topics import urls as topics
from mqconsole.tuning import urls as tuning
from mqconsole.workflow import urls as workflow

# Lowest first: a higher app may take over a lower one's API route to extend it.
APPS = (accounts, workflow, clusters, monitoring, regions, topics, tuning, coordinators, inventory, readiness, findings)


class ApiIndex(APIRootView):
    access = Access()


class Router(DefaultRouter):
    APIRootView = ApiIndex
    include_format_suffixes = False


router = Router(use_regex_path=False)
for prefix, viewset in {prefix: viewset for app in APPS for prefix, viewset in app.api_routes.items()}.items():
    viewset.lookup_value_converter = "int"
    router.register(prefix, viewset, basename=f"api-{prefix}")

urlpatterns = [
    *(pattern for app in APPS for pattern in app.urlpatterns),
    path("healthz", views.Health.as_view(), name="health"),
    path("api/v1/schema/", views.Schema.as_view(), name="api-schema"),
    path("api/v1/docs/", views.ApiDocs.as_view(), name="api-docs"),
    path("api/v1/", include(router.urls)),
]

handler404 = views.not_found
