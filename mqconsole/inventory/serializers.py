from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from rest_framework import serializers

from mqconsole.clusters import serializers as clusters
from mqconsole.clusters.models import Node, Region
from mqconsole.clusters.places import DataCentre, Host, Rack
from mqconsole.core.api import NameField, Strict


class PlaceField(serializers.CharField):
    """The name of a rack or a data centre, or null."""

    def __init__(self) -> None:
        super().__init__(
            max_length=100, required=False, allow_null=True, allow_blank=True, help_text="Made on first use."
        )


class HostSerializer(Strict, serializers.ModelSerializer[Host]):
    rack = PlaceField()
    datacenter = PlaceField()
    node_count = serializers.IntegerField(read_only=True)
    nodes_down = serializers.IntegerField(read_only=True, help_text="Those that are known to be down.")

    class Meta:
        model = Host
        fields = ["id", "name", "rack", "datacenter", "notes", "node_count", "nodes_down"]


class RackSerializer(Strict, serializers.ModelSerializer[Rack]):
    datacenter = NameField(read_only=True, allow_null=True)
    host_count = serializers.IntegerField(read_only=True)

    class Meta:
        model = Rack
        fields = ["id", "name", "datacenter", "host_count"]
        extra_kwargs: dict[str, Any] = {"name": {"validators": []}}
        validators: list[Any] = []


class DataCentreSerializer(Strict, serializers.ModelSerializer[DataCentre]):
    rack_count = serializers.IntegerField(read_only=True)
    host_count = serializers.IntegerField(read_only=True)

    class Meta:
        model = DataCentre
        fields = ["id", "name", "rack_count", "host_count"]


class KindField(serializers.ChoiceField):
    """Unknown is stored as empty text and shown as null."""

    def __init__(self, **options: Any) -> None:
        super().__init__(Node.Kind.choices, allow_null=True, **options)

    def to_representation(self, value: str) -> Any:
        return value or None


class NodeSerializer(clusters.NodeSerializer):
    host = NameField(read_only=True, allow_null=True)
    kind = KindField(read_only=True)
    host_rack = serializers.CharField(
        source="host.rack", read_only=True, allow_null=True, help_text="`rack` is what the broker itself says."
    )
    host_datacenter = serializers.CharField(source="host.datacenter", read_only=True, allow_null=True)

    class Meta(clusters.NodeSerializer.Meta):
        fields = [*clusters.NodeSerializer.Meta.fields, "host", "kind", "host_rack", "host_datacenter"]


class NodeSitingSerializer(Strict):
    """Its instance is the node."""

    host = NameField(
        queryset=Host.objects.all(),
        allow_null=True,
        error_messages={"does_not_exist": gettext_lazy("There is no host named {value}. Add it first.")},
    )
    kind = KindField()
    region = serializers.CharField(max_length=100, help_text="A region of the node's cluster.")

    def validate_kind(self, kind: str | None) -> str:
        return kind or ""

    def validate_region(self, name: str) -> Region:
        assert isinstance(self.instance, Node)
        regions = {region.name: region for region in self.instance.cluster.regions.all()}
        if name not in regions:
            facts = {"cluster": self.instance.cluster, "name": name, "known": ", ".join(regions)}
            raise serializers.ValidationError(_("%(cluster)s has no region %(name)s. It has: %(known)s.") % facts)
        return regions[name]
