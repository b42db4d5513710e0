import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from mqconsole.findings.models import Finding
from mqconsole.findings.views import FindingList
from tests.findings.stored import add_topics, reviewed, stored_cluster

MANY = [f"topic-{number:03}" for number in range(120)]
KIND = "/findings/?cluster=shop&kind=unclean_election"


@pytest.fixture
def cluster(db):
    cluster = stored_cluster()
    cluster.nodes.filter(key="1").update(disk_used=0.95)
    add_topics(cluster, ["orders", "<b>bold</b>"])
    return cluster


def test_kinds_come_worst_first_with_a_few_of_each_and_a_kind_is_paged(cluster, viewer):
    add_topics(cluster, MANY)
    page = viewer.page("/findings/")
    assert page.index("kind-disk_filling") < page.index("kind-unclean_election")
    assert (page.count("may lead"), "All 122" in page) == (3, True)
    last = viewer.page(f"{KIND}&page=3")
    assert last.count("may lead") == 22
    assert "&lt;b&gt;bold" in last
    assert "No match" in viewer.page("/findings/?severity=minor")
    assert "Select a valid choice" in viewer.page("/findings/?kind=gremlins")


@pytest.mark.parametrize("url", ["/findings/?cluster=shop", KIND])
def test_the_live_part_is_drawn_as_a_socket_asks_for_it(cluster, operator, rf, url):
    request, view = rf.get(url), FindingList()
    request.user = operator.user
    view.setup(request)
    assert "severity=serious" in view.render_live()


def test_each_page_s_panel_holds_its_own(cluster, viewer):
    full, sound = cluster.nodes.all()
    disks, unclean = "Disks filling up", "Unclean leader election"
    expected = {
        cluster: {disks, unclean},
        full.region: {disks, unclean},
        full: {disks},
        full.host: {disks},
        sound: set(),
        sound.host: set(),
        cluster.topics.get(name="orders"): {unclean},
    }
    for subject, titles in expected.items():
        page = viewer.page(subject.get_absolute_url())
        assert {title for title in (disks, unclean) if title in page} == titles, subject
        assert ("No open findings" in page) == (not titles)
    assert viewer.find(f"findings/?node={full.address}")["kind"] == "disk_filling"
    assert viewer.list("findings/?host=nowhere") == []
    assert "Critical</span> <strong>1<" in viewer.page("/")


def test_an_operator_accepts_and_reopens_by_page_and_a_viewer_can_not(cluster, operator, viewer):
    finding = Finding.objects.get(subject="orders")
    one, whole = f"/findings/{finding.pk}/", f"/clusters/{cluster.pk}/findings/unclean_election/"
    for url in (one, whole):
        assert f"{url}accept/" in operator.page(KIND)
        assert f"{url}accept/" not in viewer.page(KIND)
        assert viewer.browser.post(f"{url}accept/", {"reason": "Mine."}).status_code == 403
        assert viewer.browser.post(f"{url}reopen/").status_code == 403
    # It would accept more than the list shows.
    assert f"{whole}accept/" not in operator.page(f"{KIND}&q=e")
    assert "the 2 that are open now" in operator.page(f"{whole}accept/")
    assert "required" in operator.browser.post(f"{one}accept/", {"reason": " "}).text

    operator.browser.post(f"{one}accept/", {"reason": "Known & meant."})
    assert "1 accepted" in viewer.page("/findings/")
    assert "Known &amp; meant." in viewer.page(finding.subject_url)
    assert "1 finding is accepted" in operator.browser.post(f"{whole}accept/", {"reason": "All."}, follow=True).text
    assert f"{whole}reopen/" in operator.page(f"{KIND}&state=accepted")
    for url in (one, whole):
        assert "open again" in operator.browser.post(f"{url}reopen/", follow=True).text
    assert not Finding.objects.filter(state="accepted").exists()


def test_query_counts_do_not_grow_with_the_findings(cluster, operator):
    urls = ["/findings/", KIND, "/", cluster.get_absolute_url(), "/api/v1/findings/", "/api/v1/findings/summary/"]

    def counts():
        for url in urls:
            with CaptureQueriesContext(connection) as queries:
                operator.page(url)
            yield len(queries)

    list(counts())
    few = list(counts())
    add_topics(cluster, MANY)
    cluster.nodes.update(host=None)
    reviewed(cluster)
    assert list(counts()) == few
