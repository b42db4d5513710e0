"""Rows as a poll leaves them. The inventory touches no broker, so most of its tests need none."""

from django.utils import timezone

from mqconsole.clusters.models import Cluster, Node
from mqconsole.clusters.places import Host


def _cluster(name, engine, nodes):
    now = timezone.now()
    cluster = Cluster.objects.create(name=name, engine=engine, endpoints=[], polled_at=now, polled_status="ok")
    region = cluster.regions.create(name="default")
    cluster.regions.create(name="fast")
    Node.objects.bulk_create(
        Node(cluster=cluster, region=region, status_since=now, polled_up=True, **fields) for fields in nodes
    )
    return cluster


def kafka(name="shop", brokers=3):
    """Broker 1 is at shop1.example:9092, and so on."""
    nodes = [
        {"key": str(n), "broker": str(n), "address": f"{name}{n}.example:9092", "role": "broker"}
        for n in range(1, brokers + 1)
    ]
    return _cluster(name, "kafka", nodes)


def rocketmq(name="pay"):
    """broker-a is at 192.0.2.1 and .2, broker-b at .3 and .4, each on port 10911."""
    members = [("broker-a", "master"), ("broker-a", "slave"), ("broker-b", "master"), ("broker-b", "slave")]
    nodes = [
        {"key": f"192.0.2.{n}:10911", "address": f"192.0.2.{n}:10911", "broker": broker, "role": role}
        for n, (broker, role) in enumerate(members, 1)
    ]
    return _cluster(name, "rocketmq", nodes)


def put(host, *nodes):
    row = Host.objects.get_or_create(name=host)[0]
    Node.objects.filter(pk__in=[node.pk for node in nodes]).update(host=row)
    return row
