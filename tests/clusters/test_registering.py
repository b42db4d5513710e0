import pytest

from mqconsole.clusters.models import Cluster
from mqconsole.monitoring.models import HistoryBlock, Topic
from tests.cast import body_of, refusal
from tests.services.listeners import closed_port, http_server, silent_server
from tests.shops import on_kafka
from tests.workers import run_job


@pytest.fixture(autouse=True)
def _patient(settings):
    settings.BROKER_TIMEOUT_SECONDS = 20


def causes(test):
    return {problem["cause"] for problem in test["problems"]}


def try_out(admin, engine, endpoints, **fields):
    body = {"name": "shop", "engine": engine, "endpoints": endpoints, **fields}
    return body_of(admin.post("clusters/?dry_run=true", body), 200)


def test_three_fields_register_a_cluster(admin, fleet, engine):
    cluster = admin.register("shop", engine, fleet.endpoints(f"{engine}-shop"))
    assert [cluster[name] for name in ("engine", "read_only", "second_person", "status")] == [
        *(engine, False, False, "unknown")
    ]
    assert cluster["broker_cluster"] == (None if engine == "kafka" else "rocketmq-shop")
    assert (cluster["connection_test"]["usable"], cluster["connection_test"]["problems"]) == (True, [])
    assert "name" in body_of(
        admin.post("clusters/", {key: cluster[key] for key in ("name", "engine", "endpoints")}), 400
    )


def test_dry_run_tests_and_registers_nothing(admin, fleet, engine):
    assert try_out(admin, engine, fleet.endpoints(f"{engine}-shop"))["usable"]
    assert admin.list("clusters/") == []


@pytest.mark.parametrize(
    ("listener", "cause"), [(closed_port, "refused"), (silent_server, "timed_out"), (http_server, "wrong_engine")]
)
def test_connection_test_says_what_is_at_the_address(admin, engine, settings, listener, cause):
    if cause == "timed_out":
        settings.BROKER_TIMEOUT_SECONDS = 0.2
    with listener() as address:
        test = try_out(admin, engine, [address])
    assert (test["usable"], causes(test)) == (False, {cause})
    assert address in test["problems"][0]["message"]


@pytest.mark.parametrize(
    ("engine", "simulated", "fields", "cause"),
    [
        ("kafka", "rocketmq-shop", {}, "wrong_engine"),
        ("rocketmq", "kafka-shop", {}, "wrong_engine"),
        ("kafka", "kafka-shop", {"security": {"tls": True}}, "tls"),
        ("kafka", "kafka-guarded", {}, "authentication"),
        (
            "kafka",
            "kafka-guarded",
            {"security": {"sasl_mechanism": "PLAIN", "username": "console", "password": "wrong"}},
            "authentication",
        ),
        ("rocketmq", "rocketmq-guarded", {"security": {"username": "console", "password": "wrong"}}, "authentication"),
        ("rocketmq", "east", {}, "wrong_cluster"),
        ("rocketmq", "east", {"broker_cluster": "north"}, "wrong_cluster"),
    ],
)
def test_settings_that_are_proved_wrong_are_refused(admin, fleet, engine, simulated, fields, cause):
    body = {"name": "shop", "engine": engine, "endpoints": fleet.endpoints(simulated)[:1], **fields}
    refused = body_of(admin.post("clusters/", body), 400)
    assert causes(refused["connection_test"]) == {cause}
    assert refused["detail"]
    assert admin.list("clusters/") == []


def test_shared_name_servers_offer_their_clusters(admin, fleet):
    assert try_out(admin, "rocketmq", fleet.endpoints("east"))["broker_clusters"] == ["east", "west"]


@on_kafka
def test_advertised_address_that_does_not_answer_is_named(shop, admin, operator):
    admin.patch(shop.url, {"endpoints": [shop.nodes[0].address]})
    shop.hang(1)
    test = body_of(operator.post(f"{shop.url}test/"), 200)
    assert ("advertised_address", shop.nodes[1].address) in [(p["cause"], p["address"]) for p in test["problems"]]


def test_endpoints_are_taken_as_people_paste_them(admin, fleet):
    endpoints = fleet.endpoints("kafka-shop")
    pasted = [f" {endpoints[0]},{endpoints[1]};\n{endpoints[2]}", endpoints[0]]
    assert admin.register("shop", "kafka", pasted)["endpoints"] == endpoints


@pytest.mark.parametrize(
    ("endpoints", "cause"),
    [
        ([], "between 1 and 50"),
        ([f"127.0.0.1:{70_000 + number}" for number in range(51)], "between 1 and 50"),
        (["127.0.0.1"], "not host:port"),
        (["127.0.0.1:0"], "from 1 to 65535"),
        (["127.0.0.1:65536"], "from 1 to 65535"),
        (["PLAINTEXT://127.0.0.1:0"], "no prefix"),
        ("127.0.0.1:0", "list"),
    ],
)
def test_bad_endpoints_are_refused(admin, endpoints, cause):
    assert cause in refusal(admin.post("clusters/", {"name": "shop", "engine": "kafka", "endpoints": endpoints}))


def test_edit_cannot_turn_a_cluster_into_another(shop, admin, fleet, engine):
    assert "engine" in body_of(admin.patch(shop.url, {"engine": "rocketmq" if shop.kafka else "kafka"}), 400)
    assert "broker_cluster" in body_of(admin.patch(shop.url, {"broker_cluster": "east"}), 400)
    moved = body_of(admin.patch(shop.url, {"endpoints": fleet.endpoints(f"{engine}-lab")}), 400)
    assert causes(moved["connection_test"]) == {"wrong_cluster"}
    assert shop.read() == shop.cluster


def test_what_was_read_can_be_put_back_under_a_new_name(shop, admin):
    request = admin.file("topic.create", shop.about())
    assert body_of(admin.call("PUT", shop.url, shop.cluster | {"name": "store"}), 200)["name"] == "store"
    assert admin.find("requests/?cluster=store")["id"] == request["id"]
    assert admin.find("audit/?action=cluster.update")["details"] == {"name": {"from": "shop", "to": "store"}}


def test_read_only_cluster_is_watched_and_takes_no_request(open_shop, engine, admin):
    shop = open_shop(f"{engine}-shop", read_only=True)
    assert shop.group("billing")["lag"] == 150
    for kind, spec in [("create", shop.about()), ("update", shop.about("orders")), ("delete", shop.about("orders"))]:
        assert "read-only" in refusal(admin.ask(f"topic.{kind}", spec))
    assert "Request deletion" not in admin.page(f"/topics/{shop.topic('orders')['id']}/")


@on_kafka
def test_cluster_is_removed_once_no_request_is_open_and_its_requests_stay_readable(lab, admin, checkout):
    done, pending = (admin.file("topic.create", lab.about(name), application="checkout") for name in (lab.name, "b"))
    admin.act("approve", done)
    run_job(done)
    assert f"#{pending['id']}" in refusal(admin.delete(lab.url), 409)
    admin.act("withdraw", pending)
    assert admin.delete(lab.url).status_code == 204
    assert not any(model.objects.exists() for model in (Cluster, Topic, HistoryBlock))
    assert lab.name in admin.page(f"/requests/{done['id']}/")
    assert lab.partitions_on_brokers() == 3


def test_node_that_is_down_for_good_can_be_forgotten(open_shop, engine, operator):
    shop = open_shop(f"{engine}-lab")
    node = operator.find(f"nodes/?address={shop.nodes[2].address}")
    assert "is up" in refusal(operator.delete(f"nodes/{node['id']}/"), 409)
    shop.stop(2)
    shop.poll()
    assert operator.delete(f"nodes/{node['id']}/").status_code == 204
    shop.poll()
    assert operator.list(f"nodes/?address={node['address']}") == []


def test_page_registers_a_cluster_that_is_down_only_when_told_to(admin):
    with closed_port() as address:
        form = {"name": "shop", "engine": "kafka", "endpoints": address}
        assert "refused" in admin.browser.post("/clusters/add/", form).text
        assert admin.list("clusters/") == []
        assert admin.browser.post("/clusters/add/", form | {"anyway": "1"}).status_code == 302
    assert admin.find("clusters/")["endpoints"] == [address]
