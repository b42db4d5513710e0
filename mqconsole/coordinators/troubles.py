"""What coordinators add to "Needs attention", and to their clusters' status."""

from collections.abc import Iterator, Sequence

from django.utils.translation import gettext as _

from mqconsole.clusters.models import Cluster, Node, stale_before
from mqconsole.coordinators import queries
from mqconsole.coordinators.models import Coordinator, Member
from mqconsole.monitoring.troubles import Trouble

_UNWELL = (Coordinator.Status.DOWN, Coordinator.Status.DEGRADED)


def weakens(cluster: Cluster) -> bool:
    """Only for what a snapshot does not show by itself, since this is one poll behind."""
    unwell = Coordinator.objects.filter(cluster=cluster, polled_status__in=_UNWELL)
    if cluster.engine == Cluster.EngineChoice.ROCKETMQ:
        return unwell.filter(members__polled_status=Member.Status.DEGRADED).exists()
    return unwell.filter(kind=Coordinator.Kind.ZOOKEEPER).exists()


def coordinator_troubles(clusters: Sequence[Cluster]) -> Iterator[Trouble]:
    unwell = list(
        queries.coordinators().filter(cluster__in=clusters, polled_status__in=_UNWELL, polled_at__gte=stale_before())
    )
    down = Node.objects.filter(cluster__in=[coordinator.cluster for coordinator in unwell], polled_up=False)
    listed_as_nodes = set(down.values_list("cluster_id", "key"))
    for coordinator in unwell:
        if coordinator.status == Coordinator.Status.DOWN:
            # With no name server the cluster is unreachable, which is listed with that very cause.
            if coordinator.kind != Coordinator.Kind.NAME_SERVERS:
                yield _of_whole(coordinator, _("Start its servers until a majority runs, and restart no broker."))
            continue
        members = [member for member in coordinator.members.all() if member.polled_status in _UNWELL]
        yield from (_of_member(each) for each in members if (coordinator.cluster_id, each.key) not in listed_as_nodes)
        if not members:
            yield _of_whole(coordinator, _("Check each of its servers, also those that the brokers don't name."))


def _of_whole(coordinator: Coordinator, advice: str) -> Trouble:
    return Trouble(
        coordinator.status,
        coordinator.get_kind_display(),
        coordinator.get_absolute_url(),
        coordinator.cluster,
        coordinator.problem,
        advice,
        coordinator.status_since,
        replaces=[coordinator.problem],
        grave=coordinator.status == Coordinator.Status.DOWN,
    )


def _of_member(member: Member) -> Trouble:
    coordinator = member.coordinator
    titles: dict[str, str] = {
        Coordinator.Kind.NAME_SERVERS: _("Name server %s"),
        Coordinator.Kind.ZOOKEEPER: _("ZooKeeper %s"),
    }
    if member.status == Member.Status.DOWN:
        advice = _("Check its process and its host.")
    elif coordinator.kind == Coordinator.Kind.NAME_SERVERS:
        advice = _("Check that every broker's namesrvAddr names them all.")
    else:
        advice = _("Check that it can reach the other servers.")
    if coordinator.may_fail == 0:
        advice += " " + _("No other may fail now.")
    return Trouble(
        member.status,
        titles.get(coordinator.kind, "%s") % member,
        coordinator.get_absolute_url(),
        coordinator.cluster,
        member.problem,
        advice,
        member.status_since,
        replaces=[problem for problem in coordinator.cluster.problems if problem.endswith(member.problem)],
    )
