"""From the wanted settings and what each broker has now, to a plan."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from mqconsole.brokers.tunables import Catalogue
from mqconsole.clusters.values import same_value
from mqconsole.tuning.brokers import Broker
from mqconsole.tuning.hazards import hazards
from mqconsole.workflow.plans import Fact, Finding, Plan, PlannedStep, Severity, blocker, note, warning

MOST_NAMED = 8
Config = Mapping[str, str | None]


def plan_settings(
    cluster: str, brokers: Sequence[Broker], config: Config, catalogue: Catalogue, *, override: bool
) -> Plan:
    """`config` has passed the catalogue's check."""
    nodes: list[dict[str, Any]] = []
    concerned: dict[Finding, list[str]] = defaultdict(list)
    for broker in brokers:
        node, changes = broker.node, []
        for name, after in config.items():
            if not catalogue.applies(name, node.role, node.mode):
                text = _("%s is left alone on slaves, and where masters are elected.") % name
                concerned[note("not_applicable", text)].append(str(node))
            elif after is None or not same_value(after, broker.values.get(name)):
                undoes = name in broker.running and broker.running[name] == after
                restart = catalogue.tunables[name].needs_restart(after, node.mode) and not undoes
                before = broker.values.get(name)
                changes.append({"name": name, "before": before, "after": after, "restart": restart, "undoes": undoes})
                for finding in _findings(broker, name, after, restart=restart, override=override):
                    concerned[finding].append(str(node))
        if changes:
            nodes.append({"key": node.key, "name": str(node), "changes": changes})
    findings = [_naming(finding, names) for finding, names in concerned.items()]
    if not nodes:
        findings.append(blocker("no_change", _("These brokers already have these settings.")))
    elif not catalogue.resettable:
        findings.append(
            note("file_rewritten", _("Each broker rewrites its configuration file, and drops its comments."))
        )
    else:
        findings.append(note("overrules_file", _("These values overrule server.properties, also after a restart.")))
    return _plan(cluster, nodes, findings)


def _findings(broker: Broker, name: str, after: str | None, *, restart: bool, override: bool) -> Iterator[Finding]:
    if restart:
        yield warning("restart", _("%s acts only after a restart, which this request does not do.") % name)
    expected = broker.expected.get(name)
    if expected is not None and (after is None or not same_value(expected, after)):
        text = _("The profile %(profile)s expects %(name)s to be %(value)s.")
        yield warning("profile", text % {"profile": broker.node.region.profile, "name": name, "value": expected})
    for hazard in hazards(broker, name, after):
        yield warning(hazard.code, hazard.message) if override and hazard.severity is Severity.BLOCKER else hazard


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(names[:MOST_NAMED])
    more = len(names) - MOST_NAMED
    return _("%(names)s and %(count)s more") % {"names": shown, "count": more} if more > 0 else shown


def _naming(finding: Finding, names: Sequence[str]) -> Finding:
    return Finding(finding.severity, finding.code, f"{finding.message} {_('Concerns %s.') % listed(names)}")


def _plan(cluster: str, nodes: Sequence[dict[str, Any]], findings: Sequence[Finding]) -> Plan:
    names = list(dict.fromkeys(change["name"] for node in nodes for change in node["changes"]))
    summary = ngettext(
        "Change %(names)s on %(count)s broker of %(cluster)s",
        "Change %(names)s on %(count)s brokers of %(cluster)s",
        len(nodes),
    )
    steps = [PlannedStep("configure", _("Change %s, and read it back") % node["name"], writes=True) for node in nodes]
    return Plan(
        summary % {"names": listed(names), "count": len(nodes), "cluster": cluster},
        facts=(Fact(_("Cluster"), cluster), Fact(_("Brokers"), listed([node["name"] for node in nodes]))),
        steps=(PlannedStep("check", _("Check that the brokers are still as planned")), *steps),
        findings=tuple(findings),
        details={"cluster": cluster, "nodes": list(nodes)},
    )
