"""Every write to a request. Each change of state is one conditional update, so of two at once only one happens."""

from collections.abc import Callable, Collection
from dataclasses import asdict
from functools import partial
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework import serializers

from mqconsole.accounts.actions import require_team
from mqconsole.accounts.audit import record
from mqconsole.accounts.models import Application, User
from mqconsole.core.access import Role, require_role
from mqconsole.core.announce import announce, dispatch
from mqconsole.core.api import validated
from mqconsole.core.errors import Conflict, Refused
from mqconsole.workflow import policy
from mqconsole.workflow.kinds import KINDS, Proposal
from mqconsole.workflow.models import REQUESTS_SUBJECT, Request, Step
from mqconsole.workflow.plans import Forbidden, Severity
from mqconsole.workflow.tasks import run_job
from mqconsole.workflow.transitions import move

State = Request.State


def _planned(kind: str, spec: Any, propose: Callable[[dict[str, Any]], Proposal]) -> dict[str, Any]:
    """The fields of a request that follow from its spec. It may ask a broker, so no transaction may be open."""
    try:
        spec = validated(KINDS[kind].spec_serializer, spec)
    except serializers.ValidationError as error:
        raise serializers.ValidationError({"spec": error.detail}) from None
    try:
        proposal = propose(spec)
    except Forbidden as error:
        raise Refused(str(error), findings=[asdict(error.finding)]) from None
    plan = asdict(proposal.plan)
    findings = sorted(plan.pop("findings"), key=lambda finding: list(Severity).index(finding["severity"]))
    if proposal.plan.blockers:
        raise Refused(" ".join(finding.message for finding in proposal.plan.blockers), findings=findings)
    own = {name: getattr(proposal, name) for name in ("application", "scope", "scope_name", "lock_key")}
    return {"spec": spec, "title": proposal.plan.summary, "plan": plan, "findings": findings, **own}


def plan_request(kind: str, spec: Any, *, application: Application | None, reason: str, actor: User) -> Request:
    """The request as it would be filed."""
    require_role(actor, Role.DEVELOPER)
    if application:
        require_team(actor, application.team)
    fields = _planned(kind, spec, partial(KINDS[kind].propose, application=application, actor=actor))
    return Request(kind=kind, requester=actor, reason=reason, **fields)


def file_request(kind: str, spec: Any, *, application: Application | None, reason: str, actor: User) -> Request:
    request = plan_request(kind, spec, application=application, reason=reason, actor=actor)
    with transaction.atomic():
        request.save()
        _store_steps(request)
        record(actor, "request.create", request, kind=kind, spec=request.spec, reason=reason)
        announce(REQUESTS_SUBJECT)
    return request


def _store_steps(request: Request) -> None:
    steps = enumerate(request.plan["steps"], 1)
    Step.objects.bulk_create(Step(request=request, number=number, **step) for number, step in steps)


def amend(request: Request, *, spec: dict[str, Any], reason: str = "", dry_run: bool = False, actor: User) -> None:
    """Plan a pending request again with an approver's changes. A dry run changes only the object that it is given."""
    kind = request.handler
    if not kind.may_decide(actor, request):
        raise PermissionDenied(_("Only an approver may change a plan."))
    if request.state != State.PENDING or not kind.amendable:
        raise Conflict(_("The plan of request #%s can't be changed.") % request.pk)
    if others := sorted(spec.keys() - kind.amendable):
        text = _("An approver can't change %(others)s, only %(allowed)s.")
        raise ValidationError({"spec": text % {"others": ", ".join(others), "allowed": ", ".join(kind.amendable)}})
    fields = _planned(request.kind, kind.amended_spec(request, spec), partial(kind.propose_again, request))
    if dry_run:
        for name, value in fields.items():
            setattr(request, name, value)
        return
    with transaction.atomic():
        _change(request, [State.PENDING], State.PENDING, **fields, revision=F("revision") + 1, amended_by=actor)
        request.steps.all().delete()
        _store_steps(request)
        record(actor, "request.amend", request, spec=spec, reason=reason)


@transaction.atomic
def approve(
    request: Request, *, reason: str = "", emergency: bool = False, revision: int | None = None, actor: User
) -> None:
    """`revision` is that of the plan which the approver read."""
    judged = request.revision if revision is None else revision
    right = policy.approval_right(actor, request)
    if right is policy.Approval.FORBIDDEN:
        raise PermissionDenied(_("You may not approve this request."))
    own = right is policy.Approval.EMERGENCY_ONLY
    if own and not emergency:
        raise PermissionDenied(
            _("Nobody approves their own request. If it can't wait, approve it as an emergency, with a reason.")
        )
    if own and not reason.strip():
        raise ValidationError({"reason": _("Say what the emergency is: the admins are told.")})
    _change(request, [State.PENDING], State.RUNNING, **_decision(actor, reason), emergency=own, wake_at=timezone.now())
    if request.revision != judged:
        raise Conflict(_("%s has changed the plan meanwhile. Read it again.") % request.amended_by)
    record(actor, "request.emergency_approve" if own else "request.approve", request, reason=reason)
    dispatch(run_job, request.pk)


@transaction.atomic
def reject(request: Request, *, reason: str = "", actor: User) -> None:
    if not policy.may_reject(actor, request):
        raise PermissionDenied(_("You may not reject this request."))
    if request.state == State.PENDING and not reason.strip():
        raise ValidationError({"reason": _("Give a reason, so that the applicant knows what to change.")})
    _change(request, [State.PENDING], State.REJECTED, **_decision(actor, reason))
    record(actor, "request.reject", request, reason=reason)


@transaction.atomic
def withdraw(request: Request, *, reason: str = "", actor: User) -> None:
    if not policy.may_withdraw(actor, request):
        raise PermissionDenied(_("Only the applicant, their team or an admin may withdraw a request."))
    _change(request, [State.PENDING], State.WITHDRAWN, **_decision(actor, reason))
    record(actor, "request.withdraw", request, reason=reason)


@transaction.atomic
def pause(request: Request, *, reason: str = "", actor: User) -> None:
    """The step in hand still finishes."""
    _require_steering(actor)
    _change(request, [State.RUNNING], State.PAUSED)
    record(actor, "request.pause", request, reason=reason)


@transaction.atomic
def resume(request: Request, *, reason: str = "", actor: User) -> None:
    _require_steering(actor)
    _change(request, [State.PAUSED], State.RUNNING, error="", wake_at=timezone.now())
    request.steps.update(waited_seconds=0)
    record(actor, "request.resume", request, reason=reason)
    dispatch(run_job, request.pk)


@transaction.atomic
def abort(request: Request, *, reason: str = "", actor: User) -> None:
    """The step in hand still finishes, and what is done stays done."""
    _require_steering(actor)
    error = f"{_('Aborted by %s.') % actor} {reason}".strip()
    _change(request, Request.UNDER_WAY, State.ABORTED, error=error)
    record(actor, "request.abort", request, reason=reason)


@transaction.atomic
def review(request: Request, *, reason: str = "", actor: User) -> None:
    if not policy.may_review(actor, request):
        raise PermissionDenied(_("An emergency approval is reviewed by an admin who did not give it."))
    if not Request.objects.filter(pk=request.pk, emergency=True, reviewed_by=None).update(reviewed_by=actor):
        raise Conflict(_("This request has no emergency approval left to review."))
    request.refresh_from_db()
    record(actor, "request.review", request, reason=reason)
    announce(REQUESTS_SUBJECT, request.subject)


def _decision(actor: User, reason: str) -> dict[str, Any]:
    return {"decided_by": actor, "decided_at": timezone.now(), "decision_reason": reason}


def _require_steering(actor: User) -> None:
    if not policy.may_steer(actor):
        raise PermissionDenied(_("Only an operator may pause, resume or abort a job."))


def _change(request: Request, sources: Collection[str], target: Request.State, **fields: Any) -> None:
    if not move(request, sources, target, **fields):
        raise Conflict(
            _("Request #%(id)s is %(state)s, not %(wanted)s.")
            % {"id": request.pk, "state": request.state, "wanted": _(" or ").join(sources)}
        )
