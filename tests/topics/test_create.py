from tests.cast import body_of, findings, refusal
from tests.shops import on_kafka, on_rocketmq


def test_approved_application_makes_the_topic_and_records_its_owner(lab, developer, viewer, carry_out):
    request = developer.file("topic.create", lab.about(partitions=6), application="checkout")
    assert (request["state"], request["kind"], request["application"]) == ("pending", "topic.create", "checkout")
    assert lab.partitions_on_brokers() is None

    done = carry_out(request)
    assert (done["state"], done["error"], done["decided_by"]) == ("done", "", "operator")
    assert {step["state"] for step in done["steps"]} == {"done"}
    assert lab.partitions_on_brokers() == 6
    topic = lab.topic()
    assert [topic[name] for name in ("partitions", "application", "region")] == [6, "checkout", "default"]
    assert topic["replicas"] == (3 if lab.kafka else 1)
    assert "It belongs to checkout" in viewer.page(f"/requests/{request['id']}/")
    assert lab.name in viewer.page(f"/applications/{viewer.find('applications/')['id']}/")
    assert [(row["actor"], row["action"]) for row in viewer.list(f"audit/?q={lab.name}&ordering=id")] == [
        ("developer", "request.create"),
        ("operator", "request.approve"),
        ("(worker)", "topic.register"),
        ("(worker)", "request.done"),
    ]


def test_settings_are_set_and_read_back(lab, create_owned, viewer):
    config = {"retention.ms": 3_600_000, "preallocate": True} if lab.kafka else {"message.type": "FIFO"}
    create_owned(config=config)
    stored = {row["name"]: row["value"] for row in viewer.read(f"topics/{lab.topic()['id']}/settings/")["settings"]}
    assert [stored[name] for name in config] == (["3600000", "true"] if lab.kafka else ["FIFO"])


def test_dry_run_plans_and_changes_nothing(lab, developer):
    entries = developer.read("audit/")["count"]
    planned = body_of(developer.plan("topic.create", {"name": lab.name}, application="checkout"), 200)
    assert (planned["cluster"], [finding["code"] for finding in planned["findings"]]) == ("shop", ["unknown_host"])
    assert [step["action"] for step in planned["plan"]["steps"]] == ["check", "create", "read_back", "register"]
    assert (developer.list("requests/"), developer.read("audit/")["count"]) == ([], entries)
    assert lab.partitions_on_brokers() is None


def test_name_that_exists_or_that_the_engine_refuses_is_refused_at_once(shop, operator):
    assert "already exists" in refusal(operator.ask("topic.create", shop.about("orders")))
    system = ["__consumer_offsets", ".."] if shop.kafka else ["TBW102", "%DLQ%billing", "broker-a", "a.b"]
    for name in ["two words", " orders", "订单", "a/b", "x" * 256, *system]:
        response = operator.ask("topic.create", shop.about(name))
        assert response.status_code == 400, name
        assert findings(response).keys() <= {"name", "invalid", "exists"}, name
    assert operator.list("requests/") == []


@on_kafka
def test_name_that_collides_names_the_other_topic(shop, operator):
    assert "collides with the existing topic idle_topic" in refusal(
        operator.ask("topic.create", shop.about("idle.topic"))
    )


@on_kafka
def test_name_is_taken_while_a_request_for_it_is_open(shop, operator):
    first = operator.file("topic.create", shop.about())
    assert f"#{first['id']}" in findings(operator.ask("topic.create", shop.about()))["already_requested"]
    operator.act("withdraw", first)
    assert operator.ask("topic.create", shop.about()).status_code == 201


def test_topic_that_someone_else_made_meanwhile_is_not_taken_over(lab, developer, carry_out):
    request = developer.file("topic.create", lab.about(partitions=6), application="checkout")
    lab.create_by_hand()
    failed = carry_out(request)
    assert failed["state"] == "failed"
    assert "already exists" in failed["error"]
    lab.poll()
    assert (lab.topic()["partitions"], lab.topic()["application"]) == (3, None)


FORBIDDEN = {
    "kafka": {
        "4 replicas need 4 hosts": {"replicas": 4},
        "acks=all": {"replicas": 1, "config": {"min.insync.replicas": 2}},
        "retention.ms": {"config": {"retention.ms": "soon"}},
        "retension.ms": {"config": {"retension.ms": "1"}},
        "no cluster named shoop": {"cluster": "shoop"},
        "default": {"region": "moon"},
    },
    "rocketmq": {
        "Replicas can't be chosen": {"replicas": 2},
        "only message.type": {"config": {"retention.ms": "1000"}},
        "FIFO": {"config": {"message.type": "SOMETIMES"}},
        "1,024 queues": {"partitions": 9000},
    },
}


def test_finding_forbids_the_request(shop, engine, operator):
    for cause, spec in FORBIDDEN[engine].items():
        response = operator.ask("topic.create", shop.about(**spec))
        assert cause in refusal(response)
        assert response.json()["findings"][0]["severity"] == "blocker"


@on_rocketmq
def test_queues_are_rounded_up_to_a_multiple_of_the_broker_groups(shop, operator):
    response = operator.plan("topic.create", shop.about(partitions=4))
    assert response.json()["plan"]["details"]["partitions"] == 6
    assert "rounded up to 6" in findings(response)["rounded"]


@on_kafka
def test_broker_that_is_down_does_not_lower_the_replicas_unasked(shop, operator):
    shop.stop(2)
    assert "too_few_hosts" in findings(operator.plan("topic.create", shop.about()))
    assert "3" in findings(operator.plan("topic.create", shop.about(replicas=2)))["brokers_down"]


def test_nothing_is_planned_on_a_cluster_that_is_away(shop, operator):
    shop.go_away()
    assert "can't be asked now" in refusal(operator.ask("topic.create", shop.about()))


@on_kafka
def test_developer_applies_only_for_an_application_of_their_team(shop, developer, outsider, viewer, operator):
    assert "application" in body_of(developer.ask("topic.create", shop.about()), 400)
    assert "payments" in refusal(outsider.ask("topic.create", shop.about(), application="checkout"), 403)
    assert viewer.ask("topic.create", shop.about(), application="checkout").status_code == 403
    assert operator.file("topic.create", shop.about())["application"] is None


def test_unknown_cluster_is_refused_with_those_that_there_are(open_shop, operator):
    open_shop("east", "east")
    open_shop("west", "west")
    assert "east, west" in refusal(operator.ask("topic.create", {"name": "orders", "cluster": "north"}))


def test_no_write_goes_beyond_our_cluster_on_shared_name_servers(open_shop, operator, admin, carry_out):
    east, west = open_shop("east", "east"), open_shop("west", "west")
    assert carry_out(admin.file("topic.create", east.about()))["state"] == "done"
    west.poll()
    assert [topic["cluster"] for topic in operator.list(f"topics/?name={east.name}")] == ["east"]
    assert "has no topic" in refusal(operator.ask("topic.delete", west.about(east.name)))
