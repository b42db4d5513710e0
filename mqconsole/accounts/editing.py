"""Pages that add, edit and delete one kind of object through its app's actions."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

from django.db.models import Model
from django.forms import Form
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from mqconsole.accounts.authentication import signed_in
from mqconsole.core.pages import FormPage


class ObjectFormPage(FormPage):
    model: ClassVar[type[Model]]
    list_url: ClassVar[str]

    @cached_property
    def instance(self) -> Any:
        return get_object_or_404(self.model, pk=self.kwargs["pk"]) if "pk" in self.kwargs else self.model()

    def cancel_url(self) -> str:
        has_page = self.instance.pk and hasattr(self.instance, "get_absolute_url")
        return str(self.instance.get_absolute_url()) if has_page else reverse(self.list_url)


class EditPage(ObjectFormPage):
    """Adds an object, or with a `pk` in the URL edits it. `title` is the one for adding."""

    save_action: ClassVar[Callable[..., Any]]

    def get_title(self) -> Any:
        return _("Edit %s") % self.instance if "pk" in self.kwargs else self.title

    def get_form_kwargs(self) -> dict[str, Any]:
        return {**super().get_form_kwargs(), "instance": self.instance}

    def act(self, form: Any) -> HttpResponse:
        type(self).save_action(self.instance, form.cleaned_data, actor=signed_in(self.request))
        return self.done(_("Saved %s.") % self.instance, self.cancel_url())


class DeletePage(ObjectFormPage):
    form_class = Form
    submit_label = _("Delete")
    dangerous = True
    delete_action: ClassVar[Callable[..., None]]

    def get_title(self) -> Any:
        return f"{self.submit_label} {self.instance}?"

    def act(self, form: Any) -> HttpResponse:
        type(self).delete_action(self.instance, actor=signed_in(self.request))
        return self.done(_("%s is gone.") % self.instance, self.list_url)
