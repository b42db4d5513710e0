"""Findings counted by kind, and what was not checked."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db.models import Count, Min, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from mqconsole.clusters.models import Cluster, stale_after
from mqconsole.findings.models import Finding, Review, can_be_read
from mqconsole.findings.outcomes import SEVERITIES, Severity
from mqconsole.findings.registry import CHECKS, title_of
from mqconsole.findings.wording import listed

MOST_CAUSES = 3
# How long a review may wait for its turn before the findings count as old.
OVERDUE = timedelta(minutes=2)


@dataclass
class KindSummary:
    kind: str
    since: datetime
    # One of the worst; and its evidence, if it is the only one.
    subject: str
    evidence: str
    by_rank: Counter[int] = field(default_factory=Counter)
    by_cluster: Counter[str] = field(default_factory=Counter)
    by_cause: Counter[str] = field(default_factory=Counter)

    @property
    def title(self) -> str:
        return title_of(self.kind)

    @property
    def count(self) -> int:
        return self.by_rank.total()

    @property
    def severity(self) -> Severity:
        return SEVERITIES[min(self.by_rank)]

    @property
    def clusters(self) -> list[str]:
        return sorted(self.by_cluster)

    @property
    def causes(self) -> list[str]:
        return [cause for cause, _count in self.by_cause.most_common() if cause][:MOST_CAUSES]


def by_kind(findings: QuerySet[Finding]) -> list[KindSummary]:
    """Worst first, in one query."""
    kinds: dict[str, KindSummary] = {}
    groups = findings.values_list("kind", "rank", "cluster__name", "cause").order_by("rank", "cause")
    figures = Count("pk"), Min("since"), Min("subject"), Min("evidence")
    for kind, rank, cluster, cause, count, since, subject, evidence in groups.annotate(*figures):
        summary = kinds.setdefault(kind, KindSummary(kind, since, subject, evidence))
        summary.since = min(summary.since, since)
        summary.by_rank[rank] += count
        summary.by_cluster[cluster] += count
        summary.by_cause[cause] += count
    order = {kind: position for position, kind in enumerate(CHECKS)}
    return sorted(kinds.values(), key=lambda summary: (min(summary.by_rank), order.get(summary.kind, len(order))))


def by_severity(kinds: Sequence[KindSummary]) -> list[tuple[Severity, int]]:
    return [(severity, sum(kind.by_rank[rank] for kind in kinds)) for rank, severity in enumerate(SEVERITIES)]


@dataclass(frozen=True)
class Gap:
    """With no kinds, nothing of the cluster was checked."""

    cluster: Cluster
    why: str
    kinds: Sequence[str] = ()
    count: int | None = None
    examples: Sequence[str] = ()

    @property
    def titles(self) -> str:
        return listed(map(title_of, self.kinds))

    @property
    def more(self) -> int:
        return (self.count or 0) - len(self.examples)


def gaps_of(clusters: Iterable[Cluster], kind: str | None = None) -> list[Gap]:
    """Whole clusters first. They should come with their reviews."""
    gaps = [gap for cluster in clusters for gap in _gaps(cluster) if not (kind and gap.kinds) or kind in gap.kinds]
    return sorted(gaps, key=lambda gap: bool(gap.kinds))


def _gaps(cluster: Cluster) -> list[Gap]:
    review: Review | None = getattr(cluster, "review", None)
    if cluster.status == Cluster.Status.UNREACHABLE:
        return [Gap(cluster, _("It is unreachable."))]
    if cluster.polled_at and not can_be_read(cluster):
        return [Gap(cluster, _("It has not been polled lately."))]
    if review is None or review.rests_until is None:
        return [Gap(cluster, _("Its first check has not run yet."))]
    if review.rests_until + stale_after() + OVERDUE < timezone.now():
        return [Gap(cluster, _("Its checks are overdue. See that a worker takes the upkeep queue."))]
    return [Gap(cluster, **gap) for gap in review.gaps]
