from collections.abc import Callable
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import (
    PolymorphicProxySerializer,
    extend_schema,
    extend_schema_field,
)
from rest_framework import serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request as HttpRequest
from rest_framework.response import Response

from mqconsole.accounts.authentication import signed_in
from mqconsole.accounts.models import Application
from mqconsole.core.access import Access, Role
from mqconsole.core.api import DryRunSerializer, NameField, Strict, is_dry_run, orderings, validated
from mqconsole.workflow import actions, queries
from mqconsole.workflow.kinds import KINDS
from mqconsole.workflow.models import Request, Step
from mqconsole.workflow.plans import Severity

MAX_REASON = 4000


def _reason_field() -> serializers.CharField:
    return serializers.CharField(default="", allow_blank=True, max_length=MAX_REASON)


@extend_schema_field(
    PolymorphicProxySerializer(
        "Spec", lambda: [kind.spec_serializer for kind in KINDS.values()], resource_type_field_name=None
    )
)
class SpecField(serializers.DictField):
    """Its fields depend on `kind`."""


class NewRequestSerializer(Strict):
    kind = serializers.ChoiceField(choices=sorted(KINDS))
    application = NameField(queryset=Application.objects.all(), default=None, allow_null=True)
    reason = _reason_field()
    spec = SpecField()


class FindingSerializer(serializers.Serializer[Any]):
    severity = serializers.ChoiceField(choices=[severity.value for severity in Severity])
    code = serializers.CharField()
    message = serializers.CharField()


class StepSerializer(serializers.ModelSerializer[Step]):
    class Meta:
        model = Step
        fields = ["number", "action", "title", "state", "detail", "attempts", "started_at", "finished_at"]


@extend_schema_field(OpenApiTypes.OBJECT)
class ObjectField(serializers.JSONField):
    pass


class PlannedRequestSerializer(serializers.ModelSerializer[Request]):
    application = NameField(read_only=True, allow_null=True)
    cluster = serializers.CharField(source="scope_name")
    spec = ObjectField()
    plan = ObjectField(help_text="`summary`, `facts`, `steps`, and the kind's exact `details`.")
    findings = FindingSerializer(many=True)

    class Meta:
        model = Request
        fields = ["kind", "title", "application", "cluster", "reason", "spec", "plan", "findings"]


class RequestSerializer(PlannedRequestSerializer):
    requester = NameField(read_only=True, slug_field="username")
    decided_by = NameField(read_only=True, slug_field="username", allow_null=True)
    reviewed_by = NameField(read_only=True, slug_field="username", allow_null=True)
    amended_by = NameField(read_only=True, slug_field="username", allow_null=True)
    steps = StepSerializer(many=True)

    class Meta(PlannedRequestSerializer.Meta):
        fields = [
            *("id", "state", "error", *PlannedRequestSerializer.Meta.fields, "steps", "requester", "created_at"),
            *("decided_by", "decided_at", "decision_reason", "emergency", "reviewed_by", "finished_at"),
            *("revision", "amended_by"),
        ]


class ReasonSerializer(Strict):
    reason = _reason_field()


class ApprovalSerializer(ReasonSerializer):
    emergency = serializers.BooleanField(default=False, help_text="Approve your own request. It needs a reason.")
    revision = serializers.IntegerField(required=False, help_text="Give 409 unless the plan is still this one.")


class AmendmentSerializer(ReasonSerializer):
    spec = serializers.DictField(help_text="The fields to change. Null lets the console work one out.")


def _route(act: Callable[..., None], description: str, body: type[Strict] = ReasonSerializer) -> Any:
    def route(self: "RequestViewSet", request: HttpRequest, pk: str) -> Response:
        subject = self.get_object()
        act(subject, **validated(body, request.data), actor=signed_in(request))
        return Response(RequestSerializer(subject).data)

    route.__name__ = act.__name__
    return extend_schema(request=body, description=description)(action(detail=True, methods=["post"])(route))


class RequestViewSet(viewsets.ReadOnlyModelViewSet[Request]):
    access = Access(write=Role.DEVELOPER)
    queryset = queries.requests().prefetch_related("steps")
    serializer_class = RequestSerializer
    filterset_class = queries.RequestFilters
    orderings = orderings("created_at", "decided_at", "finished_at", "state", "kind")

    @extend_schema(
        request=NewRequestSerializer,
        parameters=[DryRunSerializer],
        responses={201: RequestSerializer, 200: PlannedRequestSerializer},
    )
    def create(self, request: HttpRequest) -> Response:
        """Plan a change and file it. A finding that forbids it gives 400, with `detail` and `findings`."""
        fields = validated(NewRequestSerializer, request.data)
        if is_dry_run(request):
            return Response(PlannedRequestSerializer(actions.plan_request(**fields, actor=signed_in(request))).data)
        filed = actions.file_request(**fields, actor=signed_in(request))
        return Response(RequestSerializer(filed).data, status.HTTP_201_CREATED)

    @extend_schema(request=AmendmentSerializer, parameters=[DryRunSerializer])
    @action(detail=True, methods=["post"], access=Access.only(Role.OPERATOR))
    def amend(self, request: HttpRequest, pk: str) -> Response:
        """As an approver, have a pending `topic.create` planned again with another cluster, region or size."""
        subject, changes = self.get_object(), validated(AmendmentSerializer, request.data)
        actions.amend(subject, **changes, dry_run=is_dry_run(request), actor=signed_in(request))
        return Response(RequestSerializer(subject).data)

    approve = _route(actions.approve, "Approve a pending request; its job then runs.", ApprovalSerializer)
    reject = _route(actions.reject, "Reject a pending request. It needs a reason.")
    withdraw = _route(actions.withdraw, "Take back a pending request of your own or your team's.")
    pause = _route(actions.pause, "Stop a running job after the step in hand.")
    resume = _route(actions.resume, "Go on with a paused job.")
    abort = _route(actions.abort, "End a running or paused job. What is done stays done.")
    review = _route(actions.review, "As an admin, note that you have seen an emergency approval.")
