"""The `spec` of each kind of topic request."""

from typing import Any

from django.utils.translation import gettext as _
from rest_framework import serializers

from mqconsole.core.api import Strict

MAX_PARTITIONS = 10_000
MAX_REPLICAS = 20
MAX_SETTINGS = 100


class SettingValueField(serializers.CharField):
    """Brokers take text, but people write numbers and booleans in JSON."""

    def to_internal_value(self, data: Any) -> str:
        return super().to_internal_value(str(data).lower() if isinstance(data, bool) else data)


class ConfigField(serializers.DictField):
    def __init__(self, *, resettable: bool, **options: Any) -> None:
        child = SettingValueField(max_length=10_000, allow_blank=True, allow_null=resettable)
        super().__init__(child=child, required=False, **options)

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict):
            if len(data) > MAX_SETTINGS:
                raise serializers.ValidationError(_("At most %s settings.") % MAX_SETTINGS)
            for name in data:
                if not (0 < len(name) <= 200 and name.isascii() and name.isprintable()):
                    raise serializers.ValidationError(_("%r is not a setting's name.") % name[:200])
        return super().to_internal_value(data)


def _name(**options: Any) -> serializers.CharField:
    return serializers.CharField(max_length=500, trim_whitespace=False, **options)


def _partitions(help_text: str) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=1, max_value=MAX_PARTITIONS, required=False, help_text=help_text)


class TopicCreateSpec(Strict):
    name = _name()
    cluster = _name(required=False, help_text="Needed unless only one cluster can be written.")
    region = _name(required=False)
    partitions = _partitions("On RocketMQ the total of queues, rounded up to a multiple of the broker groups.")
    replicas = serializers.IntegerField(min_value=1, max_value=MAX_REPLICAS, required=False, help_text="Kafka only.")
    config = ConfigField(resettable=False, help_text="Kafka's topic settings, or RocketMQ's `message.type`.")
    ordered = serializers.BooleanField(required=False, help_text="Producers rely on a key staying in its partition.")


class TopicUpdateSpec(Strict):
    cluster = _name()
    name = _name()
    partitions = _partitions("The new total.")
    brokers = serializers.ListField(
        child=_name(), required=False, min_length=1, max_length=1000, help_text="Where the new partitions go."
    )
    region = _name(required=False, help_text="Where the new partitions go.")
    config = ConfigField(resettable=True, help_text="Only these change. Null returns one to its default.")
    override = serializers.BooleanField(required=False, help_text="Add partitions to an ordered topic all the same.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "partitions" not in attrs and attrs.keys() & {"brokers", "region"}:
            raise serializers.ValidationError({"partitions": [_("Brokers or a region only say where new ones go.")]})
        return attrs


class TopicDeleteSpec(Strict):
    cluster = _name()
    name = _name()
    override = serializers.BooleanField(required=False, help_text="Delete it although it has live readers or writers.")
