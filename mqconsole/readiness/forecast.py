"""What the loss of a place does to every cluster: its partitions, and what is known, assumed and unknown."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from mqconsole.clusters.models import Cluster, Node
from mqconsole.readiness.facts import ClusterFacts, TopicFacts, load_clusters, load_topics
from mqconsole.readiness.fates import ALREADY, SEVERITY, Effect, Fate, Loss, Shape
from mqconsole.readiness.kafka_rules import OFFSETS_TOPIC, TRANSACTIONS_TOPIC, KafkaRules
from mqconsole.readiness.places import Place

NAMES_SHOWN = 8


class Note(NamedTuple):
    cluster: Cluster
    code: str
    text: str
    # All that it is about. The text names only the first few.
    names: tuple[str, ...] = ()


def some_of(names: tuple[str, ...]) -> str:
    shown, more = ", ".join(names[:NAMES_SHOWN]), len(names) - NAMES_SHOWN
    return _("%(names)s and %(more)s more") % {"names": shown, "more": f"{more:,}"} if more > 0 else shown


@dataclass(frozen=True)
class TopicHit:
    facts: ClusterFacts
    topic: TopicFacts
    fates: dict[Shape, Fate]

    @cached_property
    def counts(self) -> Counter[Effect]:
        counts: Counter[Effect] = Counter()
        for shape, fate in self.fates.items():
            counts[fate.effect] += len(self.topic.layout.shapes[shape])
        return counts

    @cached_property
    def effect(self) -> Effect:
        return min(self.counts, key=SEVERITY.__getitem__)


@dataclass(frozen=True)
class ClusterForecast:
    facts: ClusterFacts
    loss: Loss

    @cached_property
    def hits(self) -> list[TopicHit]:
        reach = self.loss.reach
        at_stake = [(topic, shapes) for topic in self.facts.topics if (shapes := topic.layout.at_stake(reach))]
        fates = self.facts.fates(self.loss, {shape for _topic, shapes in at_stake for shape in shapes})
        own = ((topic, {shape: fates[shape] for shape in shapes if shape in fates}) for topic, shapes in at_stake)
        return [TopicHit(self.facts, topic, hit) for topic, hit in own if hit]

    def warnings(self) -> Iterator[Note]:
        """Harm beyond the partitions themselves."""
        cluster, rules = self.facts.cluster, self.facts.rules
        if not isinstance(rules, KafkaRules) or not self.facts.seen:
            return
        if self.loss.sure & (rules.voters or frozenset()) and not rules.has_majority(self.loss.sure, hopeful=True):
            text = _("The KRaft quorum loses its majority: no leader is elected, and no topic can change.")
            yield Note(cluster, "kraft_majority", text)
        broken = {hit.topic.name for hit in self.hits if hit.effect in (Effect.OFFLINE, Effect.NO_QUORUM)}
        if OFFSETS_TOPIC in broken:
            text = _("Part of the offsets topic stops taking writes: the groups kept there can't commit or rebalance.")
            yield Note(cluster, "offsets_topic", text)
        if TRANSACTIONS_TOPIC in broken:
            text = _("Part of the transaction topic stops taking writes: some transactional producers stop too.")
            yield Note(cluster, "transactions_topic", text)

    def unknowns(self) -> Iterator[Note]:
        facts, cluster, rules = self.facts, self.facts.cluster, self.facts.rules
        if not facts.seen:
            yield Note(cluster, "unseen", _("It is unreachable or has not been polled lately."))
        if names := tuple(str(node) for node in facts.nodes if node.key in self.loss.maybe):
            text = ngettext(
                "The inventory does not say where %s runs, so it may be lost too.",
                "The inventory does not say where these run, so they may be lost too: %s.",
                len(names),
            )
            yield Note(cluster, "unplaced", text % some_of(names), names)
        if not facts.seen or not self.loss.reach:
            return
        if names := tuple(sorted(hit.topic.name for hit in self.hits if not hit.topic.settings_read)):
            yield Note(cluster, "unread", _("Topic settings not read yet: %s.") % some_of(names), names)
        if not isinstance(rules, KafkaRules):
            if names := tuple(str(node) for node in facts.nodes if node.polled_up and node.key not in facts.configs):
                yield Note(cluster, "unread_nodes", _("Broker settings not read yet: %s.") % some_of(names), names)
        elif rules.voters is None or rules.unheard:
            yield Note(cluster, "voters", _("The voters of its KRaft quorum have not been read."))
        if names := tuple(sorted({n.broker for n in facts.nodes} - self._answering)) if facts.configs else ():
            text = _("Broker groups with no live master may hold topics that were never seen: %s.")
            yield Note(cluster, "masterless", text % some_of(names), names)

    @property
    def _answering(self) -> set[str]:
        return {node.broker for node in self.facts.nodes if node.role == Node.Role.MASTER and node.polled_up}

    def assumptions(self) -> Iterator[Note]:
        """What the inventory has no way to say."""
        cluster, modes = self.facts.cluster, self.facts.modes
        if not self.loss.sure:
            return
        if "zookeeper" in modes:
            yield Note(cluster, "zookeeper", _("ZooKeeper keeps its majority."))
        if not isinstance(self.facts.rules, KafkaRules):
            yield Note(cluster, "name_servers", _("A name server survives, and live slaves have caught up."))
        if "controller" in modes:
            yield Note(cluster, "controllers", _("RocketMQ's controllers keep their majority."))


class Forecast:
    def __init__(self, place: Place) -> None:
        self.place = place
        self.clusters = [ClusterForecast(facts, place.loss_among(facts.nodes)) for facts in load_clusters()]
        load_topics([each.facts for each in self.clusters if each.loss.reach])
        self.hits = [hit for each in self.clusters for hit in each.hits]
        self.nodes = [node for each in self.clusters for node in each.facts.nodes if node.key in each.loss.sure]
        self.warnings = [note for each in self.clusters for note in each.warnings()]
        self.unknowns = [note for each in self.clusters for note in each.unknowns()]
        self.assumptions = [note for each in self.clusters for note in each.assumptions()]

    @cached_property
    def counts(self) -> dict[str, int]:
        """Partitions, by effect."""
        counts = dict.fromkeys(Effect.values, 0)
        for hit in self.hits:
            for effect, count in hit.counts.items():
                counts[effect] += count
        return counts

    @cached_property
    def new_hits(self) -> list[TopicHit]:
        return [hit for hit in self.hits if hit.effect not in ALREADY]

    @property
    def complete(self) -> bool:
        return not self.unknowns and not self.counts[Effect.UNKNOWN]

    @property
    def safe(self) -> bool | None:
        if self.warnings or any(hit.effect is not Effect.UNKNOWN for hit in self.new_hits):
            return False
        return self.complete or None
