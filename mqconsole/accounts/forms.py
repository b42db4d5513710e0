from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from mqconsole.accounts.models import Application, Team, User
from mqconsole.core.forms import FieldsForm


class UserForm(FieldsForm):
    class Meta:
        model = User
        fields = ["username", "full_name", "email", "role", "teams", "is_active"]
        widgets = {"teams": forms.CheckboxSelectMultiple}
        help_texts = {
            "role": _(
                "A viewer reads. A developer also applies for their teams. An operator also approves. "
                "An admin also manages clusters and users."
            )
        }


class TeamForm(FieldsForm):
    class Meta:
        model = Team
        fields = ["name", "description"]


class ApplicationForm(FieldsForm):
    class Meta:
        model = Application
        fields = ["name", "team", "priority", "description"]
        help_texts = {"priority": _("How much the business suffers when it stops.")}

    def __init__(self, *, user: User, **options: Any) -> None:
        super().__init__(**options)
        team: Any = self.fields["team"]
        team.queryset = user.own_teams()
        team.empty_label = None
        if not team.queryset.exists():
            team.help_text = _("You have no team to choose from. An admin makes teams and adds their members.")


class TokenForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=100, help_text=_("What will use it, such as a deploy job."))


class PasswordForm(forms.Form):
    old_password = forms.CharField(
        label=_("Current password"), strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )
    new_password = forms.CharField(
        label=_("New password"),
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text=_("At least 10 characters."),
    )
    repeated = forms.CharField(
        label=_("New password again"), strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )

    def clean_repeated(self) -> None:
        if self.cleaned_data["repeated"] != self.cleaned_data.get("new_password"):
            raise forms.ValidationError(_("The two new passwords differ."))
