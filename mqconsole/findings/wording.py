"""Phrases that several checks share."""

from collections.abc import Iterable, Sequence

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from mqconsole.brokers.readings import Partition
from mqconsole.core.display import number
from mqconsole.findings.facts import RegionFacts, TopicFacts

MOST_NAMED = 6


def listed(names: Iterable[object]) -> str:
    every = list(names)
    named = ", ".join(map(str, every[:MOST_NAMED]))
    if len(every) <= MOST_NAMED:
        return named
    return _("%(named)s and %(more)s more") % {"named": named, "more": number(len(every) - MOST_NAMED)}


def share_of(topic: TopicFacts, partitions: Sequence[Partition]) -> str:
    """Such as "2 of 6 partitions (0, 4)". RocketMQ's queues are named by their broker groups."""
    names = dict.fromkeys(partition.broker or partition.number for partition in partitions)
    figures = {"some": number(len(partitions)), "all": number(len(topic.partitions)), "names": listed(names)}
    if partitions[0].broker:
        return _("%(some)s of %(all)s queues (on %(names)s)") % figures
    if len(partitions) == len(topic.partitions):
        return ngettext("its %(all)s partition", "all %(all)s partitions", len(partitions)) % figures
    return _("%(some)s of %(all)s partitions (%(names)s)") % figures


def asked_by(region: RegionFacts, wanted: object) -> str:
    """Empty where there is no profile to ask."""
    if region.profile is None:
        return ""
    text = _("The profile %(profile)s of region %(region)s asks for %(wanted)s.")
    return text % {"profile": region.profile.name, "region": region.name, "wanted": wanted}


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))
