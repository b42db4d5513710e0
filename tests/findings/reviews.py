"""What the workers would do, done in the test's own thread."""

from mqconsole.clusters.models import Node
from mqconsole.findings.models import Review
from mqconsole.findings.reviewing import review
from mqconsole.monitoring.models import Topic
from tests.cast import body_of
from tests.waiting import wait
from tests.workers import poll


def review_now(cluster):
    Review.objects.update_or_create(cluster_id=cluster["id"], defaults={"wanted": True})
    return review(cluster["id"])


def look_again(cluster):
    """Poll with every setting due, and review."""
    for model in (Node, Topic):
        model.objects.update(settings_read_at=None)
    poll(cluster)
    return review_now(cluster)


def once_seen(cluster, condition):
    return wait(lambda: (look_again(cluster), condition())[1], "the findings to change")


def put_on_hosts(operator, cluster, hosts):
    """One letter for each node that holds messages, in the order of their brokers with masters first."""
    for name in set(hosts) - {host["name"] for host in operator.list("hosts/")}:
        operator.create("hosts/", {"name": name})
    nodes = [node for node in operator.list(f"nodes/?cluster={cluster['name']}") if node["role"] != "controller"]
    nodes.sort(key=lambda node: (node["broker"], node["role"]))
    for node, host in zip(nodes, hosts, strict=True):
        body_of(operator.patch(f"nodes/{node['id']}/", {"host": host}), 200)
    return nodes


def give_profile(admin, cluster, profile):
    region = admin.find(f"regions/?cluster={cluster['name']}")
    return body_of(admin.patch(f"regions/{region['id']}/", {"profile": profile}), 200)
