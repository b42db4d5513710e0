from dataclasses import fields as dataclass_fields
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from mqconsole.brokers.connection import SASL_MECHANISMS, Engine, Security
from mqconsole.clusters.credentials import stored_security
from mqconsole.clusters.models import Cluster
from mqconsole.clusters.serializers import MAX_PEM
from mqconsole.core.forms import CodeArea

SECRETS = ("password", "client_key", "client_key_password")
_SECURITY = [field.name for field in dataclass_fields(Security)]


def _pem(label: Any, kind: str, help_text: Any = "") -> forms.CharField:
    widget = CodeArea(placeholder=f"-----BEGIN {kind}-----")
    return forms.CharField(label=label, required=False, max_length=MAX_PEM, widget=widget, help_text=help_text)


def _secret(label: Any, help_text: Any = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(
        label=label, required=False, strip=False, max_length=4000, widget=widget, help_text=help_text
    )


class UnechoedArea(CodeArea):
    def format_value(self, value: Any) -> None:
        return None


class ClusterForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=100, help_text=_("What people and scripts will call it."))
    engine = forms.ChoiceField(label=_("Engine"), choices=Cluster.EngineChoice.choices)
    endpoints = forms.CharField(
        label=_("Endpoints"),
        max_length=20_000,
        widget=CodeArea(placeholder="broker-1.example.com:9092"),
        help_text=_(
            "Some of Kafka's brokers, or all of RocketMQ's name servers, as host:port. The rest is discovered."
        ),
    )
    broker_cluster = forms.CharField(
        label=_("RocketMQ cluster name"),
        required=False,
        max_length=200,
        help_text=_("Needed only when the name servers serve several clusters."),
    )
    environment = forms.CharField(
        label=_("Environment"), required=False, max_length=50, help_text=_("Such as production or test.")
    )
    read_only = forms.BooleanField(label=_("Read-only"), required=False, help_text=_("Watch it, and never change it."))
    second_person = forms.BooleanField(
        label=_("Always needs a second person"),
        required=False,
        help_text=_("Not even an admin may approve their own request on it."),
    )

    sasl_mechanism = forms.ChoiceField(
        label=_("SASL mechanism (Kafka)"),
        required=False,
        choices=[("", _("None")), *((name, name) for name in SASL_MECHANISMS)],
    )
    username = forms.CharField(
        label=_("User name or access key"),
        required=False,
        max_length=1000,
        widget=forms.TextInput({"autocomplete": "off"}),
    )
    password = _secret(_("Password or secret key"))
    tls = forms.BooleanField(label=_("Use TLS"), required=False)
    verify_hostname = forms.BooleanField(label=_("Check the certificate's host name"), required=False)
    ca_certificate = _pem(_("CA certificate"), "CERTIFICATE", _("Leave it empty to trust the system's authorities."))
    client_certificate = _pem(_("Client certificate"), "CERTIFICATE", _("For mutual TLS."))
    client_key = _pem(_("Client key"), "PRIVATE KEY")
    client_key_password = _secret(_("The key's password"))

    def __init__(self, *, cluster: Cluster, **options: Any) -> None:
        super().__init__(**options)
        security = stored_security(cluster)
        self.fields["client_key"].widget = UnechoedArea(placeholder="-----BEGIN PRIVATE KEY-----")
        self.initial = {name: getattr(security, name) for name in _SECURITY if name not in SECRETS}
        self.secured = security != Security()
        for name in SECRETS:
            self.fields[name].widget.attrs["data-keep"] = True
            if getattr(security, name):
                self.fields[name].help_text = _("One is stored. Leave this empty to keep it.")
        if cluster.pk:
            self.fields["engine"].disabled = True
            plain = ("name", "engine", "environment", "read_only", "second_person")
            self.initial |= {name: getattr(cluster, name) for name in plain}
            self.initial["endpoints"] = "\n".join(cluster.endpoints)
            self.initial["broker_cluster"] = cluster.identity if cluster.engine == Engine.ROCKETMQ else ""

    def general_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in _SECURITY]

    def security_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name in _SECURITY]

    def cluster_fields(self) -> dict[str, Any]:
        values = self.cleaned_data
        return {
            **{name: value for name, value in values.items() if name not in _SECURITY},
            "endpoints": [values["endpoints"]],
            "security": {name: values[name] for name in _SECURITY if values[name] or name not in SECRETS},
        }
