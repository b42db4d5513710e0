"""What a region's profile gives a topic, and what it forbids."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from mqconsole.clusters.values import same_value
from mqconsole.core.display import number
from mqconsole.topics.planning.settings import HOUR_MS, whole_number
from mqconsole.workflow.plans import Finding, blocker


@dataclass(frozen=True)
class Rules:
    """The defaults are those of a region with no profile."""

    profile: str | None = None
    replicas: int | None = None
    partition_rate: int = 5000
    config: Mapping[str, str] = field(default_factory=dict)
    fixed: frozenset[str] = frozenset()
    min_replicas: int = 1
    max_partitions: int | None = None
    max_retention_hours: int | None = None


def breaches(
    rules: Rules,
    *,
    partitions: int | None = None,
    copies: int | None = None,
    config: Mapping[str, str | None],
    inherited: str | None = None,
) -> list[Finding]:
    """`config` is what the request itself sets, with None for a return to the brokers' default.

    `inherited` is the retention that the topic gets if `config` gives none.
    """
    found = []
    if copies is not None and copies < rules.min_replicas:
        found.append(_("at least %s replicas") % rules.min_replicas)
    if partitions and rules.max_partitions and partitions > rules.max_partitions:
        found.append(_("at most %s partitions") % number(rules.max_partitions))
    retention = whole_number(config.get("retention.ms") or inherited)
    if rules.max_retention_hours and retention and not 0 < retention <= rules.max_retention_hours * HOUR_MS:
        found.append(_("a retention of at most %s hours") % number(rules.max_retention_hours))
    fixed = rules.fixed & config.keys() & rules.config.keys()
    found += [
        f"{name}={rules.config[name]}" for name in sorted(fixed) if not same_value(rules.config[name], config[name])
    ]
    text = _("The profile %(profile)s requires %(rule)s.")
    return [blocker("profile_limit", text % {"profile": rules.profile, "rule": rule}) for rule in found]
