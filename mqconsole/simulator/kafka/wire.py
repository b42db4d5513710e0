"""Encodes replies by kafka-python's schemas. Any item of an array may be given as bytes that are already packed."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

from kafka.errors import BrokerResponseError
from kafka.protocol.schemas.fields.codecs import UnsignedVarInt32

Reply = dict[str, Any]
NO_TAGS = b"\0"


@contextmanager
def outcome(results: list[Any], **identity: Any) -> Iterator[Reply]:
    """Add one item's result to `results`. A Kafka error raised within becomes that item's error, and no more."""
    results.append(identity)
    try:
        yield identity
    except BrokerResponseError as error:
        identity.update(error_code=error.errno, error_message=error.args[0] if error.args else None)


def pack_topic(name: str | bytes, partitions: list[bytes], flexible: bool) -> bytes:
    """A topic's name or id with its packed partitions: what a poll's replies hold tens of thousands of."""
    if isinstance(name, str):
        text = name.encode()
        name = (_compact_length(len(text)) if flexible else len(text).to_bytes(2)) + text
    if flexible:
        return name + _compact_length(len(partitions)) + b"".join(partitions) + NO_TAGS
    return name + len(partitions).to_bytes(4) + b"".join(partitions)


@cache
def _compact_length(length: int) -> bytes:
    return bytes(UnsignedVarInt32.encode(length + 1))


class Encoder:
    def __init__(self, schema: Any, version: int, flexible: bool) -> None:
        self._options = {"version": version, "compact": flexible, "tagged": flexible}
        self._version, self._flexible = version, flexible
        self._tags = schema.tagged_fields(version)
        self._tag_names = {field.name for field in schema.fields.values() if field.tagged_field_q(version)}
        self._fields = [
            (
                field.name,
                field,
                Encoder(field, version, flexible) if field.is_struct_array() else None,
                self._absent(field),
            )
            for field in schema.untagged_fields(version)
        ]

    def encode(self, values: Mapping[str, Any], error: int = 0) -> bytes:
        """Names that this version lacks are left out. With `error`, every error code in the reply is that one."""
        parts = []
        for name, field, items, absent in self._fields:
            value: Any = error if error and name == "error_code" else values.get(name)
            if value is None and name not in values:
                parts.append(absent)
            elif items and value is not None:
                parts.append(_compact_length(len(value)) if self._flexible else len(value).to_bytes(4))
                parts += [item if type(item) is bytes else items.encode(item, error) for item in value]
            else:
                parts.append(field.encode(value, **self._options))
        if self._flexible:
            parts.append(NO_TAGS if self._tag_names.isdisjoint(values) else self._tags.encode(values, self._version))
        return b"".join(parts)

    def _absent(self, field: Any) -> bytes:
        default = None if field.name == "error_message" else field.default
        return bytes(field.encode(default, **self._options))


@cache
def encoder(response: Any, version: int, *path: str) -> Encoder:
    """For a response class, or for the items of the array that `path` leads to within it."""
    schema = response._struct
    for name in path:
        schema = schema.fields[name]
    return Encoder(schema, version, response.flexible_version_q(version))
