from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from mqconsole.clusters.models import Node, Region
from mqconsole.clusters.places import Host


class HostForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=255, help_text=_("Of the physical machine."))
    datacenter = forms.CharField(
        label=_("Data centre"), max_length=100, required=False, help_text=_("A new name makes a new one.")
    )
    rack = forms.CharField(label=_("Rack"), max_length=100, required=False, help_text=_("A new name makes a new one."))
    notes = forms.CharField(label=_("Notes"), max_length=500, required=False, widget=forms.Textarea({"rows": 2}))

    def __init__(self, *, instance: Host, **options: Any) -> None:
        super().__init__(**options)
        self.initial = {name: str(getattr(instance, name) or "") for name in self.fields}
        for name in ("datacenter", "rack"):
            self.fields[name].widget.attrs |= {"list": f"known-{name}", "autocomplete": "off"}


class RenameForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=100)

    def __init__(self, *, instance: Any, **options: Any) -> None:
        super().__init__(**options)
        self.initial = {"name": instance.name}


class NodeSitingForm(forms.Form):
    host = forms.ModelChoiceField(
        Host.objects.all(),
        label=_("Host"),
        required=False,
        empty_label=_("Unknown"),
        help_text=_("The physical machine that it runs on."),
    )
    kind = forms.ChoiceField(label=_("Kind"), required=False, choices=[("", _("Unknown")), *Node.Kind.choices])
    region = forms.ModelChoiceField(
        Region.objects.none(),
        label=_("Region"),
        empty_label=None,
        help_text=_("No data moves. A RocketMQ broker group changes region as a whole."),
    )

    def __init__(self, *, instance: Node, **options: Any) -> None:
        super().__init__(**options)
        self.initial = {"host": instance.host_id, "kind": instance.kind, "region": instance.region_id}
        self.fields["region"].queryset = instance.cluster.regions.all()  # type: ignore[attr-defined]
