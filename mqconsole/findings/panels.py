"""Findings on other apps' pages."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from django.db.models import Q, QuerySet
from django.http import HttpRequest

from mqconsole.clusters.models import Cluster, Node, Region
from mqconsole.clusters.places import Host
from mqconsole.findings import queries
from mqconsole.findings.models import Finding
from mqconsole.findings.summaries import by_kind, by_severity, gaps_of
from mqconsole.monitoring.models import Topic


def _summary(clusters: QuerySet[Cluster], where: Q, filters: Mapping[str, str]) -> dict[str, Any]:
    findings = Finding.objects.filter(where, cluster__in=clusters)
    return {
        "kinds": by_kind(findings.filter(state=Finding.State.OPEN)),
        "accepted": findings.filter(state=Finding.State.ACCEPTED).count(),
        "gaps": gaps_of(clusters.select_related("review")),
        "filters": urlencode(filters),
    }


def _within(cluster: Cluster, where: Q, **filters: str) -> dict[str, Any]:
    return _summary(Cluster.objects.filter(pk=cluster.pk), where, {"cluster": cluster.name, **filters})


def fleet(nothing: None, request: HttpRequest) -> dict[str, Any]:
    summary = _summary(Cluster.objects.all(), Q(), {})
    return {**summary, "severities": by_severity(summary["kinds"])}


def cluster(subject: Cluster, request: HttpRequest) -> dict[str, Any]:
    return _within(subject, Q())


def region(subject: Region, request: HttpRequest) -> dict[str, Any]:
    return _within(subject.cluster, queries.at("region", [subject.pk]), region=subject.name)


def node(subject: Node, request: HttpRequest) -> dict[str, Any] | None:
    if subject.role == Node.Role.CONTROLLER:
        return None
    return _within(subject.cluster, queries.at("node", [subject.pk]), node=subject.address)


def host(subject: Host, request: HttpRequest) -> dict[str, Any]:
    clusters = Cluster.objects.filter(pk__in=subject.nodes.values("cluster"))
    return _summary(clusters, queries.at("host", [subject.pk]), {"host": subject.name})


def topic(subject: Topic, request: HttpRequest) -> dict[str, Any] | None:
    if subject.gone_at:
        return None
    own = queries.findings().filter(subject_key=f"topic.{subject.pk}").exclude(state=Finding.State.RESOLVED)
    return {
        "findings": own.order_by("-state", "rank", "kind", "part"),
        "gaps": gaps_of(queries.clusters_named(subject.cluster.name)),
        "filters": urlencode({"cluster": subject.cluster.name, "subject": subject.name}),
    }
