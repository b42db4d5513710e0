from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import messages
from django.core import signing
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from mqconsole.accounts.authentication import signed_in
from mqconsole.core.errors import Conflict
from mqconsole.core.pages import FormPage, Link
from mqconsole.inventory.sheets.importing import import_sheet, preview_import
from mqconsole.inventory.sheets.reading import ENCODINGS, MAX_BYTES, decode, read_sheet
from mqconsole.inventory.views import OPERATORS, hosts_crumb

_SALT = "inventory.import"
_ENCODING_LABELS = (
    "UTF-8",
    _("GB18030 or GBK (CSV from Chinese Excel)"),
    _("UTF-16 (Unicode Text)"),
    _("Windows-1252 (CSV from Western Excel)"),
)


class UploadForm(forms.Form):
    file = forms.FileField(label=_("CSV file"), help_text=_("Up to 1 MB and 10,000 rows."))
    encoding = forms.ChoiceField(label=_("Encoding"), choices=list(zip(ENCODINGS, _ENCODING_LABELS, strict=True)))


class ImportPage(FormPage):
    """An upload gives a preview. That carries the file's text, so that confirming needs no second upload."""

    access = OPERATORS
    title = _("Import a spreadsheet")
    section = "hosts"
    template_name = "inventory/import.html"
    form_class = UploadForm

    def get_crumbs(self) -> Iterable[Link]:
        return hosts_crumb()

    def post(self, request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        if "previewed" not in request.POST:
            return super().post(request, *args, **kwargs)
        try:
            text, digest = signing.loads(request.POST["previewed"], salt=_SALT)
        except signing.BadSignature:
            messages.error(request, _("That preview is no longer valid. Upload the file again."))
            return redirect("host-import")
        try:
            plan = import_sheet(read_sheet(text), actor=signed_in(request), previewed=digest)
        except Conflict as error:
            messages.error(request, str(error))
            return self._preview(text, UploadForm())
        if plan.errors:
            return self._preview(text, UploadForm())
        told = _(
            "Imported. Hosts added: %(hosts_added)d; changed: %(hosts_changed)d. Nodes changed: %(nodes_changed)d."
        )
        return self.done(told % plan.summary, reverse("hosts"))

    def act(self, form: Any) -> HttpResponse:
        file, encoding = form.cleaned_data["file"], form.cleaned_data["encoding"]
        return self._preview(decode(file.read(MAX_BYTES + 1), encoding), form)

    def _preview(self, text: str, form: UploadForm) -> HttpResponse:
        plan = preview_import(read_sheet(text), actor=signed_in(self.request))
        previewed = signing.dumps([text, plan.digest], salt=_SALT, compress=True)
        return self.render_to_response(self.get_context_data(form=form, plan=plan, previewed=previewed))
