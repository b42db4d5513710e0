from collections.abc import Callable
from typing import Any, ClassVar

from rest_framework import viewsets

from mqconsole.accounts.authentication import signed_in


class ActionViewSet(viewsets.ModelViewSet[Any]):
    """Routes that write through an app's actions, which check the actor and keep the audit log."""

    save_action: ClassVar[Callable[..., Any]]
    delete_action: ClassVar[Callable[..., None]]

    def perform_create(self, serializer: Any) -> None:
        serializer.instance = serializer.Meta.model()
        self.perform_update(serializer)

    def perform_update(self, serializer: Any) -> None:
        saved = type(self).save_action(serializer.instance, serializer.validated_data, actor=signed_in(self.request))
        serializer.instance = self.get_queryset().get(pk=saved.pk)

    def perform_destroy(self, instance: Any) -> None:
        type(self).delete_action(instance, actor=signed_in(self.request))
