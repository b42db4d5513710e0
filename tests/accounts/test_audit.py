import pytest
from django.db import transaction

from mqconsole.accounts.models import AuditEntry
from mqconsole.clusters.models import Node, Region
from mqconsole.findings.models import Finding
from mqconsole.workflow.models import Request
from tests.cast import PASSWORD, refusal
from tests.core.routes import every_route, send

# These change nothing, or are covered where signing in is.
NO_WRITES = {"POST /sign-in/", "POST /sign-out/", "POST /clusters/ID/test/", "POST /api/v1/clusters/ID/test/"}
# An import leaves an entry for each change, which is covered where importing is.
IMPORTS = {"POST /hosts/import/", "POST /api/v1/hosts/import/"}


def placing_writes(ids):
    region = {"cluster": "shop", "name": "fast", "admission": "shared"}
    profile = {"name": "brief", "replicas": 1, "min_replicas": 1, "partition_rate": 10}
    table = {}
    for kind, body in {"region": region, "profile": profile, "host": {"name": "h1"}}.items():
        add = "POST /clusters/ID/regions/add/" if kind == "region" else f"POST /{kind}s/add/"
        table |= dict.fromkeys([f"POST /api/v1/{kind}s/", add], (body, f"{kind}.create"))
    named = {"host": "host", "rack": "rack", "datacenter": "datacentre"}
    for kind, noun in {"region": "region", "profile": "profile", **named}.items():
        body = {"region": region, "profile": profile}.get(kind, {"name": "renamed"})
        edits = [f"PUT /api/v1/{kind}s/ID/", f"PATCH /api/v1/{kind}s/ID/", f"POST /{kind}s/ID/edit/"]
        table |= dict.fromkeys(edits, (body, f"{noun}.update"))
        table |= dict.fromkeys([f"DELETE /api/v1/{kind}s/ID/", f"POST /{kind}s/ID/delete/"], (None, f"{noun}.delete"))
    for verb, body in {"accept": {"reason": "Known."}, "reopen": {}}.items():
        one = [f"POST /api/v1/findings/ID/{verb}/", f"POST /findings/ID/{verb}/"]
        table |= dict.fromkeys([*one, f"POST /clusters/ID/findings/host_unknown/{verb}/"], (body, f"finding.{verb}"))
        table[f"POST /api/v1/findings/{verb}/"] = (
            body | {"cluster": "shop", "kind": "host_unknown"},
            f"finding.{verb}",
        )
    default = Region.objects.get(name="default").pk
    return table | {
        "PATCH /api/v1/nodes/ID/": ({"host": "spare"}, "node.update"),
        "POST /nodes/ID/edit/": ({"host": ids["hosts"], "region": default}, "node.update"),
        "POST /api/v1/requests/ID/amend/": ({"spec": {"partitions": 2}}, "request.amend"),
        "POST /requests/ID/plan/change/": ({"region": default, "partitions": 2}, "request.amend"),
        "POST /clusters/ID/settings/change/": ({"config": "num.io.threads=9"}, "request.create"),
        "PATCH /api/v1/coordinators/ID/": ({"given_addresses": ["127.0.0.1:1"]}, "coordinator.update"),
        "POST /coordinators/ID/addresses/": ({"given_addresses": "127.0.0.1:1"}, "coordinator.update"),
    }


def writes(endpoints, team_id):
    """For each route, a body that works and the entry's action."""
    cluster = {"name": "store", "engine": "kafka", "endpoints": endpoints[:1]}
    user, team = {"username": "nina", "role": "viewer"}, {"name": "search"}
    application = {"name": "refunds", "team": "payments", "priority": 2}
    password = {"old_password": PASSWORD, "new_password": "a-fine-new-password"}
    table = {}
    for kind, body in {"cluster": cluster, "user": user, "team": team, "application": application}.items():
        form = body | ({"team": team_id} if kind == "application" else {})
        table |= {
            f"POST /api/v1/{kind}s/": (body, f"{kind}.create"),
            f"PUT /api/v1/{kind}s/ID/": (body, f"{kind}.update"),
            f"PATCH /api/v1/{kind}s/ID/": (body, f"{kind}.update"),
            f"POST /{kind}s/add/": (form, f"{kind}.create"),
            f"POST /{kind}s/ID/edit/": (form, f"{kind}.update"),
        }
        if kind != "user":
            table |= dict.fromkeys(
                [f"DELETE /api/v1/{kind}s/ID/", f"POST /{kind}s/ID/delete/"], (None, f"{kind}.delete")
            )
    for verb in ("approve", "reject", "withdraw", "pause", "resume", "abort", "review"):
        table[f"POST /api/v1/requests/ID/{verb}/"] = ({"reason": "Because."}, f"request.{verb}")
    return table | {
        "POST /requests/ID/withdraw/": (None, "request.withdraw"),
        "POST /api/v1/requests/": ({"kind": "topic.create", "spec": {"name": "new"}}, "request.create"),
        "POST /topics/apply/": ({"name": "new", "cluster": "shop"}, "request.create"),
        "POST /topics/ID/change/": ({"partitions": 9}, "request.create"),
        "POST /topics/ID/delete/": ({"override": "on"}, "request.create"),
        "DELETE /api/v1/nodes/ID/": (None, "node.forget"),
        "POST /nodes/ID/forget/": (None, "node.forget"),
        "POST /api/v1/tokens/": ({"name": "deploy"}, "apitoken.create"),
        "POST /tokens/add/": ({"name": "deploy"}, "apitoken.create"),
        "DELETE /api/v1/tokens/ID/": (None, "apitoken.revoke"),
        "POST /tokens/ID/revoke/": (None, "apitoken.revoke"),
        "POST /api/v1/users/ID/reset-password/": (None, "user.reset_password"),
        "POST /users/ID/reset-password/": (None, "user.reset_password"),
        "POST /api/v1/users/me/password/": (password, "user.change_password"),
        # Last, since it gives the browser a session that is then rolled back.
        "POST /password/": (password | {"repeated": password["new_password"]}, "user.change_password"),
    }


def prepare(action):
    Node.objects.update(polled_up=action != "node.forget")
    states = {"request.pause": "running", "request.abort": "running", "request.resume": "paused"}
    Request.objects.update(state=states.get(action, "pending"), emergency=True)
    Finding.objects.update(state="accepted" if action == "finding.reopen" else "open")
    if action.endswith(".delete"):
        Request.objects.all().delete()


def test_every_write_leaves_one_entry_that_names_its_actor(ids, admin, checkout, fleet):
    table = placing_writes(ids) | writes(fleet.endpoints("kafka-shop"), checkout.team_id)
    assert table.keys() == {route for route in every_route() if not route.startswith("GET")} - NO_WRITES - IMPORTS
    admin.page("/")
    entries = AuditEntry.objects.filter(pk__gt=AuditEntry.objects.latest("pk").pk)
    for route, (body, action) in table.items():
        with transaction.atomic():
            prepare(action)
            send(admin, route, ids, body)
            assert list(entries.values_list("actor", "action")) == [("admin", action)], route
            transaction.set_rollback(True)


def test_entry_outlives_what_it_names_and_cannot_be_changed(admin):
    admin.delete(f"teams/{admin.create('teams/', {'name': '<i>search'})['id']}/")
    entry = admin.find("audit/?action=team.delete")
    assert entry["subject"] == "<i>search"
    assert "<i>search" not in admin.page("/audit/")
    assert (
        admin.delete(f"audit/{entry['id']}/").status_code == admin.patch(f"audit/{entry['id']}/", {}).status_code == 405
    )


def test_entries_are_found_by_time(admin):
    admin.create("teams/", {"name": "search"})
    at = admin.find("audit/")["at"]
    assert (len(admin.list(f"audit/?since={at}")), len(admin.list(f"audit/?until={at}"))) == (1, 0)


@pytest.mark.parametrize(
    ("time", "cause"),
    [("2027-01-15T08:00:00", "zone"), ("0001-01-01T00:00:00%2B14:00", "out of range"), ("soon", "format")],
)
def test_time_without_a_zone_or_out_of_range_is_refused(viewer, time, cause):
    assert cause in refusal(viewer.get(f"audit/?since={time}"))
    assert cause in viewer.page(f"/audit/?until={time}")
