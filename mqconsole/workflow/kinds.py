"""What a kind of request supplies, and the registry that higher apps fill."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from rest_framework.serializers import Serializer

from mqconsole.accounts.models import Application, User
from mqconsole.core.access import Role, has_role
from mqconsole.workflow.plans import Plan

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

    from mqconsole.core.pages import Link
    from mqconsole.workflow.models import Request, Step


@dataclass(frozen=True)
class Proposal:
    plan: Plan
    application: Application | None
    # What the request touches, as a lasting key and as a name for people.
    scope: str
    scope_name: str
    # Requests with one lock key run one after another, in the order of their approval.
    lock_key: str


@dataclass(frozen=True)
class Wait:
    """Run this step again shortly. No worker is held meanwhile."""

    why: str


class StepFailed(Exception):
    """Trying again would not help."""


class RequestKind(ABC):
    name: ClassVar[str]
    label: ClassVar["StrOrPromise"]
    spec_serializer: ClassVar[type[Serializer[Any]]]
    # An extra part of the request's page, which gets the plan's `details`.
    details_template: ClassVar[str] = ""
    # The fields of the spec that an approver may change, and the name of the page for it.
    amendable: ClassVar[tuple[str, ...]] = ()
    amend_page: ClassVar[str] = ""
    # How long one step may go on waiting.
    patience_seconds: ClassVar[float] = 120

    @abstractmethod
    def propose(self, spec: dict[str, Any], *, application: Application | None, actor: User) -> Proposal:
        """Check that the actor may ask for this, gather the facts and plan. It changes nothing."""

    def amended_spec(self, request: "Request", changes: dict[str, Any]) -> dict[str, Any]:
        """A change to None lets the console work that field out."""
        return {name: value for name, value in (request.spec | changes).items() if value is not None}

    def propose_again(self, request: "Request", spec: dict[str, Any]) -> Proposal:
        return self.propose(spec, application=request.application, actor=request.requester)

    @abstractmethod
    def run_step(self, request: "Request", step: "Step") -> str | Wait:
        """Return what was done. After a crash the step runs again, so it must be safe to repeat."""

    def may_decide(self, user: User, request: "Request") -> bool:
        return has_role(user, Role.OPERATOR)

    @abstractmethod
    def needs_second_person(self, request: "Request") -> bool:
        """Whether even an admin must find someone else to approve."""

    def links(self, request: "Request") -> "list[Link]":
        return []


KINDS: dict[str, RequestKind] = {}


def register(kind: RequestKind) -> None:
    KINDS[kind.name] = kind
