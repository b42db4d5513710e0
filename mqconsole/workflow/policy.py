"""Who may do what to a request. The inbox, the buttons and the actions all ask here."""

from enum import Enum, auto

from mqconsole.accounts.models import User
from mqconsole.core.access import Role, has_role
from mqconsole.workflow.models import Request


class Approval(Enum):
    ALLOWED = auto()
    EMERGENCY_ONLY = auto()
    FORBIDDEN = auto()


def approval_right(user: User, request: Request, strict_scopes: dict[str, bool] | None = None) -> Approval:
    """Whoever asks about many requests passes one `strict_scopes`, so that each scope is looked up once."""
    if not request.handler.may_decide(user, request):
        return Approval.FORBIDDEN
    if user.pk != request.requester_id:
        return Approval.ALLOWED
    if has_role(user, Role.ADMIN):
        strict_scopes = {} if strict_scopes is None else strict_scopes
        if request.scope not in strict_scopes:
            strict_scopes[request.scope] = request.handler.needs_second_person(request)
        if not strict_scopes[request.scope]:
            return Approval.ALLOWED
    return Approval.EMERGENCY_ONLY if has_role(user, Role.OPERATOR) else Approval.FORBIDDEN


def may_reject(user: User, request: Request) -> bool:
    return request.handler.may_decide(user, request)


def may_withdraw(user: User, request: Request) -> bool:
    if not has_role(user, Role.DEVELOPER):
        return False
    if user.pk == request.requester_id or has_role(user, Role.ADMIN):
        return True
    return request.application is not None and user.teams.filter(pk=request.application.team_id).exists()


def may_steer(user: User) -> bool:
    return has_role(user, Role.OPERATOR)


def may_review(user: User, request: Request) -> bool:
    return has_role(user, Role.ADMIN) and user.pk != request.decided_by_id


def inbox(user: User) -> list[int]:
    """The ids of the pending requests that this user can approve."""
    pending = Request.objects.filter(state=Request.State.PENDING).defer("plan", "spec", "findings")
    strict_scopes: dict[str, bool] = {}
    return [request.pk for request in pending if approval_right(user, request, strict_scopes) is Approval.ALLOWED]
