import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from mqconsole.accounts.models import User
from mqconsole.clusters.models import Cluster
from mqconsole.clusters.places import Host
from mqconsole.monitoring.models import Group, Topic
from mqconsole.topics.models import Registration
from tests.cast import refusal
from tests.readiness.fleet import slots_by_effect


@pytest.fixture
def orders(shop, checkout):
    topic = shop.topic("orders", "12", "123", "134", "34", minimum=2)
    Registration.objects.create(topic=topic, application=checkout)
    Group.objects.create(cluster=shop.cluster, name="<b>billing</b>").subscriptions.create(topic=topic)
    return topic


def test_it_names_the_partitions_and_whom_they_hit(orders, developer, teammate, outsider, viewer):
    User.objects.filter(username="developer").update(email="dev@example.com")
    User.objects.filter(username="teammate").update(is_active=False)
    answer = viewer.read("what-if/?host=a")
    assert slots_by_effect(answer) == {"offline": {("orders", 0)}, "no_quorum": {("orders", 1)}}
    assert (answer["safe"], answer["complete"]) == (False, True)
    assert [node["broker"] for node in answer["nodes"]] == ["1", "2"]
    (topic,), (application,), (team,), (person,), (group,) = (
        answer[name]["results"] for name in ("topics", "applications", "teams", "people", "groups")
    )
    assert (topic["offline"], topic["no_quorum"], topic["writable"]) == (1, 1, 2)
    assert (application["name"], application["priority"], application["effect"]) == ("checkout", 3, "offline")
    assert (team["name"], team["members"]) == ("payments", ["developer"])
    assert (person["name"], person["email"]) == ("developer", "dev@example.com")
    assert group["topics"] == ["orders"]

    page = viewer.page("/what-if/?host=a")
    for text in ("1 partition goes offline.", "mailto:dev@example.com", "&lt;b&gt;billing", "Loses quorum"):
        assert text in page
    panel = viewer.page(Host.objects.get(name="a").get_absolute_url())
    assert "That hits checkout (priority 3)." in panel
    assert 'href="/what-if/?host=a"' in panel


def test_a_rack_and_a_data_centre_take_all_their_hosts(orders, viewer):
    expected = {"offline": {("orders", 0), ("orders", 1)}, "no_quorum": {("orders", 2), ("orders", 3)}}
    assert slots_by_effect(viewer.read("what-if/?rack=r1&datacenter=east")) == expected
    assert slots_by_effect(viewer.read("what-if/?datacenter=east")) == expected


def test_without_a_kraft_majority_no_leader_is_elected(shop, viewer):
    shop.topic("logs", "43", "34", "13")
    answer = viewer.read("what-if/?datacenter=west")
    assert slots_by_effect(answer) == {"offline": {("logs", 0)}, "no_quorum": {("logs", 1)}}
    assert [note["code"] for note in answer["warnings"]] == ["kraft_majority"]
    assert viewer.read("what-if/?host=d")["safe"] is False


def test_a_group_is_hit_through_its_coordinator(shop, viewer):
    shop.topic("__consumer_offsets", "12", "34")
    shop.topic("__transaction_state", "123", minimum=2)
    # Their hash codes are 97 and 98.
    for name in "ab":
        Group.objects.create(cluster=shop.cluster, name=name)
    answer = viewer.read("what-if/?host=a")
    assert [(row["name"], row["coordinator"]) for row in answer["groups"]["results"]] == [("b", "offline")]
    assert [note["code"] for note in answer["warnings"]] == ["offsets_topic", "transactions_topic"]
    assert "Goes offline" in viewer.page("/what-if/?host=a&q=b")


def test_what_is_broken_already_hits_nobody_anew(shop, orders, viewer):
    Topic.objects.update(layout=[[None, 0, None, ["1"], []], [None, 1, "3", ["3", "4"], ["3"]]])
    answer = viewer.read("what-if/?host=a")
    assert slots_by_effect(answer) == {"already_offline": {("orders", 0)}, "already_no_quorum": {("orders", 1)}}
    assert (answer["safe"], answer["applications"]["count"], answer["groups"]["count"]) == (True, 0, 0)


@pytest.mark.parametrize(
    ("hide", "place", "code", "named"),
    [
        (lambda shop: shop.nodes("3", host=None), "host=a", "unplaced", ["Broker 3"]),
        (lambda shop: shop.nodes("9", host=None), "host=a", "unplaced", ["Controller 9"]),
        (
            lambda _: Host.objects.filter(name="b").update(rack=None),
            "rack=r1&datacenter=east",
            "unplaced",
            ["Broker 3"],
        ),
        (lambda _: Topic.objects.update(settings=None), "host=a", "unread", ["logs"]),
        (lambda _: Cluster.objects.update(polled_status="unreachable"), "host=a", "unseen", []),
        (lambda _: Cluster.objects.update(polled_at=None), "host=a", "unseen", []),
        (lambda shop: shop.cluster.coordinator.delete(), "host=a", "voters", []),
    ],
)
def test_what_is_unknown_is_named_and_never_safe(shop, viewer, hide, place, code, named):
    shop.topic("logs", "13")
    assert viewer.read("what-if/?host=a")["safe"] is True
    hide(shop)
    answer = viewer.read(f"what-if/?{place}")
    assert answer["safe"] is None
    assert slots_by_effect(answer) == {"unknown": {("logs", 0)}}
    assert [(note["code"], note["names"]) for note in answer["unknowns"]] == [(code, named)]
    assert "too much is unknown" in viewer.page(f"/what-if/?{place}")


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("host=nowhere", "The inventory has no “nowhere”"),
        ("host=a&rack=r1", "Name a host, or else"),
        ("rack=r1", "Name the data centre too"),
        ("host=a&effect=bad", "not a valid choice"),
        ("host=a%00", "Null characters"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(shop, viewer, query, cause):
    assert cause in refusal(viewer.get(f"what-if/?{query}"))
    assert cause in viewer.page(f"/what-if/?{query}")


def test_the_page_offers_every_place(shop, viewer, anonymous):
    assert 'value="rack=r1&amp;datacenter=east"' in viewer.page("/what-if/")
    sent = viewer.browser.get("/what-if/", {"place": "rack=r1&datacenter=east", "q": "x"})
    assert sent.url == "/what-if/?rack=r1&datacenter=east&q=x"
    assert anonymous.get("what-if/?host=a").status_code == anonymous.get("readiness/").status_code == 401


def test_lists_page_sort_and_filter(shop, orders, viewer):
    shop.topic("logs", *["1"] * 60)
    first = viewer.read("what-if/?host=a")["partitions"]
    rest = viewer.list(first["next"].partition("/api/v1/")[2])
    rows = [(row["topic"], row["partition"]) for row in first["results"] + rest]
    assert rows == [*(("logs", number) for number in range(60)), ("orders", 0), ("orders", 1)]
    assert viewer.list("what-if/partitions/?host=a&ordering=-partition")[0]["partition"] == 59
    assert viewer.find("what-if/partitions/?host=a&effect=no_quorum")["lost_replicas"] == ["1", "2"]
    for ordering in ("priority", "-priority"):
        assert [row["name"] for row in viewer.list(f"what-if/topics/?host=a&ordering={ordering}")] == ["orders", "logs"]
    assert "Can't order by size" in refusal(viewer.get("what-if/topics/?host=a&ordering=size"))
    assert "1 topic that is hit has no owner" in viewer.page("/what-if/?host=a")
    assert "21 to 40 of 62" in viewer.page("/what-if/?host=a&partitions-page=2&partitions-ordering=-partition")


@pytest.mark.parametrize("url", ["/what-if/?host=a", "/readiness/"])
def test_every_heading_sorts(orders, developer, url):
    links = re.findall(r'href="(\?[^"]*ordering=[^"]*)"', developer.page(url))
    assert len(links) >= 8
    # One request can sort each of the page's tables.
    by_table = {}
    for link in links:
        name, _, value = link.rpartition(";")[2].lstrip("?").partition("=")
        by_table.setdefault(name, []).append(value)
    for turn in range(max(map(len, by_table.values()))):
        query = "&".join(f"{name}=-{values[turn % len(values)].lstrip('-')}" for name, values in by_table.items())
        assert 'aria-sort="descending"' in developer.page(f"{url}{'&' if '?' in url else '?'}{query}")


@pytest.mark.parametrize("url", ["/what-if/?host=a", "/readiness/"])
def test_the_number_of_queries_does_not_grow(shop, orders, checkout, developer, url):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            developer.page(url)
        return len(captured)

    queries()
    few = queries()
    for number in range(10):
        topic = shop.topic(f"more-{number}", "1", "23")
        Registration.objects.create(topic=topic, application=checkout)
        Group.objects.create(cluster=shop.cluster, name=f"more-{number}").subscriptions.create(topic=topic)
        shop.cluster.regions.create(name=f"more-{number}")
    assert queries() == few
