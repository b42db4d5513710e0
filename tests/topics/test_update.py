import pytest

from mqconsole.monitoring.models import Topic
from mqconsole.topics.planning.retention import Cut, find_cut
from tests.cast import findings, refusal
from tests.shops import DAY, on_kafka
from tests.workers import pause_before, run_job


def settings_of(lab, reader):
    rows = reader.read(f"topics/{lab.topic()['id']}/settings/")["settings"]
    return {row["name"]: row["value"] for row in rows if row["explicit"]}


def test_teammate_grows_the_teams_topic(lab, create_owned, teammate, carry_out):
    create_owned()
    response = teammate.ask("topic.update", lab.about(partitions=6))
    assert "remaps_keys" in findings(response)
    assert response.json()["application"] == "checkout"
    assert carry_out(response.json())["state"] == "done"
    assert lab.partitions_on_brokers() == lab.topic()["partitions"] == 6
    assert teammate.read(f"topics/{lab.topic()['id']}/")["drift"] == []
    assert lab.topic()["application"] == "checkout"


def test_ordered_topic_grows_only_on_purpose(lab, create_owned, developer):
    create_owned(ordered=True)
    assert "marked as ordered" in refusal(developer.ask("topic.update", lab.about(partitions=6)))
    assert developer.ask("topic.update", lab.about(partitions=6, override=True)).status_code == 201


def test_topic_never_shrinks_and_a_change_must_change_something(shop, operator):
    assert "can't have fewer" in refusal(
        operator.ask("topic.update", shop.about("orders", partitions=2, override=True))
    )
    assert "Nothing would change" in refusal(operator.ask("topic.update", shop.about("orders", partitions=3)))
    assert "but not 9" in refusal(operator.ask("topic.update", shop.about("orders", partitions=6, brokers=["9"])))


@on_kafka
def test_only_the_named_settings_change_and_null_resets_one(lab, create_owned, developer, carry_out):
    create_owned(config={"retention.ms": "1000000", "max.message.bytes": "5000", "segment.ms": "900000"})
    request = developer.file("topic.update", lab.about(config={"retention.ms": "2000000", "segment.ms": None}))
    assert carry_out(request)["state"] == "done"
    assert settings_of(lab, developer) == {"retention.ms": "2000000", "max.message.bytes": "5000"}


@on_kafka
def test_cut_in_retention_says_what_it_would_delete_and_who_has_not_read_it(shop, operator):
    """Each partition got a message every 2.4 hours for ten days; this cut falls between its 50th and 51st."""
    response = operator.plan("topic.update", shop.about("orders", config={"retention.ms": (5 * DAY - 4320) * 1000}))
    assert findings(response)["retention_cut"] == (
        "This cut in retention would delete about 150 of 300 messages. billing has not read 50 of them."
    )


@on_kafka
def test_other_ways_to_lose_data_are_named_too(shop, operator):
    def planned(topic, config):
        return findings(operator.plan("topic.update", shop.about(topic, config=config)))

    assert "about 300 of 300" in planned("orders", {"retention.bytes": 0})["retention_cut"]
    assert "about 90 of 300" in planned("orders", {"retention.ms": None})["retention_cut"]
    assert "none of the 300" in planned("orders", {"retention.ms": 2**63 - 1})["retention_cut"]
    assert "compaction" in planned("orders", {"cleanup.policy": "compact"})
    assert planned("logs", {"retention.ms": -1}) == {}


@pytest.mark.parametrize(
    ("before", "change", "cut"),
    [
        ({"retention.ms": "100"}, {"retention.ms": "99"}, Cut(99, None, False)),
        ({"retention.ms": "100"}, {"retention.ms": "101"}, None),
        ({"retention.ms": "100"}, {"retention.ms": "-1"}, None),
        ({"retention.bytes": "-1"}, {"retention.bytes": "5"}, Cut(None, 5, False)),
        ({"retention.ms": "100", "cleanup.policy": "compact"}, {"retention.ms": "1"}, None),
        ({"retention.ms": "100", "cleanup.policy": "compact"}, {"cleanup.policy": "delete"}, Cut(100, None, False)),
        ({"retention.ms": "100"}, {"cleanup.policy": "compact,delete"}, Cut(None, None, True)),
    ],
)
def test_which_changes_cut_retention(before, change, cut):
    assert find_cut(before, before | change) == cut


@pytest.mark.parametrize("kind", ["topic.update", "topic.delete"])
def test_system_and_missing_topics_are_refused_even_to_an_admin(shop, admin, kind):
    more = {"partitions": 99} if kind == "topic.update" else {"override": True}
    for name in ["__consumer_offsets"] if shop.kafka else ["TBW102", "broker-a", "%RETRY%billing"]:
        assert "system topic" in refusal(admin.ask(kind, shop.about(name, **more)))
    assert "has no topic" in refusal(admin.ask(kind, shop.about(**more)))


@on_kafka
@pytest.mark.parametrize("kind", ["topic.update", "topic.delete"])
def test_only_the_owning_team_or_an_operator_may_ask(lab, create_owned, outsider, operator, kind):
    create_owned()
    spec = lab.about(partitions=6) if kind == "topic.update" else lab.about()
    outsider.create("applications/", {"name": "finder", "team": "search"})
    assert "belongs to the team payments" in refusal(outsider.ask(kind, spec, application="finder"), 403)
    assert "has no owner" in refusal(outsider.ask(kind, spec | {"name": "nobodys"}), 403)
    assert operator.ask(kind, spec).status_code == 201


def test_change_by_hand_shows_as_drift_and_fails_a_plan_made_before_it(lab, create_owned, developer, carry_out):
    create_owned(**({"replicas": 1} if lab.kafka else {}))
    request = developer.file("topic.update", lab.about(partitions=9))
    lab.grow_by_hand(per_broker=2)
    failed = carry_out(request)
    assert (failed["state"], lab.partitions_on_brokers()) == ("failed", 6)
    assert "changed since this was planned" in failed["error"]
    Topic.objects.update(confirmed_at=None)  # The job that made it is long past.
    lab.poll()
    assert "Partitions: 6, but 3 was approved." in developer.read(f"topics/{lab.topic()['id']}/")["drift"]


@on_kafka
def test_setting_that_changed_since_the_plan_is_left_alone(lab, create_owned, developer, carry_out):
    create_owned(config={"retention.ms": "5000000"})
    request = developer.file("topic.update", lab.about(config={"retention.ms": "6000000"}))
    lab.configure_by_hand({"retention.ms": "-1"})
    assert "retention.ms is now -1, not 5000000" in carry_out(request)["error"]


@on_kafka
def test_setting_that_changed_while_the_job_was_paused_is_left_alone(lab, create_owned, admin, monkeypatch):
    create_owned(config={"retention.ms": "5000000"})
    request = admin.file("topic.update", lab.about(config={"retention.ms": "6000000"}))
    admin.act("approve", request)
    with monkeypatch.context() as patches:
        pause_before("configure", admin, patches)
        assert run_job(request).state == "paused"
    lab.configure_by_hand({"retention.ms": "-1"})
    admin.act("resume", request)
    assert "retention.ms is now -1, not 5000000" in run_job(request).error
