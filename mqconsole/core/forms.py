from typing import Any

from django import forms


class FieldsForm(forms.ModelForm):  # type: ignore[type-arg]
    """Takes its fields from a model but leaves the object alone: the action validates, compares and saves."""

    def _post_clean(self) -> None:
        pass


class CodeArea(forms.Textarea):
    def __init__(self, rows: int = 3, placeholder: str = "") -> None:
        attributes: dict[str, Any] = {"rows": rows, "class": "font-monospace", "spellcheck": "false"}
        super().__init__({**attributes, "placeholder": placeholder})
