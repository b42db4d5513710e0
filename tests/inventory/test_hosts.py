import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from mqconsole.accounts.models import AuditEntry
from mqconsole.clusters.models import Node
from mqconsole.clusters.places import DataCentre, Host, Rack
from tests.cast import body_of, refusal
from tests.inventory import fleet

H1 = {"name": "h1", "rack": "A1", "datacenter": "南京"}


def test_a_host_makes_its_rack_and_data_centre_on_first_use(operator):
    host = operator.create("hosts/", H1)
    operator.create("hosts/", H1 | {"name": "h2"})

    assert host.items() >= (H1 | {"node_count": 0}).items()
    assert operator.find("racks/").items() >= {"name": "A1", "datacenter": "南京", "host_count": 2}.items()
    assert operator.find("datacenters/").items() >= {"rack_count": 1, "host_count": 2}.items()


def test_a_patch_changes_only_what_it_names(operator):
    path = f"hosts/{operator.create('hosts/', H1)['id']}/"

    assert body_of(operator.patch(path, {"notes": "old"}), 200).items() >= H1.items()
    assert body_of(operator.patch(path, {"rack": None}), 200).items() >= {"rack": None, "datacenter": "南京"}.items()


@pytest.mark.parametrize(
    ("body", "cause"),
    [(H1, "already exists"), ({"name": "h2", "rak": "A1"}, "Unknown field"), ({"name": "h2", "rack": "a\nb"}, "rack")],
)
def test_a_bad_host_is_refused_with_its_cause(operator, body, cause):
    operator.create("hosts/", H1)
    assert cause in refusal(operator.post("hosts/", body))


def test_only_what_is_empty_can_be_deleted(operator, shop):
    host, rack, centre = operator.create("hosts/", H1), operator.find("racks/"), operator.find("datacenters/")
    node = shop.nodes.first()
    fleet.put("h1", node)
    paths = [f"hosts/{host['id']}/", f"racks/{rack['id']}/", f"datacenters/{centre['id']}/"]

    for path, holder in zip(paths, ["Broker 1", "h1", "A1"], strict=True):
        assert holder in refusal(operator.delete(path), 409)
    operator.patch(f"nodes/{node.pk}/", {"host": None})
    assert [operator.delete(path).status_code for path in paths] == [204] * 3


@pytest.mark.parametrize("datacenter", ["南京", None])
def test_a_rack_is_renamed_unless_its_neighbour_has_the_name(operator, datacenter):
    operator.create("hosts/", H1 | {"datacenter": datacenter})
    operator.create("hosts/", {"name": "h2", "rack": "A2", "datacenter": datacenter})
    path = f"racks/{operator.find('racks/?name=A1')['id']}/"

    assert "Another rack" in refusal(operator.patch(path, {"name": "A2"}))
    assert operator.patch(path, {"name": "B1"}).status_code == 200
    assert operator.find("hosts/?rack=B1")["name"] == "h1"


def test_a_node_takes_a_host_a_kind_and_a_region(operator, shop):
    operator.create("hosts/", H1)
    node = operator.find("nodes/?broker=2")
    assert [node[name] for name in ("host", "kind", "host_rack", "host_datacenter")] == [None] * 4

    changed = body_of(operator.patch(f"nodes/{node['id']}/", {"host": "h1", "kind": "virtual", "region": "fast"}), 200)

    expected = {"host": "h1", "kind": "virtual", "region": "fast", "host_rack": "A1", "host_datacenter": "南京"}
    assert changed.items() >= expected.items()
    assert operator.find("nodes/?host=h1") == changed
    assert len(operator.list("nodes/?has_host=false")) == 2
    assert AuditEntry.objects.get(action="node.update").details["host"] == {"from": "", "to": "h1"}


def test_a_broker_group_changes_region_as_a_whole(operator, pay):
    operator.patch(f"nodes/{pay.nodes.first().pk}/", {"region": "fast"})
    assert [node["broker"] for node in operator.list("nodes/?region=fast")] == ["broker-a", "broker-a"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"host": "h9"}, "no host named h9"),
        ({"region": "theirs"}, "It has: default, fast"),
        ({"region": None}, "region"),
        ({"kind": "cloud"}, "kind"),
        ({"address": "x:1"}, "Unknown field"),
        ([], "dictionary"),
    ],
)
def test_a_bad_change_to_a_node_is_refused_with_its_cause(operator, shop, pay, body, cause):
    pay.regions.create(name="theirs")
    assert cause in refusal(operator.patch(f"nodes/{shop.nodes.first().pk}/", body))


def test_a_developer_reads_and_cannot_write(operator, developer, shop):
    host, rack, node = operator.create("hosts/", H1), operator.find("racks/"), shop.nodes.first()

    assert developer.find("hosts/") == host
    refused = [
        developer.post("hosts/", {"name": "h2"}),
        developer.delete(f"hosts/{host['id']}/"),
        developer.patch(f"racks/{rack['id']}/", {"name": "B"}),
        developer.patch(f"nodes/{node.pk}/", {"host": "h1"}),
        developer.browser.post(f"/nodes/{node.pk}/edit/", {"host": host["id"], "region": node.region_id}),
    ]
    assert {response.status_code for response in refused} == {403}


def test_the_pages_add_edit_and_delete(operator, shop):
    post, node = operator.browser.post, shop.nodes.first()
    post("/hosts/add/", H1)
    host = Host.objects.get()
    assert 'value="A1"' in operator.page(f"/hosts/{host.pk}/edit/")

    assert "h1" in operator.page(f"/nodes/{node.pk}/edit/")
    post(f"/nodes/{node.pk}/edit/", {"host": host.pk, "kind": "physical", "region": node.region_id})
    post(f"/racks/{Rack.objects.get().pk}/edit/", {"name": "B7"})
    post(f"/datacenters/{DataCentre.objects.get().pk}/edit/", {"name": "北京"})
    assert "h1</a> · B7 · 北京" in operator.page(f"/nodes/{node.pk}/")
    assert "B7" in operator.page("/racks/")
    assert "北京" in operator.page("/datacenters/")
    assert "while it has these" in post(f"/hosts/{host.pk}/delete/").text

    post(f"/nodes/{node.pk}/edit/", {"region": node.region_id})
    post(f"/hosts/{host.pk}/delete/")
    assert not Host.objects.exists()


def test_a_hosts_page_has_its_nodes_from_every_cluster(viewer, shop, pay):
    host = fleet.put("h1", *shop.nodes.all()[:2], pay.nodes.first())
    page = viewer.page(host.get_absolute_url())

    assert "broker-a master" in page
    assert "2 nodes of shop share this host" in page
    assert "nodes of pay share" not in page


def test_hosts_with_nodes_down_come_first(viewer, shop):
    first, second, _third = shop.nodes.all()
    fleet.put("a-well", first)
    fleet.put("b-ill", second)
    Node.objects.filter(pk=second.pk).update(polled_up=False)
    page = viewer.page("/hosts/")

    assert page.index("b-ill") < page.index("a-well")
    assert "1 node has no host" in page
    assert [host["nodes_down"] for host in viewer.list("hosts/?cluster=shop")] == [0, 1]


@pytest.mark.parametrize(
    "url",
    [
        "/map/",
        "/map/?by=place",
        "/hosts/",
        "/nodes/",
        "/racks/",
        "/api/v1/hosts/export/",
        "/api/v1/hosts/",
        "/api/v1/nodes/",
        "/api/v1/racks/",
    ],
)
def test_queries_do_not_grow_with_the_fleet(viewer, url):
    def queries_with(name, brokers):
        centre = DataCentre.objects.create(name=name)
        for node in fleet.kafka(name, brokers).nodes.all():
            rack = Rack.objects.create(name=node.broker, datacenter=centre)
            Host.objects.create(name=node.address, rack=rack, datacenter=centre).nodes.add(node)
        viewer.page(url)
        with CaptureQueriesContext(connection) as queries:
            viewer.page(url)
        return len(queries)

    assert queries_with("small", 1) == queries_with("large", 12)


def test_one_machine_cannot_be_entered_under_two_spellings(operator):
    operator.create("hosts/", {"name": "nj1-h01"})
    assert "nj1-h01 already exists" in refusal(operator.post("hosts/", {"name": "NJ1-H01"}))
