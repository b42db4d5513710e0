import logging

import pytest
from django.db import connection

from mqconsole.clusters.models import Cluster
from tests.cast import body_of, refusal
from tests.services.listeners import closed_port
from tests.shops import BROKER_PASSWORD, on_kafka
from tests.workers import run_job


@pytest.fixture
def guarded(open_shop, engine):
    return open_shop(f"{engine}-guarded")


def form_of(shop, **fields):
    form = {
        "name": "shop",
        "engine": shop.spec.engine,
        "endpoints": shop.cluster["endpoints"][0],
        "username": "console",
    }
    return form | {"verify_hostname": "on", "sasl_mechanism": "PLAIN" if shop.kafka else ""} | fields


def whole_database():
    with connection.cursor() as cursor:
        return repr(
            [cursor.execute(f'SELECT * FROM "{table}"').fetchall() for table in connection.introspection.table_names()]
        )


def test_password_is_in_no_answer_page_audit_row_log_or_column(open_shop, engine, admin, caplog):
    caplog.set_level(logging.DEBUG)
    shop = open_shop(f"{engine}-guarded")
    assert shop.cluster["status"] == "ok"
    request = admin.file("topic.create", shop.about())
    admin.act("approve", request)
    assert run_job(request).state == "done"
    node, edit = admin.find(f"nodes/?address={shop.nodes[0].address}"), f"/{shop.url}edit/"
    wrong = f"{BROKER_PASSWORD}-mistyped"
    responses = [
        *(admin.get(path) for path in ("clusters/", shop.url, "audit/", "requests/", f"nodes/{node['id']}/settings/")),
        admin.post(f"{shop.url}test/"),
        admin.patch(shop.url, {"security": {"password": wrong}}),
        admin.patch(shop.url, {"security": {"password": [wrong], "pasword": wrong}}),
        admin.patch(shop.url, {"security": wrong}),
        *(admin.browser.get(url) for url in ("/", f"/{shop.url}", edit, "/audit/", f"/nodes/{node['id']}/")),
        admin.browser.post(edit, form_of(shop, password=wrong)),
        admin.browser.post(edit, form_of(shop, password=BROKER_PASSWORD, client_key=wrong, name="")),
    ]
    assert {response.status_code for response in responses} == {200, 400}
    texts = [response.text for response in responses]
    for text in (*texts, caplog.text, whole_database(), repr(Cluster.objects.get().connection())):
        assert BROKER_PASSWORD not in text


def test_edit_that_leaves_the_password_out_keeps_it(guarded, admin):
    assert admin.patch(guarded.url, {"environment": "test"}).status_code == 200
    assert admin.browser.post(f"/{guarded.url}edit/", form_of(guarded, read_only="on")).status_code == 302
    guarded.poll()
    assert (guarded.read()["status"], guarded.read()["read_only"]) == ("ok", True)


@on_kafka
def test_stored_password_is_not_sent_to_a_new_endpoint(guarded, admin):
    with closed_port() as address:
        assert "Enter the password again" in refusal(admin.patch(guarded.url, {"endpoints": [address]}))


def test_wrong_secret_key_is_named_and_the_password_can_be_entered_again(guarded, admin, settings):
    settings.SECRET_KEY = "another-key-" * 5
    guarded.poll()
    cluster = guarded.read()
    assert cluster["status"] == "unreachable"
    assert "another secret key" in cluster["problems"][0]
    assert "another secret key" in admin.page(f"/{guarded.url}")
    assert "another secret key" in refusal(admin.post(f"{guarded.url}test/"), 409)
    assert "another secret key" in refusal(admin.ask("topic.create", guarded.about()), 409)
    assert admin.browser.post(f"/{guarded.url}edit/", form_of(guarded, password=BROKER_PASSWORD)).status_code == 302
    guarded.poll()
    assert guarded.read()["status"] == "ok"


@on_kafka
def test_edit_under_a_wrong_key_keeps_the_credentials_for_when_it_is_restored(guarded, admin, settings):
    original, settings.SECRET_KEY = settings.SECRET_KEY, "another-key-" * 5
    assert admin.patch(guarded.url, {"environment": "test"}).status_code == 200
    settings.SECRET_KEY = original
    assert body_of(admin.post(f"{guarded.url}test/"), 200)["usable"]


@pytest.mark.parametrize(
    ("engine", "security", "cause"),
    [
        ("kafka", {"username": "console"}, "both the user name and the password"),
        ("kafka", {"username": "console", "password": "x"}, "SASL mechanism"),
        ("rocketmq", {"username": "console", "password": "x", "sasl_mechanism": "PLAIN"}, "no SASL"),
        ("kafka", {"ca_certificate": "x"}, "need TLS"),
        ("kafka", {"tls": True, "client_key": "x"}, "both the client certificate and its key"),
        ("kafka", {"tls": True, "ca_certificate": "not PEM"}, "certificate"),
        ("kafka", {"tls": True, "ca_certificate": "证书"}, "certificate"),
        ("kafka", {"tls": True, "client_certificate": "x", "client_key": "é", "client_key_password": "é" * 900}, "key"),
    ],
)
def test_security_that_cannot_work_is_refused(admin, engine, security, cause):
    with closed_port() as address:
        body = {"name": "shop", "engine": engine, "endpoints": [address], "security": security}
        assert cause in str(body_of(admin.post("clusters/", body), 400)["security"])
