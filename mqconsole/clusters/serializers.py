from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from mqconsole.brokers.connection import SASL_MECHANISMS, Engine
from mqconsole.brokers.errors import Cause
from mqconsole.clusters.credentials import describe_security
from mqconsole.clusters.models import Cluster, Node
from mqconsole.core.api import NameField, Strict

MAX_PEM = 200_000
RATES = ("tps_in", "tps_in_complete", "tps_out", "tps_out_complete")


def _text(max_length: int, help_text: str = "") -> serializers.CharField:
    return serializers.CharField(
        required=False, allow_blank=True, trim_whitespace=False, max_length=max_length, help_text=help_text
    )


class SecuritySerializer(Strict):
    """Write-only. On a change, the members that are left out stay as they are; an empty text clears one."""

    tls = serializers.BooleanField(required=False)
    verify_hostname = serializers.BooleanField(required=False)
    ca_certificate = _text(MAX_PEM, "PEM. Without it the system's authorities are trusted.")
    client_certificate = _text(MAX_PEM, "PEM, for mutual TLS.")
    client_key = _text(MAX_PEM, "PEM, for mutual TLS.")
    client_key_password = _text(1000)
    sasl_mechanism = serializers.ChoiceField(SASL_MECHANISMS, required=False, allow_blank=True)
    username = _text(1000, "The SASL user, or RocketMQ's access key.")
    password = _text(4000, "The SASL password, or RocketMQ's secret key.")


class ProblemSerializer(serializers.Serializer[Any]):
    cause = serializers.ChoiceField([cause.value for cause in Cause])
    message = serializers.CharField()
    address = serializers.CharField()


class MissingPermissionSerializer(serializers.Serializer[Any]):
    permission = serializers.CharField()
    consequence = serializers.CharField()


class ConnectionTestSerializer(serializers.Serializer[Any]):
    usable = serializers.BooleanField()
    identity = serializers.CharField()
    version = serializers.CharField()
    node_count = serializers.IntegerField()
    problems = ProblemSerializer(many=True)
    missing_permissions = MissingPermissionSerializer(many=True)
    broker_clusters = serializers.ListField(child=serializers.CharField())


class BrokerClusterField(serializers.CharField):
    def get_attribute(self, instance: Cluster) -> str | None:
        return instance.identity or None if instance.engine == Engine.ROCKETMQ else None


class ClusterSerializer(Strict, serializers.ModelSerializer[Cluster]):
    endpoints = serializers.ListField(child=serializers.CharField(max_length=5000), max_length=200)
    broker_cluster = BrokerClusterField(
        required=False,
        allow_blank=True,
        allow_null=True,
        max_length=200,
        help_text="RocketMQ's cluster name; needed when the name servers list several.",
    )
    security = SecuritySerializer(write_only=True, required=False, allow_null=True)
    secured_by = serializers.SerializerMethodField()
    status = serializers.ChoiceField(Cluster.Status.choices, read_only=True)
    problems = serializers.ListField(child=serializers.CharField(), read_only=True)

    class Meta:
        model = Cluster
        read_only_fields = [
            *("identity", "status_since", "polled_at", "reached_at", "poll_seconds", *RATES, "lag", "lag_complete"),
            *("topic_count", "partition_count", "group_count"),
            *("offline_partitions", "under_replicated_partitions", "unknown_partitions"),
        ]
        fields = [
            *("id", "name", "engine", "endpoints", "broker_cluster", "environment", "security", "secured_by"),
            *("read_only", "second_person", "status", "problems", *read_only_fields),
        ]

    def get_secured_by(self, cluster: Cluster) -> str:
        return describe_security(cluster)


class TestedClusterSerializer(ClusterSerializer):
    connection_test = ConnectionTestSerializer(read_only=True, allow_null=True)

    class Meta(ClusterSerializer.Meta):
        fields = [*ClusterSerializer.Meta.fields, "connection_test"]


class NodeSerializer(serializers.ModelSerializer[Node]):
    cluster = NameField(read_only=True)
    region = NameField(read_only=True)
    up = serializers.BooleanField(read_only=True, allow_null=True)
    polled_at = serializers.DateTimeField(source="cluster.polled_at", read_only=True, allow_null=True)

    class Meta:
        model = Node
        fields = [
            *("id", "cluster", "address", "broker", "role", "up", "status_since", "problem", "region", "rack"),
            *("version", "mode", "disk_used", "leaders", "replicas", *RATES, "polled_at"),
        ]


class SettingSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    value = serializers.CharField(allow_null=True, help_text="Null for a secret, or where none is set.")
    explicit = serializers.BooleanField(allow_null=True, help_text="Set here, rather than inherited.")


class SettingsSerializer(serializers.Serializer[Any]):
    """Of a node or a topic, as last read."""

    read_at = serializers.DateTimeField(source="settings_read_at", allow_null=True)
    problem = serializers.CharField(source="settings_problem")
    settings = serializers.SerializerMethodField()

    @extend_schema_field(SettingSerializer(many=True, allow_null=True))
    def get_settings(self, holder: Any) -> list[dict[str, Any]] | None:
        return None if holder.settings is None else setting_rows(holder.settings)


def setting_rows(stored: dict[str, list[Any]]) -> list[dict[str, Any]]:
    """Those set on purpose first."""
    rows = [
        {"name": name, "value": value, "explicit": explicit, "own": bool(explicit)}
        for name, (value, explicit) in stored.items()
    ]
    return sorted(rows, key=lambda row: (not row["explicit"], row["name"]))
