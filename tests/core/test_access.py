"""Every route, as everyone. A new route fails here until its least role is written down."""

from fnmatch import fnmatchcase

import pytest
from django.db import transaction
from django.http import HttpResponse
from django.urls import path
from rest_framework.views import APIView

from mqconsole.console import urls
from mqconsole.topics.models import Registration
from tests.core.routes import every_route, send

ROLES = ("anonymous", "viewer", "developer", "operator", "admin")
PLACES = ("regions", "hosts", "racks", "datacenters")
# The first pattern that fits counts. Everyone is in the team that owns the application, topic and request.
LEAST_ROLES = {
    "anonymous": ["* /sign-in/", "* /sign-out/", "GET /healthz", "GET /api/v1/schema/"],
    "operator": [
        *("* /clusters/ID/test/", "* /nodes/ID/forget/", "POST /api/v1/clusters/ID/test/", "DELETE /api/v1/nodes/ID/"),
        *(f"POST /api/v1/requests/ID/{verb}/" for verb in ("approve", "reject", "pause", "resume", "abort", "amend")),
        *("* /requests/ID/plan/change/", "* /clusters/ID/settings/change/", "* /clusters/ID/regions/add/"),
        *("* /hosts/add/", "* /hosts/import/", "* /nodes/ID/edit/", "PATCH /api/v1/nodes/ID/"),
        *(f"* /{kind}/ID/{verb}/" for kind in PLACES for verb in ("edit", "delete")),
        *(f"{method} /api/v1/{kind}/*" for kind in PLACES for method in ("POST", "PUT", "PATCH", "DELETE")),
        *("* *findings*/accept/", "* *findings*/reopen/"),
    ],
    "viewer": [
        *("GET /api/v1/*", "* /api/v1/tokens/*", "POST /api/v1/users/me/password/", "* /password/", "* /tokens/*"),
        *("GET /", "GET /inbox/", "GET /audit/", "GET /users/", "GET /teams/", "GET /clusters/ID/"),
        *(
            f"GET /{kind}/{one}"
            for kind in ("nodes", "topics", "groups", "requests", "applications", "profiles", "coordinators", *PLACES)
            for one in ("", "ID/")
        ),
        *("GET /map/", "GET /what-if/", "GET /readiness/", "GET /findings/", "GET /clusters/ID/settings/"),
    ],
    "developer": [
        *("* /applications/add/", "* /applications/ID/edit/", "* /applications/ID/delete/", "* /api/v1/applications/*"),
        *("* /topics/apply/", "* /topics/ID/change/", "* /topics/ID/delete/", "POST /api/v1/requests/"),
        "POST */requests/ID/withdraw/",
    ],
    "admin": [
        *("* /users/*", "* /teams/*", "* /clusters/add/", "* /clusters/ID/edit/", "* /clusters/ID/delete/"),
        *("* /api/v1/users/*", "* /api/v1/teams/*", "* /api/v1/clusters/", "* /api/v1/clusters/ID/"),
        *("POST /api/v1/requests/ID/review/", "* */profiles/*", "* /coordinators/ID/addresses/"),
        "PATCH /api/v1/coordinators/ID/",
    ],
}


def least_role(route):
    roles = [role for role, patterns in LEAST_ROLES.items() if any(fnmatchcase(route, each) for each in patterns)]
    assert roles, f"{route} has no least role in this test"
    return roles[0]


def outcome(response):
    sent_to_sign_in = response.status_code == 302 and response.url.startswith("/sign-in/?next=")
    return (
        "sign in"
        if sent_to_sign_in or response.status_code == 401
        else {403: "forbidden"}.get(response.status_code, "in")
    )


@pytest.mark.parametrize("role", ROLES)
def test_each_role_gets_into_its_own_routes_and_no_others(request, ids, checkout, role):
    person = request.getfixturevalue(role)
    Registration.objects.create(topic_id=ids["topics"], application=checkout)
    if person.user:
        person.user.teams.add(checkout.team)
        ids["tokens"] = person.create("tokens/", {"name": "own"})["id"]
        person.page("/")
    routes = sorted(every_route(), key=lambda route: "sign-out" in route)
    assert len(routes) > 100
    wrong = {}
    for route in routes:
        with transaction.atomic():
            response = send(person, route, ids)
            transaction.set_rollback(True)
        allowed = ROLES.index(role) >= ROLES.index(least_role(route))
        expected = "in" if allowed else "forbidden" if person.user else "sign in"
        if outcome(response) != expected or response.status_code in (404, 500):
            wrong[route] = response.status_code
    assert wrong == {}


class Unruled(APIView):
    def get(self, request):
        return HttpResponse("secret")


urlpatterns = [
    path("page/", lambda _: HttpResponse("secret")),
    path("api/v1/new/", Unruled.as_view()),
    *urls.urlpatterns,
]


@pytest.mark.urls(__name__)
def test_route_without_a_rule_is_refused_to_everyone(admin, anonymous):
    assert (admin.browser.get("/page/").status_code, admin.get("new/").status_code) == (403, 403)
    assert (anonymous.browser.get("/page/").status_code, anonymous.get("new/").status_code) == (302, 401)


def test_object_that_does_not_exist_is_not_found_on_any_route(admin):
    class Missing(dict):
        def __missing__(self, key):
            return 10**30

    statuses = {route: send(admin, route, Missing()).status_code for route in every_route() if "ID" in route}
    assert {route: status for route, status in statuses.items() if status != 404} == {}
