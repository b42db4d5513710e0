from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from mqconsole.accounts import actions, queries
from mqconsole.accounts.authentication import signed_in
from mqconsole.accounts.models import ApiToken, Application, AuditEntry, Team, User
from mqconsole.accounts.viewsets import ActionViewSet
from mqconsole.core.access import Access, Role
from mqconsole.core.api import NameField, Strict, orderings, validated


class UserSerializer(Strict, serializers.ModelSerializer[User]):
    teams = NameField(many=True, required=False, queryset=Team.objects.all())

    class Meta:
        model = User
        fields = ["id", "username", "full_name", "email", "role", "teams", "is_active", "last_login"]
        read_only_fields = ["last_login"]


class UserWithPasswordSerializer(UserSerializer):
    password = serializers.CharField(read_only=True, help_text="Shown this once.")

    class Meta(UserSerializer.Meta):
        fields = [*UserSerializer.Meta.fields, "password"]


class PasswordChangeSerializer(Strict):
    old_password = serializers.CharField(write_only=True, trim_whitespace=False, max_length=1000)
    new_password = serializers.CharField(write_only=True, trim_whitespace=False, max_length=1000)


class UserViewSet(ActionViewSet):
    """Users are switched off with `is_active`, not deleted: requests and approvals name them."""

    access = Access()
    queryset = queries.users()
    serializer_class = UserSerializer
    filterset_class = queries.UserFilters
    orderings = orderings("username", "role", "last_login")
    http_method_names = ["get", "post", "put", "patch", "head", "options"]
    save_action = actions.update_user

    @extend_schema(responses={201: UserWithPasswordSerializer})
    def create(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        user, password = actions.create_user(validated(UserSerializer, request.data), actor=signed_in(request))
        return Response({**UserSerializer(user).data, "password": password}, status.HTTP_201_CREATED)

    @extend_schema(request=None, responses=UserWithPasswordSerializer)
    @action(detail=True, methods=["post"], url_path="reset-password")
    def reset_password(self, request: Request, pk: str) -> Response:
        user = self.get_object()
        password = actions.reset_password(user, actor=signed_in(request))
        return Response({**UserSerializer(user).data, "password": password})

    @action(detail=False)
    def me(self, request: Request) -> Response:
        return Response(UserSerializer(signed_in(request)).data)

    @extend_schema(request=PasswordChangeSerializer)
    @action(detail=False, methods=["post"], url_path="me/password", access=Access.only(Role.VIEWER))
    def change_password(self, request: Request) -> Response:
        actions.change_password(**validated(PasswordChangeSerializer, request.data), actor=signed_in(request))
        return Response(UserSerializer(signed_in(request)).data)


class TeamSerializer(Strict, serializers.ModelSerializer[Team]):
    members = NameField(many=True, read_only=True, slug_field="username")

    class Meta:
        model = Team
        fields = ["id", "name", "description", "members"]


class TeamViewSet(ActionViewSet):
    access = Access()
    queryset = queries.teams()
    serializer_class = TeamSerializer
    filterset_class = queries.TeamFilters
    orderings = orderings("name")
    save_action = actions.save_team
    delete_action = actions.delete_team


class ApplicationSerializer(Strict, serializers.ModelSerializer[Application]):
    team = NameField(queryset=Team.objects.all())

    class Meta:
        model = Application
        fields = ["id", "name", "team", "priority", "description"]


class ApplicationViewSet(ActionViewSet):
    access = Access(write=Role.DEVELOPER)
    queryset = queries.applications()
    serializer_class = ApplicationSerializer
    filterset_class = queries.ApplicationFilters
    orderings = orderings("name", "priority", team="team__name")
    save_action = actions.save_application
    delete_action = actions.delete_application


class TokenSerializer(Strict, serializers.ModelSerializer[ApiToken]):
    user = serializers.CharField(source="credential.user.username", read_only=True)
    created_at = serializers.DateTimeField(source="credential.created", read_only=True)

    class Meta:
        model = ApiToken
        fields = ["id", "name", "user", "created_at", "last_used_at"]
        read_only_fields = ["last_used_at"]


class NewTokenSerializer(TokenSerializer):
    token = serializers.CharField(read_only=True, help_text="Shown this once.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "token"]


class TokenViewSet(mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet[ApiToken]):
    """Your own tokens; an admin sees and may revoke everyone's."""

    access = Access.only(Role.VIEWER)
    queryset = ApiToken.objects.none()
    serializer_class = TokenSerializer
    filterset_class = queries.TokenFilters
    orderings = orderings("name", "last_used_at")

    def get_queryset(self) -> QuerySet[ApiToken]:
        return queries.tokens_for(signed_in(self.request))

    @extend_schema(responses={201: NewTokenSerializer})
    def create(self, request: Request) -> Response:
        user = signed_in(request)
        token, text = actions.create_token(user, validated(TokenSerializer, request.data)["name"], actor=user)
        return Response({**TokenSerializer(token).data, "token": text}, status.HTTP_201_CREATED)

    def perform_destroy(self, instance: Any) -> None:
        actions.revoke_token(instance, actor=signed_in(self.request))


class AuditSerializer(serializers.ModelSerializer[AuditEntry]):
    class Meta:
        model = AuditEntry
        fields = ["id", "at", "actor", "action", "subject", "details"]


class AuditViewSet(viewsets.ReadOnlyModelViewSet[AuditEntry]):
    access = Access()
    queryset = AuditEntry.objects.all()
    serializer_class = AuditSerializer
    filterset_class = queries.AuditFilters
    orderings = orderings("at", "actor", "action")
