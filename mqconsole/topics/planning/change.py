from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.utils.translation import gettext as _

from mqconsole.brokers.changes import Layout
from mqconsole.brokers.readings import Settings
from mqconsole.clusters.values import same_value
from mqconsole.topics.planning.rules import breaches
from mqconsole.topics.planning.settings import describe_value, durability_findings
from mqconsole.topics.planning.site import Site, added_to, lay_out, shares, size_of, stored_layout
from mqconsole.topics.planning.sizing import level_findings, stored_levels
from mqconsole.workflow.plans import Fact, Finding, Plan, PlannedStep, blocker, warning


@dataclass(frozen=True)
class Current:
    name: str
    layout: Layout
    settings: Settings
    # As it is marked in the console.
    ordered: bool = False

    @property
    def keeps_order(self) -> bool:
        """RocketMQ marks such topics itself."""
        told = {name: setting.value for name, setting in self.settings.items()}
        return self.ordered or told.get("message.type") == "FIFO" or told.get("order") == "true"

    @property
    def copies(self) -> int:
        return max(map(len, self.layout.replicas), default=0)


def real_changes(current: Settings, config: Mapping[str, str | None]) -> dict[str, str | None]:
    """Those that do not hold yet. None stands for the default, and a value must be the topic's own."""

    def holds(name: str, value: str | None) -> bool:
        setting = current.get(name)
        if value is None:
            return setting is None or setting.explicit is False
        return setting is not None and setting.explicit is not False and same_value(value, setting.value)

    return {name: value for name, value in config.items() if not holds(name, value)}


def plan_change(
    current: Current,
    site: Site,
    *,
    partitions: int | None,
    changes: Mapping[str, str | None],
    override: bool,
    ordered: bool | None = None,
    data_loss: Sequence[Finding] = (),
) -> Plan:
    summary = _("Change topic %(name)s on %(cluster)s") % {"name": current.name, "cluster": site.cluster}
    size = size_of(current.layout)
    facts, findings = [], list(data_loss)
    steps = [PlannedStep("check", _("Check that the topic is still as it was when this was planned"))]
    before = {name: setting.value if (setting := current.settings.get(name)) else None for name in changes}
    details: dict[str, Any] = {"name": current.name, "partitions_before": size, "partitions": size}
    details |= {"config": dict(changes), "config_before": before}

    if partitions is not None and partitions < size:
        text = _("It has %s partitions, and a topic can't have fewer than it has: their messages would be lost.")
        findings.append(blocker("shrink", text % size))
    elif partitions is not None and partitions > size:
        placed = lay_out(site, current.name, partitions, current.copies, current.layout)
        findings += [*placed.findings, _remapping(current.keeps_order or bool(ordered), override)]
        if placed.layout:
            grown = size_of(placed.layout)
            facts.append(Fact(_("Partitions"), str(grown), before=str(size)))
            steps.append(PlannedStep("grow", _("Grow it to %s partitions") % grown, writes=True))
            facts.append(Fact(_("Region of the new ones"), site.region))
            added = added_to(current.layout, placed.layout)
            copies = current.copies or site.group_size
            after = replace(site.levels, partitions=site.levels.partitions.plus(size_of(added) * copies))
            findings += [*breaches(site.rules, partitions=grown, config={}), *level_findings(site.region, after)]
            details |= {"partitions": grown, "region": site.region, "region_id": site.region_id}
            details |= {"layout": stored_layout(placed.layout), "shares": shares(added, site)}
            details["levels"] = stored_levels(site.levels, after)
    elif not changes and ordered in (None, current.ordered):
        findings.append(blocker("no_change", _("Nothing would change: the topic is already as asked.")))

    if ordered not in (None, current.ordered):
        facts.append(Fact(_("Ordered"), _("Yes") if ordered else _("No"), before=_("No") if ordered else _("Yes")))
        details["ordered"] = ordered
    inherited = site.defaults.get("retention.ms") if "retention.ms" in changes else None
    findings += breaches(site.rules, config=changes, inherited=inherited)
    if changes:
        facts += [Fact(k, describe_value(k, v), before=describe_value(k, before[k])) for k, v in changes.items()]
        steps.append(PlannedStep("configure", _("Change its settings"), writes=True))
    if needed := changes.get("min.insync.replicas"):
        findings += durability_findings(current.copies, {"min.insync.replicas": needed}, asked=changes)
    steps.append(PlannedStep("read_back", _("Read it back from the brokers")))
    return Plan(summary, tuple(facts), tuple(steps), tuple(findings), details)


def _remapping(ordered: bool, override: bool) -> Finding:
    text = _("More partitions send keys to other partitions, so a key's old and new messages can be read out of order.")
    if ordered and not override:
        return blocker("ordered", f"{text} {_('This topic is marked as ordered: set override to do it all the same.')}")
    return warning("remaps_keys", text)
