"""From simulated brokers to the API and back."""

from urllib.parse import parse_qs, urlsplit

from mqconsole.monitoring.models import Topic
from mqconsole.simulator.specs import ClusterSpec, NodeSpec, TopicSpec
from tests.cast import body_of
from tests.findings.reviews import give_profile, look_again, once_seen, put_on_hosts, review_now
from tests.workers import run_job


def standing(person, query=""):
    found = person.list(f"findings/?{query}")
    return {(each["kind"], each["subject"]): each["severity"] for each in found if not each["subject"].startswith("__")}


def follow_the_fix(finding, operator, admin):
    """Submit the linked form as it comes, and approve it."""
    form = operator.browser.get(finding["fix_url"]).context["form"]
    filled = {field.name: field.value() for field in form if field.value()}
    assert operator.browser.post(finding["fix_url"], {**filled, "reason": "As found."}).status_code == 302
    request = operator.find("requests/?state=pending")
    body_of(admin.act("approve", request), 200)
    assert run_job(request).state == "done"


def test_the_same_topics_are_judged_by_their_region_s_profile(shop, admin, operator):
    assert standing(admin) == {("too_few_replicas", "scratch"): "serious", ("weak_write_quorum", "orders"): "minor"}
    assert admin.read("findings/")["complete"] is True
    give_profile(admin, shop, "throughput")
    review_now(shop)
    assert standing(admin) == {("too_few_replicas", "scratch"): "minor"}
    give_profile(admin, shop, "reliability")
    review_now(shop)
    assert standing(admin, "subject=clicks") == {
        (kind, "clicks"): "serious" for kind in ("too_few_replicas", "weak_write_quorum", "topic_drift")
    }

    weak = admin.find("findings/?kind=weak_write_quorum&subject=orders")
    follow_the_fix(weak, operator, admin)
    review_now(shop)
    assert admin.read(f"findings/{weak['id']}/")["state"] == "resolved"


def test_a_dead_broker_reads_as_one_cause_and_an_unreachable_cluster_resolves_nothing(shop, simulator, viewer):
    simulator.control.stop_broker("shop", "2")
    once_seen(shop, lambda: viewer.list("findings/?kind=offline_partitions"))
    summary = viewer.read("findings/summary/")
    kinds = {kind["kind"]: kind for kind in summary["kinds"]}
    assert summary["kinds"][0] == kinds["offline_partitions"]
    assert kinds["offline_partitions"]["causes"] == kinds["under_replicated"]["causes"] == ["Broker 2 is down"]
    assert standing(viewer, "kind=under_replicated&host=b").keys() == {
        ("under_replicated", t) for t in ("orders", "clicks")
    }
    assert standing(viewer, "kind=under_replicated&host=a") == {}
    assert any("disk_filling" in gap["kinds"] and gap["examples"] == ["Broker 2"] for gap in summary["unchecked"])
    before = viewer.list("findings/")

    for key in "13":
        simulator.control.stop_broker("shop", key)
    look_again(shop)
    assert viewer.list("findings/") == [{**finding, "confirmed": False} for finding in before]
    assert [gap["why"] for gap in viewer.read("findings/summary/")["unchecked"]] == ["It is unreachable."]
    assert "is not being checked" in viewer.page("/")

    for key in "123":
        simulator.control.start_broker("shop", key)
    once_seen(shop, lambda: len(standing(viewer)) == 2)
    lasting = viewer.find("findings/?kind=too_few_replicas&subject=scratch")
    assert lasting in before


def test_drift_from_the_approved_request_belongs_to_the_topic_s_owner(shop, developer, operator):
    spec = {"name": "refunds", "cluster": "shop", "partitions": 3, "config": {"retention.ms": "3600000"}}
    request = developer.file("topic.create", spec, application="checkout")
    body_of(operator.act("approve", request), 200)
    assert run_job(request).state == "done"
    review_now(shop)
    assert operator.list("findings/?kind=request_drift") == []

    topic = Topic.objects.get(name="refunds")
    with topic.cluster.open_driver() as driver:
        driver.change_topic_settings("refunds", {"retention.ms": "60000"})
    (drift,) = once_seen(shop, lambda: operator.list("findings/?kind=request_drift&team=payments"))
    assert drift["evidence"] == "retention.ms: 60000, but 3600000 was approved."
    assert (drift["application"], drift["team"], drift["subject_url"]) == (
        "checkout",
        "payments",
        f"/topics/{topic.pk}/",
    )
    assert drift["fix_url"].replace("&", "&amp;") in developer.page(drift["subject_url"])

    region = operator.create("regions/", {"cluster": "shop", "name": "other"})
    body_of(operator.patch(f"nodes/{shop['nodes'][0]['id']}/", {"region": "other"}), 200)
    review_now(shop)
    assert standing(operator, "kind=outside_region&region=other") == {("outside_region", "refunds"): "minor"}
    assert ("straddles_regions", "orders") in standing(operator)
    assert "Partitions outside their region" in operator.page(f"/regions/{region['id']}/")
    topic.registration.further_regions.add(region["id"])
    review_now(shop)
    assert standing(operator, "kind=outside_region") == {}


def test_rocketmq(simulate, register, admin, operator):
    tuned = {"flushDiskType": "ASYNC_FLUSH", "brokerRole": "ASYNC_MASTER", "fileReservedTime": "12"}
    odd = {2: NodeSpec({"fileReservedTime": "72"}), 3: NodeSpec(version="4.9.7", disk_used=0.86)}
    spec = ClusterSpec("pay", "rocketmq", 2, (TopicSpec("orders"),), mode="master-slave", settings=tuned, nodes=odd)
    simulator = simulate(spec)
    cluster = register(simulator, spec)
    review_now(cluster)
    assert admin.read("findings/?kind=host_unknown")["count"] == 4
    assert admin.read("findings/?kind=master_and_slave_on_one_host")["complete"] is False
    nodes = put_on_hosts(operator, cluster, "aabc")
    give_profile(admin, cluster, "throughput")
    review_now(cluster)
    assert standing(admin) == {
        ("master_and_slave_on_one_host", "broker-a"): "serious",
        ("disk_filling", f"broker-b ({nodes[3]['address']})"): "serious",
        ("mixed_versions", "pay"): "serious",
        ("broker_drift", f"broker-b ({nodes[2]['address']})"): "minor",
        ("auto_creation", "pay"): "minor",
    }
    drift = admin.find("findings/?kind=broker_drift")
    assert parse_qs(urlsplit(drift["fix_url"]).query) == {
        "nodes": [nodes[2]["address"]],
        "config": ["fileReservedTime=12"],
    }
    follow_the_fix(drift, operator, admin)
    once_seen(cluster, lambda: not admin.list("findings/?kind=broker_drift"))

    simulator.control.stop_broker("pay", nodes[0]["address"])
    (offline,) = once_seen(cluster, lambda: admin.list("findings/?kind=offline_partitions"))
    assert offline["evidence"] == "No leader for 3 of 6 queues (on broker-a)."


def test_clusters_that_share_a_zookeeper(simulate, register, admin):
    specs = [ClusterSpec(name, brokers=1, mode="zookeeper", name_service=service) for name, service in
             (("logs", "old"), ("clicks", "old"), ("apart", ""))]  # fmt: skip
    simulator = simulate(*specs)
    for cluster in [register(simulator, spec) for spec in specs]:
        look_again(cluster)
    shared = {each["cluster"]: each["evidence"] for each in admin.list("findings/?kind=shared_zookeeper")}
    assert shared.keys() == {"logs", "clicks"}
    assert "also serves clicks" in shared["logs"]
