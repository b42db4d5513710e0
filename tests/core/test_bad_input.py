import pytest
from django.db import transaction

from tests.cast import refusal
from tests.core.routes import every_route, send

# No field takes these, be it text, a number, a flag, a list or an object.
NEVER_GOOD = ["a\0b", "\ud800", "x" * 300_000, [[None]], {"\udfff": 1}, {"a": {"b": []}}]
# These suit some fields.
ODD = [None, True, -1, 10**400, 1e308, "", " ", [], {}, ["a\0b"], "<b>é😀"]


def bodies(fleet):
    """A good body for each route. A cluster's endpoints are the simulator's."""
    cluster = {
        "name": "store",
        "engine": "kafka",
        "endpoints": fleet.endpoints("kafka-shop")[:1],
        "environment": "test",
    }
    cluster |= {
        "broker_cluster": "",
        "read_only": False,
        "second_person": False,
        "security": {"tls": False, "username": ""},
    }
    user = {
        "username": "nina",
        "full_name": "",
        "email": "",
        "role": "viewer",
        "teams": ["payments"],
        "is_active": True,
    }
    topic = {"cluster": "shop", "name": "orders", "partitions": 4, "region": "default", "config": {"retention.ms": "5"}}
    return {
        "cluster": ("POST /api/v1/clusters/", cluster),
        "cluster edit": ("PATCH /api/v1/clusters/ID/", cluster),
        "user": ("POST /api/v1/users/", user),
        "team": ("POST /api/v1/teams/", {"name": "search", "description": ""}),
        "application": ("PATCH /api/v1/applications/ID/", {"name": "refunds", "team": "payments", "priority": 1}),
        "region": (
            "PATCH /api/v1/regions/ID/",
            {"cluster": "shop", "name": "fast", "profile": "throughput", "admission": "reserved", "teams": ["payments"]}
            | {"brokers": ["1"], "capacity_tps": 5, "capacity_bytes": 5, "capacity_partitions": 5},
        ),
        "profile": (
            "POST /api/v1/profiles/",
            {"name": "brief", "replicas": 3, "max_partitions": 4, "fixed_settings": [], "client_advice": ""}
            | {"topic_config": {"kafka": {"retention.ms": "5"}}},
        ),
        "host": ("POST /api/v1/hosts/", {"name": "h1", "rack": "r1", "datacenter": "east", "notes": ""}),
        "node": ("PATCH /api/v1/nodes/ID/", {"host": "spare", "region": "spare", "kind": "virtual"}),
        "amendment": ("POST /api/v1/requests/ID/amend/", {"spec": {"partitions": 2, "region": "default"}}),
        "need": (
            "POST /api/v1/requests/?dry_run=true",
            {"kind": "topic.create", "spec": {"name": "new", "peak_rate": 5, "message_bytes": 5, "retention_hours": 5}},
        ),
        "token": ("POST /api/v1/tokens/", {"name": "deploy"}),
        "approval": ("POST /api/v1/requests/ID/approve/", {"reason": "Fine.", "emergency": False}),
        "create": (
            "POST /api/v1/requests/",
            {
                "kind": "topic.create",
                "application": "checkout",
                "reason": "",
                "spec": topic | {"name": "new", "replicas": 2, "ordered": True},
            },
        ),
        "update": ("POST /api/v1/requests/", {"kind": "topic.update", "spec": topic | {"brokers": ["1"]}}),
        "delete": (
            "POST /api/v1/requests/",
            {"kind": "topic.delete", "spec": {"cluster": "shop", "name": "orders", "override": True}},
        ),
    }


def spoilt(body, value):
    """The body with each member in turn, at any depth, replaced."""
    for name, good in body.items():
        yield name, body | {name: value}
        if isinstance(good, dict):
            yield from ((inner, body | {name: changed}) for inner, changed in spoilt(good, value))


@pytest.mark.parametrize(
    "subject",
    [
        "cluster",
        "cluster edit",
        "user",
        "team",
        "application",
        "token",
        "approval",
        "create",
        "update",
        "delete",
        "region",
        "profile",
        "host",
        "node",
        "amendment",
        "need",
    ],
)
def test_bad_member_gives_400_and_never_500(ids, admin, fleet, subject):
    route, good = bodies(fleet)[subject]
    admin.script.raise_request_exception = False

    def status(body):
        with transaction.atomic():
            response = send(admin, route, ids, body)
            transaction.set_rollback(True)
        return response.status_code

    assert status(good) in (200, 201)
    wrong = [
        (name, ascii(value)[:30], got)
        for values, allowed in ((NEVER_GOOD, [400]), (ODD, [200, 201, 400]))
        for value in values
        for name, body in spoilt(good, value)
        if (got := status(body)) not in allowed
    ]
    assert wrong == []


def test_body_that_is_no_json_object_gives_400_on_every_route_that_reads_one(ids, admin):
    bodiless = ("ID/reopen/", "/test/", "/reset-password/")
    routes = [route for route in every_route() if route[0] == "P" and "/api/" in route and not route.endswith(bodiless)]
    for body in (
        b"{",
        b"[]",
        b"null",
        b'"text"',
        b'{"name": "\xff"}',
        b'{"name": NaN}',
        b'{"\\ud800": 1}',
        b"9" * 5000,
    ):
        assert [route for route in routes if send(admin, route, ids, body).status_code != 400] == [], body[:20]


@pytest.mark.parametrize("depth", [50, 850, 100_000])
def test_deep_nesting_is_refused_by_name(admin, depth):
    assert "nested" in refusal(admin.post("requests/", b'{"kind": %s1%s}' % (b"[" * depth, b"]" * depth)))


def test_oversized_body_is_refused_in_json(admin):
    assert "larger than" in refusal(admin.post("teams/", {"name": "search", "description": "x" * 2_000_000}))


def test_misspelt_field_is_named_beside_the_right_ones(admin):
    body = {"kind": "topic.create", "spec": {"name": "orders", "partitons": 3}}
    assert "partitions" in admin.post("requests/", body).json()["spec"]["partitons"][0]
    assert "dry_run" in refusal(admin.post("requests/?dry_run=perhaps", body))


def test_other_media_types_and_routes_are_refused_in_json(admin):
    assert "text/plain" in refusal(admin.script.post("/api/v1/teams/", "{}", "text/plain"), 415)
    assert "No such route" in refusal(admin.get("teems/"), 404)
