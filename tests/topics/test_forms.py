from tests.shops import on_kafka
from tests.workers import run_job

pytestmark = on_kafka


def apply(person, shop, **fields):
    form = {"name": shop.name, "cluster": "shop", "application": "checkout", **fields}
    return person.browser.post("/topics/apply/", form, follow=True)


def test_topic_is_applied_for_approved_changed_and_deleted_on_pages_alone(lab, developer, operator):
    def approve(filed):
        url = filed.redirect_chain[-1][0]
        assert url in operator.page("/inbox/")
        assert "Approved." in operator.browser.post(f"{url}approve/", follow=True).text
        assert run_job({"id": int(url.split("/")[2])}).state == "done"
        assert lab.name in developer.page(url)

    approve(apply(developer, lab, partitions=2, retention_hours="1.5", config="# small\n max.message.bytes = 5000\r\n"))
    assert developer.find("requests/")["plan"]["details"]["config"] == {
        "max.message.bytes": "5000",
        "retention.ms": "5400000",
    }
    url = f"/topics/{lab.topic()['id']}/"
    approve(developer.browser.post(f"{url}change/", {"partitions": 4, "config": "retention.ms="}, follow=True))
    assert lab.partitions_on_brokers() == 4
    approve(developer.browser.post(f"{url}delete/", follow=True))
    assert lab.partitions_on_brokers() is None


def test_preview_shows_the_plan_and_files_nothing(shop, developer):
    assert "With one replica" in apply(developer, shop, replicas=1, preview="1").text
    assert developer.list("requests/") == []


def test_refusal_is_shown_on_the_form_with_the_input_kept(shop, developer):
    for cause, fields in {
        "already exists": {"name": "orders"},
        "Null characters": {"name": "a\0b"},
        "Line 1 is not name=value": {"config": "compact"},
        "Line 2 sets a again": {"config": "a=1\na=2"},
        "is not a setting": {"config": "保留=1"},
        "no more than 10000": {"config": "a=" + "1" * 20_000},
        "not both": {"config": "retention.ms=5", "retention_hours": 1},
        "Enter a number": {"retention_hours": "inf"},
    }.items():
        page = apply(developer, shop, reason="Typed with care", **fields).text
        assert cause in page
        assert "Typed with care" in page, cause
    assert developer.list("requests/") == []


def test_outsider_is_offered_and_allowed_no_change(lab, create_owned, teammate, outsider):
    create_owned()
    url = f"/topics/{lab.topic()['id']}/"
    assert f"{url}delete/" in teammate.page(url)
    assert f"{url}delete/" not in outsider.page(url)
    assert [outsider.browser.post(url + verb).status_code for verb in ("change/", "delete/")] == [403, 403]
    assert "valid choice" in apply(outsider, lab, name="other").text
