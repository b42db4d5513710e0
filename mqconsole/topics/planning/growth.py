"""Which region a topic's new partitions go to."""

from collections import Counter
from collections.abc import Collection, Sequence

from django.utils.translation import gettext as _

from mqconsole.brokers.changes import Layout
from mqconsole.topics.planning.choice import admission_problem
from mqconsole.topics.planning.site import Site
from mqconsole.workflow.plans import Forbidden


def home_of(sites: Sequence[Site], layout: Layout, registered: int | None) -> Site:
    """The region that it was approved for, or else the one that holds most of it."""
    held = Counter(key for keys in layout.replicas for key in keys) + Counter(layout.queues)
    return max(sites, key=lambda site: (site.region_id == registered, sum(held[key] for key in site.keys)))


def growth_site(
    sites: Sequence[Site],
    home: Site,
    further: Collection[int],
    *,
    region: str | None,
    brokers: Collection[str] | None,
    team: str | None,
) -> Site:
    site = home
    if region is not None:
        by_name = {each.region: each for each in sites}
        if region not in by_name:
            text = _("%(cluster)s has no region %(region)s. It has: %(names)s.")
            raise Forbidden("region", text % {"cluster": home.cluster, "region": region, "names": ", ".join(by_name)})
        site = by_name[region]
    elif brokers:
        site = max(sites, key=lambda each: (len(each.keys & set(brokers)), each is home))
    if brokers and (strangers := sorted(set(brokers) - site.keys)):
        text = _("The brokers must all be in one region. %(region)s has %(names)s, but not %(strangers)s.")
        names = {"names": ", ".join(sorted(site.keys)) or _("none"), "strangers": ", ".join(strangers)}
        raise Forbidden("brokers", text % {"region": site.region, **names})
    if site is not home and site.rules.profile != home.rules.profile:
        text = _(
            "The region %(region)s has the profile %(theirs)s, and this topic's has %(own)s. They must be the same."
        )
        profiles = {"theirs": site.rules.profile or _("none"), "own": home.rules.profile or _("none")}
        raise Forbidden("profile", text % {"region": site.region, **profiles})
    if site is not home and site.region_id not in further and (problem := admission_problem(site, team, named=True)):
        raise Forbidden("admission", problem)
    return site.only(brokers) if brokers else site
