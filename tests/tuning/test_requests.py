import html
import re
from collections import Counter

from django.urls import reverse

from mqconsole.clusters.models import Cluster, Node
from mqconsole.simulator.control import RequestKind
from mqconsole.workflow.models import Request
from tests.cast import refusal
from tests.tuning.doing import approve, approved, make_region, setting
from tests.workers import poll

KIND = "broker.configure"


def values(admin, cluster, name):
    return Counter(share["value"] for share in setting(admin, cluster, name)["values"] for _ in share["nodes"])


def codes(request):
    return {finding["code"] for finding in request["findings"]}


def test_a_region_is_changed_shown_at_once_and_can_be_changed_back(logs, admin):
    make_region(logs, "safe", "reliability", ["1", "2"])
    name = "log.flush.interval.messages"
    spec = {"cluster": "logs", "region": "safe", "config": {name: 1}}

    assert approved(admin, spec).state == "done"
    assert values(admin, "logs", name) == {"1": 2, str(2**63 - 1): 1}
    assert setting(admin, "logs", name)["state"] == "by_profile"
    assert "already have" in refusal(admin.ask(KIND, spec))

    back = admin.file(KIND, {"cluster": "logs", "nodes": ["2"], "config": {name: None}})
    assert "profile" in codes(back)
    assert approve(admin, back).state == "done"
    assert values(admin, "logs", name) == {"1": 1, str(2**63 - 1): 2}
    assert setting(admin, "logs", name)["state"] == "drift"


def test_what_cannot_be_done_is_refused_with_its_cause(logs, simulator, admin, developer):
    fine = {"cluster": "logs", "config": {"num.io.threads": "12"}}
    for change, cause in [
        ({"config": {}}, "at least one setting"),
        ({"config": {"auto.create.topics.enable": True}}, "server.properties"),
        ({"config": {"num.io.threads": "99"}}, "double"),
        ({"config": {"min.insync.replicas": "2"}}, "each topic"),
        ({"region": "nowhere"}, "no broker in a region named nowhere"),
        ({"nodes": ["1", "1001"]}, "Not among the brokers of logs: 1001"),
        ({"nodes": []}, "at least 1"),
    ]:
        assert cause in refusal(admin.ask(KIND, fine | change))
    assert "hunter" not in refusal(admin.ask(KIND, fine | {"config": {"ssl.key.password": "hunter23"}}))
    assert "operator" in refusal(developer.ask(KIND, fine, application="checkout"), 403)
    assert developer.browser.get(reverse("broker-configure", args=[logs["id"]])).status_code == 403
    simulator.control.stop_broker("logs", "3")
    assert "Broker 3 can't be read" in refusal(admin.ask(KIND, fine))
    Cluster.objects.update(read_only=True)
    assert "read-only" in refusal(admin.ask(KIND, fine))


def test_a_plan_that_no_longer_holds_changes_nothing(logs, admin):
    stale = admin.file(KIND, {"cluster": "logs", "config": {"num.io.threads": "12"}})
    approved(admin, {"cluster": "logs", "nodes": ["3"], "config": {"num.io.threads": "10"}})

    ended = approve(admin, stale)

    assert ended.state == "failed"
    assert "is now 10, not 16" in ended.error
    assert values(admin, "logs", "num.io.threads") == {"8": 2, "10": 1}


def test_a_change_whose_answer_was_lost_is_repeated(trade, simulator, admin):
    request = admin.file(KIND, {"cluster": "trade", "config": {"fileReservedTime": "12"}})
    assert "retention_cut" in codes(request)
    simulator.control.fail_next("trade", RequestKind.CHANGE_SETTINGS, applied=True)

    ended = approve(admin, request)

    assert [step.attempts for step in ended.steps.all()] == [1, 2, 1, 1, 1]
    assert values(admin, "trade", "fileReservedTime") == {"12": 4}


def test_a_change_waits_visibly_until_its_broker_restarts_or_it_is_undone(trade, simulator, admin):
    master, slave = (Node.objects.get(broker="broker-a", role=role) for role in ("master", "slave"))
    request = admin.file(KIND, {"cluster": "trade", "nodes": ["broker-a"], "config": {"traceTopicEnable": True}})
    assert "restart" in codes(request)
    approve(admin, request)

    def waiting():
        poll(trade)
        shares = setting(admin, "trade", "traceTopicEnable")["values"]
        return {node for share in shares if share["running"] == "false" for node in share["nodes"]}

    assert waiting() == {master.address, slave.address}
    assert "waits for a restart" in admin.page(master.get_absolute_url())
    simulator.control.stop_broker("trade", master.key)
    simulator.control.start_broker("trade", master.key)
    assert waiting() == {slave.address}

    undo = admin.file(KIND, {"cluster": "trade", "nodes": [slave.address], "config": {"traceTopicEnable": False}})
    assert "restart" not in codes(undo)
    approve(admin, undo)
    assert waiting() == set()

    simulator.stop()
    simulator.start()
    Node.objects.update(settings=None, settings_read_at=None)
    poll(trade)
    assert values(admin, "trade", "traceTopicEnable") == {"true": 1, "false": 3}


def test_going_back_is_another_change_once_the_broker_has_restarted(trade, simulator, admin):
    master = Node.objects.get(broker="broker-a", role="master")
    spec = {"cluster": "trade", "nodes": [master.address]}
    approved(admin, spec | {"config": {"maxMessageSize": "8388608"}})
    undo = admin.file(KIND, spec | {"config": {"maxMessageSize": "4194304"}})
    simulator.control.stop_broker("trade", master.key)
    simulator.control.start_broker("trade", master.key)

    assert "has restarted since" in approve(admin, undo).error
    assert values(admin, "trade", "maxMessageSize") == {"8388608": 1, "4194304": 3}


def test_the_button_brings_a_region_to_its_profile(trade, admin):
    make_region(trade, "safe", "reliability", ["broker-a"])
    page = admin.page(reverse("cluster", args=[trade["id"]]))
    url = html.unescape(re.search(r'href="([^"]+)">Bring safe to its profile', page)[1])
    posted = admin.browser.get(url).context["form"].initial

    assert "fails every send" in admin.browser.post(url, posted).text
    assert "after a restart" in admin.browser.post(url, posted | {"override": "on", "preview": ""}).text
    admin.browser.post(url, posted | {"override": "on"})
    assert approve(admin, {"id": Request.objects.get().pk}).state == "done"

    assert admin.list("broker-settings/?cluster=trade&state=drift") == []
    assert values(admin, "trade", "brokerRole") == {"SYNC_MASTER": 1, "ASYNC_MASTER": 1, "SLAVE": 2}
    groups = admin.list("broker-groups/?cluster=trade")
    assert [(group["mode"], group["replication"], group["flush"]) for group in groups] == [
        ("master-slave", "synchronous", "ASYNC_FLUSH"),
        ("master-slave", "asynchronous", "ASYNC_FLUSH"),
    ]


def test_a_link_that_names_an_unknown_node_does_not_come_to_mean_all(logs, admin):
    query = {"region": "default", "nodes": ["gone:9092"], "config": ["num.io.threads=12", "log.retention.ms=1000"]}
    url = reverse("broker-configure", args=[logs["id"]], query=query)
    initial = admin.browser.get(url).context["form"].initial

    assert initial["config"] == "num.io.threads=12\nlog.retention.ms=1000"
    assert "Not among the brokers of default: gone:9092" in admin.browser.post(url, initial).text
