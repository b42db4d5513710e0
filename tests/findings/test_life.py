"""A finding's life: found, accepted, left unchecked, resolved and back."""

from datetime import timedelta

import pytest
from django.utils import timezone

from mqconsole.clusters.models import Cluster
from mqconsole.findings.models import Finding, Review
from mqconsole.findings.registry import CHECKS, Check
from tests.cast import body_of, refusal
from tests.findings.stored import SOUND, UNCLEAN, add_topics, reviewed, stored_cluster

REASON = {"reason": "Only test data."}


@pytest.fixture
def cluster(db):
    cluster = stored_cluster()
    add_topics(cluster, ["orders"])
    return cluster


@pytest.fixture
def path(cluster, viewer):
    return f"findings/{viewer.find('findings/')['id']}/"


def test_an_acceptance_lasts_is_audited_and_can_be_undone(cluster, path, operator):
    accepted = body_of(operator.post(f"{path}accept/", REASON), 200)
    assert (accepted["state"], accepted["accepted_by"], accepted["accepted_reason"]) == (
        "accepted",
        "operator",
        "Only test data.",
    )
    reviewed(cluster)
    assert operator.list("findings/") == []
    assert operator.list("findings/?state=accepted") == [accepted]
    assert operator.post(f"{path}accept/", REASON).status_code == 409

    reopened = body_of(operator.post(f"{path}reopen/"), 200)
    assert (reopened["state"], reopened["accepted_reason"], reopened["since"]) == ("open", "", accepted["since"])
    assert operator.post(f"{path}reopen/").status_code == 409
    entry = operator.find("audit/?action=finding.accept")
    assert (entry["subject"], entry["details"]["reason"]) == ("Unclean leader election: orders", "Only test data.")
    assert operator.find("audit/?action=finding.reopen")["actor"] == "operator"


def test_one_that_goes_and_comes_back_is_the_same_one_and_open(cluster, path, operator):
    accepted = body_of(operator.post(f"{path}accept/", REASON), 200)
    reviewed(cluster, settings=SOUND)
    assert operator.find("findings/?state=resolved")["resolved_at"]
    assert operator.post(f"{path}accept/", REASON).status_code == 409
    reviewed(cluster, settings=UNCLEAN)
    back = operator.find("findings/?state=all")
    assert (back["id"], back["state"], back["accepted_by"], back["resolved_at"]) == (accepted["id"], "open", "", None)
    assert back["since"] > accepted["since"]


def test_only_getting_worse_than_what_was_accepted_reopens(cluster, operator):
    def state_at(share):
        cluster.nodes.filter(key="1").update(disk_used=share)
        reviewed(cluster)
        return operator.find("findings/?kind=disk_filling&state=all")

    first = state_at(0.83)
    operator.post(f"findings/{first['id']}/accept/", REASON)
    assert [state_at(share)["state"] for share in (0.84, 0.75, 0.85, 0.9)] == ["accepted"] * 3 + ["open"]
    last = state_at(0.91)
    assert (last["since"], last["severity"]) == (first["since"], "critical")
    assert "91% full" in last["evidence"]
    assert operator.find("audit/?action=finding.reopen")["actor"] == "(worker)"


def test_all_of_a_kind_are_accepted_in_one_cluster_and_a_later_one_is_open(cluster, operator):
    add_topics(cluster, ["clicks"])
    add_topics(stored_cluster("other"), ["theirs"])
    kind = {"cluster": "shop", "kind": "unclean_election"}
    assert body_of(operator.post("findings/accept/", kind | REASON), 200) == {"count": 2}
    add_topics(cluster, ["later"])
    assert {finding["subject"] for finding in operator.list("findings/")} == {"theirs", "later"}
    assert body_of(operator.post("findings/reopen/", kind), 200) == {"count": 2}
    assert operator.read("findings/summary/?cluster=shop")["severities"] == {"critical": 0, "serious": 3, "minor": 0}


def test_bad_input_and_lesser_roles_are_refused(path, operator, developer, anonymous):
    for body in ({}, {"reason": " "}, {"reason": "x" * 1001}):
        assert "reason" in refusal(operator.post(f"{path}accept/", body))
    assert "kind" in refusal(operator.post("findings/accept/", {"cluster": "shop", "kind": "gremlins", **REASON}))
    for field in ("kind", "severity", "state"):
        assert field in refusal(operator.get(f"findings/?{field}=gremlins"))
    assert "Unknown filter" in refusal(operator.get("findings/summary/?clutser=shop"))
    for route in (f"{path}accept/", f"{path}reopen/", "findings/accept/", "findings/reopen/"):
        assert developer.post(route, REASON).status_code == 403
    assert anonymous.get("findings/summary/").status_code == 401
    assert operator.read(path)["state"] == "open"


def test_unread_settings_resolve_nothing_and_are_named(cluster, path, viewer):
    before = viewer.read(path)
    reviewed(cluster, settings=None, settings_problem="Refused.")
    assert viewer.read(path) == {**before, "confirmed": False}
    (gap,) = viewer.read("findings/summary/")["unchecked"]
    assert (gap["cluster"], gap["count"], gap["examples"]) == ("shop", 1, ["orders"])
    assert "unclean_election" in gap["kinds"]
    assert [viewer.read(f"findings/?kind={kind}")["complete"] for kind in ("unclean_election", "disk_filling")] == [
        False,
        True,
    ]
    reviewed(cluster, settings=UNCLEAN)
    assert viewer.read(path) == before


def test_a_check_that_fails_keeps_its_findings_and_stops_no_other(cluster, path, viewer, monkeypatch):
    monkeypatch.setitem(CHECKS, "unclean_election", Check("unclean_election", "Broken", lambda facts: 1 / 0, None))
    cluster.nodes.filter(key="1").update(host=None)
    reviewed(cluster)
    assert {f["kind"]: f["confirmed"] for f in viewer.list("findings/")} == {
        "unclean_election": False,
        "host_unknown": True,
    }
    assert "The check failed" in viewer.page("/findings/")


@pytest.mark.parametrize(
    ("model", "field", "why"), [(Cluster, "polled_at", "not been polled lately"), (Review, "rests_until", "overdue")]
)
def test_old_checks_do_not_pass_for_no_findings(cluster, viewer, model, field, why):
    reviewed(cluster, settings=SOUND)
    assert "No open findings" in viewer.page("/findings/")
    model.objects.update(**{field: timezone.now() - timedelta(hours=1)})
    assert why in viewer.page("/findings/")
    for url in ("/findings/", "/", cluster.get_absolute_url(), cluster.topics.get().get_absolute_url()):
        assert "No open findings" not in viewer.page(url)
    assert viewer.read("findings/")["complete"] is False


def test_a_deleted_topic_s_finding_is_resolved_and_in_time_dropped(cluster, path, viewer):
    reviewed(cluster, gone_at=timezone.now())
    assert viewer.read(path)["state"] == "resolved"
    Finding.objects.update(resolved_at=timezone.now() - timedelta(days=31))
    reviewed(cluster)
    assert viewer.get(path).status_code == 404
