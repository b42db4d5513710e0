"""A stored Kafka cluster with no broker behind it: brokers 1 and 2 share host a, and 3 and 4 have b and c."""

import pytest
from django.utils import timezone

from mqconsole.clusters.models import Cluster
from mqconsole.clusters.places import DataCentre, Host, Rack
from mqconsole.coordinators.models import Coordinator
from mqconsole.monitoring.models import Topic


class Shop:
    def __init__(self):
        now = timezone.now()
        self.cluster = Cluster.objects.create(
            name="shop", engine="kafka", endpoints=["127.0.0.1:1"], polled_status="ok", polled_at=now
        )
        self.region = self.cluster.regions.create(name="default")
        east, west = (DataCentre.objects.create(name=name) for name in ("east", "west"))
        east_rack, west_rack = (Rack.objects.create(name="r1", datacenter=centre) for centre in (east, west))
        hosts = {
            name: Host.objects.create(name=name, rack=rack, datacenter=rack.datacenter)
            for name, rack in {"a": east_rack, "b": east_rack, "c": west_rack, "d": west_rack}.items()
        }
        for key, host in zip("12349", "aabcd", strict=True):
            self.cluster.nodes.create(
                key=key, broker=key, role="controller" if key == "9" else "broker", region=self.region, tps_in=10,
                host=hosts[host], polled_up=True, status_since=now, version="4.3", mode="kraft",
            )  # fmt: skip
        Coordinator.objects.create(cluster=self.cluster, kind="kraft").members.create(
            key="9", polled_status="up", status_since=now
        )

    def topic(self, name, *replicas, minimum=1):
        """Each of `replicas` is one partition's brokers, as in "123"."""
        settings = {"min.insync.replicas": [str(minimum), True], "unclean.leader.election.enable": ["false", False]}
        layout = [[None, number, keys[0], list(keys), list(keys)] for number, keys in enumerate(replicas)]
        return Topic.objects.create(
            cluster=self.cluster, name=name, kind="user", layout=layout, partitions=len(layout), settings=settings
        )

    def nodes(self, keys, **fields):
        self.cluster.nodes.filter(key__in=keys).update(**fields)


@pytest.fixture
def shop(db):
    return Shop()
