from tests.cast import body_of, refusal
from tests.shops import on_kafka


def test_developer_makes_and_edits_applications_of_their_own_team_alone(developer, teammate, outsider):
    made = developer.create("applications/", {"name": "refunds", "team": "payments", "priority": 1})
    assert (made["name"], made["team"], made["priority"]) == ("refunds", "payments", 1)
    url = f"applications/{made['id']}/"
    assert outsider.post("applications/", {"name": "spy", "team": "payments"}).status_code == 403
    assert outsider.patch(url, {"team": "search"}).status_code == 403
    assert outsider.delete(url).status_code == 403
    assert [outsider.browser.post(f"/{url}{verb}/").status_code for verb in ("edit", "delete")] == [403, 403]
    assert developer.patch(url, {"team": "search"}).status_code == 403
    assert body_of(teammate.patch(url, {"priority": 4}), 200)["priority"] == 4
    assert teammate.delete(url).status_code == 204


def test_operator_acts_for_every_team(operator, outsider, checkout):
    assert body_of(operator.patch(f"applications/{checkout.pk}/", {"team": "search"}), 200)["team"] == "search"
    assert operator.find("audit/")["details"] == {"team": {"from": "payments", "to": "search"}}


def test_priority_runs_from_one_to_four_and_a_name_is_taken_once(developer):
    for fields in ({"priority": 0}, {"priority": 5}, {"name": "checkout"}, {"name": "two\nlines"}, {"team": "nobody"}):
        body = {"name": "refunds", "team": "payments", **fields}
        assert body_of(developer.post("applications/", body), 400).keys() == fields.keys()


def test_viewer_in_a_team_still_only_reads(admin, developer, checkout):
    admin.patch(f"users/{developer.user.pk}/", {"role": "viewer"})
    assert developer.patch(f"applications/{checkout.pk}/", {"priority": 1}).status_code == 403


@on_kafka
def test_what_others_hang_on_cannot_be_deleted(shop, admin, developer, checkout):
    developer.file("topic.create", shop.about(), application="checkout")
    assert "checkout" in refusal(admin.delete(f"teams/{checkout.team_id}/"), 409)
    assert shop.name in refusal(admin.delete(f"applications/{checkout.pk}/"), 409)
    assert "be deleted while" in admin.browser.post(f"/teams/{checkout.team_id}/delete/").text
    assert admin.delete(f"users/{developer.user.pk}/").status_code == 405
    assert admin.list("audit/?q=.delete") == []


def test_last_admin_stays_one(admin, operator):
    url = f"users/{admin.user.pk}/"
    assert "only admin" in refusal(admin.patch(url, {"role": "viewer"}), 409)
    assert "only admin" in refusal(admin.patch(url, {"is_active": False}), 409)
    admin.patch(f"users/{operator.user.pk}/", {"role": "admin"})
    assert admin.patch(url, {"role": "viewer"}).status_code == 200
