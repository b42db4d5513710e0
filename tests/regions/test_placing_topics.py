"""Requests, end to end: where the console puts a topic, and what it refuses."""

from django.utils import timezone

from mqconsole.monitoring.models import Topic
from mqconsole.simulator.specs import ClusterSpec, NodeSpec
from tests.cast import body_of, refusal
from tests.workers import run_job


def apply(person, **spec):
    return person.ask("topic.create", {"name": "orders", **spec}, application="checkout")


def filed(person, **spec):
    return body_of(apply(person, **spec), 201)


def grow(person, **spec):
    return person.ask("topic.update", {"cluster": "shop", "name": "orders", **spec})


def codes(request):
    return {finding["code"]: finding["message"] for finding in request["findings"]}


def test_no_partition_new_or_added_has_two_replicas_on_a_host_or_one_outside_the_region(shop, developer):
    shop.put_on("a", "b", "c", "c", "d", "e")
    shop.region("safe", ["1", "2", "3", "4"], profile="reliability")

    request = filed(developer, profile="reliability", partitions=8)
    shop.carry_out(request)
    shop.carry_out(body_of(grow(developer, partitions=20), 201))

    assert codes(request) == {}
    assert {frozenset(row["replicas"]) for row in shop.partitions("orders")} == {frozenset("123"), frozenset("124")}
    topic = developer.find("topics/?name=orders")
    assert (topic["region"], topic["partitions"]) == ("safe", 20)
    stored = {row["name"]: row["value"] for row in developer.read(f"topics/{topic['id']}/settings/")["settings"]}
    assert (stored["min.insync.replicas"], stored["retention.ms"]) == ("2", "604800000")


def test_too_few_hosts_is_refused_and_says_why(shop, developer):
    shop.put_on("a", "a", "b", "b", "c", "d")
    shop.region("small", ["1", "2", "3", "4"])

    assert "3 replicas need 3 hosts; this region has 2" in refusal(apply(developer, region="small", replicas=3))
    assert filed(developer, region="small")["plan"]["details"]["replicas"] == 2


def test_brokers_whose_host_is_unknown_are_named(shop, developer):
    assert codes(filed(developer))["unknown_host"].endswith("1, 2, 3, 4, 5, 6.")


def test_a_job_stops_if_the_inventory_has_made_its_plan_unsafe(shop, developer, operator):
    request = filed(developer, partitions=6)
    shop.put_on(*"aaaaaa")

    body_of(operator.act("approve", request), 200)

    job = run_job(request)
    assert (job.state, "two replicas of a partition on a" in job.error) == ("failed", True)
    assert operator.list("topics/?name=orders") == []


def test_reserved_and_closed_regions_turn_others_away(shop, developer, outsider, operator):
    shop.region("theirs", ["1", "2"], admission="reserved", teams=["search"])
    shop.region("old", ["3", "4"], admission="closed")
    outsider.create("applications/", {"name": "indexer", "team": "search"})

    assert "reserved for: search" in refusal(apply(developer, region="theirs"))
    assert "closed to new topics" in refusal(apply(developer, region="old"))
    assert filed(developer)["plan"]["details"]["region"] == "default"
    outsider.file("topic.create", {"name": "queries", "region": "theirs"}, application="indexer")


def test_a_profiles_limits_hold_for_new_topics_and_for_changes(shop, developer, admin):
    admin.create("profiles/", {"name": "brief", "max_retention_hours": 2, "max_partitions": 4, "replicas": 1})
    shop.region("brief", ["4"], profile="brief")
    shop.region("safe", ["1", "2", "3"], profile="reliability")

    assert "at most 2 hours" in refusal(apply(developer, profile="brief", retention_hours=3))
    assert "at most 2 hours" in refusal(apply(developer, profile="brief", config={"retention.ms": -1}))
    assert "at most 4 partitions" in refusal(apply(developer, profile="brief", partitions=5))
    assert "at least 3 replicas" in refusal(apply(developer, profile="reliability", replicas=2))
    assert "No region fits the profile throughput" in refusal(apply(developer, profile="throughput"))
    shop.carry_out(filed(developer, profile="reliability"))
    for weaker in ("1", None):
        assert "requires min.insync.replicas=2" in refusal(grow(developer, config={"min.insync.replicas": weaker}))


def test_a_topic_grows_onto_named_brokers_or_into_a_second_region_of_its_profile(shop, developer):
    shop.region("first", ["1", "2"], profile="throughput")
    shop.region("second", ["3", "4", "5"], profile="throughput")
    shop.carry_out(filed(developer, region="first", partitions=2, ordered=True))

    assert "set override" in refusal(grow(developer, partitions=4, region="second"))
    assert "must be the same" in refusal(grow(developer, partitions=4, region="default", override=True))
    assert "all be in one region" in refusal(grow(developer, partitions=4, brokers=["1", "3"], override=True))
    assert "named brokers are on 1" in refusal(grow(developer, partitions=4, brokers=["3"], override=True))
    shop.carry_out(body_of(grow(developer, partitions=4, brokers=["4", "5"], override=True), 201))

    assert ["".join(sorted(row["replicas"])) for row in shop.partitions("orders")] == ["12", "12", "45", "45"]
    topic = developer.read(f"topics/{developer.find('topics/?region=second')['id']}/")
    assert (topic["region"], topic["further_regions"], topic["drift"]) == ("first", ["second"], [])


def test_rocketmq_queues_go_to_the_regions_groups_but_not_to_one_that_lies_on_a_single_host(estates, developer):
    (trade,) = estates(ClusterSpec("trade", "rocketmq", brokers=4, mode="master-slave"))
    trade.put_on("a", "b", "c", "d", "e", "e", "f", "g")
    trade.region("fast", ["broker-a", "broker-b", "broker-c"], profile="throughput")

    request = filed(developer, profile="throughput", partitions=5, retention_hours=9999)
    trade.carry_out(request)

    assert [row["broker"] for row in trade.partitions("orders")] == ["broker-a"] * 3 + ["broker-b"] * 3
    assert codes(request).keys() == {"shared_host", "retention", "rounded"}


def test_the_console_proposes_the_region_with_room_and_counts_what_is_already_asked_for(estates, developer):
    east, west = estates(ClusterSpec("east"), ClusterSpec("west"))
    east.region("fast", ["1", "2", "3"], profile="throughput", capacity_tps=100_000, capacity_bytes=10**15)
    west.region("fast", ["1", "2", "3"], profile="throughput", capacity_tps=80_000, capacity_bytes=10**15)
    need = {"profile": "throughput", "peak_rate": 45_000, "message_bytes": 200, "retention_hours": 2}

    first, second, third = (filed(developer, name=name, **need) for name in ("one", "two", "three"))

    assert [request["cluster"] for request in (first, second, third)] == ["east", "west", "east"]
    details = first["plan"]["details"]
    assert (details["partitions"], details["config"]["retention.ms"]) == (6, "7200000")
    disk = details["levels"]["disk"]
    assert disk["after"]["used"] - disk["before"]["used"] == 45_000 * 200 * 7200 * 2
    peak = third["plan"]["details"]["levels"]["peak"]
    assert (peak["before"]["percent"], peak["after"]["percent"]) == (45, 90)
    assert "90% of its capacity" in codes(third)["high_water"]


def test_the_level_never_decides_between_engines_or_environments(estates, developer):
    full = {0: NodeSpec(disk_used=0.7)}
    live, _, _ = estates(
        ClusterSpec("live", nodes=full), ClusterSpec("trial", environment="test"), ClusterSpec("trade", "rocketmq")
    )

    assert "Name the engine (kafka, rocketmq)" in refusal(apply(developer))
    assert "Name the environment (production, test)" in refusal(apply(developer, engine="kafka"))
    live.carry_out(filed(developer, engine="kafka", environment="production"))
    # From then on it goes where the application's other topics are.
    assert filed(developer, name="refunds")["cluster"] == "live"


def test_the_approver_changes_the_plan_and_only_the_plan_that_was_read_runs(shop, developer, operator):
    shop.region("east", ["1", "2"], profile="throughput")
    shop.region("west", ["3", "4"], profile="throughput")
    request = filed(developer, region="east", partitions=2)

    assert developer.act("amend", request, spec={"partitions": 9}).status_code == 403
    assert "can't change name" in refusal(operator.act("amend", request, spec={"name": "other"}))
    assert "profile throughput" in refusal(operator.act("amend", request, spec={"region": "default"}))
    preview = body_of(operator.post(f"requests/{request['id']}/amend/?dry_run=true", {"spec": {"partitions": 8}}), 200)
    assert preview["plan"]["details"]["partitions"] == 8
    assert operator.read(f"requests/{request['id']}/")["plan"]["details"]["partitions"] == 2

    amended = body_of(operator.act("amend", request, spec={"region": "west", "partitions": 4}), 200)
    assert (amended["state"], amended["revision"], amended["amended_by"]) == ("pending", 2, "operator")
    assert "changed the plan meanwhile" in refusal(operator.act("approve", request, revision=1), 409)
    shop.carry_out(request)

    assert [sorted(row["replicas"]) for row in shop.partitions("orders")] == [["3", "4"]] * 4
    assert operator.act("amend", request, spec={"partitions": 9}).status_code == 409


def test_the_approver_sees_the_level_and_changes_the_plan_by_page(shop, developer, operator):
    east = shop.region("east", ["1", "2"], profile="throughput", capacity_tps=1000)
    form = {"name": "orders", "application": "checkout", "profile": "throughput", "peak_rate": 400}
    page = developer.browser.post("/topics/apply/", form, follow=True)
    assert "40%" in page.text
    request = operator.find("requests/")

    assert "shop / east" in operator.page(f"/requests/{request['id']}/plan/change/")
    operator.browser.post(
        f"/requests/{request['id']}/plan/change/", {"region": east["id"], "partitions": 7, "replicas": 1}
    )

    details = operator.read(f"requests/{request['id']}/")["plan"]["details"]
    assert (details["partitions"], details["replicas"]) == (7, 1)


def test_a_job_stops_if_its_region_was_closed_or_given_another_profile_meanwhile(shop, developer, operator):
    region = f"regions/{shop.region('fast', ['1', '2'], profile='throughput')['id']}/"
    first, second = (filed(developer, name=name, region="fast") for name in ("one", "two"))

    for request, change, cause in (
        (first, {"admission": "closed"}, "closed to new topics"),
        (second, {"admission": "shared", "profile": None}, "another profile"),
    ):
        body_of(operator.patch(region, change), 200)
        operator.act("approve", request)
        assert cause in run_job(request).error


def test_growth_that_was_planned_before_the_topic_was_marked_as_ordered_does_not_run(shop, developer, operator):
    shop.carry_out(filed(developer))
    growth = body_of(grow(developer, partitions=12), 201)
    shop.carry_out(body_of(grow(developer, ordered=True), 201))

    operator.act("approve", growth)

    assert "marked as ordered" in run_job(growth).error
    assert len(shop.partitions("orders")) == 3


def test_an_operators_old_request_does_not_delete_the_next_owners_topic(shop, developer, operator, admin):
    shop.carry_out(admin.file("topic.create", {"name": "orders"}))
    old, recent = (admin.file("topic.delete", {"cluster": "shop", "name": "orders"}) for _ in range(2))
    shop.carry_out(recent)
    shop.carry_out(filed(developer))

    operator.act("approve", old)

    assert "no longer belongs" in run_job(old).error


def test_the_brokers_own_retention_counts_against_a_profiles_limit(shop, developer, admin):
    admin.create("profiles/", {"name": "brief", "max_retention_hours": 2, "replicas": 1})
    shop.region("brief", ["4"], profile="brief")

    assert "at most 2 hours" in refusal(apply(developer, profile="brief"))
    assert filed(developer, profile="brief", retention_hours=2)["state"] == "pending"


def test_a_region_can_be_deleted_once_its_topics_are_gone_even_if_by_hand(shop, developer, operator):
    region = f"regions/{shop.region('fast', ['1', '2'])['id']}/"
    shop.carry_out(filed(developer, region="fast"))
    operator.patch(region, {"brokers": []})
    assert "orders" in refusal(operator.delete(region), 409)

    Topic.objects.filter(name="orders").update(gone_at=timezone.now())

    assert operator.delete(region).status_code == 204
