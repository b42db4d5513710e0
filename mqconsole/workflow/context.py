from typing import Any

from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from mqconsole.accounts.models import User
from mqconsole.core.access import Role, has_role
from mqconsole.workflow import policy, queries


def waiting(request: HttpRequest) -> dict[str, Any]:
    """What the frame of every page says is waiting for this user."""
    user = getattr(request, "user", None)
    if not isinstance(user, User):
        return {}
    unreviewed = queries.unreviewed().exclude(decided_by=user).select_related("decided_by").defer("plan")
    return {
        "inbox": SimpleLazyObject(lambda: policy.inbox(user)),
        "emergencies": unreviewed[:3] if has_role(user, Role.ADMIN) else [],
    }
