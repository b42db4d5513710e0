import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.utils import timezone

from mqconsole.workflow.jobs import advance
from mqconsole.workflow.models import Request
from tests.cast import body_of, refusal
from tests.shops import on_kafka
from tests.workers import run_job

pytestmark = on_kafka


@pytest.fixture
def pending(lab, developer):
    return developer.file("topic.create", lab.about(), application="checkout")


def inbox(person):
    return [request["id"] for request in person.list("requests/?view=inbox")]


def test_only_operators_see_a_request_in_their_inbox_and_may_decide(pending, developer, teammate, viewer, operator):
    for person in (developer, teammate, viewer):
        assert inbox(person) == []
        assert "/approve/" not in person.page(f"/requests/{pending['id']}/")
        assert person.act("approve", pending, emergency=True, reason="Now!").status_code == 403
        assert person.act("reject", pending, reason="No.").status_code == 403
        assert person.browser.post(f"/requests/{pending['id']}/approve/").status_code == 403
    assert inbox(operator) == [pending["id"]]
    assert body_of(operator.act("approve", pending), 200)["state"] == "running"
    assert inbox(operator) == []


def test_rejection_needs_a_reason_which_the_applicant_sees_as_text(pending, lab, operator, developer):
    assert "reason" in body_of(operator.act("reject", pending, reason="  "), 400)
    assert body_of(operator.act("reject", pending, reason="<b>Too many</b>"), 200)["state"] == "rejected"
    assert "&lt;b&gt;Too many" in developer.page(f"/requests/{pending['id']}/")
    assert advance(pending["id"]) is None
    assert lab.partitions_on_brokers() is None


def test_teammate_may_withdraw_and_an_outsider_may_not(pending, teammate, outsider):
    assert outsider.act("withdraw", pending).status_code == 403
    assert body_of(teammate.act("withdraw", pending), 200)["state"] == "withdrawn"


def test_each_action_works_from_its_own_states_alone(pending, admin):
    moves = {
        "approve": ({"pending"}, "running"),
        "reject": ({"pending"}, "rejected"),
        "withdraw": ({"pending"}, "withdrawn"),
        "pause": ({"running"}, "paused"),
        "resume": ({"paused"}, "running"),
        "abort": ({"running", "paused"}, "aborted"),
    }
    for state in ("pending", "rejected", "withdrawn", "running", "paused", "done", "failed", "aborted"):
        Request.objects.update(state=state, decided_at=timezone.now())
        assert f">{state.capitalize()}<" in admin.page(f"/requests/{pending['id']}/")
        for action, (sources, target) in moves.items():
            Request.objects.update(state=state)
            response = admin.act(action, pending, reason="Because.")
            expected = (200, target) if state in sources else (409, state)
            assert (response.status_code, Request.objects.get().state) == expected, (action, state)


def test_operator_approves_their_own_only_as_an_emergency_and_the_admins_are_told(lab, operator, admin):
    request = operator.file("topic.create", lab.about())
    assert inbox(operator) == []
    assert "their own request" in refusal(operator.act("approve", request, reason="Mine."), 403)
    assert "reason" in body_of(operator.act("approve", request, emergency=True), 400)
    assert body_of(operator.act("approve", request, emergency=True, reason="Checkout is down."), 200)["emergency"]
    assert admin.find("audit/?action=request.emergency_approve")["details"] == {"reason": "Checkout is down."}

    assert "operator approved their own request" in admin.page("/")
    assert operator.act("review", request).status_code == 403
    assert body_of(admin.act("review", request), 200)["reviewed_by"] == "admin"
    assert "approved their own request" not in admin.page("/")
    assert admin.act("review", request).status_code == 409


def test_admin_approves_their_own_unless_the_cluster_needs_a_second_person(lab, admin, operator):
    first, second, third = (admin.file("topic.create", lab.about(name)) for name in "abc")
    assert body_of(admin.act("approve", first), 200)["emergency"] is False
    admin.patch(lab.url, {"second_person": True})
    assert inbox(admin) == []
    assert admin.act("approve", second).status_code == 403
    assert operator.act("approve", second).status_code == 200
    assert body_of(admin.act("approve", third, emergency=True, reason="Nobody answers."), 200)["emergency"] is True
    assert admin.act("review", third).status_code == 403


def test_button_pressed_too_late_says_why(pending, operator, developer):
    developer.act("withdraw", pending)
    assert "is withdrawn, not pending" in operator.browser.post(f"/requests/{pending['id']}/approve/", follow=True).text
    assert operator.browser.post(f"/requests/{pending['id']}/bless/").status_code == 404


def test_two_approvals_at_once_run_it_once(transactional_db, pending, lab, operator, admin):
    together = threading.Barrier(2, timeout=30)

    def approve_and_work(person):
        try:
            together.wait()
            status = person.act("approve", pending).status_code
            together.wait()
            run_job(pending)
            return status
        finally:
            connection.close()

    assert inbox(operator) == inbox(admin) == [pending["id"]]
    with ThreadPoolExecutor(2) as threads:
        assert sorted(threads.map(approve_and_work, [operator, admin])) == [200, 409]
    done = admin.read(f"requests/{pending['id']}/")
    assert (done["state"], [step["attempts"] for step in done["steps"]]) == ("done", [1, 1, 1, 1])
    assert len(admin.list("audit/?action=request.approve")) == len(admin.list("audit/?action=request.done")) == 1
