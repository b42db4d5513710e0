"""Writes the brokers' JSON, in which a key can also be a bare integer or an object."""

import json
from collections.abc import Iterable, Mapping


class Raw(str):
    """Text that is written as it is."""


def dumps(value: object) -> bytes:
    return _text(value).encode()


def strict(value: object) -> Raw:
    """For a large value that has no odd keys."""
    return Raw(json.dumps(value, separators=(",", ":"), ensure_ascii=False))


def table(entries: Iterable[str]) -> Raw:
    """From entries that are each already written as `key:value`."""
    return Raw("{" + ",".join(entries) + "}")


def queue_key(topic: str, broker: str, number: int) -> str:
    quote = json.encoder.encode_basestring
    return f'{{"brokerName":{quote(broker)},"queueId":{number},"topic":{quote(topic)}}}'


def _text(value: object) -> str:
    if isinstance(value, Raw):
        return value
    if isinstance(value, Mapping):
        return table(f"{_text(key)}:{_text(member)}" for key, member in value.items())
    if isinstance(value, list):
        return "[" + ",".join(map(_text, value)) + "]"
    return strict(value)
