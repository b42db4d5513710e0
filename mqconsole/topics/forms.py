"""The forms of topic requests. Each gives the same `spec` that the API takes."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from mqconsole.accounts.models import Application, User
from mqconsole.clusters.models import Cluster
from mqconsole.core.access import Role, has_role
from mqconsole.core.forms import CodeArea
from mqconsole.monitoring.models import Topic
from mqconsole.topics.models import registration_of
from mqconsole.topics.specs import MAX_PARTITIONS, MAX_REPLICAS
from mqconsole.workflow.api import MAX_REASON

_HOUR_MS = 3_600_000


class SettingsField(forms.CharField):
    """Lines of name=value. Where `resettable`, a name with no value stands for its default."""

    def __init__(self, *, resettable: bool, help_text: Any) -> None:
        super().__init__(label=_("Other settings"), required=False, help_text=help_text, widget=CodeArea(rows=2))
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


def _reason() -> forms.CharField:
    widget = forms.Textarea({"rows": 2})
    return forms.CharField(
        label=_("Reason"), required=False, max_length=MAX_REASON, widget=widget, help_text=_("For the approver.")
    )


def _retention(help_text: Any) -> forms.FloatField:
    return forms.FloatField(
        label=_("Retention in hours"), required=False, min_value=0, max_value=1e7, help_text=help_text
    )


class SpecForm(forms.Form):
    spec_fields: tuple[str, ...]

    def clean(self) -> None:
        hours, config = self.cleaned_data.get("retention"), self.cleaned_data.get("config")
        if hours is not None and config is not None:
            if "retention.ms" in config:
                self.add_error("retention", _("Give it here or as retention.ms below, not both."))
            config["retention.ms"] = str(round(hours * _HOUR_MS))

    def spec(self) -> dict[str, Any]:
        return {name: value for name in self.spec_fields if (value := self.cleaned_data.get(name))}


class ApplyForm(SpecForm):
    spec_fields = ("name", "partitions", "replicas", "config", "ordered")

    name = forms.CharField(label=_("Topic name"), max_length=500, widget=forms.TextInput({"autofocus": True}))
    application = forms.ModelChoiceField(
        Application.objects.none(), label=_("Owning application"), to_field_name="name", empty_label=None
    )
    cluster = forms.ModelChoiceField(
        Cluster.objects.filter(read_only=False), label=_("Cluster"), to_field_name="name", empty_label=_("Choose…")
    )
    partitions = forms.IntegerField(
        label=_("Partitions"),
        required=False,
        min_value=1,
        max_value=MAX_PARTITIONS,
        help_text=_(
            "At most this many consumers can share the work. By default 3, or on RocketMQ 4 on each broker group."
        ),
    )
    replicas = forms.IntegerField(
        label=_("Replicas"),
        required=False,
        min_value=1,
        max_value=MAX_REPLICAS,
        help_text=_("Kafka only. By default 3."),
    )
    retention = _retention(_("Kafka only. By default, the brokers' own."))
    config = SettingsField(
        resettable=False,
        help_text=_(
            "One name=value a line, such as cleanup.policy=compact on Kafka or message.type=FIFO on RocketMQ 5."
        ),
    )
    ordered = forms.BooleanField(
        label=_("Ordered"), required=False, help_text=_("Consumers rely on each key's messages arriving in order.")
    )
    reason = _reason()

    def __init__(self, *, user: User, **options: Any) -> None:
        super().__init__(**options)
        application: Any = self.fields["application"]
        application.queryset = Application.objects.filter(team__in=user.own_teams())
        if has_role(user, Role.OPERATOR):
            application.required, application.empty_label = False, _("No owner")
        cluster: Any = self.fields["cluster"]
        cluster.label_from_instance = lambda choice: " · ".join(
            filter(None, (choice.name, choice.get_engine_display(), choice.environment))
        )

    def spec(self) -> dict[str, Any]:
        return {**super().spec(), "cluster": self.cleaned_data["cluster"].name}


class ExistingTopicForm(SpecForm):
    def __init__(self, *, topic: Topic, **options: Any) -> None:
        super().__init__(**options)
        self.topic = topic

    def spec(self) -> dict[str, Any]:
        return {"cluster": self.topic.cluster.name, "name": self.topic.name, **super().spec()}


class ChangeForm(ExistingTopicForm):
    spec_fields = ("partitions", "config", "override")

    partitions = forms.IntegerField(label=_("Partitions"), required=False, min_value=1, max_value=MAX_PARTITIONS)
    retention = _retention(_("Leave it empty to keep it as it is."))
    config = SettingsField(
        resettable=True,
        help_text=_("One name=value a line; only these change. A name= with no value returns to its default."),
    )
    override = forms.BooleanField(
        label=_("Add partitions although the topic is ordered"),
        required=False,
        help_text=_("Keys move to other partitions, so their order breaks once."),
    )
    reason = _reason()

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.fields["partitions"].help_text = _("It has %s now, and can only grow.") % self.topic.partitions
        if not self.topic.cluster.driver_class.capabilities.retention_per_topic:
            del self.fields["retention"]
        if not ((registration := registration_of(self.topic)) and registration.ordered):
            del self.fields["override"]


class DeleteForm(ExistingTopicForm):
    spec_fields = ("override",)

    reason = _reason()
    override = forms.BooleanField(
        label=_("Delete it even if it has live readers or writers"),
        required=False,
        help_text=_("They will fail. The plan names them for the approver."),
    )
