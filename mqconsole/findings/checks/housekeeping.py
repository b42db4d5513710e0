"""What is amiss with a cluster as a whole."""

from collections import defaultdict

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from mqconsole.brokers.connection import Engine
from mqconsole.clusters.values import same_value
from mqconsole.findings.facts import ClusterFacts
from mqconsole.findings.outcomes import Found, Outcomes, Severity, Unchecked, configure, node_unread, of_cluster
from mqconsole.findings.registry import check
from mqconsole.findings.wording import listed, sentences


@check("auto_creation", gettext_lazy("Auto-creation left on"))
def auto_creation(cluster: ClusterFacts) -> Outcomes:
    topics = _("Any client can make a topic, with no owner and no regard for hosts or regions.")
    effects = {"auto.create.topics.enable": topics}
    if cluster.engine == Engine.ROCKETMQ:
        groups = _("Any client can make a consumer group, with no request.")
        effects = {"autoCreateTopicEnable": topics, "autoCreateSubscriptionGroup": groups}
    for name, effect in effects.items():
        # Where a profile names the setting, it is either meant or drift.
        judged = [node for node in cluster.nodes if name not in node.expected]
        if nodes := [node for node in judged if node.settings and same_value("true", node.settings.get(name))]:
            figures = {"name": name, "some": len(nodes), "all": len(cluster.nodes)}
            by_hand = _("Edit each broker's file, and restart them in turn.")
            yield Found(
                of_cluster(cluster),
                Severity.MINOR,
                sentences(_("%(name)s is true on %(some)s of %(all)s nodes.") % figures, effect),
                sentences(_("Set %s to false.") % name, "" if name in cluster.tunables else by_hand),
                configure(cluster, nodes, name, "false"),
                part=name,
                cause=name,
                nodes=nodes,
            )
        else:
            yield from (node_unread(node, of_cluster(cluster), name) for node in judged if node.settings is None)


@check("mixed_versions", gettext_lazy("Mixed versions"))
def mixed_versions(cluster: ClusterFacts) -> Outcomes:
    running = defaultdict(list)
    for node in sorted(cluster.nodes, key=lambda node: node.release):
        running[node.version].append(node)
    untold = running.pop("", None)
    if len(running) > 1:
        figures = [{"version": version, "nodes": listed(n.name for n in nodes)} for version, nodes in running.items()]
        *older, newest = running
        yield Found(
            of_cluster(cluster),
            Severity.SERIOUS if len({nodes[0].release[:1] for nodes in running.values()}) > 1 else Severity.MINOR,
            sentences(*(_("On %(version)s: %(nodes)s.") % each for each in figures)),
            _("Finish the upgrade to %s, or take it back.") % newest,
            nodes=[node for version in older for node in running[version]],
        )
    elif untold:
        yield Unchecked(of_cluster(cluster), _("A node's version is unknown."), unread=listed(n.name for n in untold))


@check("shared_zookeeper", gettext_lazy("Shared ZooKeeper ensemble"), Engine.KAFKA)
def shared_zookeeper(cluster: ClusterFacts) -> Outcomes:
    if shared := cluster.shared_ensemble:
        figures = {"addresses": listed(shared.addresses), "others": listed(shared.other_clusters)}
        yield Found(
            of_cluster(cluster),
            Severity.SERIOUS,
            _("Its ZooKeeper (%(addresses)s) also serves %(others)s. One cluster's load can stop them all.") % figures,
            _("Give each cluster an ensemble of its own, or migrate it to KRaft."),
        )
    elif not cluster.ensemble_known:
        yield Unchecked(of_cluster(cluster), _("Its ZooKeeper's address is not known yet."))
