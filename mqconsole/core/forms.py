from typing import Any

from django import forms
from django.utils.translation import gettext as _


class FieldsForm(forms.ModelForm):  # type: ignore[type-arg]
    """Takes its fields from a model but leaves the object alone: the action validates, compares and saves."""

    def _post_clean(self) -> None:
        pass


class CodeArea(forms.Textarea):
    def __init__(self, rows: int = 3, placeholder: str = "") -> None:
        attributes: dict[str, Any] = {"rows": rows, "class": "font-monospace", "spellcheck": "false"}
        super().__init__({**attributes, "placeholder": placeholder})


class SettingsField(forms.CharField):
    """Lines of name=value. Where `resettable`, a name with no value stands for its default."""

    def __init__(self, *, label: Any, resettable: bool, help_text: Any) -> None:
        super().__init__(label=label, required=False, help_text=help_text, widget=CodeArea(rows=2))
        self.resettable = resettable

    def clean(self, value: Any) -> dict[str, str | None]:
        config: dict[str, str | None] = {}
        for number, line in enumerate(super().clean(value).splitlines(), 1):
            name, equals, text = (part.strip() for part in line.partition("="))
            if not (name or equals) or name.startswith("#"):
                continue
            if not (name and equals and (text or self.resettable)):
                raise forms.ValidationError(_("Line %s is not name=value.") % number)
            if name in config:
                raise forms.ValidationError(_("Line %(line)s sets %(name)s again.") % {"line": number, "name": name})
            config[name] = text or None
        return config
