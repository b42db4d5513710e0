"""Small clusters, as checks see them. Hosts are letters, and a layout such as "12 23" is two partitions' brokers."""

from mqconsole.brokers.engines import DRIVERS
from mqconsole.brokers.readings import Partition
from mqconsole.clusters.profiles import BUILT_IN, Profile
from mqconsole.findings.facts import ClusterFacts, HostFacts, NodeFacts, ProfileFacts, RegionFacts, TopicFacts
from mqconsole.findings.outcomes import Found
from mqconsole.findings.registry import CHECKS

UNKNOWN = "unchecked"
ISR, UNCLEAN = "min.insync.replicas", "unclean.leader.election.enable"


def region(number, profile=None, engine="kafka", **changes):
    if profile is None:
        return RegionFacts(number, f"plain-{number}")
    built = BUILT_IN[profile]
    fields = {
        "min_replicas": built["min_replicas"],
        "topic_config": built["topic_config"].get(engine, {}),
        "broker_settings": built["broker_settings"][engine],
        "fixed_settings": built["fixed_settings"],
        "max_partitions": built["max_partitions"],
    }
    return RegionFacts(number, f"{profile}-{number}", ProfileFacts(profile, **fields | changes))


PLAIN, FAST, SAFE = region(1), region(2, "throughput"), region(3, "reliability")
FAST_MQ, SAFE_MQ = region(2, "throughput", "rocketmq"), region(3, "reliability", "rocketmq")


def _node(number, engine, broker, role, where, host, own):
    fields = {"version": "4.3" if engine == "kafka" else "5.3.3", "disk_used": 0.2, "settings": {}, **own}
    if not fields.get("up", True):
        fields["settings"] = None
    where = fields.pop("region", where)
    profile = Profile(broker_settings={engine: where.profile.broker_settings if where.profile else {}})
    return NodeFacts(
        number, str(number), f"node {number}", f"10.0.0.{number}:9", broker, fields.pop("role", role), where,
        None if host == "?" else HostFacts(ord(host), host),
        expected=profile.expected_of(engine, role, fields.get("mode", "")), **fields,
    )  # fmt: skip


def _cluster(engine, nodes, topics, **fields):
    return ClusterFacts(1, "shop", engine, nodes, topics, tunables=DRIVERS[engine].catalogue.tunables, **fields)


def kafka(*topics, hosts="abcd", where=PLAIN, nodes=None, every=None, **fields):
    """`every` holds fields of all nodes, and `nodes` those of some, by number."""
    built = [
        _node(n, "kafka", str(n), "broker", where, host, (every or {}) | (nodes or {}).get(n, {}))
        for n, host in enumerate(hosts, 1)
    ]
    return _cluster("kafka", built, topics, **fields)


def rocketmq(*topics, hosts="ab", where=PLAIN, nodes=None, every=None):
    """ "ab cd" is the broker groups g1 and g2, each with its master first. Nodes are numbered throughout."""
    built = []
    for group, members in enumerate(hosts.split(), 1):
        for position, host in enumerate(members):
            own = (every or {}) | (nodes or {}).get(number := len(built) + 1, {})
            built.append(_node(number, "rocketmq", f"g{group}", "slave" if position else "master", where, host, own))
    return _cluster("rocketmq", built, topics)


def topic(layout, config=None, **fields):
    """ "123/23" has only 2 and 3 in sync, and 2 leads; "12/" has no leader."""
    partitions = []
    for number, text in enumerate(layout.split()):
        replicas, slash, in_sync = text.partition("/")
        in_sync = tuple(in_sync if slash else replicas)
        partitions.append(Partition(None, number, in_sync[0] if in_sync else None, tuple(replicas), in_sync))
    settings = {ISR: "1", UNCLEAN: "false", "flush.messages": "1", "retention.ms": "3600000"} | (config or {})
    return TopicFacts(7, "orders", partitions, **{"settings": settings, **fields})


def queues(*groups, **fields):
    """Each group is its name, its leader and its nodes."""
    partitions = [Partition(name, n, leader, tuple(nodes), None) for n, (name, leader, nodes) in enumerate(groups)]
    return TopicFacts(7, "orders", partitions, **{"settings": {}, **fields})


def run(kind, cluster):
    return list(CHECKS[kind].run(cluster))


def verdicts(kind, cluster):
    return " ".join(each.severity.value if isinstance(each, Found) else UNKNOWN for each in run(kind, cluster))
