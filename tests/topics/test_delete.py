from mqconsole.accounts.models import Application
from mqconsole.topics.models import Registration
from tests.cast import findings, refusal
from tests.shops import on_kafka, on_rocketmq
from tests.workers import pause_before, run_job


def test_owner_deletes_an_unused_topic_and_the_name_is_free_of_them(lab, create_owned, developer, carry_out):
    create_owned()
    before = lab.topic()
    assert carry_out(developer.file("topic.delete", lab.about()))["state"] == "done"
    assert lab.partitions_on_brokers() is None
    assert developer.list(f"topics/?name={lab.name}") == []
    assert [developer.read(f"topics/{before['id']}/")[name] for name in ("status", "application")] == ["gone", None]
    create_owned()
    assert (lab.topic()["id"], lab.topic()["gone_at"]) == (before["id"], None)


def test_live_readers_are_named_and_forbid_it(shop, operator):
    response = operator.ask("topic.delete", shop.about("orders"))
    assert "set override" in refusal(response)
    found = findings(response)
    assert "billing" in found["live_readers"]
    assert "archiver" not in found["live_readers"]
    assert found["unread"] == "Not yet read by: archiver (30), billing (150)."
    assert "(300)" in found["data_loss"]


def test_live_writer_forbids_it_unless_overridden(lab, admin, carry_out):
    lab.create_by_hand()
    lab.produce(2)
    assert "written within the last minute" in refusal(admin.ask("topic.delete", lab.about()))
    request = admin.file("topic.delete", lab.about(override=True))
    assert ("warning", "live_writers") in [(finding["severity"], finding["code"]) for finding in request["findings"]]
    assert carry_out(request)["state"] == "done"
    assert lab.partitions_on_brokers() is None


@on_kafka
def test_use_that_cannot_be_checked_forbids_it(shop, operator):
    shop.stop(1)
    assert "usage_unknown" in findings(operator.ask("topic.delete", shop.about("orders")))


def test_reader_that_appeared_since_the_plan_stops_the_job(lab, admin, carry_out):
    lab.create_by_hand()
    request = admin.file("topic.delete", lab.about(override=True))
    with lab.clients.member(f"late-{lab.name}", lab.name):
        failed = carry_out(request)
    assert (failed["state"], lab.partitions_on_brokers()) == ("failed", 3)
    assert f"late-{lab.name}" in failed["error"]


@on_rocketmq
def test_override_covers_the_readers_that_the_approver_saw_and_no_others(lab, admin, carry_out):
    lab.create_by_hand()
    with lab.clients.member(f"known-{lab.name}", lab.name):
        first, second = (admin.file("topic.delete", lab.about(override=True)) for _ in range(2))
        with lab.clients.member(f"late-{lab.name}", lab.name):
            assert carry_out(first)["state"] == "failed"
        assert carry_out(second)["state"] == "done"


@on_rocketmq
def test_reader_that_appeared_while_the_job_was_paused_stops_it(lab, admin, monkeypatch):
    lab.create_by_hand()
    request = admin.file("topic.delete", lab.about())
    admin.act("approve", request)
    with monkeypatch.context() as patches:
        pause_before("delete", admin, patches)
        assert run_job(request).state == "paused"
    with lab.clients.member(f"late-{lab.name}", lab.name):
        admin.act("resume", request)
        assert f"late-{lab.name}" in run_job(request).error
    assert lab.partitions_on_brokers() == 3


@on_kafka
def test_old_request_cannot_delete_what_is_now_another_teams(lab, create_owned, developer, outsider, carry_out):
    create_owned()
    request = developer.file("topic.delete", lab.about())
    finder = outsider.create("applications/", {"name": "finder", "team": "search"})
    Registration.objects.update(application=Application.objects.get(pk=finder["id"]))
    assert "no longer belongs" in carry_out(request)["error"]
    assert lab.partitions_on_brokers() == 3


def test_topic_that_is_already_gone_counts_as_deleted(lab, admin, carry_out):
    lab.create_by_hand()
    request = admin.file("topic.delete", lab.about())
    lab.delete_by_hand()
    assert carry_out(request)["state"] == "done"
