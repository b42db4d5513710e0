"""Accepting findings, and taking that back."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from mqconsole.accounts.audit import Actor, record
from mqconsole.clusters.models import FLEET_SUBJECT, Cluster
from mqconsole.core.access import Role, require_role
from mqconsole.core.announce import announce
from mqconsole.core.errors import Conflict
from mqconsole.findings.models import NOT_ACCEPTED, Finding
from mqconsole.findings.registry import title_of

MAX_REASON = 1000


def accept(finding: Finding, *, reason: str, actor: Actor) -> None:
    _accept(Finding.objects.filter(pk=finding.pk), finding.cluster, finding, reason, actor)
    finding.refresh_from_db()


def accept_kind(cluster: Cluster, kind: str, *, reason: str, actor: Actor) -> int:
    """Those that are open now. One that comes later is open."""
    return _accept(cluster.findings.filter(kind=kind), cluster, title_of(kind), reason, actor)


def reopen(finding: Finding, *, actor: Actor) -> None:
    _reopen(Finding.objects.filter(pk=finding.pk), finding.cluster, finding, actor)
    finding.refresh_from_db()


def reopen_kind(cluster: Cluster, kind: str, *, actor: Actor) -> int:
    return _reopen(cluster.findings.filter(kind=kind), cluster, title_of(kind), actor)


@transaction.atomic
def _accept(findings: QuerySet[Finding], cluster: Cluster, subject: object, reason: str, actor: Actor) -> int:
    require_role(actor, Role.OPERATOR)
    if not 0 < len(reason := reason.strip()) <= MAX_REASON:
        raise ValidationError({"reason": _("Give a reason, in at most %s characters.") % MAX_REASON})
    count = findings.filter(state=Finding.State.OPEN).update(
        state=Finding.State.ACCEPTED,
        accepted_rank=F("rank"),
        accepted_by=actor.username,
        accepted_at=timezone.now(),
        accepted_reason=reason,
    )
    if not count:
        raise Conflict(_("Nothing is open to be accepted: it has been accepted already, or is resolved."))
    _tell(actor, "finding.accept", subject, cluster, count=count, reason=reason)
    return count


@transaction.atomic
def _reopen(findings: QuerySet[Finding], cluster: Cluster, subject: object, actor: Actor) -> int:
    require_role(actor, Role.OPERATOR)
    count = findings.filter(state=Finding.State.ACCEPTED).update(state=Finding.State.OPEN, **NOT_ACCEPTED)
    if not count:
        raise Conflict(_("Nothing is accepted to be reopened: it is open already, or is resolved."))
    _tell(actor, "finding.reopen", subject, cluster, count=count)
    return count


def _tell(actor: Actor, action: str, subject: object, cluster: Cluster, **details: Any) -> None:
    record(actor, action, subject, cluster=cluster.name, **details)
    announce(FLEET_SUBJECT, cluster.subject)
