"""What the planners are told of regions, from the inventory and the last poll."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import timedelta

from django.db.models import F, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from mqconsole.brokers.changes import Layout
from mqconsole.clusters.models import Cluster, Node, Region
from mqconsole.regions import queries
from mqconsole.regions.levels import PEAK_DAYS
from mqconsole.topics.models import Registration
from mqconsole.topics.planning.choice import admission_problem
from mqconsole.topics.planning.placement import Broker
from mqconsole.topics.planning.rules import Rules
from mqconsole.topics.planning.settings import topic_defaults
from mqconsole.topics.planning.site import Site, load_layout
from mqconsole.workflow.models import Request

_WRITERS = (Node.Role.BROKER, Node.Role.MASTER)


def load_sites(
    clusters: Iterable[Cluster], live: Collection[str] | None = None, *, besides: int | None = None
) -> list[Site]:
    """`live` are the keys of the nodes that take writes at this moment; without it, the last poll says.

    `besides` is the request being planned again, whose own earlier plan takes no room.
    """
    regions = list(queries.regions().filter(cluster__in=clusters))
    coming = _Coming(regions, besides)
    return [_site(measured, live, coming) for measured in queries.measured(regions)]


class _Coming:
    """Load that is planned or promised but not measured yet. Without it, ten requests would all pick one place."""

    def __init__(self, regions: Sequence[Region], besides: int | None) -> None:
        self.rate: dict[int, float] = defaultdict(float)
        self.leaders, self.replicas = Counter[tuple[int, str]](), Counter[tuple[int, str]]()
        unseen = Q(state__in=Request.OPEN)
        for cluster in {region.cluster for region in regions}:
            since = {"finished_at__gte": cluster.poll_started_at or cluster.created_at}
            unseen |= Q(scope=cluster.subject, state=Request.State.DONE, **since)
        filed = Request.objects.filter(unseen, kind="topic.create").exclude(pk=besides or 0)
        for state, plan in filed.values_list("state", "plan"):
            details = plan["details"]
            region = details["region_id"]
            self.rate[region] += (details["peak_rate"] or 0) if state in Request.OPEN else 0
            layout = load_layout(details["layout"])
            for keys in layout.replicas:
                self.leaders[region, keys[0]] += 1
                self.replicas.update((region, key) for key in keys)
            self.replicas.update({(region, group): count for group, count in layout.queues.items()})
        young = Registration.objects.filter(
            region__in=regions,
            peak_rate__gt=0,
            topic__gone_at=None,
            created_at__gte=timezone.now() - timedelta(PEAK_DAYS),
        )
        for region, stated, seen in young.values_list("region", "peak_rate", F("topic__tps_in")):
            self.rate[region] += max(stated - (seen or 0), 0)


def _site(measured: queries.Measured, live: Collection[str] | None, coming: _Coming) -> Site:
    region, cluster = measured.region, measured.region.cluster
    groups = defaultdict(list)
    for node in measured.nodes:
        groups[node.broker].append(node)
    brokers: list[Broker] = []
    unavailable: list[Broker] = []
    crowded = {}
    for name in measured.brokers:
        nodes = groups[name]
        writer = next((n for n in nodes if (n.up and n.role in _WRITERS if live is None else n.key in live)), None)
        node, key = writer or nodes[0], (region.pk, name)
        load = ((node.leaders or 0) + coming.leaders[key], (node.replicas or 0) + coming.replicas[key])
        broker = Broker(name, node.host.name if node.host else "", _rack_of(node), *load)
        if shared := _shared_host(nodes):
            crowded[name] = shared
        else:
            (brokers if writer else unavailable).append(broker)
    planned = sum(coming.replicas[region.pk, name] * len(nodes) for name, nodes in groups.items())
    levels = measured.levels
    return Site(
        cluster=cluster.name,
        engine=cluster.engine,
        environment=cluster.environment,
        region=region.name,
        region_id=region.pk,
        replicas_per_topic=cluster.driver_class.capabilities.replicas_per_topic,
        brokers=tuple(brokers),
        unavailable=tuple(unavailable),
        crowded=crowded,
        hostless=frozenset(node.broker for node in measured.nodes if node.host is None),
        group_size=max(map(len, groups.values()), default=1),
        closed=region.admission == Region.Admission.CLOSED,
        teams=tuple(map(str, region.teams.all())) if region.admission == Region.Admission.RESERVED else None,
        rules=rules_of(region),
        defaults=defaults_of(region),
        levels=replace(
            levels, peak=levels.peak.plus(coming.rate[region.pk]), partitions=levels.partitions.plus(planned)
        ),
    )


def _rack_of(node: Node) -> str:
    """The inventory's, else the one that the broker names. Racks of two data centres may have one name."""
    rack = node.host.rack if node.host else None
    return f"{rack.datacenter_id}/{rack.name}" if rack else node.rack


def _shared_host(nodes: Iterable[Node]) -> str | None:
    hosts = Counter(node.host.name for node in nodes if node.host)
    return next((host for host, count in hosts.items() if count > 1), None)


def rules_of(region: Region) -> Rules:
    if (profile := region.profile) is None:
        return Rules()
    limits = ("replicas", "partition_rate", "min_replicas", "max_partitions", "max_retention_hours")
    return Rules(
        profile.name,
        config=profile.topic_config.get(region.cluster.engine, {}),
        fixed=frozenset(profile.fixed_settings),
        **{name: getattr(profile, name) for name in limits},
    )


def defaults_of(region: Region) -> dict[str, str]:
    """The settings that a topic inherits there, as far as they have been read."""
    stored = region.nodes.filter(settings__isnull=False).values_list("settings", flat=True).first() or {}
    return topic_defaults({name: value for name, (value, _explicit) in stored.items()})


def region_problem(region_id: int, profile: str | None, team: str | None) -> str | None:
    """Why a region no longer takes the topic that was planned for it."""
    regions = Region.objects.filter(pk=region_id)
    site = next(
        (each for each in load_sites(Cluster.objects.filter(regions__in=regions)) if each.region_id == region_id), None
    )
    if site is None:
        return _("Its region has been deleted.")
    if site.rules.profile != profile:
        return _("The region %s has been given another profile.") % site.region
    return admission_problem(site, team, named=True)


def placement_problem(region_id: int, added: Layout) -> str | None:
    """Why partitions that were planned for a region should no longer go there: the inventory can change meanwhile."""
    groups = defaultdict(list)
    for node in (
        Node.objects.filter(region=region_id)
        .exclude(role=Node.Role.CONTROLLER)
        .select_related("host")
        .defer("settings")
    ):
        groups[node.broker].append(node)
    for brokers in {*added.replicas, *((group,) for group in added.queues)}:
        if left := [broker for broker in brokers if broker not in groups]:
            return _("The broker %s has left the region since this was planned.") % left[0]
        if host := _shared_host(node for broker in brokers for node in groups[broker]):
            return _("The inventory has changed: the plan would now put two replicas of a partition on %s.") % host
    return None
