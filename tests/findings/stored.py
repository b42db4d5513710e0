"""Clusters that exist only as stored readings, for what needs no broker."""

from django.utils import timezone

from mqconsole.clusters.models import Cluster
from mqconsole.clusters.places import Host
from mqconsole.monitoring.models import Topic
from tests.findings.reviews import review_now

SOUND = {"min.insync.replicas": ["1", False], "unclean.leader.election.enable": ["false", False]}
UNCLEAN = SOUND | {"unclean.leader.election.enable": ["true", True]}


def stored_cluster(name="shop"):
    """Two sound Kafka brokers, on hosts of their own."""
    now = timezone.now()
    cluster = Cluster.objects.create(name=name, engine="kafka", endpoints=[], polled_status="ok", polled_at=now)
    region = cluster.regions.create(name="default")
    for key in "12":
        cluster.nodes.create(
            key=key, broker=key, address=f"{name}-{key}:9092", role="broker", region=region, status_since=now,
            host=Host.objects.create(name=f"{name}-{key}"), polled_up=True, version="4.3", disk_used=0.1, settings={},
        )  # fmt: skip
    return cluster


def add_topics(cluster, names, settings=UNCLEAN):
    layout = [[None, number, keys[0], keys, keys] for number, keys in enumerate((["1", "2"], ["2", "1"]))]
    fields = {"kind": "user", "layout": layout, "partitions": 2, "replicas": 2, "offline_partitions": 0}
    Topic.objects.bulk_create(Topic(cluster=cluster, name=name, settings=settings, **fields) for name in names)
    reviewed(cluster)


def reviewed(cluster, **topic_fields):
    cluster.topics.update(**topic_fields)
    Cluster.objects.filter(pk=cluster.pk).update(polled_at=timezone.now())
    assert review_now({"id": cluster.pk})
