import re
from datetime import timedelta

import pytest
from django.utils import timezone

from mqconsole.clusters.models import Cluster, Node
from tests.inventory import fleet


def paints(page):
    """Each node's shade and its text, in the order drawn."""
    return re.findall(r'class="map-node shade-([\w-]+)".*?<b>(.*?)</b>', page)


def set_nodes(cluster, **columns):
    for node, *values in zip(cluster.nodes.all(), *columns.values(), strict=True):
        Node.objects.filter(pk=node.pk).update(**dict(zip(columns, values, strict=True)))


def test_health_has_a_word_beside_each_colour(viewer, shop):
    set_nodes(shop, polled_up=[True, True, False], problem=["", "Slow.", "Refused."])
    assert paints(viewer.page("/map/")) == [("well", "Up"), ("warning", "Trouble"), ("down", "Down")]


def test_load_is_shaded_in_round_steps_up_to_the_busiest(viewer, shop):
    set_nodes(shop, tps_in=[0, 1150, None], tps_in_complete=[True] * 3)
    page = viewer.page("/map/?colour=load")

    assert paints(page) == [("load-0", "0"), ("load-3", "1,150"), ("unknown", "unknown")]
    assert "from 900" in page


def test_disks_are_shaded_at_the_marks(viewer, shop):
    set_nodes(shop, disk_used=[0.749, 0.85, 0.9])
    assert paints(viewer.page("/map/?colour=disk")) == [("well", "74%"), ("high", "85%"), ("full", "90%")]


@pytest.mark.parametrize("colour", ["health", "load", "disk"])
def test_old_readings_are_unknown(viewer, shop, colour):
    Node.objects.update(tps_in=5, disk_used=0.5)
    Cluster.objects.update(polled_at=timezone.now() - timedelta(hours=1))
    assert paints(viewer.page(f"/map/?colour={colour}")) == [("unknown", "unknown")] * 3


@pytest.mark.parametrize("by", ["cluster", "place"])
def test_a_host_is_marked_only_where_one_cluster_shares_it(viewer, shop, pay, by):
    first, second, third = shop.nodes.all()
    fleet.put("h1", first, second)
    fleet.put("h2", third, pay.nodes.first())
    page = viewer.page(f"/map/?by={by}")

    assert page.count("map-shared") == page.count("Shared by 2 nodes") == 1
    assert "3 with no host" in page
    assert len(paints(page)) == 7


def test_a_host_is_marked_in_each_region_that_shares_it(viewer, shop):
    fleet.put("h1", *shop.nodes.all()[:2])
    shop.nodes.filter(key="1").update(region=shop.regions.get(name="fast"))
    assert viewer.page("/map/").count("Shared by 2, across regions") == 2


def test_the_map_narrows_to_a_cluster(viewer, shop, pay):
    fleet.put("spare")

    assert "spare" in viewer.page("/map/?by=place")
    assert "spare" not in viewer.page("/map/?by=place&cluster=pay")
    assert len(paints(viewer.page("/map/?cluster=pay&colour=plaid"))) == 4
    assert "No match" in viewer.page("/map/?cluster=none")
