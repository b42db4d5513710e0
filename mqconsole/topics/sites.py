"""What the planners are told of a cluster, from the last poll."""

from collections.abc import Collection

from django.utils.translation import gettext as _

from mqconsole.clusters.models import Cluster, Node, Region
from mqconsole.topics.planning.placement import Broker
from mqconsole.topics.planning.settings import topic_defaults
from mqconsole.topics.planning.site import Site
from mqconsole.workflow.plans import Forbidden


def choose_region(cluster: Cluster, name: str | None) -> Region:
    regions = {region.name: region for region in cluster.regions.all()}
    if name is None and len(regions) == 1:
        name = next(iter(regions))
    if name not in regions:
        text = _("Name one of the regions of %(cluster)s: %(names)s.") % {
            "cluster": cluster,
            "names": ", ".join(regions),
        }
        raise Forbidden("region", text)
    return regions[name]


def site_of(region: Region, live: Collection[str], only: Collection[str] | None = None) -> Site:
    """`live` are the keys of the nodes that take writes at this moment."""
    nodes = list(region.nodes.exclude(role=Node.Role.CONTROLLER).defer("settings"))
    names = sorted({node.broker for node in nodes}, key=lambda name: (len(name), name))
    if only is not None:
        if strangers := sorted(set(only) - set(names)):
            text = _("Not in the region %(region)s: %(strangers)s. It has %(names)s.")
            raise Forbidden(
                "brokers", text % {"region": region, "strangers": ", ".join(strangers), "names": ", ".join(names)}
            )
        names = [name for name in names if name in only]
    usable = {node.broker: node for node in nodes if node.key in live}
    return Site(
        cluster=region.cluster.name,
        region=region.name,
        replicas_per_topic=region.cluster.driver_class.capabilities.replicas_per_topic,
        brokers=tuple(
            Broker(name, node.rack, node.leaders or 0, node.replicas or 0)
            for name in names
            if (node := usable.get(name))
        ),
        unavailable=tuple(name for name in names if name not in usable),
    )


def defaults_of(cluster: Cluster) -> dict[str, str]:
    """The settings that a topic inherits there, as far as they have been read."""
    stored = cluster.nodes.filter(settings__isnull=False).values_list("settings", flat=True).first() or {}
    return topic_defaults({name: value for name, (value, _explicit) in stored.items()})
