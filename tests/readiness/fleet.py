"""Says where nodes run, as an operator would, and reads what-if's answer."""

from collections import defaultdict


def place_nodes(operator, cluster, hosts):
    """`hosts` is by Kafka's node id or RocketMQ's address."""
    known = {host["name"] for host in operator.list("hosts/")}
    for name in sorted(set(hosts.values()) - known):
        operator.create("hosts/", {"name": name})
    for node in operator.list(f"nodes/?cluster={cluster['name']}"):
        if host := hosts.get(node["broker"]) or hosts.get(node["address"]):
            assert operator.patch(f"nodes/{node['id']}/", {"host": host}).status_code == 200


def slots_by_effect(answer):
    """A slot is (topic, number), with RocketMQ's broker group between them."""
    assert answer["partitions"]["next"] is None
    slots = defaultdict(set)
    for row in answer["partitions"]["results"]:
        slots[row["effect"]].add((row["topic"], *filter(None, [row["broker"]]), row["partition"]))
    return dict(slots)
