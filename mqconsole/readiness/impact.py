"""A forecast as lists: partitions, topics and consumer groups, and the applications and people behind them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from django.utils.translation import gettext as _

from mqconsole.accounts.models import Application, Team, User
from mqconsole.monitoring.models import Group, Subscription
from mqconsole.readiness.fates import ALREADY, SEVERITY, Effect, Fate, Shape
from mqconsole.readiness.forecast import Forecast, TopicHit
from mqconsole.readiness.kafka_rules import OFFSETS_TOPIC, coordinator_partition
from mqconsole.readiness.rocketmq_rules import RocketMQRules, topic_allows_writes


@dataclass(slots=True)
class Row:
    """`effect` is the worst that befalls it."""

    effect: Effect

    @property
    def severity(self) -> int:
        return SEVERITY[self.effect]


@dataclass(slots=True)
class PartitionRow(Row):
    cluster: str
    topic: str
    topic_id: int
    broker: str | None
    partition: int
    shape: Shape
    fate: Fate
    lost: frozenset[str]

    @property
    def lost_replicas(self) -> list[str]:
        return [key for key in self.shape.replicas if key in self.lost]

    @property
    def why(self) -> str:
        worse = _("It may be worse: something is unknown.") if self.fate.may_be_worse else ""
        return f"{self.fate.reason.label if self.fate.reason else ''} {worse}".strip()


@dataclass(slots=True)
class TopicRow(Row):
    id: int
    cluster: str
    name: str
    application: str | None
    priority: int | None
    partitions: int
    offline: int
    no_quorum: int
    # Partitions that surely still take writes, None if that is unknown; and on RocketMQ their broker groups.
    writable: int | None
    writable_on: list[str]


@dataclass(slots=True)
class GroupRow(Row):
    id: int
    cluster: str
    name: str
    topics: list[str]
    # What befalls the partition of Kafka's offsets topic that it commits to.
    coordinator: Effect | None


@dataclass(slots=True)
class ApplicationRow(Row):
    id: int
    name: str
    priority: int
    team: str
    topics: list[str]


@dataclass(slots=True)
class TeamRow(Row):
    name: str
    priority: int
    applications: list[str]
    members: list[str]


@dataclass(slots=True)
class PersonRow(Row):
    name: str
    full_name: str
    email: str
    priority: int
    teams: list[str]


def worst(effects: Iterable[Effect]) -> Effect:
    return min(effects, key=SEVERITY.__getitem__)


def _writable(hit: TopicHit) -> tuple[int | None, list[str]]:
    topic, rules = hit.topic, hit.facts.rules
    if not hit.facts.seen or not topic.settings_read:
        return None, []
    fates = hit.fates
    shapes = [
        shape for shape in topic.layout.shapes if shape not in fates or fates[shape].effect is Effect.MAY_LOSE_DATA
    ]
    if isinstance(rules, RocketMQRules):
        shapes = [s for s in shapes if rules.allows_writes(s) and topic_allows_writes(topic.perm or "", s.broker or "")]
    if not shapes and hit.counts[Effect.UNKNOWN]:
        return None, []
    return sum(len(topic.layout.shapes[shape]) for shape in shapes), sorted({s.broker for s in shapes if s.broker})


class Impact:
    """Only partitions and topics list what is broken already. Nobody is hit by that anew."""

    def __init__(self, forecast: Forecast) -> None:
        self.forecast = forecast

    @cached_property
    def partitions(self) -> list[PartitionRow]:
        return [
            PartitionRow(fate.effect, name, hit.topic.name, hit.topic.id, shape.broker, number, shape, fate, lost)
            for each in self.forecast.clusters
            for name, lost in [(each.facts.cluster.name, each.loss.sure)]
            for hit in each.hits
            for shape, fate in hit.fates.items()
            for number in hit.topic.layout.shapes[shape]
        ]

    @cached_property
    def _owners(self) -> dict[int | None, Application]:
        return {application.pk: application for application in Application.objects.select_related("team")}

    @cached_property
    def topics(self) -> list[TopicRow]:
        owners, rows = self._owners, []
        for hit in self.forecast.hits:
            topic, owner = hit.topic, owners.get(hit.topic.application_id)
            named = (topic.id, hit.facts.cluster.name, topic.name)
            owned = (owner.name if owner else None, owner.priority if owner else None)
            counts = (topic.partitions, hit.counts[Effect.OFFLINE], hit.counts[Effect.NO_QUORUM])
            rows.append(TopicRow(hit.effect, *named, *owned, *counts, *_writable(hit)))
        return rows

    @cached_property
    def groups(self) -> list[GroupRow]:
        hits = {hit.topic.id: hit for hit in self.forecast.new_hits}
        clusters = {hit.facts.cluster.pk: hit.facts.cluster.name for hit in hits.values()}
        offsets = {hit.facts.cluster.pk: _by_number(hit) for hit in hits.values() if hit.topic.name == OFFSETS_TOPIC}
        reads = defaultdict(list)
        subscriptions = Subscription.objects.filter(active=True, group__cluster__in=clusters)
        for group_id, topic_id in subscriptions.values_list("group", "topic"):
            if topic_id in hits:
                reads[group_id].append(hits[topic_id])
        rows = []
        groups = Group.objects.filter(cluster__in=clusters, gone_at=None, system=False)
        for pk, cluster_id, name in groups.values_list("id", "cluster", "name"):
            kept = offsets.get(cluster_id)
            coordinator = kept[coordinator_partition(name, len(kept))] if kept else None
            if effects := [hit.effect for hit in reads[pk]] + ([coordinator] if coordinator else []):
                topics = sorted(hit.topic.name for hit in reads[pk])
                rows.append(GroupRow(worst(effects), pk, clusters[cluster_id], name, topics, coordinator))
        return rows

    @cached_property
    def applications(self) -> list[ApplicationRow]:
        owned = defaultdict(list)
        for hit in self.forecast.new_hits:
            owned[hit.topic.application_id].append(hit)
        return [
            ApplicationRow(
                worst(hit.effect for hit in hits),
                *(owner.pk, owner.name, owner.priority, owner.team.name),
                sorted(hit.topic.name for hit in hits),
            )
            for pk, owner in self._owners.items()
            if (hits := owned.get(pk))
        ]

    @cached_property
    def _members(self) -> dict[str, list[User]]:
        members = defaultdict(list)
        for link in Team.members.through.objects.filter(user__is_active=True).select_related("team", "user"):
            members[link.team.name].append(link.user)
        return members

    @cached_property
    def teams(self) -> list[TeamRow]:
        members, by_team = self._members, defaultdict(list)
        for row in self.applications:
            by_team[row.team].append(row)
        return [
            TeamRow(
                worst(row.effect for row in rows),
                name,
                min(row.priority for row in rows),
                [row.name for row in rows],
                sorted(user.username for user in members[name]),
            )
            for name, rows in by_team.items()
        ]

    @cached_property
    def people(self) -> list[PersonRow]:
        by_user = defaultdict(list)
        for team in self.teams:
            for user in self._members[team.name]:
                by_user[user].append(team)
        return [
            PersonRow(
                worst(team.effect for team in teams),
                *(user.username, user.full_name, user.email),
                min(team.priority for team in teams),
                sorted(team.name for team in teams),
            )
            for user, teams in by_user.items()
        ]


def _by_number(hit: TopicHit) -> list[Effect | None]:
    effects: list[Effect | None] = [None] * hit.topic.partitions
    for shape, fate in hit.fates.items():
        for number in hit.topic.layout.shapes[shape] if fate.effect not in ALREADY else ():
            effects[number] = fate.effect
    return effects
