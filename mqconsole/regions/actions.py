"""Every write to regions and profiles."""

from collections.abc import Collection, Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from mqconsole.accounts.audit import Actor, delete_audited, save_audited
from mqconsole.clusters.models import DEFAULT_REGION, Region
from mqconsole.clusters.profiles import Profile
from mqconsole.clusters.siting import announce_siting, site_node
from mqconsole.core.access import Role, require_role
from mqconsole.core.errors import Conflict


@transaction.atomic
def save_region(region: Region, fields: Mapping[str, Any], *, actor: Actor) -> Region:
    """`brokers` are all that it is to have; those that it loses go to the default region. No data moves."""
    require_role(actor, Role.OPERATOR)
    fields = dict(fields)
    teams, brokers = fields.pop("teams", None), fields.pop("brokers", None)
    if region.pk and fields.get("cluster", region.cluster) != region.cluster:
        raise ValidationError({"cluster": _("A region can't move to another cluster.")})
    if region.name == DEFAULT_REGION != fields.get("name", region.name):
        raise ValidationError({"name": _("The default region keeps its name: new nodes arrive there.")})
    before = set(region.teams.all()) if region.pk else set()
    teams = before if teams is None else set(teams)
    if fields.get("admission", region.admission) == Region.Admission.RESERVED and not teams:
        raise ValidationError({"teams": _("Name the teams that it is reserved for.")})
    save_audited(region, fields, actor=actor, **({"teams": sorted(map(str, teams))} if teams != before else {}))
    region.teams.set(teams)
    if brokers is not None:
        _set_brokers(region, brokers, actor)
    announce_siting({region.cluster_id})
    return region


def _set_brokers(region: Region, brokers: Collection[str], actor: Actor) -> None:
    nodes = {node.broker: node for node in region.cluster.nodes.exclude(role="controller").defer("settings")}
    if strangers := sorted(set(brokers) - set(nodes)):
        text = _("%(cluster)s has no broker %(strangers)s. It has: %(known)s.")
        names = {"cluster": region.cluster, "strangers": ", ".join(strangers), "known": ", ".join(nodes)}
        raise ValidationError({"brokers": text % names})
    for broker, node in nodes.items():
        if broker in brokers:
            site_node(node, {"region": region}, actor=actor)
        elif node.region_id == region.pk:
            if region.name == DEFAULT_REGION:
                raise ValidationError({"brokers": _("To take %s out, add it to another region.") % broker})
            site_node(node, {"region": region.cluster.regions.get_or_create(name=DEFAULT_REGION)[0]}, actor=actor)


@transaction.atomic
def delete_region(region: Region, *, actor: Actor) -> None:
    require_role(actor, Role.OPERATOR)
    if region.name == DEFAULT_REGION:
        raise Conflict(_("The default region stays: new nodes arrive there. It can be closed instead."))
    announce_siting({region.cluster_id})
    delete_audited(region, actor=actor)


@transaction.atomic
def save_profile(profile: Profile, fields: Mapping[str, Any], *, actor: Actor) -> Profile:
    _require_own(profile, actor)
    save_audited(profile, fields, actor=actor)
    announce_siting(set(profile.regions.values_list("cluster_id", flat=True)))
    return profile


def delete_profile(profile: Profile, *, actor: Actor) -> None:
    _require_own(profile, actor)
    delete_audited(profile, actor=actor)


def _require_own(profile: Profile, actor: Actor) -> None:
    require_role(actor, Role.ADMIN)
    if profile.built_in:
        raise Conflict(_("%s is built in. Copy it, and change the copy.") % profile)
