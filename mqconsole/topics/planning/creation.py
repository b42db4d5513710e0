from dataclasses import replace

from django.template.defaultfilters import filesizeformat
from django.utils.translation import gettext as _

from mqconsole.brokers.changes import Layout
from mqconsole.core.display import duration, number
from mqconsole.topics.planning.rules import breaches
from mqconsole.topics.planning.settings import HOUR_MS, describe_value, durability_findings, whole_number
from mqconsole.topics.planning.site import Site, lay_out, shares, size_of, stored_layout
from mqconsole.topics.planning.sizing import Wanted, level_findings, levels_after, size_in, stored_levels
from mqconsole.workflow.plans import Fact, Finding, Plan, PlannedStep, blocker, warning


def plan_creation(wanted: Wanted, site: Site, owner: str | None) -> Plan:
    summary = _("Create topic %(name)s on %(cluster)s") % {"name": wanted.name, "cluster": site.cluster}
    if wanted.replicas and not site.replicas_per_topic:
        text = _("Replicas can't be chosen on RocketMQ: a queue has as many as its broker group has nodes.")
        return Plan(summary, findings=(blocker("replicas_fixed", text),))
    size = size_in(site, wanted)
    copies = size.copies if site.replicas_per_topic else None
    placed = lay_out(site, wanted.name, size.partitions, size.copies, Layout())
    total = size_of(placed.layout) if placed.layout else size.partitions
    inherited = {**site.defaults, **size.config}.get("retention.ms") if copies else None
    limits = breaches(site.rules, partitions=total, copies=copies, config=size.asked, inherited=inherited)
    findings = [*placed.findings, *limits]
    if placed.layout is None:
        return Plan(summary, findings=tuple(findings))

    size = replace(size, partitions=total)
    after = levels_after(site, wanted, size)
    findings += level_findings(site.region, after)
    facts = [Fact(_("Region"), site.region), Fact(_("Profile"), site.rules.profile or _("none"))]
    if wanted.peak_rate:
        need = _("%s messages a second at the peak") % number(wanted.peak_rate)
        facts.append(
            Fact(_("Need"), f"{need}, {filesizeformat(wanted.message_bytes)}" if wanted.message_bytes else need)
        )
    facts.append(Fact(_("Partitions"), str(size.partitions)))
    if copies:
        facts.append(Fact(_("Replicas"), str(copies)))
        findings += durability_findings(copies, {**site.defaults, **size.config}, asked=size.config)
    else:
        findings += _broker_retention(wanted, site)
    facts += [Fact(name, describe_value(name, value)) for name, value in size.config.items()]
    if wanted.ordered:
        facts.append(Fact(_("Ordered"), _("Yes: adding partitions will need an override")))
    steps = (
        PlannedStep("check", _("Check that the name is still free and the placement still safe")),
        PlannedStep("create", _("Create the topic"), writes=True),
        PlannedStep("read_back", _("Read it back from the brokers")),
        PlannedStep("register", _("Record %s as its owner") % owner if owner else _("Record it, with no owner")),
    )
    details = {
        "name": wanted.name,
        "region": site.region,
        "region_id": site.region_id,
        "profile": site.rules.profile,
        "partitions": size.partitions,
        "replicas": copies,
        "config": dict(size.config),
        "ordered": wanted.ordered,
        "peak_rate": wanted.peak_rate,
        "layout": stored_layout(placed.layout),
        "shares": shares(placed.layout, site),
        "levels": stored_levels(site.levels, after),
    }
    return Plan(summary, tuple(facts), steps, tuple(findings), details)


def _broker_retention(wanted: Wanted, site: Site) -> list[Finding]:
    if wanted.retention_hours is None:
        return []
    kept = whole_number(site.defaults.get("retention.ms"))
    if kept is not None and kept >= wanted.retention_hours * HOUR_MS:
        return []
    text = _("On RocketMQ retention is the brokers' (%(kept)s here), so the %(asked)s asked for can't be promised.")
    times = {
        "kept": _("unknown") if kept is None else duration(kept / 1000),
        "asked": duration(wanted.retention_hours * 3600),
    }
    return [warning("retention", text % times)]
