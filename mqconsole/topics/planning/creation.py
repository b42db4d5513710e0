from collections.abc import Mapping
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from mqconsole.brokers.changes import Layout
from mqconsole.topics.planning.settings import describe_value, durability_findings
from mqconsole.topics.planning.site import Site, lay_out, shares, size_of, stored_layout
from mqconsole.workflow.plans import Fact, Plan, PlannedStep, blocker

DEFAULT_REPLICAS = 3
DEFAULT_PARTITIONS = 3
DEFAULT_QUEUES_PER_GROUP = 4


@dataclass(frozen=True)
class Wanted:
    name: str
    partitions: int | None = None
    replicas: int | None = None
    config: Mapping[str, str] = field(default_factory=dict)
    ordered: bool = False


def plan_creation(wanted: Wanted, site: Site, defaults: Mapping[str, str], owner: str | None) -> Plan:
    """`defaults` are the topic settings that the brokers would give it."""
    summary = _("Create topic %(name)s on %(cluster)s") % {"name": wanted.name, "cluster": site.cluster}
    if wanted.replicas and not site.replicas_per_topic:
        text = _("Replicas can't be chosen on RocketMQ: a queue has as many as its broker group has nodes.")
        return Plan(summary, findings=(blocker("replicas_fixed", text),))
    # Brokers that are down count too: a passing fault must not make a topic with fewer copies for good.
    copies = wanted.replicas or min(DEFAULT_REPLICAS, len(site.brokers) + len(site.unavailable))
    usual = DEFAULT_PARTITIONS if site.replicas_per_topic else DEFAULT_QUEUES_PER_GROUP * len(site.brokers)
    placed = lay_out(site, wanted.name, wanted.partitions or usual, copies, Layout())
    if placed.layout is None:
        return Plan(summary, findings=tuple(placed.findings))

    partitions = size_of(placed.layout)
    facts = [Fact(_("Region"), site.region), Fact(_("Partitions"), str(partitions))]
    findings = placed.findings
    if site.replicas_per_topic:
        facts.append(Fact(_("Replicas"), str(copies)))
        findings += durability_findings(copies, {**defaults, **wanted.config}, asked=wanted.config)
    facts += [Fact(name, describe_value(name, value)) for name, value in wanted.config.items()]
    if wanted.ordered:
        facts.append(Fact(_("Ordered"), _("Yes: adding partitions will need an override")))
    steps = (
        PlannedStep("check", _("Check that the name is still free")),
        PlannedStep("create", _("Create the topic"), writes=True),
        PlannedStep("read_back", _("Read it back from the brokers")),
        PlannedStep("register", _("Record %s as its owner") % owner if owner else _("Record it, with no owner")),
    )
    details = {
        "name": wanted.name,
        "region": site.region,
        "partitions": partitions,
        "replicas": copies if site.replicas_per_topic else None,
        "config": dict(wanted.config),
        "ordered": wanted.ordered,
        "layout": stored_layout(placed.layout),
        "shares": shares(placed.layout),
    }
    return Plan(summary, tuple(facts), steps, tuple(findings), details)
